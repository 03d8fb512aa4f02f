template <typename T, int Threads, int Items>
struct Exchange {
    T slots[Threads * Items];

    __device__ void blockedToStriped(T (&items)[Items]) {
        for (int i = 0; i < Items; ++i) slots[threadIdx.x * Items + i] = items[i];
        __syncthreads();

        for (int i = 0; i < Items; ++i) items[i] = slots[i * Threads + threadIdx.x];
    }
};

__global__ void runningTotals(const double* seeds, double* out) {
    __shared__ Exchange<double, 96, 8> exchange;
    double items[8];
    items[0] = seeds[threadIdx.x];
    for (int i = 1; i < 8; ++i) items[i] = items[i - 1] + i;
    exchange.blockedToStriped(items);
    for (int i = 0; i < 8; ++i) out[i * 96 + threadIdx.x] = items[i];
}

void launch(const double* seeds, double* out) {
    runningTotals<<<1, 96>>>(seeds, out);
}
