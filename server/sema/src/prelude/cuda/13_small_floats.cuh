// Floats of 8, 6 and 4 bits. They have no arithmetic, only conversions.

enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };
enum __nv_fp6_interpretation_t { __NV_E2M3, __NV_E3M2 };
enum __nv_fp4_interpretation_t { __NV_E2M1 };

// each $N=$T: fp8=char, fp8x2=short, fp8x4=int, fp6=char, fp6x2=short, fp6x4=int, fp4=char, fp4x2=char, fp4x4=short
typedef unsigned $T __nv_$N_storage_t;

template <class T> unsigned char __to_fp8(T x, __nv_saturation_t how, __nv_fp8_interpretation_t kind) {
    if (how == __NV_NOSAT) return kind == __NV_E4M3 ? __cudalint_to_e4m3_rn(x) : __cudalint_to_e5m2_rn(x);
    return kind == __NV_E4M3 ? __cudalint_to_e4m3_rn_sat(x) : __cudalint_to_e5m2_rn_sat(x);
}
template <class T> unsigned char __to_fp6(T x, __nv_fp6_interpretation_t kind, cudaRoundMode how) {
    if (how == cudaRoundZero) return kind == __NV_E2M3 ? __cudalint_to_e2m3_rz(x) : __cudalint_to_e3m2_rz(x);
    return kind == __NV_E2M3 ? __cudalint_to_e2m3_rn(x) : __cudalint_to_e3m2_rn(x);
}
template <class T> unsigned char __to_fp4(T x, __nv_fp4_interpretation_t, cudaRoundMode how) {
    return how == cudaRoundZero ? __cudalint_to_e2m1_rz(x) : __cudalint_to_e2m1_rn(x);
}
template <class T> unsigned char __to_e8m0(T x, __nv_saturation_t how, cudaRoundMode direction) {
    if (direction == cudaRoundZero) return how == __NV_NOSAT ? __cudalint_to_e8m0_rz(x) : __cudalint_to_e8m0_rz_sat(x);
    return how == __NV_NOSAT ? __cudalint_to_e8m0_ru(x) : __cudalint_to_e8m0_ru_sat(x);
}

// The first of a pair takes the low `$B` bits.
// each $F=$B=$P=$Q: fp8=8=__nv_saturation_t=__nv_fp8_interpretation_t, fp6=8=__nv_fp6_interpretation_t=cudaRoundMode,
//   fp4=4=__nv_fp4_interpretation_t=cudaRoundMode, e8m0=8=__nv_saturation_t=cudaRoundMode
// each $N=$M=$T=$U=$V: float=float2=float=float=float2, double=double2=double=double=double2,
//   halfraw=halfraw2=__half_raw=__half=__half2,
//   bfloat16raw=bfloat16raw2=__nv_bfloat16_raw=__nv_bfloat16=__nv_bfloat162
unsigned char __nv_cvt_$N_to_$F($T x, $P p, $Q q) { return __to_$F(($U)x, p, q); }
std::conditional_t<$B == 4, unsigned char, unsigned short> __nv_cvt_$M_to_$Fx2($V v, $P p, $Q q) { return __to_$F(v.x, p, q) | __to_$F(v.y, p, q) << $B; }

// each $F=$B=$E: fp8=8=kind == __NV_E4M3 ? __cudalint_from_e4m3(x) : __cudalint_from_e5m2(x),
//   fp6=8=kind == __NV_E2M3 ? __cudalint_from_e2m3(x) : __cudalint_from_e3m2(x), fp4=4=__cudalint_from_e2m1(x)
__half_raw __nv_cvt_$F_to_halfraw(unsigned char x, __nv_$F_interpretation_t kind) { return __half_raw((__half)($E)); }
__half2_raw __nv_cvt_$Fx2_to_halfraw2(__nv_$Fx2_storage_t x, __nv_$F_interpretation_t kind) {
    return {__nv_cvt_$F_to_halfraw(x, kind).x, __nv_cvt_$F_to_halfraw(x >> $B, kind).x};
}

