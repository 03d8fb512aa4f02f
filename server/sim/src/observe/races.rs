//! Finds accesses to one byte that nothing orders.
//!
//! Each word remembers its last write and two reads. A block's clock ticks at every barrier, and an
//! access is ordered before a thread's present if a barrier that both took part in came between.

use ir::Space;
use rustc_hash::FxHashMap;
use source::Span;

use super::{Operation, Reach, Request};
use crate::{Lanes, memory};

const MAX_DEFERRED: usize = 4096;
const PAGE_WORDS: usize = 16;
/// Races between blocks are looked for in this many pages of global memory: 16 MiB.
const MAX_PAGES: usize = 1 << 18;

#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub span: Span,
    time: u32,
    pub thread: u16,
    /// A bit for each byte of the word; 0 for no access.
    bytes: u8,
    pub operation: Operation,
}

/// An access, and an earlier one that it races with.
pub struct Conflict {
    pub pointer: u64,
    pub later: Stamp,
    pub earlier: Stamp,
    /// The block of the earlier one, if that is another.
    pub block: Option<[u32; 3]>,
    /// Two stores of one value, or a read that peeks at what an atomic updates.
    pub is_benign: bool,
}

#[derive(Clone, Copy, Default)]
struct Word {
    write: Stamp,
    reads: [Stamp; 2],
    has_changed: bool,
}

#[derive(Default)]
struct Clock {
    now: u32,
    /// When the block last passed a barrier.
    barrier: u32,
    /// For each thread and each lane of its warp, when it last heard from that lane.
    heard: Vec<[u32; 32]>,
}

impl Clock {
    fn orders(&self, earlier: &Stamp, thread: u16) -> bool {
        earlier.bytes == 0
            || earlier.time < self.barrier
            || earlier.thread == thread
            || earlier.thread / 32 == thread / 32
                && self
                    .heard
                    .get(usize::from(thread))
                    .is_some_and(|heard| earlier.time < heard[usize::from(earlier.thread % 32)])
    }
}

struct Visit {
    span: Span,
    warp: u32,
    width: u32,
    operation: Operation,
    reach: Reach,
}

/// Those inside one block.
#[derive(Default)]
pub struct Races {
    clock: Clock,
    shared: Vec<Word>,
    /// Since the last barrier.
    is_shared_written: bool,
    /// Reads of shared memory matter only if a write follows before the next barrier, so they wait here.
    deferred: Vec<(Visit, Lanes)>,
    /// By the pointer to their first byte.
    global: FxHashMap<u64, Box<[Word; PAGE_WORDS]>>,
    /// A fence may be part of a lock or a flag, which orders accesses in a way that is not followed.
    has_fenced: bool,
    has_atomics: bool,
}

impl Races {
    pub fn barrier(&mut self) {
        self.clock.now += 1;
        self.clock.barrier = self.clock.now;
        self.is_shared_written = false;
        self.deferred.clear();
    }

    pub fn warp_barrier(&mut self, warp: u32, mask: u32) {
        self.catch_up();
        let (clock, first) = (&mut self.clock, warp as usize * 32);
        clock.now += 1;
        clock.heard.resize(clock.heard.len().max(first + 32), [0; 32]);
        let mut joined = [clock.now; 32];
        for absent in gpu::lanes(!mask) {
            joined[absent] =
                gpu::lanes(mask).map(|lane| clock.heard[first + lane][absent]).max().unwrap_or(0);
        }
        gpu::lanes(mask).for_each(|lane| clock.heard[first + lane] = joined);
    }

    pub fn fence(&mut self) {
        self.has_fenced = true;
    }

    pub fn access(&mut self, request: &Request, reach: &Reach, found: impl FnMut(Conflict)) {
        let (region, &Request { span, warp, width, operation, .. }) = (reach.region, request);
        self.has_atomics |= operation.is_atomic();
        let visit = Visit { span, warp, width, operation, reach: *reach };
        match region.space {
            Space::Shared if !(self.has_fenced && self.has_atomics) => {
                let words = (region.start + region.size).div_ceil(4) as usize;
                self.shared.resize(self.shared.len().max(words), Word::default());
                self.is_shared_written |= operation != Operation::Load;
                if !self.is_shared_written && self.deferred.len() < MAX_DEFERRED {
                    return self.deferred.push((visit, *request.pointers));
                }
                self.catch_up();
            }
            Space::Global if !self.has_fenced && self.global.len() < MAX_PAGES => {}
            _ => return,
        }
        self.stamp(&visit, request.pointers, found);
    }

