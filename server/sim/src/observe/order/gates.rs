//! Barriers that have phases, and the groups in which a thread awaits its asynchronous work.
//!
//! Besides what they order, each remembers its latest waits and arrivals, from which a race is explained.

use ir::Queue;
use rustc_hash::FxHashMap;

use super::{Actor, Order, View};
use crate::observe::{Arrival, Gate, Who};

pub struct GateState {
    pub gate: Gate,
    /// How many phases have ended. It goes on counting when the barrier is initialised again.
    pub phase: u32,
    /// The phase in which it was last initialised.
    pub first_phase: u32,
    /// What all who have arrived knew.
    gathered: View,
    /// The same, when the last phase ended.
    published: View,
    is_shared_by_blocks: bool,
    /// The latest of each warp.
    pub arrivals: FxHashMap<u32, Arrived>,
    pub passes: FxHashMap<u32, Passed>,
}

#[derive(Clone, Copy)]
pub struct Arrived {
    pub who: Who,
    pub time: u32,
    pub phase: u32,
}

#[derive(Clone, Copy)]
pub struct Passed {
    pub who: Who,
    pub time: u32,
    pub phase: u32,
    /// No phase had ended since the same lanes last passed, or at all.
    pub is_stale: bool,
}

/// One queue of each lane of a warp.
#[derive(Default)]
pub struct Groups {
    pub committed: [u32; 32],
    pub waits: [Option<Waited>; 32],
}

#[derive(Clone, Copy)]
pub struct Waited {
    pub who: Who,
    pub time: u32,
    /// How many groups had been committed.
    pub committed: u32,
    pub may_be_pending: u32,
}

impl Order {
    pub fn gate_number(&mut self, gate: Gate) -> u32 {
        *self.gate_numbers.entry(gate).or_insert_with(|| {
            let (gathered, published, arrivals, passes) = Default::default();
            self.gates.push(GateState {
                gate,
                phase: 0,
                first_phase: 0,
                gathered,
                published,
                is_shared_by_blocks: false,
                arrivals,
                passes,
            });
            self.gates.len() as u32 - 1
        })
    }

    fn gate(&mut self, gate: Gate) -> &mut GateState {
        let number = self.gate_number(gate);
        &mut self.gates[number as usize]
    }

    pub fn reset(&mut self, gate: Gate) {
        let state = self.gate(gate);
        state.first_phase = state.phase;
        (state.gathered, state.published, state.arrivals, state.passes) = Default::default();
    }

    /// Tells whether the arrival is sure to count for the current phase, and not for the one before.
    pub fn arrive(&mut self, gate: Gate, who: Who, arrival: Arrival) -> bool {
        let (number, block) = (self.gate_number(gate), self.block_of(who.warp));
        let mut gathered = std::mem::take(&mut self.gates[number as usize].gathered);
        self.release(who.warp, who.lanes, |part, all| {
            gathered.join(&View { seen: all, ..part.view.clone() });
        });
        let time = self.now;
        if arrival == Arrival::AfterCopies {
            gathered.seen.advance(Actor::CopiesStarted(who.warp), who.lanes, time);
        }
        let state = &self.gates[number as usize];
        let is_in_step = state.phase == state.first_phase
            || self
                .parts(who.warp, u32::MAX)
                .any(|it| it.view.seen.is_past(Actor::Gate(number), state.phase - 1));

        let state = &mut self.gates[number as usize];
        state.gathered = gathered;
        if arrival == Arrival::OfBytes {
            return true;
        }
        let earlier = state.arrivals.get(&who.warp).filter(|earlier| earlier.phase == state.phase);
        let lanes = who.lanes | earlier.map_or(0, |earlier| earlier.who.lanes);
        state.arrivals.insert(who.warp, Arrived { who: Who { lanes, ..who }, time, phase: state.phase });
        // A consumer frees a stage in each block of its cluster at once, and hears from only one producer.
        state.is_shared_by_blocks |= matches!(gate, Gate::Memory { block: owner, .. } if owner != block);
        is_in_step || state.is_shared_by_blocks || matches!(gate, Gate::Cluster(_) | Gate::Warpgroup(_))
    }

    pub fn complete(&mut self, gate: Gate) {
        let number = self.gate_number(gate);
        let state = &mut self.gates[number as usize];
        state.phase += 1;
        state.gathered.seen.advance(Actor::Gate(number), u32::MAX, state.phase);
        state.published = state.gathered.clone();
    }

    pub fn pass(&mut self, gate: Gate, who: Who) {
        let time = self.tick();
        let state = self.gate(gate);
        let phase = state.phase;
        let is_repeated = |last: &Passed| last.phase == phase && last.who.lanes & who.lanes != 0;
        let is_stale = phase == state.first_phase || state.passes.get(&who.warp).is_some_and(is_repeated);
        state.passes.insert(who.warp, Passed { who, time, phase, is_stale });
        let published = state.published.clone();
        self.update(who.warp, who.lanes, |part| part.view.join(&published));
    }

    pub fn groups(&self, queue: Queue, warp: u32) -> Option<&Groups> {
        self.groups.get(&(queue, warp))
    }

    pub fn commit(&mut self, queue: Queue, who: Who) {
        let groups = self.groups.entry((queue, who.warp)).or_default();
        gpu::lanes(who.lanes).for_each(|lane| groups.committed[lane] += 1);
    }

    pub fn wait_groups(&mut self, queue: Queue, who: Who, may_be_pending: u32, reads_only: bool) {
        let time = self.tick();
        let groups = self.groups.entry((queue, who.warp)).or_default();
        let all = groups.committed;
        for lane in gpu::lanes(who.lanes) {
            groups.waits[lane] = Some(Waited { who, time, committed: all[lane], may_be_pending });
        }
        let actor = |is_read| Actor::of_queue(queue, who.warp, is_read, self.warps_per_block);
        let actors = [actor(true), actor(reads_only)];
        for (committed, lanes) in crate::lanes::partition(who.lanes, |lane| all[lane]) {
            let over = committed.saturating_sub(may_be_pending);
            self.update(who.warp, lanes, |part| {
                actors.iter().for_each(|&actor| part.view.seen.advance(actor, part.lanes, over));
            });
        }
    }
}
