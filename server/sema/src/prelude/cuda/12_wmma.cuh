// Tensor core fragments. `ptx/wmma.rs` knows which lane holds which element.

namespace nvcuda {
namespace wmma {

// each $N=$R: matrix_a=0, matrix_b=1, accumulator=2, row_major=1, col_major=0
struct $N { static constexpr int __number = $R; };

enum layout_t { mem_row_major, mem_col_major };
namespace precision {
struct tf32 {};
}
namespace experimental {
namespace precision {
struct s4 {};
struct u4 {};
struct b1 {};
}
enum bmmaBitOp { bmmaBitOpXOR = 1, bmmaBitOpAND };
enum bmmaAccumulateOp { bmmaAccumulateOpPOPC = 1 };
}
float __float_to_tf32(float x) { return __cudalint_bitcast(x, (__cudalint_bitcast(0u, x) + 0x1000u) & 0xffffe000u); }
template <class T> struct __element;

// Single bits are moved as if four of them were one element.
// each $T=$S=$C=$P: __half=__half=0=1, __nv_bfloat16=__nv_bfloat16=1=1, precision::tf32=float=2=1, float=float=3=1,
//   double=double=4=1, int=int=5=1, signed char=signed char=6=1, unsigned char=unsigned char=7=1,
//   experimental::precision::s4=int=8=8, experimental::precision::u4=unsigned=9=8, experimental::precision::b1=unsigned=9=32
template <> struct __element<$T> { typedef $S type; static constexpr int number = $C, packed = $P; };

template <class Use, int M, int N, int K, class T, class Layout = void> struct alignas(8) fragment {
    typedef typename __element<T>::type element_type;
    typedef element_type storage_element_type;
    static constexpr int __use = Use::__number, __type = __element<T>::number, __packed = __element<T>::packed;
    static constexpr int num_elements = __use == 2 ? M * N / 32 : __type == 0 ? 16 : (__use == 0 ? M : N) * K / 32;
    static constexpr int num_storage_elements = num_elements / __packed;
    element_type x[num_storage_elements];
};

template <class F, class T> void fill_fragment(F& f, T value) {
    typename F::element_type word = value;
    if constexpr (F::__packed > 1) word = (word & (0xffffffffu >> (32 - 32 / F::__packed))) * (0xffffffffu / (0xffffffffu >> (32 - 32 / F::__packed)));
#pragma unroll
    for (int i = 0; i < F::num_storage_elements; ++i) f.x[i] = word;
}
template <class U, int M, int N, int K, class T, class L> void load_matrix_sync(fragment<U, M, N, K, T, L>& f, const void* from, unsigned stride) {
    constexpr int joined = K == 128 ? 4 : 1, depth = K / joined;
    __cudalint_wmma_load(M, N, depth, U::__number, __element<T>::number, L::__number, f.x, from, stride / joined);
}
template <int M, int N, int K, class T> void load_matrix_sync(fragment<accumulator, M, N, K, T>& f, const void* from, unsigned stride, layout_t layout) {
    if (layout == mem_row_major) __cudalint_wmma_load(M, N, K, 2, __element<T>::number, 1, f.x, from, stride);
    else __cudalint_wmma_load(M, N, K, 2, __element<T>::number, 0, f.x, from, stride);
}
template <int M, int N, int K, class T> void store_matrix_sync(void* to, const fragment<accumulator, M, N, K, T>& f, unsigned stride, layout_t layout) {
    if (layout == mem_row_major) __cudalint_wmma_store(M, N, K, 2, __element<T>::number, 1, f.x, to, stride);
    else __cudalint_wmma_store(M, N, K, 2, __element<T>::number, 0, f.x, to, stride);
}
template <class D, class C> void __convert_fragment(D& to, const C& from) {
#pragma unroll
    for (int i = 0; i < D::num_elements; ++i) to.x[i] = from.x[i];
}
template <int M, int N, int K, class T, class A, class B, class C>
void mma_sync(fragment<accumulator, M, N, K, T>& d, const A& a, const B& b, const C& c, bool saturates = false) {
    if constexpr (__element<T>::number != C::__type) {
        fragment<accumulator, M, N, K, float> sum;
        __convert_fragment(sum, c);
        __cudalint_wmma_mma(M, N, K, A::__type, B::__type, 3, 0, sum.x, a.x, b.x, sum.x);
        __convert_fragment(d, sum);
    } else if constexpr (C::__type == 5) {
        if (saturates) __cudalint_wmma_mma(M, N, K, A::__type, B::__type, 5, 1, d.x, a.x, b.x, c.x);
        else __cudalint_wmma_mma(M, N, K, A::__type, B::__type, 5, 0, d.x, a.x, b.x, c.x);
    } else {
        __cudalint_wmma_mma(M, N, K, A::__type, B::__type, C::__type, 0, d.x, a.x, b.x, c.x);
    }
}
template <class D, class A, class B, class... O> void bmma_sync(D& d, const A& a, const B& b, const D& c, O...) {
    d.x[0] = __cudalint_computation(0, a.x[0], b.x[0], c.x[0]);
    d.x[1] = __cudalint_computation(0, a.x[0], b.x[0], c.x[1]);
}
}
}
