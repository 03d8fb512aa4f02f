// Thrust's algorithms, as one thread runs them alone.

namespace __alone {
template <class I> auto distance(I first, I last) { return last - first; }
template <class I, class T> I find(I first, I last, const T& value) { while (first != last && !(*first == value)) ++first; return first; }
template <class I, class F> I find_if(I first, I last, F test) { while (first != last && !test(*first)) ++first; return first; }
template <class I, class T> long count(I first, I last, const T& value) { long n = 0; for (; first != last; ++first) n += *first == value; return n; }
template <class I, class T> void fill(I first, I last, const T& value) { for (; first != last; ++first) *first = value; }
template <class I, class T> I fill_n(I first, long n, const T& value) { __alone::fill(first, first + n, value); return first + n; }
template <class I, class O> O copy(I first, I last, O to) { for (; first != last; ++first, ++to) *to = *first; return to; }
template <class I, class O> O copy_n(I first, long n, O to) { return __alone::copy(first, first + n, to); }
template <class I> void reverse(I first, I last) { for (; first + 1 < last; ++first) std::swap(*first, *--last); }
template <class I, class T, class F = std::plus<>> T reduce(I first, I last, T sum, F op = F()) {
    for (; first != last; ++first) sum = op(sum, (T)*first);
    return sum;
}
template <class I> auto reduce(I first, I last) { return __alone::reduce(first, last, std::remove_cvref_t<decltype(*first)>()); }
struct __before { template <class A, class B> bool operator()(const A& a, const B& b) const { return a < b; } };

// each $F=$E: lower_bound=before(*middle,value), upper_bound=!before(value,*middle)
template <class I, class T, class F = __before> I $F(I first, I last, const T& value, F before = F()) {
    while (first != last) {
        I middle = first + (last - first) / 2;
        if ($E) first = middle + 1; else last = middle;
    }
    return first;
}

template <class I, class T> bool binary_search(I first, I last, const T& value) {
    first = __alone::lower_bound(first, last, value);
    return first != last && !(value < *first);
}

// each $F=$E: min_element=before(*first,*best), max_element=before(*best,*first)
template <class I, class F = __before> I $F(I first, I last, F before = F()) {
    I best = first;
    for (; first != last; ++first) if ($E) best = first;
    return best;
}

// each $F: sort, stable_sort
template <class I, class F = __before> void $F(I first, I last, F before = F()) {
    for (I next = first; next != last; ++next)
        for (I at = next; at != first && before(*at, *(at - 1)); --at) std::swap(*at, *(at - 1));
}

}

namespace thrust {
struct __policy {};
constexpr __policy seq = {}, device = {};
using __alone::distance;
template <class K, class V, class F = __alone::__before> void sort_by_key(__policy, K first, K last, V values, F before = F()) {
    for (long next = 0; next < last - first; ++next) {
        for (long at = next; at > 0 && before(first[at], first[at - 1]); --at) {
            std::swap(first[at], first[at - 1]);
            std::swap(values[at], values[at - 1]);
        }
    }
}
}

// each $F: find, find_if, count, fill, fill_n, copy, copy_n, reverse, reduce, lower_bound, upper_bound, binary_search,
//   min_element, max_element, sort, stable_sort
namespace thrust {
template <class... A> auto $F(__policy, A... arguments) { return __alone::$F(arguments...); }
}
