// Shapes that libraries and generated code favour.
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace lib {
inline namespace v1 {
template <class T, int N> struct Vector {
    using value_type = T;
    enum : int { Size = N };
    T data[N];
    Vector() = default;
    template <class... A, class = std::enable_if_t<sizeof...(A) == N && (N > 1)>>
    __device__ constexpr Vector(A... all) : data{T(all)...} {}
    template <class U> __device__ explicit Vector(const Vector<U, N>& other) {
        for (int i = 0; i < N; i++) data[i] = other[i];
    }
    __device__ constexpr T& operator[](size_t i) { return data[i]; }
    __device__ constexpr const T& operator[](size_t i) const { return data[i]; }
    __device__ auto front() const -> decltype(data[0] + 0) { return data[0]; }
    template <class U> __device__ friend Vector operator*(const Vector& v, U k) {
        Vector result;
        for (int i = 0; i < Size; i++) result[i] = v[i] * k;
        return result;
    }
    template <class U, int M> friend __device__ U sum(const Vector<U, M>& v);
};
template <class T, int N> __device__ T sum(const Vector<T, N>& v) { return v[0] + v[N - 1]; }
template <class A, class B, int N>
__device__ auto operator+(const Vector<A, N>& a, const Vector<B, N>& b) -> Vector<decltype(A{} + B{}), N> {
    return {a[0] + b[0], a[1] + b[1]};
}
}
namespace detail { struct Fast {}; struct Slow {}; __device__ int route(Fast); }
}
__device__ int lib::detail::route(Fast) { return 1; }
namespace lib::detail { __device__ int route(Slow) { return 2; } }

template <class T> struct Traits;
template <> struct Traits<float> { typedef lib::detail::Fast Tag; static __device__ float zero() { return 0.5f; } };
template <class T> struct Outer {
    struct Inner;
    template <int K, class = void> struct Step { static constexpr int value = K + Step<K - 1>::value; };
    template <class V> struct Step<0, V> { static constexpr int value = 0; };
    template <class U> using Rebind = Outer<U>;
    template <int K> static constexpr int times = K * sizeof(T);
    static constexpr int table[3] = {7, 8, 9};
    static __device__ int helper(int);
};
template <class T> struct Outer<T>::Inner { T value; __device__ T get() const; };
template <class T> __device__ T Outer<T>::Inner::get() const { return value; }
template <class T> __device__ int Outer<T>::helper(int i) { return table[i]; }

template <class T> struct Parent { T kept = 3; __device__ T take(int) { return kept; } typedef T Item; };
template <class T> struct Child : Parent<T> {
    using Base = Parent<T>;
    using Base::kept;
    using Base::take;
    using typename Base::Item;
    __device__ Child() : Base() {}
    __device__ Item take(float) { return kept + this->take(0) + Base::take(0); }
};

template <class L, class R> struct Plus {
    const L& l;
    const R& r;
    __device__ float operator()(int i) const { return l(i) + r(i); }
};
struct Ramp { float k; __device__ float operator()(int i) const { return k * i; } };
template <class L, class R> __device__ Plus<L, R> plus(const L& l, const R& r) { return {l, r}; }

template <class... T> struct Tuple {};
template <class H, class... T> struct Tuple<H, T...> : Tuple<T...> {
    H head;
    __device__ Tuple(H head, T... tail) : Tuple<T...>(tail...), head(head) {}
};
template <class T> struct Arity;
template <class R, class... A> struct Arity<R (*)(A...)> : std::integral_constant<int, sizeof...(A)> {};
template <class T> struct Unwrap { static constexpr int value = 0; };
template <template <class, int> class C, class T, int N> struct Unwrap<C<T, N>> { static constexpr int value = N; };
template <class T> struct Detect {
    template <class U> static char probe(typename U::value_type*);
    template <class U> static long probe(...);
    static constexpr bool value = sizeof(probe<T>(0)) == 1;
};
template <class T> struct Shared { __device__ operator T*() { static T room[4]; return room; } };

struct Body {
    float mass, charge;
    __device__ float twice(float k) const { return k * mass; }
    struct { int id; } tag;
    static const int kLimit = 6;
    mutable int reads;
};
template <float Body::*Field> __device__ float field(const Body& body) { return body.reads++, body.*Field; }

typedef struct Node Node;
struct Node { Node* next; int value; };
typedef union { uint32_t words[2]; uint64_t whole; } Hash;
typedef float Matrix[2][2];
typedef enum { OFF, ON } Mode;
__device__ float trace(const Matrix m) { return m[0][0] + m[1][1]; }
__device__ inline uint32_t rotate(uint32_t x, unsigned n) { return x << n | x >> (32 - n); }
extern "C" { __device__ static int plain(int x) { return x; } }

__global__ void test() {
    using namespace lib;
    Vector<int, 2> a(1, 2);
    Vector<float, 2> b{0.5f, 1};
    auto c = a + b * 2;
    assert(c[0] == 2 && sum(c) == 6 && (Vector<int, 2>(b)[0] == 0) && a.front() == 1 && a.Size == 2);
    assert(route(Traits<float>::Tag()) == 1 && route(detail::Slow{}) == 2 && Traits<float>::zero() == 0.5f);

    typename Outer<char>::template Rebind<int>::Inner inner{4};
    assert(inner.get() == 4 && Outer<int>::Step<3>::value == 6 && Outer<int>::times<2> == 8);
    assert(Outer<int>::helper(a[0]) == 8 && Child<int>().take(1.0f) == 9);

    Ramp one{1}, two{2};
    assert(plus(plus(one, two), one)(2) == 8);
    Tuple<int, float, char> tuple(1, 2.5f, 'c');
    assert((tuple.head == 1 && static_cast<Tuple<float, char>&>(tuple).head == 2.5f));
    assert((Arity<decltype(&rotate)>::value == 2 && Unwrap<decltype(a)>::value == 2));
    assert(Detect<decltype(a)>::value && !Detect<int>::value);
    float* room = Shared<float>();
    Shared<float> same;
    same[1] = 2;
    assert(room[1] == 2);

    Body body = {2, 3, {4}};
    auto method = &Body::twice;
    assert(field<&Body::charge>(body) == 3 && body.reads == 1 && ((&body)->*method)(4) == 8);
    int limits[body.kLimit + sizeof(Body::mass)];
    assert(sizeof limits / sizeof *limits == 10 && body.tag.id == 4);

    Node last = {0, 2}, first = {&last, 1};
    Hash hash = {{1, 2}};
    Matrix m = {{1, 2}, {3, 4}};
    enum Local { ONE = 1 } local = ONE;
    struct Cell { int v; __device__ int next() { return v + ONE; } } cell = {5};
    assert(first.next->value == 2 && hash.whole >> 32 == 2 && trace(m) == 5 && Mode(local) == ON && cell.next() == 6);
    assert(rotate(0x80000001u, 1) == 3 && plain(3) == 3);
}
