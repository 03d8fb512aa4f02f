// Uses all 48 KB, so there is no room for padding.
__global__ void transpose_batch(const float *in, float *out) {
    __shared__ float tile[384][32];
    int t = threadIdx.x, row = 0;
    for (int batch = 0; batch < 12; ++batch)
        for (int r = 0; r < 32; ++r) tile[row++][t] = in[r * 32 + t] + batch;
    __syncthreads();
    for (int c = 0; c < 32; ++c) {
        float sum = 0.f;
        for (int batch = 0; batch < 12; ++batch) sum += tile[batch * 32 + t][c];
        out[c * 32 + t] = sum;
    }
}
void launch(const float *in, float *out) { transpose_batch<<<1, 32>>>(in, out); }
