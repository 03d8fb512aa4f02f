#include <cstdint>

__device__ uint32_t noise(uint32_t seed) {
    seed = (seed ^ seed >> 15) * 0x2c1b3c6du + 0x9e3779b9u;
    seed = (seed ^ seed >> 13) * 0x297a2d39u;
    return seed ^ seed >> 16;
}

enum Kind { F16, BF16, F32, FP8, INTEGER };

// Block 0 gets exponents that are close together, block 1 a wide range of them, and block 2 any bits at all.
__device__ uint32_t draw(Kind kind, uint32_t seed) {
    uint32_t bits = noise(seed * 4 + blockIdx.x);
    bool isNarrow = blockIdx.x == 0;
    if (blockIdx.x == 2 || kind == INTEGER) return bits;
    if (kind == F16) return isNarrow ? (bits & 0x8fff8fff) | 0x30003000 : bits & 0xbfffbfff;
    if (kind == BF16) return isNarrow ? (bits & 0x83ff83ff) | 0x3c003c00 : (bits & 0x8fff8fff) | 0x30003000;
    if (kind == F32) return isNarrow ? (bits & 0x83ffffff) | 0x3c000000 : (bits & 0x8fffffff) | 0x30000000;
    return bits & (isNarrow ? 0xbfbfbfbf : 0xf7f7f7f7);
}

#define A1 "{%4}"
#define A2 "{%4, %5}"
#define A4 "{%4, %5, %6, %7}"
#define B1 "{%8}"
#define B2 "{%8, %9}"
#define B4 "{%8, %9, %10, %11}"
#define C2 "{%0, %1}"
#define C4 "{%0, %1, %2, %3}"

#define MULTIPLY(form, factors, sums, A, B, C)                                                              \
    {                                                                                                       \
        uint32_t v[12];                                                                                     \
        for (int i = 0; i < 12; ++i) v[i] = draw(i < 4 ? sums : factors, (done * 32 + lane) * 12 + i);      \
        asm("mma.sync.aligned." form " " C ", " A ", " B ", " C ";"                                         \
            : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3])                                                \
            : "r"(v[4]), "r"(v[5]), "r"(v[6]), "r"(v[7]), "r"(v[8]), "r"(v[9]), "r"(v[10]), "r"(v[11]));    \
        for (int i = 0; i < 4; ++i) out[((blockIdx.x * 32 + done) * 4 + i) * 32 + lane] = v[i];             \
        ++done;                                                                                             \
    }

#define MULTIPLY_DOUBLES(form, A, B, C)                                                                     \
    {                                                                                                       \
        double v[12];                                                                                       \
        for (int i = 0; i < 12; ++i) v[i] = int(noise((done * 32 + lane) * 12 + i + blockIdx.x)) / 3.0;     \
        asm("mma.sync.aligned." form ".row.col.f64.f64.f64.f64 " C ", " A ", " B ", " C ";"                 \
            : "+d"(v[0]), "+d"(v[1]), "+d"(v[2]), "+d"(v[3])                                                \
            : "d"(v[4]), "d"(v[5]), "d"(v[6]), "d"(v[7]), "d"(v[8]), "d"(v[9]), "d"(v[10]), "d"(v[11]));    \
        for (int i = 0; i < 4; ++i) wide[((blockIdx.x * 32 + done) * 4 + i) * 32 + lane] = v[i];            \
        ++done;                                                                                             \
    }

__global__ void everyShape(uint32_t* out, double* wide) {
    int lane = threadIdx.x, done = 0;
    MULTIPLY("m16n8k16.row.col.f32.f16.f16.f32", F16, F32, A4, B2, C4)
    MULTIPLY("m16n8k8.row.col.f32.f16.f16.f32", F16, F32, A2, B1, C4)
    MULTIPLY("m16n8k16.row.col.f16.f16.f16.f16", F16, F16, A4, B2, C2)
    MULTIPLY("m16n8k8.row.col.f16.f16.f16.f16", F16, F16, A2, B1, C2)
    MULTIPLY("m16n8k16.row.col.f32.bf16.bf16.f32", BF16, F32, A4, B2, C4)
    MULTIPLY("m16n8k8.row.col.f32.bf16.bf16.f32", BF16, F32, A2, B1, C4)
    MULTIPLY("m16n8k8.row.col.f32.tf32.tf32.f32", F32, F32, A4, B2, C4)
    MULTIPLY("m16n8k4.row.col.f32.tf32.tf32.f32", F32, F32, A2, B1, C4)
    MULTIPLY("m16n8k32.row.col.f32.e4m3.e4m3.f32", FP8, F32, A4, B2, C4)
    MULTIPLY("m16n8k32.row.col.f32.e5m2.e4m3.f32", FP8, F32, A4, B2, C4)
    MULTIPLY("m16n8k16.row.col.f32.e4m3.e5m2.f32", FP8, F32, A2, B1, C4)
    MULTIPLY("m16n8k32.row.col.f16.e4m3.e4m3.f16", FP8, F16, A4, B2, C2)
    MULTIPLY("m16n8k32.row.col.s32.s8.s8.s32", INTEGER, INTEGER, A4, B2, C4)
    MULTIPLY("m16n8k16.row.col.satfinite.s32.u8.s8.s32", INTEGER, INTEGER, A2, B1, C4)
    MULTIPLY("m8n8k16.row.col.s32.u8.u8.s32", INTEGER, INTEGER, A1, B1, C2)
    MULTIPLY("m16n8k64.row.col.s32.s4.u4.s32", INTEGER, INTEGER, A4, B2, C4)
    MULTIPLY("m16n8k32.row.col.s32.u4.s4.s32", INTEGER, INTEGER, A2, B1, C4)
    MULTIPLY("m8n8k32.row.col.s32.s4.s4.s32", INTEGER, INTEGER, A1, B1, C2)
    MULTIPLY_DOUBLES("m8n8k4", A1, B1, C2)
    MULTIPLY_DOUBLES("m16n8k4", A2, B1, C4)
    MULTIPLY_DOUBLES("m16n8k8", A4, B2, C4)
}

void launch(uint32_t* out, double* wide) {
    everyShape<<<3, 32>>>(out, wide);
}
