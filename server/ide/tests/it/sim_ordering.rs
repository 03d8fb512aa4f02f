//! Fences, locks and flags on the simulator, and what it says of the checks that it could not make.

use ide::simulate::{Request, best_launch, simulate};
use source::Skipped;

use crate::sim_programs::outcome;
use crate::simulator::{finds, integers, run, run_with, stops};
use crate::support::{analyse, on_large_stack};

/// The rules that a run of `body` raises, each once.
#[track_caller]
fn rules(declarations: &str, brackets: &str, body: &str) -> Vec<&'static str> {
    let run = run_with(declarations, brackets, body, &Request::default());
    assert_eq!((&run.stop, &run.gaps[..]), (&None, &[][..]));
    let mut rules = Vec::from_iter(run.diagnostics.iter().map(|found| found.rule));
    rules.dedup();
    rules
}

/// `body` is silent, and raises `rule` without any one of the `needed` pieces.
#[track_caller]
fn needs(declarations: &str, brackets: &str, body: &str, needed: &[&str], rule: &str) {
    assert_eq!(rules(declarations, brackets, body), [""; 0]);
    for piece in needed {
        assert_eq!(body.matches(piece).count(), 1, "{piece}");
        assert_eq!(rules(declarations, brackets, &body.replace(piece, "")), [rule], "without {piece}");
    }
}

#[test]
fn an_access_does_not_hide_an_earlier_one() {
    finds("4, 1", "if (blockIdx.x == 0) *io = 0; atomicAdd(io, 1);", &[("global-race", "writes it")]);
    finds(
        "1, 64",
        "__shared__ int s; if (t == 31) s = 0; if (t >= 31) atomicAdd(&s, 1);",
        &[("shared-race", "`s`")],
    );
    // Each block leaves the value that it found, but has read it too.
    finds("2, 1", "*io = *io * 2;", &[("global-race", "`io[0]`")]);
    let bytes = "__shared__ char s[4]; if (t % 32 == 0) s[t / 32] = 1; if (t == 32) *io = s[0];";
    finds("1, 64", bytes, &[("shared-race", "`s[0]`")]);
}

#[test]
fn a_write_that_only_a_later_block_makes_meets_the_reads_before_it() {
    let table = "__device__ int table[2];";
    for (reader, writer) in [(1, 5), (5, 1), (3, 3)] {
        let body = format!(
            "int v = table[0]; if (blockIdx.x == {reader} && t == 0) v += table[1];
            if (blockIdx.x == {writer} && t == 32) table[1] = 7;
            io[blockIdx.x * 64 + t] = v;"
        );
        assert_eq!(rules(table, "6, 64", &body), ["global-race"], "{reader} and {writer}");
        assert_eq!(rules(table, "6, 64", &body.replace("v += table[1]", "v += 1")), [""; 0]);
    }
    let body = "__shared__ int s[64]; s[t] = t; __syncthreads();
        io[blockIdx.x * 64 + t] = s[63 - t]; __syncthreads();/**/
        if (blockIdx.x == 4 && t == 63) s[63] = 0;";
    needs("", "6, 64", body, &["__syncthreads();/**/"], "shared-race");
}

#[test]
fn a_run_that_starts_over_prints_once() {
    let body =
        "if (t == 0) printf(\"%d \", table[blockIdx.x]); if (blockIdx.x == 2 && t == 0) table[2] += 1;";
    let run = run_with("__device__ int table[4] = {4, 5, 6, 7};", "4, 32", body, &Request::default());
    assert_eq!((&*run.printed, run.blocks, run.diagnostics.len()), ("4 5 6 7 ", 4, 0));
}

#[test]
fn a_fence_alone_excuses_nothing() {
    assert_eq!(rules("", "2, 64", "__threadfence(); *io += t + 1;"), ["global-race"]);
    let shared = "__shared__ int s[64]; atomicAdd(io, 1); __threadfence(); s[t] = t; io[1 + t] = s[63 - t];";
    assert_eq!(rules("", "1, 64", shared), ["shared-race"]);
}

