__global__ void rms_norm(const float *in, float *out, int columns) {
    __shared__ float partial;
    float kept[16];
    float squares = 0.0f;
    int n = 0;
    if (threadIdx.x == 0) partial = 0.0f;
    __syncthreads();
    for (int c = threadIdx.x; c < columns; c += blockDim.x, ++n) {
        kept[n] = in[blockIdx.x * columns + c];
        squares += kept[n] * kept[n];
    }
    atomicAdd(&partial, squares);
    __syncthreads();
    n = 0;
    for (int c = threadIdx.x; c < columns; c += blockDim.x) out[blockIdx.x * columns + c] = kept[n++] * rsqrtf(partial / columns);
}
