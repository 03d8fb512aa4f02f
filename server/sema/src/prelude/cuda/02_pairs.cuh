// Arithmetic on two floats at once, from sm_100 on.

// each $R: rn, rz, ru, rd
float2 __fadd2_$R(float2 a, float2 b) { return {__fadd_$R(a.x, b.x), __fadd_$R(a.y, b.y)}; }
float2 __fmul2_$R(float2 a, float2 b) { return {__fmul_$R(a.x, b.x), __fmul_$R(a.y, b.y)}; }
float2 __ffma2_$R(float2 a, float2 b, float2 c) { return {__fmaf_$R(a.x, b.x, c.x), __fmaf_$R(a.y, b.y, c.y)}; }
