#include "helpers.cuh"

__global__ void unpack(const __grid_constant__ CUtensorMap map, float* out) {
    extern __shared__ __align__(1024) float pool[];
    float* tile = pool + 256;
    uint64_t* full = reinterpret_cast<uint64_t*>(pool);
    int t = threadIdx.x;
    if (t == 0) init(full, 1), expect(full, 4096), loadBox(tile, &map, 0, 0, full);
    __syncthreads();
    wait(full, 0);
    for (int row = 0; row < 32; ++row) out[row * 32 + t] = tile[row * 32 + (t / 4 ^ row % 8) * 4 + t % 4];
}
void launch(float* in, float* out) { unpack<<<1, 32, 8192>>>(mapOf(in, 32, 32, CU_TENSOR_MAP_SWIZZLE_128B), out); }

// edit: (t / 4 ^ row % 8) * 4 + t % 4 => t
// then: swizzle-mismatch: the 128-byte swizzle, but this index has no XOR
// edit: ^ row % 8 => ^ row % 4
// then: swizzle-mismatch: this index is for the 64-byte swizzle
// edit: SWIZZLE_128B => SWIZZLE_NONE
// then: swizzle-mismatch: no swizzle, but this index is for the 128-byte swizzle
// edit: pool + 256 => pool + 32
// then: swizzle-mismatch: not at a multiple of 1,024 bytes
// edit: pool + 256 => pool + 4
// then: misaligned-access: destination
// edit: tile[row * 32 + (t / 4 ^ row % 8) * 4 + t % 4] => tile[t * 32 + row] * row
// then: bank-conflict: has no XOR
// edit: (t / 4 ^ row % 8) * 4 + t % 4 => (t + row) % 32
// then: nothing
// edit: __syncthreads();\n    wait(full, 0); => if (t == 0) wait(full, 0);\n    __syncthreads();
// then: nothing
