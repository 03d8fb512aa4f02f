// Rounding, small formats and packed arithmetic, on operands that are often ties, tiny, huge or special.
#include <cuda_bf16.h>
#include <cuda_fp4.h>
#include "record.cuh"

// The bits of a float with `E` bits of exponent and `F` of fraction.
template <int E, int F> __device__ Bits some(int seed) {
    const Bits top = (1ull << E) - 1, one = top / 2, all = (1ull << F) - 1;
    Bits choice = mixed(seed), fraction = mixed(choice) & all, spread = choice >> 16, exponent;
    switch (choice % 8) {
    case 0: exponent = spread % 2 * top, fraction = spread % 5 == 0 ? fraction : 0; break;
    case 1: exponent = spread % top; break;
    case 2: exponent = spread % 3 + (spread % 5 < 2 ? top - 3 : 0), fraction = spread % 7 == 0 ? all : fraction; break;
    case 3: exponent = one - 14 + spread % 30, fraction &= ~(all >> 4); break;
    case 4: exponent = E > 5 ? one - 27 + spread % 64 : spread % top, fraction &= ~(all >> (spread % 3 ? 11 : 8)); break;
    case 5: exponent = one - 4 + spread % 8, fraction &= ~(all >> 3); break;
    default: exponent = one - 2 + spread % 4;
    }
    return (choice >> 8 & 1) << (E + F) | exponent << F | fraction;
}
__device__ float some_float(int seed) { return __uint_as_float(some<8, 23>(seed)); }
__device__ double some_double(int seed) { return __longlong_as_double(some<11, 52>(seed)); }
__device__ __half2 some_halves(int seed) { return {__ushort_as_half(some<5, 10>(seed)), __ushort_as_half(some<5, 10>(~seed))}; }
__device__ __nv_bfloat162 some_bfloats(int seed) {
    return {__ushort_as_bfloat16(some<8, 7>(seed)), __ushort_as_bfloat16(some<8, 7>(~seed))};
}
template <class T> __device__ T stored(Bits bits) { T small; small.__x = bits; return small; }

__device__ unsigned word(__half2 v) { return __half_as_ushort(v.x) | __half_as_ushort(v.y) << 16; }
__device__ unsigned word(__nv_bfloat162 v) { return __bfloat16_as_ushort(v.x) | __bfloat16_as_ushort(v.y) << 16; }

// Which NaN a float or a double is does not count, and some instructions that pass its bits on get none.
template <class T> __device__ T number(T v) { return v != v ? T(0) : v; }
template <class T> __device__ Bits bits(T integer) { return integer; }
__device__ Bits bits(float v) { return v != v ? ~0ull : __float_as_uint(v); }
__device__ Bits bits(double v) { return v != v ? ~0ull : __double_as_longlong(v); }
__device__ Bits bits(__half v) { return __half_as_ushort(v); }
__device__ Bits bits(__nv_bfloat16 v) { return __bfloat16_as_ushort(v); }
__device__ Bits bits(__half2 v) { return word(v); }
__device__ Bits bits(__nv_bfloat162 v) { return word(v); }

#define ROW(...) (*out = bits(__VA_ARGS__), out += COLUMNS)
#define PTX(T, constraint, text, ...) { T result; asm(text : constraint(result) : __VA_ARGS__); ROW(result); }

