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