#[test]
fn the_last_block_sums_what_the_others_fenced() {
    for partials in ["int* partials", "volatile int* partials"] {
        let body = format!(
            "__shared__ bool last; {partials} = io + 8;
            if (t == 0) {{ partials[blockIdx.x] = blockIdx.x; __threadfence(); last = atomicInc(&count, gridDim.x) == gridDim.x - 1; }}
            __syncthreads();
            if (last) {{ if (t < gridDim.x) atomicAdd(io, partials[t]); if (t == 0) count = 0; }}"
        );
        needs("__device__ unsigned count;", "6, 64", &body, &["__threadfence();"], "global-race");
        let near = body.replace("__threadfence()", "__threadfence_block()");
        assert_eq!(rules("__device__ unsigned count;", "6, 64", &near), ["global-race"]);
        assert_eq!(rules("__device__ unsigned count;", "6, 64", &(body + "io[1] = t;")), ["global-race"]);
    }
}

#[test]
fn any_thread_may_fence_before_the_one_that_signals() {
    let body = "__shared__ bool last; io[64 + blockIdx.x * 64 + t] = t; __threadfence(); __syncthreads();/**/
        if (t == 0) last = atomicAdd(io, 1) == gridDim.x - 1; __syncthreads();
        if (last) io[4096 + t] = io[64 + t];";
    needs("", "3, 64", body, &["__threadfence();", "__syncthreads();/**/"], "global-race");
}

#[test]
fn a_spin_lock_needs_both_its_fences() {
    for unlock in ["atomicExch(io, 0);", "*(volatile int*)io = 0;"] {
        let body = format!(
            "if (t % 16 == 0) {{ while (atomicCAS(io, 0, 1)) {{}} __threadfence();/*in*/ io[1] += 1; __threadfence();/*out*/ {unlock} }}"
        );
        for brackets in ["1, 64", "4, 16"] {
            needs("", brackets, &body, &["__threadfence();/*in*/", "__threadfence();/*out*/"], "global-race");
        }
        assert_eq!(integers(&run("3, 64", &body))[1], 12);
    }
    let shared = "__shared__ int lock, sum; if (t == 0) lock = sum = 0; __syncthreads();
        if (t % 32 == 0) { while (atomicCAS(&lock, 0, 1)) {} __threadfence_block(); sum += t; __threadfence_block();/**/ atomicExch(&lock, 0); }";
    needs("", "1, 128", shared, &["__threadfence_block();/**/"], "shared-race");
}

#[test]
fn two_locks_do_not_guard_one_word() {
    let body = "int* lock = io + blockIdx.x % 2;
        while (atomicCAS(lock, 0, 1)) {} __threadfence(); io[2] += 1; __threadfence(); atomicExch(lock, 0);";
    assert_eq!(rules("", "4, 1", body), ["global-race"]);
}

#[test]
fn a_look_back_scan_reads_what_the_flags_announce() {
    let body = "volatile int* state = io; int *own = io + 100, *total = io + 200, b = blockIdx.x, sum = 0;
        if (t == 0) {
            own[b] = b; __threadfence(); state[b] = 1;
            for (int j = b - 1; j >= 0; --j) {
                int seen; do { seen = state[j]; } while (seen == 0);
                __threadfence();
                if (seen == 2 && j % 4 == 0) { sum += total[j]; break; }
                sum += own[j];
            }
            total[b] = sum + b; __threadfence();/**/ state[b] = 2;
        }";
    needs("", "14, 32", body, &["__threadfence();/**/"], "global-race");
    assert_eq!(integers(&run("14, 32", body))[213], 13 * 14 / 2);
}

#[test]
fn order_passes_along_a_chain_of_flags() {
    let body = "cuda::atomic_ref<int> before(io[blockIdx.x]), own(io[blockIdx.x + 1]);
        while (blockIdx.x > 0 && !before.load(cuda::memory_order_acquire)) {}
        io[100 + blockIdx.x] = blockIdx.x == 0 ? 7 : io[100];
        own.store(1, cuda::memory_order_release);";
    let header = "#include <cuda/atomic>";
    assert_eq!(rules(header, "6, 1", body), [""; 0]);
    for order in ["acquire", "release"] {
        assert_eq!(rules(header, "6, 1", &body.replace(order, "relaxed")), ["global-race"], "{order}");
    }
}

#[test]
fn two_atomic_accesses_never_race() {
    let body = "cuda::atomic_ref<int> word(*io); word.store(t, cuda::memory_order_relaxed);
        io[1 + blockIdx.x * 64 + t] = word.load(cuda::memory_order_relaxed) + word.fetch_add(1, cuda::memory_order_relaxed);";
    assert_eq!(rules("#include <cuda/atomic>", "3, 64", body), [""; 0]);
}

