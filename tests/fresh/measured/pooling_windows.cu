__global__ void pool(const float* in, float* out, int width) {
    __shared__ float patch[16][64];
    for (int i = threadIdx.y * 32 + threadIdx.x; i < 16 * 64; i += 256) patch[i / 64][i % 64] = in[i / 64 * width + i % 64];
    __syncthreads();


    const int x = 2 * threadIdx.x, y = 2 * threadIdx.y;
    float top = fmaxf(patch[y][x], patch[y][x + 1]);
    float bottom = fmaxf(patch[y + 1][x], patch[y + 1][x + 1]);
    out[threadIdx.y * 32 + threadIdx.x] = fmaxf(top, bottom);
}

void launch(const float* in, float* out) { pool<<<1, dim3(32, 8)>>>(in, out, 80); }
