// Complex numbers.

// each $C=$V=$T=$S: cuFloatComplex=float2=float=f, cuDoubleComplex=double2=double=
typedef $V $C;
$V make_$C($T real, $T imag) { return {real, imag}; }
$T cuCreal$S($V z) { return z.x; }
$T cuCimag$S($V z) { return z.y; }
$T cuCabs$S($V z) { return __cudalint_hypot(z.x, z.y); }
$V cuConj$S($V z) { return {z.x, -z.y}; }
$V cuCadd$S($V a, $V b) { return {a.x + b.x, a.y + b.y}; }
$V cuCsub$S($V a, $V b) { return {a.x - b.x, a.y - b.y}; }
$V cuCmul$S($V a, $V b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
$V cuCfma$S($V a, $V b, $V c) { return cuCadd$S(cuCmul$S(a, b), c); }
$V cuCdiv$S($V a, $V b) {
    $T norm = b.x * b.x + b.y * b.y;
    return {(a.x * b.x + a.y * b.y) / norm, (a.y * b.x - a.x * b.y) / norm};
}

typedef float2 cuComplex;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;
typedef float cufftReal;
typedef double cufftDoubleReal;
float2 make_cuComplex(float real, float imag) { return {real, imag}; }
double2 cuComplexFloatToDouble(float2 z) { return {z.x, z.y}; }
float2 cuComplexDoubleToFloat(double2 z) { return {(float)z.x, (float)z.y}; }

namespace std {
template <class T> struct alignas(2 * sizeof(T)) complex {
    typedef T value_type;
    T __real, __imag;
    complex() = default;
    constexpr complex(T real, T imag = 0) : __real(real), __imag(imag) {}
    template <class U> constexpr complex(const complex<U>& z) : __real(z.__real), __imag(z.__imag) {}
    constexpr T real() const { return __real; }
    constexpr T imag() const { return __imag; }
    constexpr void real(T value) { __real = value; }
    constexpr void imag(T value) { __imag = value; }
    constexpr complex operator-() const { return complex(-__real, -__imag); }
    friend constexpr complex operator+(complex a, complex b) { return complex(a.__real + b.__real, a.__imag + b.__imag); }
    friend constexpr complex operator-(complex a, complex b) { return complex(a.__real - b.__real, a.__imag - b.__imag); }
    friend constexpr complex operator*(complex a, complex b) {
        return complex(a.__real * b.__real - a.__imag * b.__imag, a.__real * b.__imag + a.__imag * b.__real);
    }
    friend constexpr complex operator/(complex a, complex b) {
        T norm = b.__real * b.__real + b.__imag * b.__imag;
        return a * complex(b.__real / norm, -b.__imag / norm);
    }
    friend constexpr bool operator==(complex a, complex b) { return a.__real == b.__real && a.__imag == b.__imag; }
    friend constexpr bool operator!=(complex a, complex b) { return !(a == b); }
    constexpr complex& operator+=(complex z) { return *this = *this + z; }
    constexpr complex& operator-=(complex z) { return *this = *this - z; }
    constexpr complex& operator*=(complex z) { return *this = *this * z; }
    constexpr complex& operator/=(complex z) { return *this = *this / z; }
};
template <class T> constexpr T real(complex<T> z) { return z.real(); }
template <class T> constexpr T imag(complex<T> z) { return z.imag(); }
template <class T> constexpr T norm(complex<T> z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> constexpr complex<T> conj(complex<T> z) { return complex<T>(z.real(), -z.imag()); }
template <class T> T abs(complex<T> z) { return __cudalint_hypot(z.real(), z.imag()); }
template <class T> T arg(complex<T> z) { return __cudalint_atan2(z.imag(), z.real()); }
template <class T> complex<T> polar(T radius, T angle) { return complex<T>(radius * __cudalint_cos(angle), radius * __cudalint_sin(angle)); }
template <class T> complex<T> exp(complex<T> z) { return polar(__cudalint_exp(z.real()), z.imag()); }
}

// each $F: complex, norm, conj, abs, arg, polar, exp
namespace thrust {
using std::$F;
}
