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

// Each group of four bits names two places out of four, in rising order.
__device__ uint32_t places(uint32_t seed) {
    uint32_t all = 0;
    for (int i = 0; i < 8; ++i) all = all << 4 | (0x489cde >> noise(seed * 8 + i) % 6 * 4 & 15);
    return all;
}

#define A2 "{%4, %5}"
#define A4 "{%4, %5, %6, %7}"
#define B2 "{%8, %9}"
#define B4 "{%8, %9, %10, %11}"
#define C2 "{%0, %1}"
#define C4 "{%0, %1, %2, %3}"

#define MULTIPLY(form, factors, sums, A, B, C, selector)                                                    \
    {                                                                                                       \
        uint32_t v[12];                                                                                     \
        for (int i = 0; i < 12; ++i) v[i] = draw(i < 4 ? sums : factors, (done * 32 + lane) * 12 + i);      \
        asm("mma.sp::ordered_metadata.sync.aligned." form " " C ", " A ", " B ", " C ", %12, " #selector ";" \
            : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3])                                                \
            : "r"(v[4]), "r"(v[5]), "r"(v[6]), "r"(v[7]), "r"(v[8]), "r"(v[9]), "r"(v[10]), "r"(v[11]),     \
              "r"(places(done * 32 + lane)));                                                               \
        for (int i = 0; i < 4; ++i) out[((blockIdx.x * 32 + done) * 4 + i) * 32 + lane] = v[i];             \
        ++done;                                                                                             \
    }

__global__ void twoOfFour(uint32_t* out) {
    int lane = threadIdx.x, done = 0;
    MULTIPLY("m16n8k16.row.col.f32.f16.f16.f32", F16, F32, A2, B2, C4, 0)
    MULTIPLY("m16n8k16.row.col.f16.f16.f16.f16", F16, F16, A2, B2, C2, 3)
    MULTIPLY("m16n8k32.row.col.f32.f16.f16.f32", F16, F32, A4, B4, C4, 0)
    MULTIPLY("m16n8k32.row.col.f32.bf16.bf16.f32", BF16, F32, A4, B4, C4, 1)
    MULTIPLY("m16n8k32.row.col.s32.s8.s8.s32", INTEGER, INTEGER, A2, B2, C4, 1)
    MULTIPLY("m16n8k64.row.col.s32.u8.s8.s32", INTEGER, INTEGER, A4, B4, C4, 0)
}

void launch(uint32_t* out) {
    twoOfFour<<<2, 32>>>(out);
}
