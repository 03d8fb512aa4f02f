#include <cstdint>

struct Packed {
    float scale;
    uint8_t nibbles[16];
};

__global__ void unpack(const Packed* blocks, float* out, int count) {
    int b = blockIdx.x * blockDim.x + threadIdx.x;
    if (b >= count) return;
    float scale = blocks[b].scale;
    for (int j = 0; j < 16; ++j) {
        int both = blocks[b].nibbles[j];
        out[b * 32 + j] = scale * ((both & 15) - 8);
        out[b * 32 + j + 16] = scale * ((both >> 4) - 8);
    }
}

void launch(const float* blocks, float* out) {
    unpack<<<2, 64>>>(reinterpret_cast<const Packed*>(blocks), out, 128);
}
