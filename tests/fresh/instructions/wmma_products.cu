#include <cuda_bf16.h>
#include <mma.h>

#include <cstdint>

using namespace nvcuda::wmma;

__device__ uint32_t noise(uint32_t seed) {
    seed = (seed ^ seed >> 15) * 0x2c1b3c6du + 0x9e3779b9u;
    seed = (seed ^ seed >> 13) * 0x297a2d39u;
    return seed ^ seed >> 16;
}

enum Kind { F16, BF16, F32, FP8, INTEGER };

// Block 0 gets exponents that are close together, block 1 a wide range of them, and block 2 any bits at all.
__device__ uint32_t draw(Kind kind, uint32_t seed) {
    uint32_t bits = noise(seed * 4 + blockIdx.x);
    bool isNarrow = blockIdx.x == 0;
    if (blockIdx.x == 2 || kind == INTEGER) return bits;
    if (kind == F16) return isNarrow ? (bits & 0x8fff8fff) | 0x30003000 : bits & 0xbfffbfff;
    if (kind == BF16) return isNarrow ? (bits & 0x83ff83ff) | 0x3c003c00 : (bits & 0x8fff8fff) | 0x30003000;
    if (kind == F32) return isNarrow ? (bits & 0x83ffffff) | 0x3c000000 : (bits & 0x8fffffff) | 0x30000000;
    return bits & (isNarrow ? 0xbfbfbfbf : 0xf7f7f7f7);
}

template <int M, int N, int K, class Element, class Sum, class Stored = Element, class Result = Sum>
__device__ void multiply(Kind factors, Kind sums, uint32_t* words, uint32_t*& out) {
    __syncwarp();
    for (int i = threadIdx.x; i < 768; i += 32) words[i] = draw(i < 512 ? factors : sums, i + M);
    __syncwarp();
    fragment<matrix_a, M, N, K, Element, row_major> a;
    fragment<matrix_b, M, N, K, Element, col_major> b;
    fragment<accumulator, M, N, K, Sum> c;
    fragment<accumulator, M, N, K, Result> d;
    load_matrix_sync(a, reinterpret_cast<const Stored*>(words), K);
    load_matrix_sync(b, reinterpret_cast<const Stored*>(words + 256), K);
    load_matrix_sync(c, reinterpret_cast<const Sum*>(words + 512), N, mem_row_major);
    mma_sync(d, a, b, c);
    store_matrix_sync(reinterpret_cast<Result*>(out), d, N, mem_row_major);
    out += 256;
}

template <int M, int N> __device__ void shape(uint32_t* words, uint32_t*& out) {
    multiply<M, N, 16, __half, float>(F16, F32, words, out);
    multiply<M, N, 16, __half, __half>(F16, F16, words, out);
    multiply<M, N, 16, __nv_bfloat16, float>(BF16, F32, words, out);
    multiply<M, N, 16, signed char, int>(INTEGER, INTEGER, words, out);
}

__global__ void everyProduct(uint32_t* out) {
    __shared__ alignas(128) uint32_t words[768];
    out += blockIdx.x * 8192;
    shape<16, 16>(words, out);
    shape<32, 8>(words, out);
    shape<8, 32>(words, out);
    multiply<16, 16, 16, __half, __half, __half, float>(F16, F16, words, out);
    multiply<16, 16, 16, __half, float, __half, __half>(F16, F32, words, out);
    multiply<16, 16, 16, unsigned char, int>(INTEGER, INTEGER, words, out);
    multiply<16, 16, 8, precision::tf32, float, float>(F32, F32, words, out);
    multiply<8, 8, 4, double, double>(F32, F32, words, out);
    multiply<8, 8, 32, experimental::precision::s4, int, void>(INTEGER, INTEGER, words, out);
}

void launch(uint32_t* out) {
    everyProduct<<<2, 32>>>(out);
}