    fn catch_up(&mut self) {
        for (visit, pointers) in std::mem::take(&mut self.deferred) {
            self.stamp(&visit, &pointers, |_| {});
        }
    }

    fn stamp(&mut self, visit: &Visit, pointers: &Lanes, mut found: impl FnMut(Conflict)) {
        let &Visit { span, warp, width, operation, reach } = visit;
        for lane in gpu::lanes(reach.inside) {
            let (thread, is_changed) = ((warp * 32) as u16 + lane as u16, reach.changed >> lane & 1 != 0);
            let mut pointer = pointers[lane] & !3;
            let mut bytes = ((1u32 << width) - 1) << (pointers[lane] % 4);
            while bytes != 0 {
                let word = match reach.region.space {
                    Space::Shared => &mut self.shared[memory::address_of(pointer) as usize / 4],
                    _ => {
                        let at = pointer as usize / 4 % PAGE_WORDS;
                        &mut self.global.entry(pointer - 4 * at as u64).or_default()[at]
                    }
                };
                let later = Stamp { span, time: self.clock.now, thread, bytes: bytes as u8 & 15, operation };
                word.access(later, is_changed, &self.clock, |earlier| {
                    found(conflict(pointer, later, earlier, is_changed))
                });
                (pointer, bytes) = (pointer + 4, bytes >> 4);
            }
        }
    }
}

impl Word {
    #[inline]
    fn access(&mut self, stamp: Stamp, is_changed: bool, clock: &Clock, mut found: impl FnMut(Stamp)) {
        let mut check = |earlier: &Stamp| {
            if !clock.orders(earlier, stamp.thread) && collide(earlier, &stamp) {
                found(*earlier);
            }
        };
        check(&self.write);
        let [first, second] = &mut self.reads;
        if stamp.operation != Operation::Load {
            [&*first, &*second].into_iter().for_each(check);
            self.write = stamp;
            self.has_changed |= is_changed;
        } else if clock.orders(first, stamp.thread) {
            *first = stamp;
        } else if first.thread / 32 == second.thread / 32 || clock.orders(second, stamp.thread) {
            // Readers from two warps are kept where there are any: no writer is in both.
            *second = stamp;
        }
    }
}

fn collide(a: &Stamp, b: &Stamp) -> bool {
    a.bytes & b.bytes != 0 && !(a.operation.is_atomic() && b.operation.is_atomic())
}

fn conflict(word: u64, later: Stamp, earlier: Stamp, is_changed: bool) -> Conflict {
    let mut operations = [earlier.operation, later.operation];
    operations.sort();
    let is_benign = match operations {
        [Operation::Store, Operation::Store] => !is_changed,
        [Operation::Load, Operation::CompareAndSwap] => true,
        [Operation::Load, Operation::Atomic] => memory::space_of(word) == Some(Space::Global),
        _ => false,
    };
    let pointer = word + u64::from((later.bytes & earlier.bytes).trailing_zeros());
    Conflict { pointer, later, earlier, block: None, is_benign }
}

/// A write and a read, each with its block as an index of [`GridRaces::blocks`].
type GridWord = [(Stamp, u32); 2];

/// Those between blocks, which only the end of a kernel orders.
#[derive(Default)]
pub struct GridRaces {
    pages: FxHashMap<u64, Box<[GridWord; PAGE_WORDS]>>,
    blocks: Vec<[u32; 3]>,
}

impl GridRaces {
    pub fn absorb(&mut self, block: [u32; 3], races: Races, mut found: impl FnMut(Conflict)) {
        if races.has_fenced {
            return;
        }
        let number = self.blocks.len() as u32;
        self.blocks.push(block);
        let mut pages = Vec::from_iter(races.global);
        pages.sort_unstable_by_key(|&(first, _)| first);
        for (first, words) in pages {
            if self.pages.len() >= MAX_PAGES && !self.pages.contains_key(&first) {
                continue;
            }
            let known = self.pages.entry(first).or_default();
            for ((word, [write, read]), pointer) in
                words.iter().zip(known.iter_mut()).zip((first..).step_by(4))
            {
                for (later, (earlier, other)) in
                    [(word.write, *write), (word.write, *read), (word.reads[0], *write)]
                {
                    if collide(&earlier, &later) {
                        let block = Some(self.blocks[other as usize]);
                        found(Conflict { block, ..conflict(pointer, later, earlier, word.has_changed) });
                    }
                }
                for (kept, stamp) in [(write, word.write), (read, word.reads[0])] {
                    if stamp.bytes != 0 {
                        *kept = (stamp, number);
                    }
                }
            }
        }
    }
}
