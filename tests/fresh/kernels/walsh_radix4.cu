__global__ void walsh(float* data, int log2n) {
    extern __shared__ float s[];
    const int n = 1 << log2n;
    float* mine = data + (blockIdx.x << log2n);
    for (int i = threadIdx.x; i < n; i += blockDim.x) s[i] = mine[i];

    for (int stride = n >> 2; stride > 0; stride >>= 2) {
        int low = threadIdx.x & (stride - 1);
        int i = ((threadIdx.x - low) << 2) + low;
        __syncthreads();
        float a = s[i], b = s[i + stride], c = s[i + 2 * stride], d = s[i + 3 * stride];
        s[i] = a + b + c + d;
        s[i + stride] = a - b + c - d;
        s[i + 2 * stride] = a + b - c - d;
        s[i + 3 * stride] = a - b - c + d;
    }
    __syncthreads();

    for (int i = threadIdx.x; i < n; i += blockDim.x) mine[i] = s[i];
}

void launch(float* data) {
    walsh<<<2, 256, 1024 * sizeof(float)>>>(data, 10);
}
