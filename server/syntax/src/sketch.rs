//! Tells whether an edit changed the body of one function and nothing else.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use source::{Shift, Span};

use crate::split::Chunk;
use crate::{Item, ItemId, Unit};

/// An item's place, and digests of its tokens.
#[derive(Clone, Copy, PartialEq)]
pub struct Sketch {
    span: Span,
    /// Up to its first brace.
    head: u64,
    whole: u64,
}

impl Sketch {
    pub(crate) fn of(chunk: &Chunk, item: &Item) -> Sketch {
        let (stream, mut hasher, mut head) = (&chunk.stream, FxHasher::default(), None);
        (stream.pack_at(item.tokens.start), item.directives.len(), &item.namespace).hash(&mut hasher);
        for token in &stream.tokens[item.tokens.clone()] {
            token.name.index().hash(&mut hasher);
            if head.is_none() && token.text() == "{" {
                head = Some(hasher.finish());
            }
        }
        Sketch { span: item.span, head: head.unwrap_or(0), whole: hasher.finish() }
    }
}

impl Unit {
    /// The function that holds an edit in its body, if all else is as it was `before`. An edit can
    /// reach further through a directive, a brace or `__LINE__`.
    pub fn edited_function(&self, before: &[Sketch], shift: Shift) -> Option<ItemId> {
        let now = self.sketches();
        let holds_edit =
            |span: Span| span.contains(shift.new) && span.start < shift.new.start && shift.new.end < span.end;
        let at = now.iter().position(|sketch| holds_edit(sketch.span))?;
        let is_unchanged = |(number, (old, new)): (usize, (&Sketch, &Sketch))| {
            let whole = if number == at { new.whole } else { old.whole };
            *new == Sketch { span: shift.now(old.span), whole, ..*old }
        };
        let is_alone = before.len() == now.len() && before.iter().zip(&now).enumerate().all(is_unchanged);
        self.items().nth(at).filter(|&id| is_alone && self.item(id).has_body)
    }
}
