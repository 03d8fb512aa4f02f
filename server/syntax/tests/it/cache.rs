use cudalint_syntax::{Name, Unit};
use proptest::prelude::*;

use crate::print;
use crate::support::{Project, messages};

fn address(unit: &Unit, name: &str) -> *const cudalint_syntax::Item {
    unit.item(unit.lookup(Name::new(name))[0])
}

#[test]
fn a_header_is_read_again_only_if_a_macro_that_it_uses_differs() {
    let project = Project::default();
    project.write("a.h", "int a[N];");
    let first = project.read("one.cu", "#define N 1\n#include \"a.h\"");
    let same = project.read("two.cu", "#define OTHER\n#define N 1\nint b;\n#include \"a.h\"");
    let differs = project.read("one.cu", "#define N 2\n#include \"a.h\"");
    assert_eq!(address(&first, "a"), address(&same, "a"));
    assert_eq!(print::unit(&differs), "a: [2]int");
}

#[test]
fn a_nested_header_that_appears_or_changes_is_noticed() {
    let project = Project::default();
    project.write("a.h", "#include \"b.h\"");
    let read = || print::unit(&project.read("main.cu", "#include \"a.h\"\nint v = N;"));
    assert_eq!(read(), "v: int = N");
    for value in [1, 2] {
        project.write("b.h", &format!("#define N {value}"));
        assert_eq!(read(), format!("v: int = {value}"));
    }
}

fn file(includable: std::ops::Range<usize>) -> impl Strategy<Value = String> {
    let line = (0..7, 0..3, 0..3, includable).prop_map(|(kind, a, b, header)| match kind {
        0 => format!("#define M{a} {b}\n"),
        1 => format!("#undef M{a}\n"),
        2 => format!("int v{b} = M{a} + __COUNTER__;\n"),
        3 => format!("#if M{a} == {b}\n#define M{b} M{a}\n#endif\n"),
        4 => "#pragma once\n".to_owned(),
        _ => format!("#include \"{header}.h\"\n"),
    });
    prop::collection::vec(line, 0..6).prop_map(|lines| lines.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn earlier_files_never_change_a_result(
        headers in [file(1..3), file(2..4), file(3..4)],
        mains in prop::collection::vec(file(0..3), 2..5),
    ) {
        let fresh = || {
            let project = Project::default();
            headers.iter().enumerate().for_each(|(index, text)| project.write(&format!("{index}.h"), text));
            project
        };
        let shared = fresh();
        for main in &mains {
            let [warm, cold] = [shared.read("main.cu", main), fresh().read("main.cu", main)];
            prop_assert_eq!((print::unit(&warm), messages(&warm)), (print::unit(&cold), messages(&cold)));
        }
    }
}
