use cudalint_syntax::Name;

use crate::support::{check, messages, unit};

#[test]
fn declarators_apply_from_the_inside_out() {
    check("int *a[3], (*b)[3];", "a: [3]ptr int; b: ptr [3]int");
    check("const float *const __restrict__ p = 0;", "p: const restrict ptr const float = 0");
    check("typedef void (*F[2])(int, ...);", "type F = [2]ptr fn(int) void");
    check("auto f(void) -> decltype(1);", "f: fn() decltype 1");
    check("long unsigned x; signed char y;", "x: unsignedlong; y: signedchar");
    check("void f(int (&a)[2], dim3 d = {});", "f: fn(ref [2]int, dim3 = {}) void");
    check("dim3 block(X, Y); float g(dim3, real);", "block: dim3(X, Y); g: fn(dim3, real) float");
}

#[test]
fn classes_have_special_members() {
    check(
        "struct __align__(8) S : public virtual B<1> { S(int v) : m{v}, B(1) {} ~S() = default; \
         operator int*() const; S& operator>>(S); virtual int f() = 0; private: int m : 3, : 0; };",
        "align(8) class S : B<1> { S: fn(int) void m{v} B(1) {  }; ~S: fn() void = Default; operator: fn() ptr int; \
         operator>>: fn(S) ref S; virtual f: fn() int = Pure; m: int:3; : int:0 }",
    );
    check(
        "#pragma pack(push, 2)\nstruct A {};\n#pragma pack(pop)\nstruct B {};",
        "class A pack(2) {  }; class B {  }",
    );
}

#[test]
fn members_are_in_scope_throughout() {
    check(
        "struct S { int f() { return (V)-m; } using V = int; int m; };",
        "class S { f: fn() int { return ((-m) as V) }; type V = int; m: int }",
    );
    check(
        "struct S { using V = int; }; int S::f() { return (V)-1; }",
        "class S { type V = int }; S::f: fn() int { return ((-1) as V) }",
    );
}

#[test]
fn templates_specialise_and_instantiate() {
    check("template <class... A> void f(A&&... a);", "<A> f: fn(pack ref A) void");
    check("template <class T, int N = (1 > 0)> struct S<T*, N> {};", "<T, N> class S<ptr T, N> {  }");
    check(
        "template <> __global__ void k<1>() {} extern template void g<2>(int);",
        "<> global k<1>: fn() void {  }; instantiate extern g<2>: fn(int) void",
    );
    check("template <class T> template <class U> S<T>::S(U) {}", "<T> <U> S<T>::S: fn(U) void {  }");
}

#[test]
fn a_requires_clause_ends_where_its_operands_do() {
    check("template <class T> requires A<T> && (1) void f();", "<T> if (A<T> && 1) f: fn() void");
    check(
        "template <int N> requires (N > 4) __global__ void k() {}",
        "<N> if (N > 4) global k: fn() void {  }",
    );
    check("template <class T> requires a::B<T>::c struct S {};", "<T> if a::B<T>::c class S {  }");
    check("template <class T> void f(T t) requires requires { t.x; } {}", "<T> f: fn(T) void {  }");
}

#[test]
fn a_concept_makes_its_parameter_a_type() {
    check(
        "template <class T> concept C = requires(T t) { typename T::U; { *t } -> D<int>; requires T::v; };
        template <C T> int f() { return (T) + 1; }",
        "<T> concept C = requires { type T::U; (*t) -> D<int>; holds T::v }; <T> f: fn() int { return ((+1) as T) }",
    );
}

#[test]
fn template_arguments_may_compare() {
    check("template <int N, if_t<N < 4> = 0> void f() {} int x;", "<N, > f: fn() void {  }; x: int");
    check("template <class T> struct S : B<T::n < T::m> {};", "<T> class S : B<(T::n < T::m)> {  }");
}

#[test]
fn a_deduction_guide_leaves_its_class_a_type() {
    check(
        "template <class T> struct S; template <class T> S(T) -> S<T>; void f(S<int>&);",
        "<T> class S {  }; <T> guide S: fn(T) S<T>; f: fn(ref S<int>) void",
    );
}

#[test]
fn namespaces_are_flattened() {
    check(
        r#"namespace a::b { inline namespace v { int x; } namespace { extern "C" { int y; } } } int z;"#,
        "namespace a; a::namespace b; a::b::x: int; a::b::y: int; z: int",
    );
}

#[test]
fn a_name_means_what_its_namespace_says() {
    check(
        "namespace a { struct v {}; } int v; int x = (v) - 1;",
        "namespace a; a::class v {  }; v: int; x: int = (v - 1)",
    );
}

#[test]
fn items_are_filed_under_their_names() {
    let unit = unit(
        "enum E { A, B = f(1, C) + g<1, D>::v }; enum class F { G }; typedef struct s { int m; } T, *P; void (*p)(int q); \
         int x = g<1, y>(), z; template <class U> int S<U>::get() {} bool operator==(T, T); using n::u;",
    );
    let names: Vec<_> =
        unit.items().flat_map(|id| &unit.item(id).names).map(|name| name.name.as_str()).collect();
    assert_eq!(names.join(" "), "E A B F s T P p x z get operator== u");
    assert_eq!(unit.item(unit.lookup(Name::new("get"))[0]).owner, Some(Name::new("S")));
    assert_eq!(unit.mentions(Name::new("T")).len(), 2);
}

#[test]
fn the_prelude_is_found_by_name_and_comes_first() {
    let unit = unit("int min(int);");
    let found: Vec<_> = unit.lookup(Name::new("min")).into_iter().map(|id| unit.item(id)).collect();
    assert_eq!(
        found.iter().map(|item| (item.namespace.len(), item.span.is_builtin())).collect::<Vec<_>>(),
        [(1, true), (0, false)]
    );
    assert!(unit.lookup(Name::new("mi")).is_empty());
}

#[test]
fn a_missing_macro_may_qualify_a_function_but_not_a_variable() {
    check("HOST_DEVICE inline float f(float *RESTRICT p);", "f: fn(ptr float) float");
    check("template <int N> BOUNDS(256) __global__ void k();", "<N> global k: fn() void");
    check("__global__ void BOUNDS(256) k();", "global k: fn() void");
    check(
        "struct V { HOST_DEVICE explicit V(int a) {} HOST_DEVICE ~V(); HOST_DEVICE operator int(); REAL operator-(); };",
        "class V { V: fn(int) void {  }; ~V: fn() void; operator: fn() int; operator-: fn() REAL }",
    );
    check("TEST(a, b) { k<<<1, 2>>>(); }", "TEST: fn() auto { launch k[1, 2]() }");
    let unit = unit("ALIGN(16) float table[4];");
    assert_eq!(crate::print::unit(&unit), "error");
}

#[test]
fn directives_go_to_the_next_kernel() {
    check(
        "#define W 32\n// cudalint: block(W, 8)\nint x;\ntemplate <class T, int N>\n\
         /* cudalint: instantiate(float, 1) instantiate(S<T>, 2) */ __global__ void __launch_bounds__(N, 2) k() {}\n\
         __global__ void other() {}",
        "x: int; <T, N> @block(32, 8) @instantiate(float, 1) @instantiate(S<T>, 2) global bounds(N, 2) k: fn() void {  }; \
         global other: fn() void {  }",
    );
    assert_eq!(messages(&unit("// cudalint: block(1)\nint x;")), ["no kernel follows this directive"]);
    assert!(messages(&unit("// cudalint: blok(1)"))[0].starts_with("expected `allow(..)`"));
}
