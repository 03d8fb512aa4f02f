// Cooperative groups, and the functions for clusters.

// each $F=$R: __clusterDim=cluster_nctaid, __clusterRelativeBlockIdx=cluster_ctaid, __clusterGridDimInClusters=nclusterid, __clusterIdx=clusterid
dim3 $F() {
    unsigned x, y, z;
    asm("mov.u32 %0, %%$R.x; mov.u32 %1, %%$R.y; mov.u32 %2, %%$R.z;" : "=r"(x), "=r"(y), "=r"(z));
    return dim3(x, y, z);
}

// each $F=$R: __clusterRelativeBlockRank=cluster_ctarank, __clusterSizeInBlocks=cluster_nctarank, __clusterDimIsSpecified=is_explicit_cluster
unsigned $F() { unsigned value; asm("mov.u32 %0, %%$R;" : "=r"(value)); return value; }

void* __cluster_map_shared_rank(const void* address, unsigned rank) { return __cudalint_in_block(address, rank); }
unsigned __cluster_query_shared_rank(const void* address) { unsigned rank; asm("getctarank.u64 %0, %1;" : "=r"(rank) : "l"(address)); return rank; }
unsigned __isClusterShared(const void* address) { return __cudalint_is_shared(address); }
unsigned __isCtaShared(const void* address) { return __cudalint_is_shared(address) && __cluster_query_shared_rank(address) == __clusterRelativeBlockRank(); }
void __cluster_barrier_arrive() { __cudalint_cluster_arrive(); }
void __cluster_barrier_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed;"); }
void __cluster_barrier_wait() { __cudalint_cluster_wait(); }