unsigned short __nv_cvt_bfloat162raw_to_e8m0x2(__nv_bfloat162 v, __nv_saturation_t p, cudaRoundMode q) { return __nv_cvt_bfloat16raw2_to_e8m0x2(v, p, q); }
__nv_bfloat16_raw __nv_cvt_e8m0_to_bf16raw(unsigned char x) { return __nv_bfloat16_raw((__nv_bfloat16)__cudalint_from_e8m0(x)); }
__nv_bfloat162_raw __nv_cvt_e8m0x2_to_bf162raw(unsigned short x) { return {__nv_cvt_e8m0_to_bf16raw(x).x, __nv_cvt_e8m0_to_bf16raw(x >> 8).x}; }

// each $F=$N=$B=$R: fp8=e4m3=8=rn, fp8=e5m2=8=rn, fp8=e8m0=8=ru, fp6=e2m3=8=rn, fp6=e3m2=8=rn, fp4=e2m1=4=rn
struct __nv_$F_$N {
    unsigned char __x;
    __nv_$F_$N() = default;
    template <class T, class = std::enable_if_t<!__is_class(T)>> explicit __nv_$F_$N(T value) : __x(__cudalint_to_$N_$R_sat(value)) {}
    float __value() const { return __cudalint_from_$N(__x); }
    explicit operator float() const { return __value(); }
    explicit operator double() const { return __value(); }
    explicit operator __half() const { return (__half)__value(); }
    explicit operator __nv_bfloat16() const { return (__nv_bfloat16)__value(); }
    explicit operator bool() const { return __value() != 0; }
    explicit operator char() const { return __clamped<signed char>(__value()); }
    explicit operator signed char() const { return __clamped<signed char>(__value()); }
    explicit operator unsigned char() const { return __clamped<unsigned char>(__value()); }
    explicit operator short() const { return __clamped<short>(__value()); }
    explicit operator unsigned short() const { return __clamped<unsigned short>(__value()); }
    explicit operator int() const { return __value(); }
    explicit operator unsigned() const { return __value(); }
    explicit operator long() const { return __value(); }
    explicit operator unsigned long() const { return __value(); }
    explicit operator long long() const { return __value(); }
    explicit operator unsigned long long() const { return __value(); }
};
struct __nv_$Fx2_$N {
    __nv_$Fx2_storage_t __x;
    __nv_$Fx2_$N() = default;
    template <class V, class = decltype(V::y)> explicit __nv_$Fx2_$N(V v) : __x(__cudalint_to_$N_$R_sat(v.x) | __cudalint_to_$N_$R_sat(v.y) << $B) {}
    float __part(int at) const { return __cudalint_from_$N(__x >> $B * at); }
    explicit operator float2() const { return {__part(0), __part(1)}; }
    explicit operator __half2() const { return __half2((__half)__part(0), (__half)__part(1)); }
    explicit operator __nv_bfloat162() const { return __nv_bfloat162((__nv_bfloat16)__part(0), (__nv_bfloat16)__part(1)); }
};
struct __nv_$Fx4_$N {
    __nv_$Fx4_storage_t __x;
    __nv_$Fx4_$N() = default;
    template <class T> static unsigned __pair(T x, T y) { return __cudalint_to_$N_$R_sat(x) | __cudalint_to_$N_$R_sat(y) << $B; }
    template <class V, class = decltype(V::w)> explicit __nv_$Fx4_$N(V v) : __x(__pair(v.x, v.y) | __pair(v.z, v.w) << 2 * $B) {}
    template <class V> explicit __nv_$Fx4_$N(V low, V high) : __x(__pair(low.x, low.y) | __pair(high.x, high.y) << 2 * $B) {}
    float __part(int at) const { return __cudalint_from_$N(__x >> $B * at); }
    explicit operator float4() const { return {__part(0), __part(1), __part(2), __part(3)}; }
};
