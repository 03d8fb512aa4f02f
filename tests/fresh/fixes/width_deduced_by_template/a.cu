template <int R, int C>
__device__ float mean_of(float sum, const float (&)[R][C]) { return sum / C; }

__global__ void row_means(const float *in, float *out) {
    __shared__ float tile[32][32];
    int t = threadIdx.x;
    for (int r = 0; r < 32; ++r) tile[r][t] = in[r * 32 + t];
    __syncthreads();
    float sum = 0.f;
    for (int c = 0; c < 32; ++c) sum += tile[t][c] * in[c];
    out[t] = mean_of(sum, tile);
}
void launch(const float *in, float *out) { row_means<<<1, 32>>>(in, out); }
