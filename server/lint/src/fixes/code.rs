//! Makes edits that fit the text around them.

use std::ops::Range;

use ir::{Function, Op, VariableId};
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
        let newline = self.newline();
        let lines = lines.iter().map(|line| {
            if line.is_empty() { newline.to_owned() } else { format!("{indent}{line}{newline}") }
        });
        let is_continued = self.text(0..start).trim_end().ends_with('\\');
        (indent.trim().is_empty() && !is_continued).then(|| self.insert(start, lines.collect::<String>()))
    }

    pub fn newline(self) -> &'static str {
        let text = &self.written.file.text;
        if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
    }

    /// The blanks that start the line of `at`.
    pub fn indent(self, at: usize) -> &'a str {
        let before = self.line_before(at);
        &before[..before.len() - before.trim_start().len()]
    }

    /// The file of the kernel under analysis, and where the brace is that opens it. None if a macro writes it.
    pub fn of_kernel(cx: &Context, texts: &'a Texts) -> Option<(Code<'a>, usize)> {
        let (code, name) = Code::around(cx, texts, cx.function().span)?;
        let rest = code.written.with_arguments(name.start).end..code.written.file.text.len();
        let brace = code.written.words(rest).next().filter(|word| word.name == "{")?;
        let is_plain = cx.subject.kernel.is_some() && code.text(name) == cx.function().name;
        is_plain.then(|| (code, brace.span.range().start))
    }

    /// Inserts statements first in the block that opens at `brace`, on lines of their own if its others are.
    pub fn first_in(self, brace: usize, statements: &[String]) -> Option<Edit> {
        let text = &self.written.file.text;
        let first = self.written.words(brace + 1..text.len()).next()?.span.range().start;
        let rest_of_line = self.text(brace + 1..text.len()).split(['\n', '\r']).next()?;
        let rest = rest_of_line.trim();
        if !rest.is_empty() && !rest.starts_with("//") || rest.ends_with('\\') {
            return Some(
                self.insert(brace + 1, statements.iter().map(|it| format!(" {it}")).collect::<String>()),
            );
        }
        let lines = statements.iter().map(|it| format!("{}{}{it}", self.newline(), self.indent(first)));
        Some(self.insert(brace + 1 + rest_of_line.len(), lines.collect::<String>()))
    }

    /// Takes out an expression that is a statement of its own, with the blanks before it.
    pub fn without_statement(self, expression: Range<usize>) -> Option<Edit> {
        let end = self
            .written
            .words(expression.end..self.written.file.text.len())
            .next()
            .filter(|it| it.name == ";")?;
        let before =
            self.written.words(0..expression.start).next_back().filter(|it| it.name == ";")?.span.range().end;
        let start =
            if self.text(before..expression.start).trim().is_empty() { before } else { expression.start };
        Some(self.replace(start..end.span.range().end, ""))
    }

    /// An expression in parentheses, unless it is a name, a member or a number.
    pub fn operand(self, range: Range<usize>) -> String {
        let text = self.text(range.clone());
        let is_part_of_name = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let has_operator = self.texts.may_hold(self.span(range), |token| !token.chars().all(is_part_of_name));
        if has_operator { format!("({text})") } else { text.to_owned() }
    }
}

/// Whether this instance of a function has every mention of a variable that any instance or build has.
pub fn sees_every_mention(cx: &Context, texts: &Texts, function: &Function, id: VariableId) -> bool {
    let variables = &cx.program().variables;
    let is_namesake = |other: VariableId| variables[other].name == variables[id].name;
    let uses = function.insts.values().filter(|it| matches!(it.op, Op::Address(id) if is_namesake(id)));
    let declared = function.variables.iter().filter(|&&id| is_namesake(id)).map(|&id| variables[id].span);
    let seen = Vec::from_iter(uses.map(|inst| inst.span).chain(declared).map(cx.moved));
    let mentions = texts.local_mentions(&variables[id].name, (cx.moved)(function.extent));
    mentions.iter().all(|it| !it.is_hidden && seen.iter().any(|span| span.start == it.span.start))
}
