#include <cassert>
#include <cstddef>
#include <new>

struct Mixed { char a; double b; short c; };
struct alignas(16) Wide { float x; };
struct Flags { unsigned low : 3; int sign : 4; unsigned : 0; bool on : 1; unsigned char rest : 7; };
struct __attribute__((packed)) Tight { char a; int b; };
typedef float __attribute__((aligned(16))) Aligned;
struct Padded { char a; Aligned b; };
struct Empty {};
struct OnEmpty : Empty { int x; };
typedef struct { union { struct { short x, y; }; int xy; }; } Point;
struct Defaults { int a = 1, b = a + 1; int rest[2]; };

struct Vec {
    float e[3];
    static constexpr int size = 3;
    __device__ Vec() : Vec(0, 0, 0) {}
    __device__ Vec(float x, float y, float z) : e{x, y, z} {}
    __device__ explicit Vec(float all);
    __device__ float& operator[](int i) { return e[i]; }
    __device__ float operator[](int i) const { return -e[i]; }
    __device__ Vec operator-() const { return Vec(-e[0], -e[1], -e[2]); }
    __device__ Vec& operator+=(const Vec& other);
    __device__ friend Vec operator*(float k, Vec v) { return {k * v.e[0], k * v.e[1], k * v.e[2]}; }
};
__device__ Vec::Vec(float all) { for (int i = 0; i < size; i++) e[i] = all; }
__device__ Vec& Vec::operator+=(const Vec& other) {
    for (int i = 0; i < 3; i++) this->e[i] += other.e[i];
    return *this;
}
__device__ Vec operator+(Vec a, const Vec& b) { return a += b; }

struct Meters {
    int value;
    __device__ Meters(int value) : value(value) {}
    __device__ operator int() const { return value; }
};
__device__ int measure(Meters m) { return m.value; }

struct Guard {
    int& log;
    int id;
    __device__ Guard(int& log, int id) : log(log), id(id) {}
    __device__ Guard(const Guard& other) : log(other.log), id(other.id + 1) {}
    __device__ ~Guard() { log = 10 * log + id; }
};
__device__ void leave(int& log) {
    Guard a = Guard(log, 1);
    for (;;) {
        Guard b(a);
        break;
    }
    Guard c(log, 3);
    if (log) return;
}

struct Shape {
    int id = 4;
    __device__ virtual int area() const = 0;
    __device__ virtual int sides() const { return 0; }
    __device__ int both() const { return area() + sides(); }
};
struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
    __device__ int sides() const { return 4 + Shape::sides(); }
};
struct Dot : Shape { __device__ int area() const override { return 1; } };

struct Left { int l; __device__ Left(int l = 1) : l(l) {} };
struct Right { int r = 2; __device__ int right() { return r; } };
struct Both : Left, Right { using Left::Left; int own = 3; };

struct Pointer {
    Mixed* target;
    __device__ Mixed* operator->() const { return target; }
    __device__ explicit operator bool() const { return target; }
};

namespace outer::inner {
struct Tag { int n; };
__device__ int found(Tag tag) { return tag.n; }
}
namespace alias = outer::inner;

__global__ void test() {
    assert(sizeof(Mixed) == 24 && offsetof(Mixed, c) == 16 && sizeof(Wide) == 16 && alignof(Wide) == 16);
    assert(sizeof(Flags) == 8 && sizeof(Tight) == 5 && sizeof(Empty) == 1 && sizeof(OnEmpty) == 4);
    assert(sizeof(Square) == 16 && sizeof(Both) == 12 && sizeof(Padded) == 32);

    Flags flags = {5, -3, true, 100};
    flags.low += 4;
    assert(flags.low == 1 && flags.sign == -3 && flags.on && flags.rest == 100 && flags.low - 2 < 0);
    Point point;
    point.xy = 0x00020001;
    assert(point.x == 1 && point.y == 2);
    Defaults plain, listed{5};
    Mixed named = {.a = 1, .c = 3};
    assert(plain.b == 2 && listed.b == 6 && listed.rest[1] == 0 && named.b == 0 && named.c == 3);

    Vec zero, many[2];
    const Vec ones(1.0f);
    Vec sum = 2 * ones + -Vec{1, 2, 3} + zero;
    sum[0] += many[1][2];
    assert(sum[0] == 1 && sum[2] == -1 && ones[0] == -1);
    sum = sum[0] > 0 ? ones : zero;
    assert(sum[1] == 1);
    assert(measure(5) == 5 && Meters(2) + Meters(3) == 5);

    int log = 0;
    leave(log);
    assert(log == 231);

    Square square(3);
    Shape* shapes[] = {&square, new Dot};
    assert(shapes[0]->both() == 13 && shapes[1]->both() == 1 && shapes[1]->id == 4);
    assert(static_cast<Square*>(shapes[0])->side == 3);
    alignas(8) char room[sizeof(Square)];
    assert((new (room) Square(2))->area() == 4);

    Both both(7);
    Right& right = both;
    assert(both.l == 7 && both.right() == 2 && right.r == 2 && static_cast<Both&>(right).own == 3);

    Pointer pointer{&named};
    assert(pointer && pointer->c == 3);
    assert(found(alias::Tag{8}) == 8);
}
