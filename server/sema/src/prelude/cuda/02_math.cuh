// The math library and the float intrinsics.

// each $F=$I: fabs=abs, floor=floor, ceil=ceil, trunc=trunc, round=round, rint=rint, nearbyint=rint, sqrt=sqrt,
//   rsqrt=rsqrt, cbrt=cbrt, exp=exp, exp2=exp2, exp10=exp10, expm1=expm1, log=log, log2=log2, log10=log10,
//   log1p=log1p, sin=sin, cos=cos, tan=tan, sinpi=sinpi, cospi=cospi, asin=asin, acos=acos, atan=atan,
//   sinh=sinh, cosh=cosh, tanh=tanh, asinh=asinh, acosh=acosh, atanh=atanh, erf=erf, erfc=erfc,
//   tgamma=tgamma, lgamma=lgamma, j0=j0, j1=j1, y0=y0, y1=y1
float $Ff(float x) { return __cudalint_$I(x); }
float $F(float x) { return __cudalint_$I(x); }
double $F(double x) { return __cudalint_$I(x); }
template <class T> double $F(T x) { return __cudalint_$I((double)x); }
namespace std {
using ::$F;
using ::$Ff;
}

// each $F=$I: fmin=min, fmax=max, fmod=fmod, remainder=remainder, copysign=copysign, hypot=hypot, pow=pow,
//   atan2=atan2
float $Ff(float x, float y) { return __cudalint_$I(x, y); }
float $F(float x, float y) { return __cudalint_$I(x, y); }
double $F(double x, double y) { return __cudalint_$I(x, y); }
template <class T, class U> double $F(T x, U y) { return __cudalint_$I((double)x, (double)y); }
namespace std {
using ::$F;
using ::$Ff;
}

// each $T=$S: float=f, float=, double=
$T fma$S($T x, $T y, $T z) { return __cudalint_fma(x, y, z); }
$T fdim$S($T x, $T y) { return x > y ? x - y : 0; }
$T rcbrt$S($T x) { return 1 / __cudalint_cbrt(x); }
$T rhypot$S($T x, $T y) { return 1 / __cudalint_hypot(x, y); }
$T norm3d$S($T x, $T y, $T z) { return __cudalint_sqrt(x * x + y * y + z * z); }
$T rnorm3d$S($T x, $T y, $T z) { return __cudalint_rsqrt(x * x + y * y + z * z); }
$T norm4d$S($T x, $T y, $T z, $T w) { return __cudalint_sqrt(x * x + y * y + z * z + w * w); }
$T rnorm4d$S($T x, $T y, $T z, $T w) { return __cudalint_rsqrt(x * x + y * y + z * z + w * w); }
$T normcdf$S($T x) { return __cudalint_erfc(x * ($T)-0.7071067811865476) / 2; }
$T logb$S($T x) { return __cudalint_floor(__cudalint_log2(__cudalint_abs((double)x))); }
int ilogb$S($T x) { return (int)logb$S(x); }
$T ldexp$S($T x, int n) { return x * __cudalint_exp2(($T)(n / 2)) * __cudalint_exp2(($T)(n - n / 2)); }
$T scalbn$S($T x, int n) { return ldexp$S(x, n); }
$T scalbln$S($T x, long n) { return ldexp$S(x, (int)n); }
$T remquo$S($T x, $T y, int* quotient) { *quotient = (int)__cudalint_rint(x / y); return __cudalint_remainder(x, y); }
$T norm$S(int n, const $T* p) { $T sum = 0; for (int i = 0; i < n; ++i) sum += p[i] * p[i]; return __cudalint_sqrt(sum); }
$T rnorm$S(int n, const $T* p) { return 1 / norm$S(n, p); }
$T frexp$S($T x, int* n) { *n = x == 0 ? 0 : ilogb$S(x) + 1; return ldexp$S(x, -*n); }
$T modf$S($T x, $T* whole) { *whole = __cudalint_trunc(x); return x - *whole; }
long lrint$S($T x) { return (long)__cudalint_rint(x); }
long lround$S($T x) { return (long)__cudalint_round(x); }
long long llrint$S($T x) { return (long long)__cudalint_rint(x); }
long long llround$S($T x) { return (long long)__cudalint_round(x); }
void sincos$S($T x, $T* s, $T* c) { *s = __cudalint_sin(x); *c = __cudalint_cos(x); }
void sincospi$S($T x, $T* s, $T* c) { *s = __cudalint_sinpi(x); *c = __cudalint_cospi(x); }
$T nextafter$S($T x, $T y) { return __cudalint_computation(x, x, y); }
$T jn$S(int n, $T x) { return __cudalint_computation(x, n, x); }
$T yn$S(int n, $T x) { return __cudalint_computation(x, n, x); }

