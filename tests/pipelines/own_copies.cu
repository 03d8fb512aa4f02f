#include "helpers.cuh"

// Each thread reads only what it copied, and fetches one stage too many into a register.
__global__ void sum(const float* in, float* out) {
    __shared__ alignas(16) float ring[2][256];
    int t = threadIdx.x;
    float total = 0, next = 0;
#pragma unroll 1
    for (int k = 0; k <= 6; ++k) {
        total += next;
        copy16(&ring[k % 2][4 * t], in + k * 256 + 4 * t);
        commit();
        if (k < 6) waitCopies<0>();
        next = ring[k % 2][4 * t]; // cudalint: allow(bank-conflict)
    }
    out[t] = total;
}
void launch(const float* in, float* out) { sum<<<1, 64>>>(in, out); }

// edit: out[t] = total => out[t] = total + next
// then: async-race: nothing waits
// edit: next = ring[k % 2][4 * t] => next = ring[k % 2][4 * (t ^ 32)]
// then: async-race
// edit: next = ring[k % 2][4 * t] => next = ring[k % 2][4 * (t ^ 1)]
// then: async-race: does not wait for its warp
