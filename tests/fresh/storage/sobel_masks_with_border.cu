__global__ void sobel(const float *in, float *out, int width, int height) {
    int horizontal[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};
    int vertical[3][3] = {{-1, -2, -1}, {0, 0, 0}, {1, 2, 1}};
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float gx = 0.0f, gy = 0.0f;
    for (int j = -1; j <= 1; ++j) {
        for (int i = -1; i <= 1; ++i) {
            if (x + i < 0 || x + i >= width || y + j < 0 || y + j >= height) continue;
            float pixel = in[(y + j) * width + x + i];
            gx += pixel * horizontal[j + 1][i + 1];
            gy += pixel * vertical[j + 1][i + 1];
        }
    }
    out[y * width + x] = sqrtf(gx * gx + gy * gy);
}
