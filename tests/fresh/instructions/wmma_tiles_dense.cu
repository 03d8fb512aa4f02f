#include <mma.h>

using namespace nvcuda;

constexpr int kSide = 64;
constexpr int kPitch = kSide;

__global__ void tileProduct(const __half* a, const __half* b, float* c) {
    __shared__ alignas(32) __half left[kSide][kPitch], right[kSide][kPitch];
    __shared__ alignas(32) float sums[kSide][kPitch];
    int t = threadIdx.x, warp = t / 32;
    for (int i = t; i < kSide * kSide / 8; i += 128) {
        *reinterpret_cast<int4*>(&left[i / 8][i % 8 * 8]) = reinterpret_cast<const int4*>(a)[i];
        *reinterpret_cast<int4*>(&right[i / 8][i % 8 * 8]) = reinterpret_cast<const int4*>(b)[i];
    }
    __syncthreads();

    wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> x;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> y;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
#pragma unroll 1
    for (int column = 0; column < kSide; column += 16) {
        wmma::fill_fragment(sum, 0.0f);
        for (int k = 0; k < kSide; k += 16) {
            wmma::load_matrix_sync(x, &left[warp * 16][k], kPitch);
            wmma::load_matrix_sync(y, &right[k][column], kPitch);
            wmma::mma_sync(sum, x, y, sum);
        }
        wmma::store_matrix_sync(&sums[warp * 16][column], sum, kPitch, wmma::mem_row_major);
    }
    __syncthreads();

    for (int i = t; i < kSide * kSide; i += 128) c[i] = sums[i / kSide][i % kSide];
}

void launch(const __half* a, const __half* b, float* c) {
    tileProduct<<<1, 128>>>(a, b, c);
}
