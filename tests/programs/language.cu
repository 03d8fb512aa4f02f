#include "program.cuh"

PROGRAM(integer_conversions) {
    int t = threadIdx.x;
    unsigned char small = 250 + z;
    small += 10;
    assert(small == 4 && (signed char)(200 + z) == -56 && !(z - 1 < 1u) && (z - 1 < 1l));
    assert((z - 7) / 2 == -3 && (z - 7) % 2 == -1 && (z - 8) >> 1 == -4 && (z - 8u) >> 28 == 15);
    short s = 1 + z;
    s <<= 15;
    bool b = 256 + z;
    int scaled = t;
    scaled *= 1.5f;
    assert(s == -32768 && b + b == 2 && ~small == -5 && scaled == t * 3 / 2 && sizeof(s + s) == 4 && sizeof('a') == 1);
    assert((z ? 1 : 2.5) == 2.5 && (long long)(z - 1u) == 4294967295ll && 0x80000000 > 0 && 1'000 == 01750);
}

PROGRAM(control_flow) {
    int t = threadIdx.x, sum = 0;
    for (int i = 0; i < t; ++i) {
        switch (i % 5) {
            case 0: continue;
            case 1: sum += 1;
            case 2: sum += 10; break;
            default: sum += 100;
            case 4: { if (i > 40) goto done; }
        }
        sum += 1000;
    }
done:
    int n = t > 43 ? 43 : t;
    assert(sum == (n + 3) / 5 * 1011 + (n + 2) / 5 * 1010 + (n + 1) / 5 * 1100 + n / 5 * 1000 + (t > 43) * 100);
    int k = t;
    do { if (k % 2) continue; k--; } while (--k > 0);
    assert(k == (t == 0 ? -2 : 0));
    if (int twice = 2 * t; twice > 10) assert(t > 5); else assert(twice <= 10);
    int calls = 0;
    assert((t % 2 && ++calls) == t % 2 && calls == t % 2);
}

PROGRAM(backward_goto) {
    int n = threadIdx.x, steps = 0;
again:
    if (n > 0) { n /= 2; ++steps; goto again; }
    assert(steps == 32 - __clz(threadIdx.x));
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int depth_sum(int n, int* above) {
    int mine[2] = {n, above ? above[0] : 0};
    return n == 0 ? mine[1] : depth_sum(n - 1, mine) + mine[1];
}

PROGRAM(recursion) {
    const int expected[] = {0, 1, 1, 2, 3, 5, 8, 13};
    int n = threadIdx.x % 8;
    assert(fibonacci(n) == expected[n] && depth_sum(n, nullptr) == n * (n + 1) / 2);
}

struct Shape {
    int id = 7;
    __device__ virtual int area() const = 0;
    __device__ virtual int twice() const { return 2 * area(); }
    __device__ virtual ~Shape() {}
};
struct Tagged { int tag = 3; __device__ int label() { return tag; } };
struct Square : Shape { int side; __device__ Square(int s) : side(s) {} __device__ int area() const override { return side * side; } };
struct Strip final : Shape, Tagged {
    __device__ int area() const override { return tag + id; }
    __device__ int twice() const override { return Shape::twice() + 1; }
};

PROGRAM(virtual_calls) {
    int t = threadIdx.x;
    Square square(t);
    Strip strip;
    Shape* shape = t % 2 ? (Shape*)&square : &strip;
    assert(shape->twice() == (t % 2 ? 2 * t * t : 21));
    assert(t % 2 || static_cast<Strip*>(shape)->label() == 3);
    Shape* made = new Square(3);
    assert(made->area() == 9);
    delete made;
}

__device__ int add(int a, int b) { return a + b; }
__device__ int multiply(int a, int b) { return a * b; }
typedef int (*Binary)(int, int);
__device__ Binary table[] = {add, &multiply};
template <int (*F)(int, int)> __device__ int with_three(int a) { return F(a, 3); }

PROGRAM(function_pointers) {
    int t = threadIdx.x;
    assert(table[t % 2](t, 3) == (t % 2 ? with_three<multiply>(t) : (*table[0])(3, t)));
}

struct Tracer {
    int& log;
    int id;
    __device__ Tracer(int& log, int id) : log(log), id(id) { log = log * 10 + id; }
    __device__ Tracer(const Tracer& other) : Tracer(other.log, other.id + 1) {}
    __device__ ~Tracer() { log = log * 10 + 9 - id; }
};
__device__ Tracer make_tracer(int& log) { return Tracer(log, 1); }
__device__ int early(int& log, int t) {
    Tracer outer(log, 1);
    for (;;) {
        Tracer inner = outer;
        if (t % 2) return log;
        break;
    }
    return 0;
}

PROGRAM(lifetimes) {
    int log = z, t = threadIdx.x;
    assert(early(log, t) == (t % 2 ? 12 : 0) && log == 1278);
    log = 0;
    { const Tracer& kept = make_tracer(log); Tracer(log, 3); log *= 10; }
    assert(log == 13608);
}

struct Flags { unsigned low : 3; int middle : 5; unsigned : 0; bool top : 1; };
union Word { float real; uint32_t bits; struct { uint16_t low, high; }; uint8_t bytes[4]; };
enum class Colour : uint8_t { Red = 1, Green, Blue = Green + 5 };

PROGRAM(bit_fields_and_unions) {
    int t = threadIdx.x;
    Flags flags;
    flags.low = t, flags.middle = -3, flags.top = t;
    flags.low += 9;
    flags.middle--;
    assert(flags.low == (t + 1) % 8 && flags.middle == -4 && flags.top == (t != 0) && sizeof(Flags) == 8);
    Word word = {1.0f + z};
    word.bytes[t % 2] = 5;
    assert(word.high == 0x3f80 && word.low == (t % 2 ? 0x500 : 5) && (int)Colour::Blue == 7 && sizeof(Colour) == 1);
}

template <class T, int N> struct Vec {
    T v[N];
    __device__ T& operator[](int i) { return v[i]; }
    __device__ const T& operator[](int i) const { return v[i]; }
    template <class F> __device__ auto map(F f) const {
        Vec<decltype(f(v[0])), N> out;
        for (int i = 0; i < N; ++i) out[i] = f(v[i]);
        return out;
    }
    __device__ friend Vec operator+(Vec a, const Vec& b) { for (int i = 0; i < N; ++i) a[i] += b[i]; return a; }
    __device__ explicit operator bool() const { return v[0] != 0; }
};
template <class T, int N> __device__ Vec<T, N> operator*(T k, const Vec<T, N>& a) { return a.map([k](T x) { return k * x; }); }

PROGRAM(operators_and_lambdas) {
    int t = threadIdx.x, calls = 0;
    Vec<int, 3> a = {{t, 1}};
    a = a + 2 * a;
    auto halves = a.map([&, half = 0.5](auto x) { return ++calls, x * half; });
    assert(halves[0] == 1.5 * t && halves[2] == 0 && calls == 3 && (a ? 1 : 0) == (t > 0));
    auto counter = [t]() mutable { return t++; };
    auto twin = (counter(), counter);
    counter();
    assert(counter() == t + 2 && twin() == t + 1);
    auto curried = [=](int x) { return [=](int y) { return t + x * y; }; };
    assert(curried(2)(3) == t + 6);
}

template <int N> struct Factorial { enum { value = N * Factorial<N - 1>::value }; };
template <> struct Factorial<0> { static const int value = 1; };
template <class... T> __device__ auto sum(T... terms) { return (terms + ... + 0); }
__device__ int digits() { return 0; }
template <class T, class... R> __device__ int digits(T first, R... rest) { return first + 10 * digits(rest...); }
template <class T> __device__ auto size_of(T t, int) -> decltype(t.size()) { return t.size(); }
template <class T> __device__ int size_of(T, long) { return -1; }
struct Sized { __device__ int size() { return 4; } };
template <class D> struct Base { __device__ int call() { return static_cast<D*>(this)->template get<2>(); } };
struct Derived : Base<Derived> { int x; template <int K> __device__ int get() { return K * x; } };
template <class T, int N> __device__ constexpr int length(T (&)[N]) { return N; }
template <int I, int N, class F> __device__ void unrolled(F&& f) { if constexpr (I < N) { f(I); unrolled<I + 1, N>(f); } }
template <class T> constexpr T pi = T(3.25);

PROGRAM(templates) {
    int t = threadIdx.x, grid[Factorial<3>::value][2] = {1, 2, 3};
    assert(sum(t, 0.5, 'a') == t + 97.5 && digits(1, 2l, t) == 21 + 100 * t);
    assert(size_of(Sized{}, 0) == 4 && size_of(t, 0) == -1 && length(grid) == 6 && grid[1][t % 2] == (t % 2 ? 0 : 3));
    Derived derived;
    derived.x = t;
    int total = 0;
    unrolled<0, 4>([&](int i) { total += i * derived.call(); });
    assert(total == 12 * t && pi<int> == 3 && pi<float> == 3.25f);
}

struct Squares {
    int of[8];
    __host__ __device__ constexpr Squares() : of() { for (int i = 0; i < 8; ++i) of[i] = i * i; }
};
__constant__ Squares squares = Squares();
struct Named { const char* name; float weights[2]; };
__device__ const Named named[] = {{"ab\x41\n", {0.5f}}, {"c" "d", {1, -2}}};
__host__ __device__ constexpr int log2_of(int n) { return n < 2 ? 0 : 1 + log2_of(n / 2); }

PROGRAM(constants) {
    int t = threadIdx.x;
    static const short primes[log2_of(16)] = {2, 3, 5, 7};
    char text[] = "hey";
    assert(squares.of[t % 8] == t % 8 * (t % 8) && sizeof primes == 8 && primes[t % 2 + 2] == 5 + t % 2 * 2);
    assert(named[z].name[2] == 'A' && named[z + 1].name[1] == 'd' && named[t % 2].weights[1] == t % 2 * -2 && text[3 + z] == 0);
}

struct Particle { float3 at; double mass; char tag; };
__device__ __noinline__ Particle moved(Particle p, float by = 1) { p.at.y += by; return p; }
__device__ int& larger(int& a, int& b) { return a > b ? a : b; }

PROGRAM(pointers_and_aggregates) {
    int t = threadIdx.x, a = t, b = 30;
    larger(a, b) = -1;
    (t % 2 ? a : b) += 100;
    assert(a + b == 99 + (t > 30 ? 30 : t));
    Particle p[2] = {{{1, 2, 3}, 4, 'x'}};
    p[1] = p[0] = moved(moved(p[0]), t);
    assert(p[t % 2].at.y == 3 + t && sizeof(Particle) == 32 && (char*)&p[1].tag - (char*)p == 56);
    int rows[3][4], (*row)[4] = rows, *cell = &rows[0][0], **indirect = &cell;
    for (int i = 0; i < 12; ++i) *(*indirect)++ = i;
    assert((row + 1)[t % 2][1] == 5 + t % 2 * 4 && cell - rows[1] == 8 && 2 [*row] == 2);
}
