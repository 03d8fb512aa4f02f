#include "helpers.cuh"

__device__ void product(uint32_t column, uint64_t a, uint64_t b) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, 1, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, p; }"
                 ::"r"(column), "l"(a), "l"(b), "r"(0));
}
__device__ void arriveWhenDone(uint64_t* bar) {
    asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(at(bar)) : "memory");
}

__global__ void gemm(const float* in, uint32_t* out, int steps) {
    __shared__ alignas(1024) float ring[2][2][1024];
    __shared__ uint64_t full[2], empty[2], done;
    __shared__ uint32_t base;
    int t = threadIdx.x;
    if (t < 2) init(&full[t], 1), init(&empty[t], 1);
    if (t == 0) init(&done, 1);
    if (t < 32) asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" ::"r"(at(&base)));
    __syncthreads();
    for (int k = 0; t == 0 && k < steps; ++k) {
        wait(&empty[k % 2], (k / 2 & 1) ^ 1);
        expect(&full[k % 2], 8192);
        load(ring[k % 2], in + k * 2048, 8192, &full[k % 2]);
    }
    if (t == 32) {
        for (int k = 0; k < steps; ++k) {
            wait(&full[k % 2], k / 2 & 1);
            product(base, swizzled(ring[k % 2][0]), swizzled(ring[k % 2][1]));
            arriveWhenDone(&empty[k % 2]);
        }
        arriveWhenDone(&done);
    }
    __syncwarp();
    wait(&done, 0);
    uint32_t sum;
    asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;" : "=r"(sum) : "r"(base + (t / 32 << 21)));
    out[t] = sum;
}
void launch(const float* in, uint32_t* out) { gemm<<<1, 128>>>(in, out, 6); }

// edit: arriveWhenDone(&empty[k % 2]) => arrive(&empty[k % 2])
// then: async-race: comes too early
// edit: wait(&full[k % 2], k / 2 & 1); =>
// then: async-race
// edit: arriveWhenDone(&done); =>
// then: barrier-misuse: deadlock
// edit: wait(&done, 0); =>
// then: async-race: an accumulator
// edit: arriveWhenDone(&done) => arrive(&done)
// then: async-race: reads an accumulator
