//! Bank conflicts, sectors and constant reads.

use analysis::access::{Access, Outcome, Reason};

use crate::support::{analyse, check, check_with, on};

/// The accesses of the first kernel that are written as `place`.
fn accesses(code: &str, place: &str) -> Vec<Access> {
    let analysed = analyse(code);
    let all = &analysed.units[0].instances[0].facts.accesses.accesses;
    all.iter().filter(|access| analysed.sources.text(access.span) == place).cloned().collect()
}

/// The least and the greatest conflict degree of `s[index]`, in a block of 64 threads.
fn ways(element: &str, index: &str) -> (u32, u32) {
    let code = format!(
        "// cudalint: block(64)
        __global__ void k({element} *out, int n) {{
            extern __shared__ {element} s[];
            int t = threadIdx.x;
            out[t] = s[{index}];
        }}"
    );
    let analysed = analyse(&code);
    let all = &analysed.units[0].instances[0].facts.accesses.accesses;
    let ways = all
        .iter()
        .filter(|access| access.space == ir::Space::Shared)
        .find_map(Access::cost)
        .expect(index)
        .ways;
    (ways.min, ways.max)
}

#[test]
fn degrees_follow_the_stride_and_the_width() {
    assert_eq!(ways("float", "t"), (1, 1));
    assert_eq!(ways("float", "n"), (1, 1));
    assert_eq!(ways("float", "2 * t + n"), (2, 2));
    assert_eq!(ways("float", "32 * t"), (32, 32));
    assert_eq!(ways("float", "33 * t"), (1, 1));
    assert_eq!(ways("char", "t"), (1, 1));
    assert_eq!(ways("double", "t"), (1, 1));
    assert_eq!(ways("double", "2 * t"), (2, 2));
    assert_eq!(ways("float4", "8 * t"), (8, 8));
}

#[test]
fn residues_of_an_unknown_are_enumerated() {
    assert_eq!(ways("float", "t * n"), (1, 32));
    assert_eq!(ways("float", "t * 32 + ((t ^ n) & 31)"), (1, 1));
    assert_eq!(ways("float", "(t + (n & 255)) % 32 * 32"), (32, 32));
    assert_eq!(ways("float", "(blockIdx.x * 64 + t) % 32 * 4"), (4, 4));
}

#[test]
fn a_conflict_names_its_lanes_and_bank() {
    check(
        "
        __global__ void k(float *out) {
            __shared__ float s[512];
            s[threadIdx.x * 2 + 1] = out[threadIdx.x];
        //  ^ bank-conflict: 2-way bank conflict in this write to `s`: lanes 0 and 16 meet in bank 1
            __syncthreads();
            out[threadIdx.x] = s[1];
        }",
    );
}

#[test]
fn a_launch_gives_the_stride() {
    let kernel = "
        __global__ void k(float *out, int step) {
            extern __shared__ float s[];
            s[threadIdx.x * step] = out[threadIdx.x];
            MARK
            __syncthreads();
            out[threadIdx.x] = s[0];
        }";
    check(&kernel.replace("MARK", ""));
    check(
        &(kernel.replace("MARK", "//< bank-conflict: 8-way")
            + "void f(float *p) { k<<<1, 32, 1024>>>(p, 8); }"),
    );
}

#[test]
fn data_may_let_a_warp_through_unless_two_values_must_be_equal() {
    check(
        "
        __global__ void k(float *out, const int *keep, int n) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (keep[i]) out[i * 8] = 1.0f;
            //           ^ uncoalesced-access: touches up to 32 sectors
            if (keep[i] == n) out[i * 8 + 3] = 1.0f;
            if (i == n) out[i * 8 + 1] = 2.0f;
            if (i < n) out[i * 8 + 2] = 3.0f;
            //         ^ uncoalesced-access: lanes are 32 bytes apart
        }",
    );
}

#[test]
fn the_load_that_starts_both_sides_of_a_branch_is_made_once() {
    check(
        "__global__ void k(const float *in, float *out) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            float sum = 0;
            for (int round = 0; round < 256; ++round) sum += (round + i) % 2 ? in[i] : -in[i];
            out[i] = sum;
        }",
    );
}

