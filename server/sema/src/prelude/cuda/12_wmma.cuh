// Tensor core fragments. Which element a lane holds is not specified, so their values are unknown.

namespace nvcuda {
namespace wmma {

// each $N: matrix_a, matrix_b, accumulator, row_major, col_major
struct $N {};

enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32 {};
}
float __float_to_tf32(float x) { return __cudalint_bitcast(x, (__cudalint_bitcast(0u, x) + 0x1000u) & 0xffffe000u); }

template <class T> struct __element { typedef T type; };
template <> struct __element<precision::tf32> { typedef float type; };
template <class Use, int M, int N, int K, class T> struct __lane_share { static constexpr int value = M * N / 32; };
template <int M, int N, int K, class T> struct __lane_share<matrix_a, M, N, K, T> { static constexpr int value = M * K / 32; };
template <int M, int N, int K, class T> struct __lane_share<matrix_b, M, N, K, T> { static constexpr int value = K * N / 32; };
template <int M, int N, int K> struct __lane_share<matrix_a, M, N, K, __half> { static constexpr int value = 16; };
template <int M, int N, int K> struct __lane_share<matrix_b, M, N, K, __half> { static constexpr int value = 16; };

template <class Use, int M, int N, int K, class T, class Layout = void> struct alignas(8) fragment {
    typedef typename __element<T>::type element_type;
    typedef element_type storage_element_type;
    static constexpr int num_elements = __lane_share<Use, M, N, K, T>::value;
    static constexpr int num_storage_elements = num_elements;
    element_type x[num_elements];
};

template <class F, class T> void fill_fragment(F& f, T value) {
#pragma unroll
    for (int i = 0; i < F::num_elements; ++i) f.x[i] = value;
}
template <class F> void load_matrix_sync(F& f, const void* from, unsigned stride, layout_t = mem_row_major) {
    unsigned read = __cudalint_library_read(from, stride);
#pragma unroll
    for (int i = 0; i < F::num_elements; ++i) f.x[i] = __cudalint_computation((typename F::element_type)0, read);
}
template <class F> void store_matrix_sync(void* to, const F& f, unsigned stride, layout_t) {
    unsigned written = 0;
#pragma unroll
    for (int i = 0; i < F::num_elements; ++i) written = __cudalint_computation(0u, written, f.x[i]);
    __cudalint_library_write(to, stride, written);
}
template <class D, class A, class B, class C> void mma_sync(D& d, const A& a, const B& b, const C& c, bool = false) {
#pragma unroll
    for (int i = 0; i < D::num_elements; ++i) {
        d.x[i] = __cudalint_computation((typename D::element_type)0, a.x[i % A::num_elements], b.x[i % B::num_elements], c.x[i]);
    }
}
}
}
