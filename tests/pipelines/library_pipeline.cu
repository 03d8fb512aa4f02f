#include <cooperative_groups.h>

#include <cuda/pipeline>

__global__ void sum(const int* in, int* out, int chunks) {
    __shared__ int ring[2][32];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    int t = threadIdx.x, total = 0;
    auto role = t < 32 ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
    auto pipe = cuda::make_pipeline(cooperative_groups::this_thread_block(), &state, role);
    for (int c = 0; c < chunks; ++c) {
        if (t < 32) {
            pipe.producer_acquire();
            cuda::memcpy_async(&ring[c % 2][t], in + c * 32 + t, sizeof(int), pipe);
            pipe.producer_commit();
        } else {
            pipe.consumer_wait();
            total += ring[c % 2][t % 32]; pipe.consumer_release();
        }
    }
    out[t] = total;
}
void launch(const int* in, int* out, int chunks) { sum<<<1, 96>>>(in, out, chunks); }

// edit: total += ring[c % 2][t % 32]; pipe.consumer_release(); => pipe.consumer_release(); total += ring[c % 2][t % 32];
// then: async-race: comes too early
// edit: pipe.consumer_wait(); =>
// then: async-race
// edit: pipe.consumer_release(); =>
// then: barrier-misuse: deadlock
