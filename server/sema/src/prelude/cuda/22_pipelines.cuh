// `memcpy_async`, of libcu++ and of cooperative groups, and libcu++'s pipelines.

namespace cuda {
enum class async_contract_fulfillment { none, async };
template <size_t N> struct aligned_size_t {
    static constexpr size_t align = N;
    size_t value;
    explicit constexpr aligned_size_t(size_t bytes) : value(bytes) {}
    constexpr operator size_t() const { return value; }
};

// The bytes that one instruction of a copy moves: what the type of the elements or of the size promises, up to 16.
template <class T> struct __promise { static constexpr size_t of_element = alignof(T), of_size = 1; };
template <> struct __promise<void> { static constexpr size_t of_element = 1; };
template <size_t N> struct __promise<aligned_size_t<N>> { static constexpr size_t of_size = N; };
template <class T, class N> struct __copy_unit {
    static constexpr size_t most = __promise<T>::of_element > __promise<N>::of_size ? __promise<T>::of_element : __promise<N>::of_size;
    static constexpr int value = most > 16 ? 16 : most;
};
template <int Unit> struct __piece { typedef typename std::conditional<Unit == 1, char, short>::type type; };

// each $U=$T: 4=int, 8=int2, 16=int4
template <> struct __piece<$U> { typedef $T type; };

struct __alone {
    static constexpr int thread_rank() { return 0; }
    static constexpr int size() { return 1; }
};

// The threads of the group take the pieces in turn.
template <int Unit, class G> void __copy_at_once(const G& group, void* to, const void* from, int bytes) {
    typedef typename __piece<Unit>::type Piece;
    for (int at = (int)group.thread_rank() * Unit; at < bytes; at += (int)group.size() * Unit) *(Piece*)((char*)to + at) = *(const Piece*)((const char*)from + at);
}
template <int Unit, class G> bool __start_copy(const G& group, void* to, const void* from, int bytes) {
    if constexpr (Unit >= 4 && __cudalint_arch() >= 800) {
        if (__cudalint_is_shared(to) && __cudalint_is_global(from)) {
            for (int at = (int)group.thread_rank() * Unit; at < bytes; at += (int)group.size() * Unit) __pipeline_memcpy_async((char*)to + at, (const char*)from + at, Unit);
            return true;
        }
    }
    __copy_at_once<Unit>(group, to, from, bytes);
    return false;
}

enum class pipeline_role { producer, consumer };
template <thread_scope S> struct __stage { barrier<S> filled, drained; };
template <thread_scope S, unsigned char Stages> struct pipeline_shared_state {
    __stage<S> __stages[Stages];
    unsigned __users;
};

template <thread_scope S> struct pipeline {
    unsigned char __head, __tail, __count;
    bool __drained_parity, __filled_parity;
    __stage<S>* __stages;
    bool quit() { return false; }
    void producer_acquire() { __stages[__head].drained.wait_parity(__drained_parity); }
    void producer_commit() {
        __stages[__head].filled.__await_copies();
        __stages[__head].filled.arrive();
        if (++__head == __count) __head = 0, __drained_parity = !__drained_parity;
    }
    void consumer_wait() { __stages[__tail].filled.wait_parity(__filled_parity); }
    template <class D> bool consumer_wait_for(const D&) { return __stages[__tail].filled.__has_passed(__filled_parity); }
    template <class D> bool consumer_wait_until(const D& time) { return consumer_wait_for(time); }
    void consumer_release() {
        __stages[__tail].drained.arrive();
        if (++__tail == __count) __tail = 0, __filled_parity = !__filled_parity;
    }
};
template <class G, thread_scope S, unsigned char N> pipeline<S> __open_pipeline(const G& group, pipeline_shared_state<S, N>* state, long producers, long consumers) {
    if (group.thread_rank() == 0) {
#pragma unroll
        for (int stage = 0; stage < N; ++stage) init(&state->__stages[stage].filled, producers), init(&state->__stages[stage].drained, consumers);
    }
    group.sync();
    return {0, 0, N, true, false, state->__stages};
}
template <class G, thread_scope S, unsigned char N> pipeline<S> make_pipeline(const G& group, pipeline_shared_state<S, N>* state) {
    return __open_pipeline(group, state, group.size(), group.size());
}
template <class G, thread_scope S, unsigned char N> pipeline<S> make_pipeline(const G& group, pipeline_shared_state<S, N>* state, size_t producers) {
    return __open_pipeline(group, state, producers, group.size() - producers);
}
template <class G, thread_scope S, unsigned char N> pipeline<S> make_pipeline(const G& group, pipeline_shared_state<S, N>* state, pipeline_role role) {
    if (group.thread_rank() == 0) state->__users = 0;
    group.sync();
    if (role == pipeline_role::producer) __cudalint_atomic_add(&state->__users, 1u);
    group.sync();
    return make_pipeline(group, state, (size_t)state->__users);
}

// One thread's pipeline is its groups of `cp.async`. The library lets at most 8 of them stay pending.
template <> struct pipeline<thread_scope_thread> {
    unsigned char __committed, __awaited;
    bool quit() { return true; }
    void producer_acquire() {}
    void producer_commit() { __cudalint_commit_copies(); ++__committed; }
    void consumer_wait() { if (__committed != __awaited) __pipeline_wait_prior((unsigned char)(__committed - ++__awaited)); }
    template <class D> bool consumer_wait_for(const D&) { consumer_wait(); return true; }
    template <class D> bool consumer_wait_until(const D&) { consumer_wait(); return true; }
    void consumer_release() {}
};
pipeline<thread_scope_thread> make_pipeline() { return {0, 0}; }
template <unsigned char N> void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>& pipe) {
    __pipeline_wait_prior(N);
    pipe.__awaited = pipe.__committed - N;
}
template <thread_scope S> void pipeline_producer_commit(pipeline<thread_scope_thread>&, barrier<S>& barrier) { barrier.__await_copies(); }

