#define SMOOTH(w, n)                                  \
    for (int i = 1; i < (n); ++i) {                   \
        float d = w[i] - w[i - 1];                    \
        w[i] = w[i - 1] + d / (1.f + expf(-d * d)) +  \
               powf(fabsf(d) + 1.f, 0.3f);            \
    }

__global__ void smooth(const float *in, float *out) {
    float w[96];
    int t = threadIdx.x;
#pragma unroll
    for (int i = 0; i < 96; ++i) w[i] = in[(i % 32) * 32 + t];
    SMOOTH(w, 96)
    out[t] = w[95] - w[40];
}
void launch(const float *in, float *out) { smooth<<<1, 32>>>(in, out); }
