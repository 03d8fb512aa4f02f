//! The fixes that rewrite how a kernel reaches its memory, and when they are held back.

use crate::fixes::{fixed, fixes, judged};

/// The titles of the fixes for the first finding.
fn titles(code: &str) -> Vec<String> {
    fixes(code).into_iter().map(|(fix, _)| fix.title).collect()
}

#[track_caller]
fn never(code: &str, verb: &str) {
    assert!(!titles(code).iter().any(|title| title.starts_with(verb)), "{code}");
}

const FLAT: &str = "#define N 32
// cudalint: block(32, 32)
__global__ void k(float *io) {
    __shared__ float s[N * N];
    int x = threadIdx.x, y = threadIdx.y;
    s[y * N + x] = io[y * 32 + x];
    __syncthreads();
    io[y * 32 + x] = s[x * N + y];
}";

#[test]
fn a_flat_array_gets_a_longer_pitch() {
    let fix = fixed(FLAT, &[("* N", "* (N + 1)")]);
    assert_eq!((fix.effect.as_str(), fix.is_safe()), ("32-way to none, +128 bytes, same occupancy", true));
    fixed(
        &FLAT.replace("s[N * N]", "s[1024]").replace("* N", "* 32"),
        &[("s[1024]", "s[1056]"), ("s[y * 32", "s[y * 33"), ("s[x * 32", "s[x * 33")],
    );
}

#[test]
fn a_pitch_is_followed_through_macros_variables_and_parameters() {
    let code = FLAT.replace("s[y * N + x]", "AT(y, x)").replace("s[x * N + y]", "AT(x, y) + AT(2, 3)");
    assert!(fixed(&format!("#define AT(r, c) s[(r) * N + (c)]\n{code}"), &[("* N", "* (N + 1)")]).is_safe());
    let code = FLAT.replace("s[y * N + x]", "int at = y * N + x; s[at]");
    assert!(fixed(&code, &[("* N", "* (N + 1)")]).is_safe());
    let get = "__device__ float get(const float *p, int pitch, int r, int c) { return p[r * pitch + c]; }\n";
    let code = format!("{get}{}", FLAT.replace("s[x * N + y]", "get(s, N, x, y)"));
    assert!(fixed(&code, &[("* N", "* (N + 1)"), ("s, N,", "s, (N + 1),")]).is_safe());
}

#[test]
fn an_index_that_serves_elsewhere_too_is_divided() {
    let code = FLAT.replace("s[y * N + x] = io[y * 32 + x]", "int at = y * N + x; s[at] = io[at]");
    let changes = [("N * N", "N * (N + 1)"), ("s[at]", "s[at + at / N]"), ("x * N", "x * (N + 1)")];
    assert!(fixed(&code, &changes).is_safe());
}

#[test]
fn a_pitch_that_anything_else_relies_on_stays() {
    let code = FLAT.replace("s[y * N + x] = io[y * 32 + x]", "s[AT(y, x)] = io[AT(y, x)]");
    let code = format!("#define AT(r, c) ((r) * N + (c))\n{}", code.replace("s[x * N + y]", "s[AT(x, y)]"));
    assert!(fixes(&code).iter().all(|(_, text)| text.contains("((r) * N + (c))")));
    never(&FLAT.replace("s[x * N + y]", "s[x * N + y] + sizeof(s)"), "Lengthen");
    never(&FLAT.replace("s[y * N + x] =", "*(s + x + y * 16 + y * 16) ="), "Lengthen");
    let unseen =
        FLAT.replace("s[y * N + x]", "int at = y * N + x;\n#ifdef DEBUG\nio[at] = 0;\n#endif\ns[at]");
    assert!(fixes(&unseen).iter().all(|(fix, _)| fix.is_safe() != fix.title.starts_with("Lengthen")));
}

