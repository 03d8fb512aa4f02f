//! Any text goes through the preprocessor, the parser and lowering without a panic or a hang.

#![no_main]

use std::path::Path;

use source::Sources;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes).into_owned();
    syntax::limits::on_large_stack(|| lower(text)).expect("a thread");
});

fn lower(text: String) {
    let sources = Sources::default();
    // A form feed ends a header, so that one input tries includes and their cache too.
    let (header, main) = text.split_once('\x0c').unwrap_or(("", &text));
    sources.set_buffer(Path::new("/fuzz/a.h"), header.to_owned());
    let name = if main.starts_with("import") { "/fuzz/main.py" } else { "/fuzz/main.cu" };
    let file = sources.set_buffer(Path::new(name), main.to_owned());
    let lowered = sema::lower(&sources, &file, &syntax::Options::default(), &syntax::Cache::default());
    for span in lowered.problems.iter().map(|problem| problem.span).filter(|span| !span.is_builtin()) {
        assert!(sources.file(span.file).text.get(span.range()).is_some(), "{span:?} is not in its file");
    }
}
