__global__ void haar(const float* signal, float* out, unsigned levels) {
    extern __shared__ float work[];
    unsigned t = threadIdx.x, n = blockDim.x;
    work[t] = signal[t];
    work[t + n] = signal[t + n];
    __syncthreads();

    unsigned gap = 1;
    for (unsigned level = 0; level < levels; ++level, n >>= 1, gap <<= 1) {
        if (t < n) {
            unsigned i = t << (level + 1);
            float a = work[i], b = work[i + gap];
            out[n + t] = a - b;
            work[i] = a + b;
        }
        __syncthreads();
    }
    if (t == 0) out[0] = work[0];
}

void launch(const float* signal, float* out) {
    haar<<<1, 256, 512 * sizeof(float)>>>(signal, out, 9);
}
