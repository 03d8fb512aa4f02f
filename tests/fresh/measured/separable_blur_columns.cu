template <int Radius, int W, int H>
__global__ void blur(const float* src, float* dst, int pitch) {
    __shared__ float strip[W][H + 2 * Radius];
    const int x = blockIdx.x * W + threadIdx.x;
    for (int y = threadIdx.y; y < H + 2 * Radius; y += blockDim.y)
        strip[threadIdx.x][y] = src[y * pitch + x];
    __syncthreads();

    for (int y = threadIdx.y; y < H; y += blockDim.y) {
        float sum = 0.0f;
#pragma unroll
        for (int k = 0; k <= 2 * Radius; ++k) sum += (k + 1) * strip[threadIdx.x][y + k];
        dst[y * pitch + x] = sum;
    }
}

void launch(const float* src, float* dst) { blur<4, 32, 24><<<3, dim3(32, 4)>>>(src, dst, 96); }
