#include <cassert>
#include <cstdint>
#include <type_traits>

enum Plain { A, B = 5, C, Big = 0x80000000 };
enum class Small : uint8_t { X = 1, Y = X + 2 };
__device__ Small operator|(Small a, Small b) { return Small(uint8_t(a) | uint8_t(b)); }

__device__ int pick(int) { return 1; }
__device__ int pick(unsigned) { return 2; }
__device__ int pick(double) { return 3; }
__device__ int pick(const char*) { return 4; }
__device__ int pick(void*) { return 5; }
__device__ int pick(long) { return 6; }
__device__ int bind(int&) { return 1; }
__device__ int bind(const int&) { return 2; }
__device__ int bind(int&&) { return 3; }
__device__ int later(int a, int b = 7);
__device__ int later(int a, int b) { return a * b; }
__device__ int twice(int x) { return 2 * x; }
__device__ int thrice(int x) { return 3 * x; }
__device__ int (*table[])(int) = {twice, &thrice};

__global__ void test() {
    int minus = -1;
    assert(!(minus < 1u) && minus < 1L && (minus >> 1) == -1);
    assert((uint8_t)200 + (uint8_t)100 == 300);
    assert(sizeof(0x80000000) == 4 && sizeof(2147483648) == 8 && sizeof('a') == 1 && sizeof(1 ? 1 : 2.0) == 8);
    assert(7 / -2 == -3 && -7 % 2 == -1 && (int)-2.9f == -2);
    uint8_t byte = 250;
    byte += 10;
    assert(byte == 4 && ~byte == -5);
    int whole = 7;
    whole *= 0.5f;
    assert(whole == 3 && whole++ == 3 && --whole == 3);
    bool flag = 256;
    assert(flag == 1);

    assert(C == 6 && sizeof(Plain) == 4 && Big > 0 && (int)Small::Y == 3 && sizeof(Small) == 1);
    assert((Small::X | Small(4)) == Small(5));

    short little = 1;
    const int fixed = 2;
    assert(pick(little) == 1 && pick(1u) == 2 && pick(1.0f) == 3 && pick("a") == 4 && pick(&whole) == 5);
    assert(pick(1L) == 6 && pick(true) == 1);
    assert(bind(whole) == 1 && bind(fixed) == 2 && bind(whole + 1) == 3 && bind(little) == 3);
    assert(later(2) == 14);
    assert(table[whole - 2](5) == 15 && (*table[0])(5) == 10);

    int grid[3][4] = {{1, 2}, {3}, 4, 5};
    int(*row)[4] = grid + 1;
    assert(grid[0][2] == 0 && (*row)[0] == 3 && row[1][1] == 5 && &grid[2][1] - &grid[0][0] == 9 && 1[grid[0]] == 2);
    unsigned back = 2;
    assert(*(&grid[0][3] - back) == 2);
    float one = 1.0f;
    assert(reinterpret_cast<int&>(one) == 0x3f800000);
    char text[8] = "abc";
    assert(text[2] == 'c' && text[7] == 0 && sizeof("abc") == 4);

    int a = 1, b = 2;
    (whole > 0 ? a : b) = 9;
    int& chosen = whole < 0 ? a : b;
    chosen += 1;
    assert(a == 9 && b == 3 && (a < b ? a : b < 0 ? 0 : b) == 3);
    a = b = 4;
    assert((a++, a + b) == 9);
    int* none = 0;
    assert(!none && (none ? none : &a) == &a && none == nullptr);
}
