__global__ void substitute(const unsigned *in, unsigned *out) {
    const unsigned sbox[16] = {0xC, 0x5, 0x6, 0xB, 0x9, 0x0, 0xA, 0xD,
                               0x3, 0xE, 0xF, 0x8, 0x4, 0x7, 0x1, 0x2};
    unsigned v = in[threadIdx.x];
    out[threadIdx.x] = sbox[v & 15] | sbox[(v >> 4) & 15] << 4;
}
void launch(const unsigned *in, unsigned *out) { substitute<<<1, 256>>>(in, out); }
