#include "helpers.cuh"

// A swizzled tile that is changed in place and stored again needs no XOR.
__global__ void twice(const __grid_constant__ CUtensorMap map) {
    __shared__ alignas(1024) float tile[1024];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    if (t == 0) init(&full, 1), expect(&full, 4096), loadBox(tile, &map, 0, 0, &full);
    __syncthreads();
    wait(&full, 0);
    for (int i = t; i < 1024; i += 128) tile[i] *= 2;
    fenceProxy();
    __syncthreads();
    if (t == 0) {
        asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];" ::"l"(&map), "r"(at(tile)));
        commitStores();
        waitStores<0>();
    }
}
void launch(float* data) { twice<<<1, 128>>>(mapOf(data, 32, 32, CU_TENSOR_MAP_SWIZZLE_128B)); }

// edit: 32, 32, => 32, 64,
// and: 4096 => 8192
// then: out-of-bounds: past the end of `tile`
// edit: wait(&full, 0); =>
// then: async-race: has not waited on `full`
// edit: wait(&full, 0); => asm volatile("{ .reg .pred p; A: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @p bra A; }" ::"r"(at(&full)));
// then: gap: never ends
