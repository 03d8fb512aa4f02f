// libcu++'s barriers, latches and semaphores, and the C functions for mbarriers.

typedef unsigned long __mbarrier_t;
typedef unsigned long __mbarrier_token_t;
unsigned __mbarrier_maximum_count() { return (1u << 20) - 1; }
void __mbarrier_init(__mbarrier_t* barrier, unsigned arrivals) { __cudalint_mbarrier_init(barrier, arrivals); }
void __mbarrier_inval(__mbarrier_t* barrier) { __cudalint_mbarrier_invalidate(barrier); }
__mbarrier_token_t __mbarrier_arrive(__mbarrier_t* barrier) { return __cudalint_mbarrier_arrive(barrier, 1u); }
__mbarrier_token_t __mbarrier_arrive_and_drop(__mbarrier_t* barrier) { return __cudalint_mbarrier_drop(barrier, 1u); }
unsigned __mbarrier_token_pending_count(__mbarrier_token_t token) { return __cudalint_computation(0u, token); }
void __pipeline_arrive_on(__mbarrier_t* barrier) { __cudalint_arrive_after_copies(barrier); }

// each $F: test, try
bool __mbarrier_$F_wait(__mbarrier_t* barrier, __mbarrier_token_t token, unsigned = 0) { return __cudalint_mbarrier_test(barrier, (unsigned)token & 1); }
bool __mbarrier_$F_wait_parity(__mbarrier_t* barrier, bool parity, unsigned = 0) { return __cudalint_mbarrier_test(barrier, (unsigned)parity); }

