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

// Each block fetches a quarter of the tile for all four, and the first sends a row to the odd ones.
__global__ void __cluster_dims__(2, 2, 1) shareTiles(const __grid_constant__ CUtensorMap map, const float* in, float* out) {
    __shared__ alignas(512) float tile[4][128], row[128];
    __shared__ uint64_t full;
    cg::cluster_group cluster = cg::this_cluster();
    int t = threadIdx.x, rank = cluster.block_rank();
    if (t == 0) {
        ptx::mbarrier_init(&full, 1);
        ptx::fence_mbarrier_init(ptx::sem_release, ptx::scope_cluster);
        ptx::fence_proxy_async();
    }
    cluster.sync();

    if (t == 0) {
        uint32_t bytes = sizeof(tile) + rank % 2 * sizeof(row);
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, bytes);
        int32_t corner[2] = {int32_t(blockIdx.x / 2 * 32), rank * 8};
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile[rank], &map, corner, &full, uint16_t(15));
        if (rank == 0) ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, row, in + 4, sizeof(row), &full, uint16_t(10));
    }
    awaitPhase(&full, 0);
    float* own = out + (blockIdx.y * gridDim.x + blockIdx.x) * 640;
    for (int i = 0; i < 4; ++i) own[i * 128 + t] = tile[i][t];
    if (rank % 2) own[512 + t] = row[t];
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

void launch(const float* in, float* out) {
    shareTiles<<<dim3(4, 2), 128>>>(describe(in), in, out);
}
