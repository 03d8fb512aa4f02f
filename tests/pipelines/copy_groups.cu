#include "helpers.cuh"

__global__ void sum(const float* in, float* out, int n) {
    __shared__ alignas(16) float ring[3][256];
    int t = threadIdx.x, tiles = n / 256;
    for (int s = 0; s < 2; ++s) {
        if (s < tiles) copy16(&ring[s][4 * t], in + s * 256 + 4 * t);
        commit();
    }
    float total = 0;
    for (int k = 0; k < tiles; ++k) {
        waitCopies<1>(); __syncthreads();
        if (k + 2 < tiles) copy16(&ring[(k + 2) % 3][4 * t], in + (k + 2) * 256 + 4 * t);
        commit(); // refill
        total += ring[k % 3][255 - t];
    }
    out[t] = total;
}
void launch(const float* in, float* out, int n) { sum<<<1, 64>>>(in, out, n); }

// edit: waitCopies<1>() => waitCopies<2>()
// then: async-race: leaves 2 groups pending
// edit: waitCopies<1>(); =>
// then: async-race: nothing waits for that `cp.async`
// edit: waitCopies<1>(); __syncthreads(); => __syncthreads(); waitCopies<1>();
// then: async-race: no barrier follows the wait
// edit: commit(); // refill => if (k + 2 < tiles) commit();
// then: async-race: leaves 1 group pending
// edit: commit(); // refill =>
// then: async-race
// edit: ring[(k + 2) % 3][4 * t] => ring[k % 3][4 * t]
// then: async-race
// edit: waitCopies<1>() => waitCopies<0>()
// then: nothing
// edit: waitCopies<1>(); => if (in[t] > 0) waitCopies<1>();
// then: gap: depends on data
// edit: tiles = n / 256 => tiles = reinterpret_cast<const int*>(in)[blockIdx.x] / 64
// then: nothing
