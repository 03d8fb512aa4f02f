#include "helpers.cuh"

// Producers copy with cp.async and hand the copies to an mbarrier.
__global__ void sum(const float* in, float* out, int chunks) {
    __shared__ alignas(16) float ring[3][128];
    __shared__ uint64_t full[3], empty[3];
    int t = threadIdx.x, phase[3] = {0, 0, 0};
    if (t < 3) init(&full[t], 32), init(&empty[t], 128);
    __syncthreads();
    float total = 0;
    for (int c = 0, s = 0; c < chunks; ++c, s = s == 2 ? 0 : s + 1) {
        if (t >= 128) {
            wait(&empty[s], phase[s] ^ 1);
            copy16(&ring[s][4 * (t - 128)], in + c * 128 + 4 * (t - 128));
            arriveAfterCopies(&full[s]);
        } else {
            wait(&full[s], phase[s]);
            total += ring[s][t];
            arrive(&empty[s]);
        }
        phase[s] ^= 1;
    }
    out[t] = total;
}
void launch(const float* in, float* out) { sum<<<1, 160>>>(in, out, 10); }

// edit: arriveAfterCopies => arrive
// then: async-race: nothing waits
// edit: phase[s] ^= 1; =>
// then: async-race: passes on an earlier phase