#[test]
fn wmma_is_handed_the_new_stride() {
    let code = "#include <mma.h>
using namespace nvcuda::wmma;
// cudalint: block(32)
__global__ void k(const half *in, float *out) {
    __shared__ half a[16][64];
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0.f);
    for (int r = 0; r < 16; r++)
        for (int x = threadIdx.x; x < 64; x += 32) a[r][x] = in[r * 64 + x];
    __syncthreads();
    for (int i = 0; i < 64; i += 16) {
        load_matrix_sync(left, &a[0][i], 64);
        load_matrix_sync(right, &a[0][i], 64);
        mma_sync(sum, left, right, sum);
    }
    store_matrix_sync(out, sum, 16, mem_row_major);
}";
    assert!(fixed(code, &[("[16][64]", "[16][64 + 8]"), ("[i], 64)", "[i], 72)")]).is_safe());
    // An odd row would then start 16 bytes past a multiple of 32.
    let from_row = |row: &str| code.replace("a[16][64]", "a[18][64]").replace("&a[0]", &format!("&a[{row}]"));
    judged(&from_row("2"), "safe");
    assert!(fixes(&from_row("1")).iter().all(|(_, text)| !text.contains("64 + 8")));
}

const FOURS: &str = "__global__ void k(const float *const in, float *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[4 * i] + in[4 * i + 1] + in[4 * i + 2] + in[4 * i + 3];
}
void run(int n) {
    float *a, *b;
    cudaMalloc(&a, 1 << 20);
    cudaMalloc(&b, 1 << 20);
    k<<<8, 256>>>(a, b);
}";

#[test]
fn neighbours_become_a_vector_where_the_allocation_is_in_sight() {
    let promise = "*in, float *out) {\n    in = (const float *)__builtin_assume_aligned(in, 16);";
    let fix = fixed(FOURS, &[("*const in, float *out) {", promise)]);
    assert!(fix.is_safe() && fix.effect.starts_with("4 bytes at once to 16, saves about"), "{fix:?}");
    judged(&FOURS.replace("(a, b)", "(a + 4, b)"), "safe");
    judged(&FOURS.replace("(a, b)", "(a + 1, b)"), "none");
    judged(
        &FOURS.replace("(a, b)", "(a + n, b)"),
        "`in` must be aligned to 16 bytes, and no allocation in sight",
    );
    judged(
        &FOURS.replace("k<<<8, 256>>>(a,", "for (int i = 0; i < n; i++) k<<<8, 256>>>(a + i,"),
        "no allocation",
    );
    judged(&FOURS.replace("k<<<8, 256>>>(a, b);", ""), "no launch of `k` was found");
    judged(
        &FOURS.replace("(a, b);", "(a, b);\n#ifdef ODD\nk<<<8, 256>>>(a + 1, b);\n#endif"),
        "was not analysed",
    );
    let open = format!("#ifndef SKIP\n#define SKIP 4\n#endif\n{}", FOURS.replace("(a, b)", "(a + SKIP, b)"));
    judged(&open, "depends on `SKIP`");
    let wrapped = FOURS
        .replace("k<<<8, 256>>>(a, b);", "launch(a, b);")
        .replace("void run", "void launch(float *a, float *b) { k<<<8, 256>>>(a, b); }\nvoid run");
    judged(&wrapped, "other files may call");
    judged(&wrapped.replace("void launch", "static void launch"), "safe");
}

#[test]
fn a_row_of_run_time_length_has_to_be_whole_vectors() {
    let code = ROWS;
    let (fix, text) = fixes(code).remove(0);
    assert!(text.contains("    if (d % 4 != 0) __trap();\n    d &= ~3;"), "{text}");
    assert!(fix.doubt.unwrap().starts_with("`d` must be a multiple of 4"));
    judged(&code.replace("b, n)", "b, 512)"), "safe");
    judged(&code.replace("b, n)", "b, 511)"), "none");
    judged(&code.replace("k<<<", "while (n % 7) n = n * 3 / 2; k<<<"), "none");
}

pub const ROWS: &str = "__global__ void k(const float *m, float *out, int d) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int j = 0; j < d; j++) sum += m[i * d + j];
    out[i] = sum;
}
void run(int n) { float *a, *b; cudaMalloc(&a, 1 << 24); cudaMalloc(&b, 1 << 20); k<<<8, 256>>>(a, b, n); }";

