//! How much a cost finding weighs, the level that follows, and which findings have one cause.

use ide::settings::Settings;
use lint::{Diagnostic, Level, Thresholds};

use crate::support::{analyse, analyse_with};

fn grouped(code: &str) -> Vec<Diagnostic> {
    let mut all = analyse(code).check().diagnostics;
    all.retain(|found| found.cause.is_some());
    lint::by_cause(all)
}

#[track_caller]
fn only(code: &str) -> Diagnostic {
    let mut all = grouped(code);
    assert_eq!(all.len(), 1, "{all:#?}");
    all.remove(0)
}

/// One store with 31 wavefronts of waste, then a loop that reads 4 sectors a trip, and a wavefront and 4
/// sectors at the end.
fn after_conflict(head: &str) -> String {
    format!(
        "// cudalint: block(32)
        __global__ void k(const float *in, float *out, int n) {{
            __shared__ float s[1024];
            s[threadIdx.x * 32] = n;
            __syncthreads();
            float sum = 0;
            #pragma unroll 1
            {head} sum += in[i * 32 + threadIdx.x];
            out[threadIdx.x] = sum + s[0];
        }}"
    )
}

#[test]
fn a_share_counts_every_trip_of_a_loop() {
    for (head, trips) in [
        ("for (int i = 0; i < 5; ++i)", 5.0),
        ("for (int i = 0; i < 100000; ++i)", 100_000.0),
        ("for (int i = 3000; i > 0; i -= 3)", 1000.0),
        ("for (int i = 1; i < 4096; i *= 2)", 12.0),
        ("for (int j = 0; j < 300; ++j) for (int i = j * 200; i < j * 200 + 200; ++i)", 60_000.0),
    ] {
        let share = only(&after_conflict(head)).impact.unwrap().share;
        let expected = 31.0 / (32.0 + 4.0 * trips + 5.0);
        assert!((share.likely() / expected - 1.0).abs() < 0.01, "{head}: {share:?} for {expected}");
        assert_eq!(share.least(), share.most(), "{head}");
    }
}

#[test]
fn an_open_size_gives_a_range_and_a_launch_closes_it() {
    let kernel = after_conflict("for (int i = 0; i < n; ++i)");
    let open = only(&kernel);
    let share = open.impact.unwrap().share;
    assert!(share.least() < 0.01 && share.most() > 0.5, "{share:?}");
    assert!(open.notes[0].contains("with the trips of its loops"), "{:?}", open.notes);

    let launched =
        |n: u32| only(&format!("{kernel}\nvoid run(float *p, float *q) {{ k<<<1, 32>>>(p, q, {n}); }}"));
    assert_eq!([launched(2).level, launched(5000).level], [Level::Warning, Level::Info]);
}

#[test]
fn a_threshold_of_the_users_decides_alone() {
    let with = |thresholds: Thresholds, code: &str| -> Vec<Level> {
        let settings = Settings { thresholds: Some(thresholds), ..Settings::default() };
        analyse_with(settings, code).check().diagnostics.iter().map(|found| found.level).collect()
    };
    let light = after_conflict("for (int i = 0; i < 5000; ++i)");
    assert_eq!(with(Thresholds::default(), &light), [Level::Info]);
    assert_eq!(
        with(Thresholds { bank_conflict: Some(2.0), ..Thresholds::default() }, &light),
        [Level::Warning]
    );

    let twice = "__global__ void k(float *out) { out[2 * threadIdx.x] = 0; }";
    assert_eq!(with(Thresholds::default(), twice), [Level::Warning]);
    assert_eq!(with(Thresholds { uncoalesced_access: Some(4.0), ..Thresholds::default() }, twice), []);
}

#[test]
fn twice_the_sectors_is_no_finding_where_it_weighs_little() {
    let code = "__global__ void k(const float *in, float *out) {
        float sum = 0;
        for (int i = 0; i < 5000; ++i) sum += in[i * 256 + threadIdx.x];
        out[2 * threadIdx.x] = sum;
    }";
    assert_eq!(grouped(code), []);
    assert_eq!(grouped("__global__ void k(char *out) { out[threadIdx.x + 1] = 0; }"), []);
}

#[test]
fn the_lines_of_one_array_weigh_together_and_the_heaviest_leads() {
    let reads: String = (0..20).map(|n| format!("sum += s[2 * t + {}];\n", 100 * n)).collect();
    let code = format!(
        "// cudalint: block(32)
        __global__ void k(const float *in, float *out) {{
            __shared__ float s[4096];
            int t = threadIdx.x;
            float sum = 0;
            for (int i = 0; i < 128; ++i) s[i * 32 + t] = i;
            __syncthreads();
            {reads}
            out[t] = sum + s[4 * t + 3000];
        }}"
    );
    let found = only(&code);
    assert_eq!((found.level, found.others.len()), (Level::Warning, 20));
    assert!(found.message.starts_with("4-way") && found.message.ends_with("(and at 20 more places)"));
    assert!(found.places().all(|place| !place.impact.unwrap().is_heavy() && place.level == Level::Warning));
    assert!(found.impact_here().unwrap().is_heavy());
}

