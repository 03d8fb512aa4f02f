#include "helpers.cuh"

// No launch says that there are at most 8 steps, but that is all the room that `rates` has.
__global__ void scale(const float4* in, const float* given, float* out, int steps) {
    __shared__ alignas(16) char pool[32 + 2048];
    float* rates = reinterpret_cast<float*>(pool);
    float4* tile = reinterpret_cast<float4*>(pool + 32);
    int t = threadIdx.x;
    copy16(&tile[t], in + t);
    if (t < steps) rates[t] = given[t];
    commit(), waitCopies<0>();
    __syncthreads();
    float4 own = tile[t];
    out[t] = (own.x + own.y + own.z + own.w) * rates[0];
}
void launch(const float4* in, const float* given, float* out, int steps) { scale<<<1, 128>>>(in, given, out, steps); }

// edit: (in, given, out, steps); => (in, given, out, 9);
// then: async-race
// edit: t < steps => t < 9 + steps
// then: async-race
// edit: , waitCopies<0>(); => ;
// then: async-race
