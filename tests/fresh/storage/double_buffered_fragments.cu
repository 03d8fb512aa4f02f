__global__ void pipelined_dot(const float *in, float *out, int tiles) {
    __shared__ float stage[8][128];
    float fragments[2][4];
    float sums[4] = {};
    for (int t = 0; t < tiles; ++t) {
        for (int k = 0; k < 8; ++k) stage[k][threadIdx.x] = in[(t * 8 + k) * 128 + threadIdx.x];
        __syncthreads();
        for (int i = 0; i < 4; ++i) fragments[0][i] = stage[0][(threadIdx.x + i) % 128];
#pragma unroll
        for (int k = 0; k < 8; ++k) {
            if (k < 7)
                for (int i = 0; i < 4; ++i) fragments[(k + 1) % 2][i] = stage[k + 1][(threadIdx.x + i) % 128];
            for (int i = 0; i < 4; ++i) sums[i] += fragments[k % 2][i] * fragments[k % 2][3 - i];
        }
        __syncthreads();
    }
    out[threadIdx.x] = sums[0] + sums[1] + sums[2] + sums[3];
}
