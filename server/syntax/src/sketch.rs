//! Tells whether an edit changed anything but the body of one function.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use source::{Shift, Span};

use crate::split::Chunk;
use crate::token::Spacing;
use crate::{Item, ItemId, Problem, Unit};

/// What there is to know of a unit before any of it is parsed.
pub struct Reading {
    /// One for each of the user's items.
    pub sketches: Vec<Sketch>,
    /// The extent of each kernel that is defined.
    pub kernels: Vec<Span>,
    pub problems: Vec<Problem>,
}

impl Reading {
    pub fn has_item(&self, span: Span) -> bool {
        self.sketches.iter().any(|sketch| sketch.span == span)
    }
}

/// An item's place, and digests of its tokens.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sketch {
    span: Span,
    /// Up to its first brace.
    head: u64,
    whole: u64,
}

impl Sketch {
    pub(crate) fn of(chunk: &Chunk, item: &Item) -> Sketch {
        let (stream, mut hasher, mut head) = (&chunk.stream, FxHasher::default(), None);
        (stream.pack_at(item.tokens.start), &item.namespace).hash(&mut hasher);
        let directives = stream.directives[item.directives.clone()].iter().flat_map(|(_, tokens)| tokens);
        for token in directives.chain(&stream.tokens[item.tokens.clone()]) {
            // Blanks help to tell a template's brackets from comparisons and shifts.
            let is_joined = token.spacing == Spacing::Joined && matches!(token.text(), "<" | ">");
            (token.name.index() * 2 + usize::from(is_joined)).hash(&mut hasher);
            if head.is_none() && token.text() == "{" {
                head = Some(hasher.finish());
            }
        }
        Sketch { span: item.span, head: head.unwrap_or(0), whole: hasher.finish() }
    }
}

impl Unit {
    /// The function that holds an edit in its body, or no item if only blanks and comments changed.
    /// None if anything else differs from `before`, as it may through a directive, a brace or `__LINE__`.
    pub fn edited_items(&self, before: &[Sketch], shift: Shift) -> Option<Vec<ItemId>> {
        let now = self.reading().sketches;
        if before.len() != now.len() {
            return None;
        }
        let is_hit = |span: Span| {
            span.file == shift.new.file && span.start < shift.new.end && shift.new.start < span.end
        };
        let mut edited = Vec::new();
        for (id, (old, new)) in self.items().zip(before.iter().zip(&now)) {
            if (shift.now(old.span), old.head) != (new.span, new.head) {
                return None;
            }
            if old.whole != new.whole
                || is_hit(new.span) && self.tokens(id).iter().any(|token| is_hit(token.span))
            {
                let is_inside = new.span.contains(shift.new) && self.item(id).has_body;
                edited.push(is_inside.then_some(id)?);
            }
        }
        (edited.len() <= 1).then_some(edited)
    }
}
