__global__ void multiply256(const unsigned *in, unsigned *out) {
    unsigned left[8];
    unsigned right[8];
    unsigned product[16] = {};
    for (int i = 0; i < 8; ++i) {
        left[i] = in[threadIdx.x * 16 + i];
        right[i] = in[threadIdx.x * 16 + 8 + i];
    }
    for (int i = 0; i < 8; ++i) {
        unsigned long long carry = 0;
        for (int j = 0; j < 8; ++j) {
            carry += (unsigned long long)left[i] * right[j] + product[i + j];
            product[i + j] = unsigned(carry);
            carry >>= 32;
        }
        product[i + 8] = unsigned(carry);
    }
    for (int i = 0; i < 16; ++i) out[threadIdx.x * 16 + i] = product[i];
}
