//! A list that grows without moving what it holds.
//!
//! A CuTe kernel makes a hundred thousand scopes. Each time that a `Vec` of them doubled, all would be copied
//! into fresh memory, which the system has to clear first.

use std::ops::{Index, IndexMut};

const BLOCK: usize = 512;

/// All blocks but the last are full.
pub struct Table<T>(Vec<Vec<T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table(Vec::new())
    }
}

impl<T> Table<T> {
    /// Gives its index.
    pub fn push(&mut self, entry: T) -> usize {
        if self.0.last().is_none_or(|last| last.len() == BLOCK) {
            // The first block is all that a small file needs, and grows as a `Vec` does.
            self.0.push(Vec::with_capacity(if self.0.is_empty() { 0 } else { BLOCK }));
        }
        let last = self.0.len() - 1;
        self.0[last].push(entry);
        last * BLOCK + self.0[last].len() - 1
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, at: usize) -> &T {
        &self.0[at / BLOCK][at % BLOCK]
    }
}

impl<T> IndexMut<usize> for Table<T> {
    #[inline]
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self.0[at / BLOCK][at % BLOCK]
    }
}
