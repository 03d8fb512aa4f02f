#include <array>
#include <cassert>
#include <tuple>
#include <type_traits>
#include <utility>

template <int A, int... Rest> __device__ int between(int first, decltype(Rest)... middle, int last) {
    return first + (0 + ... + middle) * 10 + last * 100;
}
template <class T = short> struct Defaulted {
    T value;
    __device__ Defaulted(T start = 3) : value(start) {}
};

template <auto V> struct Number {};
template <class T> struct Counted { static constexpr int value = 0; };
template <int N> struct Counted<Number<N>> { static constexpr int value = 1; };
template <class... T> struct Counted<std::pair<std::tuple<T...>, std::tuple<T...>>> { static constexpr int value = 2; };
static_assert(Counted<Number<1>>::value == 1 && Counted<std::pair<std::tuple<int>, std::tuple<int>>>::value == 2);
static_assert(Counted<std::pair<std::tuple<int>, std::tuple<char>>>::value == 0);
template <class T, class = void> struct Referable : std::false_type {};
template <class T> struct Referable<T, std::void_t<T&>> : std::true_type {};
static_assert(Referable<int>::value && !Referable<void>::value);
static_assert(std::is_same_v<std::remove_cv_t<const volatile int[2]>, int[2]> && std::is_same_v<std::remove_const_t<const int&>, const int&>);
static_assert(std::is_integral_v<const bool> && !std::is_integral_v<int&> && std::is_empty_v<Number<1>> && !std::is_empty_v<int>);

// A template is passed over only where another fits as well as any could, and is the more specialised.
template <class T> struct Held {};
struct HeldInt : Held<int> {};
struct Loose { operator Held<char>() const; };
template <class T> Number<1> pick(Held<T>&);
template <class T> Number<2> pick(const Held<T>&);
template <class T> Number<3> pick(T&&);
template <class T> Number<4> pick(Held<T*>&);
template <class T> Number<5> given(Held<T>);
template <class A> using Picked = decltype(pick(std::declval<A>()));
static_assert(std::is_same_v<Picked<Held<int>&>, Number<1>> && std::is_same_v<Picked<const Held<int>&>, Number<2>>);
static_assert(std::is_same_v<Picked<Held<int>>, Number<3>> && std::is_same_v<Picked<HeldInt&>, Number<3>>);
static_assert(std::is_same_v<Picked<Held<int*>&>, Number<4>> && std::is_same_v<decltype(given(HeldInt())), Number<5>>);
static_assert(std::is_same_v<decltype(given<char>(Loose())), Number<5>>);

template <int N> struct Fibonacci { static const int value = Fibonacci<N - 1>::value + Fibonacci<N - 2>::value; };
template <> struct Fibonacci<1> { enum { value = 1 }; };
template <> struct Fibonacci<0> { enum { value = 0 }; };

template <class T, class U = T> struct Kind { static constexpr int value = 0; };
template <class T, class U> struct Kind<T*, U> { static constexpr int value = 1; };
template <class T> struct Kind<T*, T*> { static constexpr int value = 2; };
template <class T, int N> struct Kind<T[N], int> { static constexpr int value = N; };
template <class T> struct Kind<const T, int> { static constexpr int value = -1; };

template <class T> __device__ int which(T) { return 0; }
template <class T> __device__ int which(T*) { return 1; }
template <> __device__ int which<char>(char) { return 2; }
__device__ int which(double) { return 3; }
template <class T, int N> __device__ constexpr int length(const T (&)[N]) { return N; }

template <class T> __device__ typename std::enable_if<std::is_integral<T>::value, int>::type sort(T) { return 1; }
template <class T> __device__ typename std::enable_if<!std::is_integral<T>::value, int>::type sort(T) { return 2; }
template <class T, std::enable_if_t<sizeof(T) == 4, int> = 0> __device__ int width() { return 4; }
template <class T, std::enable_if_t<sizeof(T) != 4, int> = 0> __device__ int width() { return 0; }
template <class T, class = void> struct HasSize : std::false_type {};
template <class T> struct HasSize<T, std::void_t<decltype(std::declval<T>().size())>> : std::true_type {};
template <class T> __device__ auto first(const T& t, int) -> decltype(t.x) { return t.x; }
template <class T> __device__ int first(const T&, ...) { return -1; }

__device__ int add() { return 0; }
template <class T, class... Rest> __device__ int add(T head, Rest... rest) { return head + add(rest...); }
template <class... T> __device__ auto subtract(T... all) { return (all - ...) * 100 + (20 - ... - all); }
template <class... T> __device__ int forward(T&&... all) { return add(std::forward<T>(all)..., (int)sizeof...(T)); }
template <std::size_t... I> __device__ int squares(std::index_sequence<I...>) { int all[] = {int(I * I)...}; return all[3]; }
template <class... T> struct List { static constexpr int bytes = (0 + ... + sizeof(T)); };
template <class L> struct Head;
template <class T, class... Rest> struct Head<List<T, Rest...>> { using type = T; };
template <class T> constexpr T half_of = T(5) / 2;
template <> constexpr int half_of<char> = 9;

