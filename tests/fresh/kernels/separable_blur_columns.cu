template <int Radius, int W, int H>
__global__ void blurColumns(const float* src, float* dst, int pitch) {
    __shared__ float strip[W][H + 2 * Radius];
    int x = blockIdx.x * W + threadIdx.x, y = blockIdx.y * H + threadIdx.y + Radius;
    for (int r = threadIdx.y; r < H + 2 * Radius; r += H) {
        strip[threadIdx.x][r] = src[(blockIdx.y * H + r) * pitch + x];
    }
    __syncthreads();

    float sum = 0.0f;
#pragma unroll
    for (int k = 0; k <= 2 * Radius; k++) sum += strip[threadIdx.x][threadIdx.y + k];
    dst[y * pitch + x] = sum;
}

void launch(const float* src, float* dst) {
    blurColumns<4, 32, 8><<<dim3(2, 3), dim3(32, 8)>>>(src, dst, 64);
}
