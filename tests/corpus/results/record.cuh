// Each file here fills rows of a table. To record one on a GPU:
//
//     nvcc -arch=sm_90 -DRECORD floats.cu -o floats && ./floats > floats.txt
//
// That prints a digest of each row. With a file name as its argument, the program saves the table too.
#pragma once

typedef unsigned long long Bits;
constexpr int COLUMNS = 1024, MOST_ROWS = 512;

__device__ inline Bits mixed(Bits x) {
    x = (x + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93;
    return x ^ x >> 32;
}

#ifdef RECORD
#include <cstdio>
#include <vector>

void launch(Bits *out);

int main(int argc, char **argv) {
    std::vector<Bits> table(COLUMNS * MOST_ROWS);
    size_t bytes = table.size() * sizeof(Bits);
    Bits *out;
    cudaMalloc(&out, bytes);
    cudaMemset(out, 0, bytes);
    launch(out);
    if (cudaMemcpy(table.data(), out, bytes, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
    if (argc > 1) fwrite(table.data(), 1, bytes, fopen(argv[1], "wb"));
    while (!table.empty() && table.back() == 0) table.pop_back();
    table.resize((table.size() + COLUMNS - 1) / COLUMNS * COLUMNS);
    for (size_t start = 0; start < table.size(); start += COLUMNS) {
        Bits digest = 0;
        for (int column = 0; column < COLUMNS; ++column) digest = (digest << 5 | digest >> 59) * 1000003 + table[start + column];
        printf("%016llx\n", digest);
    }
}
#endif
