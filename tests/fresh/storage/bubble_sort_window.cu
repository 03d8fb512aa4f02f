__global__ void trimmed_mean(const float *in, float *out, int width) {
    float values[9];
    for (int i = 0; i < 9; ++i) values[i] = in[(blockIdx.x + i / 3) * width + threadIdx.x + i % 3];
    for (int pass = 0; pass < 8; ++pass) {
        for (int j = 0; j < 8 - pass; ++j) {
            if (values[j] > values[j + 1]) {
                float saved = values[j];
                values[j] = values[j + 1];
                values[j + 1] = saved;
            }
        }
    }
    out[blockIdx.x * width + threadIdx.x] = (values[3] + values[4] + values[5]) / 3.0f;
}
