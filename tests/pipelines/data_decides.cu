#include "helpers.cuh"

// Blocks add to the output in turn, and read it only if `beta` asks for that.
__global__ void add(const float4* in, float4* out, const int* wanted, volatile int* turn, float beta) {
    __shared__ float4 tile[128], row[4];
    __shared__ uint64_t arrived[4];
    int t = threadIdx.x;
    copy16(&tile[t], in + t);
    commit();
    waitCopies<0>();
    while (__syncthreads_and(t != 0 || *turn != blockIdx.x)) {}

    float4 sum = tile[127 - t];
    if (beta != 0) {
        __syncthreads();
        copy16(&tile[t], out + t);
        commit();
        waitCopies<0>();
        sum.x += beta * tile[t].x;
    }
    if (t < 4 && wanted[t] > 0) {
        init(&arrived[t], 1);
        expect(&arrived[t], 16);
        load(&row[t], in + 128 + t, 16, &arrived[t]);
        wait(&arrived[t], 0);
        sum.y += row[t].y;
    }
    out[blockIdx.x * 128 + t] = sum;
}
void launch(const float4* in, float4* out, const int* wanted, int* turn, float beta) { add<<<1, 128>>>(in, out, wanted, turn, beta); }

// edit: __syncthreads();\n        copy16 => copy16
// then: gap: depends on data
// edit: float4 sum = tile[127 - t]; => float4 sum = {}; copy16(&tile[t], in + t), commit(); bool keep = wanted[t] > 0; if (keep) waitCopies<0>(); __syncthreads(); if (keep && t % 2) sum = tile[t - 1]; waitCopies<0>();
// then: gap: depends on data
// edit: if (t < 4 && => __syncthreads(); if (t == 2) copy16(&tile[2], in), commit(); for (int i = 0; wanted[i] > 0; ++i) __syncthreads(), sum.x += tile[i % 128].x; waitCopies<0>();\n if (t < 4 &&
// then: gap: depends on data
// edit: wait(&arrived[t], 0); =>
// then: gap: depends on data
// edit: if (t < 4 && => if (wanted[t] > 7) syncSome(1, 64);\n if (t < 4 &&
// then: gap: depends on data
// edit: if (t < 4 && => for (int i = 0; wanted[i * 128 + t] > 0; ++i) commit();\n if (t < 4 &&
// then: gap: depends on data