#[test]
fn a_loaded_flag_may_be_zero_for_a_whole_warp() {
    check(
        "
        __global__ void k(float *out, const int *done) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (!done[i]) out[i * 8] = 1.0f;
            //            ^ uncoalesced-access: touches up to 32 sectors
        }",
    );
}

#[test]
fn a_conflict_is_seen_on_one_side_of_a_choice_that_the_whole_warp_makes() {
    let kernel = |functions: &str, choice: &str| {
        format!(
            "{functions}
            // cudalint: block(32)
            __global__ void k(float *out, const int *modes, int m) {{
                __shared__ float s[1024];
                for (int i = threadIdx.x; i < 1024; i += 32) s[i] = out[i];
                __syncthreads();
                float x;
                {choice}
                out[threadIdx.x] = x;
            }}"
        )
    };
    check(&kernel(
        "",
        "if (modes[m] > 0) x = s[threadIdx.x * 32];\n//< bank-conflict: 32-way\nelse x = s[threadIdx.x];",
    ));
    let functions = "__device__ float down(float *s) { return s[threadIdx.x * 32]; }
        //< bank-conflict: 32-way
        __device__ float along(float *s) { return s[threadIdx.x]; }
        __device__ float (*reads[2])(float *) = {down, along};";
    check(&kernel(functions, "x = reads[m](s);"));
}

#[test]
fn an_unknown_pitch_is_large_and_an_unknown_increment_is_not() {
    check(
        "
        __global__ void k(const float *a, const float *x, float *y, int n, int increment) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            float sum = 0.0f;
            for (int j = 0; j < n; ++j) sum += a[i * n + j];
            //                                 ^ uncoalesced-access: lanes are `n` floats apart
            y[i * increment] = sum + x[i * increment];
        }",
    );
}

#[test]
fn the_fields_of_a_struct_are_neighbours() {
    let code = "
        struct Body { float x, y, z, mass; };
        __global__ void k(Body *b, Body *c) {
            b[threadIdx.x].x = b[threadIdx.x].y + b[threadIdx.x].z;
            c[threadIdx.x].mass = 0.0f;
        }";
    assert!(accesses(code, "b[threadIdx.x].y")[0].cost().unwrap().has_neighbours);
    assert!(!accesses(code, "c[threadIdx.x].mass")[0].cost().unwrap().has_neighbours);
}

#[test]
fn an_assumed_width_must_not_decide_a_warning() {
    check(
        "
        __global__ void k(float *out) {
            __shared__ float s[32 * 32];
            s[threadIdx.y * 32 + threadIdx.x] = 1.0f;
            __syncthreads();
            out[threadIdx.y * blockDim.x + threadIdx.x] = s[threadIdx.x * 32 + threadIdx.y];
            //                                            ^ bank-conflict
        }",
    );
}

#[test]
fn the_first_generation_has_stricter_rules() {
    let code = "
        __global__ void k(float *out) {
            out[threadIdx.x + 1] = 0.0f;
            MARK
        }";
    check(&code.replace("MARK", ""));
    check_with(on("sm_10"), &code.replace("MARK", "//< uncoalesced-access: 32 sectors where 4 would do"));
}

#[test]
fn constant_memory_is_read_one_address_at_a_time() {
    check(
        "
        __constant__ float table[64];
        __global__ void k(float *out, int n) {
            float sum = table[n] + table[threadIdx.x / 32] + table[threadIdx.x & 1];
            out[threadIdx.x] = sum * table[threadIdx.x % 8];
            //                       ^ constant-divergence: 8 addresses
        }",
    );
}

#[test]
fn each_outcome_says_what_became_of_the_access() {
    let code = "
        __global__ void k(const int *in, float *out, int n) {
            extern __shared__ __align__(16) float s[];
            int t = threadIdx.x;
            float unused = s[t * 64];
            out[t] = s[2 * t] + s[2 * t + 1] + s[in[t]] + s[t / n];
            if (t > 512) out[0] = 1.0f;
        }";
    let outcome = |place| accesses(code, place).remove(0).outcome;
    assert_eq!(outcome("s[t * 64]"), Outcome::Removed);
    assert_eq!(outcome("out[0]"), Outcome::Unreached);
    assert!(matches!(outcome("s[2 * t + 1]"), Outcome::Merged(_)));
    assert!(matches!(outcome("s[in[t]]"), Outcome::Unknown(unknown) if unknown.reason == Reason::Data));
    assert!(matches!(outcome("s[t / n]"), Outcome::Unknown(unknown) if unknown.reason == Reason::Arithmetic));
}

