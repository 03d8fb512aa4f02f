//! What surely comes before what, once arrivals have been matched to waits.
//!
//! Each actor has a clock with an entry for every actor: all that actor's events before the entry are
//! over, in all its lanes. Asynchronous work is not in the clocks. It is over for whoever knows of a
//! wait that saw it end.

use ir::Queue;
use rustc_hash::FxHashMap;

use super::events::{Access, Completion, Gate};
use super::scene::At;

/// The place of a clock's first entry in [`Order::clocks`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockId(pub usize);

/// An actor at an event, with what it knows there.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub at: At,
    pub clock: ClockId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PhaseId {
    pub counter: usize,
    pub number: usize,
}

/// A barrier, from its initialisation on.
pub struct Counter {
    pub gate: Gate,
    pub block: usize,
    pub init: Option<At>,
    /// The arrivals that each new phase of an mbarrier expects.
    pub expected: u32,
    /// All but the last have ended.
    pub phases: Vec<Phase>,
}

#[derive(Default)]
pub struct Phase {
    pub expected: u32,
    pub arrived: u32,
    pub expected_bytes: u64,
    pub copied_bytes: u64,
    /// A copy of unknown size completes here, which is taken to bring the bytes that are missing.
    pub has_unsized_copy: bool,
    /// Whether it also waits for asynchronous work.
    pub has_work: bool,
    /// All that its arrivals knew.
    pub clock: Vec<u32>,
    pub arrivals: Vec<At>,
    pub expects: Vec<At>,
    pub copies: Vec<At>,
    /// Each actor's first wait that saw it end.
    pub witnesses: Vec<At>,
}

/// A wait on an mbarrier that passed.
#[derive(Clone, Copy, Debug)]
pub struct Waited {
    pub event: u32,
    pub counter: usize,
    /// How many phases it saw ended.
    pub ended: usize,
    /// Its actor had seen as many before.
    pub is_stale: bool,
}

/// One of an actor's queues of asynchronous work. All are places in the trace, and rise.
#[derive(Default)]
pub struct Groups {
    pub commits: Vec<u32>,
    /// Each wait, with the place before which all work is then over.
    pub waits: Vec<(u32, u32)>,
    /// Each time that a phase was made to wait for the work so far.
    pub entrusted: Vec<(u32, PhaseId)>,
}

#[derive(Default)]
pub struct History {
    /// Each event at which it learnt something, with its clock from then on.
    pub clocks: Vec<(u32, ClockId)>,
    pub waits: Vec<Waited>,
    pub queues: [Groups; 3],
    pub fences: Vec<Moment>,
    pub has_ended: bool,
}

#[derive(Default)]
pub struct Order {
    /// Whether the lanes of a warp are taken to run in step, wherever they run the same event.
    pub is_lockstep: bool,
    pub clocks: Vec<u32>,
    /// One for each actor.
    pub histories: Vec<History>,
    pub counters: Vec<Counter>,
    /// The accesses and the uses of accumulators, in an order in which they can happen.
    pub accesses: Vec<Moment>,
    /// The phase that each bulk copy completes on.
    pub credits: FxHashMap<At, PhaseId>,
}

/// Work that is entrusted to more phases than this is taken to end with these only.
const PHASES_TRIED: usize = 8;

impl Counter {
    pub fn ended(&self) -> usize {
        self.phases.len() - 1
    }
}

impl Groups {
    /// The first wait after which the work that started at a place is over.
    pub fn wait_for(&self, start: u32) -> Option<u32> {
        self.waits.get(self.waits.partition_point(|&(_, over)| over <= start)).map(|&(wait, _)| wait)
    }

    pub fn phases_for(&self, start: u32) -> impl Iterator<Item = PhaseId> + '_ {
        let first = self.entrusted.partition_point(|&(event, _)| event < start);
        self.entrusted[first..].iter().take(PHASES_TRIED).map(|&(_, phase)| phase)
    }
}

impl History {
    pub fn queue(&self, queue: Queue) -> &Groups {
        &self.queues[queue as usize]
    }

    pub fn clock(&self) -> ClockId {
        self.clocks.last().map(|&(_, clock)| clock).unwrap_or_default()
    }
}

impl Order {
    pub fn clock(&self, ClockId(start): ClockId) -> &[u32] {
        &self.clocks[start..start + self.histories.len()]
    }

    pub fn phase(&self, id: PhaseId) -> &Phase {
        &self.counters[id.counter].phases[id.number]
    }

    /// Whether an event is over at a moment, in the same thread if it is of the same actor.
    pub fn knows(&self, now: Moment, earlier: At) -> bool {
        self.knows_of_lane(now, earlier, false)
    }

    pub fn knows_of_lane(&self, now: Moment, earlier: At, is_other_lane: bool) -> bool {
        let is_own = now.at.actor == earlier.actor && (self.is_lockstep || !is_other_lane);
        earlier.event < if is_own { now.at.event } else { self.clocks[now.clock.0 + earlier.actor] }
    }

    pub fn knows_ended(&self, now: Moment, id: PhaseId) -> bool {
        let phase = self.phase(id);
        id.number < self.counters[id.counter].ended()
            && (phase.witnesses.iter().any(|&wait| self.knows(now, wait))
                || !phase.has_work && phase.arrivals.iter().all(|&arrival| self.knows(now, arrival)))
    }

    /// Whether an access that started at `start` is over at a moment.
    pub fn is_over(&self, now: Moment, start: At, access: &Access, is_other_lane: bool) -> bool {
        match access.completion {
            Completion::AtOnce => self.knows_of_lane(now, start, is_other_lane),
            Completion::Barrier(_) => {
                self.credits.get(&start).is_some_and(|&phase| self.knows_ended(now, phase))
            }
            Completion::Group(queue) => {
                let groups = self.histories[start.actor].queue(queue);
                let is_known = |event| self.knows_of_lane(now, At { event, ..start }, is_other_lane);
                groups.wait_for(start.event).is_some_and(is_known)
                    || groups.phases_for(start.event).any(|phase| self.knows_ended(now, phase))
            }
        }
    }

    /// The phase that an access completes on, if there is one.
    pub fn phase_of(&self, start: At, access: &Access) -> Option<PhaseId> {
        match access.completion {
            Completion::AtOnce => None,
            Completion::Barrier(_) => self.credits.get(&start).copied(),
            Completion::Group(queue) => {
                self.histories[start.actor].queue(queue).phases_for(start.event).next()
            }
        }
    }
}
