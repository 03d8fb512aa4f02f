//! Where variables live. Each frame size here is the one that nvcc 13.0.88 reports.

use analysis::storage::{Cure, Place, Placement};
use ide::settings::Settings;

use crate::support::{analyse, analyse_with, check, on};

const PARAMETERS: &str = "const float *in, const int *keys, float *out, int n, int k";

fn kernel(before: &str, body: &str) -> String {
    format!(
        "{before}\n__global__ void f({PARAMETERS}) {{\nint t = threadIdx.x; float x = in[t];\n{body}\nout[t] = x; }}"
    )
}

fn frame_with(settings: Settings, code: &str) -> Option<u64> {
    analyse_with(settings, code).kernels().next().unwrap().facts.storage.frame.bytes
}

#[track_caller]
fn frames(cases: &[(&str, u64)]) {
    for &(body, bytes) in cases {
        assert_eq!(frame_with(Settings::default(), &kernel("", body)), Some(bytes), "{body}");
    }
}

fn placement(code: &str, name: &str) -> Placement {
    let analysed = analyse(code);
    let instance = analysed.instances().next().unwrap();
    let mut variables = instance.facts.storage.variables.iter();
    variables.find(|it| instance.program.variables[it.variable].name == name).unwrap().clone()
}

#[test]
fn a_bound_counts_only_where_nvvm_can_see_it() {
    frames(&[
        (
            "double a[4] = {}; if (n != 4) return; for (int i = 0; i < n; i++) a[i] = in[i]; x = a[0] * a[3];",
            0,
        ),
        (
            "double a[4] = {}; if (n > 4) return; for (int i = 0; i < n; i++) a[i] = in[i]; x = a[0] * a[3];",
            32,
        ),
        ("double a[4] = {}; for (int i = 0; i < n % 4; i++) a[i] = in[i]; x = a[0] * a[2];", 0),
        ("double a[4] = {}; for (int i = 0; i < (k ? 2 : 4); i++) a[i] = in[i]; x = a[0] * a[3];", 32),
        (
            "double a[4] = {}; int j = 0; for (int i = t; i < 512; i += 128) a[j++] = in[i]; x = a[0] * a[3];",
            32,
        ),
        ("double a[4] = {in[1], in[2]}; int j = 0; for (float f = 0; f < 1; f += 0.25f) x += a[j++];", 0),
    ]);
}

#[test]
fn a_subscript_that_each_trip_restores_is_a_constant() {
    let buffered = |first: &str, second: &str| {
        format!(
            "double a[2] = {{in[1], in[2]}}; int s = 0, other = 1;\n#pragma unroll 1
            for (int i = 0; i < n; i++) {{ {first}; a[s] += in[i]; {second}; a[s] *= in[i + 7]; }}
            x = a[0] + a[1];"
        )
    };
    let swap = "{ int old = s; s = other; other = old; }";
    for flip in ["s ^= 1", "s = 1 - s", "s = !s", "s = (s + 1) % 2", "s = s ? 0 : 1", swap] {
        frames(&[(&buffered(flip, flip), 0), (&buffered(flip, ""), 16)]);
    }
    // The first trip restores it, and later ones do not.
    frames(&[(&buffered("s ^= i & 1", ""), 16), (&buffered("s ^= other & 2 ? 1 : 0", "other *= 3"), 16)]);
}

#[test]
fn a_factor_equal_to_the_maximum_unrolls_unless_both_tests_are_of_one_counter() {
    let filled = |test: &str| {
        format!(
            "double a[4] = {{}};\n#pragma unroll 4
            for (int i = 0, j = t; {test} && i < 4; ++i, j += 32) a[i] = in[j]; x = a[0] * a[3];"
        )
    };
    frames(&[(&filled("j < n"), 0), (&filled("i < n"), 32)]);
}

