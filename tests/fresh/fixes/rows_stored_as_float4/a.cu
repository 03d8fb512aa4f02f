__device__ void copy4(float *dst, const float *src, int q) {
    reinterpret_cast<float4 *>(dst)[q] = reinterpret_cast<const float4 *>(src)[q];
}

__global__ void transpose(const float *in, float *out) {
    __shared__ __align__(16) float tile[32][32];
    int t = threadIdx.x;
    copy4(tile[t / 8], in + (t / 8) * 32, t % 8);
    __syncthreads();
    for (int y = t / 32; y < 32; y += 8) out[y * 32 + t % 32] = tile[t % 32][y];
}
void launch(const float *in, float *out) { transpose<<<1, 256>>>(in, out); }
