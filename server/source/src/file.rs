//! One version of one file's text.

use std::path::PathBuf;
use std::sync::OnceLock;

use line_index::{LineCol, LineIndex, TextSize};

use crate::saved::without_lone_returns;
use crate::{FileId, Span};

/// A place as people count it: lines and columns from 1, columns in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// Never changes: an edit makes a new `File` with the same id, so `Arc::ptr_eq` tells "unchanged".
#[derive(Debug)]
pub struct File {
    pub id: FileId,
    pub path: PathBuf,
    /// Without a BOM, and with line ends as they were saved, except that a lone CR has become LF.
    pub text: String,
    lines: OnceLock<LineIndex>,
}

impl File {
    pub fn new(id: FileId, path: PathBuf, text: String) -> File {
        File { id, path, text: without_lone_returns(text.into()).into_owned(), lines: OnceLock::new() }
    }

    pub fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.text))
    }

    /// Empty if the span is not in this text.
    pub fn slice(&self, span: Span) -> &str {
        self.text.get(span.range()).unwrap_or("")
    }

    /// The nearest character boundary at or before `offset`.
    pub fn clamp(&self, offset: u32) -> u32 {
        let last = (offset as usize).min(self.text.len());
        (0..=last).rev().find(|&at| self.text.is_char_boundary(at)).unwrap_or(0) as u32
    }

    pub fn position(&self, offset: u32) -> Position {
        let offset = self.clamp(offset);
        let LineCol { line, col } = self.lines().line_col(TextSize::new(offset));
        let before = self.slice(Span::new(self.id, offset - col, offset));
        Position { line: line + 1, column: before.chars().count() as u32 + 1 }
    }

    /// A line, counted from 1, without its line end.
    pub fn line_span(&self, line: u32) -> Option<Span> {
        let range = self.lines().line(line.checked_sub(1)?)?;
        let start = u32::from(range.start());
        let length = self.text[range].trim_end_matches(['\r', '\n']).len();
        Some(Span::new(self.id, start, start + length as u32))
    }

    /// A column past the end of its line gives the line's end.
    pub fn offset(&self, position: Position) -> Option<u32> {
        let line = self.line_span(position.line)?;
        let within = self.slice(line).char_indices().nth(position.column.saturating_sub(1) as usize);
        Some(within.map_or(line.end, |(at, _)| line.start + at as u32))
    }
}
