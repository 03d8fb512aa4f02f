//! Races, bad addresses and barriers: the bugs that must be found, and the idioms that must not.

use crate::support::check;

/// A kernel with this body, in blocks of 128 threads, with arguments that are not known.
#[track_caller]
fn check_body(body: &str) {
    check(&format!(
        "// cudalint: block(128)
        __global__ void k(const int *in, int *out, int n, bool mode) {{
            __shared__ int s[128];
            int t = threadIdx.x, i = blockIdx.x * 128 + t;
            {body}
        }}"
    ));
}

#[test]
fn a_race_names_both_threads_and_the_element() {
    check_body(
        "s[t] = in[i];
        out[i] = s[127 - t];
        //< shared-race: thread (0,0,0) reads `s[127]` on line 6 while thread (127,0,0) writes it on line 5",
    );
}

#[test]
fn a_race_crosses_the_back_edge_of_a_loop_with_an_unknown_bound() {
    let body = "for (int j = 0; j < n; ++j) {
            s[t] = in[j * 128 + t];
            MARK
            __syncthreads();
            out[j * 128 + t] = s[127 - t];
            SYNC
        }";
    check_body(&body.replace("MARK", "//< shared-race").replace("SYNC", ""));
    check_body(&body.replace("MARK", "").replace("SYNC", "__syncthreads();"));
}

#[test]
fn a_race_leaves_a_loop_with_its_last_iteration() {
    check_body(
        "for (int j = 0; j < n; ++j) {
            __syncthreads();
            s[t] = in[j * 128 + t];
        }
        out[i] = s[127 - t];
        //< shared-race",
    );
    check_body(
        "s[t] = 0;
        for (int j = 0;; ++j) {
            __syncthreads();
            if (j >= n) break;
            s[t] = in[j * 128 + t];
        }
        out[i] = s[127 - t];",
    );
}

#[test]
fn double_buffers_need_one_barrier() {
    check_body(
        "__shared__ int both[2][128];
        for (int j = 0; j < n; ++j) {
            both[j & 1][t] = in[j * 128 + t];
            __syncthreads();
            out[j * 128 + t] = both[j & 1][127 - t];
        }
        both[0][t] = 1;",
    );
}

#[test]
fn a_cooperative_fill_of_unknown_length_needs_its_barrier() {
    check_body(
        "for (int j = t; j < n; j += 128) s[j] = in[j];
        int sum = 0;
        for (int j = 0; j < n; ++j) sum += s[j] * t;
        //< shared-race
        out[i] = sum;",
    );
}

#[test]
fn a_write_that_data_decides_races_with_a_sure_read() {
    check_body(
        "s[t] = in[i];
        __syncthreads();
        int other = s[t ^ 64];
        if (other > 0) s[t] = other;
        //< shared-race
        out[i] = other;",
    );
}

#[test]
fn writes_that_agree_are_no_race() {
    check_body("s[0] = n; out[i] = s[0];");
    check_body("s[t % 8] = in[t % 8] * 2; __syncthreads(); out[i] = s[3];");
    check_body("s[0] = 0; __syncthreads(); if (in[i]) s[0] = 1; __syncthreads(); out[i] = s[0];");
    check_body("s[0] = i / n; __syncthreads(); out[i] = s[0];");
    check_body(
        "int v = in[i];
        for (int d = 16; d; d /= 2) v += __shfl_xor_sync(~0u, v, d);
        s[t / 32] = v;
        __syncthreads();
        out[i] = s[t % 4];",
    );
    check_body(
        "s[t % 32] = in[i];
        //< shared-race
        __syncthreads();
        out[i] = s[3];",
    );
}

#[test]
fn a_read_that_is_thrown_away_is_no_bug() {
    check_body("s[t] = in[i]; __syncthreads(); int left = s[t - 1]; out[i] = t > 0 ? left : 0;");
    let body = "if (t % 32 == 0) s[t / 32] = in[i];
        __syncthreads();
        int v = s[t % 32];
        MARK
        for (int d = FIRST; d; d /= 2) v += __shfl_down_sync(~0u, v, d);
        if (t == 0) out[blockIdx.x] = v;";
    check_body(&body.replace("FIRST", "2").replace("MARK", ""));
    check_body(&body.replace("FIRST", "16").replace("MARK", "//< uninitialized-shared: reads `s[4]`"));
}