#[test]
fn blocks_that_wait_for_later_ones_run_at_once() {
    let body = "io[64 + blockIdx.x * 64 + t] = blockIdx.x; __syncthreads();
        if (t == 0) { __threadfence(); atomicAdd(io, 1); while (*(volatile int*)io < gridDim.x) {} }
        __syncthreads();/**/ io[1024 + blockIdx.x * 64 + t] = io[64 + (blockIdx.x + 1) % 6 * 64 + t];";
    needs("", "6, 64", body, &["__threadfence();", "__syncthreads();/**/"], "global-race");
    assert_eq!(integers(&run("6, 64", body))[1024], 1);
}

#[test]
fn a_wait_that_nobody_can_end_stops_at_once() {
    for body in ["while (!*(volatile int*)io) {}", "while (!*(volatile int*)io) __syncthreads();"] {
        stops(run("2, 64", body), "a value that no thread will write");
    }
}

#[test]
fn a_run_that_stopped_does_not_claim_to_have_seen_no_hazard() {
    let stopped = run("4, 32", "io[t] = mystery(t);");
    assert_eq!(stopped.gaps[0].reason, Skipped::BlocksNotRun { count: 4 });
    let outcome = |body| {
        outcome(&format!("__global__ void k(int* io) {{ {body} }} void f(int* io) {{ k<<<4, 32>>>(io); }}"))
    };
    assert_eq!(outcome("*io = mystery();"), "ran 0 of 4 blocks and cannot tell whether there is a hazard");
    assert_eq!(outcome(""), "ran 4 blocks and saw no hazard");
}

#[test]
fn too_many_flags_are_a_gap() {
    let run =
        run("1, 32", "__threadfence(); for (int i = t; i < 2000; i += 32) if (atomicAdd(io + i, 1)) return;");
    assert_eq!(run.gaps[0].reason, Skipped::RacesPastFlags);
}

#[test]
fn launches_that_a_gpu_refuses_are_refused() {
    let refusal = |attribute: &str, host: &str, brackets: &str| {
        let analysed = analyse(&format!(
            "__global__ void {attribute} k(int* io) {{ __shared__ int a[256]; extern __shared__ int b[];
                a[0] = b[0] = 1; __syncthreads(); *io = a[0] + b[0] + a[*io * 0]; atomicAdd(a + threadIdx.x % 256, 1); }}
            void launch(int* io) {{ {host} k<<<{brackets}>>>(io); }}"
        ));
        let kernel = analysed.kernels().next().unwrap();
        on_large_stack(|| simulate(&analysed, kernel, best_launch(kernel), &Request::default(), &|_, _| true))
            .err()
    };
    for (attribute, brackets, cause) in [
        ("", "1, dim3(1, 1, 128), 4", "at most 64 threads along z"),
        ("", "1, dim3(64, 32), 4", "from 1 to 1,024 threads"),
        ("", "dim3(1, 70000), 1, 4", "at most 65,535 blocks along y"),
        ("", "0, 32, 4", "the grid has no blocks"),
        ("", "1, dim3(32, 0), 4", "the block has no threads"),
        ("__launch_bounds__(64)", "1, 128, 4", "allow 64 threads a block"),
        ("", "1, 1, 49152", "without an opt-in"),
        ("", "1, 1, 232448", "at most 232,448 bytes"),
    ] {
        let said = refusal(attribute, "", brackets).unwrap_or_default();
        assert!(said.starts_with("a GPU refuses this launch") && said.contains(cause), "{brackets}: {said}");
    }
    let opt_in = "cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);";
    assert_eq!(refusal("", opt_in, "1, 1, 65536"), None);
    assert_eq!(refusal("__launch_bounds__(64)", "", "1, dim3(1, 1, 64), 48128"), None);
}

#[test]
fn whole_warps_may_meet_at_a_numbered_barrier_from_two_places() {
    let meeting = |threads: u32| {
        let wait = r#"asm volatile("bar.sync 15;");"#;
        rules("", "1, 64", &format!("if (threadIdx.x < {threads}) {{ {wait} }} else {{ {wait} }}"))
    };
    assert_eq!(meeting(32), [""; 0]);
    assert!(meeting(16).contains(&"divergent-barrier"));
}
