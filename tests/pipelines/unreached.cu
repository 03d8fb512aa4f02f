#include "helpers.cuh"

constexpr int kStages = 3, kEarly = 3;

__global__ void sum(const float4* in, float* out, int tiles) {
    __shared__ float4 ring[kStages][32];
    int t = threadIdx.x, fetched = 0;
    for (; fetched < kEarly && fetched < tiles; ++fetched) copy16(&ring[fetched][t], in + t);
    commit();
    // This never runs, as all stages were filled early.
#pragma unroll 1
    for (; fetched < kStages && fetched < tiles; ++fetched) copy16(&ring[fetched][t], in + t), commit();
    // Only a ragged size leads here.
    if (tiles > 64 && tiles % 16 == 8) commit();
    waitCopies<0>();
    float4 first = ring[0][t];
    out[t] = first.x + first.y + first.z + first.w;
}
void launch(const float4* in, float* out, int tiles) { sum<<<1, 32>>>(in, out, tiles); }

// edit: kEarly = 3 => kEarly = 2
// then: nothing
// edit: kEarly = 3 => kEarly = 2
// and: kStages && fetched < tiles => kStages && tiles * tiles == 49
// then: gap: no size tried
// edit: waitCopies<0>(); =>
// then: async-race