template <class T, class U, class V> double fma(T x, U y, V z) { return fma((double)x, (double)y, (double)z); }

// each $T=$S: float=f, float=, double=
// each $F: erfinv, erfcinv, erfcx, normcdfinv, cyl_bessel_i0, cyl_bessel_i1
$T $F$S($T x) { return __cudalint_computation(x, x); }

// each $T=$B: float=int, double=long long
bool isnan($T x) { return x != x; }
bool isinf($T x) { return __cudalint_abs(x) == __cudalint_bitcast(0.0f, 0x7f800000); }
bool isfinite($T x) { return __cudalint_abs(x) < __cudalint_bitcast(0.0f, 0x7f800000); }
bool signbit($T x) { return __cudalint_bitcast(($B)0, x) < 0; }

// each $F: isnan, isinf, isfinite, signbit
template <class T> bool $F(T x) { return $F((double)x); }

// each $F=$G: __isnan=isnan, __isinf=isinf, __finite=isfinite, __signbit=signbit
int $Ff(float x) { return $G(x); }
int $F(double x) { return $G(x); }

float nanf(const char*) { return __cudalint_bitcast(0.0f, 0x7fc00000); }
double nan(const char*) { return __cudalint_bitcast(0.0f, 0x7fc00000); }

// each $F=$T: abs=int, abs=long, abs=long long, abs=float, abs=double, labs=long, llabs=long long
constexpr $T $F($T x) { return __cudalint_abs(x); }

// each $F: min, max
// each $A=$B=$R: int=int=int, unsigned=unsigned=unsigned, int=unsigned=unsigned, unsigned=int=unsigned,
//   long=long=long, unsigned long=unsigned long=unsigned long, long=unsigned long=unsigned long,
//   unsigned long=long=unsigned long, long long=long long=long long,
//   unsigned long long=unsigned long long=unsigned long long, long long=unsigned long long=unsigned long long,
//   unsigned long long=long long=unsigned long long, float=float=float, double=double=double,
//   float=double=double, double=float=double
constexpr $R $F($A a, $B b) { return __cudalint_$F(($R)a, ($R)b); }

// each $F: min, max
// each $P=$T: u=unsigned, ll=long long, ull=unsigned long long
constexpr $T $P$F($T a, $T b) { return __cudalint_$F(a, b); }

// each $F: fma, fmaf, fdim, ldexp, ldexpf, scalbn, frexp, frexpf, modf, logb, ilogb, lrint, lround, llrint,
//   llround, nextafter, isnan, isinf, isfinite, signbit, nan, nanf, abs, labs, llabs
namespace std {
using ::$F;
}

// each $F: exp, log, log2, sin, cos, tan, tanh
float __$Ff(float x) { return __cudalint_fast_$F(x); }

