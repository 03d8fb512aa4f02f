__global__ void columnSums(const float* in, float* out, int rows, int columns) {
    __shared__ float partial[32][8];
    int c = blockIdx.x * 32 + threadIdx.x;
    float sum = 0.0f;
    for (int r = threadIdx.y; r < rows; r += 8) sum += in[r * columns + c];

    partial[threadIdx.x][threadIdx.y] = sum;
    __syncthreads();
    if (threadIdx.y != 0) return;

    for (int i = 1; i < 8; i++) sum += partial[threadIdx.x][i];
    out[c] = sum;
}

void launch(const float* in, float* out) {
    columnSums<<<3, dim3(32, 8)>>>(in, out, 50, 96);
}
