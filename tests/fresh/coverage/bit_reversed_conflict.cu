__global__ void fft_reorder(const float *in, float *out) {
    __shared__ float s[1024];
    unsigned t = threadIdx.x;
    auto reversed = [](unsigned i, int n) { return __brev(i) >> (__clz(n) + 1); };
    s[reversed(t, blockDim.x)] = in[t];
    __syncthreads();
    out[t] = s[t];
}
void launch(const float *in, float *out) { fft_reorder<<<1, 1024>>>(in, out); }
