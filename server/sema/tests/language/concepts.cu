// Concepts, constraints and their order.
#include <cassert>
#include <concepts>
#include <type_traits>

template <class T> concept HasRows = requires { T::rows; };
template <class T> concept Tile = HasRows<T> && requires { typename T::element; requires T::rows > 0; };
template <class T> concept Sized = requires(T t, int i) {
    { t.size() } -> std::convertible_to<long>;
    { t[i] } -> std::same_as<float&>;
    { t.size() } noexcept;
};
template <class T, int N> concept Wider = sizeof(T) > N;

struct Rows { static constexpr int rows = 0; };
struct Full { static constexpr int rows = 8; using element = float; };
struct Span { __device__ int size() const noexcept; __device__ float& operator[](int); };
struct Loose { __device__ int size() const; __device__ float& operator[](int); };

static_assert(HasRows<Rows> && !Tile<Rows> && Tile<Full> && !HasRows<int>);
static_assert(Sized<Span> && !Sized<Loose> && !Sized<Full> && !Sized<int*>);
static_assert(std::integral<long> && !std::integral<float> && std::derived_from<Full, Full>);

constexpr int kind(...) { return 0; }
template <HasRows T> constexpr int kind(T) { return 1; }
template <Tile T> constexpr int kind(T) { return 2; }
static_assert(kind(1) == 0 && kind(Rows{}) == 1 && kind(Full{}) == 2);

template <Tile A, class B> constexpr int both(A, B) { return 1; }
template <Tile A, Tile B> constexpr int both(A, B) { return 2; }
static_assert(both(Full{}, 0) == 1 && both(Full{}, Full{}) == 2);

template <Wider<4> T> constexpr int width(T) { return 8; }
template <class T> constexpr int width(T) { return 4; }
constexpr int sign(std::signed_integral auto) { return -1; }
constexpr int sign(std::integral auto) { return 1; }
template <std::integral... T> constexpr int count(T...) { return sizeof...(T); }
template <class T> constexpr int bytes(T t) requires (sizeof(t) == 1) { return 1; }
template <class T> constexpr int bytes(T t) requires (sizeof(t) > 1) { return 2; }
static_assert(width(1.0) == 8 && width(1) == 4 && sign(1) == -1 && sign(1u) == 1 && bytes('a') + bytes(1) == 3);
template <class... T> concept Countable = requires(T... t) { count(t...); };
static_assert(Countable<int, char> && !Countable<int, float>);

template <class T> struct Pad { static constexpr int value = 0; };
template <HasRows T> struct Pad<T> { static constexpr int value = 1; };
template <Tile T> struct Pad<T> { static constexpr int value = 2; };
static_assert(Pad<int>::value == 0 && Pad<Rows>::value == 1 && Pad<Full>::value == 2);

template <Tile T> struct OnlyTiles {};
template <class T> concept Fits = requires { typename OnlyTiles<T>; };
static_assert(Fits<Full> && !Fits<Rows>);

template <int N> struct Stage {
    constexpr int depth() const requires (N > 1) { return N; }
    constexpr int depth() const { return -1; }
};
static_assert(Stage<3>{}.depth() == 3 && Stage<1>{}.depth() == -1);

// A failed alias fails again when it is used again.
template <class T> using element_of = std::void_t<typename T::element>;
template <class T, class = void> constexpr bool first = false;
template <class T> constexpr bool first<T, element_of<T>> = true;
template <class T, class = void> constexpr bool second = false;
template <class T> constexpr bool second<T, element_of<T>> = true;
static_assert(!first<Rows> && !second<Rows> && first<Full>);

template <class T> void banned(T) = delete;
void banned(int);
template <class T> concept Allowed = requires(T t) { banned(t); };
static_assert(Allowed<int> && !Allowed<float>);

__global__ void run() {
    auto rows = []<class T>(T) {
        if constexpr (requires { T::rows; }) return T::rows; else return -1;
    };
    assert(rows(Full{}) == 8 && rows(2) == -1);
    std::integral auto three = 3;
    assert(sign(three) == -1 && kind(Full{}) == 2);
}
