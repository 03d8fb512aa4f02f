#include <cuda.h>

#include <cstdint>
#include <cuda/ptx>

namespace ptx = cuda::ptx;

__device__ void awaitPhase(uint64_t* bar, int parity) {
    for (int tries = 0; tries < 2000 && !ptx::mbarrier_try_wait_parity(bar, parity, 1000000); ++tries) {}
}

__device__ void fetch(const CUtensorMap& map, int x, int parity, uint32_t* tile, uint64_t* full, uint32_t* out) {
    if (threadIdx.x == 0) {
        int32_t corner[2] = {x, -1};
        ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, full, 256);
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map, corner, full);
    }
    awaitPhase(full, parity);
    out[threadIdx.x] = tile[threadIdx.x];
    __syncthreads();
}

// Every third row of a box that starts above the tensor and ends to its right.
__global__ void skipRows(const __grid_constant__ CUtensorMap floats, const __grid_constant__ CUtensorMap halves,
                         const __grid_constant__ CUtensorMap brains, const __grid_constant__ CUtensorMap doubles,
                         const __grid_constant__ CUtensorMap rounded, uint32_t* out) {
    __shared__ alignas(128) uint32_t tile[64];
    __shared__ uint64_t full;
    if (threadIdx.x == 0) {
        ptx::mbarrier_init(&full, 1);
        ptx::fence_proxy_async();
    }
    __syncthreads();
    fetch(floats, 4, 0, tile, &full, out);
    fetch(halves, 8, 1, tile, &full, out + 64);
    fetch(brains, 8, 0, tile, &full, out + 128);
    fetch(doubles, 2, 1, tile, &full, out + 192);
    fetch(rounded, 4, 0, tile, &full, out + 256);
}

CUtensorMap describe(const void* base, CUtensorMapDataType type, unsigned size) {
    cuuint64_t sizes[] = {72 / size, 20}, strides[] = {96};
    cuuint32_t box[] = {64 / size, 10}, steps[] = {1, 3};
    CUtensorMap map;
    cuTensorMapEncodeTiled(&map, type, 2, const_cast<void*>(base), sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                           CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                           CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
    return map;
}

void launch(const unsigned char* in, uint32_t* out) {
    skipRows<<<1, 64>>>(describe(in, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4), describe(in, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2),
                        describe(in, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2), describe(in, CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8),
                        describe(in, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 4), out);
}
