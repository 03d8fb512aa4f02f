// The arithmetic on vectors that programs expect of the samples' helper_math.h, where that is missing.

namespace __vector_math {
constexpr float lerp(float a, float b, float t) { return a + t * (b - a); }
float fracf(float x) { return x - floorf(x); }
template <class V, class F> V __each2(V a, V b, F f) { return {f(a.x, b.x), f(a.y, b.y)}; }
template <class V, class F> V __each3(V a, V b, F f) { return {f(a.x, b.x), f(a.y, b.y), f(a.z, b.z)}; }
template <class V, class F> V __each4(V a, V b, F f) { return {f(a.x, b.x), f(a.y, b.y), f(a.z, b.z), f(a.w, b.w)}; }
template <class V> auto __sum2(V v) { return v.x + v.y; }
template <class V> auto __sum3(V v) { return v.x + v.y + v.z; }
template <class V> auto __sum4(V v) { return v.x + v.y + v.z + v.w; }
}

// each $T: float, int, uint
namespace __vector_math {
$T clamp($T x, $T low, $T high) { return max(low, min(x, high)); }
$T2 make_$T2($T s) { return {s, s}; }
$T3 make_$T3($T s) { return {s, s, s}; }
$T4 make_$T4($T s) { return {s, s, s, s}; }
$T3 make_$T3($T2 v, $T z = 0) { return {v.x, v.y, z}; }
$T4 make_$T4($T3 v, $T w = 0) { return {v.x, v.y, v.z, w}; }
$T2 make_$T2($T3 v) { return {v.x, v.y}; }
$T3 make_$T3($T4 v) { return {v.x, v.y, v.z}; }
}

// each $T=$U: float=int, float=uint, int=float, int=uint, uint=int
namespace __vector_math {
$T2 make_$T2($U2 v) { return {($T)v.x, ($T)v.y}; }
$T3 make_$T3($U3 v) { return {($T)v.x, ($T)v.y, ($T)v.z}; }
$T4 make_$T4($U4 v) { return {($T)v.x, ($T)v.y, ($T)v.z, ($T)v.w}; }
}

// each $T: float, int, uint
// each $N: 2, 3, 4
// each $O=$F: +=plus, -=minus, *=multiplies, /=divides
namespace __vector_math {
$T$N operator$O($T$N a, $T$N b) { return __each$N(a, b, std::$F<>()); }
$T$N operator$O($T$N a, $T b) { return a $O make_$T$N(b); }
$T$N operator$O($T a, $T$N b) { return make_$T$N(a) $O b; }
void operator$O=($T$N& a, $T$N b) { a = a $O b; }
void operator$O=($T$N& a, $T b) { a = a $O b; }
}

// each $T=$L=$H: float=fminf=fmaxf, int=min=max, uint=min=max
// each $N: 2, 3, 4
namespace __vector_math {
$T$N operator-($T$N v) { return make_$T$N(($T)0) - v; }
$T dot($T$N a, $T$N b) { return __sum$N(a * b); }
$T$N $L($T$N a, $T$N b) { return __each$N(a, b, cuda::minimum<>()); }
$T$N $H($T$N a, $T$N b) { return __each$N(a, b, cuda::maximum<>()); }
$T$N clamp($T$N v, $T$N low, $T$N high) { return $H(low, $L(v, high)); }
$T$N clamp($T$N v, $T low, $T high) { return clamp(v, make_$T$N(low), make_$T$N(high)); }
}

// each $N: 2, 3, 4
namespace __vector_math {
float length(float$N v) { return sqrtf(dot(v, v)); }
float$N normalize(float$N v) { return v * rsqrtf(dot(v, v)); }
float$N lerp(float$N a, float$N b, float t) { return a + t * (b - a); }
}

// each $F: floorf, fracf, fabs
// each $N: 2, 3, 4
namespace __vector_math {
float$N $F(float$N v) { return __each$N(v, v, [](float x, float) { return $F(x); }); }
}

namespace __vector_math {
float3 cross(float3 a, float3 b) { return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x}; }
float3 reflect(float3 ray, float3 normal) { return ray - 2 * dot(normal, ray) * normal; }
using ::min;
using ::max;
using ::floorf;
using ::fabs;
}
