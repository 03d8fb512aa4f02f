// Views with several dimensions, in std and cuda::std.
// Each axis is a template argument or a constant, so that no size is read by an index that would keep a view in memory.

namespace std {
constexpr size_t dynamic_extent = (size_t)-1;

template <class I, size_t N> struct __numbers { I __all[N] = {}; };
template <class I> struct __numbers<I, 0> {};

template <class I, size_t... E> struct extents : __numbers<I, (0 + ... + (E == dynamic_extent))> {
    typedef I index_type;
    typedef make_unsigned_t<I> size_type;
    typedef size_t rank_type;
    typedef make_index_sequence<sizeof...(E)> __axes;
    static constexpr size_t rank() { return sizeof...(E); }
    static constexpr size_t rank_dynamic() { return (0 + ... + (E == dynamic_extent)); }
    static constexpr size_t static_extent(size_t r) { size_t k = 0, found = 0; ((found = k++ == r ? E : found), ...); return found; }
    static constexpr size_t __dynamic_before(size_t r) { size_t k = 0, count = 0; ((count += k++ < r && E == dynamic_extent), ...); return count; }

    constexpr extents() = default;
    template <class... J> requires (is_convertible_v<J, I> && ...) && (sizeof...(J) == rank() || sizeof...(J) == rank_dynamic())
    constexpr explicit extents(J... sizes) { __take(make_index_sequence<sizeof...(J)>(), sizes...); }
    template <class J, size_t N> constexpr extents(const array<J, N>& sizes) { __take_array(make_index_sequence<N>(), sizes); }
    template <class J, size_t... F> requires (sizeof...(F) == sizeof...(E))
    constexpr extents(const extents<J, F...>& other) { __take_extents(__axes(), other); }

    template <size_t K, size_t Given> constexpr void __set(I size) {
        if constexpr (Given != rank()) this->__all[K] = size;
        else if constexpr (static_extent(K) == dynamic_extent) this->__all[integral_constant<size_t, __dynamic_before(K)>::value] = size;
    }
    template <size_t... K, class... J> constexpr void __take(index_sequence<K...>, J... sizes) { (__set<K, sizeof...(K)>((I)sizes), ...); }
    template <size_t... K, class A> constexpr void __take_array(index_sequence<K...> axes, const A& sizes) { __take(axes, sizes[K]...); }
    template <size_t... K, class X> constexpr void __take_extents(index_sequence<K...> axes, const X& other) { __take(axes, other.template __at<K>()...); }

    template <size_t K> constexpr I __at() const {
        if constexpr (static_extent(K) == dynamic_extent) return this->__all[integral_constant<size_t, __dynamic_before(K)>::value];
        else return (I)integral_constant<size_t, static_extent(K)>::value;
    }
    template <size_t... K> constexpr I __product(size_t from, size_t to, index_sequence<K...>) const {
        return (I)(1 * ... * (from <= K && K < to ? __at<K>() : 1));
    }
    constexpr I __product(size_t from, size_t to) const { return __product(from, to, __axes()); }
    constexpr I extent(size_t r) const { return __product(r, r + 1); }
    template <class X, size_t... K> constexpr bool __equals(const X& other, index_sequence<K...>) const { return ((__at<K>() == other.extent(K)) && ...); }
    template <class J, size_t... F> constexpr bool operator==(const extents<J, F...>& other) const { return sizeof...(F) == rank() && __equals(other, __axes()); }
};
template <class T> constexpr size_t __dynamic_for = dynamic_extent;
template <class... J> extents(J...) -> extents<size_t, __dynamic_for<J>...>;
template <class I, size_t N, size_t... E> struct __all_dynamic : __all_dynamic<I, N - 1, dynamic_extent, E...> {};
template <class I, size_t... E> struct __all_dynamic<I, 0, E...> { typedef extents<I, E...> type; };
template <class I, size_t N> using dextents = typename __all_dynamic<I, N>::type;
template <size_t N, class I = size_t> using dims = dextents<I, N>;

// The axes that change faster than the axis `r` are those from $A up to $B.
// each $L=$A=$B: layout_right=r + 1=X::rank(), layout_left=0=r
struct $L {
    template <class X> struct mapping {
        typedef X extents_type;
        typedef typename X::index_type index_type;
        typedef typename X::size_type size_type;
        typedef size_t rank_type;
        typedef $L layout_type;
        [[no_unique_address]] X __extents;
        constexpr mapping() = default;
        constexpr mapping(const X& sizes) : __extents(sizes) {}
        template <class Y> constexpr mapping(const mapping<Y>& other) : __extents(other.__extents) {}
        constexpr const X& extents() const { return __extents; }
        constexpr index_type required_span_size() const { return __extents.__product(0, X::rank()); }
        constexpr index_type stride(size_t r) const { return __extents.__product($A, $B); }
        template <size_t... K, class... J> constexpr index_type __offset(index_sequence<K...>, J... at) const { return (0 + ... + ((index_type)at * stride(K))); }
        template <class... J> requires (sizeof...(J) == X::rank())
        constexpr index_type operator()(J... at) const { return __offset(typename X::__axes(), at...); }
        static constexpr bool is_unique() { return true; }
        static constexpr bool is_exhaustive() { return true; }
        static constexpr bool is_strided() { return true; }
    };
};

struct layout_stride {
    template <class X> struct mapping {
        typedef X extents_type;
        typedef typename X::index_type index_type;
        typedef typename X::size_type size_type;
        typedef size_t rank_type;
        typedef layout_stride layout_type;
        [[no_unique_address]] X __extents;
        [[no_unique_address]] __numbers<index_type, X::rank()> __strides;
        constexpr mapping() : mapping(layout_right::mapping<X>()) {}
        template <class J> constexpr mapping(const X& sizes, const array<J, X::rank()>& steps) : __extents(sizes) { __take(steps, typename X::__axes()); }
        template <class M> requires requires(const M& other) { other.stride(0); other.required_span_size(); }
        constexpr mapping(const M& other) : __extents(other.extents()) { __copy(other, typename X::__axes()); }
        template <class A, size_t... K> constexpr void __take(const A& steps, index_sequence<K...>) { ((__strides.__all[K] = steps[K]), ...); }
        template <class M, size_t... K> constexpr void __copy(const M& other, index_sequence<K...>) { ((__strides.__all[K] = other.stride(K)), ...); }
        constexpr const X& extents() const { return __extents; }
        constexpr index_type stride(size_t r) const { return __strides.__all[r]; }
        template <size_t... K> constexpr array<index_type, X::rank()> __list(index_sequence<K...>) const { return {stride(K)...}; }
        constexpr array<index_type, X::rank()> strides() const { return __list(typename X::__axes()); }
        template <size_t... K, class... J> constexpr index_type __offset(index_sequence<K...>, J... at) const { return (0 + ... + ((index_type)at * stride(K))); }
        template <class... J> requires (sizeof...(J) == X::rank())
        constexpr index_type operator()(J... at) const { return __offset(typename X::__axes(), at...); }
        template <size_t... K> constexpr index_type __last(index_sequence<K...> axes) const { return __offset(axes, __extents.extent(K) - 1 ...); }
        constexpr index_type required_span_size() const { return __extents.__product(0, X::rank()) == 0 ? 0 : __last(typename X::__axes()) + 1; }
        static constexpr bool is_unique() { return true; }
        constexpr bool is_exhaustive() const { return required_span_size() == __extents.__product(0, X::rank()); }
        static constexpr bool is_strided() { return true; }
    };
};

template <class T> struct default_accessor {
    typedef default_accessor offset_policy;
    typedef T element_type;
    typedef T& reference;
    typedef T* data_handle_type;
    constexpr default_accessor() = default;
    template <class U> constexpr default_accessor(default_accessor<U>) {}
    constexpr T& access(T* data, size_t at) const { return data[at]; }
    constexpr T* offset(T* data, size_t at) const { return data + at; }
};

template <class T, class X, class L = layout_right, class A = default_accessor<T>> struct mdspan {
    typedef X extents_type;
    typedef L layout_type;
    typedef A accessor_type;
    typedef typename L::template mapping<X> mapping_type;
    typedef T element_type;
    typedef remove_cv_t<T> value_type;
    typedef typename X::index_type index_type;
    typedef typename X::size_type size_type;
    typedef size_t rank_type;
    typedef typename A::data_handle_type data_handle_type;
    typedef typename A::reference reference;
    data_handle_type __data;
    [[no_unique_address]] mapping_type __mapping;
    [[no_unique_address]] A __accessor;

    constexpr mdspan() : __data(), __mapping(), __accessor() {}
    template <class... J> requires (is_convertible_v<J, index_type> && ...)
    constexpr explicit mdspan(data_handle_type data, J... sizes) : __data(data), __mapping(X(sizes...)), __accessor() {}
    template <class J, size_t N> constexpr mdspan(data_handle_type data, const array<J, N>& sizes) : __data(data), __mapping(X(sizes)), __accessor() {}
    constexpr mdspan(data_handle_type data, const X& sizes) : __data(data), __mapping(sizes), __accessor() {}
    constexpr mdspan(data_handle_type data, const mapping_type& map) : __data(data), __mapping(map), __accessor() {}
    constexpr mdspan(data_handle_type data, const mapping_type& map, const A& accessor) : __data(data), __mapping(map), __accessor(accessor) {}
    template <class U, class Y, class M, class B> requires (Y::rank() == X::rank()) && is_convertible_v<U*, T*>
    constexpr mdspan(const mdspan<U, Y, M, B>& other) : __data(other.__data), __mapping(other.__mapping), __accessor(other.__accessor) {}

    template <class... J> requires (sizeof...(J) == X::rank()) && (is_convertible_v<J, index_type> && ...)
    constexpr reference operator()(J... at) const { return __accessor.access(__data, __mapping((index_type)at...)); }
    template <class J> requires (X::rank() == 1) && is_convertible_v<J, index_type>
    constexpr reference operator[](J at) const { return (*this)(at); }
    template <class P, size_t... K> constexpr reference __element(const P& at, index_sequence<K...>) const { return (*this)(at[K]...); }
    template <class J> constexpr reference operator[](const array<J, X::rank()>& at) const { return __element(at, typename X::__axes()); }

    static constexpr size_t rank() { return X::rank(); }
    static constexpr size_t rank_dynamic() { return X::rank_dynamic(); }
    static constexpr size_t static_extent(size_t r) { return X::static_extent(r); }
    constexpr const X& extents() const { return __mapping.extents(); }
    constexpr index_type extent(size_t r) const { return extents().extent(r); }
    constexpr index_type stride(size_t r) const { return __mapping.stride(r); }
    constexpr size_type size() const { return extents().__product(0, X::rank()); }
    constexpr bool empty() const { return size() == 0; }
    constexpr const data_handle_type& data_handle() const { return __data; }
    constexpr const mapping_type& mapping() const { return __mapping; }
    constexpr const A& accessor() const { return __accessor; }
    constexpr bool is_unique() const { return __mapping.is_unique(); }
    constexpr bool is_exhaustive() const { return __mapping.is_exhaustive(); }
    constexpr bool is_strided() const { return __mapping.is_strided(); }
};
template <class C> requires is_array_v<C> mdspan(C&) -> mdspan<remove_extent_t<C>, extents<size_t, sizeof(C) / sizeof(remove_extent_t<C>)>>;
template <class T, class... J> requires (sizeof...(J) > 0) && (is_convertible_v<J, size_t> && ...) mdspan(T*, J...) -> mdspan<T, dextents<size_t, sizeof...(J)>>;
template <class T, class J, size_t N> mdspan(T*, const array<J, N>&) -> mdspan<T, dextents<size_t, N>>;
template <class T, class I, size_t... E> mdspan(T*, const extents<I, E...>&) -> mdspan<T, extents<I, E...>>;
template <class T, class M> mdspan(T*, const M&) -> mdspan<T, typename M::extents_type, typename M::layout_type>;
template <class M, class A> mdspan(const typename A::data_handle_type&, const M&, const A&) -> mdspan<typename A::element_type, typename M::extents_type, typename M::layout_type, A>;
}