template <class T, int N> struct Stack {
    T items[N];
    int count = 0;
    static const int limit;
    __device__ void push(T item);
    template <class U> __device__ U top() const;
};
template <class T, int N> const int Stack<T, N>::limit = N;
template <class V, int M> __device__ void Stack<V, M>::push(V item) { items[count++] = item; }
template <> __device__ void Stack<char, 1>::push(char) { count = 99; }
template <class T, int N> template <class U> __device__ U Stack<T, N>::top() const { return U(items[count - 1]); }
template <class T> using Four = Stack<T, 4>;
template <template <class, int> class C, class T> __device__ int room() { return sizeof(C<T, 2>); }
template <class T, int N> __device__ int capacity(const Stack<T, N>&) { return N; }
struct Derived : Four<int> {};

template <class Self> struct Base { __device__ int call() { return static_cast<Self*>(this)->answer(); } };
template <int N> struct Leaf : Base<Leaf<N>> { __device__ int answer() { return N; } };
template <class T> struct Box { T value; __device__ Box(T value) : value(value) {} };

__device__ int negate(int x) { return -x; }
template <int K> __device__ int scale(int x) { return K * x; }
template <int (*F)(int)> __device__ int apply(int x) { return F(x); }
template <auto V> __device__ auto same() { return V; }
template <int N> __device__ int unrolled() { if constexpr (N == 0) return 0; else return N + unrolled<N - 1>(); }

template <class T> __device__ int dot(T, T) { return 1; }
template <class T> __device__ int dot(const Box<T>&, const Box<T>&) { return 2; }
template <class T> __device__ int hold(T&&) { return 1; }
template <class T> __device__ int hold(const T&) { return 2; }

template <bool, class T = int> struct Only;
template <class T> struct Only<true, T> { using type = T; };
template <int N> __device__ typename Only<N == 1>::type only() { return 1; }
template <int N> __device__ typename Only<N != 1>::type only() { return 2; }

struct Has { int x; };

template <class T> __device__ T from_int(int n) { return n; }
template <> __device__ float from_int(int n) { return n + 0.5f; }

__global__ void test() {
    assert(Fibonacci<10>::value == 55);
    assert((Kind<int>::value == 0 && Kind<int*, int>::value == 1 && Kind<int*>::value == 2));
    assert((Kind<char[7], int>::value == 7 && Kind<const float, int>::value == -1));
    int values[5] = {};
    assert(which(1) == 0 && which(values) == 1 && which('a') == 2 && which(1.0) == 3 && length(values) == 5);

    assert(sort(1) == 1 && sort(1.0) == 2 && width<float>() == 4 && width<char>() == 0);
    assert((HasSize<std::array<int, 2>>::value && !HasSize<int>::value));
    assert(first(Has{4}, 0) == 4 && first(1, 0) == -1 && only<3>() == 2);

    assert(add(1, 2, 3) == 6 && subtract(5, 3, 1) == 311 && forward(values[0], 5) == 7 && forward() == 0);
    assert(squares(std::make_index_sequence<4>{}) == 9);
    assert((List<int, char>::bytes == 5 && List<>::bytes == 0 && sizeof(Head<List<short, int>>::type) == 2));
    assert(half_of<int> == 2 && half_of<float> == 2.5f && half_of<char> == 9);

    assert(from_int<int>(1) == 1 && from_int<float>(1) == 1.5f);

    Four<float> stack;
    stack.push(2.5f);
    Stack<char, 1> special;
    special.push(0);
    assert(stack.top<int>() == 2 && special.count == 99 && Four<float>::limit == 4);
    assert((room<Stack, double>() == 24 && capacity(Derived{}) == 4 && Leaf<6>().call() == 6));
    Box box(1.5);
    const Box<double>& fixed = box;
    assert(sizeof(box) == 8 && box.value == 1.5 && dot(box, box) == 2 && hold(box) == 1 && hold(fixed) == 2);
    assert(apply<negate>(2) == -2 && apply<scale<3>>(2) == 6 && sizeof(same<'a'>()) == 1 && unrolled<4>() == 10);

    std::array<int, 3> array = {1, 2, 3};
    auto [low, high] = std::make_pair(array[0], array.back());
    auto tuple = std::make_tuple(1, 2.5f);
    auto [whole, part] = tuple;
    assert(low == 1 && high == 3 && std::get<1>(tuple) == 2.5f && whole == 1 && part == 2.5f);
    Defaulted defaulted;
    assert((between<0>(1, 2) == 201 && between<0, 0, 0>(1, 2, 3, 4) == 451 && sizeof(defaulted) == 2 && defaulted.value == 3));
    decltype(low + 1.0f) mixed = 0.5;
    assert((std::is_same_v<decltype(mixed), float> && std::is_same_v<decltype(values[0]), int&>));
}

// A template that is only declared is another one if a pack stands in place of a parameter.
template <class... X> char measured(X...);
template <class X> long long measured(X);
static_assert(sizeof(measured(1)) == 8 && sizeof(measured(1, 2)) == 1);