float __exp10f(float x) { return __cudalint_fast_exp2(x * 3.321928095f); }
float __log10f(float x) { return __cudalint_fast_log2(x) * 0.301029996f; }
float __powf(float x, float y) { return __cudalint_fast_pow(x, y); }
void __sincosf(float x, float* s, float* c) { *s = __cudalint_fast_sin(x); *c = __cudalint_fast_cos(x); }
float __fdividef(float x, float y) { return x / y; }
float fdividef(float x, float y) { return x / y; }
double fdivide(double x, double y) { return x / y; }
float __saturatef(float x) { return __cudalint_min(__cudalint_max(x, 0.0f), 1.0f); }
float saturate(float x) { return __saturatef(x); }
float __frsqrt_rn(float x) { return __cudalint_rsqrt(x); }

// each $P=$T=$M: f=float=fmaf, d=double=fma
$T __$Padd_rn($T x, $T y) { return x + y; }
$T __$Psub_rn($T x, $T y) { return x - y; }
$T __$Pmul_rn($T x, $T y) { return x * y; }
$T __$Pdiv_rn($T x, $T y) { return x / y; }
$T __$Prcp_rn($T x) { return 1 / x; }
$T __$Psqrt_rn($T x) { return __cudalint_sqrt(x); }
$T __$M_rn($T x, $T y, $T z) { return __cudalint_fma(x, y, z); }

// each $P=$T=$M: f=float=fmaf, d=double=fma
// each $R: rz, ru, rd
$T __$Padd_$R($T x, $T y) { return __cudalint_add_$R(x, y); }
$T __$Psub_$R($T x, $T y) { return __cudalint_add_$R(x, -y); }
$T __$Pmul_$R($T x, $T y) { return __cudalint_mul_$R(x, y); }
$T __$Pdiv_$R($T x, $T y) { return __cudalint_div_$R(x, y); }
$T __$Prcp_$R($T x) { return __cudalint_div_$R(($T)1, x); }
$T __$Psqrt_$R($T x) { return __cudalint_sqrt_$R(x); }
$T __$M_$R($T x, $T y, $T z) { return __cudalint_fma_$R(x, y, z); }

// each $R: rn, rz, ru, rd
float __fmaf_ieee_$R(float x, float y, float z) { return __fmaf_$R(x, y, z); }

// each $N=$V: ZERO=0.0, ONE=1.0, PI=3.141592653589793, PIO2=1.5707963267948966, PIO4=0.7853981633974483,
//   2_OVER_PI=0.6366197723675814, SQRT_HALF=0.7071067811865476, SQRT_TWO=1.4142135623730951,
//   SQRT_2OPI=0.7978845608028654, THIRD=0.3333333333333333, L2E=1.4426950408889634, L2T=3.321928094887362,
//   LG2=0.3010299956639812, LGE=0.4342944819032518, LN2=0.6931471805599453, LNT=2.302585092994046,
//   NEG_ZERO=-0.0, 3PIO4=2.356194490192345, TWOTHIRD=0.6666666666666666, LNPI=1.1447298858494002,
//   SQRT_2PI=2.5066282746310007, SQRT_PIO2=1.2533141373155003, SQRT_2_OVER_PI=0.7978845608028654,
//   TWO_TO_23=0x1p23, TWO_TO_24=0x1p24, TWO_TO_31=0x1p31, TWO_TO_32=0x1p32, TWO_TO_52=0x1p52, TWO_TO_53=0x1p53,
//   TWO_TO_54=0x1p54, TWO_TO_126=0x1p126, TWO_TO_M54=0x1p-54, TWO_TO_M126=0x1p-126,
//   INF=__cudalint_abs(1.0 / 0.0), NAN=__cudalint_abs(0.0 / 0.0)
constexpr double CUDART_$N = $V;
constexpr float CUDART_$N_F = $V;

constexpr float CUDART_MAX_NORMAL_F = __FLT_MAX__, CUDART_NORM_HUGE_F = __FLT_MAX__, CUDART_MIN_DENORM_F = __FLT_DENORM_MIN__;
constexpr double CUDART_MIN_DENORM = __DBL_DENORM_MIN__;
