// CUB's sorts. All are one stable merge sort here, which gives their results. Like them, it ends with a read
// of the storage and no barrier, so the next use of that storage needs one.

namespace cub {
// `Lanes` is 0 for a whole block. Keys stay in their threads, and only their places change: in each round,
// a key finds by bisection how many of the neighbouring run go before it.
template <int Threads, int N, int Lanes> struct __Sort {
    void* storage;
    int rank, valid;
    int places[N];
    static void wait() { if constexpr (Lanes == 0) __cudalint_barrier(); else __cudalint_warp_barrier(__lanes<Lanes>()); }
    bool has(int i) const { __chooses_layout(); return __is_below(rank * N + i, valid); }
    template <class T> void put(T* items) {
#pragma unroll
        for (int i = 0; i < N; ++i) if (has(i)) ((T*)storage)[places[i]] = items[i];
        wait();
    }
    template <class K, class F> void order(K* keys, F less) {
        int count = __cudalint_min(valid, Threads * N);
#pragma unroll
        for (int i = 0; i < N; ++i) places[i] = rank * N + i;
        put(keys);
#pragma unroll 1
        for (int round = 0; round < Log2<Threads * N>::VALUE; ++round) {
            int run = 1 << round, passed[N] = {};
#pragma unroll 1
            for (int halved = 0; halved <= round; ++halved) {
                int step = run >> halved;
#pragma unroll
                for (int i = 0; i < N; ++i) {
                    int at = ((places[i] ^ run) & -run) + passed[i] + step - 1;
                    if (!has(i) || passed[i] + step > run || at >= count) continue;
                    K other = ((K*)storage)[at];
                    if (places[i] & run ? !less(keys[i], other) : less(other, keys[i])) passed[i] += step;
                }
            }
#pragma unroll
            for (int i = 0; i < N; ++i) places[i] = (places[i] & ~run) + passed[i];
            wait();
            put(keys);
        }
    }
    // The sorted items come back in stripes of `W` threads.
    template <int W, class K, class V, class F> void sort(K* keys, V* values, F less) {
        order(keys, less);
        __load<W, N>(rank, (K*)storage, keys, valid);
        if constexpr (!std::is_same_v<V, NullType>) {
            wait();
            put(values);
            __load<W, N>(rank, (V*)storage, values, valid);
        }
    }
};
constexpr size_t __larger(size_t a, size_t b) { return a < b ? b : a; }

// Compares the bits from `begin` to before `end`. The two zeros of a float are equal.
template <class K, bool Descends> struct __ByBits {
    typedef typename Traits<K>::UnsignedBits Bits;
    int begin, end;
    Bits digits(K key) const {
        Bits bits = Traits<K>::TwiddleIn(__cudalint_bitcast((Bits)0, key));
        if constexpr (!std::is_integral_v<K>) bits += bits == Traits<K>::__sign - 1;
        return (Bits)(bits << (8 * sizeof(K) - end)) >> (8 * sizeof(K) - end + begin);
    }
    bool operator()(K a, K b) const { return Descends ? digits(b) < digits(a) : digits(a) < digits(b); }
};

template <class K, int X, int N, class V = NullType, int Radix = 4, bool = true, BlockScanAlgorithm Scan = BLOCK_SCAN_WARP_SCANS,
          cudaSharedMemConfig Banks = cudaSharedMemBankSizeFourByte, int Y = 1, int Z = 1> struct BlockRadixSort {
    static constexpr int __threads = X * Y * Z;
    static constexpr size_t __ranks = sizeof(typename BlockRadixRank<X, Radix, false, true, Scan, Banks, Y, Z>::TempStorage);
    struct alignas(16) TempStorage { char __bytes[__larger(__ranks, __padded(__threads * N, N) * __larger(sizeof(K), sizeof(V)))]; };
    TempStorage* __storage;
    BlockRadixSort(TempStorage& storage) : __storage(&storage) {}
    BlockRadixSort() { __shared__ TempStorage private_storage; __storage = &private_storage; }
    template <int W, bool Descends, class U> void __sort(K* keys, U* values, int begin, int end) {
        __Sort<__threads, N, 0> sorter{__storage, __rank<X, Y, Z>(), __whole};
        sorter.template sort<W>(keys, values, __ByBits<K, Descends>{begin, end});
    }

// each $D=$B: =false, Descending=true
// each $S=$W: =1, BlockedToStriped=__threads
    void Sort$D$S(K (&keys)[N], int begin = 0, int end = 8 * sizeof(K)) { __sort<$W, $B>(keys, (NullType*)0, begin, end); }
    void Sort$D$S(K (&keys)[N], V (&values)[N], int begin = 0, int end = 8 * sizeof(K)) { __sort<$W, $B>(keys, values, begin, end); }

};

// Unlike the radix sort, these wait before they first write to their storage.
template <class K, class V, int Threads, int N, int Lanes> struct __MergeSort {
    struct alignas(__larger(alignof(K), alignof(V))) TempStorage { char __bytes[(Threads * N + 1) * __larger(sizeof(K), sizeof(V))]; };
    TempStorage* __storage;
    int __own;
    unsigned get_linear_tid() const { return __own; }
    template <class U, class F> void __sort(K* keys, U* values, F less, int valid, K rest) {
        __Sort<Threads, N, Lanes> sorter{__storage, __own, valid};
        sorter.wait();
        sorter.template sort<1>(keys, values, less);
#pragma unroll
        for (int i = 0; i < N; ++i) if (!sorter.has(i)) keys[i] = rest;
    }

// each $F: Sort, StableSort
    template <class F> void $F(K (&keys)[N], F less) { __sort(keys, (NullType*)0, less, __whole, keys[0]); }
    template <class F> void $F(K (&keys)[N], F less, int valid, K rest) { __sort(keys, (NullType*)0, less, valid, rest); }
    template <class F> void $F(K (&keys)[N], V (&values)[N], F less) { __sort(keys, values, less, __whole, keys[0]); }
    template <class F> void $F(K (&keys)[N], V (&values)[N], F less, int valid, K rest) { __sort(keys, values, less, valid, rest); }

};

template <class K, int X, int N, class V = NullType, int Y = 1, int Z = 1> struct BlockMergeSort : __MergeSort<K, V, X * Y * Z, N, 0> {
    typedef typename __MergeSort<K, V, X * Y * Z, N, 0>::TempStorage TempStorage;
    explicit BlockMergeSort(TempStorage& storage) { this->__storage = &storage; this->__own = __rank<X, Y, Z>(); }
    BlockMergeSort() { __shared__ TempStorage private_storage; this->__storage = &private_storage; this->__own = __rank<X, Y, Z>(); }
};

template <class K, int N, int W = 32, class V = NullType> struct WarpMergeSort : __MergeSort<K, V, W, N, W> {
    typedef typename __MergeSort<K, V, W, N, W>::TempStorage TempStorage;
    WarpMergeSort(TempStorage& storage) { this->__storage = &storage; this->__own = LaneId() % W; }
    unsigned get_member_mask() const { return __lanes<W>(); }
};
}
