//! A file whose kernels are all under an `#if` that is false must not pass for one that is clean.

use std::sync::Arc;

use source::{File, Sources, Span};
use syntax::{Cache, Options, Problem, ProblemKind};

const KEYWORD: &str = "__global__";

/// For a file in which no kernel was found.
pub fn notice(sources: &Sources, file: &Arc<File>, options: &Options, cache: &Cache) -> Option<Problem> {
    let start = first_conditional_kernel(&file.text)?;
    let unit = syntax::read(sources, file, options, cache, &sema::prelude::PRELUDE);
    // A file may only declare kernels, or hold templates that nothing here uses.
    let is_read =
        unit.items().map(|id| unit.item(id)).any(|item| item.is_kernel && item.span.file == file.id);
    (!is_read).then(|| Problem {
        span: Span::new(file.id, start as u32, (start + KEYWORD.len()) as u32),
        message: "`#if` leaves out every kernel of this file; give the macros that select them with `-D`"
            .into(),
        kind: ProblemKind::Syntax,
    })
}

/// Where the first stands that is inside an `#if` other than `#if 0`.
fn first_conditional_kernel(text: &str) -> Option<usize> {
    let (mut is_meant, mut start) = (Vec::new(), 0);
    for line in text.contains(KEYWORD).then_some(text)?.split_inclusive('\n') {
        let code = line.trim();
        match code.strip_prefix('#').map(str::trim_start) {
            Some(directive) if directive.starts_with("if") => is_meant.push(!directive.starts_with("if 0")),
            Some(directive) if directive.starts_with("endif") => _ = is_meant.pop(),
            None if code.starts_with(char::is_alphabetic) || code.starts_with(KEYWORD) => {
                let found = line.split("//").next().and_then(|code| code.find(KEYWORD));
                if let Some(column) = found.filter(|_| !is_meant.is_empty() && !is_meant.contains(&false)) {
                    return Some(start + column);
                }
            }
            _ => {}
        }
        start += line.len();
    }
    None
}
