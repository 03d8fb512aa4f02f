//! Nothing is skipped in silence: a bug is found, or the kernel says what was not checked. And no error
//! rests on code that was not understood.

use std::sync::Arc;

use ide::simulate::Request;
use ide::verify::{Verdict, verify};
use lint::Level;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{analyse_with, check_with, on_large_stack};

/// These kernels are about shared memory, and all their blocks use the same global elements.
fn settings() -> ide::settings::Settings {
    ide::settings::Settings { ignored: vec!["global-race"], ..Default::default() }
}

fn analyse(code: &str) -> ide::Analysed {
    analyse_with(settings(), code)
}

#[track_caller]
fn check(code: &str) {
    check_with(settings(), code);
}

/// A kernel with this body, launched on 8 blocks of 128 threads, with a size that is not known.
fn kernel(helpers: &str, body: &str) -> String {
    format!(
        "{helpers}
        __global__ void k(int *io, int n) {{
            __shared__ int s[128];
            int t = threadIdx.x;
            {body}
        }}
        void run(int *io, int n) {{ k<<<8, 128>>>(io, n); }}"
    )
}

#[track_caller]
fn check_body(body: &str) {
    check(&kernel("", body));
}

const RACE: &str = "s[t] = io[t]; io[t] = s[127 - t];";

#[test]
fn a_block_that_a_branch_singles_out_is_judged() {
    for condition in ["blockIdx.x == 3", "blockIdx.x % 4 == 2", "blockIdx.x > 4 && blockIdx.x < 6"] {
        check_body(&format!("if ({condition}) {{ {RACE} }}\n//< shared-race: of block"));
    }
    check_body(
        "s[t] = io[t]; if (blockIdx.x != 2) __syncthreads(); io[t] = s[127 - t];\n//< shared-race: (2,0,0)",
    );
    check_body(&format!("if ((blockIdx.x * 128 + t) / 128 == 5) {{ {RACE} }}\n//< shared-race: (5,0,0)"));
    check_body(&format!("if (blockIdx.x == 8) {{ {RACE} }}"));
}

#[test]
fn a_block_that_may_not_exist_answers_only_for_its_own_code() {
    check(
        "__constant__ int table[4];
        // cudalint: block(32)
        __global__ void k(int *io) {
            io[threadIdx.x] = table[blockIdx.x];
            if (blockIdx.x == 9) io[32] = table[blockIdx.x - 5];
            //< out-of-bounds: of block (9,0,0)
        }",
    );
}

