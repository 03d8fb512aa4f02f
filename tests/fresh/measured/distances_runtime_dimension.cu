__global__ void nearest(const float* points, const float* centres, int* label, int dim, int count) {
    extern __shared__ float pool[];
    float* mine = pool;
    float* all = pool + blockDim.x * dim;
    for (int i = threadIdx.x; i < blockDim.x * dim; i += blockDim.x) mine[i] = points[i];
    for (int i = threadIdx.x; i < count * dim; i += blockDim.x) all[i] = centres[i + 9];
    __syncthreads();
    float least = 1e30f;
    int which = 0;
    for (int c = 0; c < count; ++c) {
        float d = 0.0f;
        for (int k = 0; k < dim; ++k) {
            float step = mine[threadIdx.x * dim + k] - all[c * dim + k];
            d += step * step;
        }
        if (d < least) { least = d; which = c; }
    }
    label[threadIdx.x] = which;
}

void launch(const float* points, const float* centres, int* label) {
    nearest<<<1, 64, (64 + 5) * 12 * sizeof(float)>>>(points, centres, label, 12, 5);
}
