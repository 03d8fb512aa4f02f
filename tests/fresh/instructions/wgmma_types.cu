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

__device__ uint32_t sharedAddress(const void* p) { return static_cast<uint32_t>(__cvta_generic_to_shared(p)); }

__device__ uint64_t describe(const void* start, uint64_t leading, uint64_t stride, uint64_t swizzle, uint64_t firstLine = 0) {
    return sharedAddress(start) >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | firstLine << 49 | swizzle << 62;
}

#define C4 "{%0, %1, %2, %3}"
#define C8 "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define IN_SHARED "%8"
#define IN_REGISTERS "{%10, %11, %12, %13}"

#define MULTIPLY(form, factors, sums, C, A, a, b, rest)                                                     \
    {                                                                                                       \
        uint32_t v[12];                                                                                     \
        for (int i = 0; i < 12; ++i) v[i] = draw(i < 8 ? sums : factors, (done * 128 + t) * 12 + i);        \
        asm volatile("wgmma.fence.sync.aligned;\n"                                                          \
                     "wgmma.mma_async." form " " C ", " A ", %9, " rest ";\n"                               \
                     "wgmma.commit_group.sync.aligned;\n"                                                   \
                     "wgmma.wait_group.sync.aligned 0;"                                                     \
                     : "+r"(v[0]), "+r"(v[1]), "+r"(v[2]), "+r"(v[3]), "+r"(v[4]), "+r"(v[5]), "+r"(v[6]), "+r"(v[7]) \
                     : "l"(a), "l"(b), "r"(v[8]), "r"(v[9]), "r"(v[10]), "r"(v[11]), "r"(places(t)) : "memory");    \
        for (int i = 0; i < 8; ++i) out[((blockIdx.x * 20 + done) * 8 + i) * 128 + t] = v[i];               \
        ++done;                                                                                             \
    }

__device__ void fill(uint32_t* words, int count, Kind kind) {
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += 128) words[i] = draw(kind, 1000000 + i);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
}

__global__ void everyType(uint32_t* out) {
    __shared__ alignas(1024) uint32_t words[1024];
    int t = threadIdx.x, done = 0;
    uint64_t a = describe(words, 128, 256, 0), b = describe(words + 512, 16, 1024, 1);
    fill(words, 1024, F16);
    MULTIPLY("sync.aligned.m64n16k16.f16.f16.f16", F16, F16, C4, IN_SHARED, a, b, "1, 1, 1, 0, 0")
    MULTIPLY("sp.sync.aligned.m64n8k32.f32.f16.f16", F16, F32, C4, IN_SHARED, a, b, "%14, 1, 1, 1, 1, 0, 0")
    fill(words, 1024, BF16);
    MULTIPLY("sync.aligned.m64n8k16.f32.bf16.bf16", BF16, F32, C4, IN_REGISTERS, a, b, "1, 1, 1, 0")
    fill(words, 1024, F32);
    MULTIPLY("sync.aligned.m64n8k8.f32.tf32.tf32", F32, F32, C4, IN_SHARED, a, b, "1, 1, 1")
    fill(words, 1024, FP8);
    MULTIPLY("sync.aligned.m64n8k32.f32.e4m3.e4m3", FP8, F32, C4, IN_SHARED, a, b, "1, 1, 1")
    MULTIPLY("sync.aligned.m64n8k32.f32.e5m2.e4m3", FP8, F32, C4, IN_REGISTERS, a, b, "1, 1, 1")
    MULTIPLY("sync.aligned.m64n16k32.f16.e4m3.e5m2", FP8, F16, C4, IN_SHARED, a, b, "1, 1, 1")
    MULTIPLY("sync.aligned.m64n8k32.s32.s8.u8", INTEGER, INTEGER, C4, IN_SHARED, a, b, "1")
    MULTIPLY("sp.sync.aligned.m64n8k64.s32.s8.s8", INTEGER, INTEGER, C4, IN_REGISTERS, a, b, "%14, 0, 1")
}

void launch(uint32_t* out) {
    everyType<<<3, 128>>>(out);
}
