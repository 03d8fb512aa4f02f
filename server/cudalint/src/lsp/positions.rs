//! Between the client's positions and byte offsets.

use source::{File, Span};
use tower_lsp_server::ls_types::{Position, Range};

/// What the client counts columns in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    fn units(self, character: char) -> u32 {
        match self {
            Encoding::Utf8 => character.len_utf8() as u32,
            Encoding::Utf16 => character.len_utf16() as u32,
        }
    }

    /// Past the end of a line or of the text is its end, and inside a character is its start.
    pub fn offset(self, file: &File, position: Position) -> u32 {
        let end = file.text.len() as u32;
        let Some(line) = file.line_span(position.line.saturating_add(1)) else { return end };
        let mut units = 0;
        let within = file.slice(line).char_indices().find(|&(_, character)| {
            units += self.units(character);
            units > position.character
        });
        within.map_or(line.end, |(at, _)| line.start + at as u32)
    }

    pub fn span(self, file: &File, range: Range) -> Span {
        let (start, end) = (self.offset(file, range.start), self.offset(file, range.end));
        Span::new(file.id, start.min(end), start.max(end))
    }

    pub fn position(self, file: &File, offset: u32) -> Position {
        let offset = file.clamp(offset);
        let place = file.lines().line_col(offset.into());
        let before = file.slice(Span::new(file.id, offset - place.col, offset));
        Position::new(place.line, before.chars().map(|character| self.units(character)).sum())
    }

    pub fn range(self, file: &File, span: Span) -> Range {
        Range::new(self.position(file, span.start), self.position(file, span.end))
    }
}
