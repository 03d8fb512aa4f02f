//! The contents of one object in global memory.
//!
//! Programs allocate gigabytes, and each launch runs more than once from the same start. So zeros take
//! no room, and a copy shares its pages with the original until one of the two is written.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::memory::SLACK;

pub const PAGE: u64 = 4096;

type Page = [u8; PAGE as usize + SLACK];

static ZEROS: Page = [0; PAGE as usize + SLACK];

#[derive(Clone, Debug, Default)]
pub struct Bytes {
    size: u64,
    /// By their number. All that they hold past `size` is zero.
    pages: Arc<FxHashMap<u64, Arc<Page>>>,
}

impl Bytes {
    pub fn zeros(size: u64) -> Bytes {
        Bytes { size, ..Bytes::default() }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The room that it takes.
    pub fn resident(&self) -> u64 {
        (self.pages.len() as u64 * PAGE).min(self.size)
    }

    /// Adds zeros, up to at least this size.
    pub fn extend_to(&mut self, size: u64) {
        self.size = self.size.max(size);
    }

    /// Leaves the part of `into` that is past the end as it is.
    pub fn read(&self, at: u64, mut into: &mut [u8]) {
        for (number, part) in pieces(at, into.len() as u64, self.size) {
            let Some(front) = into.split_off_mut(..part.len()) else { return };
            front.copy_from_slice(&self.page(number)[part]);
        }
    }

    /// Drops what is past the end.
    pub fn write(&mut self, at: u64, mut from: &[u8]) {
        for (number, part) in pieces(at, from.len() as u64, self.size) {
            let Some(front) = from.split_off(..part.len()) else { return };
            if self.page(number)[part.clone()] != *front {
                let page = Arc::make_mut(&mut self.pages).entry(number).or_insert_with(|| Arc::new(ZEROS));
                Arc::make_mut(page)[part].copy_from_slice(front);
            }
        }
    }

    pub fn fill(&mut self, at: u64, count: u64, byte: u8) {
        let mut whole = ZEROS;
        whole[..PAGE as usize].fill(byte);
        let whole = Arc::new(whole);
        if byte == 0 && at == 0 && count >= self.size {
            *self = Bytes::zeros(self.size);
            return;
        }
        for (number, part) in pieces(at, count, self.size) {
            match part.len() as u64 {
                PAGE if byte == 0 => drop(Arc::make_mut(&mut self.pages).remove(&number)),
                PAGE => drop(Arc::make_mut(&mut self.pages).insert(number, whole.clone())),
                _ => self.write(number * PAGE + part.start as u64, &whole[part]),
            }
        }
    }

    /// As far as both objects reach.
    pub fn copy(&mut self, at: u64, from: &Bytes, start: u64, count: u64) {
        if (at, start, self.size) == (0, 0, from.size) && count >= self.size {
            self.clone_from(from);
            return;
        }
        for (number, part) in pieces(start, count, from.size) {
            let done = number * PAGE + part.start as u64 - start;
            self.write(at.saturating_add(done), &from.page(number)[part]);
        }
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut all = vec![0; self.size as usize];
        self.read(0, &mut all);
        all
    }

    /// From a byte to the end of its page.
    pub(crate) fn rest_of_page(&self, at: u64) -> &[u8] {
        &self.page(at / PAGE)[(at % PAGE) as usize..]
    }

    fn page(&self, number: u64) -> &Page {
        self.pages.get(&number).map_or(&ZEROS, |page| page)
    }
}

/// The pages that a range touches inside an object of this size, each with the part that it touches.
fn pieces(at: u64, count: u64, size: u64) -> impl Iterator<Item = (u64, Range<usize>)> {
    let end = at.saturating_add(count).min(size);
    let numbers = if at < end { at / PAGE..end.div_ceil(PAGE) } else { 0..0 };
    numbers.map(move |number| {
        let first = number * PAGE;
        (number, at.saturating_sub(first) as usize..(end - first).min(PAGE) as usize)
    })
}

impl From<Vec<u8>> for Bytes {
    fn from(all: Vec<u8>) -> Bytes {
        let mut bytes = Bytes::zeros(all.len() as u64);
        bytes.write(0, &all);
        bytes
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Bytes) -> bool {
        let is_same = |&number: &u64| {
            let (own, theirs) = (self.page(number), other.page(number));
            std::ptr::eq(own, theirs) || own == theirs
        };
        self.size == other.size
            && (Arc::ptr_eq(&self.pages, &other.pages)
                || self.pages.keys().chain(other.pages.keys()).all(is_same))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_holds_what_a_plain_array_would() {
        let mut seed = 7u64;
        let mut below = |limit: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % limit
        };
        let size = 3 * PAGE + 17;
        let (mut bytes, mut plain) = (Bytes::zeros(size), vec![0; size as usize]);
        for _ in 0..300 {
            let (before, old) = (bytes.clone(), plain.clone());
            let (at, start, count) = (below(size + 9), below(size + 9), below(3 * PAGE));
            let target = plain.iter_mut().skip(at as usize).take(count as usize);
            if below(2) == 0 {
                let byte = below(3) as u8;
                bytes.fill(at, count, byte);
                target.for_each(|old| *old = byte);
            } else {
                bytes.copy(at, &before, start, count);
                target.zip(old.iter().skip(start as usize)).for_each(|(old, new)| *old = *new);
            }
            assert!(bytes.to_vec() == plain && before.to_vec() == old);
            assert!(bytes == Bytes::from(plain.clone()) && (bytes == before) == (plain == old));
        }
    }
}
