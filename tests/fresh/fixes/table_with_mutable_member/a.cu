struct Stage {
    float gain;
    mutable int uses;
    __device__ float apply(float v) const { return v * gain + uses++; }
};

__global__ void chain(const float *in, float *out) {
    const Stage stages[4] = {{0.5f, 0}, {1.5f, 0}, {2.f, 0}, {0.25f, 0}};
    int t = threadIdx.x;
    float v = in[t];
    for (int i = 0; i < 6; ++i) v = stages[(int)in[t + i * 64] & 3].apply(v);
    out[t] = v;
}
void launch(const float *in, float *out) { chain<<<1, 64>>>(in, out); }
