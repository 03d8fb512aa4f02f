// Folds over assignments and pointers to members, `using enum`, and the constants of <numbers>.
#include <cassert>
#include <numbers>
#include <type_traits>

template <class... T> __device__ void fill(int value, T&... places) { (places = ... = value); }
template <class... T> __device__ int last(T... values) { int x = -1; (x = ... = values); return x; }
template <class... T> __device__ int sum(T... values) { int x = 0; (x += ... += values); return x; }
template <class... T> __device__ void carry(T&... places) { (places += ...); }
template <class... T> __device__ void shift(T&... places) { (... <<= places); }

struct Digits {
    int value = 0;
    __device__ Digits& operator*=(int digit) { value = value * 10 + digit; return *this; }
};
template <class... T> __device__ int number(T... digits) { Digits all; return (all *= ... *= digits).value; }
template <int... N> __device__ int order() { Digits seen; int x; (x = ... = (seen *= N).value); return seen.value; }

struct Node { int value; Node *left, *right; };
template <class... P> __device__ Node* walk(Node* from, P... way) { return (from->*...->*way); }

enum class Colour { red, green = 5, blue };
namespace other { enum class Side : char { near = 1, far }; }
namespace paint {
using enum Colour;
constexpr Colour usual = green;
}
using enum other::Side;
struct Brush {
    using enum Colour;
    Colour colour = blue;
};
static_assert(paint::usual == Colour::green && paint::red == Colour::red && Brush::blue == Colour::blue && (int)far == 2);

constexpr int red = 9;
__device__ int code(Colour colour) {
    switch (colour) {
        using enum Colour;
        case red: return 1;
        case green: return 2;
        default: return (int)blue;
    }
}

static_assert(std::numbers::pi == 3.141592653589793 && std::numbers::pi_v<float> == 3.14159265f);
static_assert(std::numbers::e == 2.718281828459045 && std::numbers::log2e == 1.4426950408889634 && std::numbers::log10e == 0.4342944819032518);
static_assert(std::numbers::inv_pi == 0.3183098861837907 && std::numbers::inv_sqrtpi == 0.5641895835477563);
static_assert(std::numbers::ln2 == 0.6931471805599453 && std::numbers::ln10 == 2.302585092994046);
static_assert(std::numbers::sqrt2 == 1.4142135623730951 && std::numbers::sqrt3 == 1.7320508075688772 && std::numbers::inv_sqrt3 == 0.5773502691896257);
static_assert(std::numbers::egamma == 0.5772156649015329 && std::numbers::phi == 1.618033988749895);
static_assert(std::is_same_v<decltype(std::numbers::ln2_v<float>), const float>);

__global__ void test() {
    int a = 1, b = 2, c = 3;
    carry(a, b, c);
    assert(a == 6 && b == 5 && c == 3);
    fill(2, a, b, c), fill(0);
    shift(a, b, c);
    assert(a == 32 && b == 2 && c == 2);
    assert(last() == -1 && last(4, 5, 6) == 6 && sum(1, 2, 3) == 6 && number(1, 2, 3) == 123 && (order<1, 2, 3>() == 321));

    Node leaf{7}, inner{8, nullptr, &leaf}, root{9, &inner};
    assert(walk(&root, &Node::left, &Node::right)->value == 7 && walk(&root) == &root);

    assert(code(Colour::red) == 1 && code(Brush().colour) == 6 && red == 9);
    using namespace std::numbers;
    assert(sqrt2 * sqrt2 > 1.99);
}
