//! Each file in `tests/pipelines` is a correct pipeline, followed by edits and what each must lead to:
//!
//! ```text
//! // edit: waitCopies<1>() => waitCopies<2>()
//! // and: another piece of text => what takes its place
//! // then: async-race: a part of the message
//! ```
//!
//! In place of a rule there may stand `gap`, or `nothing`.

use std::path::Path;

use lint::Level;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::editor::assert_says;
use crate::fixes::fixes;
use crate::support::{analyse_with, on};

fn read(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/pipelines").join(name);
    std::fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

fn program(case: &str) -> &str {
    case.split("// edit: ").next().unwrap()
}

fn with_helpers(code: &str) -> String {
    code.replace("#include \"helpers.cuh\"", &read("helpers.cuh"))
}

/// Each warning, error and gap, after its rule's name or `gap`.
fn said(code: &str) -> Vec<String> {
    let checked = analyse_with(on("sm_90a"), &with_helpers(code)).check();
    assert_eq!(checked.kernels.len(), 1);
    let found = checked.diagnostics.iter().filter(|found| found.level >= Level::Warning);
    let gaps = checked.kernels[0].gaps.iter().map(|gap| format!("gap: {}", lint::describe_gap(gap).message));
    found.map(|found| format!("{}: {}", found.rule, found.message)).chain(gaps).collect()
}

#[track_caller]
fn edited(code: &str, old: &str, new: &str) -> String {
    assert_eq!(code.matches(old).count(), 1, "{old}");
    code.replace(old, new)
}

fn check_edits(name: &str) {
    let case = read(name);
    assert_eq!(said(program(&case)), [""; 0]);
    let mut code = program(&case).to_owned();
    for line in case[code.len()..].lines() {
        let (key, text) = line.split_once(": ").unwrap();
        if key != "// then" {
            let text = text.replace("\\n", "\n");
            let (old, new) = text.split_once(" =>").unwrap();
            code = edited(&code, old, new.strip_prefix(' ').unwrap_or(new));
            continue;
        }
        let (found, (rule, part)) = (said(&code), text.split_once(": ").unwrap_or((text, "")));
        let is_meant = |found: &String| found.starts_with(rule) && found.contains(part);
        assert!(
            if rule == "nothing" { found.is_empty() } else { found.iter().any(is_meant) },
            "{text}\n{found:#?}\n{code}"
        );
        code = program(&case).to_owned();
    }
}

macro_rules! cases {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            check_edits(concat!(stringify!($name), ".cu"));
        }
    )+};
}

cases!(
    bulk_stores,
    copy_groups,
    early_tests,
    in_place,
    library_barrier,
    library_pipeline,
    multicast,
    named_barriers,
    own_copies,
    peers
);
cases!(cut_arrays, data_decides, unreached);
cases!(phases_in_an_array, producer_warp, swizzled_tile, tensor_memory, warpgroup_products);

#[test]
fn what_is_missing_is_offered_as_an_unsafe_fix() {
    for (name, old, new, cure) in [
        ("copy_groups.cu", "waitCopies<1>()", "waitCopies<2>()", "waitCopies<1>(); __sync"),
        (
            "copy_groups.cu",
            "waitCopies<1>();",
            "",
            "cp.async.wait_group 0;\" ::: \"memory\"); __syncthreads();",
        ),
        (
            "bulk_stores.cu",
            "fenceProxy();",
            "",
            "fence.proxy.async;\" ::: \"memory\");\n         __syncthreads();",
        ),
        ("producer_warp.cu", "__syncwarp();", "", "__syncwarp();\n            if (t % 32 == 0)"),
    ] {
        let (fix, text) =
            fixes(&with_helpers(&edited(program(&read(name)), old, new))).into_iter().next().expect(old);
        assert!(text.contains(cure) && !fix.is_safe(), "{text}");
        assert_eq!(said(&text), [""; 0]);
    }
}

