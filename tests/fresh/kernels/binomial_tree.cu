#define STEPS 128

__global__ void price(const float* payoff, float* value, float up, float down) {
    __shared__ float node[STEPS + 1];
    for (int i = threadIdx.x; i <= STEPS; i += blockDim.x) node[i] = payoff[blockIdx.x * (STEPS + 1) + i];
    for (int level = STEPS; level > 0; level--) {
        __syncthreads();
        float next = 0.0f;
        bool alive = threadIdx.x < level;
        if (alive) next = up * node[threadIdx.x + 1] + down * node[threadIdx.x];
        __syncthreads();
        if (alive) node[threadIdx.x] = next;
    }
    if (threadIdx.x == 0) value[blockIdx.x] = node[0];
}

void launch(const float* payoff, float* value) {
    price<<<3, STEPS>>>(payoff, value, 0.5f, 0.5f);
}
