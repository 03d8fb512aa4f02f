//! Where to resume after code that is half typed, so that it does not swallow the declarations after it.

use std::ops::Range;

use crate::stream::Stream;
use crate::token::{Kind, Spacing, Word};

/// A declaration that people write only outside functions seems to start here, in the first column.
pub fn starts_at_margin(stream: &Stream, at: usize) -> bool {
    let is_at_margin = stream.tokens.get(at).is_some_and(|token| token.spacing == Spacing::FirstColumn);
    is_at_margin
        && (stream.word(at).begins_declaration() || matches!(stream.text(at), "template" | "namespace"))
}

/// Where the declaration begins whose `__global__` is at `keyword`; not before `floor`.
pub fn kernel_start(stream: &Stream, keyword: usize, floor: usize) -> usize {
    /// A `template <..>` and specifiers are shorter than this.
    const REACH: usize = 512;
    let leads_to_keyword = |start: usize| {
        let mut at = start;
        while at < keyword {
            at = match (stream.word(at), stream.text(at)) {
                (_, "template") if stream.text(at + 1) == "<" => stream.after_angles(at + 1, keyword)?,
                (Word::Attribute, _) => stream.after(at + 1),
                (Word::Specifier, _) | (_, "void" | "template") => at + 1,
                _ if stream.tokens[at].kind == Kind::String && at > start => at + 1,
                _ => return None,
            };
        }
        (at == keyword).then_some(start)
    };
    (floor.max(keyword.saturating_sub(REACH))..keyword).find_map(leads_to_keyword).unwrap_or(keyword)
}

/// The index after the group that `range` starts with. If the group is not closed, or holds a kernel, it is
/// taken to end where the next declaration seems to start, and that index is the error.
pub fn group_end(stream: &Stream, range: Range<usize>, is_class: bool) -> Result<usize, usize> {
    let (open, after) = (range.start, stream.after(range.start));
    let end = after.min(range.end);
    let is_kernel =
        |&at: &usize| stream.text(at) == "__global__" && !(is_class && stream.text(at - 1) == "friend");
    let kernel = (open..end).find(is_kernel).map(|keyword| kernel_start(stream, keyword, open + 1));
    let is_closed =
        after <= range.end && after > open + 1 && matches!(stream.text(after - 1), ")" | "]" | "}");
    let is_member = |start: usize| is_class && stream.tokens[start].spacing != Spacing::FirstColumn;
    if is_closed && kernel.is_none_or(is_member) {
        return Ok(after);
    }
    let end = kernel.unwrap_or(end);
    Err((open + 1..end).find(|&at| starts_at_margin(stream, at)).unwrap_or(end))
}

/// The index after the condition of a `requires` clause that `range` starts with. Its operands are only
/// names, literals, parentheses and `requires` expressions, which is what tells it from the code after it.
pub fn constraint_end(stream: &Stream, range: Range<usize>) -> usize {
    let mut at = range.start;
    while at < range.end {
        if stream.text(at) == "requires" {
            at = if stream.text(at + 1) == "(" { stream.after(at + 1) } else { at + 1 };
        }
        at += usize::from(stream.text(at) == "::");
        at = stream.after(at);
        while at < range.end && matches!(stream.text(at), "<" | "::") {
            at = match stream.text(at) {
                "<" => stream.after_angles(at, range.end).unwrap_or(range.end),
                _ => at + 2 + usize::from(stream.text(at + 1) == "template"),
            };
        }
        if !matches!(stream.text(at), "&&" | "||" | "and" | "or") {
            break;
        }
        at += 1;
    }
    at.min(range.end)
}
