//! The register estimate. Each figure here is the one that nvcc 13.0.88 reports for sm_90.

use crate::support::analyse;

const ONE_BLOCK: &str = "__launch_bounds__(256, 1)";

fn estimate(bounds: &str, body: &str) -> u32 {
    let code = format!(
        "__global__ void {bounds} f(const float *in, float *out, int n, int k) {{ int t = threadIdx.x; {body} }}"
    );
    analyse(&code).kernels().next().unwrap().facts.budget.as_ref().unwrap().registers
}

#[track_caller]
fn near(bounds: &str, body: &str, real: u32) {
    let estimate = estimate(bounds, body);
    assert!(estimate.abs_diff(real) * 5 <= real, "{estimate} for {real}: {body}");
}

fn sums(count: u32) -> String {
    format!(
        "float a[{count}] = {{}};
        for (int r = 0; r < n; ++r) for (int i = 0; i < {count}; ++i) a[i] += in[(r * {count} + i) * 1024 + t];
        for (int i = 0; i < {count}; ++i) out[i * 1024 + t] = a[i];"
    )
}

#[test]
fn a_short_kernel_takes_what_is_in_flight() {
    near("", "out[t] = 2 * in[t];", 10);
    near("", "for (int i = 0; i < 8; ++i) out[i * n + t] = 0;", 20);
}

#[test]
fn library_routines_need_registers_of_their_own() {
    near("", "out[t] = (double)in[t] / in[t + 32] * 0.1;", 25);
    near("", "out[t] = pow((double)in[t], in[t + 32]);", 30);
    // A `float` to a whole power is computed in `double`.
    near("", "out[t] = pow(in[t], 2);", 29);
}

#[test]
fn a_loop_whose_counter_may_wrap_is_not_unrolled() {
    near("", "for (int i = t; i < n; i += k) out[i] = in[i] + 1;", 28);
    // nvcc takes 12.
    assert!(estimate("", "for (size_t i = t; i < n; i += k) out[i] = in[i] + 1;") <= 16);
}

fn summed(head: &str, term: &str) -> String {
    format!("float s = 0; for ({head}) s += {term}; out[t] = s;")
}

#[test]
fn a_kernel_that_does_nothing_takes_four() {
    assert_eq!(estimate("", ""), 4);
}

#[test]
fn ptxas_unrolls_after_nvvm() {
    near("", &summed("int i = 0; i < n; i++", "in[i]"), 31);
    near("", &summed("size_t i = 0; i < (size_t)n; i++", "in[i]"), 14);
    near("", &summed("unsigned i = t; i < n; i += 256", "in[i] * out[i]"), 28);
}

#[test]
fn a_step_counts_only_if_it_is_added_with_a_sign() {
    near("", &summed("int i = t; i < n; i += blockDim.x", "in[i] * out[i]"), 18);
    near("", &summed("int i = t, step = blockDim.x; i < n; i += step", "in[i] * out[i]"), 24);
}

#[test]
fn a_bound_in_memory_that_no_trip_writes_is_fixed() {
    near("", &summed("int i = 0; i < ((const int *)in)[t]; i++", "out[i * n + t]"), 32);
}

#[test]
fn constant_trips_are_unrolled_further() {
    near("", &summed("int i = 0; i < 4096; i++", "in[i * 1024 + t]"), 31);
}

#[test]
fn what_nested_branches_set_is_dead_before_them() {
    let wrapped = "{ double v = out[t]; if (v < 0) v += box.low; else if (v > box.high) v -= box.side;
        out[t + n] = v; } __syncthreads();";
    let code = format!(
        "struct Box {{ double low, high, side; }};
        __global__ void f(Box box, double *out, int n) {{ int t = threadIdx.x; {} }}",
        wrapped.repeat(24)
    );
    // nvcc takes 18, and the 24 inner results would take 48.
    assert!(analyse(&code).kernels().next().unwrap().facts.budget.as_ref().unwrap().registers <= 24);
}

#[test]
fn neighbouring_tests_of_counters_make_one_bound() {
    let scaled =
        |head: &str, tail: &str| format!("for (int i = 0; {head} out[t * k] *= in[t * k]; {tail} }}");
    near("", &scaled("i < n; i++) { if (t >= k) break;", "t++;"), 28);
    near("", &scaled("i < 32; i++) { if (t >= k) return;", "t++;"), 28);
    near("", &scaled("i < n && t < k; i++) {", "t++;"), 28);
    near("", &scaled("i < n; i++) {", "t++; if (t >= k) break;"), 28);
    near("", "for (int i = 0; i < 32; i++) { if (t >= n) break; out[t * k] *= 3; t++; }", 24);
    // These two stay rolled.
    near("", &scaled("i < n; i++) {", "if (t >= k) break; out[t++] = 0;"), 18);
    near("", &scaled("i < n; i++) { if (in[t] < 0) break;", "t++;"), 16);
}

#[test]
fn a_large_object_is_copied_piece_by_piece() {
    let registers = |body: &str| {
        let code = format!(
            "__global__ void f(curandStateSobol64 *states, curandDirectionVectors64_t *directions, double *out, int n) {{
            int t = threadIdx.x; {body} }}"
        );
        analyse(&code).kernels().next().unwrap().facts.budget.as_ref().unwrap().registers
    };
    let draw = "curandStateSobol64 own = states[t]; double x = 0;
        for (int i = 0; i < n; i++) x += curand_uniform_double(&own); out[t] = x;";
    // nvcc takes 32, 32 and 22, for a state of 134 words.
    for body in [draw, &format!("{draw} states[t] = own;"), "curand_init(directions[0], t, &states[t]);"] {
        assert!((20..=38).contains(&registers(body)), "{body}");
    }
}

#[test]
fn what_a_loop_carries_is_needed() {
    near("", &sums(24), 40);
    near("", &sums(48), 64);
    near("", &sums(100), 128);
}

#[test]
fn early_loads_cost_occupancy_only_where_the_bounds_allow_it() {
    let sum = "float x = 0;\n#pragma unroll\nfor (int i = 0; i < 64; ++i) x += in[i * 1024 + t]; out[t] = x;";
    near("", sum, 30);
    // nvcc takes 71 and 106.
    assert!(estimate(ONE_BLOCK, sum) > estimate("", sum) + 8);
    assert!(estimate(ONE_BLOCK, &sums(48)) > estimate("", &sums(48)) + 8);
}
