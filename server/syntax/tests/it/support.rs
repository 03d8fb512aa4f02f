use std::path::Path;
use std::sync::LazyLock;

use cudalint_syntax::{Cache, Options, Prelude, Unit, read};
use source::Sources;

use crate::print;

static PRELUDE: LazyLock<Prelude> = LazyLock::new(|| {
    let text = "
        #define INT_MAX 2147483647
        struct dim3 { unsigned x, y, z; };
        extern const dim3 threadIdx;
        namespace std { template <class T> T min(T a, T b) { return a < b ? a : b; } }";
    Prelude::new(Prelude::compile(text).unwrap().leak())
});

/// Files in memory, and the cache that their readings share.
#[derive(Default)]
pub struct Project {
    pub sources: Sources,
    pub options: Options,
    cache: Cache,
}

impl Project {
    pub fn write(&self, name: &str, text: &str) {
        self.sources.set_buffer(&Path::new("/project").join(name), text.to_owned());
    }

    pub fn read(&self, name: &str, text: &str) -> Unit {
        let file = self.sources.set_buffer(&Path::new("/project").join(name), text.to_owned());
        read(&self.sources, &file, &self.options, &self.cache, &PRELUDE)
    }
}

pub fn unit(code: &str) -> Unit {
    Project::default().read("test.cu", code)
}

pub fn messages(unit: &Unit) -> Vec<String> {
    unit.problems().into_iter().map(|problem| problem.message).collect()
}

/// The whole unit, with every operator in parentheses and every type in words.
#[track_caller]
pub fn check(code: &str, expected: &str) {
    let unit = unit(code);
    assert_eq!(print::unit(&unit), expected, "{code}");
    assert_eq!(messages(&unit), [""; 0], "{code}");
}

/// Statements in a function template that has the type `T`, the number `N` and some one-letter variables.
#[track_caller]
pub fn check_body(code: &str, expected: &str) {
    let variables = "int a, b, c, h, i, j, k, n, p, w, x, y, H, W, tx, ty, tid;";
    let unit =
        unit(&format!("{variables} template <int> int f(); template <class T, int N> void g() {{ {code} }}"));
    let text = print::unit(&unit);
    assert_eq!(
        text.split_once("g: fn() void { ").map(|(_, body)| body),
        Some(&*format!("{expected} }}")),
        "{code}"
    );
    assert_eq!(messages(&unit), [""; 0], "{code}");
}