namespace cuda {
struct __no_completion { void operator()() const {} };

// A barrier of atomics. The word holds the phase in bit 63, the arrivals of a phase from bit 32, and those pending.
template <thread_scope S, class F = __no_completion> struct barrier {
    typedef unsigned long arrival_token;
    static constexpr bool __is_mbarrier = false, __completes = !__is_same(F, __no_completion);
    struct __plain { unsigned long word; void complete() {} void keep(F) {} };
    struct __completing { unsigned long word, unused; F function; bool also_unused; void complete() { function(); } void keep(F f) { __cudalint_copy(&function, &f, sizeof(F)); } };
    typename std::conditional<__completes, __completing, __plain>::type __state;
    barrier() = default;
    barrier(long arrivals, F function = F()) { __start(arrivals, function); }
    static constexpr long max() { return INT_MAX; }
    void __start(long arrivals, F function) { __state.word = arrivals << 32 | arrivals; __state.keep(function); }
    arrival_token arrive(long count = 1) {
        unsigned long old = __cudalint_atomic_sub(&__state.word, (unsigned long)count, __NV_ATOMIC_ACQ_REL, __scope_number(S));
        if ((unsigned)old == count) {
            __state.complete();
            __cudalint_atomic_add(&__state.word, 1ul << 63 | (old >> 32 & INT_MAX), __NV_ATOMIC_RELEASE, __scope_number(S));
        }
        return old >> 63;
    }
    bool __has_passed(bool parity) const { return __cudalint_atomic_load(&__state.word, 0ul, __NV_ATOMIC_ACQUIRE, __scope_number(S)) >> 63 != parity; }
    void wait_parity(bool parity) const { while (!__has_passed(parity)) {} }
    void wait(arrival_token token) const { wait_parity(token & 1); }
    void arrive_and_wait() { wait(arrive()); }
    void arrive_and_drop() { __cudalint_atomic_sub(&__state.word, 1ul << 32, __NV_ATOMIC_RELAXED, __scope_number(S)); arrive(); }
    void __await_copies() { __cudalint_commit_copies(); __cudalint_wait_copies(0u); }
};

// One for a block is taken to be in shared memory, where it is an mbarrier.
// each $S: block, thread
template <> struct barrier<thread_scope_$S, __no_completion> {
    typedef unsigned long arrival_token;
    static constexpr bool __is_mbarrier = true;
    unsigned long __word;
    barrier() = default;
    barrier(long arrivals) { __cudalint_mbarrier_init(this, (unsigned)arrivals); }
    static constexpr long max() { return (1 << 20) - 1; }
    void __start(long arrivals, __no_completion) { __cudalint_mbarrier_init(this, (unsigned)arrivals); }
    arrival_token arrive(long count = 1) { return __cudalint_mbarrier_arrive(this, (unsigned)count); }
    bool __has_passed(bool parity) const { return __cudalint_mbarrier_test(this, (unsigned)parity); }
    void wait_parity(bool parity) const { __cudalint_mbarrier_wait(this, (unsigned)parity); }
    void wait(arrival_token token) const { __cudalint_mbarrier_wait(this, (unsigned)token & 1); }
    void arrive_and_wait() { wait(arrive()); }
    void arrive_and_drop() { __cudalint_mbarrier_drop(this, 1u); }
    void __await_copies() { __cudalint_arrive_after_copies(this); }
    template <class D> bool try_wait_for(arrival_token token, const D&) { return __has_passed(token & 1); }
    template <class D> bool try_wait_until(arrival_token token, const D&) { return __has_passed(token & 1); }
    template <class D> bool try_wait_parity_for(bool parity, const D&) { return __has_passed(parity); }
    template <class D> bool try_wait_parity_until(bool parity, const D&) { return __has_passed(parity); }
};

template <thread_scope S, class F> void init(barrier<S, F>* place, long arrivals, F function = F()) { place->__start(arrivals, function); }

template <thread_scope S> struct latch {
    atomic<long, S> __pending;
    constexpr latch(long arrivals) : __pending(arrivals) {}
    void count_down(long count = 1) { __pending.fetch_sub(count, memory_order_release); }
    bool try_wait() const { return __pending.load(memory_order_acquire) == 0; }
    void wait() const { while (!try_wait()) {} }
    void arrive_and_wait(long count = 1) { count_down(count); wait(); }
    static constexpr long max() { return LONG_MAX; }
};

template <thread_scope S, long Most = INT_MAX> struct counting_semaphore {
    typedef typename std::conditional<Most == 1, int, long>::type __count;
    atomic<__count, S> __free;
    constexpr counting_semaphore(long count = 0) : __free(count) {}
    static constexpr long max() { return Most; }
    void release(long count = 1) { __free.fetch_add(count, memory_order_release); }
    bool try_acquire() {
        __count seen = __free.load(memory_order_relaxed);
        return seen > 0 && __free.compare_exchange_strong(seen, seen - 1, memory_order_acquire);
    }
    void acquire() { while (!try_acquire()) {} }
    template <class D> bool try_acquire_for(const D&) { return try_acquire(); }
    template <class D> bool try_acquire_until(const D&) { return try_acquire(); }
};
template <thread_scope S> using binary_semaphore = counting_semaphore<S, 1>;

namespace device {
unsigned long* barrier_native_handle(barrier<thread_scope_block>& barrier) { return &barrier.__word; }
void barrier_expect_tx(barrier<thread_scope_block>& barrier, long bytes) { __cudalint_mbarrier_expect(&barrier, (unsigned)bytes); }
unsigned long barrier_arrive_tx(barrier<thread_scope_block>& barrier, long count, long bytes) {
    __cudalint_mbarrier_expect(&barrier, (unsigned)bytes);
    return __cudalint_mbarrier_arrive(&barrier, (unsigned)count);
}
}
}

namespace std {
template <class F = cuda::__no_completion> using barrier = cuda::barrier<cuda::thread_scope_system, F>;
using latch = cuda::latch<cuda::thread_scope_system>;
template <long Most = INT_MAX> using counting_semaphore = cuda::counting_semaphore<cuda::thread_scope_system, Most>;
using binary_semaphore = counting_semaphore<1>;
}