namespace cooperative_groups {
unsigned __rank_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
unsigned __block_size() { return blockDim.x * blockDim.y * blockDim.z; }

// A block if it has no mask, else lanes of one warp.
struct thread_group {
    unsigned __mask, __rank, __size;
    void sync() const { if (__mask == 0) __cudalint_unaligned_barrier(); else __cudalint_warp_barrier(__mask); }
    unsigned thread_rank() const { return __rank; }
    unsigned size() const { return __size; }
    unsigned num_threads() const { return __size; }
};

struct thread_block {
    static void sync() { __cudalint_unaligned_barrier(); }
    struct arrival_token {};
    static arrival_token barrier_arrive() { return {}; }
    static void barrier_wait(arrival_token) { sync(); }
    static unsigned thread_rank() { return __rank_in_block(); }
    static unsigned size() { return __block_size(); }
    static unsigned num_threads() { return __block_size(); }
    static dim3 group_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    static dim3 thread_index() { return dim3(threadIdx.x, threadIdx.y, threadIdx.z); }
    static dim3 group_dim() { return dim3(blockDim.x, blockDim.y, blockDim.z); }
    static dim3 dim_threads() { return group_dim(); }
    operator thread_group() const { return {0, thread_rank(), size()}; }
};
template <unsigned N = 1024> struct block_tile_memory { unsigned long long __words[4 + N / 32]; };
thread_block this_thread_block() { return thread_block(); }
template <unsigned N> thread_block this_thread_block(block_tile_memory<N>&) { return thread_block(); }

struct grid_group {
    static bool is_valid() { return true; }
    // Each half also holds the block together.
    typedef unsigned arrival_token;
    static arrival_token barrier_arrive() { __cudalint_unaligned_barrier(); __cudalint_grid_arrive(); return 0; }
    static void barrier_wait(arrival_token) { __cudalint_grid_wait(); __cudalint_unaligned_barrier(); }
    static void sync() { __cudalint_unaligned_barrier(); __cudalint_grid_arrive(); __cudalint_grid_wait(); }
    static unsigned long long block_rank() { return ((unsigned long long)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    static unsigned long long num_blocks() { return (unsigned long long)gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long thread_rank() { return block_rank() * __block_size() + __rank_in_block(); }
    static unsigned long long size() { return num_blocks() * __block_size(); }
    static unsigned long long num_threads() { return size(); }
    static dim3 block_index() { return dim3(blockIdx.x, blockIdx.y, blockIdx.z); }
    static dim3 group_dim() { return dim3(gridDim.x, gridDim.y, gridDim.z); }
    static dim3 dim_blocks() { return group_dim(); }
    static dim3 dim_threads() { return dim3(gridDim.x * blockDim.x, gridDim.y * blockDim.y, gridDim.z * blockDim.z); }
    static dim3 thread_index() { return dim3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z * blockDim.z + threadIdx.z); }
    static dim3 dim_clusters() { return __clusterGridDimInClusters(); }
    static dim3 cluster_index() { return __clusterIdx(); }
    static unsigned long long num_clusters() { return num_blocks() / __clusterSizeInBlocks(); }
    static unsigned long long cluster_rank() { dim3 at = cluster_index(), all = dim_clusters(); return ((unsigned long long)at.z * all.y + at.y) * all.x + at.x; }
};
grid_group this_grid() { return grid_group(); }

struct cluster_group {
    struct arrival_token {};
    static arrival_token barrier_arrive() { __cudalint_cluster_arrive(); return {}; }
    static void barrier_wait(arrival_token = {}) { __cudalint_cluster_wait(); }
    static void sync() { __cudalint_cluster_arrive(); __cudalint_cluster_wait(); }
    static unsigned block_rank() { return __clusterRelativeBlockRank(); }
    static unsigned num_blocks() { return __clusterSizeInBlocks(); }
    static unsigned thread_rank() { return block_rank() * __block_size() + __rank_in_block(); }
    static unsigned size() { return num_blocks() * __block_size(); }
    static unsigned num_threads() { return size(); }
    static dim3 dim_blocks() { return __clusterDim(); }
    static dim3 block_index() { return __clusterRelativeBlockIdx(); }
    static dim3 dim_threads() { dim3 all = dim_blocks(); return dim3(all.x * blockDim.x, all.y * blockDim.y, all.z * blockDim.z); }
    static dim3 thread_index() { dim3 at = block_index(); return dim3(at.x * blockDim.x + threadIdx.x, at.y * blockDim.y + threadIdx.y, at.z * blockDim.z + threadIdx.z); }
    static unsigned query_shared_rank(const void* address) { return __cluster_query_shared_rank(address); }
    template <class T> static T* map_shared_rank(T* address, int rank) { return (T*)__cudalint_in_block(address, (unsigned)rank); }
};
cluster_group this_cluster() { return cluster_group(); }

template <class T> T __shuffle_across_warps(unsigned barrier, unsigned threads, T value, unsigned source) {
    typedef typename std::conditional<sizeof(T) % 4 == 0, unsigned, unsigned char>::type Word;
#pragma unroll
    for (int i = 0; i < (int)(sizeof(T) / sizeof(Word)); ++i) ((Word*)&value)[i] = __cudalint_named_shuffle(barrier, threads, (unsigned)((Word*)&value)[i], source);
    return value;
}

template <unsigned N, class Parent = void> struct thread_block_tile {
    static constexpr bool __spans_warps = N > 32;
    unsigned __meta_rank, __meta_size;
    thread_block_tile(unsigned rank, unsigned size) : __meta_rank(rank), __meta_size(size) {}
    template <class P> thread_block_tile(const thread_block_tile<N, P>& other) : __meta_rank(other.__meta_rank), __meta_size(other.__meta_size) {}
    static unsigned __first_lane() { return N >= 32 ? 0 : __cudalint_lane_id() & ~(N - 1); }
    static unsigned __lanes() { return N >= 32 ? 0xffffffffu : ((1u << N % 32) - 1) << __first_lane(); }
    // Each wide tile of each size has a barrier of its own, from `ir::LIBRARY_BARRIERS` up.
    static unsigned __barrier() { return 65536 + (1024 + __rank_in_block()) / N; }
    static void sync() { if constexpr (N > 32) __cudalint_named_barrier(__barrier(), N); else __cudalint_warp_barrier(__lanes()); }
    static unsigned thread_rank() { return __rank_in_block() & (N - 1); }
    static constexpr unsigned size() { return N; }
    static constexpr unsigned num_threads() { return N; }
    unsigned meta_group_rank() const { return __meta_rank; }
    unsigned meta_group_size() const { return __meta_size; }
    template <class T> static T shfl(T value, int lane) {
        if constexpr (N <= 32) return __shuffle_object(__lanes(), value, lane, N);
        else return __shuffle_across_warps(__barrier(), N, value, __rank_in_block() / N * N + lane % N);
    }
    template <class T> static T shfl_up(T value, int delta) { return __shuffle_object_up(__lanes(), value, delta, N); }
    template <class T> static T shfl_down(T value, int delta) { return __shuffle_object_down(__lanes(), value, delta, N); }
    template <class T> static T shfl_xor(T value, int mask) { return __shuffle_object_xor(__lanes(), value, mask, N); }
    static int any(int predicate) {
        if constexpr (N <= 32) return __cudalint_vote_any(__lanes(), predicate != 0);
        else return __cudalint_named_any(__barrier(), N, predicate != 0);
    }
    static int all(int predicate) {
        if constexpr (N <= 32) return __cudalint_vote_all(__lanes(), predicate != 0);
        else return !any(!predicate);
    }
    static unsigned ballot(int predicate) { return __cudalint_vote_ballot(__lanes(), predicate != 0) >> __first_lane(); }
    template <class T> static unsigned match_any(T value) { return __cudalint_match_any(__lanes(), value) >> __first_lane(); }
    template <class T> static unsigned match_all(T value, int& same) { return __match_all_sync(__lanes(), value, &same) >> __first_lane(); }
    operator thread_group() const { return {__lanes(), thread_rank(), N}; }
};
template <unsigned N, class Parent> thread_block_tile<N> tiled_partition(const Parent& parent) {
    return thread_block_tile<N>(parent.thread_rank() / N, (parent.size() + N - 1) / N);
}
template <class Parent> thread_group tiled_partition(const Parent& parent, unsigned size) {
    return {0xffffffffu >> (32 - size) << (__cudalint_lane_id() & ~(size - 1)), parent.thread_rank() & (size - 1), size};
}
thread_block_tile<1> this_thread() { return thread_block_tile<1>(__rank_in_block(), __block_size()); }

struct coalesced_group {
    static constexpr bool __spans_warps = false;
    unsigned __mask, __meta_rank, __meta_size;
    unsigned __lanes() const { return __mask; }
    int __lane_of(unsigned rank) const {
        unsigned rest = __mask;
        for (unsigned i = 0; i < rank; ++i) rest &= rest - 1;
        return __cudalint_ffs(rest) - 1;
    }
    void sync() const { __cudalint_warp_barrier(__mask); }
    unsigned thread_rank() const { return __cudalint_popc(__mask & ((1u << __cudalint_lane_id()) - 1)); }
    unsigned size() const { return __cudalint_popc(__mask); }
    unsigned num_threads() const { return size(); }
    unsigned meta_group_rank() const { return __meta_rank; }
    unsigned meta_group_size() const { return __meta_size; }
    template <class T> T shfl(T value, unsigned rank) const { return __shuffle_object(__mask, value, __lane_of(rank), 32); }
    template <class T> T shfl_up(T value, unsigned delta) const { return shfl(value, thread_rank() - (delta <= thread_rank() ? delta : 0)); }
    template <class T> T shfl_down(T value, unsigned delta) const { return shfl(value, thread_rank() + (thread_rank() + delta < size() ? delta : 0)); }
    int any(int predicate) const { return __cudalint_vote_any(__mask, predicate != 0); }
    int all(int predicate) const { return __cudalint_vote_all(__mask, predicate != 0); }
    unsigned ballot(int predicate) const { return __cudalint_reduce_or(__mask, (unsigned)(predicate != 0) << thread_rank()); }
    template <class T> unsigned match_any(T value) const { return __cudalint_reduce_or(__cudalint_match_any(__mask, value), 1u << thread_rank()); }
    template <class T> unsigned match_all(T value, int& same) const { return ballot(__match_all_sync(__mask, value, &same) != 0); }
    operator thread_group() const { return {__mask, thread_rank(), size()}; }
};
coalesced_group coalesced_threads() { return {__cudalint_active_mask(), 0, 1}; }
template <class G, class L> coalesced_group labeled_partition(const G& group, L label) {
    unsigned own = __cudalint_match_any(group.__lanes(), label), first = own & -own;
    unsigned firsts = __cudalint_vote_ballot(group.__lanes(), first == 1u << __cudalint_lane_id());
    return {own, __cudalint_popc(firsts & (first - 1)), __cudalint_popc(firsts)};
}
template <class G> coalesced_group binary_partition(const G& group, bool side) {
    unsigned own = __cudalint_match_any(group.__lanes(), (int)side);
    bool is_split = own != group.__lanes();
    return {own, (unsigned)(is_split && side), 1u + is_split};
}

template <class G> void sync(const G& group) { group.sync(); }
template <class G> auto thread_rank(const G& group) { return group.thread_rank(); }
template <class G> auto group_size(const G& group) { return group.size(); }

// each $F=$E: plus=a + b, less=b < a ? b : a, greater=a < b ? b : a, bit_and=a & b, bit_or=a | b, bit_xor=a ^ b
template <class T> struct $F { T operator()(T a, T b) const { return $E; } };

template <class G, class T, class F> T __scan_in_warp(const G& group, T value, F op) {
#pragma unroll
    for (unsigned delta = 1; delta < 32; delta *= 2) {
        if (delta >= group.size()) break;
        T before = group.shfl_up(value, delta);
        if (group.thread_rank() >= delta) value = op(before, value);
    }
    return value;
}

// In a wide tile each warp works alone, and then on the results of all the warps.
template <class G, class T, class F> T inclusive_scan(const G& group, T value, F op) {
    if constexpr (G::__spans_warps) {
        thread_block_tile<32> warp(0, 1);
        value = __scan_in_warp(warp, value, op);
        T totals = __scan_in_warp(warp, group.shfl(value, warp.thread_rank() * 32 + 31), op);
        T before = warp.shfl(totals, group.thread_rank() / 32 - 1);
        return group.thread_rank() < 32 ? value : op(before, value);
    } else {
        return __scan_in_warp(group, value, op);
    }
}
template <class G, class T> T inclusive_scan(const G& group, T value) { return inclusive_scan(group, value, plus<T>()); }
template <class G, class T, class F> T exclusive_scan(const G& group, T value, F op) {
    value = inclusive_scan(group, value, op);
    if constexpr (G::__spans_warps) value = group.shfl(value, group.thread_rank() + group.size() - 1);
    else value = group.shfl_up(value, 1);
    return group.thread_rank() == 0 ? T() : value;
}
template <class G, class T> T exclusive_scan(const G& group, T value) { return exclusive_scan(group, value, plus<T>()); }

template <unsigned N, class T, class F> T __reduce_in_warp(T value, F op) {
#pragma unroll
    for (int mask = N / 2; mask > 0; mask /= 2) value = op(value, thread_block_tile<N>::shfl_xor(value, mask));
    return value;
}
template <unsigned N, class P, class T, class F> T reduce(const thread_block_tile<N, P>& tile, T value, F op) {
    if constexpr (N <= 32) return __reduce_in_warp<N>(value, op);
    else return __reduce_in_warp<N / 32>(tile.shfl(__reduce_in_warp<32>(value, op), __cudalint_lane_id() * 32), op);
}
template <class T, class F> T reduce(const coalesced_group& group, T value, F op) {
    return group.shfl(inclusive_scan(group, value, op), group.size() - 1);
}

// each $F=$A: plus=add, less=min, greater=max, bit_and=and, bit_or=or, bit_xor=xor
template <class A, class T> void __update(A& target, T value, $F<T>) { target.fetch_$A(value, cuda::memory_order_relaxed); }

template <class G, class A, class T, class F> void reduce_update_async(const G& group, A&& target, T value, F op) {
    value = reduce(group, value, op);
    if (group.thread_rank() == 0) __update(target, value, op);
}
template <class G, class A, class T, class F> void reduce_store_async(const G& group, A&& target, T value, F op) {
    value = reduce(group, value, op);
    if (group.thread_rank() != 0) return;
    if constexpr (std::is_pointer<typename std::remove_reference<A>::type>::value) *target = value;
    else target.store(value, cuda::memory_order_relaxed);
}
template <class G, class F, class... A> void invoke_one(const G& group, F&& function, A&&... arguments) {
    if (group.thread_rank() == 0) function(arguments...);
}
template <class G, class F, class... A> auto invoke_one_broadcast(const G& group, F&& function, A&&... arguments) {
    typename std::decay<decltype(function(arguments...))>::type result = {};
    if (group.thread_rank() == 0) result = function(arguments...);
    return group.shfl(result, 0);
}
}
