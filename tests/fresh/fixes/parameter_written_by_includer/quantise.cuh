#pragma once
#ifndef PROLOGUE
#define PROLOGUE(c)
#endif

struct Codebook {
    float value[8];
    float bias;
};

static __global__ void quantise(Codebook book, const float *in, float *out) {
    PROLOGUE(book);
    int t = threadIdx.x;
    out[t] = book.value[(int)in[t] & 7] + book.bias;
}
