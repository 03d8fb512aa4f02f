constexpr int M = 128, K8 = 8, T = 8;
__global__ void __launch_bounds__(256) outer(const float* A, const float* B, float* C, int depth) {
    __shared__ float As[M * K8];
    __shared__ float Bs[K8 * M];
    const int tc = threadIdx.x % 16, tr = threadIdx.x / 16;
    float acc[T * T] = {}, a[T], b[T];
    for (int k0 = 0; k0 < depth; k0 += K8) {
        for (int i = 0; i < 4; ++i) {
            As[i * 256 + threadIdx.x] = A[k0 * M + i * 256 + threadIdx.x];
            Bs[i * 256 + threadIdx.x] = B[k0 * M + i * 256 + threadIdx.x];
        }
        __syncthreads();
        for (int k = 0; k < K8; ++k) {
            for (int i = 0; i < T; ++i) a[i] = As[(tr * T + i) * K8 + k];


            for (int i = 0; i < T; ++i) b[i] = Bs[k * M + tc * T + i];
            for (int i = 0; i < T; ++i)
                for (int j = 0; j < T; ++j) acc[i * T + j] += a[i] * b[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < T; ++i)
        for (int j = 0; j < T; ++j) C[(tr * T + i) * M + tc * T + j] = acc[i * T + j];
}

void launch(const float* A, const float* B, float* C) { outer<<<1, 256>>>(A, B, C, 16); }
