__device__ void butterfly(float* v, int step) {
    for (int i = 0; i < 4; i++) {
        float a = v[i * step], b = v[(7 - i) * step];
        v[i * step] = a + b;
        v[(7 - i) * step] = a - b;
    }
}

__global__ void transform(const float* image, float* out, int width) {
    __shared__ float patch[32 * 33];
    int x = threadIdx.y * 8 + threadIdx.x, y = threadIdx.z * 8;
    for (int r = 0; r < 8; r++) patch[(y + r) * 33 + x] = image[(blockIdx.y * 32 + y + r) * width + x];
    __syncthreads();
    butterfly(patch + (y + threadIdx.x) * 33 + threadIdx.y * 8, 1);
    __syncthreads();
    butterfly(patch + y * 33 + x, 33);
    __syncthreads();
    for (int r = 0; r < 8; r++) out[(blockIdx.y * 32 + y + r) * width + x] = patch[(y + r) * 33 + x];
}

void launch(const float* image, float* out) {
    transform<<<dim3(1, 2), dim3(8, 4, 4)>>>(image, out, 64);
}
