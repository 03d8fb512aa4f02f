__device__ unsigned char times_two(unsigned char x) { return (x << 1) ^ ((x >> 7) * 0x1b); }

__global__ void mix_columns(unsigned char *blocks, int rounds) {
    unsigned char state[16];
    for (int i = 0; i < 16; ++i) state[i] = blocks[threadIdx.x * 16 + i];
    for (int round = 0; round < rounds; ++round) {
        for (int c = 0; c < 4; ++c) {
            unsigned char column[4];
            for (int r = 0; r < 4; ++r) column[r] = state[(4 * (c + r) + r) % 16];
            for (int r = 0; r < 4; ++r) {
                state[4 * c + r] = times_two(column[r] ^ column[(r + 1) & 3]) ^ column[(r + 2) & 3];
            }
        }
    }
    for (int i = 0; i < 16; ++i) blocks[threadIdx.x * 16 + i] = state[i];
}
