//! A fix that rests on what a launch gives is safe only if no other file or build can give it anything else.

use crate::faster::{COLUMNS, COUNTS, ROWS};
use crate::fixes::{fixes, judged};

const TILE: &str = "__global__ void k(float *io) {
    __shared__ float tile[32][32];
    tile[threadIdx.y][threadIdx.x] = io[threadIdx.y * 32 + threadIdx.x];
    __syncthreads();
    io[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}
";

/// Judges a fix of each kind, with host code in which `LAUNCH(x)` gives the kernel a value of 32.
#[track_caller]
fn all_judged(host: &str, expected: &str) {
    let buffers = "float *a; cudaMalloc(&a, 1 << 24); int *b; cudaMalloc(&b, 1 << 24); float *c; cudaMalloc(&c, 1 << 24);";
    let (before, rest) = host.split_once("LAUNCH(").unwrap();
    let (value, after) = rest.split_once(");").unwrap();
    for (code, launch) in [
        (COUNTS, "k<<<1, 2 * VALUE>>>(b, c, 100);"),
        (ROWS, "k<<<8, 256>>>(a, c, VALUE);"),
        (TILE, "k<<<1, dim3(VALUE, 32)>>>(a);"),
    ] {
        let (kernel, launch) = (code.split("void run").next().unwrap(), launch.replace("VALUE", value));
        judged(&format!("{kernel}{before}{buffers} {launch}{after}"), expected);
    }
}

const PRIVATE: &str = "static void go(int n) { LAUNCH(n); }\nvoid test() { go(32); }\n";

#[test]
fn a_parameter_is_known_only_if_every_call_is_in_sight() {
    all_judged(PRIVATE, "safe");
    all_judged(
        &format!("namespace {{ {}", PRIVATE.replace("static", "").replace("}\nvoid", "} }\nvoid")),
        "safe",
    );
    all_judged("void api(int p) { int other = p, n = 32; LAUNCH(n); }", "safe");
    let warmed =
        "__global__ void warm(int) {}\nvoid api(int p) { int n = 32; if (p) warm<<<1, 1>>>(n); LAUNCH(n); }";
    all_judged(warmed, "safe");
    all_judged(
        "template <class T> void go(int p) { T q = T(p), n = 32; LAUNCH(n); }\nvoid api(int p) { go<int>(p); }",
        "safe",
    );
    all_judged("template <int N> void go(int) { LAUNCH(N); }\nvoid api(int p) { go<32>(p); }", "safe");
    all_judged("int main() { [](int n) { return n; }(1); int n = 32; LAUNCH(n); }", "safe");
    all_judged("int main() { auto go = [](int n) { LAUNCH(n); }; go(32); }", "may call `go`");
    all_judged(&PRIVATE.replace("static", ""), "other files may call `go` with another `n`");
    all_judged(
        &PRIVATE.replace("void test() { go", "void api(int m) { go(m); }\nvoid test() { api"),
        "may call `api`",
    );
    all_judged(&format!("{PRIVATE}void (*table[])(int) = {{go}};"), "may call `go`");
    all_judged(&format!("{PRIVATE}void keep(void (*)(int));\nvoid more() {{ keep(go); }}"), "may call `go`");
    all_judged(
        "struct Ops { static void go(int n) { LAUNCH(n); } };\nvoid test() { Ops::go(32); }",
        "may call `go`",
    );
    all_judged(
        "void api(bool big) { int n = 32; if (big) n = 65; LAUNCH(n); }\nvoid test() { api(false); }",
        "`big`",
    );
}