#[test]
fn hover_on_a_wait_says_what_it_orders() {
    let (code, headline) = (read("../../examples/pipeline.cu"), "**What this wait orders**");
    assert_says(
        &code,
        "wait(&full[stage], parity",
        &[headline, "`ring`: the bulk copy on line 29 comes before the read on line 36"],
    );
    assert_says(
        &code,
        "wait(&empty",
        &[headline, "`ring`: the read on line 36 comes before the bulk copy on line 29"],
    );
    // An `@` would be taken for the cursor.
    let code = with_helpers(program(&read("copy_groups.cu"))).replace("@!p bra AGAIN;", "");
    assert_says(&code, "waitCopies<1>", &[headline, "`ring`: the `cp.async` on line"]);
    assert_says(&code, "__syncthreads", &[headline, "`ring`: the read on line", "before the `cp.async`"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_ring_is_right_with_any_stages_and_rounds_and_one_parity_serves_one_round(stages in 1..7u32, chunks in 0..20u32) {
        let case = read("producer_warp.cu");
        let code = edited(program(&case), "kStages = 4", &format!("kStages = {stages}"));
        let code = edited(&code, "in, out, chunks)", &format!("in, out, {chunks})"));
        prop_assert_eq!(said(&code), [""; 0]);
        prop_assert_eq!(said(&edited(&code, "i / kStages & 1", "0")).is_empty(), chunks <= stages);
    }

    #[test]
    fn a_wait_may_leave_one_group_fewer_than_are_ahead(ahead in 1..6u32, pending in 0..6u32) {
        let case = read("copy_groups.cu");
        let code = program(&case).replace("ring[3]", &format!("ring[{}]", ahead + 1)).replace("% 3", &format!("% {}", ahead + 1));
        let code = code.replace("s < 2", &format!("s < {ahead}")).replace("k + 2", &format!("k + {ahead}"));
        let code = edited(&code, "waitCopies<1>", &format!("waitCopies<{pending}>"));
        prop_assert_eq!(said(&code).is_empty(), pending < ahead);
    }
}

#[test]
fn a_size_that_fails_an_assertion_does_not_hide_the_code_after_it() {
    let code = "#include \"helpers.cuh\"
        __global__ void k(const float4 *in, float4 *out, float beta, int n) {
            __shared__ float4 tile[128];
            int t = threadIdx.x;
            copy16(&tile[t], in + t), commit();
            if (beta != 0) {
                assert(n % 128 == 0);
                __syncthreads();
                out[t] = tile[127 - t];
            }
            waitCopies<0>();
        }
        void go(const float4 *in, float4 *out, float beta, int n) { k<<<1, 128>>>(in, out, beta, n); }";
    assert!(said(code)[0].contains("depends on data"), "{:?}", said(code));
    assert_eq!(said(&code.replace("commit();", "commit(), waitCopies<0>();")), [""; 0]);
}

#[test]
fn a_guessed_cluster_has_each_block_that_the_kernel_names() {
    let code = |last: &str| {
        format!(
            "__global__ void k(float *out) {{
                __shared__ float part;
                auto cluster = cooperative_groups::this_cluster();
                if (threadIdx.x == 0) part = out[blockIdx.x];
                cluster.sync();
                float sum = *cluster.map_shared_rank(&part, 5);
                {last}
                out[64 + blockIdx.x * 32 + threadIdx.x] = sum;
            }}"
        )
    };
    assert_eq!(said(&code("cluster.sync();")), [""; 0]);
    assert!(said(&code(""))[0].contains("may have exited"));
}

#[test]
fn a_pointer_with_an_index_from_data_is_still_global() {
    let code = "__global__ void k(const int *const *tables, const long *rows, int *out) {
            __shared__ int tile[32];
            auto pipe = cuda::make_pipeline();
            const int *row = rows[0] >= 0 ? tables[0] + rows[1 + threadIdx.x] : nullptr;
            for (int round = 0; round < 4; ++round) {
                cuda::memcpy_async(tile + threadIdx.x, row + round, cuda::aligned_size_t<4>(4), pipe);
                if (round % 2) pipe.producer_commit(), pipe.consumer_wait();
            }
            out[threadIdx.x] = tile[threadIdx.x];
        }
        void go(const int *const *tables, const long *rows, int *out) { k<<<1, 32>>>(tables, rows, out); }";
    assert_eq!(said(code), [""; 0]);
}

