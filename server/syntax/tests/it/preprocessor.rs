use cudalint_syntax::ast::{DeclKind, ExprKind, Initializer};

use crate::print;
use crate::support::{Project, check, messages, unit};

#[track_caller]
fn expands(macros: &str, code: &str, expected: &str) {
    check(
        &format!("{macros}\nint run() {{ return {code}; }}"),
        &format!("run: fn() int {{ return {expected} }}"),
    );
}

#[test]
fn macros_expand_and_rescan() {
    expands("#define A B + 1\n#define B 2", "A * 3", "(2 + (1 * 3))");
    expands("#define F(x, y) x - y\n#define G F", "G(G(1, 2), (3, 4)) + F", "(((1 - 2) - (3 , 4)) + F)");
    expands("#define f(a) a * g\n#define g(a) f(a)", "f(2)(9)", "((2 * 9) * g)");
    expands("#define F (x)", "F", "x");
    expands("", "INT_MAX + __CUDA_ARCH__ + __LINE__", "((2147483647 + 900) + 2)");
    expands("", "__COUNTER__ + __COUNTER__", "(0 + 1)");
}

#[test]
fn a_macro_never_expands_within_itself() {
    expands("#define A A + B\n#define B A", "A", "(A + A)");
    expands("#define I(x) x\n#define A 1 + A", "I(I(A))", "(1 + A)");
}

#[test]
fn tokens_paste_and_stringify() {
    let macros = "#define C(a, b, c) a ## b ## c\n#define S(x) #x\n#define T(x) S(x)\n#define N 4";
    expands(
        macros,
        "{C(x, N, 1), C(, , 2), C(1, , .5f), C(, N, ), 1 C(<, , <) 2}",
        "{xN1, 2, 1.5f, 4, (1 << 2)}",
    );
    expands(macros, r#"{S(N  + "\n"), T(-N)}"#, r#"{"N + \"\\n\"", "-4"}"#);
}

#[test]
fn variadic_macros_may_have_no_arguments() {
    expands("#define F(a, ...) f(a, ## __VA_ARGS__)", "F(1) + F(1, 2, 3)", "(f(1) + f(1, 2, 3))");
    expands(
        "#define F(a, ...) f(a __VA_OPT__(, g(__VA_ARGS__)))",
        "F(1) + F(1, 2, 3)",
        "(f(1) + f(1, g(2, 3)))",
    );
    expands("#define F(rest...) f(rest)", "F() + F(1, 2)", "(f() + f(1, 2))");
}

#[test]
fn conditions_choose_one_branch() {
    let holds = |condition: &str| {
        let unit = unit(&format!(
            "#define D defined(X)\n#define X 3\n#if {condition}\nint yes;\n#else\nint no;\n#endif"
        ));
        assert_eq!(messages(&unit), [""; 0], "{condition}");
        print::unit(&unit) == "yes: int"
    };
    for condition in [
        "X * 2 == 6",
        "D && defined X && !defined(Y)",
        "-1 > 0u",
        "1 || 1 / 0",
        "8 >> 1 == 4",
        "__has_include(<cstdio>)",
    ] {
        assert!(holds(condition), "{condition}");
    }
    for condition in ["Y", "-1 > 0", "VERSION(1, 2)", "__has_include(\"none.h\")", "X < 3 ? 1 : 0", "false"] {
        assert!(!holds(condition), "{condition}");
    }
    check(
        "#if 0\n#if 1\nit's\n#else\n#endif\n/*\n#else\n*/\n#elif 1\nint a;\n#elif 1\nint b;\n#else\nint c;\n#endif",
        "a: int",
    );
}

#[test]
fn directives_work_within_a_declaration_and_within_arguments() {
    check("void f(int\n#ifdef __CUDACC__\n, float\n#endif\n);", "f: fn(int, float) void");
    check(
        "#define RUN(x) x\nvoid f() { RUN(\n#pragma unroll 2\nfor (;;);\n) }",
        "f: fn() void { unroll(2) for (||) [empty] }",
    );
}

#[test]
fn cuda_keywords_cannot_be_defined_away() {
    check("#define __global__\n__global__ void k();", "global k: fn() void");
}

#[test]
fn line_ends_and_splices_change_nothing() {
    let code = "#define A \\\n  1 + \\  \n 2 // c \\\n d\nin\\\nt v = A <\\\n< \"x\\\ny\";\n";
    for line_end in ["\n", "\r\n", "\r"] {
        check(&format!("\u{feff}{}", code.replace('\n', line_end)), "v: int = ((1 + 2) << \"xy\")");
    }
}

#[test]
fn includes_are_searched_in_order_and_may_be_missing() {
    let mut project = Project::default();
    project.options.include_dirs = vec!["/project/inc".into()];
    project.options.defines = vec!["NAME=<b.h>".into(), "F(x)=x".into()];
    project.write("a.h", "#pragma once\nint near;");
    project.write("inc/a.h", "int far;");
    project.write("inc/b.h", "F(int) b;");
    project.write("inc/cuda_runtime.h", "int toolkit;");
    project.write("inc/math.h", "int own;");
    let code = "#include <math.h>\n#include \"math.h\"\n#include \"a.h\"\n#include \"./a.h\"\n#include <a.h>\n#include <cuda_runtime.h>\n#include \"gone.h\"\n\
                namespace n {\n#include NAME\n}";
    let unit = project.read("main.cu", code);
    assert_eq!(print::unit(&unit), "own: int; near: int; far: int; namespace n; n::b: int");
    assert_eq!(messages(&unit), ["cannot find `gone.h`"]);
}

#[test]
fn arguments_keep_their_spans_and_bodies_take_that_of_the_use() {
    let project = Project::default();
    let unit = project.read("main.cu", "#define AT(i) table[i]\nint v = AT(row + 1);");
    let DeclKind::Variable(variable) = &unit.declarations(unit.items().next().unwrap())[0].kind else {
        panic!()
    };
    let Some(Initializer::Assign(value)) = &variable.init else { panic!() };
    let ExprKind::Index(_, index) = &value.kind else { panic!() };
    assert_eq!([value.span, index.span].map(|span| project.sources.text(span)), ["AT(row + 1)", "row + 1"]);
}

#[test]
fn allow_covers_its_line_or_what_follows() {
    let covered = |code: &str| {
        let project = Project::default();
        let allow = project.read("main.cu", code).allows.remove(0);
        assert_eq!(allow.rules, ["a", "b-c"]);
        project.sources.text(allow.covers).replace(&project.sources.text(allow.comment), "@")
    };
    assert_eq!(covered("x;\n y; // cudalint: allow(a, b-c) why\nz;"), " y; @");
    assert_eq!(
        covered("x;\n// cudalint: allow(a,b-c)\nif (p) { y; } else z;\nw;"),
        "@\nif (p) { y; } else z;"
    );
    assert_eq!(
        covered("// cudalint: allow(a, b-c)\n#pragma unroll\nfor (;;) {}\nw;"),
        "@\n#pragma unroll\nfor (;;) {}"
    );
    assert_eq!(covered("x;\n// cudalint: allow-file(a, b-c)\ny; z;"), "x;\n@\ny; z;");
}
