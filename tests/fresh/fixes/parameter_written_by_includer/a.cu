// The gain-corrected build of the kernel.
#define PROLOGUE(c) (c).bias *= 2.f
#include "quantise.cuh"

void launch(const float *in, float *out) {
    quantise<<<1, 128>>>(Codebook{{1, 2, 4, 8, 16, 32, 64, 128}, 3.f}, in, out);
}
