//! Locks, counters and flags: what an atomic or volatile write tells to whoever reads it.
//!
//! A write hands on what its thread's last fence published. The reader may rely on that at once if its
//! read acquires, and else from its next fence, barrier or volatile access.

use rustc_hash::FxHashMap;

use super::{Actor, Clock, Order, View};

/// Each flag that is read lengthens its reader's clock, so only this many are followed.
const MOST_READ: usize = 1024;
const MOST_WRITTEN: usize = 1 << 18;

/// A pointer, and for shared memory the block that it belongs to.
pub type Place = (u64, u32);

#[derive(Default)]
pub struct Flags {
    /// The flags that were read, by their numbers.
    pub read: Vec<Place>,
    numbers: FxHashMap<Place, u32>,
    /// What each tells to the threads of a cluster.
    near: FxHashMap<(Place, u32), View>,
    /// What each tells to all.
    pub far: FxHashMap<Place, Clock>,
}

impl Flags {
    pub fn number(&self, place: Place) -> Option<u32> {
        self.numbers.get(&place).copied()
    }
}

impl Order {
    /// Tells whether the flag is followed.
    pub fn write_flag(&mut self, place: Place, warp: u32, lanes: u32, cluster: u32) -> bool {
        let mut view = View::default();
        self.parts(warp, lanes).for_each(|part| view.join(&part.view));
        if !view.far.is_empty() {
            self.flags.far.entry(place).or_default().join(&view.far);
        }
        if !view.near.is_empty() {
            let told = View { seen: view.near.clone(), ..view };
            self.flags.near.entry((place, cluster)).or_default().join(&told);
        }
        self.flags.near.len() < MOST_WRITTEN
    }

    /// Tells whether the flag is followed.
    pub fn read_flag(&mut self, place: Place, warp: u32, lanes: u32, cluster: u32) -> bool {
        let flags = &mut self.flags;
        let number = flags.number(place).unwrap_or(flags.read.len() as u32);
        if number as usize == MOST_READ {
            return false;
        } else if flags.numbers.insert(place, number).is_none() {
            flags.read.push(place);
        }
        let mut told = flags.near.get(&(place, cluster)).cloned().unwrap_or_default();
        if let Some(far) = flags.far.get(&place) {
            told.seen.join(far);
        }
        told.seen.advance(Actor::Flag(number), u32::MAX, 1);
        self.update(warp, lanes, |part| part.pending.join(&told));
        true
    }
}
