// CUB's loads, stores, exchanges and sorts. A row holds each thread's items, and then the storage's size.
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#include <cub/warp/warp_store.cuh>
#include "record.cuh"
using namespace cub;

constexpr int THREADS = 64;
struct Less { template <class T> __device__ bool operator()(T a, T b) const { return a < b; } };
struct Minus { __device__ int operator()(int a, int b) const { return a - 2 * b; } };
struct Odd { __device__ bool operator()(int a, int b, int at) const { return (a + b + at) % 2; } };

// Runs `work` on `N` keys and values for each thread, with a `P` for each group of `W` threads.
template <class P, class T, int N, int W, class F> __device__ void row(Bits *&out, int *data, typename P::TempStorage *storage, F work) {
    int t = threadIdx.x, values[N];
    T keys[N];
#pragma unroll
    for (int i = 0; i < N; ++i) {
        keys[i] = (T)((int)(mixed(t * N + i) % 201) - 100), values[i] = (t * N + i) % (W * N) * 37 % (W * N);
        data[i * THREADS + t] = 1000 + i * THREADS + t;
    }
    __syncthreads();
    P primitive(storage[t / W]);
    work(primitive, keys, values, data + t / W * W * N);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < N; ++i) out[i * THREADS + t] = (long long)keys[i] << 40 ^ (Bits)values[i] << 20 ^ data[i * THREADS + t];
    if (t == 0) out[COLUMNS - 1] = sizeof(typename P::TempStorage);
    out += COLUMNS;
}

#define OPEN(...) __VA_ARGS__
#define ROW(P, T, N, W, ...) row<OPEN P, T, N, W>(out, data, (OPEN P::TempStorage *)storage, \
    [](OPEN P &p, T (&keys)[N], int (&values)[N], int *data) { __VA_ARGS__; })

