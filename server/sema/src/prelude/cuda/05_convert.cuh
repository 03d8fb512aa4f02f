// Conversions with a rounding mode, reinterpreted bits, and 8-bit floats.

// each $F=$T: float=float, double=double, half=__half, bfloat16=__nv_bfloat16
// each $I=$U: int=int, uint=unsigned, ll=long long, ull=unsigned long long, short=short, ushort=unsigned short
$U __$F2$I_rn($T x) { return ($U)__cudalint_rint(x); }
$U __$F2$I_rz($T x) { return ($U)x; }
$U __$F2$I_ru($T x) { return ($U)__cudalint_ceil(x); }
$U __$F2$I_rd($T x) { return ($U)__cudalint_floor(x); }
$T __$I2$F_rn($U x) { return ($T)x; }

// each $F=$T: float=float, double=double, half=__half, bfloat16=__nv_bfloat16
// each $I=$U: int=int, uint=unsigned, ll=long long, ull=unsigned long long, short=short, ushort=unsigned short
// each $R: rz, ru, rd
$T __$I2$F_$R($U x) { return __cudalint_computation(($T)0, x); }

// each $F=$T=$U: double2float=double=float, float2half=float=__half, float2bfloat16=float=__nv_bfloat16
$U __$F_rn($T x) { return ($U)x; }
$U __$F_rz($T x) { return __cudalint_computation(($U)0, x); }
$U __$F_ru($T x) { return __cudalint_computation(($U)0, x); }
$U __$F_rd($T x) { return __cudalint_computation(($U)0, x); }

// each $F=$T=$I=$U: float=float=int=int, float=float=uint=unsigned, double=double=longlong=long long,
//   half=__half=short=short, half=__half=ushort=unsigned short, bfloat16=__nv_bfloat16=short=short,
//   bfloat16=__nv_bfloat16=ushort=unsigned short
$U __$F_as_$I($T x) { return __cudalint_bitcast(($U)0, x); }
$T __$I_as_$F($U x) { return __cudalint_bitcast(($T)0, x); }

// Spellings of older toolkits.
// each $F=$T=$U: float_as_int=float=int, int_as_float=int=float, float_as_uint=float=unsigned, uint_as_float=unsigned=float
$U $F($T x) { return __$F(x); }

// each $F=$T=$U: int2float=int=float, uint2float=unsigned=float, float2int=float=int, float2uint=float=unsigned
$U $F($T x) { return ($U)x; }

// each $F=$T: mul24=int, umul24=unsigned, mulhi=int, umulhi=unsigned
$T $F($T a, $T b) { return __$F(a, b); }

int __double2hiint(double x) { return (int)(__double_as_longlong(x) >> 32); }
int __double2loint(double x) { return (int)__double_as_longlong(x); }
double __hiloint2double(int hi, int lo) { return __longlong_as_double((long long)hi << 32 | (unsigned)lo); }

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum __nv_fp4_interpretation_t { __NV_E2M1 };
typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
typedef unsigned char __nv_fp4_storage_t;
typedef unsigned char __nv_fp4x2_storage_t;

