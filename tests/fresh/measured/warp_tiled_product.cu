constexpr int BM = 64, BN = 32, BK = 8, TM = 8;
__global__ void product(const float* A, const float* B, float* C, int N, int K) {
    __shared__ float As[BM * BK];
    __shared__ float Bs[BK * BN];
    const unsigned col = threadIdx.x % BN, row = threadIdx.x / BN;
    float acc[TM] = {0.0f};
    for (unsigned k0 = 0; k0 < K; k0 += BK) {
        for (unsigned i = threadIdx.x; i < BM * BK; i += 256) As[i] = A[i / BK * K + k0 + i % BK];
        Bs[threadIdx.x] = B[(k0 + row) * N + blockIdx.x * BN + col];
        __syncthreads();
        for (unsigned k = 0; k < BK; ++k) {
            float b = Bs[k * BN + col];
            for (unsigned r = 0; r < TM; ++r) acc[r] += As[(row * TM + r) * BK + k] * b;
        }
        __syncthreads();
    }
    for (unsigned r = 0; r < TM; ++r) C[(row * TM + r) * N + blockIdx.x * BN + col] = acc[r];
}

void launch(const float* A, const float* B, float* C) { product<<<2, 256>>>(A, B, C, 64, 32); }
