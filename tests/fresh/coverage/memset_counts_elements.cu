#include <cstring>

__global__ void histogram(const unsigned char *in, unsigned *out) {
    __shared__ unsigned bins[256];
    if (threadIdx.x == 0) memset(bins, 0, 256);
    __syncthreads();
    for (int i = threadIdx.x; i < 4096; i += 256) atomicAdd(&bins[in[i]], 1u);
    __syncthreads();
    out[threadIdx.x] = bins[threadIdx.x];
}
void launch(const unsigned char *in, unsigned *out) { histogram<<<1, 256>>>(in, out); }
