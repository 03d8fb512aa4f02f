//! Pack expansion: a pattern is read once for each element, and each pack in it gives that element.

use crate::context::Sema;
use crate::limits;
use crate::names::Entity;

#[derive(Clone, Copy, Default)]
pub struct Expansion {
    index: usize,
    /// Of the last pack that was looked up.
    length: Option<usize>,
    /// The element was itself an expansion, as when a pattern hands its pack to an alias.
    pub is_open: bool,
}

impl Sema<'_> {
    pub fn pack_element(&mut self, elements: &[Entity]) -> Entity {
        self.expansion.length = Some(elements.len());
        match elements.get(self.expansion.index) {
            Some(Entity::Pack(pattern)) if pattern.len() == 1 => {
                self.expansion.is_open = true;
                pattern[0].clone()
            }
            Some(element) => element.clone(),
            None => Entity::Unknown(self.dependent()),
        }
    }

    /// Reads a pattern on trial. None if it names no pack whose elements are known.
    pub fn pack_length(&mut self, pattern: impl FnOnce(&mut Self)) -> Option<usize> {
        let (outer, errors) = (std::mem::take(&mut self.expansion), self.errors);
        self.unevaluated(pattern);
        self.errors = errors;
        let length = std::mem::replace(&mut self.expansion, outer).length?;
        if length > limits::PACK {
            self.limit(self.body.builder.span, "parameter pack", limits::PACK);
            return None;
        }
        Some(length)
    }

    pub fn at_element<T>(&mut self, index: usize, pattern: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.expansion, Expansion { index, ..Expansion::default() });
        let result = pattern(self);
        self.expansion = outer;
        result
    }

    /// A pattern with no known pack gives one result.
    pub fn expand<T>(&mut self, mut pattern: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let length = self.pack_length(|sema| drop(pattern(sema))).unwrap_or(1);
        (0..length).map(|at| self.at_element(at, &mut pattern)).collect()
    }
}