#[test]
fn ptxas_promotes_only_an_array_with_a_constant_subscript() {
    let summed = |start: &str| {
        format!(
            "float a[8]; {start} i < n; ++i) a[i] = in[i] * x; for (int i = 0; i < n; ++i) x += a[i] * in[i + t];"
        )
    };
    frames(&[(&summed("for (int i = 0;"), 32), (&summed("a[0] = x; for (int i = 1;"), 0)]);
}

const FOUR: &str = "float a[4] = {x, x * x, x + 1, in[0]};";

#[test]
fn ptxas_cannot_follow_a_subscript_out_of_a_slow_path() {
    let read = |index: &str| format!("{FOUR} x = a[(int)({index})];");
    for index in ["x / in[1]", "sqrtf(x)", "atan2f(x, in[1])", "(long)keys[t] % n", "in[(int)(1 / x)]"] {
        frames(&[(&read(index), 16)]);
    }
    for index in ["x / 2", "keys[t] / n", "__fdividef(x, in[1])", "x / in[1] > 1 ? n : k", "expf(x)"] {
        frames(&[(&read(index), 0)]);
    }
    let carried =
        "float u = x;\n#pragma unroll 1\nfor (int i = 0; i < n; i++) { x += a[(int)u]; u /= in[i]; }";
    frames(&[(&format!("{FOUR} {carried}"), 16), ("x = sinf(__fdividef(x, in[1]));", 0)]);
}

#[test]
fn a_call_of_the_runtime_keeps_the_frame() {
    frames(&[
        (&format!("{FOUR} x = a[keys[t]]; assert(n);"), 16),
        (&format!("{FOUR} x = a[keys[t]]; if (n) printf(\"none\");"), 16),
        (&format!("{FOUR} x = a[keys[t]]; if (n) __trap();"), 0),
        ("x = sinf(x); assert(n);", 32),
    ]);
}

#[test]
fn a_minimum_that_is_written_out_bounds_a_loop() {
    let bounded = |end: &str| {
        format!(
            "double a[6]; for (int i = 0; i < 6; i++) a[i] = in[i * n + t];
            {end} for (int i = 0; i < end; i++) out[i * k] += a[i];"
        )
    };
    frames(&[
        (&bounded("int end = n < 6 ? n : 6;"), 0),
        (&bounded("int end = 6; if (end > n) end = n;"), 0),
        (&bounded("int end = 6; unsigned left = n; if (end > left) end = left;"), 0),
        (&bounded("int end = n > 6 ? n : 6;"), 48),
        (&bounded("int end = k < 6 ? n : 6;"), 48),
    ]);
}

#[test]
fn a_pragma_does_not_save_a_search_whose_key_is_computed_in_the_loop() {
    let searched = |key: &str| {
        format!(
            "double a[6]; for (int i = 0; i < 6; i++) a[i] = in[i * n + t]; int read = keys[t], page = read / 32;
            \n#pragma unroll\nfor (int i = 0; i < 6; i++) if (i == {key}) a[i] += x;
            for (int i = 0; i < 6; i++) out[i * n + t] = a[i];"
        )
    };
    frames(&[
        (&searched("read / 512"), 48),
        (&searched("t % 6"), 48),
        (&searched("page"), 0),
        (&searched("t"), 0),
    ]);
}

#[test]
fn each_trip_of_a_search_for_the_subscript_is_an_access() {
    let searched = "float a[12]; for (int i = 0; i < 12; ++i) a[i] = in[i * 32 + t];
        for (int i = 0; i < 12; ++i) if (i == k) x += a[i];";
    frames(&[(searched, 48)]);
}

#[test]
fn what_is_never_written_or_never_read_takes_no_room() {
    frames(&[
        ("double a[8]; x += a[k];", 0),
        ("double a[8] = {}; a[k] += x;", 0),
        ("double a[8] = {}; x += a[k];", 64),
    ]);
}

