// Barriers, fences, warp functions and atomics.

void __syncthreads() { __cudalint_barrier(); }
void __syncwarp(unsigned mask = 0xffffffffu) { __cudalint_warp_barrier(mask); }
void __barrier_sync(unsigned id) { __cudalint_unaligned_barrier(id); }
void __barrier_sync_count(unsigned id, unsigned threads) { __cudalint_named_barrier(id, threads); }
unsigned __activemask() { return __cudalint_active_mask(); }

// each $F: and, or, count
int __syncthreads_$F(int predicate) { return __cudalint_barrier_$F(predicate != 0); }

enum __nv_atomic_order { __NV_ATOMIC_RELAXED, __NV_ATOMIC_CONSUME, __NV_ATOMIC_ACQUIRE, __NV_ATOMIC_RELEASE, __NV_ATOMIC_ACQ_REL, __NV_ATOMIC_SEQ_CST };
enum __nv_atomic_scope { __NV_THREAD_SCOPE_THREAD, __NV_THREAD_SCOPE_BLOCK, __NV_THREAD_SCOPE_CLUSTER, __NV_THREAD_SCOPE_DEVICE, __NV_THREAD_SCOPE_SYSTEM };

// each $S=$W: =DEVICE, _block=BLOCK, _system=SYSTEM, _cluster=CLUSTER
void __threadfence$S() { __cudalint_fence(__NV_ATOMIC_SEQ_CST, __NV_THREAD_SCOPE_$W); }

// each $F=$T: all=int, any=int, ballot=unsigned
$T __$F_sync(unsigned mask, int predicate) { return __cudalint_vote_$F(mask, predicate != 0); }
$T __$F(int predicate) { return __cudalint_vote_$F(__cudalint_active_mask(), predicate != 0); }

int __uni_sync(unsigned mask, int predicate) { return __all_sync(mask, predicate) || !__any_sync(mask, predicate); }

// each $S: , _up, _down, _xor
template <class T> T __shfl$S_sync(unsigned mask, T value, int lane, int width = 32) {
    return __cudalint_shuffle$S(mask, value, lane, width);
}
template <class T> T __shfl$S(T value, int lane, int width = 32) {
    return __shfl$S_sync(__cudalint_active_mask(), value, lane, width);
}

// each $S: , _up, _down, _xor
// each $H: __half2, __nv_bfloat162
$H __shfl$S_sync(unsigned mask, $H value, int lane, int width = 32) {
    *(unsigned*)&value = __cudalint_shuffle$S(mask, *(unsigned*)&value, lane, width);
    return value;
}

// The shuffles of cooperative groups and CUB take any type.
// each $S: , _up, _down, _xor
template <class T> T __shuffle_object$S(unsigned mask, T value, int lane, int width) {
    if constexpr (sizeof(T) % 4 == 0) {
#pragma unroll
        for (int i = 0; i < (int)sizeof(T) / 4; ++i) ((int*)&value)[i] = __cudalint_shuffle$S(mask, ((int*)&value)[i], lane, width);
    } else {
#pragma unroll
        for (int i = 0; i < (int)sizeof(T); ++i) ((char*)&value)[i] = __cudalint_shuffle$S(mask, ((char*)&value)[i], lane, width);
    }
    return value;
}

template <class T> unsigned __match_any_sync(unsigned mask, T value) { return __cudalint_match_any(mask, value); }
template <class T> unsigned __match_all_sync(unsigned mask, T value, int* same) {
    *same = __match_any_sync(mask, value) == __ballot_sync(mask, 1);
    return *same ? mask : 0;
}

// each $F: add, min, max, and, or, xor
// each $T: int, unsigned
$T __reduce_$F_sync(unsigned mask, $T value) { return __cudalint_reduce_$F(mask, value); }

// each $F=$I: Add=add, Sub=sub, Exch=exch, Min=min, Max=max, Inc=inc, Dec=dec, And=and, Or=or, Xor=xor
// each $S=$W: =DEVICE, _block=BLOCK, _system=SYSTEM
template <class T> T atomic$F$S(T* address, typename __same<T>::type value) {
    return __cudalint_atomic_$I(address, value, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_$W);
}

// each $S=$W: =DEVICE, _block=BLOCK, _system=SYSTEM
template <class T> T atomicCAS$S(T* address, typename __same<T>::type expected, typename __same<T>::type value) {
    return __cudalint_atomic_cas(address, value, expected, __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_$W);
}

template <class W, class T> W __joined(T low, T high) {
    typedef std::conditional_t<sizeof(T) == 2, unsigned short, unsigned> Half;
    return __cudalint_bitcast((Half)0, low) | (W)__cudalint_bitcast((Half)0, high) << 8 * sizeof(T);
}

// each $S=$C: =DEVICE, _block=BLOCK, _system=SYSTEM
// each $V=$F=$W=$H: __half2=f16=unsigned=unsigned short, __nv_bfloat162=bf16=unsigned=unsigned short,
//   float2=f32=unsigned long long=unsigned
$V atomicAdd$S($V* address, $V value) {
    $W old = __cudalint_atomic_add_$F(address, __joined<$W>(value.x, value.y), __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_$C);
    return {__cudalint_bitcast(value.x, ($H)old), __cudalint_bitcast(value.x, ($H)(old >> 4 * sizeof(old)))};
}

// each $S=$C: =DEVICE, _block=BLOCK, _system=SYSTEM
float4 atomicAdd$S(float4* address, float4 value) {
    auto low = __cudalint_atomic_add_f32_low(address, __joined<unsigned long long>(value.x, value.y), __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_$C);
    auto high = __cudalint_atomic_add_f32_high(address, __joined<unsigned long long>(value.z, value.w), __NV_ATOMIC_RELAXED, __NV_THREAD_SCOPE_$C);
    return {__uint_as_float(low), __uint_as_float(low >> 32), __uint_as_float(high), __uint_as_float(high >> 32)};
}

void __nv_atomic_thread_fence(int order, int scope = __NV_THREAD_SCOPE_SYSTEM) { if (order != __NV_ATOMIC_RELAXED) __cudalint_fence(order, scope); }
template <class T> T __nv_atomic_load_n(T* address, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) { return (T)__cudalint_atomic_load(address, T(), order, scope); }
template <class T> void __nv_atomic_store_n(T* address, typename __same<T>::type value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    __cudalint_atomic_store(address, value, order, scope);
}
template <class T> bool __nv_atomic_compare_exchange_n(T* address, T* expected, typename __same<T>::type value, bool, int order, int, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    T hoped = *expected;
    return (*expected = __cudalint_atomic_cas(address, value, hoped, order, scope)) == hoped;
}

// each $F=$I: exchange_n=exch, fetch_add=add, fetch_sub=sub, fetch_min=min, fetch_max=max, fetch_and=and,
//   fetch_or=or, fetch_xor=xor, add=add, sub=sub, min=min, max=max, and=and, or=or, xor=xor
template <class T> T __nv_atomic_$F(T* address, typename __same<T>::type value, int order, int scope = __NV_THREAD_SCOPE_SYSTEM) {
    return __cudalint_atomic_$I(address, value, order, scope);
}
