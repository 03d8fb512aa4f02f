// The concepts and the comparisons of C++20, in std and cuda::std.

namespace std {
template <class T, class U> concept __same_one_way = is_same_v<T, U>;
template <class T, class U> concept same_as = __same_one_way<T, U> && __same_one_way<U, T>;
template <class T, class U> concept convertible_to = is_convertible_v<T, U>;
template <class T, class B> concept derived_from = is_base_of_v<B, T>;
template <class T> concept integral = is_integral_v<T>;
template <class T> concept signed_integral = integral<T> && is_signed_v<T>;
template <class T> concept unsigned_integral = integral<T> && !is_signed_v<T>;
template <class T> concept floating_point = is_floating_point_v<T>;
template <class T, class... A> concept constructible_from = is_constructible_v<T, A...>;
template <class T> concept default_initializable = constructible_from<T>;
template <class T> concept move_constructible = constructible_from<T, T>;
template <class T> concept copy_constructible = move_constructible<T> && constructible_from<T, const T&>;
template <class T, class U> concept assignable_from = is_assignable_v<T, U>;
template <class T> concept copyable = copy_constructible<T> && assignable_from<T&, const T&>;
template <class T> concept equality_comparable = requires(const T& a) { a == a; a != a; };
template <class T> concept totally_ordered = equality_comparable<T> && requires(const T& a) { a < a; a <= a; };
template <class F, class... A> concept invocable = requires { declval<F>()(declval<A>()...); };
template <class F, class... A> concept predicate = invocable<F, A...> && convertible_to<invoke_result_t<F, A...>, bool>;
template <class F, class... A> constexpr bool is_invocable_v = invocable<F, A...>;
template <class F, class... A> struct is_invocable : bool_constant<invocable<F, A...>> {};

// One class stands for all three kinds of order. Its sign is 2 where there is none, as with a NaN.
struct strong_ordering {
    signed char __sign;
    static const strong_ordering less, equal, equivalent, greater, unordered;
    constexpr bool operator==(strong_ordering other) const { return __sign == other.__sign; }
    constexpr bool operator==(int) const { return __sign == 0; }
    constexpr bool operator<(int) const { return __sign == -1; }
    constexpr bool operator>(int) const { return __sign == 1; }
    constexpr bool operator<=(int) const { return __sign <= 0; }
    constexpr bool operator>=(int) const { return __sign == 0 || __sign == 1; }
    constexpr strong_ordering operator<=>(int) const { return *this; }
};
typedef strong_ordering weak_ordering, partial_ordering;
template <class A, class B> constexpr strong_ordering __order(A a, B b) { return {(signed char)(a < b ? -1 : b < a ? 1 : a == b ? 0 : 2)}; }
constexpr strong_ordering __first_difference(strong_ordering a, strong_ordering b) { return a.__sign != 0 ? a : b; }

// each $N=$S: less=-1, equal=0, equivalent=0, greater=1, unordered=2
constexpr strong_ordering strong_ordering::$N = {$S};

}
