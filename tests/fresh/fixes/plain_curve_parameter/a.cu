struct Curve {
    float slope[8];
    float offset[8];
};

__global__ void tone_map(Curve curve, const float *in, float *out) {
    float v = in[threadIdx.x];
    int segment = ((int)v >> 5) & 7;
    out[threadIdx.x] = curve.slope[segment] * v + curve.offset[segment];
}
void launch(const float *in, float *out) {
    tone_map<<<1, 256>>>(Curve{{8, 7, 6, 5, 4, 3, 2, 1}, {0, 32, 96, 192, 320, 480, 672, 896}}, in, out);
}
