constexpr int kThreads = 64, kDigits = 16;

__global__ void digitTotals(const unsigned* seeds, unsigned* totals) {
    __shared__ unsigned short counters[kDigits][kThreads];
    unsigned seed = seeds[threadIdx.x];
    for (int d = 0; d < kDigits; d++) counters[d][threadIdx.x] = (seed >> d) & 3;
    __syncthreads();

    if (threadIdx.x < kDigits) {
        unsigned total = 0;
        for (int t = 0; t < kThreads; t++) total += counters[threadIdx.x][t];
        totals[threadIdx.x] = total;
    }
}

void launch(const unsigned* seeds, unsigned* totals) {
    digitTotals<<<1, kThreads>>>(seeds, totals);
}
