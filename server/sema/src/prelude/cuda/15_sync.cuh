// libcu++'s atomics.

namespace std {
enum memory_order { memory_order_relaxed, memory_order_consume, memory_order_acquire, memory_order_release, memory_order_acq_rel, memory_order_seq_cst };
}

// each $O: relaxed, acquire, release, acq_rel, seq_cst
namespace cuda {
using std::memory_order_$O;
}

namespace cuda {
using std::memory_order;
enum thread_scope { thread_scope_system, thread_scope_device, thread_scope_block, thread_scope_thread = 10 };
constexpr int __scope_number(thread_scope scope) {
    return scope == thread_scope_system ? __NV_THREAD_SCOPE_SYSTEM : scope == thread_scope_device ? __NV_THREAD_SCOPE_DEVICE : __NV_THREAD_SCOPE_BLOCK;
}
void atomic_thread_fence(memory_order order, thread_scope scope = thread_scope_system) { __nv_atomic_thread_fence(order, __scope_number(scope)); }

// each $N=$M=$P=$C: atomic=alignas(sizeof(T) < 4 ? 4 : alignof(T)) T __value=(T*)&__value=atomic() = default; constexpr atomic(T value) : __value(value) {},
//   atomic_ref=T* __place=__place=explicit atomic_ref(T& place) : __place(&place) {}
template <class T, thread_scope S = thread_scope_system> struct $N {
    $M;
    static constexpr int __scope = __scope_number(S);
    $C
    T load(memory_order order = memory_order_seq_cst) const {
        if constexpr (__is_class(T)) return *(volatile T*)$P;
        else return (T)__cudalint_atomic_load($P, T(), order, __scope);
    }
    void store(T value, memory_order order = memory_order_seq_cst) const { __cudalint_atomic_store($P, value, order, __scope); }
    T exchange(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_exch($P, value, order, __scope); }
    T fetch_add(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_add($P, value, order, __scope); }
    T fetch_sub(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_sub($P, value, order, __scope); }
    T fetch_and(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_and($P, value, order, __scope); }
    T fetch_or(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_or($P, value, order, __scope); }
    T fetch_xor(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_xor($P, value, order, __scope); }
    T fetch_min(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_min($P, value, order, __scope); }
    T fetch_max(T value, memory_order order = memory_order_seq_cst) const { return __cudalint_atomic_max($P, value, order, __scope); }
    bool compare_exchange_strong(T& expected, T value, memory_order order = memory_order_seq_cst, memory_order = memory_order_seq_cst) const {
        T hoped = expected;
        expected = __cudalint_atomic_cas($P, value, hoped, order, __scope);
        return expected == hoped;
    }
    template <class... O> bool compare_exchange_weak(T& expected, T value, O... orders) const { return compare_exchange_strong(expected, value, orders...); }
    operator T() const { return load(); }
    T operator=(T value) const { store(value); return value; }
    T operator+=(T value) const { return fetch_add(value) + value; }
    T operator-=(T value) const { return fetch_sub(value) - value; }
    T operator++() const { return fetch_add(1) + 1; }
    T operator++(int) const { return fetch_add(1); }
};

}

// each $N: atomic, atomic_ref
namespace std {
using cuda::$N;
}
