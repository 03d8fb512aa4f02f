#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <cuda/ptx>

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

__device__ void awaitPhase(uint64_t* bar, int parity) {
    for (int tries = 0; tries < 2000 && !cuda::ptx::mbarrier_try_wait_parity(bar, parity, 1000000); ++tries) {}
}

__global__ void __cluster_dims__(2, 1, 1)
combine(const __grid_constant__ CUtensorMap map, int32_t* numbers, uint32_t* bits, __half* halves, float* out) {
    __shared__ alignas(512) float tile[128];
    __shared__ alignas(16) int32_t own[128], gathered[128];
    __shared__ alignas(16) __half narrow[128];
    __shared__ uint64_t full;
    cg::cluster_group cluster = cg::this_cluster();
    int t = threadIdx.x, rank = cluster.block_rank();
    tile[t] = t + rank;
    own[t] = t % 50 - rank * 20;
    gathered[t] = 3 * t;
    narrow[t] = __half(t * 0.25f);
    if (t == 0) ptx::mbarrier_init(&full, 1);
    ptx::fence_proxy_async();
    cluster.sync();

    if (t == 0) {
        auto global = ptx::space_global;
        auto shared = ptx::space_shared;
        const uint32_t* words = reinterpret_cast<const uint32_t*>(own);
        int32_t corner[2] = {32, 40 + rank * 4};
        ptx::cp_reduce_async_bulk_tensor(global, shared, ptx::op_add, &map, corner, tile);
        ptx::cp_reduce_async_bulk(global, shared, ptx::op_add, numbers, own, sizeof(own));
        ptx::cp_reduce_async_bulk(global, shared, ptx::op_min, numbers + 128, own, sizeof(own));
        ptx::cp_reduce_async_bulk(global, shared, ptx::op_max, bits, words, sizeof(own));
        ptx::cp_reduce_async_bulk(global, shared, ptx::op_xor_op, bits + 128, words, sizeof(own));
        ptx::cp_reduce_async_bulk(global, shared, ptx::op_inc, bits + 256 + rank * 128, words, sizeof(own));
        ptx::cp_reduce_async_bulk(global, shared, ptx::op_add, halves, narrow, sizeof(narrow));
        ptx::cp_async_bulk_commit_group();
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, shared, &full, sizeof(own));
        ptx::cp_reduce_async_bulk(ptx::space_cluster, shared, ptx::op_add, cluster.map_shared_rank(gathered, 1 - rank), own,
                                  sizeof(own), cluster.map_shared_rank(&full, 1 - rank));
        ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
    }
    awaitPhase(&full, 0);
    out[rank * 128 + t] = gathered[t];
    cluster.sync();
}

CUtensorMap describe(const float* base) {
    cuuint64_t sizes[] = {40, 50}, strides[] = {40 * sizeof(float)};
    cuuint32_t box[] = {16, 8}, steps[] = {1, 1};
    CUtensorMap map;
    cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, const_cast<float*>(base), sizes, strides, box, steps,
                           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return map;
}

void launch(float* tensor, int32_t* numbers, uint32_t* bits, __half* halves, float* out) {
    combine<<<2, 128>>>(describe(tensor), numbers, bits, halves, out);
}
