// What libraries of templates rest on: lookup, deduction, the layout of empty classes, and comparisons.
#include <cassert>
#include <compare>
#include <tuple>
#include <type_traits>
#include <utility>

using std::is_same_v;

namespace lib {
template <auto v> struct Constant {
    static constexpr auto value = v;
    constexpr operator decltype(v)() const { return v; }
};
template <auto a, auto b> constexpr Constant<a + b> operator+(Constant<a>, Constant<b>) { return {}; }
template <auto a, auto b> constexpr Constant<a && b> operator&&(Constant<a>, Constant<b>) { return {}; }
template <char... digits> constexpr Constant<(int)sizeof...(digits)> operator""_digits() { return {}; }
template <class T, T v> constexpr T value_of(Constant<v>) { return v; }
template <class... T> constexpr auto all(T... t) { return (Constant<true>{} && ... && t); }
struct Tag {};
template <class T> constexpr int beside(T) { return 1; }
constexpr int nearer() { return 1; }
}
using lib::Constant;
using lib::operator""_digits;

static_assert(is_same_v<decltype(Constant<1>{} + Constant<2>{}), Constant<3>>);
static_assert(is_same_v<decltype(Constant<1>{} + 2), int>);
static_assert(is_same_v<decltype(lib::all(Constant<true>{}, Constant<false>{})), Constant<false>>);
static_assert(is_same_v<decltype(value_of(Constant<2u>{})), unsigned> && 123_digits == 3);

template <class T> struct Box {};
static_assert(beside(Box<Box<lib::Tag*>>{}) == 1);
namespace outer {
constexpr int nearer() { return 2; }
namespace inner { using namespace lib; static_assert(nearer() == 2); }
}
constexpr int early(long) { return 1; }
constexpr int seen = early(0);
constexpr int early(int) { return 2; }
static_assert(seen == 1 && early(0) == 2);

template <class T> struct Hiding { using Element = char; static constexpr int size = 1; };
constexpr int size = 2;
template <class Element> struct Derived : Hiding<Element> { static constexpr int both = sizeof(Element) + size; };
static_assert(Derived<double>::both == 10);

struct Empty {};
struct Left : Empty {};
struct Right : Empty {};
struct Both : Left, Right {};
struct Leading : Empty { Empty first; int second; };
struct alignas(64) Aligner {};
struct Aligned : Aligner { char byte; };
struct Overlapping { [[no_unique_address]] Empty empty; int value; };
struct Padded : Empty { int word; char byte; };
struct InPadding : Padded { char more; };
static_assert(sizeof(Both) == 2 && std::is_empty_v<Both> && sizeof(Leading) == 8 && sizeof(Aligned) == 64);
static_assert(sizeof(Overlapping) == 4 && sizeof(InPadding) == 8);

struct Shape { int rows, columns; };
template <Shape shape> struct Matrix { static constexpr int size = shape.rows * shape.columns; };
constexpr Shape flipped(Shape shape) { return {shape.columns, shape.rows}; }
static_assert(is_same_v<Matrix<Shape{2, 3}>, Matrix<flipped({3, 2})>> && Matrix<Shape{2, 3}>::size == 6);

template <class A, class B> struct Two { A a; B b; };
template <class T, int N> struct View { T* first; constexpr View(T* first) : first(first) {} };
template <class T> View(T*) -> View<T, 32>;
static_assert(is_same_v<decltype(Two{1, 2.0}), Two<int, double>> && is_same_v<decltype(View((int*)0)), View<int, 32>>);

struct Pair { int low, high; template <size_t I> constexpr auto get() const { if constexpr (I) return low; else return 0.5 * high; } };
template <> struct std::tuple_size<Pair> : std::integral_constant<size_t, 2> {};
template <size_t I> struct std::tuple_element<I, Pair> : std::conditional<I == 1, int, double> {};

struct Version { int major, minor[2]; constexpr auto operator<=>(const Version&) const = default; };
struct Meters { int value; constexpr bool operator==(int other) const { return value == other; } };
static_assert(Version{1, {2, 3}} < Version{1, {3, 0}} && Version{1, {2, 3}} == Version{1, {2, 3}});
static_assert(Meters{1} != 2 && 1 == Meters{1} && (1 <=> 2) < 0 && (2.0 <=> 1.0) == std::partial_ordering::greater);

struct Handle {
    constexpr int kind() & { return 1; }
    constexpr int kind() && { return 2; }
    void quiet() noexcept;
    void loud();
};
static_assert(Handle{}.kind() == 2 && noexcept(Handle{}.quiet()) && !noexcept(Handle{}.loud()));
static_assert(std::is_constructible_v<View<int, 1>, int*> && !std::is_default_constructible_v<View<int, 1>>);
static_assert(is_same_v<std::make_index_sequence<3>, std::index_sequence<0, 1, 2>> && std::make_index_sequence<700>::size() == 700);
enum class Small : short {};
static_assert(is_same_v<std::underlying_type_t<Small>, short>);

template <class T> constexpr decltype(auto) forwarded(T&& value) { return static_cast<T&&>(value); }
template <class... F> struct Overloaded : F... { constexpr Overloaded(F... f) : F(f)... {} using F::operator()...; };
template <int... I> constexpr int sum_of_calls() { return ([] { return I; }() + ...); }
constexpr int same(int n) { return n; }
template <int (*f)(int)> constexpr int applied = (f == nullptr ? same : f)(3) + (f ? 10 : 0);
static_assert(applied<nullptr> == 3 && applied<same> == 13);
consteval int square(int n) { return n * n; }
static_assert(is_same_v<decltype(forwarded(1)), int&&> && sum_of_calls<1, 2, 4>() == 7);

static const __device__ Empty nothing;
__device__ int seven(const Empty&) { return 7; }

__global__ void run() {
    assert(seven(nothing) == 7);
    auto [half, low] = Pair{3, 5};
    static_assert(is_same_v<decltype(half), double> && is_same_v<decltype((low)), int&>);
    assert(half == 2.5 && low == 3);
    auto [first, second] = std::make_tuple(1, 2.0f);
    assert(first + second == 3 && square(4) == 16);
    Overloaded pick{[](int) { return 1; }, [](float) { return 2; }};
    assert(pick(0) == 1 && pick(0.0f) == 2);
    Handle handle;
    assert((handle.kind() == 1 && Version{low, {}} > Version{2, {}}));
}
