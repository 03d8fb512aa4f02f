struct Palette {
    float level[16];
    float gain;
    __device__ float scaled(float v) { return v * gain; }
};

__global__ void shade(Palette p, const float *in, float *out) {
    int t = threadIdx.x;
    out[t] = p.scaled(p.level[(int)in[t] & 15]);
}
void launch(const float *in, float *out) {
    shade<<<1, 128>>>(Palette{{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, 0.5f}, in, out);
}