#[test]
fn code_in_a_late_iteration_and_after_a_long_loop_is_counted() {
    check(
        "
        __global__ void k(float *out) {
            #pragma unroll 1
            for (int i = 0; i < 1000000; ++i) {
                out[i * 32 + threadIdx.x] = 0.0f;
                if (i == 900000) out[threadIdx.x * 16] = 1.0f;
                //               ^ uncoalesced-access
            }
            out[threadIdx.x * 8] = 2.0f;
            //< uncoalesced-access
        }",
    );
}

#[test]
fn with_no_launch_a_kernel_that_shuffles_may_have_its_lanes_along_y() {
    let kernel = "__global__ void k(const float *in, float *out, int columns) {
            int row = blockDim.x * blockIdx.x + threadIdx.x;
            float value = in[row * columns + threadIdx.y];
            MARK
            out[row] = RESULT;
        }";
    check(&kernel.replace("RESULT", "__shfl_xor_sync(~0u, value, 1)").replace("MARK", ""));
    check(&kernel.replace("RESULT", "value").replace("MARK", "//< uncoalesced-access"));
}

#[test]
fn a_cost_that_rests_on_a_long_row_says_so() {
    check(
        "__global__ void k(float *sums, const float *rows, const float4 *points, int n) {
            for (int k = 0; k < n; ++k) sums[threadIdx.x] += rows[threadIdx.x * n + k];
            //< uncoalesced-access: touches up to 32 sectors
            sums[threadIdx.x] += points[threadIdx.x].w;
            //< uncoalesced-access: touches 16 sectors
        }",
    );
}

#[test]
fn what_the_user_cannot_change_or_has_already_cured_is_left_alone() {
    check(
        "__constant__ unsigned table[256];
        __global__ void k(unsigned *out, curandState *states) {
            __shared__ unsigned copy[256], turned[256];
            copy[threadIdx.x] = table[threadIdx.x];
            turned[threadIdx.x] = table[255 - threadIdx.x] << 8;
            __syncthreads();
            curandState state = states[threadIdx.x];
            out[threadIdx.x] = copy[curand(&state) & 255] ^ turned[curand(&state) & 255];
            out[threadIdx.x] += table[threadIdx.x ^ 1];
            //< constant-divergence
            states[threadIdx.x] = state;
        }",
    );
}

#[test]
fn no_cost_rests_on_a_second_trip_over_the_grid() {
    check(
        "__global__ void k(const float *in, float *out, int n) {
            for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
                in += 3 * i;
                out[i] = *in;
                //       ^ uncoalesced-access: lanes are 12 bytes apart, so a warp touches 12 sectors
            }
        }",
    );
}

#[test]
fn promised_alignment_lets_neighbours_merge() {
    check(
        "__device__ float sum(const float *four) { return four[0] + four[1] + four[2] + four[3]; }
        __global__ void k(const float *in, float *out, int offset) {
            const float *aligned = (const float *)__builtin_assume_aligned(in + offset, 16);
            float own[4] = {1, 2, 3, *out};
            out[threadIdx.x] = sum(aligned + 4 * threadIdx.x) + sum((float *)__builtin_assume_aligned(own, 4));
        }",
    );
}

#[test]
fn a_helper_that_reaches_two_arrays_names_the_one_with_the_conflict() {
    check(
        "__device__ float at(const float *table, int i) { return table[i]; }
        //< bank-conflict: read of `strided`
        __global__ void k(float *out) {
            __shared__ float strided[2048], flat[256];
            strided[threadIdx.x] = flat[threadIdx.x] = out[threadIdx.x];
            __syncthreads();
            out[threadIdx.x] = at(strided, threadIdx.x % 32 * 8) + at(flat, threadIdx.x);
        }",
    );
}
