#include <cassert>

__host__ __device__ constexpr int log2_of(int n) { return n < 2 ? 0 : 1 + log2_of(n / 2); }
__host__ __device__ constexpr int sum_to(int n) {
    int sum = 0;
    for (int i = 1; i <= n; i++) sum += i;
    return sum;
}

struct Config {
    int threads, tiles;
    __host__ __device__ constexpr Config(int threads, int tiles) : threads(threads), tiles(tiles) {}
    __host__ __device__ constexpr int size() const { return threads * tiles; }
};
__host__ __device__ constexpr Config config_for(int kind) {
    switch (kind) {
    case 0: return Config(32, 2);
    default: return {64, 3};
    }
}

struct Table { int squares[8]; };
__host__ __device__ constexpr Table make_table() {
    Table table{};
    for (int i = 0; i < 8; i++) table.squares[i] = i * i;
    return table;
}

constexpr int kSizes[] = {4, 8, 16};
const int kDouble = 2 * kSizes[1];
constexpr Config kConfig = config_for(1);
__constant__ Table squares = make_table();
__constant__ float weights[2][2] = {{1, 2}, {3}};
__device__ int counter = 5;
__device__ int* pointer = &counter;
__device__ const char* names[] = {"ab", "cd"};

template <int N> struct Sized { char bytes[N]; };
__device__ int next() {
    static int calls = 10;
    return calls++;
}

__global__ void test() {
    char a[log2_of(64)], b[sum_to(4)], c[kDouble], d[kConfig.size()];
    assert(sizeof(a) == 6 && sizeof(b) == 10 && sizeof(c) == 16 && sizeof(d) == 192);

    constexpr Config config = config_for(0);
    const int half = sum_to(3) / 2;
    constexpr int steps[] = {1, 2, 3};
    assert(sizeof(Sized<config.size() + half>) == 67 && sizeof(Sized<steps[2]>) == 3 && config.tiles == 2);

    int at = counter - 4;
    assert(squares.squares[at + 2] == 9 && weights[at][0] == 3 && weights[1][at] == 0 && steps[at] == 2);
    assert(*pointer == 5 && names[at][1] == 'd' && next() == 10 && next() == 11);
}
