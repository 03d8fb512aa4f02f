// Integer intrinsics, and operations on the bytes or halves of a word.

// each $S=$T: =unsigned, ll=unsigned long long
constexpr int __popc$S($T x) { return __cudalint_popc(x); }
constexpr int __clz$S($T x) { return __cudalint_clz(x); }
constexpr int __ffs$S($T x) { return __cudalint_ffs(x); }
constexpr $T __brev$S($T x) { return __cudalint_brev(x); }

// each $S=$T: =unsigned, l=unsigned long, ll=unsigned long long
constexpr int __builtin_popcount$S($T x) { return __cudalint_popc(x); }
constexpr int __builtin_clz$S($T x) { return __cudalint_clz(x); }
constexpr int __builtin_ffs$S($T x) { return __cudalint_ffs(x); }
constexpr int __builtin_ctz$S($T x) { return __cudalint_ffs(x) - 1; }

// each $F=$T: mulhi=int, umulhi=unsigned, mul64hi=long long, umul64hi=unsigned long long
$T __$F($T a, $T b) { return __cudalint_mulhi(a, b); }

int __mul24(int a, int b) { return __cudalint_low24(a) * __cudalint_low24(b); }
unsigned __umul24(unsigned a, unsigned b) { return __cudalint_low24(a) * __cudalint_low24(b); }
unsigned __sad(int a, int b, unsigned c) { return (a > b ? a - b : b - a) + c; }
unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a > b ? a - b : b - a) + c; }
int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
unsigned __byte_perm(unsigned a, unsigned b, unsigned s) { return __cudalint_byte_perm(a, b, s); }
unsigned __builtin_bswap32(unsigned x) { return __cudalint_byte_perm(x, 0u, 0x0123u); }
unsigned short __builtin_bswap16(unsigned short x) { return x << 8 | x >> 8; }
unsigned long __builtin_bswap64(unsigned long x) { return (unsigned long)__builtin_bswap32(x) << 32 | __builtin_bswap32(x >> 32); }
unsigned __fns(unsigned mask, unsigned base, int offset) { return __cudalint_computation(mask, mask, base, offset); }

// each $N: 16, 32, 64
uint$N_t __nv_bswap$N(uint$N_t x) { return __builtin_bswap$N(x); }

// each $S=$N: =n & 31, c=(n < 32 ? n : 32)
unsigned __funnelshift_l$S(unsigned lo, unsigned hi, unsigned n) { n = $N; return hi << n | lo >> (32 - n); }
unsigned __funnelshift_r$S(unsigned lo, unsigned hi, unsigned n) { n = $N; return lo >> n | hi << (32 - n); }

