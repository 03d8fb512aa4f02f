//! A barrier between two accesses that race.

use analysis::hazards::{HazardKind, Race};
use source::Span;

use super::code::Code;
use super::{Edit, Method, Proposal};
use crate::Context;

pub fn propose(cx: &Context, at: Span) -> Vec<Proposal> {
    let hazards = cx.facts.hazards.iter().filter(|hazard| (cx.moved)(hazard.span) == at);
    let races = hazards
        .filter_map(|hazard| if let HazardKind::Race(race) = &hazard.kind { Some(race) } else { None });
    races.flat_map(|race| barriers(cx, race)).collect()
}

fn barriers(cx: &Context, race: &Race) -> impl Iterator<Item = Proposal> {
    let name = if race.is_within_warp { "__syncwarp()" } else { "__syncthreads()" };
    let call = format!("{name};");
    let at_end = race.across_loop.and_then(|head| at_end_of_loop(cx, head, &call));
    let before = race.barrier_before.and_then(|place| before_statement(cx, place, &call));
    // A barrier changes what a racy program computes, and under another launch may not be reached by all.
    at_end.into_iter().chain(before).map(move |edit| Proposal {
        title: format!("Insert `{name}` before line {}", cx.sources.position(edit.span).line),
        edits: vec![edit],
        is_safe: false,
        method: Method::Barrier,
    })
}

fn at_end_of_loop(cx: &Context, head: Span, call: &str) -> Option<Edit> {
    let (code, head) = Code::around(cx, head)?;
    let body = code.enclosed_after(head.end, ['{', '}'])?;
    let first = body.end - code.bare[body.clone()].trim_start().len();
    let [outer, inner] = [body.end, first].map(|at| code.text(code.line_start(at)..at));
    let deeper = inner.strip_prefix(outer).filter(|deeper| deeper.trim().is_empty()).unwrap_or("");
    code.lines_above(body.end, &[&format!("{deeper}{call}")])
        .or(Some(code.insert(body.end, format!("{call} "))))
}

fn before_statement(cx: &Context, place: Span, call: &str) -> Option<Edit> {
    let (code, within) = Code::around(cx, place)?;
    let start = statement_start(&code, within.start)?;
    code.lines_above(start, &[call]).or(Some(code.insert(start, format!("{call} "))))
}

/// The start of the outermost statement, in the innermost braces, that holds an offset. A pragma
/// before it counts as its start.
fn statement_start(code: &Code, at: usize) -> Option<usize> {
    let mut depth = 0;
    let end_of_last = code.bare[..at].rfind(|c| {
        depth = (depth + i32::from(c == ')') - i32::from(c == '(')).max(0);
        depth == 0 && matches!(c, ';' | '{' | '}')
    })?;
    let start = code.bare.len() - code.bare[end_of_last + 1..].trim_start().len();
    let is_initialiser = code.bare[..end_of_last].trim_end().ends_with('=');
    (!is_initialiser && !["else", "case", "default"].iter().any(|word| code.has_word_at(start, word)))
        .then_some(start)
}