#[test]
fn a_long_loop_is_judged_where_it_changes() {
    let around = |body: &str| format!("for (int i = 0; i < 20000; ++i) {{ {body} }}");
    check_body(&around(
        "s[t] = io[t]; if (i != 7000) __syncthreads(); io[t] = s[127 - t]; __syncthreads();\n//< shared-race\n",
    ));
    check_body(&around("s[t] = io[t]; __syncthreads(); io[t] = s[127 - t]; __syncthreads();"));
    check_body(&around("if (i == 9000) break; s[t + i / 9000] = i; __syncthreads();"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_loop_overruns_exactly_if_its_last_index_does(
        trips in 1000..1500i32, step in 1..4i32, is_over: bool, goes_down: bool, is_unsigned: bool
    ) {
        let (last, ty) = (trips * step, if is_unsigned { "unsigned" } else { "int" });
        let (head, index) = match goes_down {
            true => (format!("{ty} i = {last} + {step}; i > 0; i -= {step}"), format!("{last} + {step} - i")),
            false => (format!("{ty} i = 0; i <= {last}; i += {step}"), "i".to_owned()),
        };
        let (length, mark) = if is_over { (last, "//< out-of-bounds") } else { (last + 1, "") };
        check_body(&format!(
            "__shared__ char all[{length}];
            #pragma unroll 1
            for ({head}) {{ if (t == 0) all[{index}] = io[0]; __syncthreads(); }}
            {mark}"
        ));
    }
}

#[test]
fn every_launch_that_differs_is_judged_or_counted() {
    let code = |launches: &str, mark: &str| {
        format!(
            "__global__ void k(int *io, int n) {{ __shared__ int s[256]; s[threadIdx.x] = n; }}\n{mark}
            void run(int *io) {{ {launches} }}"
        )
    };
    let sizes = |count: u32| (1..=count).map(|size| format!("k<<<1, {size}>>>(io, 0);")).collect::<String>();
    check(&code(&(sizes(20) + "k<<<1, 257>>>(io, 0);"), "//< out-of-bounds"));
    check(&(code(&sizes(34), "") + "\n//< gap: left out 2 launches"));
    check(&code(&(0..40).map(|n| format!("k<<<{n} + 1, 256>>>(io, {n});")).collect::<String>(), ""));
}

#[test]
fn the_callees_behind_a_pointer_are_judged() {
    let helpers = "__device__ void idle(int *s, int *io) {}
        __device__ void mirror(int *s, int *io) { int t = threadIdx.x; s[t] = io[t]; io[t] = s[127 - t]; }
        MARK
        typedef void (*Step)(int *, int *);
        __device__ Step steps[2] = {idle, mirror};";
    check(&kernel(&helpers.replace("MARK", "//< shared-race"), "steps[n](s, io);"));
    check(&kernel(
        &helpers.replace("MARK", ""),
        "Step step = steps[0]; io[0] = !step; (*(Step *)io)(s, io);\n//< gap: would have a hazard",
    ));
    check_body("(*(void (**)(int))io)(t);\n//< gap: are not known");
}

#[test]
fn a_virtual_call_reaches_only_its_own_slot() {
    check(&kernel(
        "struct Stage { __device__ virtual void fill(int *s) { s[threadIdx.x] = 1; }
            __device__ virtual void mirror(int *s) { s[127 - threadIdx.x] = 2; } };
        __global__ void make(Stage **stage) { *stage = new Stage; }",
        "s[t] = 0; (*(Stage **)io)->fill(s); __syncthreads(); io[t + 2] = s[t];",
    ));
}

#[test]
fn a_recursion_is_a_gap_only_if_it_can_matter() {
    let gaps = |code: &str| analyse(code).check().kernels.remove(0).gaps.len();
    let gcd = "__device__ int gcd(int a, int b) { return b ? gcd(b, a % b) + 1 : a; }";
    let code = kernel(gcd, "s[t] = io[t]; int g = gcd(io[t], n); io[t] = g + s[127 - t];");
    assert_eq!(gaps(&code), 0);
    assert!(analyse(&code).check().diagnostics.iter().any(|found| found.rule == "shared-race"));
    let clear = "__device__ void clear(int *s, int n) { if (n) { clear(s + 1, n - 1); *s = 0; } }";
    assert_eq!(gaps(&kernel(clear, "if (t == 0) clear(s, n);")), 1);
}

#[test]
fn a_lock_costs_only_its_own_stretch() {
    check_body(&format!(
        "__shared__ int most;
        if (t == 0) most = 0;
        __syncthreads();
        atomicCAS(&most, 0, io[t]);
        __syncthreads();
        {RACE}
        //< shared-race"
    ));
}

#[test]
fn a_guard_that_holds_throughout_a_long_loop_leaves_no_gap() {
    let product = |depth: u32, otherwise: &str| {
        format!(
            "__global__ void k(const float *a, float *out, int depth) {{
                __shared__ float tile[16][16];
                int x = threadIdx.x, y = threadIdx.y;
                float sum = 0;
                for (int step = 0; step < (depth + 15) / 16; ++step) {{
                    if (step * 16 + x < depth) tile[y][x] = a[y * depth + step * 16 + x];
                    else {otherwise}
                    __syncthreads();
                    for (int i = 0; i < 16; ++i) sum += tile[y][i];
                    __syncthreads();
                }}
                out[y * 16 + x] = sum;
            }}
            void f(float *a, float *out) {{ k<<<1, dim3(16, 16)>>>(a, out, {depth}); }}"
        )
    };
    check(&product(65536, "tile[y][x] = 0;"));
    check(&product(65530, "tile[y][x] = 0;"));
    check(&product(65530, "tile[y + 1][x] = 0;\n//< out-of-bounds"));
}

