// One warp streams chunks into a ring of three stages, and two other warps add them up.
#include <cuda/ptx>

namespace ptx = cuda::ptx;

constexpr int STAGES = 3, CHUNK = 256, CONSUMERS = 64;

__device__ void wait(uint64_t *barrier, int parity) {
    while (!ptx::mbarrier_try_wait_parity(barrier, parity)) {}
}

__global__ void stream(const int *in, int *out, int chunks) {
    __shared__ alignas(16) int ring[STAGES][CHUNK];
    __shared__ uint64_t full[STAGES], empty[STAGES];
    int t = threadIdx.x;
    if (t < STAGES) {
        ptx::mbarrier_init(&full[t], 1);
        ptx::mbarrier_init(&empty[t], CONSUMERS / 32);
        ptx::fence_proxy_async();
    }
    __syncthreads();

    int sum = 0;
    for (int c = 0; c < chunks; ++c) {
        int stage = c % STAGES, parity = c / STAGES % 2;
        if (t == CONSUMERS) {
            wait(&empty[stage], parity ^ 1);
            ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full[stage], 4 * CHUNK);
            ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, ring[stage], in + c * CHUNK, 4 * CHUNK, &full[stage]);
        } else if (t < CONSUMERS) {
#ifdef ONE_PARITY
            wait(&full[stage], 0);
#else
            wait(&full[stage], parity);
#endif
            for (int i = t; i < CHUNK; i += CONSUMERS) sum += ring[stage][i];
            __syncwarp();
            if (t % 32 == 0) ptx::mbarrier_arrive(&empty[stage]);
        }
    }
    if (t < CONSUMERS) out[t] = sum;
}

void launch(const int *in, int *out) { stream<<<1, CONSUMERS + 32>>>(in, out, 8); }
