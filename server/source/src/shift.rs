//! How an edit moves the text around it.

use crate::{File, Span};

/// One stretch of a file that was replaced. The default moves nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shift {
    pub old: Span,
    pub new: Span,
}

impl Shift {
    /// The shortest stretch that holds all the differences between two versions of a file.
    pub fn between(old: &File, new: &File) -> Shift {
        let (before, after) = (old.text.as_bytes(), new.text.as_bytes());
        let same = |pair: &(&u8, &u8)| pair.0 == pair.1;
        let start = before.iter().zip(after).take_while(same).count();
        let tail = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(same).count();
        let stretch = |text: &[u8]| Span::new(new.id, start as u32, (text.len() - tail) as u32);
        Shift { old: stretch(before), new: stretch(after) }
    }

    /// Where a span of the old text is in the new. An end that was replaced goes to the stretch's start.
    pub fn now(self, span: Span) -> Span {
        if span.file != self.old.file {
            return span;
        }
        let moved = |offset: u32| match offset.checked_sub(self.old.end) {
            Some(beyond) => self.new.end + beyond,
            None => offset.min(self.old.start),
        };
        // What is inserted at a span's edge stays outside it.
        let end =
            if span.start < span.end && span.end <= self.old.start { span.end } else { moved(span.end) };
        Span::new(span.file, moved(span.start), end)
    }
}
