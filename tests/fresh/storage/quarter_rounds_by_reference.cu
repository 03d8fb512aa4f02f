__device__ void quarter(unsigned &a, unsigned &b, unsigned &c, unsigned &d) {
    a += b; d ^= a; d = d << 16 | d >> 16;
    c += d; b ^= c; b = b << 12 | b >> 20;
}

__global__ void keystream(unsigned *out, unsigned seed) {
    unsigned block[16];
    for (int i = 0; i < 16; ++i) block[i] = seed * (i + 1) + threadIdx.x;
    for (int round = 0; round < 10; ++round) {
        for (int i = 0; i < 4; ++i) quarter(block[i], block[4 + i], block[8 + i], block[12 + i]);
        for (int i = 0; i < 4; ++i) quarter(block[i], block[4 + (i + 1) % 4], block[8 + (i + 2) % 4], block[12 + (i + 3) % 4]);
    }
    memcpy(out + threadIdx.x * 16, block, sizeof block);
}
