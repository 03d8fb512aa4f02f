#include "quantise.cuh"

void launch_plain(const float *in, float *out) {
    quantise<<<1, 128>>>(Codebook{{1, 2, 4, 8, 16, 32, 64, 128}, 0.f}, in, out);
}
