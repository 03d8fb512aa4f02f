//! Where a statement ends, told from its brackets and keywords alone, so that one that cannot be read is
//! skipped without harm to its neighbours.

use std::ops::Range;

use crate::stream::Stream;
use crate::token::{UNROLL, Word};

/// The index after the `;` of the simple statement that `tokens` starts with, or where that `;` is missing.
pub fn simple_end(stream: &Stream, tokens: Range<usize>) -> usize {
    if stream.text(tokens.start) == ";" {
        return tokens.start + 1;
    }
    let ends = |at: usize| match stream.text(at) {
        ";" => Some(at + 1),
        text => (text == "}" || stream.word(at) == Word::Statement).then_some(at),
    };
    stream.top_level(stream.after(tokens.start)..tokens.end).find_map(ends).unwrap_or(tokens.end)
}

/// The index after the parentheses that follow a keyword such as `if`.
pub fn header_end(stream: &Stream, keyword: usize) -> usize {
    let open = keyword + 1 + usize::from(stream.text(keyword + 1) == "constexpr");
    if stream.text(open) == "(" { stream.after(open) } else { open }
}

/// The index after the `:` of a `case`.
pub fn label_end(stream: &Stream, tokens: Range<usize>) -> usize {
    let (start, mut open_conditionals) = (tokens.start, 0);
    for at in stream.top_level(start + 1..tokens.end) {
        match stream.text(at) {
            "?" => open_conditionals += 1,
            ":" if open_conditionals == 0 => return at + 1,
            ":" => open_conditionals -= 1,
            ";" | "}" | "case" => return at,
            _ => {}
        }
    }
    start + 1
}

/// The index after the statement that `tokens` starts with, with all that it governs. It does not recurse,
/// since it also skips what is nested too deeply to read.
pub fn statement_end(stream: &Stream, tokens: Range<usize>) -> usize {
    // Each `if` that an `else` may still follow, and each `do` that waits for its `while`.
    let mut open = Vec::new();
    let mut at = tokens.start;
    while at < tokens.end {
        let keyword = stream.text(at);
        open.extend(matches!(keyword, "if" | "do").then_some(keyword));
        at = match keyword {
            "if" | "for" | "while" | "switch" | UNROLL => header_end(stream, at),
            "do" | "try" => at + 1,
            "{" => stream.after(at),
            _ => simple_end(stream, at..tokens.end),
        };
        let governs_more = matches!(keyword, "if" | "for" | "while" | "switch" | UNROLL | "do" | "try");
        if governs_more {
            continue;
        }
        loop {
            match (open.pop(), stream.text(at)) {
                (None, _) => return at.min(tokens.end),
                (Some("if"), "else") => break at += 1,
                (Some("do"), "while") => at = simple_end(stream, at..tokens.end),
                _ => {}
            }
        }
    }
    tokens.end
}
