#include "helpers.cuh"

struct Shared {
    alignas(1024) float a[3][128 * 32], b[3][8 * 32];
    uint64_t full[3], empty[3];
};

// One product stays in flight, and one thread of each warpgroup releases the stage before it.
__global__ void __launch_bounds__(384) gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* c, int depth) {
    extern __shared__ __align__(1024) unsigned char pool[];
    Shared& s = *reinterpret_cast<Shared*>(pool);
    int group = __shfl_sync(~0u, threadIdx.x / 128, 0), t = threadIdx.x % 128, steps = depth / 32;
    if (threadIdx.x < 3) init(&s.full[t], 1), init(&s.empty[t], 2);
    __syncthreads();
    if (group == 2) {
        for (int k = 0; t == 0 && k < steps; ++k) {
            wait(&s.empty[k % 3], (k / 3 & 1) ^ 1);
            expect(&s.full[k % 3], sizeof(s.a[0]) + sizeof(s.b[0]));
            loadBox(s.a[k % 3], &a, 32 * k, 0, &s.full[k % 3]);
            loadBox(s.b[k % 3], &b, 32 * k, 0, &s.full[k % 3]);
        }
        return;
    }
    float d[4] = {};
    for (int k = 0; k < steps; ++k) {
        wait(&s.full[k % 3], k / 3 & 1);
        fenceProducts();
        multiply(d, swizzled(&s.a[k % 3][group * 64 * 32]), swizzled(s.b[k % 3]));
        commitProducts();
        waitProducts<1>();
        if (k > 0 && t == 0) arrive(&s.empty[(k - 1) % 3]);
    }
    waitProducts<0>();
    c[threadIdx.x] = d[0] + d[3];
}
void launch(float* x, float* c, int depth, CUtensorMap unknown) {
    cudaFuncSetAttribute(gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
    gemm<<<1, 384, sizeof(Shared)>>>(mapOf(x, 32, 128, CU_TENSOR_MAP_SWIZZLE_128B), mapOf(x, 32, 8, CU_TENSOR_MAP_SWIZZLE_128B), c, depth);
}

// edit: waitProducts<1>() => waitProducts<2>()
// then: async-race: leaves 2 groups pending
// edit: if (k > 0 && t == 0) arrive(&s.empty[(k - 1) % 3]); => if (t == 0) arrive(&s.empty[k % 3]);
// then: async-race: leaves 1 group pending
// edit: waitProducts<0>(); =>
// then: async-race: an accumulator
// edit: fenceProducts(); =>
// then: async-race: no `wgmma.fence`
// edit: wait(&s.full[k % 3], k / 3 & 1); =>
// then: async-race
// edit:  + sizeof(s.b[0]) =>
// then: barrier-misuse: expects 16,384 bytes, but its copies bring 17,408
// edit: &a, 32 * k => &a, 32 * k + 1
// then: misaligned-access: coordinate
// edit: mapOf(x, 32, 128, CU_TENSOR_MAP_SWIZZLE_128B) => unknown
// then: nothing
// edit: mapOf(x, 32, 128, CU_TENSOR_MAP_SWIZZLE_128B) => unknown
// and: waitProducts<1>() => waitProducts<2>()
// then: async-race: leaves 2 groups pending
