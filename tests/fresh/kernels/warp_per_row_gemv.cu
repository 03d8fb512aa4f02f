__global__ void gemv(const float4* __restrict__ matrix, const float4* __restrict__ x, float* y, int quads) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int row = thread / warpSize, lane = thread % warpSize;
    float sum = 0.0f;
    for (int i = lane; i < quads; i += warpSize) {
        float4 m = matrix[row * quads + i], v = x[i];
        sum += m.x * v.x + m.y * v.y + m.z * v.z + m.w * v.w;
    }
    for (int offset = 16; offset > 0; offset >>= 1) sum += __shfl_xor_sync(~0u, sum, offset);
    if (lane == 0) y[row] = sum;
}

void launch(const float* matrix, const float* x, float* y) {
    gemv<<<4, 128>>>(reinterpret_cast<const float4*>(matrix), reinterpret_cast<const float4*>(x), y, 80);
}
