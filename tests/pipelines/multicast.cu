#include "helpers.cuh"

// Each block loads half of a stage for both, so a stage is free only when both have read it.
__global__ void __cluster_dims__(2, 1, 1) sum(const int* in, int* out, int chunks) {
    __shared__ alignas(16) int ring[2][64];
    __shared__ uint64_t full[2], empty[2];
    int t = threadIdx.x, rank = blockIdx.x % 2;
    if (t < 2) init(&full[t], 1), init(&empty[t], 4);
    syncCluster(); // ready
    int total = 0;
    for (int c = 0; c < chunks; ++c) {
        int s = c % 2;
        if (t == 64) {
            wait(&empty[s], (c / 2 & 1) ^ 1);
            expect(&full[s], 256);
            loadToAll(&ring[s][rank * 32], in + c * 64 + rank * 32, 128, &full[s], 3);
        } else if (t < 64) {
            wait(&full[s], c / 2 & 1);
            total += ring[s][t];
            __syncwarp();
            if (t % 32 < 2) arriveIn(&empty[s], t % 32);
        }
    }
    out[blockIdx.x * 96 + t] = total;
    syncCluster();
}
void launch(const int* in, int* out) { sum<<<4, 96>>>(in, out, 7); }

// edit: init(&empty[t], 4) => init(&empty[t], 2)
// and: if (t % 32 < 2) arriveIn(&empty[s], t % 32); => if (t % 32 == 0) arrive(&empty[s]);
// then: async-race
// edit: syncCluster(); // ready => __syncthreads();
// then: barrier-misuse: initialises it
// edit: expect(&full[s], 256) => expect(&full[s], 512)
// then: barrier-misuse: expects 512 bytes
// edit: init(&empty[t], 4) => init(&empty[t], 2)
// then: barrier-misuse: counts 2 arrivals
