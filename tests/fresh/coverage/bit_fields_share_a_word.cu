struct Flags {
    unsigned has_negative : 1;
    unsigned has_large : 1;
};

__global__ void classify(const float *in, float *out) {
    __shared__ Flags flags;
    if (threadIdx.x == 0) flags = Flags{0, 0};
    __syncthreads();
    if (threadIdx.x == 0) flags.has_negative = in[0] < 0.f;
    if (threadIdx.x == 32) flags.has_large = in[1] > 100.f;
    __syncthreads();
    out[threadIdx.x] = flags.has_negative + 2 * flags.has_large;
}
void launch(const float *in, float *out) { classify<<<1, 64>>>(in, out); }
