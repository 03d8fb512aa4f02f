__global__ void pack(const float *in, unsigned *out) {
    __shared__ union {
        unsigned char bytes[256];
        unsigned words[64];
    } s;
    unsigned t = threadIdx.x;
    s.bytes[t] = (unsigned char)(__saturatef(in[t]) * 255.f);
    __syncwarp();  // each warp reads back only its own 32 bytes
    unsigned lane = t & 31, word = (t >> 5) * 8 + lane;
    if (lane < 8) out[word] = s.words[word];
}
void launch(const float *in, unsigned *out) { pack<<<1, 256>>>(in, out); }