#[test]
fn different_arrays_and_different_steps_are_different_causes() {
    let all = grouped(
        "// cudalint: block(32)
        __global__ void k(float *a, float *b, float *c) {
            __shared__ float s[1024], u[1024];
            int t = threadIdx.x;
            s[t * 32] = a[t * 16] + b[t * 16];
            u[t * 32] = c[t * 24];
            __syncthreads();
            c[1000 + t] = s[0] + u[0];
        }",
    );
    let titles: Vec<&str> = all.iter().map(|found| &*found.cause.as_ref().unwrap().title).collect();
    assert_eq!(
        titles,
        [
            "the layout of `s`",
            "the step of 16 elements between lanes in `a` and `b`",
            "the layout of `u`",
            "the step of 24 elements between lanes in `c`"
        ]
    );
}

#[test]
fn a_level_does_not_depend_on_the_kernels_other_waste() {
    for step in ["", " * 32"] {
        let code = after_conflict("for (int i = 0; i < 100; ++i)")
            .replace("32 + threadIdx.x]", &format!("32 + threadIdx.x{step}]"));
        assert_eq!(grouped(&code)[0].level, Level::Warning, "{step}");
    }
}

#[test]
fn a_struct_is_one_cause_in_all_its_kernels() {
    let found = only(
        "struct Body { float x, y, z, mass, charge; };
        __global__ void weigh(const Body *bodies, float *out) { out[threadIdx.x] = bodies[threadIdx.x].mass; }
        __global__ void rest(Body *all) { all[threadIdx.x].x = 0; }",
    );
    assert_eq!(
        (found.kernel_count(), &*found.cause.as_ref().unwrap().title),
        (2, "the array of `Body` structs")
    );
    assert!(found.total_score() > found.score());
}

#[test]
fn an_array_of_structs_is_known_behind_a_pointer_from_memory() {
    let found = only(
        "struct Point { float x, y, weight[3]; int tag; };
        struct Buffers { Point *points; };
        __device__ Buffers buffers;
        // cudalint: block(128)
        __global__ void k(float *out) {
            const Point &point = buffers.points[threadIdx.x];
            float sum = point.x;
            sum += point.weight[1];
            out[threadIdx.x] = sum;
        }",
    );
    assert!(found.help[0].starts_with("only a part of each `Point`"), "{:?}", found.help);
    assert_eq!((found.others.len(), &*found.cause.unwrap().title), (1, "the array of `Point` structs"));
}

#[test]
fn variables_that_one_call_or_one_argument_keeps_in_memory_are_one_cause() {
    let call = only(
        "__device__ __noinline__ void mix(float *a, float *b, float *c) { *a += *b * *c; *b = *c = *a; }
        __global__ void k(float *out) {
            float a = out[0], b = out[1], c = out[2];
            mix(&a, &b, &c);
            out[threadIdx.x] = a + b + c;
        }",
    );
    assert_eq!((call.others.len(), &*call.cause.unwrap().title), (2, "the call `mix(&a, &b, &c)`"));

    let kernel = "__global__ void NAME(double *io, Sizes sizes) {
            double own[20];
            for (int i = 0; i < sizes.n; ++i) own[i] = io[i * 32 + threadIdx.x];
            for (int i = 0; i < sizes.n; ++i) io[i * 32 + threadIdx.x] = own[i] * own[0];
        }\n";
    let bounds = only(&format!(
        "struct Sizes {{ int n; }};\n{}{}",
        kernel.replace("NAME", "a"),
        kernel.replace("NAME", "b")
    ));
    assert_eq!(bounds.kernel_count(), 2);
    assert!(bounds.help[0].contains("that field of `sizes`") && bounds.help[0].contains("loop to 20"));
}

#[test]
fn instances_are_weighed_apart() {
    let found = only(
        "template <int N> __global__ void k(float *out) {
            if (N == 1) out[threadIdx.x * 8] = 1;
            if (N == 2) out[threadIdx.x * 8 + 1] = 2;
        }
        void run(float *p) { k<1><<<1, 32>>>(p); k<2><<<1, 32>>>(p); }",
    );
    assert_eq!(found.impact_here().unwrap().share.likely(), 28.0 / 32.0);
}

