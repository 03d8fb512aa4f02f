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
                     : "l"(a), "l"(b), "r"(v[8]), "r"(v[9]), "r"(v[10]), "r"(v[11]) : "memory");    \
        for (int i = 0; i < 8; ++i) out[((blockIdx.x * 20 + done) * 8 + i) * 128 + t] = v[i];               \
        ++done;                                                                                             \
    }

__device__ void fill(uint32_t* words, int count, Kind kind) {
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += 128) words[i] = draw(kind, 1000000 + i);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
}

#define HALVES(A, a, b, rest) MULTIPLY("sync.aligned.m64n16k16.f32.f16.f16", F16, F32, C8, A, a, b, rest)

__global__ void everyLayout(uint32_t* out) {
    __shared__ alignas(1024) uint32_t words[4096];
    const char* s = reinterpret_cast<const char*>(words);
    int t = threadIdx.x, done = 0;
    fill(words, 4096, F16);
    for (int swizzle = 0; swizzle < 4; ++swizzle) {
        HALVES(IN_SHARED, describe(s, 128, 1024, swizzle), describe(s + 8192, 256, 2048, swizzle), "1, 1, 1, 0, 0")
        HALVES(IN_SHARED, describe(s, 2048, 1024, swizzle), describe(s + 8192, 1024, 2048, swizzle), "1, 1, 1, 1, 1")
    }
    HALVES(IN_SHARED, describe(s + 96, 16, 1024, 1), describe(s + 8192 + 32, 16, 512, 2), "0, 1, 1, 0, 0")
    HALVES(IN_SHARED, describe(s + 384, 16, 1024, 1), describe(s + 8192 + 128, 16, 512, 2), "1, -1, 1, 0, 0")
    HALVES(IN_SHARED, describe(s + 384, 16, 1024, 1, 3), describe(s + 8192 + 128, 16, 512, 2, 1), "1, -1, -1, 0, 0")
    HALVES(IN_SHARED, describe(s, 16, 1024, 1), describe(s + 8192 + 32, 16, 1024, 1), "1, 1, 1, 0, 1")
    HALVES(IN_REGISTERS, 0ull, describe(s, 16, 1024, 1), "1, 1, 1, 0")
    HALVES(IN_REGISTERS, 0ull, describe(s, 512, 256, 3), "1, 1, -1, 1")
}

void launch(uint32_t* out) {
    everyLayout<<<1, 128>>>(out);
}
