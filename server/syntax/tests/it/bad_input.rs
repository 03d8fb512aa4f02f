use cudalint_syntax::limits::on_large_stack;
use cudalint_syntax::{Name, Unit};

use crate::print;
use crate::support::{Project, messages, unit};

const LATER: &str =
    "\n__device__ int helper() { return 1; }\ntemplate <int N>\n__global__ void later() { helper(); }\n";
const LATER_PRINTED: &str = "helper: fn() int { return 1 }; <N> global later: fn() void { helper() }";

const KERNEL: &str = "__global__ void first(const float *in, int n) {
    __shared__ float tile[32][33];
    for (int i = 0; i < n; i++) {
        if (i > 2) { tile[i][0] = MAX(in[i], 1.0f); } else printf(\"%d\", i);
    }
}";

fn kernels(unit: &Unit) -> usize {
    unit.items().filter(|&id| unit.item(id).is_kernel).count()
}

#[test]
fn a_kernel_cut_anywhere_spares_those_after_it() {
    for end in "__global__ void first(".len()..KERNEL.len() {
        let code = format!("#define MAX(a, b) a\n{}{LATER}", &KERNEL[..end]);
        let unit = unit(&code);
        let text = print::unit(&unit);
        assert!(text.ends_with(LATER_PRINTED) && text.contains("error"), "{code}\n{text}");
        assert_eq!((kernels(&unit), unit.lookup(Name::new("first")).len()), (2, 1), "{code}");
    }
}

#[test]
fn a_lost_bracket_is_an_error_and_spares_later_kernels() {
    for (at, _) in KERNEL.match_indices(['(', ')', '[', ']', '{', '}']) {
        let code = format!("{}{}{LATER}", &KERNEL[..at], &KERNEL[at + 1..]);
        let unit = unit(&code);
        let text = print::unit(&unit);
        assert!(text.ends_with(LATER_PRINTED) && text.contains("error"), "{code}\n{text}");
        assert_eq!(kernels(&unit), 2, "{code}");
    }
}

#[test]
fn a_bad_statement_or_member_costs_only_itself() {
    let unit = unit("struct S { int a; int + b; int c; };\nvoid f() { x = 1; y = ; z = 2\n if (x) y++; }");
    assert_eq!(
        print::unit(&unit),
        "class S { a: int; error; c: int }; f: fn() void { x = 1; error; error; if (|x) [(++y)] }"
    );
    assert_eq!(messages(&unit), ["expected a name", "expected an expression", "expected `;`"]);
}

#[track_caller]
fn refuses(code: &str, limit: &str) {
    let found = on_large_stack(|| {
        let project = Project::default();
        let unit = project.read("main.cu", code);
        print::unit(&unit);
        messages(&unit)
    })
    .unwrap();
    assert!(found.iter().any(|message| message.contains(&format!("{limit} limit"))), "{code:.40}: {found:?}");
}

#[test]
fn the_preprocessor_names_the_limit_that_stops_it() {
    refuses("#include \"main.cu\"", "include depth");
    let doubling: String = (0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    refuses(&(doubling + "M0"), "macro expansion");
    refuses(&format!("#define F(x) x\n{}1{}", "F(".repeat(300), ")".repeat(300)), "macro nesting");
    let pasting = "#define P(x) x ## x\n#define F(x) P(x)\n";
    refuses(&format!("{pasting}{}a{}", "F(".repeat(60), ")".repeat(60)), "macro expansion");
}

#[test]
fn the_parser_names_the_limit_that_stops_it() {
    for (open, close) in
        [("(", ")"), ("-", ""), ("{", "}"), ("f(", ")"), ("[]{ return ", "; }"), ("a = ", "")]
    {
        refuses(&format!("int v = {} 1 {};", format!("{open} ").repeat(300), close.repeat(300)), "nesting");
    }
    for (open, close) in [("{", "}"), ("if (a) ", ""), ("struct S {", "};")] {
        refuses(&format!("void f() {{ {};{} }}", open.repeat(300), close.repeat(300)), "nesting");
    }
    refuses(&format!("int {}p;", "*".repeat(2000)), "nesting");
    refuses(&"}".repeat(100_002), "declaration count");
    refuses(&"__global__ void k();".repeat(10_002), "kernel count");
    refuses(&"namespace n {".repeat(2000), "nesting");
    for step in ["+ 1", "[0]", "? 1 : 2"] {
        refuses(&format!("int v = a {};", step.repeat(5000)), "operator chain");
    }
    refuses(&format!("void f() {{ {}; }}", "if (a); else ".repeat(5000)), "operator chain");
    refuses(&format!("int v = {}1{};", "a<".repeat(40), "> + 1".repeat(40)), "readings per token");
}

#[test]
fn an_open_quote_takes_only_its_line() {
    let unit = unit(&format!("void f() {{\n puts({});\n}}\nint x;", r#"\""#.repeat(100_000)));
    assert_eq!(print::unit(&unit), "f: fn() void { error }; x: int");
}

#[test]
fn long_lists_are_no_chains() {
    let unit = unit(&format!("int v[] = {{ {} }};", "1 + 2, ".repeat(10_000)));
    assert_eq!(print::unit(&unit).matches("(1 + 2)").count(), 10_000);
}