template <int Unit, class G, thread_scope S> bool __copy_for(const G& group, void* to, const void* from, int bytes, pipeline<S>&) {
    return __start_copy<Unit>(group, to, from, bytes);
}
template <int Unit, class G, thread_scope S, class F> bool __copy_for(const G& group, void* to, const void* from, int bytes, barrier<S, F>& done) {
    if constexpr (Unit == 16 && barrier<S, F>::__is_mbarrier && __cudalint_arch() >= 900) {
        if (!__cudalint_is_shared(to) || !__cudalint_is_global(from)) return __copy_at_once<Unit>(group, to, from, bytes), false;
        if (group.thread_rank() == 0) {
            __cudalint_bulk_load(to, from, &done, (unsigned)bytes, 0u);
            __cudalint_mbarrier_expect(&done, (unsigned)bytes);
        }
    } else {
        if (!__start_copy<Unit>(group, to, from, bytes)) return false;
        done.__await_copies();
    }
    return true;
}

// Pointers to different types promise nothing.
template <class G, class T, class U, class N, class B> async_contract_fulfillment memcpy_async(const G& group, T* to, const U* from, N bytes, B& sync) {
    typedef typename std::conditional<__is_same(T, U), T, void>::type Element;
    return (async_contract_fulfillment)__copy_for<__copy_unit<Element, N>::value>(group, to, from, (int)(size_t)bytes, sync);
}
template <class T, class U, class N, class B> async_contract_fulfillment memcpy_async(T* to, const U* from, N bytes, B& sync) {
    return cuda::memcpy_async(__alone(), to, from, bytes, sync);
}

namespace device {
template <class T, size_t N> async_contract_fulfillment memcpy_async_tx(T* to, const T* from, aligned_size_t<N> bytes, barrier<thread_scope_block>& done) {
    __cudalint_bulk_load(to, from, &done, (unsigned)bytes.value, 0u);
    return async_contract_fulfillment::async;
}
}
}

namespace cooperative_groups {
// The bytes before the first aligned piece and after the last are copied at once.
template <int Unit, class G> void __copy_with_ends(const G& group, char* to, const char* from, int bytes) {
    int head = -(size_t)from % Unit, middle = (bytes - head) / Unit * Unit;
    cuda::__copy_at_once<1>(group, to, from, head);
    cuda::__start_copy<Unit>(group, to + head, from + head, middle);
    cuda::__copy_at_once<1>(group, to + head + middle, from + head + middle, bytes - head - middle);
}

// Where the types promise fewer than 4 bytes, the library looks at the addresses.
template <int Unit, class G> void __copy_as_group(const G& group, void* to, const void* from, int bytes) {
    if constexpr (Unit >= 4) {
        cuda::__start_copy<Unit>(group, to, from, bytes);
    } else {
        unsigned apart = (unsigned)(size_t)to ^ (unsigned)(size_t)from;
        int unit = (apart | 16) & -(apart | 16);
        if (bytes < unit) unit = Unit;
        if (unit == 16) __copy_with_ends<16>(group, (char*)to, (const char*)from, bytes);
        else if (unit == 8) __copy_with_ends<8>(group, (char*)to, (const char*)from, bytes);
        else if (unit == 4) __copy_with_ends<4>(group, (char*)to, (const char*)from, bytes);
        else cuda::__copy_at_once<Unit>(group, to, from, bytes);
    }
    __cudalint_commit_copies();
}
template <class G, class T, class N> void memcpy_async(const G& group, T* to, const T* from, const N& bytes) {
    __copy_as_group<cuda::__copy_unit<T, N>::value>(group, to, from, (int)(size_t)bytes);
}
template <class G, class T, class R, class N> void memcpy_async(const G& group, T* to, const R& room, const T* from, const N& count) {
    size_t elements = (size_t)room < (size_t)count ? (size_t)room : (size_t)count;
    __copy_as_group<cuda::__copy_unit<T, N>::value>(group, to, from, (int)(elements * sizeof(T)));
}
template <unsigned N, class G> void wait_prior(const G& group) { __pipeline_wait_prior(N); group.sync(); }
template <class G> void wait(const G& group) { wait_prior<0>(group); }
}
