__global__ void count_levels(const float *in, float *out) {
    int counts[8] = {};
    int t = threadIdx.x;
    for (int i = 0; i < 16; ++i) {
        float v = __saturatef(in[i * 64 + t]);  // in [0, 1]
        counts[min((int)(v * 8.f), 8)]++;
    }
    for (int b = 0; b < 8; ++b) out[b * 64 + t] = counts[b];
}
void launch(const float *in, float *out) { count_levels<<<1, 64>>>(in, out); }
