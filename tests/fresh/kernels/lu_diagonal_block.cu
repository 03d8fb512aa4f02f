#define N 32

__global__ void factor(float* m, int pitch) {
    __shared__ float block[N][N];
    for (int r = 0; r < N; r++) block[r][threadIdx.x] = m[r * pitch + threadIdx.x] + (r == threadIdx.x ? 4096 : 0);
    __syncthreads();

    for (int p = 0; p < N - 1; p++) {
        if (threadIdx.x > p) {
            float scale = block[threadIdx.x][p] / block[p][p];
            block[threadIdx.x][p] = scale;
            for (int c = p + 1; c < N; c++) block[threadIdx.x][c] -= scale * block[p][c];
        }
        __syncthreads();
    }

    for (int r = 0; r < N; r++) m[r * pitch + threadIdx.x] = block[r][threadIdx.x];
}

void launch(float* m) {
    factor<<<1, N>>>(m, 128);
}
