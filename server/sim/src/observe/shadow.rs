//! What each word of memory remembers of the accesses to it.
//!
//! An access is forgotten only for a later one that races with all that it would. So a word keeps its
//! last store, and the loads and atomics since, with one entry for the lanes of a warp.

use ir::Space;
use smallvec::SmallVec;
use source::Span;

use super::{Agent, Operation, Who};
use crate::memory;

/// Enough for a store and for every warp of a block. Past it, the newest gives way to the next.
const MOST_STAMPS: usize = 48;
pub const PAGE_WORDS: usize = 16;
/// Races are looked for in this many pages of global memory.
pub const MOST_PAGES: usize = 1 << 18;
pub const WATCHED_BYTES: u64 = (MOST_PAGES * PAGE_WORDS * 4) as u64;

/// How far an access is meant to meet those of other threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    Plain,
    /// Its thread has read the word as a flag, and so comes after the atomics that went before.
    Informed,
    Volatile,
    /// A volatile store that comes after a fence.
    Fenced,
    /// Also a volatile load that a thread waits with.
    Atomic,
}

/// One instruction's access to one word.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub span: Span,
    /// By the clock of its actor: the time of the run, the number of a group, or a barrier's phase.
    pub time: u32,
    /// For a copy that completes on a barrier, the barrier's number; for queued work, the time of the run.
    pub tag: u32,
    /// The lanes that made it, or that started it.
    pub lanes: u32,
    pub warp: u16,
    pub trail: u16,
    /// The number of the set of flags that its thread had read; 0 for none.
    pub flags: u16,
    /// A bit for each byte of the word.
    pub bytes: u8,
    pub operation: Operation,
    pub strength: Strength,
    pub agent: Agent,
}

impl Stamp {
    pub fn who(&self) -> Who {
        Who { span: self.span, trail: self.trail, warp: self.warp.into(), lanes: self.lanes }
    }

    pub fn is_plain_store(&self) -> bool {
        self.operation == Operation::Store && matches!(self.strength, Strength::Plain | Strength::Informed)
    }

    pub fn is_like(&self, other: &Stamp) -> bool {
        (self.operation, self.strength, self.agent) == (other.operation, other.strength, other.agent)
    }

    /// Whether the two race if nothing orders them. A word `is_flag` once an atomic has reached it.
    #[inline]
    pub fn collides_with(&self, later: &Stamp, is_flag: bool) -> bool {
        let is_signal = |one: &Stamp, other: &Stamp| match one.strength {
            Strength::Plain | Strength::Informed => false,
            Strength::Volatile => is_flag && [one.operation, other.operation].contains(&Operation::Load),
            Strength::Fenced => is_flag,
            Strength::Atomic => true,
        };
        self.bytes & later.bytes != 0
            && (self.operation != Operation::Load || later.operation != Operation::Load)
            && !(is_signal(self, later) && (is_signal(later, self) || later.strength == Strength::Informed))
    }

    /// Whether the same warp's same unit makes both, so that this one ends no sooner than `earlier`.
    pub fn follows(&self, earlier: &Stamp) -> bool {
        (self.warp, self.agent) == (earlier.warp, earlier.agent)
            && (self.agent != Agent::Signalled || self.tag == earlier.tag)
    }
}

#[derive(Clone, Default)]
pub struct Word {
    pub stamps: SmallVec<[Stamp; 1]>,
    pub has_changed: bool,
    /// A store has taken the place of a load. To write the same value is then not all that was done here.
    pub hides_load: bool,
    pub is_flag: bool,
}

/// What the thread that makes an access knows of earlier ones.
pub trait Judge {
    /// The lanes of `earlier` that are not surely over, by what is quick to tell.
    fn quickly_in_doubt(&self, earlier: &Stamp, later: &Stamp) -> u32;
    /// The same in full, for two that collide. It reports what it finds.
    fn check(&mut self, earlier: &Stamp, later: &Stamp) -> u32;
}

impl Word {
    #[inline]
    pub fn access(&mut self, stamp: &Stamp, judge: &mut impl Judge) {
        self.is_flag |= stamp.strength == Strength::Atomic;
        let (mut is_merged, mut has_spent) = (false, false);
        for earlier in &mut self.stamps {
            let collides = earlier.collides_with(stamp, self.is_flag);
            let in_doubt = if collides { Some(judge.check(earlier, stamp)) } else { None };
            if earlier.bytes & !stamp.bytes != 0 || earlier.flags != stamp.flags {
                continue;
            } else if stamp.is_plain_store() {
                self.hides_load |= earlier.operation == Operation::Load;
                earlier.lanes = 0;
            } else if !stamp.is_like(earlier) {
                continue;
            } else if stamp.follows(earlier)
                && (stamp.time, stamp.tag, stamp.bytes, stamp.span)
                    == (earlier.time, earlier.tag, earlier.bytes, earlier.span)
            {
                earlier.lanes |= stamp.lanes;
                is_merged = true;
            } else {
                earlier.lanes = in_doubt.unwrap_or_else(|| judge.quickly_in_doubt(earlier, stamp));
            }
            if earlier.lanes == 0 && !is_merged {
                (*earlier, is_merged) = (*stamp, true);
            }
            has_spent |= earlier.lanes == 0;
        }
        if has_spent {
            self.stamps.retain(|earlier| earlier.lanes != 0);
        }
        if !is_merged {
            self.stamps.truncate(MOST_STAMPS - 1);
            self.stamps.push(*stamp);
        }
    }
}

/// An access, and an earlier one that it races with.
#[derive(Clone, Copy)]
pub struct Conflict {
    /// The first byte that both reach.
    pub pointer: u64,
    pub later: Stamp,
    /// With only the lanes that race.
    pub earlier: Stamp,
    /// Two stores of one value, or a read that peeks at what an atomic updates.
    pub is_benign: bool,
    /// The two are ordered, but no proxy fence stands between them.
    pub lacks_proxy_fence: bool,
}

impl Conflict {
    pub fn new(word: u64, later: Stamp, earlier: Stamp, is_changed: bool) -> Conflict {
        let mut operations = [earlier.operation, later.operation];
        operations.sort();
        let is_benign = earlier.agent == later.agent
            && match operations {
                [Operation::Store, Operation::Store] => !is_changed,
                [Operation::Load, Operation::CompareAndSwap] => true,
                [Operation::Load, Operation::Atomic] => memory::space_of(word) == Some(Space::Global),
                _ => false,
            };
        let pointer = word + u64::from((later.bytes & earlier.bytes).trailing_zeros());
        Conflict { pointer, later, earlier, is_benign, lacks_proxy_fence: false }
    }
}
