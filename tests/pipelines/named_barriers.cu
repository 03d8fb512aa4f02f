#include "helpers.cuh"

__global__ void relay(const float* in, float* out, int tiles) {
    __shared__ float slots[2][64];
    int t = threadIdx.x % 64;
    if (threadIdx.x < 64) {
        for (int i = 0; i < tiles; ++i) {
            if (i >= 2) syncSome(3 + i % 2, 128);
            slots[i % 2][t] = in[i * 64 + t]; signal(1 + i % 2, 128);
        }
    } else if (threadIdx.x < 128) {
        float total = 0;
        for (int i = 0; i < tiles; ++i) {
            syncSome(1 + i % 2, 128);
            total += slots[i % 2][63 - t]; if (i + 2 < tiles) signal(3 + i % 2, 128);
        }
        out[t] = total;
    }
}
void launch(const float* in, float* out) { relay<<<1, 192>>>(in, out, 7); }

// edit: slots[i % 2][t] = in[i * 64 + t]; signal(1 + i % 2, 128); => signal(1 + i % 2, 128); slots[i % 2][t] = in[i * 64 + t];
// then: shared-race: comes too early
// edit: total += slots[i % 2][63 - t]; if (i + 2 < tiles) signal(3 + i % 2, 128); => if (i + 2 < tiles) signal(3 + i % 2, 128); total += slots[i % 2][63 - t];
// then: shared-race: comes too early
// edit: slots[i % 2][t] = in => if (t < 60) slots[i % 2][t] = in
// then: uninitialized-shared
// edit: if (i + 2 < tiles) signal(3 + i % 2, 128); =>
// then: barrier-misuse
// edit: syncSome(1 + i % 2, 128); => syncSome(1 + i % 2, 100);
// then: barrier-misuse: multiple of 32
// edit: syncSome(1 + i % 2, 128); => syncSome(16, 128);
// then: barrier-misuse: no barrier 16
// edit: if (i >= 2) syncSome(3 + i % 2, 128); =>
// and: if (i + 2 < tiles) signal(3 + i % 2, 128); =>
// then: barrier-misuse
// edit: syncSome(1 + i % 2, 128); => syncSome(1 + i % 2, 96);
// then: barrier-misuse: 96 threads here, and 128 on line
