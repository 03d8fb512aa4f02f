__global__ void softmax(const float* logits, float* out, int columns) {
    __shared__ float scratch[128];
    const float* row = logits + blockIdx.x * columns;
    float top = -1e30f;
    for (int c = threadIdx.x; c < columns; c += blockDim.x) top = fmaxf(top, row[c]);
    scratch[threadIdx.x] = top;
    __syncthreads();
    for (int half = blockDim.x >> 1; half; half >>= 1) {
        if (threadIdx.x < half) scratch[threadIdx.x] = fmaxf(scratch[threadIdx.x], scratch[threadIdx.x + half]);
        __syncthreads();
    }
    top = scratch[0];
    __syncthreads();
    float sum = 0.0f;
    for (int c = threadIdx.x; c < columns; c += blockDim.x) sum += expf(row[c] - top);
    scratch[threadIdx.x] = sum;
    __syncthreads();
    for (int half = blockDim.x >> 1; half; half >>= 1) {
        if (threadIdx.x < half) scratch[threadIdx.x] += scratch[threadIdx.x + half];
        __syncthreads();
    }
    for (int c = threadIdx.x; c < columns; c += blockDim.x) {
        out[blockIdx.x * columns + c] = expf(row[c] - top) / scratch[0];
    }
}

void launch(const float* logits, float* out) {
    softmax<<<6, 128>>>(logits, out, 300);
}
