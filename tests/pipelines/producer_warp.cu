#include "helpers.cuh"

constexpr int kStages = 4;

__global__ void sum(const int* in, int* out, int chunks) {
    __shared__ alignas(16) int left[kStages][128], right[kStages][128];
    __shared__ uint64_t full[kStages], empty[kStages];
    int t = threadIdx.x;
    if (t == 0) {
        for (int s = 0; s < kStages; ++s) init(&full[s], 1), init(&empty[s], 4);
    }
    __syncthreads();

    if (t == 128) {
        for (int c = 0; c < chunks; ++c) {
            int s = c % kStages;
            wait(&empty[s], (c / kStages & 1) ^ 1);
            expect(&full[s], 1024);
            load(left[s], in + c * 256, 512, &full[s]);
            load(right[s], in + c * 256 + 128, 512, &full[s]);
        }
    } else if (t < 128) {
        int total = 0;
        for (int i = 0; i < chunks; ++i) {
            int s = i % kStages;
            wait(&full[s], i / kStages & 1);
            total += left[s][t] * right[s][127 - t];
            __syncwarp();
            if (t % 32 == 0) arrive(&empty[s]);
        }
        out[t] = total;
    }
}
void launch(const int* in, int* out, int chunks) { sum<<<1, 160>>>(in, out, chunks); }

// edit: wait(&full[s], i / kStages & 1); =>
// then: async-race: has not waited on `full[0]`
// edit: i / kStages & 1 => 0
// then: async-race: passes on an earlier phase
// edit: wait(&empty[s], (c / kStages & 1) ^ 1); =>
// then: async-race
// edit: (c / kStages & 1) ^ 1 => 1
// then: async-race: passes on an earlier phase
// edit: (c / kStages & 1) ^ 1 => c / kStages & 1
// then: barrier-misuse: deadlock
// edit: total += left => __syncwarp(); if (t % 32 == 0) arrive(&empty[s]); total += left
// and: __syncwarp();\n            if (t % 32 == 0) arrive(&empty[s]);\n => \n
// then: async-race: comes too early
// edit: __syncwarp(); =>
// then: async-race: does not wait for its warp
// edit: init(&empty[s], 4) => init(&empty[s], 128)
// then: barrier-misuse: waits for 128 arrivals, but gets only 4
// edit: init(&empty[s], 4) => init(&empty[s], 1)
// then: barrier-misuse: counts 1 arrival in a phase, but may get 4
// edit: if (t % 32 == 0) arrive => arrive
// then: barrier-misuse: may get 128
// edit: 1024); => 512);
// then: barrier-misuse: expects 512 bytes, but its copies bring 1,024
// edit: 1024); => 2048);
// then: barrier-misuse: expects 2,048 bytes, but its copies bring 1,024
// edit: __syncthreads(); =>
// then: barrier-misuse: initialises it
// edit: , init(&empty[s], 4) =>
// then: barrier-misuse: which nothing initialises
// edit: i < chunks => i <= chunks
// and: in, out, chunks) => in, out, 9)
// then: barrier-misuse: no thread is left
// edit: out[t] = total; => __syncthreads(); out[t] = total;
// then: divergent-barrier
// edit: c * 256 + 128, 512 => c * 256 + 129, 512
// then: misaligned-access: source
// edit: c * 256 + 128, 512 => c * 256 + 128, 504
// then: misaligned-access: size
// edit: sum<<<1, 160>>>(in, out, chunks); =>
// then: nothing
// edit: sum<<<1, 160>>>(in, out, chunks); =>
// and: i / kStages & 1 => 0
// then: async-race: passes on an earlier phase
// edit: if (t == 0) { => __shared__ int plan[160]; plan[t] = in[t]; if (t == 0) {
// and: c < chunks => plan[c] >= 0 && c < 20
// and: i < chunks => plan[i] >= 0 && i < 20
// then: nothing
// edit: if (t == 0) { => __shared__ int count; if (t == 0) { count = chunks / 2;
// and: c < chunks => c < count
// and: i < chunks => i < count
// and: i / kStages & 1 => 0
// then: async-race: passes on an earlier phase
// edit: if (t == 0) { => __shared__ int count; if (t == 0) { count = chunks;
// and: c < chunks => c < count
// and: out[t] = total; => out[t] = total; if (t == 0) count = 0;
// then: gap: depends on data
