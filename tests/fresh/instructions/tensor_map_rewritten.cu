#include <cuda.h>

#include <cstdint>
#include <cuda/ptx>

namespace ptx = cuda::ptx;

__device__ void awaitPhase(uint64_t* bar, int parity) {
    for (int tries = 0; tries < 2000 && !ptx::mbarrier_try_wait_parity(bar, parity, 1000000); ++tries) {}
}

// The kernel points a copy of its map at another tensor, which is narrower and has longer rows.
__global__ void retarget(const __grid_constant__ CUtensorMap map, const float* other, uint32_t* scratch, float* out) {
    __shared__ alignas(128) uint32_t draft[32];
    __shared__ alignas(128) float tile[128];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    draft[t] = reinterpret_cast<const uint32_t*>(&map)[t];
    __syncwarp();
    if (t == 0) {
        ptx::tensormap_replace_global_address(ptx::space_shared, draft, reinterpret_cast<uint64_t>(other + 4));
        ptx::tensormap_replace_global_dim(ptx::space_shared, draft, ptx::n32_t<0>(), 10);
        ptx::tensormap_replace_global_stride(ptx::space_shared, draft, ptx::n32_t<0>(), uint64_t(208));
        ptx::mbarrier_init(&full, 1);
        ptx::fence_proxy_async();
    }
    __syncwarp();
    ptx::tensormap_cp_fenceproxy(ptx::sem_release, ptx::scope_gpu, scratch, draft, ptx::n32_t<128>());
    __syncwarp();
    if (t == 0) {
        int32_t corner[2] = {0, 3};
        ptx::fence_proxy_tensormap_generic(ptx::sem_acquire, ptx::scope_gpu, scratch, ptx::n32_t<128>());
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &full, sizeof(tile));
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, scratch, corner, &full);
    }
    awaitPhase(&full, 0);
    for (int i = t; i < 128; i += 32) out[i] = tile[i];
    scratch[t] = 0;
}

void launch(const float* in, const float* other, uint32_t* scratch, float* out) {
    cuuint64_t sizes[] = {40, 50}, strides[] = {40 * sizeof(float)};
    cuuint32_t box[] = {16, 8}, steps[] = {1, 1};
    CUtensorMap map;
    cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, const_cast<float*>(in), sizes, strides, box, steps,
                           CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                           CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    retarget<<<1, 32>>>(map, other, scratch, out);
}
