//! Code that is not understood, or not even valid.

use crate::support::{gaps, lower};

fn reasons(code: &str) -> Vec<String> {
    let lowered = lower(code);
    let mut reasons: Vec<_> =
        gaps(&lowered, &lowered.program.kernels[0]).into_iter().map(|gap| gap.1).collect();
    reasons.dedup();
    reasons
}

#[test]
fn the_reason_names_the_first_cause() {
    let cases = [
        ("__global__ void k(int* p) { *p = 2 * missing(*p) + 1; }", "`missing` is not declared"),
        (
            "__global__ void k(lib::Matrix m, int* p) { *p = m.rows() + m[0]; }",
            "`lib::Matrix` is not declared",
        ),
        (
            "constexpr int N = 2 * SIZE; __global__ void k() { __shared__ int a[N]; }",
            "`SIZE` is not declared",
        ),
        ("__device__ int f(); __global__ void k(int* p) { *p = f(); }", "`f` has no definition in this file"),
        ("struct S { int a; }; __global__ void k(S* s) { s->b = 1; }", "`S` has no member `b`"),
    ];
    for (code, reason) in cases {
        assert_eq!(reasons(code), [reason]);
    }
}

#[test]
fn an_unknown_member_spoils_only_what_follows_it() {
    let class = "struct S { int before; Missing m; int after; };";
    assert!(reasons(&format!("{class} __global__ void k(S* s) {{ s->before = 1; }}")).is_empty());
    assert_eq!(
        reasons(&format!("{class} __global__ void k(S* s) {{ s->after = 1; }}")),
        ["`Missing` is not declared"]
    );
}

#[test]
fn what_is_declared_for_a_missing_type_spoils_no_other() {
    let code = "template <class T> struct Traits { static const int n = 1; };
        template <> struct Traits<at::Half> { static const int n = 2; };
        __device__ int f(int x) { return x; }
        __device__ int f(const at::Half& x) { return x.bits; }
        __global__ void k(short* p) { int a[Traits<float>::n]; *p = f(*p); }";
    assert_eq!(reasons(code), [""; 0]);
}

#[test]
fn endless_templates_end_at_a_named_limit() {
    let labels: String = (0..5000).map(|n| format!("case {n}: ")).collect();
    let switch = format!("__global__ void k(int n) {{ switch (n) {{ {labels}; }} }}");
    let cases = [
        (&*switch, "case label"),
        (
            "template <int N> struct S { static const int v = S<N + 1>::v; };
            __global__ void k(int* p) { *p = S<0>::v; }",
            "instantiation depth",
        ),
        (
            "template <int N> __device__ void f() { f<N + 1>(); } __global__ void k() { f<0>(); }",
            "template instance",
        ),
        ("template <class T> struct S : S<T*> {}; __global__ void k() { S<int> s; }", "instantiation depth"),
        (
            "template <class... T> __device__ void f(T... t) { f(t..., t...); } __global__ void k() { f(1); }",
            "parameter pack",
        ),
    ];
    for (code, limit) in cases {
        let lowered = lower(code);
        assert!(
            lowered.problems.iter().any(|problem| problem.message.contains(limit)),
            "{code}: {:?}",
            lowered.problems
        );
    }
}

#[test]
fn declarations_that_need_themselves_are_unknown() {
    let cases = [
        "struct S { S s; }; __global__ void k() { S s; }",
        "const int a = b, b = a; __global__ void k() { int x[a]; }",
        "typedef B A; typedef A B; __global__ void k() { A a; }",
        "__device__ auto f() { return f(); } __global__ void k() { f(); }",
        "constexpr int f(int n) { return f(n + 1); } __global__ void k() { int x[f(0)]; }",
        "__device__ int f(int n = f()) { return n; } __global__ void k() { f(); }",
    ];
    for code in cases {
        assert!(!reasons(code).is_empty(), "{code}");
    }
}

/// Drops or swaps words of the language tests, as someone who is typing might.
#[test]
fn damaged_code_keeps_its_kernel() {
    let files = [
        include_str!("../language/classes.cu"),
        include_str!("../language/templates.cu"),
        include_str!("../language/lambdas.cu"),
    ];
    let mut seed = 1u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % limit
    };
    for round in 0..30 {
        let mut words: Vec<_> =
            files[round % files.len()].split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
        for _ in 0..8 {
            let (at, other) = (below(words.len()), below(words.len()));
            words[at] = if round % 2 == 0 { "" } else { words[other] };
        }
        let lowered = lower(&format!("__global__ void first() {{}}\n{}", words.concat()));
        assert_eq!(lowered.program.functions[lowered.program.kernels[0].function].name, "first");
    }
}

#[test]
fn a_kernel_that_cannot_be_lowered_is_still_counted() {
    assert_eq!(reasons("template <> __global__ void k<1>() {}"), ["no instance of `k` could be made"]);
    assert!(reasons("__global__ void k(int a b) {}")[0].starts_with("the code could not be read"));
}