// each $T=$B=$H=$V: int=signed char=short=char4, unsigned=unsigned char=unsigned short=uchar4
$T __dp4a($T a, $T b, $T c) {
    return c + ($B)a * ($B)b + ($B)(a >> 8) * ($B)(b >> 8) + ($B)(a >> 16) * ($B)(b >> 16) + (a >> 24) * (b >> 24);
}
$T __dp4a($V a, $V b, $T c) { return c + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
$T __dp2a_lo($T a, $T b, $T c) { return c + ($H)a * ($B)b + (a >> 16) * ($B)(b >> 8); }
$T __dp2a_hi($T a, $T b, $T c) { return __dp2a_lo(a, b >> 16, c); }

// Each lane is widened to an int, and `lo` and `hi` are the bounds of its type.
// each $N=$W=$M: 4=8=0xff, 2=16=0xffff
// each $F=$S=$E: add=0=x + y, sub=0=x - y, addss=1=x + y < lo ? lo : x + y > hi ? hi : x + y,
//   addus=0=x + y > hi ? hi : x + y, subss=1=x - y < lo ? lo : x - y > hi ? hi : x - y,
//   subus=0=x < y ? 0 : x - y, maxs=1=x > y ? x : y, maxu=0=x > y ? x : y, mins=1=x < y ? x : y,
//   minu=0=x < y ? x : y, absdiffs=1=x > y ? x - y : y - x, absdiffu=0=x > y ? x - y : y - x,
//   avgs=1=(x + y + (x + y >= 0)) >> 1,
//   avgu=0=(x + y + 1) >> 1, haddu=0=(x + y) >> 1, cmpeq=0=-(x == y), cmpne=0=-(x != y), cmpgts=1=-(x > y),
//   cmpgtu=0=-(x > y), cmpges=1=-(x >= y), cmpgeu=0=-(x >= y), cmplts=1=-(x < y), cmpltu=0=-(x < y),
//   cmples=1=-(x <= y), cmpleu=0=-(x <= y), seteq=0=x == y, setne=0=x != y, setgts=1=x > y, setgtu=0=x > y,
//   setges=1=x >= y, setgeu=0=x >= y, setlts=1=x < y, setltu=0=x < y, setles=1=x <= y, setleu=0=x <= y
unsigned __v$F$N(unsigned a, unsigned b) {
    const int lo = -$S << ($W - 1), hi = lo + $M;
    unsigned result = 0;
#pragma unroll
    for (int at = 0; at < 32; at += $W) {
        int x = (int)((a >> at & $M) ^ -lo) + lo, y = (int)((b >> at & $M) ^ -lo) + lo;
        result |= ((unsigned)($E) & $M) << at;
    }
    return result;
}

// each $N: 2, 4
unsigned __vneg$N(unsigned a) { return __vsub$N(0, a); }
unsigned __vabs$N(unsigned a) { return __vabsdiffs$N(a, 0); }
unsigned __vnegss$N(unsigned a) { return __vsubss$N(0, a); }
unsigned __vabsss$N(unsigned a) { return __vmaxs$N(a, __vnegss$N(a)); }

// each $S: s, u
unsigned __vsad$S4(unsigned a, unsigned b) { return __dp4a(__vabsdiff$S4(a, b), 0x01010101u, 0u); }
unsigned __vsad$S2(unsigned a, unsigned b) { return __dp2a_lo(__vabsdiff$S2(a, b), 0x0101u, 0u); }

// each $F: min, max
// each $N=$T: s32=int, u32=unsigned
$T __vi$F3_$N($T a, $T b, $T c) { return __cudalint_$F(__cudalint_$F(a, b), c); }
$T __viadd$F_$N($T a, $T b, $T c) { return __cudalint_$F(a + b, c); }

// each $F=$O: min=<=, max=>=
// each $N=$T: s32=int, u32=unsigned
$T __vib$F_$N($T a, $T b, bool* is_first) { *is_first = a $O b; return __cudalint_$F(a, b); }

// each $F: min, max
// each $S: s, u
unsigned __vi$F3_$S16x2(unsigned a, unsigned b, unsigned c) { return __v$F$S2(__v$F$S2(a, b), c); }
unsigned __viadd$F_$S16x2(unsigned a, unsigned b, unsigned c) { return __v$F$S2(__vadd2(a, b), c); }

// each $F=$O: min=<=, max=>=
// each $S=$T: s=short, u=unsigned short
unsigned __vib$F_$S16x2(unsigned a, unsigned b, bool* high, bool* low) {
    *high = ($T)(a >> 16) $O ($T)(b >> 16), *low = ($T)a $O ($T)b;
    return __v$F$S2(a, b);
}

// each $F: min, max
int __vi$F_s32_relu(int a, int b) { return __cudalint_max(__cudalint_$F(a, b), 0); }
int __vi$F3_s32_relu(int a, int b, int c) { return __cudalint_max(__vi$F3_s32(a, b, c), 0); }
int __viadd$F_s32_relu(int a, int b, int c) { return __cudalint_max(__viadd$F_s32(a, b, c), 0); }
unsigned __vi$F_s16x2_relu(unsigned a, unsigned b) { return __vmaxs2(__v$Fs2(a, b), 0); }
unsigned __vi$F3_s16x2_relu(unsigned a, unsigned b, unsigned c) { return __vmaxs2(__vi$F3_s16x2(a, b, c), 0); }
unsigned __viadd$F_s16x2_relu(unsigned a, unsigned b, unsigned c) { return __vmaxs2(__viadd$F_s16x2(a, b, c), 0); }
