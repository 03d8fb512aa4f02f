__global__ void adjoint(const double2* in, double2* out, int n) {
    __shared__ double2 tile[16][16];
    int x = threadIdx.x, y = threadIdx.y;
    tile[y][x] = in[(blockIdx.y * 16 + y) * n + blockIdx.x * 16 + x];
    __syncthreads();

    double2 v = tile[x][y];
    v.y = -v.y;

    out[(blockIdx.x * 16 + y) * n + blockIdx.y * 16 + x] = v;
}

void launch(const double* in, double* out) {
    adjoint<<<dim3(2, 2), dim3(16, 16)>>>(reinterpret_cast<const double2*>(in), reinterpret_cast<double2*>(out), 32);
}
