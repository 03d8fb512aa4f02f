__global__ void pool(const float* in, float* out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width / 2 || y >= height / 2) return;
    float top = -1e30f;
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i < 3; i++) {
            int sx = min(2 * x + i, width - 1), sy = min(2 * y + j, height - 1);
            top = fmaxf(top, in[sy * width + sx]);
        }
    }
    out[y * (width / 2) + x] = top;
}

void launch(const float* in, float* out) {
    pool<<<dim3(2, 3), dim3(32, 4)>>>(in, out, 120, 22);
}
