//! Finds the places for edits in a file as it is written, before macros are expanded.

use std::ops::Range;
use std::sync::Arc;

use source::{File, Span};

use super::Edit;
use crate::Context;

pub struct Code {
    file: Arc<File>,
    /// The text with comments and the insides of literals blanked, at the same offsets.
    pub bare: String,
}

/// A name with the subscripts that follow it.
pub struct Mention {
    pub name: Range<usize>,
    /// Each without its brackets.
    pub subscripts: Vec<Range<usize>>,
}

impl Mention {
    pub fn end(&self) -> usize {
        self.subscripts.last().map_or(self.name.end, |last| last.end + 1)
    }
}

impl Code {
    /// The file of one of the analysis's spans, and where that span is in it today. None for CUDA
    /// inside a Python string, whose quoting an edit could break.
    pub fn around(cx: &Context, span: Span) -> Option<(Code, Range<usize>)> {
        let span = (cx.moved)(span);
        let file = cx.sources.file(span.file);
        file.text
            .get(span.range())
            .filter(|_| !span.is_builtin() && file.path.extension().is_none_or(|it| it != "py"))?;
        Some((Code { bare: blank_comments(&file.text), file }, span.range()))
    }

    pub fn text(&self, range: Range<usize>) -> &str {
        self.file.text.get(range).unwrap_or("")
    }

    pub fn replace(&self, range: Range<usize>, text: impl Into<String>) -> Edit {
        Edit { span: Span::new(self.file.id, range.start as u32, range.end as u32), text: text.into() }
    }

    pub fn insert(&self, at: usize, text: impl Into<String>) -> Edit {
        self.replace(at..at, text)
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.bare[..at].rfind('\n').map_or(0, |end| end + 1)
    }

    /// Inserts lines above `at`, indented as it is, if nothing stands before it on its line.
    pub fn lines_above(&self, at: usize, lines: &[&str]) -> Option<Edit> {
        let indent = self.text(self.line_start(at)..at);
        let newline = if self.file.text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines = lines.iter().map(|line| {
            if line.is_empty() { newline.to_owned() } else { format!("{indent}{line}{newline}") }
        });
        indent.trim().is_empty().then(|| self.insert(self.line_start(at), lines.collect::<String>()))
    }

    /// Where the comment lines right above `at` start, so that what is inserted does not part them from it.
    pub fn above_comments(&self, at: usize) -> usize {
        let mut start = self.line_start(at);
        if !self.bare[start..at].trim().is_empty() {
            return at;
        }
        while let Some(above) = start.checked_sub(1).map(|end| self.line_start(end))
            && self.text(above..start).trim_start().starts_with("//")
        {
            start = above;
        }
        start
    }

    /// Whether a word starts at `at`.
    pub fn has_word_at(&self, at: usize, word: &str) -> bool {
        let is_inner = |c: char| c.is_alphanumeric() || c == '_';
        self.bare[at..].strip_prefix(word).is_some_and(|rest| !rest.starts_with(is_inner))
            && !self.bare[..at].ends_with(is_inner)
    }

    /// Each use of a name in a range, but not as a member.
    pub fn mentions(&self, name: &str, within: Range<usize>) -> Vec<Mention> {
        let starts =
            self.bare.get(within.clone()).unwrap_or("").match_indices(name).map(|(at, _)| within.start + at);
        let is_member =
            |at: usize| [".", "->"].iter().any(|access| self.bare[..at].trim_end().ends_with(access));
        let mention = |at: usize| {
            let mut mention = Mention { name: at..at + name.len(), subscripts: Vec::new() };
            while let Some(subscript) = self.enclosed_after(mention.end(), ['[', ']']) {
                mention.subscripts.push(subscript);
            }
            mention
        };
        starts.filter(|&at| self.has_word_at(at, name) && !is_member(at)).map(mention).collect()
    }

    /// The inside of the brackets that come next, if they do.
    pub fn enclosed_after(&self, at: usize, [open, close]: [char; 2]) -> Option<Range<usize>> {
        let inside = self.bare[at..].trim_start().strip_prefix(open)?;
        let (start, mut depth) = (self.bare.len() - inside.len(), 1);
        let length = inside.find(|c| {
            depth += i32::from(c == open) - i32::from(c == close);
            depth == 0
        })?;
        Some(start..start + length)
    }
}

fn blank_comments(text: &str) -> String {
    let (mut bare, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find(['/', '"', '\'']) {
        bare += &rest[..at];
        rest = &rest[at..];
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            [b'/', ..] => 0,
            _ => literal_length(rest),
        };
        bare.extend(rest.bytes().take(length).map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        bare += &rest[length..length.max(1)];
        rest = &rest[length.max(1)..];
    }
    bare + rest
}

/// 0 if the quote that starts `text` is not closed on its line, as in `1'000`.
fn literal_length(text: &str) -> usize {
    let (line, mut is_escaped) = (text.lines().next().unwrap_or(""), false);
    let end = line.bytes().skip(1).position(|byte| {
        let closes = !is_escaped && text.as_bytes().starts_with(&[byte]);
        is_escaped = !is_escaped && byte == b'\\';
        closes
    });
    end.map_or(0, |end| end + 2)
}

/// An expression in parentheses, unless it is a name, a member or a number.
pub fn operand(expression: &str) -> String {
    let expression = expression.trim();
    let is_simple = expression.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
    if is_simple { expression.to_owned() } else { format!("({expression})") }
}
