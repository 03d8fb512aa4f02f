// Type traits, in std and cuda::std.

namespace std {
template <class T, T V> struct integral_constant {
    static constexpr T value = V;
    typedef T value_type;
    typedef integral_constant type;
    constexpr operator T() const { return V; }
    constexpr T operator()() const { return V; }
};
template <bool V> using bool_constant = integral_constant<bool, V>;
typedef integral_constant<bool, true> true_type;
typedef integral_constant<bool, false> false_type;
template <class...> using void_t = void;
template <class T> T&& declval();

// `sema` gives these two their meaning.
template <class T> using __underlying_type = void;
template <unsigned long I, class... T> using __type_pack_element = void;

template <bool C, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { typedef T type; };
template <bool C, class T = void> using enable_if_t = typename enable_if<C, T>::type;
template <bool C, class T, class F> struct conditional { typedef T type; };
template <class T, class F> struct conditional<false, T, F> { typedef F type; };
template <bool C, class T, class F> using conditional_t = typename conditional<C, T, F>::type;

// each $F: type_identity, remove_const, remove_volatile, remove_reference, remove_pointer, remove_extent,
//   make_signed, make_unsigned
template <class T> struct $F { typedef T type; };

// each $F=$P: remove_const=const T, remove_volatile=volatile T, remove_reference=T&, remove_reference=T&&,
//   remove_pointer=T*, remove_pointer=T* const
template <class T> struct $F<$P> { typedef T type; };

template <class T, unsigned long N> struct remove_extent<T[N]> { typedef T type; };
template <class T> struct remove_cv { typedef typename remove_const<typename remove_volatile<T>::type>::type type; };
template <class T> struct remove_cvref { typedef typename remove_cv<typename remove_reference<T>::type>::type type; };
template <class T> struct __decayed { typedef typename remove_cv<T>::type type; };
template <class T, unsigned long N> struct __decayed<T[N]> { typedef T* type; };
template <class T> struct __decayed<T[]> { typedef T* type; };
template <class R, class... A> struct __decayed<R(A...)> { typedef R (*type)(A...); };
template <class T> struct decay { typedef typename __decayed<typename remove_reference<T>::type>::type type; };
template <class T> struct remove_all_extents { typedef T type; };
template <class T, unsigned long N> struct remove_all_extents<T[N]> : remove_all_extents<T> {};
template <class T> struct add_volatile { typedef volatile T type; };
template <class T> struct add_cv { typedef const volatile T type; };
template <class T> struct add_rvalue_reference { typedef T&& type; };
template <class T> struct add_const { typedef const T type; };
template <class T> struct add_pointer { typedef typename remove_reference<T>::type* type; };
template <class T> struct add_lvalue_reference { typedef T& type; };
template <class T> struct underlying_type { typedef __underlying_type(T) type; };

// each $T: char, short, int, long, long long
template <> struct make_unsigned<$T> { typedef unsigned $T type; };
template <> struct make_signed<unsigned $T> { typedef signed $T type; };

template <> struct make_unsigned<signed char> { typedef unsigned char type; };
template <> struct make_signed<char> { typedef signed char type; };
template <class T> struct make_unsigned<const T> { typedef const typename make_unsigned<T>::type type; };
template <class T> struct make_signed<const T> { typedef const typename make_signed<T>::type type; };

// each $F: type_identity, remove_const, remove_volatile, remove_reference, remove_pointer, remove_extent,
//   make_signed, make_unsigned, remove_cv, remove_cvref, decay, add_const, add_pointer, add_lvalue_reference,
//   underlying_type, remove_all_extents, add_volatile, add_cv, add_rvalue_reference
template <class T> using $F_t = typename $F<T>::type;

template <class... T> struct common_type {};
template <class T> struct common_type<T> : decay<T> {};
template <class T, class U> struct common_type<T, U> : decay<decltype(true ? declval<decay_t<T>>() : declval<decay_t<U>>())> {};
template <class T, class U, class V, class... R> struct common_type<T, U, V, R...> : common_type<typename common_type<T, U>::type, V, R...> {};
template <class... T> using common_type_t = typename common_type<T...>::type;
template <class F, class... A> using invoke_result_t = decltype(declval<F>()(declval<A>()...));
template <class Valid, class F, class... A> struct __invoked {};
template <class F, class... A> struct __invoked<void_t<invoke_result_t<F, A...>>, F, A...> { typedef invoke_result_t<F, A...> type; };
template <class F, class... A> struct invoke_result : __invoked<void, F, A...> {};

template <class T, class U> struct is_same : false_type {};
template <class T> struct is_same<T, T> : true_type {};
template <class T, class U> constexpr bool is_same_v = __is_same(T, U);

// each $F=$P: is_const=const T, is_volatile=volatile T, is_lvalue_reference=T&, is_rvalue_reference=T&&,
//   __pointer=T*
template <class T> struct $F : false_type {};
template <class T> struct $F<$P> : true_type {};

template <class T> struct is_array : false_type {};
template <class T, unsigned long N> struct is_array<T[N]> : true_type {};
template <class T, unsigned I = 0> struct extent : integral_constant<unsigned long, 0> {};
template <class T, unsigned long N, unsigned I> struct extent<T[N], I> : integral_constant<unsigned long, I == 0 ? N : extent<T, I - 1>::value> {};
template <class T, unsigned I = 0> constexpr unsigned long extent_v = extent<T, I>::value;
template <class T> struct rank : integral_constant<unsigned long, 0> {};
template <class T, unsigned long N> struct rank<T[N]> : integral_constant<unsigned long, 1 + rank<T>::value> {};
template <class T> constexpr unsigned long rank_v = rank<T>::value;
template <class T> struct alignment_of : integral_constant<unsigned long, alignof(T)> {};
template <class T> constexpr unsigned long alignment_of_v = alignof(T);

template <size_t Bytes, size_t Align = 16> struct aligned_storage { struct alignas(Align) type { unsigned char __bytes[Bytes]; }; };
template <size_t Bytes, size_t Align = 16> using aligned_storage_t = typename aligned_storage<Bytes, Align>::type;

template <class T> struct __void : is_same<T, void> {};

// 1 for signed integers, 2 for unsigned ones and 3 for floats.
template <class T> struct __number { static constexpr int kind = 0; };

// each $T=$K: char=1, signed char=1, short=1, int=1, long=1, long long=1, bool=2, unsigned char=2,
//   unsigned short=2, unsigned=2, unsigned long=2, unsigned long long=2, float=3, double=3, long double=3
template <> struct __number<$T> { static constexpr int kind = $K; };

// each $F=$E: is_integral=1 << __number<remove_cv_t<T>>::kind & 6, is_floating_point=__number<remove_cv_t<T>>::kind == 3,
//   is_arithmetic=__number<remove_cv_t<T>>::kind != 0, is_signed=__number<remove_cv_t<T>>::kind & 1,
//   is_unsigned=__number<remove_cv_t<T>>::kind == 2, is_pointer=__pointer<remove_cv_t<T>>::value,
//   is_reference=is_lvalue_reference<T>::value || is_rvalue_reference<T>::value, is_void=__void<remove_cv_t<T>>::value,
//   is_enum=__is_enum(T), is_class=__is_class(T), is_union=__is_union(T), is_empty=__is_empty(T),
//   is_scalar=is_arithmetic<T>::value || is_pointer<T>::value || __is_enum(T),
//   is_trivially_copyable=__is_trivially_copyable(T), is_trivial=__is_trivial(T), is_pod=__is_pod(T),
//   is_standard_layout=__is_standard_layout(T), is_aggregate=__is_aggregate(T), is_function=__is_function(T),
//   is_polymorphic=__is_polymorphic(T), is_member_pointer=__is_member_pointer(T),
//   is_null_pointer=__is_same(remove_cv_t<T>,decltype(nullptr)),
//   is_fundamental=is_arithmetic<T>::value || is_void<T>::value || is_null_pointer<T>::value,
//   is_object=!is_reference<T>::value && !is_void<T>::value && !__is_function(T),
//   is_default_constructible=__is_constructible(T), is_copy_constructible=__is_constructible(T,const T&),
//   is_move_constructible=__is_constructible(T,T), is_copy_assignable=__is_assignable(T&,const T&),
//   is_trivially_destructible=__is_trivially_copyable(T), is_trivially_default_constructible=__is_trivial(T)
template <class T> constexpr bool $F_v = (bool)($E);
template <class T> struct $F : integral_constant<bool, $F_v<T>> {};

// each $F: is_const, is_volatile, is_array, is_lvalue_reference, is_rvalue_reference
template <class T> constexpr bool $F_v = $F<T>::value;

template <class T, class... A> constexpr bool is_constructible_v = __is_constructible(T, A...);
template <class T, class... A> struct is_constructible : integral_constant<bool, is_constructible_v<T, A...>> {};
constexpr bool is_constant_evaluated() { return false; }

// each $F: is_base_of, is_convertible, is_assignable
template <class T, class U> constexpr bool $F_v = __$F(T, U);
template <class T, class U> struct $F : integral_constant<bool, $F_v<T, U>> {};

// each $F=$V: conjunction=true, disjunction=false
template <class... T> struct $F : integral_constant<bool, $V> {};
template <class T> struct $F<T> : T {};
template <class T, class U, class... R> struct $F<T, U, R...> : conditional_t<(bool)T::value == $V, $F<U, R...>, T> {};
template <class... T> constexpr bool $F_v = $F<T...>::value;

template <class T> struct negation : integral_constant<bool, !T::value> {};
template <class T> constexpr bool negation_v = !T::value;

template <class T, T... I> struct integer_sequence {
    typedef T value_type;
    static constexpr unsigned long size() { return sizeof...(I); }
};
template <unsigned long... I> using index_sequence = integer_sequence<unsigned long, I...>;
template <class S> struct __doubled;
template <class T, T... I> struct __doubled<integer_sequence<T, I...>> {
    typedef integer_sequence<T, I..., (T)(sizeof...(I) + I)...> even;
    typedef integer_sequence<T, I..., (T)(sizeof...(I) + I)..., (T)(2 * sizeof...(I))> odd;
};
template <class T, int N, int Rest = N % 2> struct __count { typedef typename __doubled<typename __count<T, N / 2>::type>::odd type; };
template <class T, int N> struct __count<T, N, 0> { typedef typename __doubled<typename __count<T, N / 2>::type>::even type; };
template <class T> struct __count<T, 0, 0> { typedef integer_sequence<T> type; };
template <class T, T N> using make_integer_sequence = typename __count<T, N>::type;
template <unsigned long N> using make_index_sequence = typename __count<unsigned long, N>::type;
template <class... T> using index_sequence_for = make_index_sequence<sizeof...(T)>;

enum float_round_style { round_indeterminate = -1, round_toward_zero, round_to_nearest, round_toward_infinity, round_toward_neg_infinity };
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };

template <class T> struct numeric_limits {
    static constexpr bool is_specialized = true, is_integer = true, has_infinity = false, has_quiet_NaN = false;
    static constexpr bool is_signed = (T)-1 < (T)0;
    static constexpr int digits = 8 * sizeof(T) - is_signed;
    static constexpr T max() { return (T)(~0ull >> (64 - digits)); }
    static constexpr T min() { return is_signed ? (T)~max() : (T)0; }
    static constexpr T lowest() { return min(); }
    static constexpr T epsilon() { return 0; }
    static constexpr T infinity() { return 0; }
    static constexpr T quiet_NaN() { return 0; }
};

// each $T=$D=$L=$H=$E: float=24=1.17549435e-38f=3.40282347e+38f=1.19209290e-7f,
//   double=53=2.2250738585072014e-308=1.7976931348623157e+308=2.2204460492503131e-16,
//   __half=11=6.103515625e-5f=65504.0f=9.765625e-4f, __nv_bfloat16=8=1.17549435e-38f=3.38953139e+38f=7.8125e-3f
template <> struct numeric_limits<$T> {
    static constexpr bool is_specialized = true, is_integer = false, has_infinity = true, has_quiet_NaN = true;
    static constexpr bool is_signed = true;
    static constexpr int digits = $D;
    static constexpr $T max() { return $H; }
    static constexpr $T min() { return $L; }
    static constexpr $T lowest() { return -$H; }
    static constexpr $T epsilon() { return $E; }
    static constexpr $T denorm_min() { return $L * $E; }
    static constexpr $T infinity() { return __cudalint_bitcast(0.0f, 0x7f800000); }
    static constexpr $T quiet_NaN() { return __cudalint_bitcast(0.0f, 0x7fc00000); }
};

}

namespace cuda {
namespace std = ::std;
}
