//! Where the spans of a kept instance are in today's text.

use source::{Shift, Span};

/// Stretches of text that are unchanged but for their place: where each was, and where it is.
#[derive(Clone, Debug, Default)]
pub struct Moves {
    stretches: Vec<(Span, Span)>,
    /// An edit that was made after those.
    pub(crate) then: Shift,
}

impl Moves {
    /// From the anchors of two equal fingerprints. None if one stretch went to two places.
    pub(super) fn between(old: &[Span], new: &[Span]) -> Option<Moves> {
        if old == new {
            return Some(Moves::default());
        }
        let mut pairs: Vec<(Span, Span)> = old.iter().copied().zip(new.iter().copied()).collect();
        // The shortest first, so that a lambda is found before the function around it.
        pairs.sort_unstable_by_key(|&(old, new)| (old.range().len(), old, new));
        pairs.dedup();
        pairs
            .windows(2)
            .all(|pair| pair[0].0 != pair[1].0)
            .then_some(Moves { stretches: pairs, ..Moves::default() })
    }

    pub fn now(&self, span: Span) -> Span {
        self.then.now(match self.stretches.iter().find(|(old, _)| old.contains(span)) {
            Some((old, new)) => {
                let shift = |offset: u32| offset.wrapping_sub(old.start).wrapping_add(new.start);
                Span::new(new.file, shift(span.start), shift(span.end))
            }
            None => span,
        })
    }
}
