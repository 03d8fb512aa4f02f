__global__ void product(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c, int n) {
    int col = blockIdx.x * 16 + threadIdx.x, row = blockIdx.y * 16 + threadIdx.y;
    c[row * n + col] = 0.0f;
    for (int k = 0; k < n; ++k) c[row * n + col] += a[row * n + k] * b[k * n + col];
}

void launch(const float* a, const float* b, float* c) { product<<<dim3(2, 2), dim3(16, 16)>>>(a, b, c, 32); }
