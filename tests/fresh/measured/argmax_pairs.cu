struct Best { float value; int index; };
__device__ Best better(const Best& a, const Best& b) { return b.value > a.value ? b : a; }
__global__ void argmax(const float* in, int* out) {
    __shared__ Best slots[256];
    const int t = threadIdx.x;
    slots[t] = Best{in[blockIdx.x * 256 + t], t};
    __syncthreads();
    for (int half = 128; half > 0; half >>= 1) {
        if (t < half) {
            Best mine = slots[t], other = slots[t + half];
            slots[t] = better(mine, other);
        }
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = slots[0].index;
}

void launch(const float* in, int* out) { argmax<<<2, 256>>>(in, out); }
