template <unsigned Block>
__global__ void total(const int* in, int* out, unsigned n) {
    __shared__ int part[Block];
    unsigned t = threadIdx.x;
    int sum = 0;
    for (unsigned i = blockIdx.x * Block * 2 + t; i < n; i += Block * 2 * gridDim.x) sum += in[i] + in[i + Block];
    part[t] = sum;
    __syncthreads();
    if (Block >= 256 && t < 128) part[t] = sum = sum + part[t + 128];
    __syncthreads();
    if (Block >= 128 && t < 64) part[t] = sum = sum + part[t + 64];
    __syncthreads();
    if (t < 32) {
        sum += part[t + 32];
        for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
    }
    if (t == 0) out[blockIdx.x] = sum;
}

void launch(const int* in, int* out) { total<256><<<3, 256>>>(in, out, 6144); }