#[test]
fn a_size_that_overruns_a_member_shows_no_race_with_the_next() {
    let code = "#include \"helpers.cuh\"
        __global__ void k(const float4 *in, float4 *out, int steps) {
            __shared__ struct { float4 steps[4], weights[32]; } shared;
            int t = threadIdx.x;
            if (t < steps) shared.steps[t] = in[t];
            copy16(&shared.weights[t], in + t);
            commit(), waitCopies<0>(), __syncthreads();
            out[t] = shared.weights[t], out[32 + t] = shared.steps[0];
        }
        void go(const float4 *in, float4 *out, int steps) { k<<<1, 32>>>(in, out, steps); }";
    assert!(said(code).iter().all(|it| it.starts_with("gap: whether this access races")), "{:?}", said(code));
}

#[test]
fn a_size_that_leads_to_an_operation_is_then_made_to_fit() {
    let code = |wait: &str| {
        format!(
            "#include \"helpers.cuh\"
            __global__ void k(const float4 *in, float4 *out, int slot, int padding, int row) {{
                __shared__ float4 tile[2][32];
                if (slot == padding) return;
                copy16(&tile[row][threadIdx.x], in + slot + threadIdx.x);
                commit(); {wait}
                out[threadIdx.x] = tile[row][threadIdx.x];
            }}
            void go(float4 *in, float4 *out, int slot, int padding, int row) {{
                k<<<1, 32>>>(in, out, slot, padding, row);
            }}"
        )
    };
    assert_eq!(said(&code("waitCopies<0>();")), [""; 0]);
    assert!(said(&code("")).iter().any(|it| it.starts_with("gap: its pipeline is wrong")));
}

#[test]
fn a_small_block_is_tried_where_a_large_one_cannot_be_given_all_its_work() {
    let code = |wait: &str| {
        format!(
            "#include \"helpers.cuh\"
            __global__ void __launch_bounds__(1024) k(const float4 *in, float4 *out, int n) {{
                extern __shared__ float4 row[];
                #pragma unroll
                for (int i = 0; i < 16; ++i) {{
                    int at = i * blockDim.x + threadIdx.x;
                    if (at < n) copy16(&row[at], in + at);
                }}
                commit(); {wait}
                if (threadIdx.x < n) out[threadIdx.x] = row[threadIdx.x];
            }}"
        )
    };
    assert_eq!(said(&code("waitCopies<0>();")), [""; 0]);
    assert!(said(&code(""))[0].starts_with("async-race"));
}

/// Three blocks in a line each copy to their neighbours. If the last went on without the middle one's copy, its
/// release would stand in for that of the first, which is not followed past `report`.
#[test]
fn a_phase_does_not_end_without_a_copy_that_a_stopped_block_holds_up() {
    let code = r#"#include "helpers.cuh"
        __device__ void report(int total);
        __global__ void __cluster_dims__(3, 1, 1) blur(const __grid_constant__ CUtensorMap map, int* out) {
            __shared__ alignas(128) int parts[3][32];
            __shared__ uint64_t full, empty;
            int t = threadIdx.x, rank = blockIdx.x % 3, total = 0;
            int near = 7 << rank >> 1 & 7, count = rank == 1 ? 3 : 2;
            if (t == 0) init(&full, 1), init(&empty, count);
            syncCluster();
            for (int c = 0; c < 6; ++c) {
                if (t == 32) {
                    wait(&empty, c & 1 ^ 1);
                    expect(&full, 128 * count);
                    asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2}], [%3], %4;"
                                 ::"r"(at(parts[rank])), "l"(&map), "r"(c * 96 + rank * 32), "r"(at(&full)), "h"(uint16_t(near)) : "memory");
                } else if (t < 32) {
                    wait(&full, c & 1);
                    total += parts[1][t];
                    if (rank == 0 && c == 2) report(total);
                    __syncwarp();
                    if (t < 3 && near >> t & 1) arriveIn(&empty, t);
                }
            }
            out[blockIdx.x * 64 + t] = total;
            syncCluster();
        }
        void launch(CUtensorMap map, int* out) { blur<<<3, 64>>>(map, out); }"#;
    assert_eq!(said(code), ["gap: `report` has no definition in this file"]);
    let unreleased = edited(code, "wait(&empty, c & 1 ^ 1);", "");
    assert!(said(&unreleased).iter().any(|it| !it.starts_with("gap")), "{:?}", said(&unreleased));
}
