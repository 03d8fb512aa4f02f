#include "helpers.cuh"

__global__ void scale(const float* in, float* out, int tiles) {
    __shared__ alignas(16) float staged[2][128];
    int t = threadIdx.x;
    for (int i = 0; i < tiles; ++i) {
        if (t == 0) waitStores<1>();
        __syncthreads(); // free
        staged[i % 2][t] = 2 * in[i * 128 + t];
        fenceProxy(); __syncthreads();
        if (t == 0) { store(out + i * 128, staged[i % 2], 512); commitStores(); }
    }
    if (t == 0) waitStores<0>();
}
void launch(const float* in, float* out, int tiles) { scale<<<1, 128>>>(in, out, tiles); }

// edit: waitStores<1>() => waitStores<2>()
// then: async-race: leaves 2 groups pending
// edit: __syncthreads(); // free =>
// then: async-race: no barrier follows the wait
// edit: commitStores(); =>
// then: async-race: in no group yet
// edit: if (t == 0) waitStores<1>(); => if (t == 32) waitStores<1>();
// then: async-race
// edit: fenceProxy(); =>
// then: async-race: no proxy fence
// edit: fenceProxy(); __syncthreads(); => fenceProxy();
// then: async-race: no barrier orders
// edit: fenceProxy(); __syncthreads(); => if (t == 0) fenceProxy(); __syncthreads();
// then: async-race: no proxy fence
// edit: fenceProxy(); __syncthreads(); => __syncthreads(); if (t == 0) fenceProxy();
// then: nothing