#[test]
fn a_value_that_the_code_in_sight_never_reaches_is_a_doubt() {
    let public = |body: &str| format!("void api(bool big) {{ {body} }}\nvoid test() {{ api(false); }}");
    let template = "template <int N> void go() { LAUNCH(N); }\n";
    all_judged(&format!("{template}{}", public("if (big) go<65>(); else go<32>();")), "`big`");
    all_judged(&public("for (int n = 32; n < 99; n += 33) { LAUNCH(n); if (!big) return; }"), "`big`");
    all_judged(&public("int n = 32; int &r = n; if (big) r = 65; LAUNCH(n);"), "`big`");
    for change in [
        "auto grow = [&] { n += 33; }; if (big) grow();",
        "int *p = &n; if (big) *p = 65;",
        "if (big) GROW();",
    ] {
        all_judged(
            &format!("#define GROW() n += 33\n{}", public(&format!("int n = 32; {change} LAUNCH(n);"))),
            "`n`",
        );
    }
    all_judged(
        "void f();\nint main() { int n = 32; try { f(); } catch (...) { n = 65; } LAUNCH(n); }",
        "`n`",
    );
    let go = "static void go(int n) { LAUNCH(n); }\n";
    all_judged(
        &format!("{go}#ifndef BIG\n#define BIG 0\n#endif\nint main() {{ go(32); if (BIG) go(65); }}"),
        "`n`",
    );
    all_judged(&format!("{go}int main() {{ go(32);\n#ifndef BIG\nreturn 0;\n#endif\ngo(65); }}"), "`n`");
    all_judged(&format!("int g = 32;\nstatic void go(int n = g);\n{go}int main() {{ go(); }}"), "`n`");
    all_judged(
        "int main() { for (int n = 32; n < 99; n += 33) { LAUNCH(n);\n#ifndef ALL\nbreak;\n#endif\n} }",
        "`n`",
    );
    all_judged(
        "int n = 32;\nint main() { for (int n = 0; n < 2; ++n) cudaDeviceSynchronize(); LAUNCH(n); }",
        "`n`",
    );
    all_judged("int n = 65;\nint main() { { int n = 32; LAUNCH(n); } }", "safe");
}

#[test]
fn a_global_or_a_member_may_be_changed_elsewhere() {
    all_judged("const int n = 32;\nint main() { LAUNCH(n); }", "safe");
    all_judged("constexpr int half(int n) { return n / 2; }\nint main() { LAUNCH(half(64)); }", "safe");
    all_judged("struct Net { int n = 32; };\nint main() { Net net; LAUNCH(net.n); }", "safe");
    all_judged("int n = 32;\nint main() { LAUNCH(n); }", "other code may change `n`");
    let member = "struct Net { int n = 32; void go(); };\nvoid Net::go() { LAUNCH(n); }\nint main() { Net net; net.go(); }";
    all_judged(member, "other code may change `n`");
    all_judged(&member.replace("(n)", "(this->n)"), "`this`");
}

#[test]
fn a_macro_is_followed_through_a_pointer_or_a_reference() {
    for (helper, setting) in [
        ("static void pick(int *to) { *to = N; }", "pick(&n);"),
        ("static void pick(int &to) { to = N; }", "pick(n);"),
        ("", "int &alias = n; alias = N;"),
    ] {
        let host = format!("{helper}\nint main() {{ int n; {setting} LAUNCH(n); }}");
        all_judged(&format!("#define N 32\n{host}"), "safe");
        all_judged(&format!("#ifndef N\n#define N 32\n#endif\n{host}"), "`N`");
    }
    all_judged("int main() { int n = 32;\n#ifdef ODD\nn++;\n#endif\nLAUNCH(n); }", "`n`");
}

#[test]
fn a_block_that_other_files_choose_is_not_taken_as_square() {
    let code = COLUMNS.replace("n) { k<<<dim3(4, 4), dim3(16,", "n, int side) { k<<<dim3(4, 4), dim3(side,")
        + "\nvoid test(float *m, int n) { run(m, n, 16); }";
    let (fix, text) = fixes(&code).remove(0);
    assert!(fix.is_safe() && text.contains("thread_rank"), "{text}");
}

#[test]
fn a_call_that_the_values_in_sight_leave_out_still_counts() {
    let with = |more: &str| format!("{PRIVATE}static void other() {{ go(33); }}\n{more}");
    all_judged(&with("void api(bool b) { if (b) other(); }\nvoid more() { api(false); }"), "another `b`");
    all_judged(
        &format!("{PRIVATE}void api() {{ try {{ test(); }} catch (...) {{ go(33); }} }}"),
        "may call `go`",
    );
    all_judged(&format!("{PRIVATE}void again() {{ test(); go(32); }}"), "safe");
}
