//! Vector clocks: for each actor, how much of its work is known to be over.
//!
//! They are sparse and shared. One entry speaks for a whole block, or for several lanes of a warp, so
//! a clock stays short however many threads there are.

use std::sync::Arc;

use ir::Queue;

/// Warps and blocks are numbered through all the blocks that run together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    /// All the threads of a block. Its time is that of the run.
    Block(u32),
    Warp(u32),
    /// A warp's `cp.async` copies, by the time of the run.
    CopiesStarted(u32),
    /// The work in a warp's queues, whose time is the number of its group.
    Copies(u32),
    BulkReads(u32),
    BulkWrites(u32),
    /// By the first warp of the warpgroup.
    Products(u32),
    /// A barrier and the copies that complete on it. Its time is the number of its phase.
    Gate(u32),
    /// Whoever wrote a flag before it was read. It has no time: the entry says that it was read.
    Flag(u32),
}

impl Actor {
    pub fn of_queue(queue: Queue, warp: u32, is_read: bool, warps_per_block: u32) -> Actor {
        match queue {
            Queue::Copies => Actor::Copies(warp),
            Queue::Bulk if is_read => Actor::BulkReads(warp),
            Queue::Bulk => Actor::BulkWrites(warp),
            Queue::Wgmma => Actor::Products(warp - warp % warps_per_block % 4),
        }
    }
}

/// What these lanes did before `time` is over. The entries of one actor have no lane in common.
#[derive(Clone, Copy)]
struct Entry {
    actor: Actor,
    lanes: u32,
    time: u32,
}

/// Its entries are sorted by actor.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<Vec<Entry>>>);

impl Clock {
    fn entries(&self) -> &[Entry] {
        self.0.as_deref().map_or(&[], |entries| entries)
    }

    fn from(&self, actor: Actor) -> &[Entry] {
        let all = self.entries();
        &all[all.partition_point(|entry| entry.actor < actor)..]
    }

    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// The lanes whose work at `time` is over.
    pub fn lanes_past(&self, actor: Actor, time: u32) -> u32 {
        let own = self.from(actor).iter().take_while(|entry| entry.actor == actor);
        own.filter(|entry| entry.time > time).fold(0, |lanes, entry| lanes | entry.lanes)
    }

    pub fn is_past(&self, actor: Actor, time: u32) -> bool {
        self.lanes_past(actor, time) != 0
    }

    /// The flags that were read, in order.
    pub fn flags(&self) -> impl Iterator<Item = u32> {
        let flag = |entry: &Entry| if let Actor::Flag(flag) = entry.actor { Some(flag) } else { None };
        self.from(Actor::Flag(0)).iter().filter_map(flag)
    }

    /// Learns that what these lanes did before `time` is over.
    pub fn advance(&mut self, actor: Actor, lanes: u32, time: u32) {
        let Some(last) = time.checked_sub(1) else { return };
        let lanes = lanes & !self.lanes_past(actor, last);
        if lanes == 0 {
            return;
        }
        let entries = Arc::make_mut(self.0.get_or_insert_default());
        let mut at = entries.partition_point(|entry| entry.actor < actor);
        while let Some(entry) = entries.get_mut(at).filter(|entry| entry.actor == actor) {
            entry.lanes &= !lanes;
            if entry.lanes == 0 {
                entries.remove(at);
            } else {
                at += 1;
            }
        }
        entries.insert(at, Entry { actor, lanes, time });
    }

    pub fn join(&mut self, other: &Clock) {
        match (&self.0, &other.0) {
            (_, None) => {}
            (Some(own), Some(theirs)) if Arc::ptr_eq(own, theirs) => {}
            (None, _) => *self = other.clone(),
            (_, Some(theirs)) => theirs.iter().for_each(|it| self.advance(it.actor, it.lanes, it.time)),
        }
    }

    pub fn forget(&mut self, is_implied: impl Fn(Actor) -> bool) {
        if self.entries().iter().any(|entry| is_implied(entry.actor)) {
            let kept = Vec::from_iter(self.entries().iter().copied().filter(|it| !is_implied(it.actor)));
            self.0 = (!kept.is_empty()).then(|| Arc::new(kept));
        }
    }
}

/// What a thread knows to be over, and how much of that a fence has passed on. Each part travels
/// through barriers, so the thread that fences need not be the one that writes or the one that signals.
#[derive(Clone, Default)]
pub struct View {
    pub seen: Clock,
    /// What a flag tells to the threads of the same cluster.
    pub near: Clock,
    /// What a flag tells to any thread.
    pub far: Clock,
    /// What copy engines and tensor cores can see.
    pub proxied: Clock,
}

impl View {
    pub fn join(&mut self, other: &View) {
        self.seen.join(&other.seen);
        self.near.join(&other.near);
        self.far.join(&other.far);
        self.proxied.join(&other.proxied);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clock answers as a plain table of one time for each lane would.
    #[test]
    fn a_clock_is_a_table_of_times() {
        let mut seed = 1u64;
        let mut next = || {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 32) as u32
        };
        let (mut clocks, mut tables) = (vec![Clock::default(); 3], [[[0; 32]; 4]; 3]);
        for step in 0..2000 {
            let (one, other, warp) = (next() as usize % 3, next() as usize % 3, next() % 4);
            let (lanes, time) = (next() & next(), step / 8 + next() % 9);
            if next() % 4 == 0 {
                let (clock, table) = (clocks[other].clone(), tables[other]);
                clocks[one].join(&clock);
                let pairs = tables[one].as_flattened_mut().iter_mut().zip(table.as_flattened());
                pairs.for_each(|(own, &theirs)| *own = theirs.max(*own));
            } else {
                clocks[one].advance(Actor::Warp(warp), lanes, time);
                let row = &mut tables[one][warp as usize];
                gpu::lanes(lanes).for_each(|lane| row[lane] = row[lane].max(time));
            }
            let row = tables[other][warp as usize];
            let expected = (0..32).fold(0, |mask, lane| mask | u32::from(row[lane] > time) << lane);
            assert_eq!(clocks[other].lanes_past(Actor::Warp(warp), time), expected);
        }
    }
}