__global__ void rows(Bits *out) {
    __shared__ alignas(16) int data[COLUMNS];
    __shared__ alignas(16) char storage[8192];
    ROW((BlockLoad<int, 64, 3, BLOCK_LOAD_STRIPED>), int, 3, 64, p.Load(data, keys, 100, -1));
    ROW((BlockLoad<int, 64, 8, BLOCK_LOAD_VECTORIZE>), int, 8, 64, p.Load(data, keys));
    ROW((BlockLoad<int, 64, 2, BLOCK_LOAD_VECTORIZE>), int, 2, 64, p.Load(data + 1, keys));
    ROW((BlockLoad<int, 64, 6, BLOCK_LOAD_TRANSPOSE>), int, 6, 64, p.Load(data, keys));
    ROW((BlockLoad<short, 64, 8, BLOCK_LOAD_WARP_TRANSPOSE>), short, 8, 64, p.Load(data, keys, 300, 7));
    ROW((BlockLoad<int, 64, 8, BLOCK_LOAD_WARP_TRANSPOSE_TIMESLICED>), int, 8, 64, p.Load(data, keys));
    ROW((BlockStore<int, 64, 4, BLOCK_STORE_VECTORIZE>), int, 4, 64, p.Store(data, keys));
    ROW((BlockStore<int, 64, 4, BLOCK_STORE_TRANSPOSE>), int, 4, 64, p.Store(data, values); for (int &v : values) v = 0);
    ROW((BlockStore<int, 64, 8, BLOCK_STORE_WARP_TRANSPOSE>), int, 8, 64, p.Store(data, values, 301); for (int &v : values) v = 0);
    ROW((BlockStore<int, 64, 2, BLOCK_STORE_WARP_TRANSPOSE_TIMESLICED>), int, 2, 64, p.Store(data, keys));
    ROW((BlockExchange<double, 64, 8>), double, 8, 64, p.StripedToBlocked(keys, keys));
    ROW((BlockExchange<int, 64, 3, true>), int, 3, 64, p.BlockedToStriped(keys));
    ROW((BlockExchange<int, 64, 3, true>), int, 3, 64, p.StripedToBlocked(keys));
    ROW((BlockExchange<signed char, 64, 5>), signed char, 5, 64, p.BlockedToWarpStriped(keys));
    ROW((BlockExchange<int, 64, 8>), int, 8, 64, p.ScatterToBlocked(keys, values));
    ROW((BlockExchange<int, 64, 4, true>), int, 4, 64, p.ScatterToStriped(keys, values));
    ROW((BlockExchange<int, 64, 4>), int, 4, 64, p.ScatterToStripedGuarded(keys, values));
    ROW((WarpExchange<int, 8, 16>), int, 8, 16, p.BlockedToStriped(keys, keys));
    ROW((WarpExchange<int, 4>), int, 4, 32, p.ScatterToStriped(keys, values));
    ROW((WarpExchange<int, 4, 4, WARP_EXCHANGE_SHUFFLE>), int, 4, 4, p.StripedToBlocked(keys, keys));
    ROW((WarpLoad<int, 4, WARP_LOAD_TRANSPOSE, 8>), int, 4, 8, p.Load(data, keys, 21, 5));
    ROW((WarpLoad<int, 2, WARP_LOAD_STRIPED>), int, 2, 32, p.Load(data, keys));
    ROW((WarpStore<int, 3, WARP_STORE_TRANSPOSE, 16>), int, 3, 16, p.Store(data, keys));
    ROW((BlockAdjacentDifference<int, 64>), int, 3, 64, p.SubtractLeft(keys, keys, Minus()));
    ROW((BlockAdjacentDifference<int, 64>), int, 3, 64, p.SubtractRight(keys, values, Minus(), 9));
    ROW((BlockAdjacentDifference<int, 64>), int, 2, 64, p.SubtractLeftPartialTile(keys, values, Minus(), 51, 4));
    ROW((BlockAdjacentDifference<int, 64>), int, 2, 64, p.SubtractRightPartialTile(keys, values, Minus(), 51));
    ROW((BlockDiscontinuity<int, 64>), int, 3, 64, p.FlagHeads(values, keys, Odd()));
    ROW((BlockDiscontinuity<int, 64>), int, 3, 64, p.FlagTails(values, keys, Less(), 0));
    ROW((BlockDiscontinuity<int, 64>), int, 2, 64, int tails[2]; p.FlagHeadsAndTails(values, tails, keys, Odd()); keys[1] = tails[1]);
    ROW((BlockRadixSort<int, 64, 3>), int, 3, 64, p.Sort(keys));
    ROW((BlockRadixSort<float, 64, 4, int>), float, 4, 64, p.SortDescending(keys, values));
    ROW((BlockRadixSort<short, 64, 2, int, 5>), short, 2, 64, p.SortBlockedToStriped(keys, values, 2, 7));
    ROW((BlockRadixSort<double, 64, 8>), double, 8, 64, p.SortDescendingBlockedToStriped(keys));
    ROW((BlockMergeSort<float, 64, 3, int>), float, 3, 64, p.StableSort(keys, values, Less()));
    ROW((BlockMergeSort<int, 64, 2>), int, 2, 64, p.Sort(keys, Less(), 77, 500); for (int i = 0; i < 2; ++i) keys[i] *= 2 * threadIdx.x + i < 77);
    ROW((WarpMergeSort<short, 4, 8, int>), short, 4, 8, p.StableSort(keys, values, Less()));
    ROW((WarpReduce<float, 24>), float, 1, 32, if (threadIdx.x % 32 < 24) { keys[0] = p.Sum(keys[0]); if (threadIdx.x % 32) keys[0] = 0; });
    ROW((WarpScan<int, 7>), int, 1, 32, if (threadIdx.x % 32 < 7) p.ExclusiveSum(keys[0], keys[0], values[0]));
}

void launch(Bits *out) { rows<<<1, THREADS>>>(out); }