#[test]
fn an_unsigned_test_of_a_range_finds_its_window_in_a_long_loop() {
    let kernel = |counter: &str, test: &str, store: &str| {
        format!(
            "__global__ void k(const float *in, float *out) {{
                __shared__ float window[256];
                for ({counter} i = threadIdx.x; i < 1 << 20; i += 256)
                    if ({test} < 256u) {store}
                __syncthreads();
                out[threadIdx.x] = window[255 - threadIdx.x];
            }}
            void f(float *in, float *out) {{ k<<<1, 256>>>(in, out); }}"
        )
    };
    for (counter, test) in [("unsigned", "i - 500000"), ("int", "(unsigned)(i - 500000)")] {
        check(&kernel(counter, test, "window[i - 500000] = in[i];"));
        let overrun = "window[i - 500000] = in[i], window[i - 499000] = 0;\n//< out-of-bounds";
        check(&kernel(counter, test, overrun));
    }
}

#[test]
fn what_is_neither_shown_nor_cleared_is_a_gap() {
    check_body(&format!(
        "for (int i = 0; i < n; ++i) if (i % 8 == 7) {{ {RACE} }}\n//< gap: only in iterations"
    ));
    check_body(&format!(
        "unsigned short tick = 0; for (int i = 0; i < 1 << 20; ++i) {{ io[i] = 0; if (++tick == 0) {{ {RACE} }} }}\n//< gap: races"
    ));
    check_body("if (n == 5) s[t + 1] = 0;\n//< gap: out of bounds or misaligned if it runs");
    check_body("if (t < n) s[t] = io[t];\nif (t + 1 < n && t < 127) io[t] = s[t + 1];\n//< gap: races");
    check(
        "__global__ void k(int *io) {
            __shared__ int s[1024];
            s[threadIdx.x] = io[threadIdx.x];
            io[threadIdx.x] = s[(threadIdx.x + 64) % blockDim.x];
            //< gap: depends on it
        }",
    );
}

#[test]
fn each_array_that_a_pointer_may_name_is_judged() {
    check_body(
        "__shared__ int u[128]; int *p = n ? s : u; p[t] = io[t]; io[t] = p[127 - t];\n//< shared-race",
    );
}

#[test]
fn a_long_memset_races_like_any_write() {
    for bytes in ["sizeof s", "n"] {
        check_body(&format!("if (t == 32) memset(s, 0, {bytes});\nio[t] = s[t];\n//< shared-race"));
    }
}

#[test]
fn an_unaligned_barrier_may_be_met_at_two_places() {
    let rules = |body: &str| -> Vec<_> {
        let body = format!("auto block = cooperative_groups::this_thread_block(); {body}");
        let checked = analyse(&kernel("#include <cooperative_groups.h>", &body)).check();
        checked.diagnostics.iter().map(|found| found.rule).collect()
    };
    assert_eq!(
        rules("if (t < 64) { block.sync(); io[t] = s[t]; } else { s[t - 64] = 1; block.sync(); }"),
        [""; 0]
    );
    assert_eq!(rules("if (io[t]) { block.sync(); io[t] = 1; } else block.sync();"), [""; 0]);
    assert_eq!(rules("if (t < 64) block.sync();"), ["divergent-barrier"]);
    assert_eq!(
        rules("if (t < 64) { __syncthreads(); io[t] = 1; } else __syncthreads();"),
        ["divergent-barrier"]
    );
}

#[test]
fn no_error_rests_on_code_that_is_not_understood() {
    let errors = |helpers: &str, body: &str| {
        let checked = analyse(&kernel(helpers, body)).check();
        checked.diagnostics.iter().filter(|found| found.level == Level::Error).count()
    };
    let wide = "if constexpr (Config::wide)";
    let cases = [
        ("__device__ const int &at(int i) { return lookup(i); }", "io[t] = at(1);".to_owned()),
        ("__device__ int *at(int *p) { Ref<int> x = *p; return &x; }", "io[t] = *at(io);".into()),
        ("", "int x = 0, *p = &x; pick(&p, io); atomicAdd(p, 1);".into()),
        ("__constant__ int c[4];", "int *p = c; redirect(&p); *p = 1;".into()),
        ("int table[128];", format!("{wide} io[t] = table[t];")),
        ("", "RETURN_UNLESS(t < 64); s[t + 64] = 1;".into()),
        ("", "if (t >= 64) leave(io); s[t + 64] = 1;".into()),
        ("", "ONLY_IF(t % 4 == 0); *(int4 *)&s[t] = int4();".into()),
        ("", format!("{wide} {{ __shared__ int a[16384]; a[t] = n; __syncthreads(); io[t] = a[0]; }}")),
        ("", format!("{wide} {{ int a[200000]; a[n] = t; io[t] = a[io[0]]; }}")),
    ];
    for (helpers, body) in cases {
        assert_eq!(errors(helpers, &body), 0, "{body}");
    }
    assert_eq!(errors("", "record(io, n); s[t + 64] = 1;"), 1);
    assert_eq!(errors("__device__ int *at() { int a[4]; fill(a); return a; }", "io[t] = *at();"), 1);
}