#[test]
fn a_row_is_found_where_its_loop_starts_and_a_pair_in_any_row() {
    let from_start = ROWS
        .replace("j = 0; j < d; j++) sum += m[i * d + j]", "j = i * d; j < (i + 1) * d; j++) sum += m[j]");
    judged(&from_start, "`d` must be a multiple of 4");
    let pairs =
        ROWS.replace("m[i * d + j]", "m[2 * (i * d + j)] * m[2 * (i * d + j) + 1]").replace("b, n)", "b, 7)");
    let (fix, text) = fixes(&pairs).remove(0);
    assert!(
        fix.is_safe() && fix.effect.starts_with("4 bytes at once to 8") && !text.contains("trap"),
        "{fix:?}"
    );
}

#[test]
fn a_length_from_the_command_line_can_be_chosen() {
    let parsed = |default: &str, value: &str| {
        let host = format!(
            "void run(int c, char **v) {{ int n = {default}; for (int i = 1; i < c; i++) n = {value};"
        );
        ROWS.replace("void run(int n) {", &host)
    };
    judged(&parsed("64", "atoi(v[i])"), "`d` must be a multiple of 4");
    judged(&parsed("63", "atoi(v[i])"), "none");
    judged(&parsed("64", "atoi(v[i]) + n"), "none");
}

#[test]
fn loads_between_stores_merge_only_if_the_buffers_are_distinct() {
    let code =
        ROWS.replace("sum += m[i * d + j]", "out[j * 2048 + i] = m[i * d + j]").replace("b, n)", "b, 64)");
    let (fix, text) = fixes(&code).remove(0);
    assert!(text.contains("k(const float *__restrict__ m, float *out"), "{text}");
    assert_eq!(fix.doubt.unwrap(), "`m` must overlap no other buffer");
    judged(&code.replace("(a, b,", "(a, a,"), "none");
    judged(&code.replace("float sum", "__syncthreads(); float sum"), "none");
}

#[test]
fn a_row_that_a_loop_updates_in_place_is_left() {
    judged(&ROWS.replace("sum += m[i * d + j]", "out[i * d + j] *= 2"), "none");
    judged(
        &ROWS.replace("sum += m[i * d + j]", "out[i * d + j] = j, sum += out[i * d + j]"),
        "a multiple of 4",
    );
}

#[test]
fn a_device_array_is_aligned_where_it_is_defined() {
    let code = "__device__ float table[4096];
__global__ void k(float *out) {
    int i = 4 * threadIdx.x;
    out[threadIdx.x] = table[i] + table[i + 1] + table[i + 2] + table[i + 3];
}";
    assert!(fixed(code, &[("__device__", "__device__ __align__(16)")]).is_safe());
    judged(&format!("extern {code}"), "none");
}

const DIGITS: &str = "__global__ void k(float *m, int w, int h) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= w * h) return;
    int y = i % h, x = i / h;
    m[y * w + x] *= 2;
}
void run(float *m) { k<<<256, 256>>>(m, 256, 256); }";

#[test]
fn a_flat_index_is_taken_apart_in_the_other_order() {
    let fix = fixed(DIGITS, &[("i % h", "i / w"), ("i / h", "i % w")]);
    assert!(fix.doubt.unwrap().starts_with("`i` must take every value below `h * w`"));
    let peeled = "int r = i;\n    int z = r % 16;\n    r /= 16;\n    int y = r % 64;\n    r /= 64;\n    int x = r % 64;";
    let code =
        DIGITS.replace("int y = i % h, x = i / h;", peeled).replace("y * w + x", "(z * 64 + y) * 64 + x");
    let reversed =
        "int r = i;\n    int z = r / (64 * 64) % 16;\n    int y = r / 64 % 64;\n    int x = r % 64;";
    fixed(&code.replace("w * h", "65536"), &[(peeled, reversed)]);
    never(&code.replace("w * h", "65000"), "Take");
}