#[test]
fn an_unknown_bound_may_be_small_by_contract() {
    check_body("if (t < n) s[t] = 1; if (t < n) s[64 + t] = 2; __syncthreads(); out[i] = s[0];");
    check_body("for (int j = t; j < n; j += 128) s[j] = in[j]; __syncthreads(); out[i] = s[t];");
}

#[test]
fn conditions_that_may_exclude_each_other_make_no_witness() {
    check_body("s[t] = 0; __syncthreads(); if (n == 1) s[t] = in[i]; if (n == 2) out[i] = s[127 - t];");
    check_body("s[t] = 0; __syncthreads(); if (n == 3) s[t % 32] = in[i]; __syncthreads(); out[i] = s[t];");
    check_body("s[t] = in[i]; if (mode) __syncthreads(); out[i] = s[127 - t];");
}

#[test]
fn a_counter_must_be_reset() {
    check_body("if (in[i] > 0) out[atomicAdd(&s[0], 1)] = t;\n//< uninitialized-shared");
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    check_body(
        "if (t == 0) s[0] = 0;
        atomicAdd(&s[0], in[i]);
        //< shared-race
        __syncthreads();
        out[i] = s[0];",
    );
    check_body(
        "if (t == 0) s[0] = 0;
        __syncthreads();
        if (in[i] > s[0]) atomicMax(&s[0], in[i]);
        __syncthreads();
        out[i] = s[0];",
    );
}

#[test]
fn a_flag_that_threads_wait_on_is_a_gap() {
    check_body(
        "volatile __shared__ int ready;
        if (t == 0) ready = 0;
        __syncthreads();
        if (t >= 32) { while (!ready) {} out[i] = s[0]; }
        //< gap: `s`
        //< gap: `ready`
        else if (t == 0) { s[0] = in[i]; ready = 1; }",
    );
}

#[test]
fn a_warp_barrier_orders_only_its_own_warp() {
    check_body("s[t] = in[i]; __syncwarp(); out[i] = s[t ^ 1];");
    check_body(
        "if (t % 2) { s[t] = 1; __syncwarp(); out[i] = s[t - 1]; } else { s[t] = 2; __syncwarp(); out[i] = s[t + 1]; }
        //< gap: orders",
    );
    check_body("s[t] = in[i]; out[i] = s[t ^ 1];\n//< warp-sync");
    check_body("s[t] = in[i]; __syncwarp(); out[i] = s[t ^ 32];\n//< shared-race");
}

#[test]
fn a_histogram_needs_atomics_and_zeroing() {
    check_body(
        "s[t] = 0;
        __syncthreads();
        s[in[i] & 15] += 1;
        //< shared-race: 128 threads update 16 elements
        __syncthreads();
        out[i] = s[t];",
    );
    check_body(
        "atomicAdd(&s[in[i]], 1);
        //< uninitialized-shared
        __syncthreads();
        out[i] = s[t];",
    );
}

#[test]
fn an_index_out_of_bounds_has_a_witness() {
    check_body(
        "if (i < n) s[t + 1] = in[i];\n//< out-of-bounds: thread (127,0,0) writes `s[128]`, past the end",
    );
    check_body(
        "s[t] = 0; __syncthreads(); out[i] = s[t - 1];\n//< out-of-bounds: reads `s[-1]`, before the start",
    );
    check_body(
        "int a[4] = {}; for (int j = 0; j <= 4; ++j) a[j] = in[j]; out[i] = a[3];\n//< out-of-bounds: `a[4]`",
    );
}

#[test]
fn walking_on_from_the_first_row_is_no_overrun() {
    check_body("__shared__ int m[4][32]; m[0][t] = in[i]; __syncthreads(); out[i] = m[t / 32][t % 32];");
}

#[test]
fn the_last_block_is_judged_too() {
    check(
        "__global__ void k(const int *in, int *out, int n) {
            __shared__ int s[64];
            int i = blockIdx.x * 64 + threadIdx.x;
            if (i < n) s[threadIdx.x] = in[i];
            __syncthreads();
            out[i] = s[63 - threadIdx.x];
            //       ^ uninitialized-shared: of block (3,0,0)
        }
        void f(int *in, int *out) { k<<<4, 64>>>(in, out, 250); }",
    );
}

#[test]
fn a_vector_in_a_launched_buffer_must_be_aligned() {
    check(
        "__global__ void k(const float *in, float4 *out, int skip) {
            out[threadIdx.x] = *reinterpret_cast<const float4 *>(in + skip + 4 * threadIdx.x);
            //< misaligned-access: at byte 4
        }
        void f(float *in, float4 *out) { k<<<1, 32>>>(in, out, 1); }",
    );
}

