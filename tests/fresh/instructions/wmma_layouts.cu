#include <cuda_bf16.h>
#include <mma.h>

#include <cstdint>

using namespace nvcuda::wmma;

__device__ uint32_t noise(uint32_t seed) {
    seed = (seed ^ seed >> 15) * 0x2c1b3c6du + 0x9e3779b9u;
    seed = (seed ^ seed >> 13) * 0x297a2d39u;
    return seed ^ seed >> 16;
}

// The barrier makes the compiler keep a load that repeats an earlier one.
template <class T> __device__ const T* next(const void*& from) {
    __syncthreads();
    return static_cast<const T*>(from = static_cast<const char*>(from) + 32);
}

template <class Fragment> __device__ void show(const Fragment& fragment, uint32_t*& out) {
    const uint32_t* words = reinterpret_cast<const uint32_t*>(fragment.x);
    for (int i = 0; i < sizeof(fragment.x) / 4; ++i, out += 32) out[threadIdx.x] = words[i];
}

template <class Use, int M, int N, int K, class Element, class Layout, class Stored = Element>
__device__ void factor(const void*& from, uint32_t*& out, int stride = 32) {
    fragment<Use, M, N, K, Element, Layout> loaded;
    load_matrix_sync(loaded, next<Stored>(from), stride);
    show(loaded, out);
}

template <int M, int N, int K, class Element, class Stored = Element>
__device__ void factors(const void*& from, uint32_t*& out) {
    factor<matrix_a, M, N, K, Element, row_major, Stored>(from, out);
    factor<matrix_a, M, N, K, Element, col_major, Stored>(from, out);
    factor<matrix_b, M, N, K, Element, row_major, Stored>(from, out);
    factor<matrix_b, M, N, K, Element, col_major, Stored>(from, out);
}

// Each layout is loaded, and stored as the other.
template <int M, int N, int K, class Element> __device__ void sums(const void*& from, uint32_t*& out) {
    for (int i = 0; i < 2; ++i) {
        fragment<accumulator, M, N, K, Element> loaded;
        load_matrix_sync(loaded, next<Element>(from), 32, i ? mem_col_major : mem_row_major);
        show(loaded, out);
        store_matrix_sync(reinterpret_cast<Element*>(out), loaded, i ? N : M, i ? mem_row_major : mem_col_major);
        out += 256;
    }
}

template <int M, int N> __device__ void shape(const void*& from, uint32_t*& out) {
    factors<M, N, 16, __half>(from, out);
    factors<M, N, 16, __nv_bfloat16>(from, out);
    factors<M, N, 16, signed char>(from, out);
    sums<M, N, 16, __half>(from, out);
    sums<M, N, 16, float>(from, out);
    sums<M, N, 16, int>(from, out);
}

__device__ __forceinline__ void all(const void* from, uint32_t* out) {
    shape<16, 16>(from, out);
    shape<32, 8>(from, out);
    shape<8, 32>(from, out);
    factors<16, 16, 8, precision::tf32, float>(from, out);
    factors<8, 8, 4, double>(from, out);
    sums<16, 16, 8, float>(from, out);
    sums<8, 8, 4, double>(from, out);
    factor<matrix_a, 8, 8, 32, experimental::precision::s4, row_major, void>(from, out, 64);
    factor<matrix_b, 8, 8, 32, experimental::precision::u4, col_major, void>(from, out, 64);
}

__global__ void everyFragment(uint32_t* scratch, uint32_t* out) {
    __shared__ alignas(128) uint32_t words[2048];
    for (int i = threadIdx.x; i < 2048; i += 32) scratch[i] = words[i] = noise(i) & 0xbfffbfff;
    __syncthreads();
    all(words, out);
    all(scratch, out + 32768);
}

void launch(uint32_t* scratch, uint32_t* out) {
    everyFragment<<<1, 32>>>(scratch, out);
}
