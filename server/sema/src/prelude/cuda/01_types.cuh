// Integer aliases, vector types and dim3.

// each $N=$T: int8_t=signed char, uint8_t=unsigned char, int16_t=short, uint16_t=unsigned short, int32_t=int,
//   uint32_t=unsigned, int64_t=long, uint64_t=unsigned long, size_t=unsigned long, ptrdiff_t=long,
//   intptr_t=long, uintptr_t=unsigned long, intmax_t=long, uintmax_t=unsigned long,
//   int_fast8_t=signed char, uint_fast8_t=unsigned char, int_fast16_t=long, uint_fast16_t=unsigned long,
//   int_fast32_t=long, uint_fast32_t=unsigned long, int_fast64_t=long, uint_fast64_t=unsigned long,
//   int_least32_t=int, uint_least32_t=unsigned, int_least64_t=long, uint_least64_t=unsigned long,
//   clock_t=long, nullptr_t=decltype(nullptr)
typedef $T $N;
namespace std {
using ::$N;
}

// each $N=$T: ssize_t=long, off_t=long, time_t=long, uint=unsigned, ushort=unsigned short,
//   ulong=unsigned long, u_char=unsigned char, u_short=unsigned short, u_int=unsigned, u_long=unsigned long,
//   u_int8_t=unsigned char, u_int16_t=unsigned short, u_int32_t=unsigned, u_int64_t=unsigned long
typedef $T $N;

// Keeps a parameter out of template argument deduction.
template <class T> struct __same { typedef T type; };

// each $N=$T=$A=$B: char=signed char=2=4, uchar=unsigned char=2=4, short=short=4=8, ushort=unsigned short=4=8,
//   int=int=8=16, uint=unsigned=8=16, long=long=16=16, ulong=unsigned long=16=16, longlong=long long=16=16,
//   ulonglong=unsigned long long=16=16, float=float=8=16, double=double=16=16
struct $N1 { $T x; };
struct alignas($A) $N2 { $T x, y; };
struct $N3 { $T x, y, z; };
struct alignas($B) $N4 { $T x, y, z, w; };
constexpr $N1 make_$N1($T x) { return {x}; }
constexpr $N2 make_$N2($T x, $T y) { return {x, y}; }
constexpr $N3 make_$N3($T x, $T y, $T z) { return {x, y, z}; }
constexpr $N4 make_$N4($T x, $T y, $T z, $T w) { return {x, y, z, w}; }

// each $N=$T: long=long, ulong=unsigned long, longlong=long long, ulonglong=unsigned long long, double=double
// each $A: 16, 32
struct alignas($A) $N4_$Aa { $T x, y, z, w; };
constexpr $N4_$Aa make_$N4_$Aa($T x, $T y, $T z, $T w) { return {x, y, z, w}; }

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
