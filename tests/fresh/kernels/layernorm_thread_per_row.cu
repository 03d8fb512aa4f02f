__global__ void layernorm(const float* x, const float* gain, float* y, int rows, int width) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= rows) return;
    const float* mine = x + r * width;
    float mean = 0.0f;
    for (int i = 0; i < width; i++) mean += mine[i];
    mean /= width;

    for (int i = 0; i < width; i++) {
        float g = gain[i];
        y[r * width + i] = (mine[i] - mean) * g;
    }
}

void launch(const float* x, const float* gain, float* y) {
    layernorm<<<2, 64>>>(x, gain, y, 100, 48);
}
