__global__ void normalise(const float *in, float *out) {
    __shared__ float s[128];
    int t = threadIdx.x;
    float v = in[t];
    bool halve = t < 80 && __syncthreads_or(v > 1.f);
    s[t] = halve ? v * 0.5f : v;
    __syncthreads();
    out[t] = s[127 - t];
}
void launch(const float *in, float *out) { normalise<<<1, 128>>>(in, out); }
