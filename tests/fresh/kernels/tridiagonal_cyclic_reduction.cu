__global__ void reduceSystem(const float* diagonal, const float* rhs, float* out, int size) {
    extern __shared__ float pool[];
    float* b = pool;
    float* d = &b[size];
    int t = threadIdx.x;
    for (int i = t; i < size; i += blockDim.x) {
        b[i] = diagonal[i] + 100.0f;
        d[i] = rhs[i];
    }

    int stride = 1;
    for (int active = size / 2; active >= 2; active /= 2) {
        __syncthreads();
        stride *= 2;
        if (t < active) {
            int i = stride * t + stride - 1;
            int left = i - stride / 2, right = min(i + stride / 2, size - 1);
            if (right == i) right = left;
            d[i] -= d[left] / b[left] + d[right] / b[right];
        }
    }
    __syncthreads();

    for (int i = t; i < size; i += blockDim.x) out[i] = d[i];
}

void launch(const float* diagonal, const float* rhs, float* out) {
    reduceSystem<<<1, 128, 2 * 256 * sizeof(float)>>>(diagonal, rhs, out, 256);
}
