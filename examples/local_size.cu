// How large can local memory be? nvcc compiles both kernels without a word; only the first can run.

template <int BINS>
__device__ int count_like_first(const int *keys, int n) {
    int counts[BINS] = {};
    for (int k = 0; k < n; ++k) counts[keys[k * blockDim.x + threadIdx.x] % BINS]++;
    return counts[keys[threadIdx.x] % BINS];
}

__global__ void large(int *out, const int *keys, int n) {
    out[threadIdx.x] = count_like_first<1024>(keys, n);
}

__global__ void too_large(int *out, const int *keys, int n) {
    out[threadIdx.x] = count_like_first<256 * 1024>(keys, n);
}

void launch(int *out, const int *keys) {
    large<<<1, 128>>>(out, keys, 8);
    too_large<<<1, 128>>>(out, keys, 8);
}
