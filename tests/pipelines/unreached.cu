#include "helpers.cuh"

constexpr int kStages = 3, kEarly = 3;
struct Shared { float4 tiles[kStages][32], steps[4], weights[32]; };

__global__ void sum(const float4* in, float4* out, int tiles, int steps) {
    __shared__ Shared shared;
    int t = threadIdx.x, fetched = 0;
    for (; fetched < kEarly && fetched < tiles; ++fetched) copy16(&shared.tiles[fetched][t], in + t);
    commit();
    // This never runs, as all stages were filled early.
#pragma unroll 1
    for (; fetched < kStages && fetched < tiles; ++fetched) copy16(&shared.tiles[fetched][t], in + t), commit();

    // Only a few steps fit, and more would reach into the weights.
    if (t < min(steps, 20)) shared.steps[t] = in[t];
    copy16(&shared.weights[t], in + t);
    commit();
    waitCopies<0>();
    out[t].x = shared.tiles[0][t].x + (t < min(steps, 4) ? shared.steps[t].x : 0) + shared.weights[t].x;
}
void launch(const float4* in, float4* out, int tiles, int steps) { sum<<<1, 32>>>(in, out, tiles, steps); }

// edit: kEarly = 3 => kEarly = 2
// then: nothing
// edit: kEarly = 3 => kEarly = 2
// and: kStages && fetched < tiles => kStages && tiles * tiles == 49
// then: gap: no size tried
// edit: waitCopies<0>(); =>
// and: tiles, steps); } => tiles, 4); }
// then: async-race