#[test]
fn only_a_branch_that_parts_the_block_makes_a_barrier_divergent() {
    check_body("if (i >= n) return; __syncthreads();");
    check_body("if (t >= 64) return; __syncthreads();");
    check_body("if (mode) __syncthreads(); if (in[i / n]) __syncthreads(); if (t < 128) __syncthreads();");
    check_body("for (int j = t; j < n; j += 128) __syncthreads(); if (in[i]) return; __syncthreads();");
    check_body("for (int j = 0; j < in[i]; ++j) __syncthreads();\n//< divergent-barrier: own data");
    check_body("if (t < 64) __syncthreads();\n//< divergent-barrier: thread (64,0,0) never reaches it");
    check_body("if (i < n) __syncthreads();\n//< divergent-barrier: `i < n`");
    check_body("for (int j = t; j < 200; j += 128) __syncthreads();\n//< divergent-barrier: thread (72,0,0)");
}

#[test]
fn an_assumed_shape_supports_only_what_holds_for_all_shapes() {
    check(
        "__global__ void k(const int *in, int *out) {
            __shared__ int s[16];
            s[threadIdx.x] = in[threadIdx.x];
            __syncthreads();
            out[threadIdx.x] = s[15 - threadIdx.x];
        }",
    );
    check(
        "__global__ void k(const int *in, int *out) {
            extern __shared__ int s[];
            s[threadIdx.x] = in[threadIdx.x];
            __syncthreads();
            for (int half = blockDim.x / 2; half > 0; half /= 2) {
                if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
                //< shared-race
            }
            if (threadIdx.x == 0) out[0] = s[0];
        }",
    );
}

#[test]
fn a_block_of_one_layer_is_a_likely_shape() {
    let checked = crate::support::analyse(
        "__global__ void k(int *out) {
            extern __shared__ int s[];
            s[(threadIdx.z * blockDim.y + threadIdx.y) * 32 + threadIdx.x] = out[0];
            out[(threadIdx.z * 32 + threadIdx.y) * 32 + threadIdx.x + 1] = s[threadIdx.y * 32 + threadIdx.x];
        }",
    )
    .check();
    assert!(checked.diagnostics.iter().all(|found| found.rule != "shared-race"));
    assert_eq!(checked.kernels[0].gaps[0].reason, source::Skipped::BlockShape);
}

#[test]
fn counting_keys_loses_updates_but_adding_at_keys_may_not() {
    let body = "s[t] = 0; __syncthreads();
        s[in[i]] += STEP;
        MARK
        __syncthreads(); out[i] = s[t];";
    check_body(&body.replace("STEP", "1").replace("MARK", "//< shared-race: count as one"));
    check_body(&body.replace("STEP", "out[i]").replace("MARK", ""));
}

#[test]
fn an_index_from_data_meets_a_sweep_over_the_array() {
    check_body("s[t] = 0;\natomicAdd(&s[in[i]], 1);\n//< shared-race\n__syncthreads(); out[i] = s[t];");
    check_body("s[t] = 0; __syncthreads(); atomicAdd(&s[in[i]], 1);\nout[i] = s[t];\n//< shared-race");
    check_body("s[t] = t; out[i] = s[in[i]];\n//< shared-race");
    check_body("__shared__ int own[256]; own[t] = t; own[t + 128] = 1; out[i] = own[in[i] ? t : t + 128];");
}

#[test]
fn a_return_in_any_form_excuses_only_the_threads_that_take_it() {
    check_body("if (t < 64) __syncthreads(); else return;");
    check_body("if (i < n) __syncthreads(); else return;");
    check_body("if (i >= n) return; if (t < 64) __syncthreads();\n//< divergent-barrier");
    check(
        "__device__ void body(int *out, int n) {
            if (threadIdx.x >= 64 || blockIdx.x * 64 + threadIdx.x >= n) return;
            __syncthreads();
            out[threadIdx.x] = 1;
        }
        // cudalint: block(128)
        __global__ void k(int *out, int n) { body(out, n); }",
    );
}

#[test]
fn with_no_launch_and_no_barrier_the_array_says_how_many_warps_meet() {
    let kernel = "__global__ void k(int *data) {
            __shared__ int s[128];
            s[threadIdx.x] = data[threadIdx.x];
            data[threadIdx.x] = s[INDEX];
            //< RULE
        }";
    check(&kernel.replace("INDEX", "127 - threadIdx.x").replace("RULE", "shared-race"));
    check(&kernel.replace("INDEX", "threadIdx.x ^ 1").replace("RULE", "warp-sync"));
}

