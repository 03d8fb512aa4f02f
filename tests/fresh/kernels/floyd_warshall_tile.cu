template <int T>
__global__ void relaxTile(const int* row, const int* column, int* paths, int n) {
    __shared__ int a[T][T], b[T][T];
    const int x = threadIdx.x, y = threadIdx.y;
    a[y][x] = column[(blockIdx.y * T + y) * T + x];
    b[y][x] = row[y * n + blockIdx.x * T + x];
    __syncthreads();
    int& cell = paths[(blockIdx.y * T + y) * n + blockIdx.x * T + x];
    int best = cell;
    for (int k = 0; k < T; k++) best = min(best, a[y][k] + b[k][x]);
    cell = best;
}

void launch(const int* row, const int* column, int* paths) {
    relaxTile<16><<<dim3(4, 4), dim3(16, 16)>>>(row, column, paths, 64);
}
