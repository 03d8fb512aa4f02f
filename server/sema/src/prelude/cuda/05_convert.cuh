// Conversions with a rounding mode, and reinterpreted bits.

// A cast to an integer narrower than `int` wraps around, but these conversions stop at its bounds.
template <class U, class T> U __clamped(T x) {
    if constexpr (sizeof(U) >= 4) return (U)x;
    else return __cudalint_min(__cudalint_max((int)x, (int)std::numeric_limits<U>::min()), (int)std::numeric_limits<U>::max());
}

// each $F=$T: float=float, double=double, half=__half, bfloat16=__nv_bfloat16
// each $I=$U: int=int, uint=unsigned, ll=long long, ull=unsigned long long
$U __$F2$I_rn($T x) { return ($U)__cudalint_rint(x); }
$U __$F2$I_rz($T x) { return ($U)x; }
$U __$F2$I_ru($T x) { return ($U)__cudalint_ceil(x); }
$U __$F2$I_rd($T x) { return ($U)__cudalint_floor(x); }

// each $F=$T: half=__half, bfloat16=__nv_bfloat16
// each $I=$U: short=short, ushort=unsigned short, char=signed char, uchar=unsigned char
// each $R: rn, rz, ru, rd
$U __$F2$I_$R($T x) { return __clamped<$U>(__$F2int_$R(x)); }

// each $F=$T=$S: float=float=f32, double=double=f64, half=__half=f16, bfloat16=__nv_bfloat16=bf16
// each $I=$U: int=int, uint=unsigned, ll=long long, ull=unsigned long long, short=short, ushort=unsigned short
$T __$I2$F_rn($U x) { return ($T)x; }
$T __$I2$F_rz($U x) { return __cudalint_to_$S_rz(x); }
$T __$I2$F_ru($U x) { return __cudalint_to_$S_ru(x); }
$T __$I2$F_rd($U x) { return __cudalint_to_$S_rd(x); }

// each $F=$T=$U=$S: double2float=double=float=f32, float2half=float=__half=f16, float2bfloat16=float=__nv_bfloat16=bf16
$U __$F_rn($T x) { return ($U)x; }
$U __$F_rz($T x) { return __cudalint_to_$S_rz(x); }
$U __$F_ru($T x) { return __cudalint_to_$S_ru(x); }
$U __$F_rd($T x) { return __cudalint_to_$S_rd(x); }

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
