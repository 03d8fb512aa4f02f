//! Files, spans and positions: the one way that text gets in, from disk or from an editor.

mod file;
mod gap;
mod id;
mod saved;
mod shift;
mod store;

pub use file::{File, Position};
pub use gap::{Gap, Owner, Skipped, Unfollowed, UnreadLaunch};
pub use id::FileId;
pub use line_index;
pub use saved::{decode, splice};
pub use shift::Shift;
pub use store::{LoadError, MAX_FILE_BYTES, Sources, normalize, skim};

/// A range of bytes in a file's decoded text. The default is built-in code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(file: FileId, start: u32, end: u32) -> Span {
        Span { file, start, end }
    }

    pub fn is_builtin(self) -> bool {
        self.file == FileId::BUILTIN
    }

    /// This span if the user wrote it, else `fallback`.
    pub fn or(self, fallback: Span) -> Span {
        if self.is_builtin() { fallback } else { self }
    }

    /// The smallest span that holds both; just this one if they are in different files.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span::new(self.file, self.start.min(other.start), self.end.max(other.end))
    }

    pub fn contains(self, other: Span) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}
