#define AT(x, y, z) (((x) * ny + (y)) * nz + (z))

__global__ void relax(const float* u, float* next, int nx, int ny, int nz) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1) return;
    for (int z = 1; z < nz - 1; z++) {
        float around = u[AT(x - 1, y, z)] + u[AT(x + 1, y, z)] + u[AT(x, y - 1, z)] + u[AT(x, y + 1, z)];
        next[AT(x, y, z)] = 0.25f * around;
    }
}

void launch(const float* u, float* next) {
    relax<<<dim3(2, 2), dim3(16, 4)>>>(u, next, 32, 8, 16);
}
