// CUB's histograms and ranks, and its scan from block to block. They give CUB's results in CUB's room, and wait
// where it matters to their callers, but count in simpler ways.

namespace cub {
enum BlockHistogramAlgorithm { BLOCK_HISTO_SORT, BLOCK_HISTO_ATOMIC };
template <class T, int X, int N, int Bins, BlockHistogramAlgorithm A = BLOCK_HISTO_SORT, int Y = 1, int Z = 1> struct BlockHistogram {
    static constexpr int __threads = X * Y * Z;
    typedef BlockRadixSort<T, X, N, NullType, 4, true, BLOCK_SCAN_WARP_SCANS, cudaSharedMemBankSizeFourByte, Y, Z> __Sorter;
    union __Room { typename __Sorter::TempStorage sort; unsigned counts[(2 * __threads * sizeof(T) + 3) / 4 + 2 * Bins]; };
    struct TempStorage { std::conditional_t<A == BLOCK_HISTO_SORT, __Room, char> __room; };
    TempStorage* __storage;
    BlockHistogram(TempStorage& storage) : __storage(&storage) {}
    BlockHistogram() { __shared__ TempStorage private_storage; __storage = &private_storage; }
    template <class F> static void __each_bin(F visit) {
#pragma unroll
        for (int first = 0; first < Bins; first += __threads) if (first + __rank<X, Y, Z>() < Bins) visit(first + __rank<X, Y, Z>());
    }
    template <class C> static void __count(T* items, C* counts) {
        __chooses_layout();
#pragma unroll
        for (int i = 0; i < N; ++i) __cudalint_atomic_add(counts + items[i], (C)1);
    }
    template <class C> void InitHistogram(C* histogram) { __each_bin([&](int bin) { histogram[bin] = 0; }); }
    template <class C> void Histogram(T (&items)[N], C* histogram) { InitHistogram(histogram); __cudalint_barrier(); Composite(items, histogram); }
    template <class C> void Composite(T (&items)[N], C* histogram) {
        if constexpr (A == BLOCK_HISTO_ATOMIC) {
            __count(items, histogram);
        } else {
            unsigned* counts = __storage->__room.counts;
            __Sorter(__storage->__room.sort).Sort(items);
            __cudalint_barrier();
            InitHistogram(counts);
            __cudalint_barrier();
            __count(items, counts);
            __cudalint_barrier();
            __each_bin([&](int bin) { histogram[bin] += counts[bin]; });
        }
    }
};

// each $F: BFE, Shift
template <class K> struct $FDigitExtractor {
    typedef typename Traits<K>::UnsignedBits UnsignedBits;
    unsigned __first, __count;
    explicit $FDigitExtractor(unsigned first = 0, unsigned count = 0) : __first(first), __count(count) {}
    unsigned Digit(UnsignedBits key) const {
        if constexpr (!std::is_integral_v<K>) key += key == Traits<K>::__sign - 1;
        return key >> __first & (1ull << __count) - 1;
    }
};

// Each thread counts its own digits. The sum of all the counters before one is the rank of its first key.
template <int X, int Radix, bool Descends, bool = true, BlockScanAlgorithm Scan = BLOCK_SCAN_WARP_SCANS,
          cudaSharedMemConfig Banks = cudaSharedMemBankSizeFourByte, int Y = 1, int Z = 1> struct BlockRadixRank {
    static constexpr int __threads = X * Y * Z, __digits = 1 << Radix;
    enum { BINS_TRACKED_PER_THREAD = (__digits + __threads - 1) / __threads };
    // Counters of 16 bits are packed into words, with a word of padding for each thread.
    typedef std::conditional_t<Banks == cudaSharedMemBankSizeEightByte, unsigned long long, unsigned> __Word;
    typedef BlockScan<__Word, X, Scan, Y, Z> __Scan;
    struct TempStorage {
        unsigned short __counters[(__larger(2 * __digits, sizeof(__Word)) + sizeof(__Word)) / 2 * __threads];
        typename __Scan::TempStorage __scan;
    };
    TempStorage* __storage;
    BlockRadixRank(TempStorage& storage) : __storage(&storage) {}
    BlockRadixRank() { __shared__ TempStorage private_storage; __storage = &private_storage; }
    unsigned short& __counter(unsigned digit, int thread) {
        return __storage->__counters[(Descends ? ~digit : digit) % __digits * __threads + thread];
    }
    template <class K, int N, class E> void RankKeys(K (&keys)[N], int (&ranks)[N], E extractor) {
        __chooses_layout();
        int rank = __rank<X, Y, Z>();
#pragma unroll 1
        for (int digit = 0; digit < __digits; ++digit) __counter(digit, rank) = 0;
#pragma unroll
        for (int i = 0; i < N; ++i) ranks[i] = __counter(extractor.Digit(keys[i]), rank)++;
        __cudalint_barrier();
        unsigned short* run = __storage->__counters + rank * __digits;
        __Word sum = 0;
#pragma unroll 1
        for (int at = 0; at < __digits; ++at) sum += run[at];
        __Scan(__storage->__scan).ExclusiveSum(sum, sum);
#pragma unroll 1
        for (int at = 0; at < __digits; ++at) { unsigned own = run[at]; run[at] = sum; sum += own; }
        __cudalint_barrier();
#pragma unroll
        for (int i = 0; i < N; ++i) ranks[i] += __counter(extractor.Digit(keys[i]), rank);
    }
    template <class K, int N, class E> void RankKeys(K (&keys)[N], int (&ranks)[N], E extractor, int (&starts)[BINS_TRACKED_PER_THREAD]) {
        RankKeys(keys, ranks, extractor);
        __chooses_layout();
#pragma unroll
        for (int i = 0; i < BINS_TRACKED_PER_THREAD; ++i) {
            int bin = __rank<X, Y, Z>() * BINS_TRACKED_PER_THREAD + i;
            if (bin < __digits) starts[i] = __counter(Descends ? __digits - 1 - bin : bin, 0);
        }
    }
};

// Each tile waits for the whole sum of the tile before it. Only numbers are known as `T`.
template <class T, bool = std::is_arithmetic_v<T>> struct ScanTileState;
template <class T> struct ScanTileState<T, true> {
    typedef typename Traits<T>::UnsignedBits __Flag;
    struct __Tile { __Flag is_ready; T sum; };
    __Tile* __tiles = nullptr;
    static cudaError_t AllocationSize(int tiles, size_t& bytes) { bytes = (tiles + 32) * sizeof(__Tile); return cudaSuccess; }
    cudaError_t Init(int, void* storage, size_t) { __tiles = (__Tile*)storage; return cudaSuccess; }
    void InitializeStatus(int tiles) {
        int tile = blockIdx.x * blockDim.x + threadIdx.x;
        if (tile < tiles) __tiles[32 + tile].is_ready = 0;
    }
    void SetInclusive(int tile, T sum) {
        __tiles[32 + tile].sum = sum;
        __cudalint_atomic_store(&__tiles[32 + tile].is_ready, (__Flag)1, __NV_ATOMIC_RELEASE, __NV_THREAD_SCOPE_DEVICE);
    }
    T __await(int tile) {
        while (!__cudalint_atomic_load(&__tiles[32 + tile].is_ready, (__Flag)0, __NV_ATOMIC_ACQUIRE, __NV_THREAD_SCOPE_DEVICE)) {}
        return __tiles[32 + tile].sum;
    }
};

template <class T, class F, class S, class = void> struct TilePrefixCallbackOp {
    struct TempStorage { char __warp; T __before, __after, __own; };
    TempStorage* __storage;
    S* __state;
    F __op;
    int __tile;
    TilePrefixCallbackOp(S& state, TempStorage& storage, F op, int tile = blockIdx.x) : __storage(&storage), __state(&state), __op(op), __tile(tile) {}
    T operator()(T own) {
        T before = __state->__await(__tile - 1);
        if (threadIdx.x == 0) {
            T after = __op(before, own);
            __state->SetInclusive(__tile, after);
            __storage->__before = before, __storage->__after = after, __storage->__own = own;
        }
        return before;
    }
    T GetExclusivePrefix() { return __storage->__before; }
    T GetInclusivePrefix() { return __storage->__after; }
    T GetBlockAggregate() { return __storage->__own; }
    int GetTileIdx() const { return __tile; }
};
}
