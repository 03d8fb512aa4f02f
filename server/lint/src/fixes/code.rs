//! Makes edits that fit the text around them.

use std::ops::Range;

use source::Span;
use syntax::written::Written;

use super::texts::span_in;
use super::{Edit, Texts};
use crate::Context;

/// A file that may be edited.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub texts: &'a Texts,
    pub written: &'a Written,
}

impl<'a> Code<'a> {
    /// The file of one of the analysis's spans, and where that span is in it today. None for CUDA
    /// inside a Python string, whose quoting an edit could break.
    pub fn around(cx: &Context, texts: &'a Texts, span: Span) -> Option<(Code<'a>, Range<usize>)> {
        let span = (cx.moved)(span);
        let written =
            texts.file(span.file).filter(|it| it.file.path.extension().is_none_or(|it| it != "py"))?;
        written.file.text.get(span.range())?;
        Some((Code { texts, written }, span.range()))
    }

    pub fn text(self, range: Range<usize>) -> &'a str {
        self.written.text(range)
    }

    pub fn span(self, range: Range<usize>) -> Span {
        span_in(self.written.file.id, range)
    }

    pub fn replace(self, range: Range<usize>, text: impl Into<String>) -> Edit {
        Edit { span: self.span(range), text: text.into() }
    }

    pub fn insert(self, at: usize, text: impl Into<String>) -> Edit {
        self.replace(at..at, text)
    }

    /// What stands before `at` on its line.
    pub fn line_before(self, at: usize) -> &'a str {
        self.text(0..at).rsplit(['\n', '\r']).next().unwrap_or("")
    }

    /// Inserts lines above `at`, indented as it is, if nothing stands before it on its line.
    pub fn lines_above(self, at: usize, lines: &[&str]) -> Option<Edit> {
        let indent = self.line_before(at);
        let start = at - indent.len();
        let newline = if self.written.file.text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines = lines.iter().map(|line| {
            if line.is_empty() { newline.to_owned() } else { format!("{indent}{line}{newline}") }
        });
        let is_continued = self.text(0..start).trim_end().ends_with('\\');
        (indent.trim().is_empty() && !is_continued).then(|| self.insert(start, lines.collect::<String>()))
    }

    /// An expression in parentheses, unless it is a name, a member or a number.
    pub fn operand(self, range: Range<usize>) -> String {
        let text = self.text(range.clone());
        let is_part_of_name = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let has_operator = self.texts.may_hold(self.span(range), |token| !token.chars().all(is_part_of_name));
        if has_operator { format!("({text})") } else { text.to_owned() }
    }
}
