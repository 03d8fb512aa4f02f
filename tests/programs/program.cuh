// Kernels that check their own results. Each runs as one block of 64 threads, with `io` pointing at
// 1,024 zeros. `z` is 0 too, but the compiler does not know it.
#include <cassert>
#include <cstdint>

#define PROGRAM(name)                                          \
    __global__ void name(int* io, int z);                      \
    void launch_##name(int* io) { name<<<1, 64>>>(io, 0); }    \
    __global__ void name(int* io, int z)
