constexpr int kHead = 32, kKeys = 64;

__global__ void scores(const float* q, const float* k, float* out) {
    __shared__ float keys[kKeys][kHead];
    __shared__ float query[kHead];
    int t = threadIdx.x;
    for (int i = t; i < kKeys * kHead; i += blockDim.x) keys[i / kHead][i % kHead] = k[i];
    if (t < kHead) query[t] = q[blockIdx.x * kHead + t];
    __syncthreads();

    float dot = 0.0f;
    for (int d = 0; d < kHead; ++d) {
        dot += query[d] * keys[t][d];
    }
    out[blockIdx.x * kKeys + t] = dot;
}

void launch(const float* q, const float* k, float* out) {
    scores<<<4, kKeys>>>(q, k, out);
}