#[test]
fn with_no_launch_an_address_that_some_block_size_makes_right_is_not_reported() {
    let kernel = "__global__ void k(int *data) {
            __shared__ int s[192];
            s[INDEX] = data[threadIdx.x];
            MARK
            __syncthreads();
            data[threadIdx.x] = s[1];
        }";
    check(&kernel.replace("INDEX", "blockDim.x - 192 + threadIdx.x").replace("MARK", "//< gap: shape"));
    check(&kernel.replace("INDEX", "(int)(threadIdx.x + blockDim.x) - 64").replace("MARK", ""));
    check(&kernel.replace("INDEX", "(int)threadIdx.x - 1").replace("MARK", "//< out-of-bounds"));
}

#[test]
fn one_missing_barrier_is_one_race() {
    check_body(
        "__shared__ int table[256];
        table[t] = in[t];
        table[t + 128] = in[t + 128];
        int low = table[127 - t];
        //< shared-race
        out[i] = low + table[255 - t];",
    );
    check_body(
        "__shared__ int table[256];
        table[t] = in[t];
        int low = table[127 - t];
        //< shared-race
        table[t + 128] = low;
        out[i] = table[255 - t];
        //< shared-race",
    );
}

#[test]
fn an_unwritten_value_that_may_be_overwritten_unread_is_harmless() {
    check(
        "// cudalint: block(64)
        __global__ void slide(int *data, int n) {
            __shared__ int window[3][64];
            window[2][threadIdx.x] = data[threadIdx.x];
            for (int step = 0; step < n; ++step) {
                window[0][threadIdx.x] = window[1][threadIdx.x];
                window[1][threadIdx.x] = window[2][threadIdx.x];
            }
            data[threadIdx.x] = window[0][threadIdx.x];
        }",
    );
}

#[test]
fn counters_cleared_with_no_barrier_before_their_atomics() {
    let clearings =
        ["bins[threadIdx.x] = 0;", "if (threadIdx.x == 0) for (int b = 0; b < 256; ++b) bins[b] = 0;"];
    for clearing in clearings {
        check(&format!(
            "// cudalint: block(256)
            __global__ void count(const float *in, unsigned *out, float low, float step) {{
                __shared__ unsigned bins[256];
                {clearing}
                atomicAdd(&bins[(int)floorf((in[threadIdx.x] - low) / step)], 1);
                //< shared-race
                __syncthreads();
                out[threadIdx.x] = bins[threadIdx.x];
            }}"
        ));
    }
}

#[test]
fn adding_nothing_to_an_element_that_another_thread_reads_is_harmless() {
    for ty in ["float", "int"] {
        check(&format!(
            "// cudalint: block(256)
            __global__ void fold({ty} *data) {{
                __shared__ {ty} s[256];
                s[threadIdx.x] = data[threadIdx.x];
                __syncthreads();
                {ty} upper = 0;
                if (threadIdx.x >= 64 && threadIdx.x < 128) upper = s[threadIdx.x];
                if (threadIdx.x >= 64) s[threadIdx.x - 64] += upper;
                __syncthreads();
                data[threadIdx.x] = s[threadIdx.x];
            }}"
        ));
    }
}

#[test]
fn one_missing_barrier_is_one_finding() {
    check(
        "// cudalint: block(64)
        __global__ void next(int *data) {
            __shared__ int task[2];
            if (threadIdx.x == 0) task[0] = data[0], task[1] = data[1];
            __syncthreads();
            data[threadIdx.x + 4] = task[0];
            data[threadIdx.x + 68] = task[1];
            if (threadIdx.x == 0) {
                task[0] = data[2];
                //< shared-race
                task[1] = data[3];
            }
        }",
    );
}

#[test]
fn the_last_block_is_not_presumed_to_be_full() {
    check(
        "// cudalint: block(64)
        __global__ void smooth(int *data, int n) {
            __shared__ int rows[2][64];
            int *from = rows[0], i = blockIdx.x * 64 + threadIdx.x;
            from[threadIdx.x] = data[i];
            __syncthreads();
            if ((blockIdx.x == gridDim.x - 1 || threadIdx.x < 63) && i < n - 1) data[i] = from[threadIdx.x + 1];
            from[64 + threadIdx.x] = i;
        }",
    );
}
