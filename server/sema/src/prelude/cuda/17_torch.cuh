// What the kernels of PyTorch extensions use.

// each $N: c10, at, torch
namespace $N {
typedef __half Half;
typedef __nv_bfloat16 BFloat16;
}

namespace c10 {
using std::complex;
}

namespace at {
template <class T> struct DefaultPtrTraits { typedef T* PtrType; };
template <class T> struct RestrictPtrTraits { typedef T* PtrType; };
template <class T> struct __accumulator { typedef T type; };

// each $T: __half, __nv_bfloat16
template <> struct __accumulator<$T> { typedef float type; };

template <class T> using opmath_type = typename __accumulator<T>::type;
template <class T, bool OnDevice> using acc_type = std::conditional_t<std::is_integral_v<T>, long, opmath_type<T>>;

template <class T, size_t N, template <class> class P = DefaultPtrTraits, class I = long> struct TensorAccessor {
    T* data_;
    const I *sizes_, *strides_;
    I size(I axis) const { return sizes_[axis]; }
    I stride(I axis) const { return strides_[axis]; }
    T* data() const { return data_; }
    decltype(auto) operator[](I i) const {
        if constexpr (N == 1) return data_[strides_[0] * i];
        else return TensorAccessor<T, N - 1, P, I>{data_ + strides_[0] * i, sizes_ + 1, strides_ + 1};
    }
};
template <class T, size_t N, template <class> class P = DefaultPtrTraits, class I = long> struct GenericPackedTensorAccessor {
    T* data_;
    I sizes_[N], strides_[N];
    I size(I axis) const { return sizes_[axis]; }
    I stride(I axis) const { return strides_[axis]; }
    T* data() const { return data_; }
    decltype(auto) operator[](I i) const { return TensorAccessor<T, N, P, I>{data_, sizes_, strides_}[i]; }
};
template <class T, size_t N, template <class> class P = DefaultPtrTraits, class I = long> using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, P, I>;
template <class T, size_t N, template <class> class P = DefaultPtrTraits> using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, P, int>;
template <class T, size_t N, template <class> class P = DefaultPtrTraits> using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, P, long>;
}

// each $N: DefaultPtrTraits, RestrictPtrTraits, TensorAccessor, GenericPackedTensorAccessor, PackedTensorAccessor,
//   PackedTensorAccessor32, PackedTensorAccessor64
namespace torch {
using at::$N;
}

// each $F=$G: gpuAtomicAdd=add, gpuAtomicAddNoReturn=add, gpuAtomicMax=max, gpuAtomicMin=min
template <class T> T $F(T* address, typename __same<T>::type value) { return __cudalint_atomic_$G(address, value); }

#define C10_WARP_SIZE 32
#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_RESTRICT __restrict__
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(...) assert(__VA_ARGS__)
#define CUDA_KERNEL_LOOP_TYPE(i, n, type) for (type i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

// each $F=$S: =, _UP=_up, _DOWN=_down, _XOR=_xor
template <class T> T WARP_SHFL$F(T value, int lane, int width = 32, unsigned mask = ~0u) { return __shuffle_object$S(mask, value, lane, width); }

unsigned WARP_BALLOT(int predicate, unsigned mask = ~0u) { return __ballot_sync(mask, predicate); }

namespace at {
template <class T> struct numeric_limits : std::numeric_limits<T> {
    static constexpr T upper_bound() { return std::is_integral_v<T> ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity(); }
    static constexpr T lower_bound() { return std::is_integral_v<T> ? std::numeric_limits<T>::min() : (T)-upper_bound(); }
};
template <class T> constexpr T ceil_div(T a, T b) { return (a + b - 1) / b; }
struct PhiloxCudaState { uint64_t seed_, offset_; uint32_t offset_intragraph_; bool captured_; };
namespace cuda {
namespace philox {
std::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState state) { return std::make_tuple(state.seed_, state.offset_); }
}
}
}
