constexpr int kRows = 64, kCols = 16;
__global__ void matvec(const float* __restrict__ m, const float* __restrict__ x, float* __restrict__ y, int cols) {
    __shared__ float block[kRows][kCols];
    __shared__ float part[kCols];
    const int t = threadIdx.x;
    float sum = 0.0f;
    for (int base = 0; base < cols; base += kCols) {
        for (int i = t; i < kRows * kCols; i += kRows)
            block[i / kCols][i % kCols] = m[(blockIdx.x * kRows + i / kCols) * cols + base + i % kCols];
        if (t < kCols) part[t] = x[base + t];
        __syncthreads();

        for (int c = 0; c < kCols; ++c)
            sum += block[t][c] * part[c];
        __syncthreads();
    }
    y[blockIdx.x * kRows + t] = sum;
}

void launch(const float* m, const float* x, float* y) { matvec<<<2, kRows>>>(m, x, y, 64); }