// E5M2 is the top byte of a half. E4M3 is too, once it is moved down a bit and scaled.
__half __fp8_to_half(unsigned bits, __nv_fp8_interpretation_t kind) {
    if (kind == __NV_E5M2) return __ushort_as_half(bits << 8);
    if ((bits & 0x7f) == 0x7f) return __ushort_as_half(0x7fff);
    return __ushort_as_half((bits & 0x80) << 8 | (bits & 0x7f) << 7) * (__half)256;
}
__half_raw __nv_cvt_fp8_to_halfraw(unsigned char x, __nv_fp8_interpretation_t kind) {
    return __half_raw(__fp8_to_half(x, kind));
}
__half2_raw __nv_cvt_fp8x2_to_halfraw2(unsigned short x, __nv_fp8_interpretation_t kind) {
    return {__nv_cvt_fp8_to_halfraw(x, kind).x, __nv_cvt_fp8_to_halfraw(x >> 8, kind).x};
}
unsigned char __nv_cvt_float_to_fp8(float x, __nv_saturation_t, __nv_fp8_interpretation_t) {
    return __cudalint_computation((unsigned char)0, x);
}
unsigned short __nv_cvt_float2_to_fp8x2(float2 v, __nv_saturation_t, __nv_fp8_interpretation_t) {
    return __cudalint_computation((unsigned short)0, v.x, v.y);
}
unsigned char __nv_cvt_double_to_fp8(double x, __nv_saturation_t how, __nv_fp8_interpretation_t kind) {
    return __nv_cvt_float_to_fp8((float)x, how, kind);
}
unsigned char __nv_cvt_halfraw_to_fp8(__half_raw x, __nv_saturation_t, __nv_fp8_interpretation_t) {
    return __cudalint_computation((unsigned char)0, x.x);
}
unsigned char __nv_cvt_bfloat16raw_to_fp8(__nv_bfloat16_raw x, __nv_saturation_t, __nv_fp8_interpretation_t) {
    return __cudalint_computation((unsigned char)0, x.x);
}
unsigned short __nv_cvt_halfraw2_to_fp8x2(__half2 v, __nv_saturation_t how, __nv_fp8_interpretation_t kind) {
    return __nv_cvt_float2_to_fp8x2(__half22float2(v), how, kind);
}
unsigned short __nv_cvt_bfloat16raw2_to_fp8x2(__nv_bfloat162 v, __nv_saturation_t how, __nv_fp8_interpretation_t kind) {
    return __nv_cvt_float2_to_fp8x2(__bfloat1622float2(v), how, kind);
}
__nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(unsigned char x) {
    return __nv_bfloat16_raw((unsigned short)(x == 0 ? 0x40 : x == 0xff ? 0x7fff : x << 7));
}
__half2_raw __nv_cvt_fp4x2_to_halfraw2(unsigned char x, __nv_fp4_interpretation_t) {
    return {__cudalint_computation((unsigned short)0, x), __cudalint_computation((unsigned short)0, x)};
}

// each $N=$K: e4m3=__NV_E4M3, e5m2=__NV_E5M2
struct __nv_fp8_$N {
    unsigned char __x;
    __nv_fp8_$N() = default;
    template <class T> explicit __nv_fp8_$N(T value) : __x(__nv_cvt_float_to_fp8((float)value, __NV_SATFINITE, $K)) {}
    explicit operator float() const { return (float)__fp8_to_half(__x, $K); }
    explicit operator __half() const { return __fp8_to_half(__x, $K); }
};
struct alignas(2) __nv_fp8x2_$N {
    unsigned short __x;
    __nv_fp8x2_$N() = default;
    template <class V> explicit __nv_fp8x2_$N(V v) : __x(__nv_cvt_float2_to_fp8x2({(float)v.x, (float)v.y}, __NV_SATFINITE, $K)) {}
    explicit operator __half2() const { return __half2(__fp8_to_half(__x & 0xff, $K), __fp8_to_half(__x >> 8, $K)); }
    explicit operator float2() const { return {(float)__fp8_to_half(__x & 0xff, $K), (float)__fp8_to_half(__x >> 8, $K)}; }
};
struct alignas(4) __nv_fp8x4_$N {
    unsigned __x;
    __nv_fp8x4_$N() = default;
    explicit __nv_fp8x4_$N(float4 v) : __x(__cudalint_computation(0u, v.x, v.y, v.z, v.w)) {}
    template <class V> explicit __nv_fp8x4_$N(V lo, V hi) : __x(__cudalint_computation(0u, lo.x, lo.y, hi.x, hi.y)) {}
    float __part(int at) const { return (float)__fp8_to_half(__x >> 8 * at & 0xff, $K); }
    explicit operator float4() const { return {__part(0), __part(1), __part(2), __part(3)}; }
};

// each $N=$S=$V=$A: fp4=unsigned char=float=v, fp4x2=unsigned char=float2=v.x + v.y,
//   fp4x4=unsigned short=float4=v.x + v.y + v.z + v.w
struct __nv_$N_e2m1 {
    $S __x;
    __nv_$N_e2m1() = default;
    explicit __nv_$N_e2m1($V v) : __x(__cudalint_computation(($S)0, $A)) {}
};
