//! A barrier between two accesses that race.

use analysis::hazards::{HazardKind, Race};
use source::Span;

use super::code::Code;
use super::{Method, Proposal};
use crate::Context;

pub fn propose(cx: &Context, at: Span) -> Vec<Proposal> {
    let races = cx.facts.hazards.iter().filter(|hazard| (cx.moved)(hazard.span) == at);
    races
        .filter_map(|hazard| if let HazardKind::Race(race) = &hazard.kind { barrier(cx, race) } else { None })
        .collect()
}

fn barrier(cx: &Context, race: &Race) -> Option<Proposal> {
    let (code, within) = Code::around(cx, race.barrier_before?)?;
    let start = statement_start(&code, within.start)?;
    let call = if race.is_within_warp { "__syncwarp();" } else { "__syncthreads();" };
    let edit = code.lines_above(start, &[call]).unwrap_or_else(|| code.insert(start, format!("{call} ")));
    let line = cx.sources.position(edit.span).line;
    // A barrier changes what a racy program computes, and under another launch may not be reached by all.
    Some(Proposal {
        title: format!("Insert `{}` before line {line}", call.trim_end_matches(';')),
        edits: vec![edit],
        is_safe: false,
        method: Method::Barrier,
    })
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
