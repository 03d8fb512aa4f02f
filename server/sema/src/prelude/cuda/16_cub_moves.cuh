// CUB's loads, stores and exchanges. Each touches the bytes of its `TempStorage` that CUB's does, and has
// the same barriers before, between and after.

namespace cub {
// Where item `i` of a thread stands in a tile. In stripes, groups of `W` threads take turns item by item;
// with `W` = 1, each thread has its `N` items side by side.
template <int W, int N> int __place(unsigned rank, int i) { return rank / W * (W * N) + i * W + rank % W; }
constexpr bool __pads(int items) { return items > 4 && (items & (items - 1)) == 0; }
constexpr int __padded(int elements, int items) { return __pads(items) ? elements + (elements >> 5) : elements; }
constexpr int __whole = 0x7fffffff;
bool __is_below(int at, int valid) { return valid == __whole || at < valid; }

// A tile in shared memory, which holds the places from `first` to before `end`.
template <class T, int N, bool Pads> struct __Tile {
    T* items;
    int first, end;
    bool holds(int at) const { __chooses_layout(); return (first == 0 || at >= first) && __is_below(at, end); }
    T& operator[](int at) const { return items[Pads ? __padded(at - first, N) : at - first]; }
    template <int W, class U> void put(int rank, const U* from) const {
#pragma unroll
        for (int i = 0; i < N; ++i) if (holds(__place<W, N>(rank, i))) (*this)[__place<W, N>(rank, i)] = from[i];
    }
    template <int W, class U> void take(int rank, U* to) const {
#pragma unroll
        for (int i = 0; i < N; ++i) if (holds(__place<W, N>(rank, i))) to[i] = (*this)[__place<W, N>(rank, i)];
    }
    template <class U, class R, class F> void scatter(const U* from, const R* ranks, F is_wanted) const {
#pragma unroll
        for (int i = 0; i < N; ++i) if (is_wanted(i) && holds(ranks[i])) (*this)[ranks[i]] = from[i];
    }
};
struct __Every { bool operator()(int) const { return true; } };

template <int W, int N, class I, class T> void __load(int rank, I from, T* items, int valid) {
#pragma unroll
    for (int i = 0; i < N; ++i) if (__is_below(__place<W, N>(rank, i), valid)) items[i] = from[__place<W, N>(rank, i)];
}
template <int W, int N, class I, class T> void __store(int rank, I to, T* items, int valid) {
#pragma unroll
    for (int i = 0; i < N; ++i) if (__is_below(__place<W, N>(rank, i), valid)) to[__place<W, N>(rank, i)] = items[i];
}
template <class T, int N, class D> void __fill(T (&items)[N], D value) {
#pragma unroll
    for (int i = 0; i < N; ++i) items[i] = value;
}

// each $F=$W: Blocked=1, WarpStriped=32
template <class T, int N, class I> void LoadDirect$F(int rank, I from, T (&items)[N], int valid = __whole) { __load<$W, N>(rank, from, items, valid); }
template <class T, class D, int N, class I> void LoadDirect$F(int rank, I from, T (&items)[N], int valid, D rest) { __fill(items, rest); __load<$W, N>(rank, from, items, valid); }
template <class T, int N, class I> void StoreDirect$F(int rank, I to, T (&items)[N], int valid = __whole) { __store<$W, N>(rank, to, items, valid); }

template <int W, class T, int N, class I> void LoadDirectStriped(int rank, I from, T (&items)[N], int valid = __whole) { __load<W, N>(rank, from, items, valid); }
template <int W, class T, class D, int N, class I> void LoadDirectStriped(int rank, I from, T (&items)[N], int valid, D rest) { __fill(items, rest); __load<W, N>(rank, from, items, valid); }
template <int W, class T, int N, class I> void StoreDirectStriped(int rank, I to, T (&items)[N], int valid = __whole) { __store<W, N>(rank, to, items, valid); }

// A thread's items, aligned for up to four at a time. A load looks at the address first, and a store does not.
constexpr size_t __vector_bytes(size_t align, int items) { return __cudalint_min(16ul, align * (items % 4 == 0 ? 4 : 2 - items % 2)); }
template <class T, int N, size_t A> struct alignas(A) __Vectors { T items[N]; };
template <class T, int N> void LoadDirectBlockedVectorized(int rank, const T* from, T (&items)[N]) {
    typedef __Vectors<T, N, __vector_bytes(alignof(T), N)> Vectors;
    __chooses_layout();
    if ((size_t)from % alignof(Vectors) != 0) return __load<1, N>(rank, from, items, __whole);
    Vectors loaded = ((const Vectors*)from)[rank];
    __load<1, N>(0, loaded.items, items, __whole);
}
template <class T, int N> void StoreDirectBlockedVectorized(int rank, T* to, T (&items)[N]) {
    __Vectors<T, N, __vector_bytes(alignof(T), !__is_class(T) && sizeof(T) != 2 || std::is_integral_v<T> ? N : 1)> stored;
    __chooses_layout();
    __store<1, N>(0, stored.items, items, __whole);
    ((decltype(stored)*)to)[rank] = stored;
}

// With `Slices`, the storage has room for one warp's items, and the warps take turns.
template <class T, int X, int N, bool Slices = false, int Y = 1, int Z = 1> struct BlockExchange {
    static constexpr int __threads = X * Y * Z, __warp = __threads < 32 ? __threads : 32;
    static constexpr int __room = (Slices ? __warp : __threads) * N, __turns = (__threads * N + __room - 1) / __room;
    struct alignas(alignof(T) < 16 ? 16 : alignof(T)) TempStorage { char __bytes[__padded(__room, N) * sizeof(T)]; };
    typedef __Tile<T, N, true> __Turn;
    T* __items;
    BlockExchange(TempStorage& storage) : __items((T*)&storage) {}
    BlockExchange() { __shared__ TempStorage private_storage; __items = (T*)&private_storage; }

    // `put` writes this thread's items to the tile. They come back in stripes of `To` threads.
    template <int To, bool InWarp, bool WaitsFirst, class U, class F> void __move(F put, U* to, int valid) {
        int rank = __rank<X, Y, Z>();
        if constexpr (!Slices) {
            __Turn tile{__items, 0, valid};
            put(tile);
            if constexpr (InWarp) __cudalint_warp_barrier(0xffffffffu); else __cudalint_barrier();
            tile.template take<To>(rank, to);
        } else {
#pragma unroll
            for (int turn = 0; turn < __turns; ++turn) {
                __Turn tile{__items, turn * __room, __cudalint_min(valid, (turn + 1) * __room)};
                if (turn > 0 || WaitsFirst) __cudalint_barrier();
                put(tile);
                if constexpr (InWarp) __cudalint_warp_barrier(0xffffffffu); else __cudalint_barrier();
                tile.template take<To>(rank, to);
            }
        }
    }
    template <int From, int To, bool InWarp, class U> void __rearrange(const T* from, U* to, int valid = __whole) {
        T copy[N];
        if constexpr (Slices) __load<1, N>(0, from, copy, __whole);
        auto put = [&](__Turn tile) { tile.template put<From>(__rank<X, Y, Z>(), Slices ? copy : from); };
        __move<To, InWarp, !InWarp || To == 1>(put, to, valid);
    }
    template <int To, class U, class R, class F> void __scatter(const T* from, U* to, const R* ranks, F is_wanted) {
        T copy[N];
        if constexpr (Slices) __load<1, N>(0, from, copy, __whole);
        __move<To, false, true>([&](__Turn tile) { tile.scatter(Slices ? copy : from, ranks, is_wanted); }, to, __whole);
    }

// each $F=$A=$B=$W: StripedToBlocked=__threads=1=false, BlockedToStriped=1=__threads=false,
//   WarpStripedToBlocked=__warp=1=true, BlockedToWarpStriped=1=__warp=true
    template <class U> void $F(const T (&from)[N], U (&to)[N]) { __rearrange<$A, $B, $W>(from, to); }
    void $F(T (&items)[N]) { __rearrange<$A, $B, $W>(items, items); }

// each $F=$B=$E: Blocked=1=true, Striped=__threads=true, StripedGuarded=__threads=ranks[i] >= 0
    template <class U, class R> void ScatterTo$F(const T (&from)[N], U (&to)[N], R (&ranks)[N]) { __scatter<$B>(from, to, ranks, [&](int i) { return $E; }); }
    template <class R> void ScatterTo$F(T (&items)[N], R (&ranks)[N]) { ScatterTo$F(items, items, ranks); }

    template <class U, class R, class V> void ScatterToStripedFlagged(const T (&from)[N], U (&to)[N], R (&ranks)[N], V (&is_valid)[N]) {
        __scatter<__threads>(from, to, ranks, [&](int i) { return (bool)is_valid[i]; });
    }
};

enum WarpExchangeAlgorithm { WARP_EXCHANGE_SMEM, WARP_EXCHANGE_SHUFFLE };
template <class T, int N, int W = 32, WarpExchangeAlgorithm A = WARP_EXCHANGE_SMEM> struct WarpExchange {
    struct alignas(T) __Room { char __bytes[__padded(N * W + 1, N) * sizeof(T)]; };
    typedef std::conditional_t<A == WARP_EXCHANGE_SMEM, __Room, NullType> TempStorage;
    T* __items;
    explicit WarpExchange(TempStorage& storage) : __items((T*)&storage) {}
    template <int From, int To, class U> void __rearrange(const T* from, U* to, int valid = __whole) {
        int lane = LaneId() % W;
        if constexpr (A == WARP_EXCHANGE_SMEM) {
            __Tile<T, N, false> tile{__items, 0, valid};
            tile.template put<From>(lane, from);
            __cudalint_warp_barrier(__lanes<W>());
            tile.template take<To>(lane, to);
        } else {
            // There are as many items as lanes. In each step, a lane swaps one with a partner.
            T moved[N];
#pragma unroll
            for (int step = 0; step < N; ++step) {
                T given = from[0];
#pragma unroll
                for (int i = 1; i < N; ++i) if (i == (lane ^ step)) given = from[i];
                T taken = __shuffle_object(__lanes<W>(), given, lane ^ step, W);
#pragma unroll
                for (int i = 0; i < N; ++i) if (step == 0 || i == (lane ^ step)) moved[i] = taken;
            }
            __load<1, N>(0, moved, to, __whole);
        }
    }
    template <class U> void BlockedToStriped(const T (&from)[N], U (&to)[N]) { __rearrange<1, W>(from, to); }
    template <class U> void StripedToBlocked(const T (&from)[N], U (&to)[N]) { __rearrange<W, 1>(from, to); }
    template <class U, class R> void ScatterToStriped(const T (&from)[N], U (&to)[N], R (&ranks)[N]) {
        __Tile<T, N, true> tile{__items, 0, __whole};
        tile.scatter(from, ranks, __Every());
        __cudalint_warp_barrier(__lanes<W>());
        tile.template take<W>(LaneId() % W, to);
    }
    template <class R> void ScatterToStriped(T (&items)[N], R (&ranks)[N]) { ScatterToStriped(items, items, ranks); }
};

// each $N=$U: Load=LOAD, Store=STORE
enum Block$NAlgorithm { BLOCK_$U_DIRECT, BLOCK_$U_STRIPED, BLOCK_$U_VECTORIZE, BLOCK_$U_TRANSPOSE, BLOCK_$U_WARP_TRANSPOSE, BLOCK_$U_WARP_TRANSPOSE_TIMESLICED };
enum Warp$NAlgorithm { WARP_$U_DIRECT, WARP_$U_STRIPED, WARP_$U_VECTORIZE, WARP_$U_TRANSPOSE };

// The algorithms of loads and stores have the same numbers, for blocks and for warps.
enum { __direct, __striped, __vectorized, __transposed, __warp_transposed, __time_sliced };
constexpr int __stripe(int algorithm, int threads) { return algorithm >= __warp_transposed ? 32 : algorithm % 2 == 1 ? threads : 1; }
template <int A, int Threads, class T, int N, class I> void __load_as(int rank, I from, T (&items)[N], int valid) {
    if constexpr (A == __vectorized && (std::is_same_v<I, T*> || std::is_same_v<I, const T*>)) {
        if (valid == __whole) return LoadDirectBlockedVectorized(rank, (const T*)from, items);
    }
    __load<__stripe(A, Threads), N>(rank, from, items, valid);
}
template <int A, int Threads, class T, int N, class I> void __store_as(int rank, I to, T (&items)[N], int valid) {
    if constexpr (A == __vectorized && std::is_same_v<I, T*>) {
        if (valid == __whole) return StoreDirectBlockedVectorized(rank, to, items);
    }
    __store<__stripe(A, Threads), N>(rank, to, items, valid);
}

template <class T, int X, int N, BlockLoadAlgorithm A = BLOCK_LOAD_DIRECT, int Y = 1, int Z = 1> struct BlockLoad {
    static constexpr int __algorithm = A;
    typedef BlockExchange<T, X, N, __algorithm == __time_sliced, Y, Z> __Exchange;
    typedef std::conditional_t<(__algorithm >= __transposed), typename __Exchange::TempStorage, NullType> TempStorage;
    TempStorage* __storage;
    BlockLoad(TempStorage& storage) : __storage(&storage) {}
    BlockLoad() { __shared__ TempStorage private_storage; __storage = &private_storage; }
    template <class I> void Load(I from, T (&items)[N], int valid = __whole) {
        if constexpr (__algorithm >= __transposed) {
            T loaded[N] = {};
            __load_as<__algorithm, X * Y * Z>(__rank<X, Y, Z>(), from, loaded, valid);
            __Exchange(*__storage).template __rearrange<__stripe(__algorithm, X * Y * Z), 1, (__algorithm > __transposed)>(loaded, items, valid);
        } else {
            __load_as<__algorithm, X * Y * Z>(__rank<X, Y, Z>(), from, items, valid);
        }
    }
    template <class I, class D> void Load(I from, T (&items)[N], int valid, D rest) { __fill(items, rest); Load(from, items, valid); }
};

template <class T, int X, int N, BlockStoreAlgorithm A = BLOCK_STORE_DIRECT, int Y = 1, int Z = 1> struct BlockStore {
    static constexpr int __algorithm = A;
    typedef BlockExchange<T, X, N, __algorithm == __time_sliced, Y, Z> __Exchange;
    struct __Room { typename __Exchange::TempStorage __tile; int __valid; };
    typedef std::conditional_t<(__algorithm >= __transposed), __Room, NullType> TempStorage;
    TempStorage* __storage;
    BlockStore(TempStorage& storage) : __storage(&storage) {}
    BlockStore() { __shared__ TempStorage private_storage; __storage = &private_storage; }
    template <bool IsPart, class I> void __store_items(I to, T (&items)[N], int valid) {
        if constexpr (__algorithm >= __transposed) {
            __Exchange(__storage->__tile).template __rearrange<1, __stripe(__algorithm, X * Y * Z), (__algorithm > __transposed)>(items, items, valid);
            if constexpr (IsPart) __cudalint_barrier();
        }
        __store_as<__algorithm, X * Y * Z>(__rank<X, Y, Z>(), to, items, valid);
    }
    template <class I> void Store(I to, T (&items)[N]) { __store_items<false>(to, items, __whole); }
    template <class I> void Store(I to, T (&items)[N], int valid) { __store_items<true>(to, items, valid); }
};

template <class T, int N, WarpLoadAlgorithm A = WARP_LOAD_DIRECT, int W = 32> struct WarpLoad {
    typedef std::conditional_t<A == WARP_LOAD_TRANSPOSE, typename WarpExchange<T, N, W>::TempStorage, NullType> TempStorage;
    TempStorage* __storage;
    WarpLoad(TempStorage& storage) : __storage(&storage) {}
    WarpLoad() { __shared__ TempStorage private_storage; __storage = &private_storage; }
    template <class I> void Load(I from, T (&items)[N], int valid = __whole) {
        if constexpr (A == WARP_LOAD_TRANSPOSE) {
            T loaded[N] = {};
            __load<W, N>(LaneId() % W, from, loaded, valid);
            WarpExchange<T, N, W>(*__storage).template __rearrange<W, 1>(loaded, items, valid);
        } else {
            __load_as<(int)A, W>(LaneId() % W, from, items, valid);
        }
    }
    template <class I, class D> void Load(I from, T (&items)[N], int valid, D rest) { __fill(items, rest); Load(from, items, valid); }
};

template <class T, int N, WarpStoreAlgorithm A = WARP_STORE_DIRECT, int W = 32> struct WarpStore {
    typedef std::conditional_t<A == WARP_STORE_TRANSPOSE, typename WarpExchange<T, N, W>::TempStorage, NullType> TempStorage;
    TempStorage* __storage;
    WarpStore(TempStorage& storage) : __storage(&storage) {}
    WarpStore() { __shared__ TempStorage private_storage; __storage = &private_storage; }
    template <class I> void Store(I to, T (&items)[N], int valid = __whole) {
        if constexpr (A == WARP_STORE_TRANSPOSE) WarpExchange<T, N, W>(*__storage).template __rearrange<1, W>(items, items, valid);
        __store_as<(int)A, W>(LaneId() % W, to, items, valid);
    }
};

// Hands each thread the item before its first and the one after its last, through one barrier.
template <class T, int X, int Y, int Z> struct __Neighbours {
    static constexpr int __threads = X * Y * Z;
    struct alignas(T) TempStorage { char __bytes[2 * __threads * sizeof(T)]; };
    T* __edges;
    __Neighbours(TempStorage& storage) : __edges((T*)&storage) {}
    __Neighbours() { __shared__ TempStorage private_storage; __edges = (T*)&private_storage; }
    template <bool Before, bool After, int N> void __share(T (&items)[N]) {
        __chooses_layout();
        if constexpr (After) __edges[__rank<X, Y, Z>()] = items[0];
        if constexpr (Before) __edges[__threads + __rank<X, Y, Z>()] = items[N - 1];
        __cudalint_barrier();
    }
    // Calls `pair` with each item's number, the item before it and itself; or `alone`, where there is none.
    template <int N, class P, class A, class... E> void __with_previous(T (&items)[N], P pair, A alone, E... outside) {
        int rank = __rank<X, Y, Z>();
#pragma unroll
        for (int i = N - 1; i > 0; --i) pair(i, items[i - 1], items[i]);
        if (rank > 0) pair(0, __edges[__threads + rank - 1], items[0]);
        else if constexpr (sizeof...(E) > 0) pair(0, outside..., items[0]);
        else alone(0);
    }
    template <int N, class P, class A, class... E> void __with_next(T (&items)[N], P pair, A alone, E... outside) {
        int rank = __rank<X, Y, Z>();
#pragma unroll
        for (int i = 0; i < N - 1; ++i) pair(i, items[i], items[i + 1]);
        if (rank < __threads - 1) pair(N - 1, items[N - 1], __edges[rank + 1]);
        else if constexpr (sizeof...(E) > 0) pair(N - 1, items[N - 1], outside...);
        else alone(N - 1);
    }
};

template <class T, int X, int Y = 1, int Z = 1> struct BlockAdjacentDifference {
    typedef typename __Neighbours<T, X, Y, Z>::TempStorage TempStorage;
    __Neighbours<T, X, Y, Z> __block;
    BlockAdjacentDifference(TempStorage& storage) : __block(storage) {}
    BlockAdjacentDifference() {}
    template <int N, class U, class F, class... E> void SubtractLeftPartialTile(T (&from)[N], U (&to)[N], F op, int valid, E... before) {
        __block.template __share<true, false>(from);
        auto pair = [&](int i, T left, T own) { if (__is_below(__rank<X, Y, Z>() * N + i, valid)) to[i] = op(own, left); else to[i] = own; };
        __block.__with_previous(from, pair, [&](int i) { to[i] = from[i]; }, before...);
    }
    template <int N, class U, class F, class... E> void SubtractRightPartialTile(T (&from)[N], U (&to)[N], F op, int valid, E... after) {
        __block.template __share<false, true>(from);
        auto pair = [&](int i, T own, T right) { if (__is_below(__rank<X, Y, Z>() * N + i + 1, valid)) to[i] = op(own, right); else to[i] = own; };
        __block.__with_next(from, pair, [&](int i) { to[i] = from[i]; }, after...);
    }

// each $F: Left, Right
    template <int N, class U, class F, class... E> void Subtract$F(T (&from)[N], U (&to)[N], F op, E... outside) { Subtract$FPartialTile(from, to, op, __whole, outside...); }

};

// The test may take the place of its second item too.
template <class F, class T, class = void> struct __Test {
    static bool run(F op, T a, T b, int) { return op(a, b); }
};
template <class F, class T> struct __Test<F, T, std::void_t<decltype(std::declval<F&>()(std::declval<T&>(), std::declval<T&>(), 0))>> {
    static bool run(F op, T a, T b, int at) { return op(a, b, at); }
};
template <class T, int X, int Y = 1, int Z = 1> struct BlockDiscontinuity {
    typedef typename __Neighbours<T, X, Y, Z>::TempStorage TempStorage;
    __Neighbours<T, X, Y, Z> __block;
    BlockDiscontinuity(TempStorage& storage) : __block(storage) {}
    BlockDiscontinuity() {}

// each $F=$G=$H=$D: Heads=heads=previous=0, Tails=tails=next=1
    template <int N, class U, class F, class... E> void __$G(U (&flags)[N], T (&items)[N], F op, E... outside) {
        auto pair = [&](int i, T a, T b) { flags[i] = __Test<F, T>::run(op, a, b, __rank<X, Y, Z>() * N + i + $D); };
        __block.__with_$H(items, pair, [&](int i) { flags[i] = 1; }, outside...);
    }
    template <int N, class U, class F, class... E> void Flag$F(U (&flags)[N], T (&items)[N], F op, E... outside) {
        __block.template __share<$D == 0, $D == 1>(items);
        __$G(flags, items, op, outside...);
    }

    template <int N, class U, class F> void FlagHeadsAndTails(U (&heads)[N], U (&tails)[N], T (&items)[N], F op) {
        __block.template __share<true, true>(items); __heads(heads, items, op); __tails(tails, items, op);
    }
    template <int N, class U, class F> void FlagHeadsAndTails(U (&heads)[N], U (&tails)[N], T after, T (&items)[N], F op) {
        __block.template __share<true, true>(items); __heads(heads, items, op); __tails(tails, items, op, after);
    }
    template <int N, class U, class F> void FlagHeadsAndTails(U (&heads)[N], T before, U (&tails)[N], T (&items)[N], F op) {
        __block.template __share<true, true>(items); __heads(heads, items, op, before); __tails(tails, items, op);
    }
    template <int N, class U, class F> void FlagHeadsAndTails(U (&heads)[N], T before, U (&tails)[N], T after, T (&items)[N], F op) {
        __block.template __share<true, true>(items); __heads(heads, items, op, before); __tails(tails, items, op, after);
    }
};

template <class T, int X, int Y = 1, int Z = 1> struct BlockShuffle {
    static constexpr int __threads = X * Y * Z;
    struct alignas(T) TempStorage { char __bytes[__threads * sizeof(T)]; };
    T* __items;
    BlockShuffle(TempStorage& storage) : __items((T*)&storage) {}
    BlockShuffle() { __shared__ TempStorage private_storage; __items = (T*)&private_storage; }
    void Offset(T own, T& out, int distance = 1) {
        __chooses_layout();
        int rank = __rank<X, Y, Z>();
        __items[rank] = own;
        __cudalint_barrier();
        if (rank + distance >= 0 && rank + distance < __threads) out = __items[rank + distance];
    }
    void Rotate(T own, T& out, unsigned distance = 1) {
        Offset(own, out, __rank<X, Y, Z>() + distance < __threads ? distance : distance - __threads);
    }

// each $F=$A=$B=$D=$E: Up=N - 1=0=-1=__threads - 1, Down=0=N - 1=1=0
    template <int N> void $F(T (&from)[N], T (&to)[N]) {
        T edge = from[$A];
#pragma unroll
        for (int i = $A; i != $B; i += $D) to[i] = from[i + $D];
        Offset(edge, to[$B], $D);
    }
    template <int N> void $F(T (&from)[N], T (&to)[N], T& left_over) { $F(from, to); left_over = __items[$E]; }

};
}
