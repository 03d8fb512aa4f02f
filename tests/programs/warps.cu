#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_fp16.h>

#include "program.cuh"

namespace cg = cooperative_groups;
constexpr unsigned ALL = 0xffffffffu;

PROGRAM(shuffles) {
    int t = threadIdx.x, lane = t % 32;
    assert(__shfl_sync(ALL, t, 5) == t - lane + 5);
    assert(__shfl_sync(ALL, t, 9, 8) == t / 8 * 8 + 1);
    assert(__shfl_up_sync(ALL, t, 3, 16) == (t % 16 < 3 ? t : t - 3));
    assert(__shfl_down_sync(ALL, t, 4) == (lane > 27 ? t : t + 4));
    assert(__shfl_xor_sync(ALL, t * 0.5, 6) == (t ^ 6) * 0.5);
    assert(__shfl_xor_sync(ALL, t, 8, 8) == (t & 8 ? t - 8 : t));
    __half2 pair = __shfl_xor_sync(ALL, __floats2half2_rn(t, -t), 1);
    assert(__low2float(pair) == (t ^ 1) && __high2float(pair) == -(t ^ 1));
}

PROGRAM(votes) {
    int lane = threadIdx.x % 32;
    assert(__ballot_sync(ALL, lane % 4 == 0) == 0x11111111u);
    assert(__any_sync(ALL, lane == 7) && !__all_sync(ALL, lane != 7));
    assert(__match_any_sync(ALL, lane / 8) == 0xffu << lane / 8 * 8);
    assert(__reduce_add_sync(ALL, lane) == 496 && __reduce_min_sync(ALL, 3 - lane) == -28);
    assert(__syncthreads_count(threadIdx.x % 3 == 0) == 22);
    assert(__syncthreads_or(threadIdx.x == 40) && !__syncthreads_and(threadIdx.x != 40));
}

PROGRAM(shuffle_from_two_branches) {
    int t = threadIdx.x, got;
    if (t % 2) {
        got = __shfl_xor_sync(ALL, t + 100, 1);
    } else {
        got = __shfl_xor_sync(ALL, t + 200, 1);
    }
    assert(got == (t ^ 1) + (t % 2 ? 200 : 100));
}

PROGRAM(syncwarp_from_two_branches) {
    __shared__ int cells[64];
    int t = threadIdx.x;
    if (t % 2) {
        cells[t] = 1;
        __syncwarp();
        assert(cells[t - 1] == 2);
    } else {
        cells[t] = 2;
        __syncwarp();
        assert(cells[t + 1] == 1);
    }
}

PROGRAM(spin_lock_within_a_warp) {
    volatile int* total = io + 1;
    while (atomicCAS(io, 0, 1) != 0) {}
    __threadfence();
    *total = *total + 1;
    __threadfence();
    atomicExch(io, 0);
    __syncthreads();
    assert(*total == 64);
}

PROGRAM(atomics) {
    __shared__ unsigned counters[4];
    __shared__ float sum;
    __shared__ unsigned long long wide;
    int t = threadIdx.x;
    if (t < 4) counters[t] = 0;
    if (t == 0) sum = 0, wide = 0;
    __syncthreads();
    atomicInc(&counters[0], 9);
    atomicDec(&counters[1], 9);
    atomicOr(&counters[2], 1u << t / 4);
    atomicMax(&counters[3], t * 3u % 61);
    atomicAdd(&sum, 0.5f);
    atomicAdd(&wide, 1ull << 32);
    atomicMin(io, -t);
    __syncthreads();
    assert(counters[0] == 4 && counters[1] == 6 && counters[2] == 0xffff && counters[3] == 60);
    assert(sum == 32 && wide == 64ull << 32 && io[0] == -63);
}

__device__ int sum_of(cg::thread_group group, int* scratch, int value) {
    for (int half = group.size() / 2; half > 0; half /= 2) {
        scratch[group.thread_rank()] = value;
        group.sync();
        if (group.thread_rank() < half) value += scratch[group.thread_rank() + half];
        group.sync();
    }
    return value;
}

PROGRAM(groups) {
    __shared__ int scratch[64];
    cg::thread_block block = cg::this_thread_block();
    int t = block.thread_rank();
    auto warp = cg::tiled_partition<32>(block);
    cg::thread_block_tile<8> eighth = cg::tiled_partition<8>(warp);
    assert(warp.meta_group_rank() == t / 32 && warp.meta_group_size() == 2 && eighth.meta_group_rank() == t % 32 / 8);
    assert(cg::reduce(eighth, t, cg::plus<int>()) == t / 8 * 64 + 28);
    assert(cg::reduce(warp, (float)t, cg::greater<float>()) == (t | 31));
    assert(cg::exclusive_scan(warp, 2) == t % 32 * 2);
    assert(eighth.ballot(t % 2) == 0xaa);
    int whole = sum_of(block, scratch, t);
    assert(t != 0 || whole == 2016);
    int part = sum_of(cg::tiled_partition(block, 16), scratch + t / 16 * 16, 1);
    assert(t % 16 != 0 || part == 16);
    cg::coalesced_group third = cg::labeled_partition(warp, t % 32 % 3);
    assert(third.thread_rank() == t % 32 / 3 && third.shfl(t % 32, 1) == t % 32 % 3 + 3);
    assert(cg::reduce(third, 1, cg::plus<int>()) == third.size());
    assert(cg::this_grid().thread_rank() == t);
}
