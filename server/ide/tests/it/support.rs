use std::path::Path;

use ide::settings::Settings;
use ide::{Analysed, Workspace};

/// Runs `work` with the stack that the product gives an analysis.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    ide::on_large_stack(work).unwrap()
}

pub fn analyse_with(settings: Settings, code: &str) -> Analysed {
    let workspace = Workspace::new(settings);
    let path = Path::new("/snippet/test.cu");
    workspace.sources.set_buffer(path, code.to_owned());
    on_large_stack(|| workspace.analyse(path)).unwrap()
}

pub fn analyse(code: &str) -> Analysed {
    analyse_with(Settings::default(), code)
}

pub fn on(arch: &str) -> Settings {
    Settings { architectures: vec![gpu::Arch::parse(arch).unwrap()], ..Settings::default() }
}

/// Checks that the findings, and the gaps as if `gap` were a rule, are exactly those marked.
/// A mark stands under the place where its finding starts, and may give a part of the message:
///
/// ```text
/// out[t] = tile[t][0];
/// //       ^ bank-conflict: 32-way
/// ```
///
/// `//<` marks a finding anywhere on the line above.
#[track_caller]
pub fn check(code: &str) {
    check_with(Settings::default(), code);
}

#[track_caller]
pub fn check_with(settings: Settings, code: &str) {
    let analysed = analyse_with(settings, code);
    let checked = analysed.check();
    assert!(!checked.kernels.is_empty(), "no kernel was found");

    let findings = checked.diagnostics.iter().map(|found| (found.span, found.rule, found.message.clone()));
    let gaps = checked.kernels.iter().flat_map(|kernel| &kernel.gaps);
    let mut found: Vec<_> = (findings
        .chain(gaps.map(|gap| (gap.span, "gap", lint::describe_gap(gap).message))))
    .map(|(span, rule, message)| (analysed.sources.position(span), rule, message))
    .collect();
    for Mark { line, column, rule, message } in marks(code) {
        let matching = found.iter().position(|(at, name, text)| {
            at.line == line
                && column.is_none_or(|column| at.column == column)
                && *name == rule
                && text.contains(message)
        });
        let Some(matching) = matching else {
            panic!("no {rule} `{message}` at {line}:{column:?}, but {found:#?}")
        };
        found.remove(matching);
    }
    assert!(found.is_empty(), "not marked: {found:#?}");
}

struct Mark<'a> {
    line: u32,
    column: Option<u32>,
    rule: &'a str,
    message: &'a str,
}

fn marks(code: &str) -> Vec<Mark<'_>> {
    let (mut marks, mut line) = (Vec::new(), 0);
    for (number, text) in (1..).zip(code.lines()) {
        let Some(mark) = text
            .trim_start()
            .strip_prefix("//")
            .map(str::trim_start)
            .filter(|mark| mark.starts_with(['^', '<']))
        else {
            line = number;
            continue;
        };
        let column = mark.starts_with('^').then(|| (text.len() - mark.len() + 1) as u32);
        let words = mark.trim_start_matches(['^', '<', ' ']);
        let (rule, message) = words.split_once(": ").unwrap_or((words, ""));
        marks.push(Mark { line, column, rule, message });
    }
    marks
}