#[test]
fn a_flat_index_that_has_other_uses_keeps_its_order() {
    for statement in [
        "*= i",
        "*= threadIdx.x",
        "*= i < 9 ? 2 : 3",
        "*= __shfl_xor_sync(~0u, x, 1)",
        "*= atomicAdd(m - 1, 1.f)",
    ] {
        never(&DIGITS.replace("*= 2", statement), "Take");
    }
    never(&DIGITS.replace("i / h", "i / w"), "Take");
    never(&DIGITS.replace("if (i >= w * h) return;", ""), "Take");
}

#[test]
fn a_vector_outside_a_long_loop_does_not_pay() {
    let code = FOURS.replace("out[i] = in[4 * i]", "float x = in[4 * i]").replace("out) {", "out, int n) {");
    let code = code.replace("+ 3];", "+ 3];\nfor (int j = 0; j < n; j++) x = x * x + j;\nout[i] = x;");
    judged(&code.replace("(a, b)", "(a, b, n)"), "none");
}

pub const COLUMNS: &str = "__global__ void k(float *m, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int column = blockIdx.y * blockDim.y + threadIdx.y;
    m[row * n + column] *= 2;
}
void run(float *m, int n) { k<<<dim3(4, 4), dim3(16, 16)>>>(m, n); }";

#[test]
fn the_axes_of_a_block_change_places() {
    let changes = [("x + threadIdx.x", "x + threadIdx.y"), ("y + threadIdx.y", "y + threadIdx.x")];
    assert!(fixed(COLUMNS, &changes).is_safe());
    let head = "int n) {
    const unsigned thread_rank = threadIdx.y * blockDim.x + threadIdx.x;
    const unsigned thread_x = thread_rank / blockDim.y, thread_y = thread_rank % blockDim.y;\n";
    let changes = [("+ threadIdx.x", "+ thread_x"), ("+ threadIdx.y", "+ thread_y"), ("int n) {\n", head)];
    assert!(fixed(&COLUMNS.replace("16, 16", "32, 8"), &changes).is_safe());
}

#[test]
fn threads_that_know_their_warp_keep_their_places() {
    never(&COLUMNS.replace("*= 2", "*= __shfl_xor_sync(~0u, row, 1)"), "Swap");
    never(
        &format!("__device__ int x() {{ return threadIdx.x; }}\n{}", COLUMNS.replace("*= 2", "*= x()")),
        "Swap",
    );
    never(&COLUMNS.replace("*= 2", "= m[4096 + column * n + row]"), "Swap");
    judged(&COLUMNS.replace("*= 2;", "*= 2; atomicAdd(m - 1, 1.f);"), "the atomics come in another order");
    judged(&COLUMNS.replace("*= 2;", "*= 2;\n#ifdef SUM\n__syncwarp();\n#endif"), "another build may change");
}

pub const COUNTS: &str = "__global__ void k(const int *in, float *out, int n) {
    double step = 1, count[8] = {0};
    for (int i = 0; i < n; i++) count[in[i * 64 + threadIdx.x] & 7] += step;
    for (int i = 0; i < 8; i++) out[i * 64 + threadIdx.x] = count[i];
}
void run(const int *in, float *out, int n) { k<<<1, 64>>>(in, out, n); }";

#[test]
fn an_indexed_array_moves_to_shared_memory() {
    let declaration = "__shared__ double count[8][64];
    for (int i = 0; i < 8; ++i) count[i][threadIdx.x] = 0;
    double step = 1;";
    let changes = [
        ("& 7]", "& 7][threadIdx.x]"),
        ("count[i];", "count[i][threadIdx.x];"),
        ("double step = 1, count[8] = {0};", declaration),
    ];
    assert!(fixed(COUNTS, &changes).is_safe());
    judged(&COUNTS.replace("<<<1, 64>>>", "<<<1, n>>>"), "no block may be larger than");
    judged(&COUNTS.replace("64>>>", "64, n>>>"), "may have no room");
    judged(&COUNTS.replace("{0}", "{0, 1}"), "none");
    judged(&COUNTS.replace("= count[i]", "= (&count[0])[i]"), "none");
    judged(&COUNTS.replace("[8] =", "[64] ="), "none");
}