#[test]
fn a_write_in_inline_ptx_does_not_hide_what_closures_hold() {
    check(&kernel(
        "",
        r#"__shared__ int tile[128][32];
        int *rows = tile[0], *out = io;
        auto put = [&] {
            asm volatile("st.shared.b32 [%0], %1;" :: "r"((unsigned)__cvta_generic_to_shared(s + t)), "r"(n));
            asm volatile("st.global.b32 [%0], %1;" :: "l"(out + t), "r"(n));
        };
        auto fill = [&] { put(); rows[32 * t] = n; };
        //< bank-conflict: 32-way
        fill();
        __syncthreads();
        io[t] = rows[t];
        //< uninitialized-shared"#,
    ));
}

#[test]
fn every_access_that_runs_is_listed() {
    let contradicted = |analysed: &ide::Analysed| {
        let trials = on_large_stack(|| verify(analysed, &Request::quick()));
        trials.iter().flat_map(|trial| &trial.claims).filter(|it| it.verdict == Verdict::Contradicted).count()
    };
    let mut analysed =
        analyse(&kernel("", "s[t] = t; __syncthreads(); io[t + 128] = (io[0] & 1 ? s : io)[t];"));
    assert_eq!(contradicted(&analysed), 0);
    Arc::make_mut(&mut analysed.units[0].instances[0].facts).accesses.accesses.remove(0);
    Arc::make_mut(&mut analysed.units[0].instances[0].facts).gaps.clear();
    assert_eq!(contradicted(&analysed), 1);

    let count = "__shared__ unsigned long long all[128]; all[t] = 0; __syncthreads();
        atomicAdd(&all[t % 2], 1ull); __syncthreads(); io[blockIdx.x * 128 + t] = all[t];";
    assert_eq!(contradicted(&analyse(&kernel("", count))), 0);
}

#[test]
fn a_race_for_the_likeliest_value_of_a_size_is_a_gap() {
    check_body("s[t] = io[t]; io[t] = s[n - 1 - t];\n//< gap: if `n` is 128");
    check_body("s[t] = io[t]; __syncthreads(); io[t] = s[n - 1 - t];");
    check(
        "__global__ void k(int *io, int n) {
            extern __shared__ int s[];
            s[threadIdx.x] = io[0], s[n + threadIdx.x] = io[1];
            __syncthreads();
            io[threadIdx.x] = s[n - 1 - threadIdx.x] + s[n + threadIdx.x];
        }",
    );
}

#[test]
fn an_index_from_data_that_is_bounded_one_too_high_is_a_gap() {
    let read = |index: &str| format!("s[t] = t; __syncthreads(); io[t] = s[{index}];");
    check_body(&(read("min((unsigned)io[t], 128u)") + "\n//< gap: one past the end of `s`"));
    check_body(&read("min((unsigned)io[t], 127u)"));
    check_body(&read("io[t] & 255"));
}

#[test]
fn adding_to_a_counter_does_not_set_it() {
    let count = |cleared: u32| {
        format!(
            "if (t < {cleared}) s[t] = 0; __syncthreads(); atomicAdd(&s[io[t]], 1); __syncthreads(); io[t] = s[t];"
        )
    };
    check_body(&(count(32) + "\n//< uninitialized-shared: `s[32]`"));
    check_body(&count(128));
}

#[test]
fn counting_under_a_guard_with_no_barrier_after_the_clearing_is_a_gap() {
    let count = |barrier: &str| {
        format!(
            "s[t] = 0; {barrier} for (int i = t; i < n; i += 128) atomicAdd(&s[io[i]], 1); __syncthreads(); io[t] = s[t];"
        )
    };
    check_body(&(count("") + "\n//< gap: races with another thread's"));
    check_body(&count("__syncthreads();"));
}
