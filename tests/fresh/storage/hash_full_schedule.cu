__device__ __forceinline__ unsigned rotr(unsigned x, int n) { return (x >> n) | (x << (32 - n)); }
__constant__ unsigned round_keys[64];

__global__ void compress(const unsigned *message, unsigned *digest) {
    unsigned words[64];
    for (int t = 0; t < 16; ++t) words[t] = message[threadIdx.x * 16 + t];
    for (int t = 16; t < 64; ++t) {
        unsigned s0 = rotr(words[t - 15], 7) ^ rotr(words[t - 15], 18) ^ (words[t - 15] >> 3);
        unsigned s1 = rotr(words[t - 2], 17) ^ rotr(words[t - 2], 19) ^ (words[t - 2] >> 10);
        words[t] = words[t - 16] + s0 + words[t - 7] + s1;
    }
    unsigned a = 1, b = 2, c = 3, d = 4;
    for (int t = 0; t < 64; ++t) {
        unsigned mixed = d + (rotr(a, 6) ^ rotr(a, 11)) + ((a & b) ^ (~a & c)) + round_keys[t] + words[t];
        d = c;
        c = b;
        b = a;
        a = mixed;
    }
    digest[threadIdx.x] = a ^ b ^ c ^ d;
}
