#include <cuda_fp16.h>
constexpr int D = 32;
__global__ void scores(const __half* q, const __half* k, float* out) {
    __shared__ __half keys[64][D];
    __shared__ __half query[D];
    const int t = threadIdx.x;
    for (int i = t; i < 64 * D; i += 64) keys[i / D][i % D] = k[i];
    if (t < D) query[t] = q[blockIdx.x * D + t];
    __syncthreads();


    float dot = 0.0f;
    for (int d = 0; d < D; ++d) dot += __half2float(keys[t][d]) * __half2float(query[d]);
    out[blockIdx.x * 64 + t] = dot;
}

void launch(const __half* q, const __half* k, float* out) { scores<<<2, 64>>>(q, k, out); }
