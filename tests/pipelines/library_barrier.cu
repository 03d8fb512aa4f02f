#include <cooperative_groups.h>

#include <cuda/barrier>

__global__ void sum(const int* in, int* out, int chunks) {
    __shared__ int staged[128];
    __shared__ cuda::barrier<cuda::thread_scope_block> ready;
    auto block = cooperative_groups::this_thread_block();
    int t = threadIdx.x, total = 0;
    if (t == 0) init(&ready, 128);
    block.sync();
    for (int c = 0; c < chunks; ++c) {
        cuda::memcpy_async(block, staged, in + c * 128, sizeof(staged), ready);
        ready.arrive_and_wait(); // filled
        total += staged[127 - t];
        ready.arrive_and_wait(); // read
    }
    out[t] = total;
}
void launch(const int* in, int* out, int chunks) { sum<<<1, 128>>>(in, out, chunks); }

// edit: ready.arrive_and_wait(); // filled => block.sync();
// then: async-race: comes too late
// edit: ready.arrive_and_wait(); // read =>
// then: async-race
// edit: init(&ready, 128) => init(&ready, 129)
// then: barrier-misuse: gets only 128
// edit: init(&ready, 128) => init(&ready, 64)
// then: barrier-misuse: may get 128
