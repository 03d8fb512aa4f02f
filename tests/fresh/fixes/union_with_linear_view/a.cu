__global__ void transpose(const float *in, float *out) {
    __shared__ union {
        float tile[32][32];
        float linear[1024];
    } smem;
    int x = threadIdx.x, y = threadIdx.y, i = y * 32 + x;
    smem.linear[i] = in[i];
    __syncthreads();
    out[i] = smem.tile[x][y];
}
void launch(const float *in, float *out) { transpose<<<1, dim3(32, 32)>>>(in, out); }
