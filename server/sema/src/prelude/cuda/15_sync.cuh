// libcu++'s atomics, barriers and pipelines.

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

// each $N=$M=$P=$C: atomic=T __value=(T*)&__value=atomic() = default; constexpr atomic(T value) : __value(value) {},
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

template <size_t N> struct aligned_size_t {
    size_t value;
    explicit constexpr aligned_size_t(size_t bytes) : value(bytes) {}
    constexpr operator size_t() const { return value; }
};

template <thread_scope S> struct barrier {
    typedef unsigned long long arrival_token;
    unsigned long long __state;
    arrival_token arrive(long = 1) { __cudalint_other_barrier(this); return __cudalint_computation(0ull); }
    void wait(arrival_token) const { __cudalint_other_barrier(this); }
    void wait_parity(bool) const { __cudalint_other_barrier(this); }
    void arrive_and_wait() { __cudalint_other_barrier(this); }
    void arrive_and_drop() { __cudalint_other_barrier(this); }
};
template <thread_scope S> void init(barrier<S>* place, long threads) { place->__state = threads; }

enum class pipeline_role { producer, consumer };
template <thread_scope S, unsigned char Stages> struct pipeline_shared_state { unsigned long long __barriers[2 * Stages + 1]; };
template <thread_scope S> struct pipeline {
    void producer_acquire() { if (S != thread_scope_thread) __cudalint_other_barrier(); }
    void producer_commit() { __cudalint_commit_copies(); }
    void consumer_wait() { if (S != thread_scope_thread) __cudalint_other_barrier(); else __cudalint_wait_copies(0u); }
    void consumer_release() { if (S != thread_scope_thread) __cudalint_other_barrier(); }
};
pipeline<thread_scope_thread> make_pipeline() { return {}; }
template <class G, thread_scope S, unsigned char N, class... A> pipeline<S> make_pipeline(const G&, pipeline_shared_state<S, N>* state, A...) {
    __cudalint_library_write(state);
    __cudalint_other_barrier();
    return {};
}
template <int N> void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>&) { __cudalint_wait_copies((unsigned)N); }

template <class N, class B> void memcpy_async(void* to, const void* from, N bytes, B&) {
    __cudalint_library_write(to, __cudalint_library_read(from), (size_t)bytes);
}
template <class G, class N, class B> void memcpy_async(const G&, void* to, const void* from, N bytes, B& sync) {
    memcpy_async(to, from, bytes, sync);
}
}

// each $N: atomic, atomic_ref
namespace std {
using cuda::$N;
}