#[test]
fn an_array_that_the_rest_of_the_frame_evicts_gets_a_row_in_shared_memory() {
    let code = "__device__ float step(float *v, int n) { for (int i = 1; i < n; i++) v[i] += v[i - 1]; return v[n - 1]; }
__global__ void k(float *out, int n) {
    float hot[32] = {0};
    float log[4096];
    hot[0] = out[threadIdx.x];
    for (int t = 0; t < 4096; t++) log[t] = step(hot, n);
    out[threadIdx.x] = log[n];
}
void run(float *out) { k<<<64, 64>>>(out, 30); }";
    let rows = "__shared__ struct { float hot[32]; char hot_gap[4]; } hot_rows[64];
    auto &hot = hot_rows[threadIdx.x].hot;
    for (int i = 0; i < 32; ++i) hot[i] = 0;";
    assert!(fixed(code, &[("float hot[32] = {0};", rows)]).is_safe());
    judged(&code.replace("4096", "128"), "none");
    judged(&code.replace("return v[n - 1]", "return ((float4 *)v)[n / 8].x"), "none");
}

#[test]
fn a_short_loop_is_followed_trip_by_trip_to_keep_a_diagonal_in_its_rows() {
    let code = "#define AT(r, c) s[(r) * 17 + (c)]
// cudalint: block(16)
__global__ void k(int *io) {
    __shared__ int s[17 * 17];
    int x = threadIdx.x;
    for (int r = 0; r < 17; r++) AT(r, x) = io[r * 16 + x];
    __syncthreads();
    for (int m = 14; m >= 0; m--) {
        if (x <= m) AT(16 - x, x + 16 - m) = AT(15 - x, x + 16 - m) + AT(16 - x, x + 15 - m);
        __syncthreads();
    }
    io[x] = AT(16, x);
}";
    assert!(titles(code)[0].starts_with("Lengthen the rows of `s` from 17 to 18"));
    never(&code.replace("x <= m)", "x <= m + 1)"), "Lengthen");
}

#[test]
fn instructions_that_outweigh_the_gain_are_not_added() {
    let swizzle = "// cudalint: block(32)
__global__ void k(float *io) {
    __shared__ float s[1024];
    s[threadIdx.x << 5] = io[threadIdx.x];
    __syncthreads();
    float x = s[(31 - threadIdx.x) << 5];
    for (int i = 0; i < TRIPS; i++) x = x * x + i;
    io[threadIdx.x] = x;
}";
    judged(&swizzle.replace("TRIPS", "2"), "safe");
    judged(&swizzle.replace("TRIPS", "500"), "none");
    let unroll = "__global__ void k(double *io) {
    double row[32], total = 0;
    for (int i = 0; i < 32; ++i) total += row[i] = powf(io[i], 2.2f) + sinf(io[i]);
    for (int i = 0; i < 32; ++i) io[i * 32 + threadIdx.x] = row[i] - total;
}";
    never(unroll, "Add");
}

const OVERRIDABLE: &str = "#ifndef F\n#define F 0\n#endif\n";

#[test]
fn a_pointer_that_a_loop_or_another_build_moves_is_not_taken_as_aligned() {
    let launch = "k<<<8, 256>>>(a, b);";
    let in_loop =
        |then: &str| FOURS.replace(launch, &format!("for (int i = 0; i < n; i++) {{ {launch} {then} }}"));
    judged(&in_loop(""), "safe");
    judged(&in_loop("a += 1001;"), "a loop changes a pointer");
    judged(&in_loop("if (i == 1) a++;"), "a loop changes a pointer");
    let guarded = FOURS.replace(launch, &format!("if (F) a++; {launch}"));
    judged(&format!("{OVERRIDABLE}{guarded}"), "depends on `F`");
    let before = |code: &str| format!("{OVERRIDABLE}{}", FOURS.replace(launch, &format!("{code} {launch}")));
    judged(&before("if (F) puts(\"fast\"); cudaMemset(a, 0, 16);"), "safe");
    judged(&before("do { if (!F) break; a++; } while (0);"), "depends on `F`");
    judged(&before("if (F + 1) k<<<8, 256>>>(a, b);"), "safe");
    judged(&before("F && a++;"), "depends on `F`");
    judged(&before("for (int i = 0; i < F; i++) a++;"), "depends on `F`");
    judged(&format!("{OVERRIDABLE}{}", in_loop("if (F) a++;")), "depends on `F`");
}

