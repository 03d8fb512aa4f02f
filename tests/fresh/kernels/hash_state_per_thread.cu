#include <cstdint>

__device__ __forceinline__ uint32_t rotate(uint32_t x, int n) { return (x << n) | (x >> (32 - n)); }

__global__ void mix(const uint32_t* seeds, uint32_t* digests, int rounds) {
    __shared__ uint32_t schedule[64][16];
    uint32_t* w = schedule[threadIdx.x];
    uint32_t h = seeds[blockIdx.x * 64 + threadIdx.x];
#pragma unroll 1
    for (int i = 0; i < 16; i++) w[i] = h * (2 * i + 1);

    for (int r = 0; r < rounds; r++) {
        uint32_t next = rotate(w[(r + 13) & 15] ^ w[(r + 8) & 15], 1);
        w[r & 15] = next;
        h += next;
    }
    digests[blockIdx.x * 64 + threadIdx.x] = h;
}

void launch(const uint32_t* seeds, uint32_t* digests) {
    mix<<<2, 64>>>(seeds, digests, 40);
}
