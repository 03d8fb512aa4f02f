__global__ void blur_row(const float *in, float *out, int radius, float sigma) {
    float weights[31];
    float total = 0.0f;
    for (int i = -radius; i <= radius; ++i) {
        weights[i + radius] = expf(-i * i / (2.0f * sigma * sigma));
        total += weights[i + radius];
    }
    float sum = 0.0f;
    for (int i = 0; i <= 2 * radius; ++i) sum += weights[i] * in[threadIdx.x + i];
    out[threadIdx.x] = sum / total;
}
