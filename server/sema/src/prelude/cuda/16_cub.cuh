// CUB's reductions and scans, and what all its primitives share. Each `TempStorage` has the size that
// CUB 3.0 gives it.

enum cudaSharedMemConfig { cudaSharedMemBankSizeDefault, cudaSharedMemBankSizeFourByte, cudaSharedMemBankSizeEightByte };
void __chooses_layout() {}

namespace cub {
enum BlockReduceAlgorithm { BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, BLOCK_REDUCE_RAKING, BLOCK_REDUCE_WARP_REDUCTIONS };
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };
struct NullType {};
template <class K, class V> struct KeyValuePair { K key; V value; };

// each $F=$E: Sum=a + b, Max=a < b ? b : a, Min=b < a ? b : a,
//   ArgMax=b.value > a.value || b.value == a.value && b.key < a.key ? b : a,
//   ArgMin=b.value < a.value || b.value == a.value && b.key < a.key ? b : a
struct $F { template <class T> T operator()(T a, T b) const { return $E; } };

struct Difference { template <class T> T operator()(T a, T b) const { return a - b; } };
struct Equality { template <class T> bool operator()(T a, T b) const { return a == b; } };
struct Inequality { template <class T> bool operator()(T a, T b) const { return a != b; } };
template <class T> struct alignas(T) Uninitialized { char __bytes[sizeof(T)]; T& Alias() { return *(T*)this; } };
template <int N> struct Int2Type { enum { VALUE = N }; };
template <int N> struct Log2 { enum { VALUE = std::bit_width(N - 1u) }; };

enum CacheLoadModifier { LOAD_DEFAULT, LOAD_CA, LOAD_CG, LOAD_CS, LOAD_CV, LOAD_LDG, LOAD_VOLATILE };
enum CacheStoreModifier { STORE_DEFAULT, STORE_WB, STORE_CG, STORE_CS, STORE_WT, STORE_VOLATILE };
template <CacheLoadModifier M, class T> T ThreadLoad(const T* from) { return *from; }
template <CacheStoreModifier M, class T> void ThreadStore(T* to, typename __same<T>::type value) { *to = value; }

// The bits of a key, changed so that they sort as unsigned numbers do.
template <class T> struct Traits {
    typedef std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t,
        std::conditional_t<sizeof(T) == 4, uint32_t, unsigned long long>>> UnsignedBits;
    static constexpr UnsignedBits __sign = std::is_unsigned_v<T> ? 0 : (UnsignedBits)1 << (8 * sizeof(T) - 1);
    static UnsignedBits TwiddleIn(UnsignedBits key) { return !std::is_integral_v<T> && (key & __sign) ? ~key : key ^ __sign; }
    static UnsignedBits TwiddleOut(UnsignedBits key) { return !std::is_integral_v<T> && !(key & __sign) ? ~key : key ^ __sign; }
    static T Max() { return std::numeric_limits<T>::max(); }
    static T Lowest() { return std::numeric_limits<T>::lowest(); }
};

template <int W, class T> T ShuffleIndex(T value, int lane, unsigned mask) { return __shuffle_object(mask, value, lane, W); }

// each $F=$S: Up=up, Down=down
template <int W, class T> T Shuffle$F(T value, int delta, int, unsigned mask) { return __shuffle_object_$S(mask, value, delta, W); }

