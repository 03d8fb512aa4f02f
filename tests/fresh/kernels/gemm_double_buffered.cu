constexpr int BM = 32, BN = 32, BK = 8;

__global__ void gemm(const float* a, const float* b, float* c, int n, int depth) {
    __shared__ float as[2][BK][BM], bs[2][BK][BN];
    const int t = threadIdx.x, row = t / BN, column = t % BN;
    auto stage = [&](int buffer, int k0) {
        as[buffer][t % BK][t / BK] = a[(blockIdx.y * BM + t / BK) * depth + k0 + t % BK];

        bs[buffer][row][column] = b[(k0 + row) * n + blockIdx.x * BN + column];
    };
    float sums[4] = {};
    stage(0, 0);
    __syncthreads();
    for (int k0 = 0, now = 0; k0 < depth; k0 += BK, now ^= 1) {
        if (k0 + BK < depth) stage(now ^ 1, k0 + BK);
        for (int k = 0; k < BK; k++)
            for (int i = 0; i < 4; i++) sums[i] += as[now][k][row * 4 + i] * bs[now][k][column];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++) c[(blockIdx.y * BM + row * 4 + i) * n + blockIdx.x * BN + column] = sums[i];
}

void launch(const float* a, const float* b, float* c) {
    gemm<<<dim3(2, 2), 256>>>(a, b, c, 64, 48);
}
