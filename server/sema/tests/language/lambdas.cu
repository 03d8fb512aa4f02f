#include <cassert>
#include <type_traits>
#include <utility>

template <class F> __device__ int twice(F f, int x) { return f(f(x)); }
template <class F, int... I> __device__ void each(F&& f, std::integer_sequence<int, I...>) {
    (f(std::integral_constant<int, I>{}), ...);
}
template <class... T> __device__ int captured(T... all) { return [=] { return (all + ...); }(); }

struct Counter {
    int count;
    __device__ int step() { return 2; }
    __device__ void run() {
        auto bump = [=] { count += step(); };
        bump();
        [this] { this->count++; }();
        [*this]() mutable { count = 0; }();
    }
};

struct Two { int a, b; };

__global__ void test() {
    int base = 1;
    const int fixed = 4;
    int values[2] = {5, 6};
    auto by_value = [=](int x) { return x + base + values[1]; };
    auto by_reference = [&](int x) { return x + base; };
    base = 10;
    values[1] = 0;
    assert(twice(by_value, 0) == 14 && twice(by_reference, 0) == 20);

    auto counter = [calls = base + 1]() mutable { return calls++; };
    assert(counter() == 11 && counter() == 12);
    auto sized = [] { char bytes[fixed]; return sizeof(bytes) + fixed; };
    assert(sized() == 8);

    auto nested = [&](int a) { return [&, a](int b) { return a + b + base; }(2); };
    auto generic = [](auto a, const auto& b) { return a + b; };
    auto many = [](auto... all) { return (1 * ... * all); };
    assert(nested(1) == 13 && generic(1, 0.5) == 1.5 && many(2, 3) == 6 && captured(1, 2, 3) == 6);

    int sum = 0;
    each([&](auto i) { char bytes[i + 1]; sum += sizeof(bytes) * decltype(i)::value; }, std::make_integer_sequence<int, 3>{});
    assert(sum == 8);

    auto element = [&](int i) -> int& { return values[i]; };
    element(1) = 7;
    auto make = [](int a) { return Two{a, a + 1}; };
    int (*plain)(int) = [](int x) { return x + 1; };
    assert(values[1] == 7 && make(3).b == 4 && plain(1) == 2);

    constexpr auto square = [](int x) { return x * x; };
    constexpr int nine = [] { return 3 * 3; }();
    char bytes[square(2) + nine];
    Counter object{1};
    object.run();
    assert(sizeof(bytes) == 13 && square(base) == 100 && object.count == 4);
}