#[test]
fn a_kernel_that_streams_gains_less() {
    let impact = |block: &str| {
        let code = format!(
            "// cudalint: block(32)
            __global__ void k(const float4 *in, float4 *out) {{
                __shared__ float s[1024];
                int i = {block} * 32 + threadIdx.x;
                s[threadIdx.x * 8] = 1;
                __syncthreads();
                float4 v = in[i];
                v.x += s[0];
                out[i] = v;
            }}"
        );
        only(&code).impact.unwrap()
    };
    let (streaming, cached) = (impact("blockIdx.x"), impact("0"));
    assert_eq!(streaming.share, cached.share);
    assert!(
        streaming.is_limited_by_dram() && !cached.is_limited_by_dram() && streaming.score() < cached.score()
    );
}

#[test]
fn advice_names_the_cure_for_the_pattern() {
    for (block, body, advice) in [
        ("32, 8", "out[threadIdx.x * n + threadIdx.y] = 0;", "swap the roles"),
        ("32, 32", "out[X * 1024 + Y] = in[Y * 1024 + X];", "turn a tile around"),
        ("16, 16", "out[Y * n + X] = in[X * n + Y];", "turn a tile around"),
        ("32, 32", "out[X * n + Y] = in[X * n + Y] + in[X] + in[Y];", "swap the roles"),
        (
            "32, 32",
            "float s = 0; for (int j = 0; j < 99; ++j) s += in[j * 4096 + X * 64 + Y]; out[Y * n + X] = s;",
            "swap the roles",
        ),
        ("256", "for (int j = 0; j < n; ++j) out[threadIdx.x * n + j] = 0;", "its own row of `n` elements"),
        ("256", "for (int j = 0; j < 4; ++j) out[threadIdx.x * 4 + j + n] = 0;", "16 bytes at a time"),
        ("256", "out[threadIdx.x * 4] = 0;", "only one in 4 elements of `out`"),
        ("256", "pairs[threadIdx.x].a = 1; pairs[threadIdx.x].b = 2;", "`alignas(8)`"),
        ("2, 64", "out[threadIdx.y * 1024 + threadIdx.x] = 0;", "`out`"),
    ] {
        let found = only(&format!(
            "struct Pair {{ float a, b; }};
            // cudalint: block({block})
            __global__ void k(const float *in, float *out, Pair *pairs, int n) {{
                int X = threadIdx.x, Y = threadIdx.y;
                {body}
            }}"
        ));
        assert!(found.help[0].contains(advice), "{body}: {:?}", found.help);
    }
}

#[test]
fn a_search_for_each_threads_own_key_scatters_and_other_addresses_from_data_need_not() {
    let with = |key: &str, step: &str| {
        grouped(&format!(
            "__global__ void k(const int *sorted, const int *keys, int *out, int n) {{
                int i = blockIdx.x * blockDim.x + threadIdx.x, key = {key}, low = 0, high = n;
                while (high - low > 1) {{ int middle = (low + high) / 2; {step} }}
                out[i] = low;
            }}"
        ))
    };
    let halve = "if (key < sorted[middle]) high = middle; else low = middle;";
    assert!(with("keys[i]", halve)[0].message.starts_with("uncoalesced search of `sorted`"));
    assert_eq!(with("i", halve), []);
    assert_eq!(with("sorted[i]", halve), []);
    assert_eq!(with("keys[blockIdx.x]", halve), []);
    assert_eq!(with("keys[i]", "low += sorted[key + low];"), []);
}

#[test]
fn a_guess_at_the_trips_of_a_loop_does_not_make_a_finding_info() {
    let level = |trips: &str| {
        let code = format!(
            "// cudalint: block(32)
            __global__ void k(const float *in, float *out, int n) {{
                __shared__ float s[32][32];
                int x = threadIdx.x;
                float sum = 0;
                for (int i = 0; i < 32; ++i) s[i][x] = out[i * 32 + x];
                for (int i = 0; i < 16384; ++i) sum += in[i * 32 + x];
                __syncthreads();
                for (int i = 0; i < {trips}; ++i) sum = sum * sum + s[x][i & 31];
                out[x] = sum;
            }}"
        );
        only(&code).level
    };
    assert_eq!([level("n"), level("64")], [Level::Warning, Level::Info]);
}

#[test]
fn a_wide_access_is_never_told_to_pad_by_words() {
    let found = only(
        "// cudalint: block(128)
        __global__ void k(const float4 *in, float4 *out) {
            __shared__ float4 s[160];
            s[threadIdx.x / 4 * 5 + threadIdx.x % 4] = in[threadIdx.x];
            __syncthreads();
            out[threadIdx.x] = s[threadIdx.x];
        }",
    );
    assert!(found.help[0].ends_with("a multiple of 16 bytes"), "{:?}", found.help);
}
