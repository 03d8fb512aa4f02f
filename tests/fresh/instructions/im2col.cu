#include <cuda.h>

#include <cstdint>
#include <cuda/ptx>

__device__ uint32_t sharedAddress(const void* p) { return static_cast<uint32_t>(__cvta_generic_to_shared(p)); }

__device__ void awaitPhase(uint64_t* bar, int parity) {
    for (int tries = 0; tries < 2000 && !cuda::ptx::mbarrier_try_wait_parity(bar, parity, 1000000); ++tries) {}
}

// Each block gathers 24 pixels for one tap of a 3 by 3 filter, with a stride of 2 across and a border of 1.
__global__ void gatherTaps(const __grid_constant__ CUtensorMap map, float* out) {
    __shared__ alignas(1024) float pixels[24 * 8];
    __shared__ uint64_t full;
    int t = threadIdx.x;
    if (t == 0) {
        cuda::ptx::mbarrier_init(&full, 1);
        cuda::ptx::fence_proxy_async();
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(sharedAddress(&full)), "n"(int(sizeof(pixels))));
        asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {8, 1, 2, %2}], [%3], {%4, %5};"
                     ::"r"(sharedAddress(pixels)), "l"(&map), "r"(blockIdx.z), "r"(sharedAddress(&full)),
                     "h"(uint16_t(blockIdx.x)), "h"(uint16_t(blockIdx.y)) : "memory");
    }
    __syncthreads();
    awaitPhase(&full, 0);
    out[((blockIdx.z * 3 + blockIdx.y) * 3 + blockIdx.x) * 192 + t] = pixels[t];
}

void launch(const float* in, float* out) {
    cuuint64_t sizes[] = {12, 7, 5, 2}, strides[] = {48, 48 * 7, 48 * 35};
    cuuint32_t steps[] = {1, 2, 1, 1};
    int lower[] = {-1, -1}, upper[] = {-1, -1};
    CUtensorMap map;
    cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4, const_cast<float*>(in), sizes, strides, lower, upper, 8,
                            24, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_32B,
                            CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    gatherTaps<<<dim3(3, 3, 2), 192>>>(map, out);
}