unsigned LaneId() { return __cudalint_lane_id(); }
unsigned LaneMaskLt() { return (1u << LaneId()) - 1; }
unsigned LaneMaskLe() { return (2u << LaneId()) - 1; }
unsigned LaneMaskGt() { return ~LaneMaskLe(); }
unsigned LaneMaskGe() { return ~LaneMaskLt(); }
void CTA_SYNC() { __cudalint_barrier(); }
template <int W> unsigned __lanes() { return W == 32 ? 0xffffffffu : ((1u << W % 32) - 1) << (W & (W - 1) ? 0 : LaneId() & ~(W - 1)); }
template <int X, int Y, int Z> int __rank() { return (Z == 1 ? 0 : threadIdx.z * X * Y) + (Y == 1 ? 0 : threadIdx.y * X) + threadIdx.x; }
constexpr int __raking_elements(int threads) { return 32 * ((threads + 31) / 32 | (threads > 64)); }
constexpr size_t __rounded(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
constexpr size_t __warp_scan_bytes(size_t size, int threads) { return __rounded((size + 1) * ((threads + 31) / 32) + size, 32); }

// Trades values among `W` lanes: by shuffles if that is a power of two, and else through shared memory.
template <class T, int W, size_t Flags, bool Shuffles = (W & (W - 1)) == 0> struct __Lanes {
    struct TempStorage {};
    static T up(TempStorage*, T value, int delta) { return __shuffle_object_up(__lanes<W>(), value, delta, W); }
    static T down(TempStorage*, T value, int delta) { return __shuffle_object_down(__lanes<W>(), value, delta, W); }
    static T from(TempStorage*, T value, int lane) { return __shuffle_object(__lanes<W>(), value, lane, W); }
};
template <class T, int W, size_t Flags> struct __Lanes<T, W, Flags, false> {
    struct alignas(T) TempStorage { char __bytes[(W + (1 << Log2<W>::VALUE) / 2) * (sizeof(T) + Flags)]; };
    static T up(TempStorage* storage, T value, int delta) { return from(storage, value, LaneId() % W - delta); }
    static T down(TempStorage* storage, T value, int delta) { return from(storage, value, LaneId() % W + delta); }
    static T from(TempStorage* storage, T value, unsigned lane) {
        __chooses_layout();
        ((T*)storage)[LaneId() % W] = value;
        __cudalint_warp_barrier(__lanes<W>());
        if (lane < W) value = ((T*)storage)[lane];
        __cudalint_warp_barrier(__lanes<W>());
        return value;
    }
};

template <class T, int W = 32, int = 0> struct WarpReduce {
    typedef typename __Lanes<T, W, 1>::TempStorage TempStorage;
    TempStorage* __storage;
    WarpReduce(TempStorage& storage) : __storage(&storage) {}
    template <class F> static T __reduce(T value, F op, int valid, TempStorage* storage = nullptr) {
#pragma unroll
        for (int delta = 1; delta < W; delta *= 2) {
            T other = __Lanes<T, W, 1>::down(storage, value, delta);
            if ((int)LaneId() % W + delta < valid) value = op(value, other);
        }
        return value;
    }
    template <class F> T Reduce(T value, F op, int valid = W) { return __reduce(value, op, valid, __storage); }
    T Sum(T value, int valid = W) { return Reduce(value, cub::Sum(), valid); }
    template <class B> T TailSegmentedSum(T value, B is_tail) {
        unsigned tails = __cudalint_vote_ballot(__lanes<W>(), is_tail != 0) & LaneMaskGe();
        return Sum(value, tails == 0 ? W : (__ffs(tails) - 1) % W + 1);
    }
    template <class B> T HeadSegmentedSum(T value, B is_head) {
        return TailSegmentedSum(value, __shuffle_object_down(__lanes<W>(), (int)(is_head != 0), 1, 32) || LaneId() % W == W - 1);
    }
};

template <class T, int W = 32, int = 0> struct WarpScan {
    typedef typename __Lanes<T, W, 0>::TempStorage TempStorage;
    TempStorage* __storage;
    WarpScan(TempStorage& storage) : __storage(&storage) {}
    template <class F> static T __scan(T value, F op, TempStorage* storage = nullptr) {
#pragma unroll
        for (int delta = 1; delta < W; delta *= 2) {
            T before = __Lanes<T, W, 0>::up(storage, value, delta);
            if ((int)LaneId() % W >= delta) value = op(before, value);
        }
        return value;
    }
    T Broadcast(T value, int lane) { return __Lanes<T, W, 0>::from(__storage, value, lane); }
    template <class F> void InclusiveScan(T value, T& out, F op) { out = __scan(value, op, __storage); }
    template <class F> void ExclusiveScan(T value, T& out, T first, F op) {
        T before = __Lanes<T, W, 0>::up(__storage, __scan(value, op, __storage), 1);
        out = LaneId() % W == 0 ? first : op(first, before);
    }
    void InclusiveSum(T value, T& out) { InclusiveScan(value, out, Sum()); }
    void InclusiveSum(T value, T& out, T& total) { InclusiveSum(value, out); total = Broadcast(out, W - 1); }
    void ExclusiveSum(T value, T& out) { ExclusiveScan(value, out, T(), Sum()); }
    void ExclusiveSum(T value, T& out, T& total) { ExclusiveSum(value, out); total = Broadcast(out + value, W - 1); }
};

template <class T, int X, BlockReduceAlgorithm A = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1> struct BlockReduce {
    static constexpr int __threads = X * Y * Z, __warps = (__threads + 31) / 32;
    static constexpr bool __rakes = A != BLOCK_REDUCE_WARP_REDUCTIONS;
    struct alignas(__rakes ? 16 : alignof(T)) TempStorage {
        char __bytes[__rakes ? __raking_elements(__threads) * sizeof(T) : __rounded(__warps, alignof(T)) + (__warps + 1) * sizeof(T)];
    };
    T* __totals;
    BlockReduce(TempStorage& storage) : __totals((T*)&storage) {}
    BlockReduce() { __shared__ TempStorage temp_storage; __totals = (T*)&temp_storage; }
    template <class F> T Reduce(T value, F op, int valid = __threads) {
        int rank = __rank<X, Y, Z>();
        value = WarpReduce<T>::__reduce(value, op, valid - rank / 32 * 32 < 32 ? valid - rank / 32 * 32 : 32);
        if (rank % 32 == 0) __totals[rank / 32] = value;
        __cudalint_barrier();
        if (rank == 0) {
#pragma unroll
            for (int warp = 1; warp < __warps; ++warp) if (warp * 32 < valid) value = op(value, __totals[warp]);
        }
        return value;
    }
    template <int N, class F> T Reduce(T (&items)[N], F op) {
        T value = items[0];
#pragma unroll
        for (int i = 1; i < N; ++i) value = op(value, items[i]);
        return Reduce(value, op);
    }
    T Sum(T value, int valid = __threads) { return Reduce(value, cub::Sum(), valid); }
    template <int N> T Sum(T (&items)[N]) { return Reduce(items, cub::Sum()); }
};

template <class T, int X, BlockScanAlgorithm A = BLOCK_SCAN_RAKING, int Y = 1, int Z = 1> struct BlockScan {
    static constexpr int __threads = X * Y * Z, __warps = (__threads + 31) / 32;
    struct alignas(16) TempStorage {
        char __bytes[A == BLOCK_SCAN_WARP_SCANS ? __warp_scan_bytes(sizeof(T), __threads) : __raking_elements(__threads) * sizeof(T) + 32];
    };
    T* __totals;
    BlockScan(TempStorage& storage) : __totals((T*)&storage) {}
    BlockScan() { __shared__ TempStorage temp_storage; __totals = (T*)&temp_storage; }

    // What stands before this thread; nothing that matters in the first.
    template <class F> T __before(T value, F op, T& total) {
        int rank = __rank<X, Y, Z>();
        value = WarpScan<T>::__scan(value, op);
        if (rank % 32 == 31 || rank == __threads - 1) __totals[rank / 32] = value;
        __cudalint_barrier();
        T before = __shuffle_object_up(0xffffffffu, value, 1, 32);
        total = __totals[0];
#pragma unroll
        for (int warp = 1; warp < __warps; ++warp) {
            if (warp == rank / 32) before = rank % 32 == 0 ? total : op(total, before);
            total = op(total, __totals[warp]);
        }
        return before;
    }
    // `last` is the total, or a callback that the first warp asks for the block's prefix.
    template <int N, class F, class L> void __scan(T* in, T* out, bool is_inclusive, bool has_first, T first, F op, L& last) {
        T total = in[0];
#pragma unroll
        for (int i = 1; i < N; ++i) total = op(total, in[i]);
        T before = __before(total, op, total);
        int rank = __rank<X, Y, Z>();
        if constexpr (std::is_same_v<L, T>) {
            last = total;
        } else {
            if (rank < 32) first = last(total);
            if (rank == 0) __totals[__warps] = first;
            __cudalint_barrier();
            first = __totals[__warps], has_first = true;
        }
        if (has_first) before = rank == 0 ? first : op(first, before);
#pragma unroll
        for (int i = 0; i < N; ++i) {
            T after = i == 0 && rank == 0 && !has_first ? in[i] : op(before, in[i]);
            out[i] = is_inclusive ? after : before;
            before = after;
        }
    }
    template <class F, class L> void InclusiveScan(T value, T& out, F op, L& last) { __scan<1>(&value, &out, true, false, value, op, last); }
    template <int N, class F, class L> void InclusiveScan(T (&in)[N], T (&out)[N], F op, L& last) { __scan<N>(in, out, true, false, in[0], op, last); }
    template <class F, class L> void ExclusiveScan(T value, T& out, T first, F op, L& last) { __scan<1>(&value, &out, false, true, first, op, last); }
    template <int N, class F, class L> void ExclusiveScan(T (&in)[N], T (&out)[N], T first, F op, L& last) { __scan<N>(in, out, false, true, first, op, last); }
    template <class F, class L> void __scan_from_any(T value, T& out, F op, L& last) { __scan<1>(&value, &out, false, false, value, op, last); }
    template <int N, class F, class L> void __scan_from_any(T (&in)[N], T (&out)[N], F op, L& last) { __scan<N>(in, out, false, false, in[0], op, last); }

// each $H=$I=$O: =T in=T& out, int N,=T (&in)[N]=T (&out)[N]
    template <$H class F> void InclusiveScan($I, $O, F op) { T total; InclusiveScan(in, out, op, total); }
    template <$H class F> void ExclusiveScan($I, $O, T first, F op) { T total; ExclusiveScan(in, out, first, op, total); }
    template <$H class F, class L, class = std::enable_if_t<std::is_class_v<F> && !std::is_same_v<F, T>>>
    void ExclusiveScan($I, $O, F op, L& last) { __scan_from_any(in, out, op, last); }
    template <$H class... L> void InclusiveSum($I, $O, L&... last) { InclusiveScan(in, out, Sum(), last...); }
    template <$H class... L> void ExclusiveSum($I, $O, L&... last) { ExclusiveScan(in, out, T(), Sum(), last...); }

};
}
