#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>

#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>

namespace cg = cooperative_groups;

__device__ void awaitPhase(uint64_t* bar, int parity) {
    for (int tries = 0; tries < 2000 && !cuda::ptx::mbarrier_try_wait_parity(bar, parity, 1000000); ++tries) {}
}

__global__ void everyCopy(const int* in, const short* narrow, int* out) {
    __shared__ alignas(16) int bulk[256], words[256], grouped[256], ring[3][64];
    __shared__ alignas(16) short odd[256];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> full;
    cg::thread_block block = cg::this_thread_block();
    int t = threadIdx.x, sum = 0;
    if (t == 0) {
        init(&full, block.size());
        cuda::ptx::fence_proxy_async();
    }
    block.sync();

    cuda::memcpy_async(block, bulk, in, cuda::aligned_size_t<16>(sizeof(bulk)), full);
    cuda::memcpy_async(block, words, in + 257, sizeof(words), full);
    (void)full.arrive();
    awaitPhase(cuda::device::barrier_native_handle(full), 0);
    out[t] = bulk[255 - t] + 100 * words[255 - t];

    cg::memcpy_async(block, grouped, in + 512, cuda::aligned_size_t<8>(sizeof(grouped)));
    cg::memcpy_async(block, odd + 1, narrow + 1, 250 * sizeof(short));
    cg::wait_prior<1>(block);
    out[64 + t] = grouped[255 - t];
    cg::wait(block);
    out[128 + t] = odd[1 + t] + 100 * odd[250 - t];

    auto pipe = cuda::make_pipeline();
    for (int step = 0; step < 7; ++step) {
        if (step < 5) {
            pipe.producer_acquire();
            cuda::memcpy_async(&ring[step % 3][t], in + step * 64 + t, sizeof(int), pipe);
            pipe.producer_commit();
        }
        if (step >= 2) {
            pipe.consumer_wait();
            sum = sum * 3 + ring[(step - 2) % 3][t];
            pipe.consumer_release();
        }
    }
    out[192 + t] = sum;
}

void launch(const int* in, const short* narrow, int* out) {
    everyCopy<<<1, 64>>>(in, narrow, out);
}