#[test]
fn an_insertion_among_more_than_three_places_is_not_promoted() {
    let insertion = |length: u32| {
        format!(
            "float b[{length}]; for (int i = 0; i < {length}; i++) b[i] = in[i * 32 + t];
            for (int i = 1; i < {length}; i++) {{
                float s = b[i]; int p = i;
                while (p > 0 && b[p - 1] < s) {{ b[p] = b[p - 1]; --p; }}
                b[p] = s;
            }}
            for (int i = 0; i < {length}; i++) out[i * 32 + t] = b[i];"
        )
    };
    frames(&[(&insertion(3), 0), (&insertion(4), 16), (&insertion(10), 40)]);
}

#[test]
fn a_pragma_must_cover_the_last_test_of_a_loop_that_may_end_early() {
    let drained = |pragma: &str| {
        format!(
            "short a[4]; for (int i = 0; i < 4; ++i) a[i] = in[i + t] * x;\n{pragma}
            for (int i = 0; i < 4 && i < n; ++i) out[i * 32 + t] += a[i] * x;"
        )
    };
    frames(&[(&drained("#pragma unroll"), 0), (&drained("#pragma unroll 4"), 8)]);
}

#[test]
fn library_calls_add_to_the_frame() {
    frames(&[
        ("float s, c; sincosf(x, &s, &c); x = s * c;", 0),
        ("x = sinf(x) * cosf(x);", 32),
        ("float a[4]; for (int i = 0; i < 4; i++) a[i] = in[i * 32 + t]; x = sinf(x) + a[k];", 0),
        ("float a[4]; for (int i = 0; i < 4; i++) a[i] = in[i * 32 + t]; x = sin((double)x) + a[k];", 64),
        ("double a[3]; for (int i = 0; i < 3; i++) a[i] = in[i * 32 + t]; x = sinf(x) + a[k];", 56),
        ("x = cosf(sqrtf(x));", 32),
        ("x = sinf(x / in[3]);", 32),
        ("x = sinf(x / 2);", 0),
        ("x = sqrtf(-2 * logf(in[3])) * cosf(6.28f * x);", 0),
        (r#"x = sinf(x); printf("%d", k);"#, 40),
        (r#"printf("%d", k); printf("%f %d %d", x, n, t);"#, 16),
    ]);
}

#[test]
fn seeding_a_generator_is_explained_and_not_warned_of() {
    let seeded = |state: &str, sequence: &str| {
        format!(
            "{state} s; curand_init(k, {sequence}, 0, &s); for (int i = 0; i < n; i++) x += curand_uniform(&s);"
        )
    };
    frames(&[
        (&seeded("curandState", "t"), 48),
        (&seeded("curandState", "0"), 0),
        (&seeded("curandStatePhilox4_32_10_t", "t"), 0),
    ]);
    check(&kernel("", &seeded("curandState", "t")));
}

#[test]
fn only_an_inner_loop_that_can_be_counted_grows_before_the_outer_one_unrolls() {
    let around = |inner: &str| {
        format!(
            "double a[80]; for (int i = 0; i < 80; i++) {{ x += 1; {inner} a[i] = x; }}\n#pragma unroll
            for (int i = 0; i < 80; i++) ((double *)out)[i] = a[i];"
        )
    };
    frames(&[
        (&around("for (int j = 0; j < n; j++) x += in[j] * x;"), 640),
        (&around("for (int j = 0; j < n; j++) { if (in[j] > x) break; x += in[j]; }"), 0),
        (&around("while (x > 1) x = x * in[3] - in[4];"), 0),
    ]);
}

#[test]
fn nvcc_ignores_pragma_nounroll() {
    let scan = |pragma: &str| {
        format!(
            "double a[8]; for (int i = 0; i < 8; i++) a[i] = in[i];\n#pragma {pragma}
            for (int i = 1; i < 8; i++) a[i] *= a[i - 1];
            x = a[3] + a[7];"
        )
    };
    frames(&[(&scan("nounroll"), 0), (&scan("unroll(1)"), 64)]);
}

#[test]
fn a_small_array_may_use_registers_that_are_idle_at_the_time() {
    let pick = "float a[16]; for (int i = 0; i < 16; i++) a[i] = out[i * 64 + t]; x += a[k];";
    let sum = "float h[64] = {};
        for (int r = 0; r < n; r++) for (int i = 0; i < 64; i++) h[i] = h[i] * x + in[r] * (i + 2);";
    let store = "for (int i = 0; i < 64; i++) out[i * 32 + t] = h[i];";
    frames(&[(&[pick, sum, store].concat(), 0), (&[sum, pick, store].concat(), 64)]);
}

#[test]
fn aligned_neighbours_cost_ptxas_one_choice() {
    let rows = |width: u32| {
        format!(
            "float a[24]; for (int i = 0; i < 24; i++) a[i] = out[i * 64 + t];\n#pragma unroll 1
            for (int r = 0; r < n; r++) for (int c = 0; c < {width}; c++) a[keys[r] * {width} + c] += in[r] * (c + 1);
            for (int i = 0; i < 24; i++) out[i * 64 + t] = a[i];"
        )
    };
    frames(&[(&rows(1), 96), (&rows(3), 96), (&rows(4), 0)]);
}

#[test]
fn only_dynamic_shared_memory_that_is_compiled_pads_the_static() {
    let code = "__global__ void f(int *io) { __shared__ int s[33]; s[io[0]] = 1; io[1] = s[io[2]]; }
        template <int N> __device__ int first() { extern __shared__ int all[]; return all[N]; }
        template <int N> __global__ void unused(int *io) { *io = first<N>(); }
        int main() { int *host = (int *)malloc(64), *io; cudaMalloc(&io, 64); f<<<1, 1>>>(io); return *host; }";
    assert_eq!(analyse(code).kernels().next().unwrap().facts.storage.shared.bytes, Some(132));
}

#[test]
fn a_function_that_is_not_inlined_has_a_frame_of_its_own() {
    let callees = "
        __device__ __noinline__ float few(float a, int k) { float t[4] = {a, a * a, a + 1, 2}; return t[k]; }
        __device__ __noinline__ float many(float a, int k) {
            long t[20];
            for (int i = 0; i < 20; i++) t[i] = a * i;
            return t[k];
        }
        __device__ __noinline__ float outer(float a, int k) { double t[2] = {a, 3}; return t[k] + many(a, k); }
        __device__ __noinline__ float sine(float a) { return sinf(a); }";
    let calls = [("few(x, k)", 16), ("few(x, k) + many(x, k)", 160), ("outer(x, k)", 176), ("sine(x)", 32)];
    for (call, bytes) in calls {
        let code = kernel(callees, &format!("x = {call};"));
        assert_eq!(frame_with(Settings::default(), &code), Some(bytes), "{call}");
    }
}

#[test]
fn a_call_through_a_pointer_reaches_each_function_of_its_signature() {
    check(
        "__device__ float pick(float a, int k) {
            float t[4] = {a, a * a, a + 1, 2};
            //    ^ local-memory: `t` lives in local memory (16 bytes a thread)
            return t[k];
        }
        __device__ float same(float a, int) { return a; }
        __device__ float (*table[2])(float, int) = {pick, same};
        __global__ void apply(float *io, int k) { *io = table[k](*io, k); }",
    );
    let shapes = "struct Shape { __device__ virtual float area() = 0; };
        struct Square : Shape { float side; __device__ float area() { return side * side; } };
        __device__ float half(float a, int) { return a / 2; }
        __device__ float (*scale)(float, int) = half;";
    let frame = |body| {
        let code = kernel(shapes, body) + "__global__ void make(Shape **shape) { *shape = new Square; }";
        frame_with(Settings::default(), &code)
    };
    assert_eq!(frame("x = ((Shape **)keys)[t]->area();"), Some(8));
    assert_eq!(frame("x = scale(x, k);"), Some(0));
    assert_eq!(frame("x = ((int (*)(int, int, int))keys)(1, 2, 3);"), None);
}

#[test]
fn flags_and_targets_change_the_frame() {
    let two_sines = kernel("", "x = sinf(x) * cosf(x);");
    assert_eq!(frame_with(Settings { fast_math: Some(true), ..Settings::default() }, &two_sines), Some(0));
    let ternary =
        kernel("", "double a[4]; for (int i = 0; i < 4; i++) a[i] = in[i * 32 + t]; x = a[x < 0 ? 3 : 1];");
    assert_eq!([frame_with(on("sm_90"), &ternary), frame_with(on("sm_120"), &ternary)], [Some(32), Some(0)]);
    let fixed = kernel("", "float a[4] = {x}; x += a[0];");
    assert_eq!(frame_with(Settings { debug: Some(true), ..Settings::default() }, &fixed), Some(16));
}

#[test]
fn each_cause_has_its_cure() {
    let cure = |before, body| placement(&kernel(before, body), "a").cure.unwrap();
    let slow = "double a[48];\nfor (int i = 0; i < 48; ++i) a[i] = x = powf(x, in[i]);\nx = a[3] + a[40];";
    assert!(matches!(cure("", slow), Cure::Unroll(loops) if loops.len() == 1));
    let bounded = "double a[8] = {}; for (int i = 0; i < n; ++i) a[i] = in[i]; x = a[3];";
    assert!(matches!(cure("", bounded), Cure::ConstantBound(_)));
    assert_eq!(cure("", "const double a[3] = {1, 2, 5}; x = a[k];"), Cure::MakeStatic);
    assert_eq!(cure("", "const double a[3] = {1, x, 5}; x = a[k];"), Cure::Restructure);
    assert_eq!(cure("", "double a[3] = {1, x, 5}; x = a[x > 0 ? 1 : 2];"), Cure::SelectValues);
    assert!(matches!(
        cure("__device__ __noinline__ void g(float *p) { *p *= 2; }", "float a = x; g(&a); x = a;"),
        Cure::Inline(_)
    ));
    let by_value =
        "struct S { double v[4]; }; __global__ void f(S a, double *out) { *out = a.v[threadIdx.x]; }";
    assert_eq!(placement(by_value, "a").cure, Some(Cure::GridConstant));
}

#[test]
fn what_is_not_known_gives_no_verdict() {
    let generic = "template <int N> __global__ void f(double *io) {
        double a[8];
        for (int i = 0; i < N; ++i) a[i] = io[i];
        io[0] = a[1];
    }";
    assert_eq!(placement(generic, "a").place, Place::Unknown);
    assert_eq!(placement(&kernel("", "double a[4] = {x}; x = a[mystery()];"), "a").place, Place::Unknown);
    assert_eq!(placement(&kernel("", "double a[4]; mystery(a); x = a[1];"), "a").place, Place::Unknown);
    assert_eq!(frame_with(Settings::default(), &kernel("", "mystery();")), None);
}

#[test]
fn a_function_on_its_own_is_reported_only_for_what_no_caller_can_change() {
    check(
        "__device__ double pick(const double *p, int k) {
            double a[2] = {p[0], p[9]};
            return a[k];
        }
        __device__ double by_lane(const double *p) {
            double a[2] = {p[0], p[9]};
            //     ^ local-memory: `a` lives in local memory (16 bytes a thread)
            return a[threadIdx.x & 1];
        }
        __global__ void nothing() {}",
    );
}

#[test]
fn a_spill_is_reported_only_when_it_is_clear() {
    let sums = |count: u32, mark: &str| {
        check(&format!(
            "__global__ void __launch_bounds__(1024) sums(const float *in, float *out, int rows) {{
            {mark}
                float a[{count}] = {{}};
                for (int row = 0; row < rows; ++row)
                    for (int i = 0; i < {count}; ++i) a[i] += in[(row * {count} + i) * 1024 + threadIdx.x];
                for (int i = 0; i < {count}; ++i) out[i * 1024 + threadIdx.x] = a[i];
            }}"
        ));
    };
    sums(56, "");
    sums(100, "//< register-spill: may use 64");
}
