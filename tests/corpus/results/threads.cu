// Atomics on vectors, and the groups that partitions make.
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include "record.cuh"
namespace cg = cooperative_groups;

// Each thread updates 16 bytes of its own. A row holds what was there, and what is there afterwards.
template <class T, class F> __device__ Bits updated(uint4 *cell, F update) {
    int t = threadIdx.x;
    *cell = {0x3c004000u + t, 0x3f803f80u + 3 * t, 0x40004400u + 5 * t, 0x41003800u + 7 * t};
    union { T value; unsigned words[4]; } old{};
    old.value = update((T *)cell);
    Bits digest = 0;
    for (int i = 0; i < 4; ++i) digest = mixed(digest + (i < sizeof(T) / 4 ? old.words[i] : 0)) + ((unsigned *)cell)[i];
    *cell = {};
    return digest;
}
template <class G> __device__ Bits described(G group) {
    return group.meta_group_rank() << 24 | group.meta_group_size() << 16 | group.thread_rank() << 8 | group.size();
}

#define ROW(...) (*out = (__VA_ARGS__), out += COLUMNS)
#define ATOMIC(T, ...) updated<T>(cell, [&](T *p) { T r{}; __VA_ARGS__; return r; })

__device__ uint4 cells[64];

__global__ void rows(Bits *out) {
    int t = threadIdx.x;
    uint4 *cell = cells + t;
    float x = t / 3.0f;
    unsigned w = 0x3e004100u + 9 * t;
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    out += t;
    ROW(ATOMIC(float4, r = atomicAdd(p, make_float4(x, 1, -x, 2))));
    ROW(ATOMIC(float2, r = atomicAdd(p, make_float2(x, 1))));
    ROW(ATOMIC(unsigned, __half2 v = atomicAdd((__half2 *)p, __floats2half2_rn(x, 1)); r = (unsigned &)v));
    ROW(ATOMIC(unsigned, __nv_bfloat162 v = atomicAdd((__nv_bfloat162 *)p, __floats2bfloat162_rn(1, x)); r = (unsigned &)v));
    ROW(ATOMIC(unsigned, asm volatile("red.global.add.noftz.f16x2 [%0], %1;" ::"l"(p), "r"(w) : "memory")));
    ROW(ATOMIC(unsigned, asm volatile("atom.global.add.noftz.bf16x2 %0, [%1], %2;" : "=r"(r) : "l"(p), "r"(w) : "memory")));
    ROW(ATOMIC(float4, asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %1, %1};" ::"l"(p), "f"(x), "f"(-x) : "memory")));
    ROW(ATOMIC(float2, asm volatile("atom.global.v2.f32.add {%0, %1}, [%2], {%3, %3};" : "=f"(r.x), "=f"(r.y) : "l"(p), "f"(x) : "memory")));
    ROW(ATOMIC(uint4, asm volatile("atom.global.max.noftz.v4.f16x2 {%0, %1, %2, %3}, [%4], {%5, %5, %5, %5};" : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "l"(p), "r"(w) : "memory")));
    ROW(ATOMIC(uint2, asm volatile("red.global.add.noftz.v4.bf16 [%0], {%1, %2, %2, %1};" ::"l"(p), "h"((short)w), "h"((short)(w >> 16)) : "memory")));
    ROW(described(cg::binary_partition(warp, t % 3 == 0)));
    ROW(described(cg::binary_partition(warp, t < 32)));
    ROW(described(cg::labeled_partition(warp, (int)(mixed(t) % 5))));
    ROW(described(cg::coalesced_threads()));
}

void launch(Bits *out) { rows<<<1, 64>>>(out); }
