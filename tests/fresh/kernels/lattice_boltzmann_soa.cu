constexpr int Q = 9;

__global__ void stream(const double* from, double* to, int nx, int ny) {
    const int dx[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
    const int dy[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
#pragma unroll
    for (int q = 0; q < Q; q++) {
        int sx = (x - dx[q] + nx) % nx, sy = (y - dy[q] + ny) % ny;
        to[(q * ny + y) * nx + x] = from[(q * ny + sy) * nx + sx];
    }
}

void launch(const double* from, double* to) {
    stream<<<dim3(2, 8), 64>>>(from, to, 128, 8);
}
