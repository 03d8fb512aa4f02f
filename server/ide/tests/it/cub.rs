//! CUB's histograms, ranks, shuffles and scans from block to block: their room, their results and their barriers.

use crate::simulator::{integers, run};
use crate::support::check;

/// Each figure is that of CUB 3.0.
#[test]
fn storage_has_cub_s_size() {
    check(
        "template <class T> using Prefix = cub::TilePrefixCallbackOp<T, cub::Sum, cub::ScanTileState<T>>;
        #define HAS(size, align, ...) one[sizeof(__VA_ARGS__::TempStorage) - size] = one[alignof(__VA_ARGS__::TempStorage) - align] = 0;
        __global__ void k() {
            __shared__ char one[1];
            HAS(4640, 16, cub::BlockRadixRank<128, 4, false>)
            HAS(32928, 16, cub::BlockRadixRank<32, 9, true>)
            HAS(2112, 16, cub::BlockRadixRank<256, 1, true>)
            HAS(4640, 16, cub::BlockHistogram<unsigned char, 128, 4, 256>)
            HAS(8464, 16, cub::BlockHistogram<unsigned short, 64, 2, 1025>)
            HAS(1, 1, cub::BlockHistogram<int, 64, 2, 10, cub::BLOCK_HISTO_ATOMIC>)
            HAS(768, 8, cub::BlockShuffle<double, 96>)
            HAS(16, 4, Prefix<int>)
            HAS(32, 8, Prefix<long long>)
        }
        void go() { k<<<1, 1>>>(); }",
    );
}

#[track_caller]
fn gives(brackets: &str, body: &str, expected: &[i32]) {
    let run = run(brackets, body);
    assert!(run.stop.is_none() && run.diagnostics.is_empty(), "{:?} {:?}", run.stop, run.diagnostics);
    assert_eq!(integers(&run)[..expected.len()], *expected);
}

#[test]
fn a_histogram_counts_each_item() {
    for algorithm in ["SORT", "ATOMIC"] {
        let body = format!(
            "__shared__ unsigned bins[70];
            unsigned char items[2] = {{(unsigned char)(t * t % 70), (unsigned char)(t % 3)}};
            cub::BlockHistogram<unsigned char, 64, 2, 70, cub::BLOCK_HISTO_{algorithm}>().Histogram(items, bins);
            __syncthreads();
            for (int bin = t; bin < 70; bin += 64) io[bin] = bins[bin];"
        );
        let count =
            |bin| (0..64).flat_map(|t| [t * t % 70, t % 3]).filter(|&item| item == bin).count() as i32;
        gives("1, 64", &body, &Vec::from_iter((0..70).map(count)));
    }
}

#[test]
fn a_rank_is_a_key_s_place_in_a_stable_sort() {
    for descends in [false, true] {
        let body = format!(
            "unsigned keys[2] = {{t * 14u % 61, (t * 14u + 7) % 61}};
            int ranks[2], starts[1];
            cub::BlockRadixRank<64, 3, {descends}>().RankKeys(keys, ranks, cub::BFEDigitExtractor<unsigned>(1, 3), starts);
            io[2 * t] = ranks[0], io[2 * t + 1] = ranks[1];
            if (t < 8) io[128 + t] = starts[0];"
        );
        let order = |at: i32| ((at * 7 % 61 / 2 % 8) ^ if descends { 7 } else { 0 }, at);
        let before = |key| (0..128).filter(|&other| order(other) < key).count() as i32;
        let expected = (0..128).map(order).chain((0..8).map(|bin| (bin, 0))).map(before);
        gives("1, 64", &body, &Vec::from_iter(expected));
    }
}

#[test]
fn a_shuffle_moves_items_between_neighbours() {
    let body = |call: &str| {
        format!(
            "int items[2] = {{2 * t, 2 * t + 1}}, end = -1; cub::BlockShuffle<int, 3>().{call};
            io[2 * t] = items[0], io[2 * t + 1] = items[1]; if (t == 1) io[6] = end;"
        )
    };
    gives("1, 3", &body("Up(items, items, end)"), &[0, 0, 1, 2, 3, 4, 5]);
    gives("1, 3", &body("Down(items, items, end)"), &[1, 2, 3, 4, 5, 5, 0]);
    gives("1, 3", &body("Rotate(items[0], items[1], 2)"), &[0, 4, 2, 0, 4, 2, -1]);
    gives("1, 3", &body("Offset(items[0], items[1], -2)"), &[0, 1, 2, 3, 4, 0, -1]);
}

#[test]
fn a_scan_goes_on_from_block_to_block() {
    let body = "using State = cub::ScanTileState<int>;
        using Prefix = cub::TilePrefixCallbackOp<int, cub::Sum, State>;
        __shared__ Prefix::TempStorage storage;
        State state;
        state.Init(3, io + 256, 1024);
        state.InitializeStatus(3);
        cooperative_groups::this_grid().sync();
        int at = blockIdx.x * 64 + t, sum, total;
        if (blockIdx.x == 0) {
            cub::BlockScan<int, 64>().ExclusiveSum(at, sum, total);
            if (t == 0) state.SetInclusive(0, total);
        } else {
            Prefix prefix(state, storage, cub::Sum());
            cub::BlockScan<int, 64>().ExclusiveScan(at, sum, cub::Sum(), prefix);
        }
        io[at] = sum;";
    assert_eq!(integers(&run("3, 64", body))[..192], Vec::from_iter((0..192).map(|at| at * (at - 1) / 2)));
}

#[test]
fn each_ends_without_a_barrier() {
    for (kind, call) in [
        (
            "BlockRadixRank<128, 4, false>",
            "RankKeys(keys, ranks, cub::ShiftDigitExtractor<unsigned>(0, 4), starts)",
        ),
        ("BlockHistogram<unsigned, 128, 1, 128>", "Histogram(keys, bins)"),
        ("BlockShuffle<int, 128>", "Rotate(keys[0], ranks[0], 32)"),
    ] {
        let code = |barrier: &str, mark: &str| {
            format!(
                "__global__ void k(unsigned *io) {{
                    __shared__ union {{ cub::{kind}::TempStorage cub; int own[256]; }} storage;
                    __shared__ int bins[128];
                    unsigned t = threadIdx.x, keys[1] = {{io[t]}};
                    int ranks[1] = {{}}, starts[1] = {{}};
                    bins[t] = 0;
                    cub::{kind}(storage.cub).{call};
                    {barrier} storage.own[t ^ 64] = 1;
                    {mark}
                    io[t] = ranks[0] + starts[0] + bins[t];
                }}
                void go(unsigned *io) {{ k<<<1, 128>>>(io); }}"
            )
        };
        check(&code("__syncthreads();", ""));
        check(&code("", "//< shared-race"));
    }
}

#[test]
fn a_large_sort_is_followed_to_its_end() {
    check(
        "__global__ void k(unsigned *keys, int *values) {
            unsigned own[8];
            int with[8];
            cub::LoadDirectStriped<256>(threadIdx.x, keys, own);
            cub::LoadDirectStriped<256>(threadIdx.x, values, with);
            cub::BlockRadixSort<unsigned, 256, 8, int>().Sort(own, with);
            cub::StoreDirectStriped<256>(threadIdx.x, values, with);
        }
        void go(unsigned *keys, int *values) { k<<<1, 256>>>(keys, values); }",
    );
}
