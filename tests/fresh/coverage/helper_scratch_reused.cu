__device__ float block_sum(float v) {
    __shared__ float partial[4];
    for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffffu, v, d);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
    __syncthreads();
    return partial[0] + partial[1] + partial[2] + partial[3];
}

__global__ void layer_norm(const float *in, float *out) {
    float x = in[threadIdx.x];
    float mean = block_sum(x) / 128.f;
    float var = block_sum((x - mean) * (x - mean)) / 128.f;
    out[threadIdx.x] = (x - mean) * rsqrtf(var + 1e-5f);
}
void launch(const float *in, float *out) { layer_norm<<<1, 128>>>(in, out); }
