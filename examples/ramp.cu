// Registers cannot be indexed at run time. The loops over `s` have a bound that the compiler does not
// know, so it cannot unroll them, and `ramp` goes to local memory.

__global__ void fade(float *out, const float *in, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float ramp[10];
    for (int s = 0; s < steps; ++s) ramp[s] = in[i] * s;
    for (int s = 0; s < steps; ++s) ramp[s] += ramp[s / 2];
    for (int s = 0; s < steps; ++s) out[s * 1024 + i] = ramp[s];
}

void launch(float *out, const float *in) {
    fade<<<4, 256>>>(out, in, 10);
}