#[test]
fn code_that_if_constexpr_leaves_out_may_know_its_warp() {
    let code = COLUMNS.replace("*= 2;", "*= 2; if constexpr (F) m[0] = __shfl_xor_sync(~0u, m[0], 1);");
    judged(&format!("{OVERRIDABLE}{code}"), "another build may change what `k` does");
}

#[test]
fn an_array_of_enums_is_zeroed_with_a_cast() {
    let code =
        COUNTS.replace("double step = 1, count[8] = {0}", "State count[8] = {}").replace("+= step", "= ON");
    let (fix, text) = fixes(&format!("enum State : long {{ OFF, ON }};\n{code}")).remove(0);
    assert!(fix.is_safe() && text.contains("count[i][threadIdx.x] = (State)0;"), "{text}");
}

#[test]
fn a_promise_is_written_only_in_a_way_that_compiles() {
    let code = FOURS
        .replace("const float *const in, float *out", "const real *in, float *real")
        .replace("out[", "real[");
    let (_, text) = fixes(&format!("typedef float real;\n{code}")).remove(0);
    assert!(text.contains("in = (decltype(in))__builtin_assume_aligned(in, 16);"), "{text}");
    let code = ROWS.replace("int d)", "Width d)").replace("b, n)", "b, WIDE)");
    assert!(
        fixes(&format!("enum Width {{ WIDE = 64 }};\n{code}")).iter().all(|(_, text)| !text.contains("&="))
    );
}

#[test]
fn the_bases_of_a_flat_index_are_written_as_the_source_has_them() {
    let code = DIGITS.replace(", int w, int h", "").replace(", 256, 256)", ")");
    let changes = [("i % h", "i / w"), ("i / h", "i % w")];
    for sizes in ["constexpr int w = 256, h = 256;", "#define w 256\n#define h (2 * 128)"] {
        fixed(&format!("{sizes}\n{code}"), &changes);
    }
    fixed(&format!("template <int w, int h>\n{}", code.replace("k<<<", "k<256, 256><<<")), &changes);
    let sizes = "constexpr int w = 256, h = 256, n = 65536;";
    never(&format!("{sizes}\n{}", code.replace("w * h", "n")), "Take");
    never(&format!("{sizes}\n{}", code.replace("i / h", "i / w")), "Take");
    never(&format!("#define ROW(i) ((i) % h)\n{}", DIGITS.replace("i % h", "ROW(i)")), "Take");
}

#[test]
fn a_flat_index_keeps_its_order_if_another_build_or_a_test_tells_threads_apart() {
    for more in
        ["\n#ifdef ORDER\nm[y * w + x] = i;\n#endif", "if constexpr (false) m[y * w + x] = i;", "LOG(i);"]
    {
        never(&format!("#define LOG(x)\n{}", DIGITS.replace("*= 2;", &format!("*= 2; {more}"))), "Take");
    }
    never(&DIGITS.replace(", x = i / h", "; i -= y; int x = i / h"), "Take");
    let unguarded = DIGITS.replace("if (i >= w * h) return;", "").replace("i / h", "i / h % w");
    never(&unguarded.replace("*= 2", "*= i < w ? 2 : 3"), "Take");
    never(&unguarded.replace("*= 2;", "*= 2; if (i >= w * h) return; m[y * w + x] += 1;"), "Take");
    let guarded = unguarded.replace("m[y", "if (i < n) m[y").replace("int h)", "int h, int n)");
    judged(&guarded.replace("256, 256);", "256, 256, 65536);"), "`n` must equal that");
}
