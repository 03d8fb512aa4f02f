template <int Columns>
__global__ void softmax(const float *in, float *out) {
    float cached[Columns / 32];
    float most = -1e30f, sum = 0.0f;
#pragma unroll
    for (int c = 0; c < Columns; c += 32) most = fmaxf(most, cached[c / 32] = in[blockIdx.x * Columns + c + threadIdx.x]);
    for (int mask = 16; mask > 0; mask >>= 1) most = fmaxf(most, __shfl_xor_sync(~0u, most, mask));
    for (float &value : cached) sum += value = expf(value - most);
    for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(~0u, sum, mask);
    for (int i = 0; i < Columns / 32; ++i) out[blockIdx.x * Columns + i * 32 + threadIdx.x] = cached[i] / sum;
}

void launch(const float *in, float *out) { softmax<1024><<<8, 32>>>(in, out); }
