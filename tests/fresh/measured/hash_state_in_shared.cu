#include <cstdint>
__device__ inline uint64_t rotl(uint64_t x, int n) { return x << n | x >> (64 - n); }
__global__ void mix(const uint32_t* in, uint32_t* out, int rounds) {
    __shared__ uint64_t state[64][8];
    uint64_t* s = state[threadIdx.x];
    for (int i = 0; i < 8; ++i) s[i] = in[i * 64 + threadIdx.x];


#pragma unroll 1
    for (int r = 0; r < rounds; ++r) s[r & 7] ^= rotl(s[(r + 3) & 7], 13) + r;


    out[threadIdx.x] = (uint32_t)(s[0] ^ s[5]);
}

void launch(const uint32_t* in, uint32_t* out) { mix<<<1, 64>>>(in, out, 19); }
