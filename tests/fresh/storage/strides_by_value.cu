struct Layout {
    int rank;
    long long sizes[6];
    long long strides[6];
};

__global__ void gather_strided(const float *in, float *out, Layout layout) {
    long long rest = blockIdx.x * blockDim.x + threadIdx.x, offset = 0;
    for (int d = layout.rank - 1; d >= 0; --d) {
        offset += rest % layout.sizes[d] * layout.strides[d];
        rest /= layout.sizes[d];
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = in[offset];
}
