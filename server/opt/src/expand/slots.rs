//! The slots of a state. Each branch copies the state and each join compares the copies, so they
//! share the pages that neither has written.

use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;

use smallvec::SmallVec;

use super::state::Slot;

const PAGE: usize = 16;

#[derive(Default)]
pub(super) struct Slots {
    /// Every slot from `len` on is empty.
    pages: Vec<Rc<[Slot; PAGE]>>,
    len: usize,
}

impl Clone for Slots {
    fn clone(&self) -> Slots {
        Slots { pages: self.pages[..self.len.div_ceil(PAGE)].to_vec(), len: self.len }
    }
}

impl Slots {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn resize(&mut self, len: usize) {
        self.clear(len..self.len);
        self.pages.resize_with(self.pages.len().max(len.div_ceil(PAGE)), Rc::default);
        self.len = len;
    }

    /// The state of a path that has ended holds no slots, so the range may reach past the end.
    pub fn clear(&mut self, range: Range<usize>) {
        for at in range.start..range.end.min(self.len) {
            if !matches!(self[at], Slot::Empty) {
                self[at] = Slot::Empty;
            }
        }
    }

    /// Where one of the others holds something else, in order.
    pub fn differences<'a>(&self, others: impl Iterator<Item = &'a Slots> + Clone) -> SmallVec<[usize; 8]> {
        let mut found = SmallVec::new();
        for (number, page) in self.pages[..self.len.div_ceil(PAGE)].iter().enumerate() {
            let written =
                others.clone().map(|other| &other.pages[number]).filter(|other| !Rc::ptr_eq(page, other));
            if written.clone().next().is_some() {
                let differs = |&at: &usize| written.clone().any(|other| other[at] != page[at]);
                found.extend((0..PAGE).filter(differs).map(|at| number * PAGE + at));
            }
        }
        found
    }
}

impl Index<usize> for Slots {
    type Output = Slot;

    fn index(&self, at: usize) -> &Slot {
        &self.pages[at / PAGE][at % PAGE]
    }
}

impl IndexMut<usize> for Slots {
    fn index_mut(&mut self, at: usize) -> &mut Slot {
        &mut Rc::make_mut(&mut self.pages[at / PAGE])[at % PAGE]
    }
}
