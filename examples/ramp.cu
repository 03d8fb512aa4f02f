// Registers cannot be indexed at run time. The loops below have a bound that the compiler does not
// know, so it cannot unroll them, and `ramp` goes to local memory.

__global__ void fade(float *out, const float *in, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float ramp[10];
    for (int s = 0; s < steps; ++s) {
        ramp[s] = in[i] * s;
    }

    float sum = 0.0f;
    for (int s = 0; s < steps; ++s) {
        sum += ramp[s] * ramp[steps - 1 - s];
    }
    out[i] = sum;
}

void launch(float *out, const float *in) {
    fade<<<4, 256>>>(out, in, 10);
}
