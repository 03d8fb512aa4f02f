// The host's vectors and tensors: where their memory is, and how much of it there is.
// The last argument of `__note_memory` is 0 for the device's memory, 3 for the host's, and 4 if that is not known.
// A method that is not declared here makes the object's contents unknown, unless the object is const.

namespace thrust {
template <class T> struct device_ptr {
    T* __raw;
    device_ptr(T* raw = nullptr) : __raw(raw) {}
    T* get() const { return __raw; }
    device_ptr operator+(long n) const { return __raw + n; }
};
template <class T> struct __device_reference {
    T* __raw;
    device_ptr<T> operator&() const { return __raw; }
    operator T() const;
    void operator=(const T&) const;
};
template <class T> T* raw_pointer_cast(device_ptr<T> pointer) { return pointer.get(); }
template <class T> T* raw_pointer_cast(T* pointer) { return pointer; }
template <class T> device_ptr<T> device_pointer_cast(T* pointer) { return pointer; }
}

// each $S=$N=$W=$M: std=vector=1=3, thrust=host_vector=2=3, thrust=device_vector=2=0
namespace $S {
template <class T, class... Allocator> struct $N {
    typedef T value_type;
    typedef size_t size_type;
    typedef std::conditional_t<$M == 0, thrust::device_ptr<T>, T*> pointer;
    T* __data;
    size_t __size, __rest[$W];
    $N() : __data(nullptr), __size(0) {}
    $N(const $N& other) { resize(other.size()); }
    $N(std::initializer_list<T> list) { resize(list.size()); }
    template <class First, class... A> $N(const First& first, const A&...) {
        if constexpr (std::is_integral_v<First> || std::is_enum_v<First>) resize(first);
        else if constexpr (sizeof...(A) == 0 && requires { first.size(); }) resize(first.size());
        else __cudalint_opaque(0, this);
    }
    $N& operator=(const $N& other) { resize(other.size()); return *this; }
    template <class... A> void resize(size_t size, const A&...) { __data = (T*)__cudalint_allocate(size * sizeof(T)), __size = size; }
    T* __raw() const { __note_memory(__data, __size * sizeof(T), sizeof...(Allocator) == 0 ? $M : 4); return __data; }
    size_t size() const { return __size; }
    bool empty() const { return __size == 0; }
    pointer data() const { return __raw(); }
    auto begin() const;
    auto end() const;
    decltype(auto) operator[](size_t i) const {
        if constexpr ($M == 0) return thrust::__device_reference<T>{__raw() + i}; else return __raw()[i];
    }
    decltype(auto) at(size_t i) const { return (*this)[i]; }
    decltype(auto) front() const { return (*this)[0]; }
};
}

namespace at {
enum class ScalarType : signed char { Byte, Char, Short, Int, Long, Half, Float, Double, Bool = 11, BFloat16 = 15 };
struct IntArrayRef {
    long __numel, __dim, __sizes[6], __last_sizes[2];
    IntArrayRef(std::initializer_list<long> sizes) : __numel(1), __dim(sizes.size()), __last_sizes{1, 1} {
        __add(sizes, 0), __add(sizes, 1), __add(sizes, 2), __add(sizes, 3), __add(sizes, 4), __add(sizes, 5);
        if (__dim > 6) __cudalint_opaque(0, this);
    }
    IntArrayRef(long size) : __numel(size), __dim(1), __sizes{size}, __last_sizes{size} {}
    void __add(std::initializer_list<long> sizes, int axis) {
        if (axis >= __dim) return;
        __last_sizes[1] = __last_sizes[0];
        __numel *= __last_sizes[0] = __sizes[axis] = sizes.begin()[axis];
    }
    long operator[](long axis) const { return axis >= 0 ? __sizes[axis] : axis >= -2 ? __last_sizes[-1 - axis] : __cudalint_computation(0l); }
    size_t size() const { return __dim; }
};
struct Tensor : IntArrayRef {
    void* __data;
    bool __is_on_host;
    Tensor();
    Tensor(const IntArrayRef& sizes, bool is_on_host) : IntArrayRef(sizes), __data(__cudalint_allocate(0ul)), __is_on_host(is_on_host) {}
    auto operator[](long) const;
    IntArrayRef sizes() const { return *this; }
    long size(long axis) const { return sizes()[axis]; }
    long numel() const { return __numel; }
    long dim() const { return __dim; }
    long stride(long) const;
    long element_size() const;
    template <class T = void> T* data_ptr() const {
        size_t bytes = 0;
        if constexpr (!std::is_void_v<T>) bytes = __numel * sizeof(T);
        __note_memory(__data, bytes, __is_on_host ? 3 : 4);
        return (T*)__data;
    }
    template <class T> T* data() const { return data_ptr<T>(); }
    template <class T = void> T* mutable_data_ptr() const { return data_ptr<T>(); }
    template <class T = void> const T* const_data_ptr() const { return data_ptr<T>(); }
    Tensor contiguous() const { return *this; }
    Tensor clone() const { return Tensor(*this, __is_on_host); }
    bool is_cuda() const;
    bool is_contiguous() const;
    auto options() const;
    auto device() const;
    auto get_device() const;
    auto dtype() const;
    auto type() const;
    auto scalar_type() const;
};
auto device_of(const Tensor&);
template <class... A> constexpr bool __names_no_device = ((std::is_same_v<A, ScalarType> || std::is_arithmetic_v<A>) && ...);
}

// each $K=$T: UInt8=Byte, Int8=Char, Int16=Short, Int32=Int, Int=Int, Int64=Long, Long=Long, Float16=Half, Half=Half, Float32=Float,
//   Float=Float, Float64=Double, Double=Double, Bool=Bool, BFloat16=BFloat16
// each $N: at, torch
namespace $N {
constexpr at::ScalarType k$K = at::ScalarType::$T;
}

// Without a device among its options, a new tensor is the host's.
// each $F: empty, zeros, ones, full, rand, randn
// each $N: at, torch
namespace $N {
template <class... A> at::Tensor $F(at::IntArrayRef sizes, const A&...) { return at::Tensor(sizes, at::__names_no_device<A...>); }
template <class... A> at::Tensor $F_like(const at::Tensor& other, const A&...) { return at::Tensor(other, sizeof...(A) == 0 && other.__is_on_host); }
}

// each $N: Tensor, IntArrayRef, ScalarType
namespace torch {
using at::$N;
}

// each $M: TORCH_CHECK, TORCH_CHECK_VALUE, TORCH_INTERNAL_ASSERT, AT_ASSERTM
#define $M(condition, ...) if (!(condition)) { __cudalint_trap(); }
