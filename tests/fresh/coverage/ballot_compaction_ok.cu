__global__ void compact(const float *in, float *out) {
    __shared__ float kept[128];
    __shared__ int count;
    int t = threadIdx.x, lane = t % 32;
    if (t == 0) count = 0;
    __syncthreads();
    float v = in[t];
    unsigned votes = __ballot_sync(0xffffffffu, v > 0.f);
    int base = 0;
    if (lane == 0) base = atomicAdd(&count, __popc(votes));
    base = __shfl_sync(0xffffffffu, base, 0);
    if (v > 0.f) kept[base + __popc(votes & ((1u << lane) - 1))] = v;
    __syncthreads();
    if (t < count) out[t] = kept[t];
}
void launch(const float *in, float *out) { compact<<<1, 128>>>(in, out); }