__global__ void rows(Bits *out) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    float a = some_float(16 * t), b = some_float(16 * t + 1), c = some_float(16 * t + 2);
    double x = some_double(16 * t + 3), y = some_double(16 * t + 4), z = some_double(16 * t + 5);
    __half2 h = some_halves(16 * t + 6), i = some_halves(16 * t + 7), j = some_halves(16 * t + 8);
    __nv_bfloat162 g = some_bfloats(16 * t + 9), k = some_bfloats(16 * t + 10), l = some_bfloats(16 * t + 11);
    long long n = (long long)mixed(16 * t + 12) >> t % 64 << t / 64 % 4 * 9;
    out += t;

    // Directed rounding
    ROW(__fadd_rn(a, b));
    ROW(__fsub_rn(a, b));
    ROW(__fmul_rn(a, b));
    ROW(__fdiv_rn(a, b));
    ROW(__frcp_rn(a));
    ROW(__fsqrt_rn(a));
    ROW(__fmaf_rn(a, b, c));
    ROW(__fmaf_rn(a, b, -__fmul_rn(a, b)));
    ROW(__dadd_rn(x, y));
    ROW(__dsub_rn(x, y));
    ROW(__dmul_rn(x, y));
    ROW(__ddiv_rn(x, y));
    ROW(__drcp_rn(x));
    ROW(__dsqrt_rn(x));
    ROW(__fma_rn(x, y, z));
    ROW(__fma_rn(x, y, -__dmul_rn(x, y)));
    ROW(__double2float_rn(x));
    ROW(__float2half_rn(a));
    ROW(__float2bfloat16_rn(a));
    ROW(__int2float_rn(n));
    ROW(__uint2float_rn(n));
    ROW(__ll2float_rn(n));
    ROW(__ull2float_rn(n));
    ROW(__ll2double_rn(n));
    ROW(__ull2double_rn(n));
    ROW(__int2half_rn(n));
    ROW(__ushort2half_rn(n));
    ROW(__ll2bfloat16_rn(n));
    ROW(__uint2bfloat16_rn(n));
    ROW(__float2int_rn(a));
    ROW(__float2ull_rn(a));
    ROW(__double2uint_rn(x));
    ROW(__double2ll_rn(x));
    ROW(__half2short_rn(h.x));
    ROW(__half2ushort_rn(h.x));
    ROW(__bfloat162int_rn(g.x));
    ROW(__fadd_rz(a, b));
    ROW(__fsub_rz(a, b));
    ROW(__fmul_rz(a, b));
    ROW(__fdiv_rz(a, b));
    ROW(__frcp_rz(a));
    ROW(__fsqrt_rz(a));
    ROW(__fmaf_rz(a, b, c));
    ROW(__fmaf_rz(a, b, -__fmul_rn(a, b)));
    ROW(__dadd_rz(x, y));
    ROW(__dsub_rz(x, y));
    ROW(__dmul_rz(x, y));
    ROW(__ddiv_rz(x, y));
    ROW(__drcp_rz(x));
    ROW(__dsqrt_rz(x));
    ROW(__fma_rz(x, y, z));
    ROW(__fma_rz(x, y, -__dmul_rn(x, y)));
    ROW(__double2float_rz(x));
    ROW(__float2half_rz(a));
    ROW(__float2bfloat16_rz(a));
    ROW(__int2float_rz(n));
    ROW(__uint2float_rz(n));
    ROW(__ll2float_rz(n));
    ROW(__ull2float_rz(n));
    ROW(__ll2double_rz(n));
    ROW(__ull2double_rz(n));
    ROW(__int2half_rz(n));
    ROW(__ushort2half_rz(n));
    ROW(__ll2bfloat16_rz(n));
    ROW(__uint2bfloat16_rz(n));
    ROW(__float2int_rz(a));
    ROW(__float2ull_rz(a));
    ROW(__double2uint_rz(x));
    ROW(__double2ll_rz(x));
    ROW(__half2short_rz(h.x));
    ROW(__half2ushort_rz(h.x));
    ROW(__bfloat162int_rz(g.x));
    ROW(__fadd_ru(a, b));
    ROW(__fsub_ru(a, b));
    ROW(__fmul_ru(a, b));
    ROW(__fdiv_ru(a, b));
    ROW(__frcp_ru(a));
    ROW(__fsqrt_ru(a));
    ROW(__fmaf_ru(a, b, c));
    ROW(__fmaf_ru(a, b, -__fmul_rn(a, b)));
    ROW(__dadd_ru(x, y));
    ROW(__dsub_ru(x, y));
    ROW(__dmul_ru(x, y));
    ROW(__ddiv_ru(x, y));
    ROW(__drcp_ru(x));
    ROW(__dsqrt_ru(x));
    ROW(__fma_ru(x, y, z));
    ROW(__fma_ru(x, y, -__dmul_rn(x, y)));
    ROW(__double2float_ru(x));
    ROW(__float2half_ru(a));
    ROW(__float2bfloat16_ru(a));
    ROW(__int2float_ru(n));
    ROW(__uint2float_ru(n));
    ROW(__ll2float_ru(n));
    ROW(__ull2float_ru(n));
    ROW(__ll2double_ru(n));
    ROW(__ull2double_ru(n));
    ROW(__int2half_ru(n));
    ROW(__ushort2half_ru(n));
    ROW(__ll2bfloat16_ru(n));
    ROW(__uint2bfloat16_ru(n));
    ROW(__float2int_ru(a));
    ROW(__float2ull_ru(a));
    ROW(__double2uint_ru(x));
    ROW(__double2ll_ru(x));
    ROW(__half2short_ru(h.x));
    ROW(__half2ushort_ru(h.x));
    ROW(__bfloat162int_ru(g.x));
    ROW(__fadd_rd(a, b));
    ROW(__fsub_rd(a, b));
    ROW(__fmul_rd(a, b));
    ROW(__fdiv_rd(a, b));
    ROW(__frcp_rd(a));
    ROW(__fsqrt_rd(a));
    ROW(__fmaf_rd(a, b, c));
    ROW(__fmaf_rd(a, b, -__fmul_rn(a, b)));
    ROW(__dadd_rd(x, y));
    ROW(__dsub_rd(x, y));
    ROW(__dmul_rd(x, y));
    ROW(__ddiv_rd(x, y));
    ROW(__drcp_rd(x));
    ROW(__dsqrt_rd(x));
    ROW(__fma_rd(x, y, z));
    ROW(__fma_rd(x, y, -__dmul_rn(x, y)));
    ROW(__double2float_rd(x));
    ROW(__float2half_rd(a));
    ROW(__float2bfloat16_rd(a));
    ROW(__int2float_rd(n));
    ROW(__uint2float_rd(n));
    ROW(__ll2float_rd(n));
    ROW(__ull2float_rd(n));
    ROW(__ll2double_rd(n));
    ROW(__ull2double_rd(n));
    ROW(__int2half_rd(n));
    ROW(__ushort2half_rd(n));
    ROW(__ll2bfloat16_rd(n));
    ROW(__uint2bfloat16_rd(n));
    ROW(__float2int_rd(a));
    ROW(__float2ull_rd(a));
    ROW(__double2uint_rd(x));
    ROW(__double2ll_rd(x));
    ROW(__half2short_rd(h.x));
    ROW(__half2ushort_rd(h.x));
    ROW(__bfloat162int_rd(g.x));

    // Casts, halves and their pairs
    ROW((int)x);
    ROW((unsigned)a);
    ROW((long long)a);
    ROW((unsigned long long)x);
    ROW(__half2ll_rz(h.x));
    ROW(__double2half(number(x)));
    ROW(__double2bfloat16(number(x)));
    ROW(fminf(a, b));
    ROW(fmax(x, y));
    ROW(__saturatef(a));
    ROW(__mul24(n, n >> 7));
    ROW(__umul24(n, n >> 7));
    ROW(__hadd2(h, i));
    ROW(__hmul2(h, i));
    ROW(__hmin2(h, i));
    ROW(__hmax2_nan(h, i));
    ROW(__hsub2_sat(h, i));
    ROW(__hfma2(h, i, j));
    ROW(__hfma2_relu(h, i, j));
    ROW(__hfma2_sat(h, i, j));
    ROW(__hadd2(g, k));
    ROW(__hmul2(g, k));
    ROW(__hmin2(g, k));
    ROW(__hmax2_nan(g, k));
    ROW(__hsub2_sat(g, k));
    ROW(__hfma2(g, k, l));
    ROW(__hfma2_relu(g, k, l));
    ROW(__hfma2_sat(g, k, l));

    // Floats of 8, 6 and 4 bits
    ROW(__nv_fp8_e4m3(a).__x);
    ROW(__nv_fp8_e4m3(h.x).__x);
    ROW(__nv_fp8_e4m3(g.x).__x);
    ROW(__nv_fp8_e4m3((int)n).__x);
    ROW(__nv_fp8_e4m3(number(x)).__x);
    ROW(__nv_fp8x2_e4m3(make_float2(a, b)).__x);
    ROW(__nv_fp8x2_e4m3(h).__x);
    ROW(__nv_fp8x4_e4m3(make_float4(a, b, c, 1)).__x);
    ROW(__nv_fp8x4_e4m3(g, k).__x);
    ROW((float)stored<__nv_fp8_e4m3>(t));
    ROW((__half)stored<__nv_fp8_e4m3>(t));
    ROW((__nv_bfloat16)stored<__nv_fp8_e4m3>(t));
    ROW((int)stored<__nv_fp8_e4m3>(t));
    ROW((unsigned char)stored<__nv_fp8_e4m3>(t));
    ROW((short)stored<__nv_fp8_e4m3>(t));
    ROW((bool)stored<__nv_fp8_e4m3>(t));
    ROW((__half2)stored<__nv_fp8x2_e4m3>(n));
    ROW(((float4)stored<__nv_fp8x4_e4m3>(n)).z);
    ROW(__nv_fp8_e5m2(a).__x);
    ROW(__nv_fp8_e5m2(h.x).__x);
    ROW(__nv_fp8_e5m2(g.x).__x);
    ROW(__nv_fp8_e5m2((int)n).__x);
    ROW(__nv_fp8_e5m2(number(x)).__x);
    ROW(__nv_fp8x2_e5m2(make_float2(a, b)).__x);
    ROW(__nv_fp8x2_e5m2(h).__x);
    ROW(__nv_fp8x4_e5m2(make_float4(a, b, c, 1)).__x);
    ROW(__nv_fp8x4_e5m2(g, k).__x);
    ROW((float)stored<__nv_fp8_e5m2>(t));
    ROW((__half)stored<__nv_fp8_e5m2>(t));
    ROW((__nv_bfloat16)stored<__nv_fp8_e5m2>(t));
    ROW((int)stored<__nv_fp8_e5m2>(t));
    ROW((unsigned char)stored<__nv_fp8_e5m2>(t));
    ROW((short)stored<__nv_fp8_e5m2>(t));
    ROW((bool)stored<__nv_fp8_e5m2>(t));
    ROW((__half2)stored<__nv_fp8x2_e5m2>(n));
    ROW(((float4)stored<__nv_fp8x4_e5m2>(n)).z);
    ROW(__nv_fp8_e8m0(a).__x);
    ROW(__nv_fp8_e8m0(h.x).__x);
    ROW(__nv_fp8_e8m0(g.x).__x);
    ROW(__nv_fp8_e8m0((int)n).__x);
    ROW(__nv_fp8_e8m0(number(x)).__x);
    ROW(__nv_fp8x2_e8m0(make_float2(a, b)).__x);
    ROW(__nv_fp8x2_e8m0(h).__x);
    ROW(__nv_fp8x4_e8m0(make_float4(a, b, c, 1)).__x);
    ROW(__nv_fp8x4_e8m0(g, k).__x);
    ROW((float)stored<__nv_fp8_e8m0>(t));
    ROW((__half)stored<__nv_fp8_e8m0>(t));
    ROW((__nv_bfloat16)stored<__nv_fp8_e8m0>(t));
    ROW((int)stored<__nv_fp8_e8m0>(t));
    ROW((unsigned char)stored<__nv_fp8_e8m0>(t));
    ROW((short)stored<__nv_fp8_e8m0>(t));
    ROW((bool)stored<__nv_fp8_e8m0>(t));
    ROW((__half2)stored<__nv_fp8x2_e8m0>(n));
    ROW(((float4)stored<__nv_fp8x4_e8m0>(n)).z);
    ROW(__nv_fp6_e2m3(a).__x);
    ROW(__nv_fp6_e2m3(h.x).__x);
    ROW(__nv_fp6_e2m3(g.x).__x);
    ROW(__nv_fp6_e2m3((int)n).__x);
    ROW(__nv_fp6_e2m3(number(x)).__x);
    ROW(__nv_fp6x2_e2m3(make_float2(a, b)).__x);
    ROW(__nv_fp6x2_e2m3(h).__x);
    ROW(__nv_fp6x4_e2m3(make_float4(a, b, c, 1)).__x);
    ROW(__nv_fp6x4_e2m3(g, k).__x);
    ROW(__nv_fp6_e3m2(a).__x);
    ROW(__nv_fp6_e3m2(h.x).__x);
    ROW(__nv_fp6_e3m2(g.x).__x);
    ROW(__nv_fp6_e3m2((int)n).__x);
    ROW(__nv_fp6_e3m2(number(x)).__x);
    ROW(__nv_fp6x2_e3m2(make_float2(a, b)).__x);
    ROW(__nv_fp6x2_e3m2(h).__x);
    ROW(__nv_fp6x4_e3m2(make_float4(a, b, c, 1)).__x);
    ROW(__nv_fp6x4_e3m2(g, k).__x);
    ROW(__nv_fp4_e2m1(a).__x);
    ROW(__nv_fp4_e2m1(h.x).__x);
    ROW(__nv_fp4_e2m1(g.x).__x);
    ROW(__nv_fp4_e2m1((int)n).__x);
    ROW(__nv_fp4_e2m1(number(x)).__x);
    ROW(__nv_fp4x2_e2m1(make_float2(a, b)).__x);
    ROW(__nv_fp4x2_e2m1(h).__x);
    ROW(__nv_fp4x4_e2m1(make_float4(a, b, c, 1)).__x);
    ROW(__nv_fp4x4_e2m1(g, k).__x);
    ROW(__nv_cvt_float_to_fp8(a, __NV_NOSAT, __NV_E4M3));
    ROW(__nv_cvt_halfraw2_to_fp8x2(h, __NV_NOSAT, __NV_E4M3));
    ROW(__nv_cvt_bfloat16raw_to_fp8(g.x, __NV_SATFINITE, __NV_E4M3));
    ROW(__half2(__nv_cvt_fp8x2_to_halfraw2(n, __NV_E4M3)));
    ROW(__nv_cvt_float_to_fp8(a, __NV_NOSAT, __NV_E5M2));
    ROW(__nv_cvt_halfraw2_to_fp8x2(h, __NV_NOSAT, __NV_E5M2));
    ROW(__nv_cvt_bfloat16raw_to_fp8(g.x, __NV_SATFINITE, __NV_E5M2));
    ROW(__half2(__nv_cvt_fp8x2_to_halfraw2(n, __NV_E5M2)));
    ROW(__nv_cvt_float2_to_e8m0x2(make_float2(a, b), __NV_NOSAT, cudaRoundZero));
    ROW(__nv_cvt_float2_to_e8m0x2(make_float2(a, b), __NV_NOSAT, cudaRoundPosInf));
    ROW(__nv_cvt_float2_to_e8m0x2(make_float2(a, b), __NV_SATFINITE, cudaRoundZero));
    ROW(__nv_cvt_float2_to_e8m0x2(make_float2(a, b), __NV_SATFINITE, cudaRoundPosInf));
    ROW(__nv_cvt_e8m0_to_bf16raw(t).x);
    ROW(__nv_cvt_float2_to_fp6x2(make_float2(a, b), __NV_E2M3, cudaRoundZero));
    ROW(__half2(__nv_cvt_fp6x2_to_halfraw2(n & 0x3f3f, __NV_E2M3)));
    ROW(__nv_cvt_float2_to_fp6x2(make_float2(a, b), __NV_E3M2, cudaRoundZero));
    ROW(__half2(__nv_cvt_fp6x2_to_halfraw2(n & 0x3f3f, __NV_E3M2)));
    ROW(__nv_cvt_float2_to_fp4x2(make_float2(a, b), __NV_E2M1, cudaRoundZero));
    ROW(__half2(__nv_cvt_fp4x2_to_halfraw2(n & 0xff, __NV_E2M1)));

    // Inline PTX
    PTX(float, "=f", "add.rz.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "sub.rm.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "mul.rp.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "div.rm.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(double, "=d", "add.rp.f64 %0, %1, %2;", "d"(x), "d"(y));
    PTX(double, "=d", "sub.rz.f64 %0, %1, %2;", "d"(x), "d"(y));
    PTX(double, "=d", "mul.rm.f64 %0, %1, %2;", "d"(x), "d"(y));
    PTX(double, "=d", "div.rp.f64 %0, %1, %2;", "d"(x), "d"(y));
    PTX(float, "=f", "add.rn.ftz.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "mul.rn.ftz.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "mul.rp.ftz.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "add.rz.sat.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "min.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "max.NaN.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "min.ftz.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "max.xorsign.abs.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "copysign.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(int, "=r", "add.rn.f16x2 %0, %1, %2;", "r"(word(h)), "r"(word(i)));
    PTX(int, "=r", "sub.rn.ftz.f16x2 %0, %1, %2;", "r"(word(h)), "r"(word(i)));
    PTX(int, "=r", "mul.rn.sat.f16x2 %0, %1, %2;", "r"(word(h)), "r"(word(i)));
    PTX(int, "=r", "add.rn.bf16x2 %0, %1, %2;", "r"(word(g)), "r"(word(k)));
    PTX(int, "=r", "sub.rn.bf16x2 %0, %1, %2;", "r"(word(g)), "r"(word(k)));
    PTX(int, "=r", "mul.rn.bf16x2 %0, %1, %2;", "r"(word(g)), "r"(word(k)));
    PTX(short, "=h", "mul.rn.f16 %0, %1, %2;", "h"((short)word(h)), "h"((short)word(i)));
    PTX(int, "=r", "min.f16x2 %0, %1, %2;", "r"(word(h)), "r"(word(i)));
    PTX(int, "=r", "max.NaN.f16x2 %0, %1, %2;", "r"(word(h)), "r"(word(i)));
    PTX(int, "=r", "max.bf16x2 %0, %1, %2;", "r"(word(g)), "r"(word(k)));
    PTX(int, "=r", "min.NaN.xorsign.abs.bf16x2 %0, %1, %2;", "r"(word(g)), "r"(word(k)));
    PTX(int, "=r", "set.ltu.u32.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(float, "=f", "set.ne.f32.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(int, "=r", "set.nan.u32.f64 %0, %1, %2;", "d"(x), "d"(y));
    PTX(int, "=r", "set.ge.f16x2.f16x2 %0, %1, %2;", "r"(word(h)), "r"(word(i)));
    PTX(int, "=r", "set.equ.u32.f16x2 %0, %1, %2;", "r"(word(h)), "r"(word(i)));
    PTX(int, "=r", "set.gt.bf16x2.bf16x2 %0, %1, %2;", "r"(word(g)), "r"(word(k)));
    PTX(float, "=f", "fma.rm.f32 %0, %1, %2, %3;", "f"(a), "f"(b), "f"(c));
    PTX(double, "=d", "fma.rp.f64 %0, %1, %2, %3;", "d"(x), "d"(y), "d"(z));
    PTX(float, "=f", "fma.rz.ftz.sat.f32 %0, %1, %2, %3;", "f"(a), "f"(b), "f"(c));
    PTX(int, "=r", "fma.rn.f16x2 %0, %1, %2, %3;", "r"(word(h)), "r"(word(i)), "r"(word(j)));
    PTX(int, "=r", "fma.rn.relu.f16x2 %0, %1, %2, %3;", "r"(word(h)), "r"(word(i)), "r"(word(j)));
    PTX(int, "=r", "fma.rn.sat.f16x2 %0, %1, %2, %3;", "r"(word(h)), "r"(word(i)), "r"(word(j)));
    PTX(int, "=r", "fma.rn.bf16x2 %0, %1, %2, %3;", "r"(word(g)), "r"(word(k)), "r"(word(l)));
    PTX(int, "=r", "fma.rn.relu.bf16x2 %0, %1, %2, %3;", "r"(word(g)), "r"(word(k)), "r"(word(l)));
    PTX(short, "=h", "fma.rn.bf16 %0, %1, %2, %3;", "h"((short)word(g)), "h"((short)word(k)), "h"((short)word(l)));
    PTX(float, "=f", "sqrt.rz.f32 %0, %1;", "f"(a));
    PTX(double, "=d", "sqrt.rp.f64 %0, %1;", "d"(x));
    PTX(float, "=f", "rcp.rm.f32 %0, %1;", "f"(a));
    PTX(double, "=d", "rcp.rz.f64 %0, %1;", "d"(x));
    PTX(int, "=r", "neg.f16x2 %0, %1;", "r"(word(__half2(number(h.x), number(h.y)))));
    PTX(int, "=r", "abs.bf16x2 %0, %1;", "r"(word(g)));
    PTX(float, "=f", "cvt.rz.f32.f64 %0, %1;", "d"(x));
    PTX(float, "=f", "cvt.rp.ftz.f32.f64 %0, %1;", "d"(x));
    PTX(short, "=h", "cvt.rm.f16.f32 %0, %1;", "f"(a));
    PTX(short, "=h", "cvt.rp.bf16.f32 %0, %1;", "f"(a));
    PTX(short, "=h", "cvt.rz.f16.f64 %0, %1;", "d"(number(x)));
    PTX(short, "=h", "cvt.rn.relu.f16.f32 %0, %1;", "f"(a));
    PTX(short, "=h", "cvt.rn.satfinite.f16.f32 %0, %1;", "f"(a));
    PTX(short, "=h", "cvt.rn.sat.f16.f32 %0, %1;", "f"(a));
    PTX(float, "=f", "cvt.sat.f32.f32 %0, %1;", "f"(a));
    PTX(float, "=f", "cvt.f32.bf16 %0, %1;", "h"((short)word(g)));
    PTX(short, "=h", "cvt.rn.f16.bf16 %0, %1;", "h"((short)word(g)));
    PTX(float, "=f", "cvt.rm.f32.s32 %0, %1;", "r"((int)n));
    PTX(float, "=f", "cvt.rp.f32.u64 %0, %1;", "l"(n));
    PTX(double, "=d", "cvt.rz.f64.s64 %0, %1;", "l"(n));
    PTX(short, "=h", "cvt.rp.f16.s32 %0, %1;", "r"((int)n));
    PTX(float, "=f", "cvt.rni.f32.f32 %0, %1;", "f"(a));
    PTX(int, "=r", "cvt.rmi.ftz.s32.f32 %0, %1;", "f"(a));
    PTX(int, "=r", "cvt.rni.s8.f32 %0, %1;", "f"(a));
    PTX(int, "=r", "cvt.rzi.u8.f32 %0, %1;", "f"(a));
    PTX(short, "=h", "cvt.rpi.s16.f32 %0, %1;", "f"(a));
    PTX(short, "=h", "cvt.rni.u16.f64 %0, %1;", "d"(number(x)));
    PTX(int, "=r", "cvt.sat.u8.s32 %0, %1;", "r"((int)n));
    PTX(short, "=h", "cvt.sat.s16.u32 %0, %1;", "r"((int)n));
    PTX(int, "=r", "cvt.sat.u32.s64 %0, %1;", "l"(n));
    PTX(int, "=r", "cvt.rna.tf32.f32 %0, %1;", "f"(number(a)));
    PTX(int, "=r", "cvt.rna.satfinite.tf32.f32 %0, %1;", "f"(number(a)));
    PTX(int, "=r", "cvt.rn.tf32.f32 %0, %1;", "f"(a));
    PTX(int, "=r", "cvt.rz.relu.tf32.f32 %0, %1;", "f"(a));
    PTX(short, "=h", "cvt.rn.satfinite.e4m3x2.f16x2 %0, %1;", "r"(word(h)));
    PTX(short, "=h", "cvt.rn.satfinite.relu.e5m2x2.f16x2 %0, %1;", "r"(word(h)));
    PTX(int, "=r", "cvt.rn.f16x2.e4m3x2 %0, %1;", "h"((short)n));
    PTX(int, "=r", "cvt.rn.relu.f16x2.e5m2x2 %0, %1;", "h"((short)n));
    PTX(int, "=r", "cvt.rn.f16x2.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(int, "=r", "cvt.rz.relu.f16x2.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(int, "=r", "cvt.rn.bf16x2.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(int, "=r", "cvt.rz.satfinite.bf16x2.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(short, "=h", "cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(short, "=h", "cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(short, "=h", "cvt.rn.satfinite.relu.e4m3x2.f32 %0, %1, %2;", "f"(a), "f"(b));
    PTX(int, "=r", "shfl.sync.down.b32 %0, %1, %2, 15, -1;", "r"(t), "r"(t / 32 % 32));
    PTX(int, "=r", "shfl.sync.down.b32 %0, %1, %2, 0x1807, -1;", "r"(t), "r"(t / 32 % 32));
    PTX(int, "=r", "shfl.sync.up.b32 %0, %1, %2, 5, -1;", "r"(t), "r"(t / 32 % 32));
    PTX(int, "=r", "shfl.sync.up.b32 %0, %1, %2, 0x1002, -1;", "r"(t), "r"(t / 32 % 32));
    PTX(int, "=r", "shfl.sync.bfly.b32 %0, %1, %2, 20, -1;", "r"(t), "r"(t / 32 % 32));
    PTX(int, "=r", "shfl.sync.idx.b32 %0, %1, %2, 9, -1;", "r"(t), "r"(t / 32 % 32));
    PTX(int, "=r", "shfl.sync.idx.b32 %0, %1, %2, 0x181f, -1;", "r"(t), "r"(t / 32 % 32));
}

void launch(Bits *out) { rows<<<COLUMNS / 128, 128>>>(out); }
