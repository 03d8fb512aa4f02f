//! Says why a barrier's counts do not add up, or why nothing can go on.

use ir::fault::{Misuse, Step, Waiter};

use super::{Ending, Matcher};
use crate::pipeline::events::{Completion, Gate, Kind};
use crate::pipeline::order::PhaseId;
use crate::pipeline::scene::At;

/// The barrier that an event needs.
fn gate_of(kind: Kind) -> Option<Gate> {
    match kind {
        Kind::Arrive { gate, .. } | Kind::Wait { gate, .. } => Some(gate),
        Kind::Entrust { barrier, .. } | Kind::Expect { barrier, .. } | Kind::Complete { barrier, .. } => {
            Some(Gate::Object(barrier))
        }
        Kind::Access(access) => match access.completion {
            Completion::Barrier(barrier) => Some(Gate::Object(barrier)),
            Completion::AtOnce | Completion::Group(_) => None,
        },
        _ => None,
    }
}

impl Matcher<'_> {
    /// One for each instruction.
    fn steps(&self, all: &[At]) -> Vec<Step> {
        let mut kept: Vec<At> = Vec::new();
        for &at in all {
            let is_new = kept.iter().all(|&other| self.scene.event(other).inst != self.scene.event(at).inst);
            kept.extend(is_new.then_some(at));
        }
        kept.into_iter().map(|at| self.scene.step(at)).collect()
    }

    /// An actor's events from where it is.
    fn ahead(&self, actor: usize) -> impl Iterator<Item = At> + '_ {
        self.scene.actors[actor].events[self.cursors[actor]..].iter().map(move |&event| At { actor, event })
    }

    fn is_on(&self, at: At, counter: usize) -> bool {
        let gate = gate_of(self.scene.event(at).kind);
        gate == Some(self.order.counters[counter].gate)
            && gate.and_then(|gate| self.counter(at.actor, gate)) == Some(counter)
    }

    /// Each actor's next arrival at a barrier, where it has one to come.
    fn arrivals_to_come(&self, counter: usize) -> impl Iterator<Item = At> + '_ {
        let arrives = move |&at: &At| {
            matches!(self.scene.event(at).kind, Kind::Arrive { .. }) && self.is_on(at, counter)
        };
        (0..self.cursors.len()).filter_map(move |actor| self.ahead(actor).find(arrives))
    }

    /// A wait that a phase has ended or may end.
    fn wait_on(&self, id: PhaseId) -> Option<At> {
        let waits =
            |&at: &At| matches!(self.scene.event(at).kind, Kind::Wait { .. }) && self.is_on(at, id.counter);
        let to_come = || (0..self.cursors.len()).find_map(|actor| self.ahead(actor).find(waits));
        self.order.phase(id).witnesses.first().copied().or_else(to_come)
    }

    fn arrivals(&self, id: PhaseId, arrived: u32, arrivals: &[At], wait: At) -> Misuse {
        let counter = &self.order.counters[id.counter];
        Misuse::Arrivals {
            barrier: self.scene.barrier(counter.gate),
            expected: self.order.phase(id).expected,
            arrived,
            init: counter.init.map(|init| self.scene.step(init)),
            arrivals: self.steps(arrivals),
            wait: Some(self.scene.step(wait)),
        }
    }

    /// An arrival at `at`, of `count` for each thread, is one too many for a phase. None if nobody waits.
    pub(super) fn too_many_arrivals(&self, at: At, id: PhaseId, count: u32) -> Option<Misuse> {
        let (phase, event) = (self.order.phase(id), self.scene.event(at));
        let is_left_over = |&actor: &usize| !phase.arrivals.contains(&At { actor, ..at });
        let left_over = self.scene.actors_in(self.scene.actors[at.actor].block).filter(is_left_over);
        let threads: u32 = left_over.map(|actor| self.scene.lanes(actor, event.threads).count_ones()).sum();
        let arrived =
            phase.arrived.saturating_add(threads.saturating_mul(count)).max(phase.expected.saturating_add(1));
        Some(self.arrivals(id, arrived, &[&phase.arrivals[..], &[at]].concat(), self.wait_on(id)?))
    }

    fn bytes(&self, id: PhaseId, extra: &[At]) -> Option<Misuse> {
        let (Gate::Object(barrier), phase) = (self.order.counters[id.counter].gate, self.order.phase(id))
        else {
            return None;
        };
        let size = |&at: &At| {
            let event = self.scene.event(at);
            let bytes = self.scene.trace(at.actor).bytes(event.access()?.extent)?;
            Some(bytes * u64::from(self.scene.lanes(at.actor, event.threads).count_ones()))
        };
        Some(Misuse::Bytes {
            barrier: self.scene.kernel.layout.place(barrier.into()),
            expected: phase.expected_bytes,
            copied: phase.copied_bytes + extra.iter().map(size).sum::<Option<u64>>()?,
            expects: self.steps(&phase.expects),
            copies: self.steps(&[&phase.copies[..], extra].concat()),
            wait: Some(self.scene.step(self.wait_on(id)?)),
        })
    }

    /// Whether a copy comes after its phase has had all that it expected, so that it falls into `id`.
    pub(super) fn too_many_bytes(&self, at: At, id: PhaseId) -> Option<Misuse> {
        let last = PhaseId { number: id.number.checked_sub(1)?, ..id };
        let (before, open) = (self.order.phase(last), self.order.phase(id));
        let follows_own =
            before.copies.last().or(before.arrivals.last()).is_some_and(|other| other.actor == at.actor);
        let is_unannounced = open.expects.is_empty() && open.arrivals.is_empty() && before.has_work;
        if !follows_own || !is_unannounced || self.order.knows_ended(self.moment(at), last) {
            return None;
        }
        let on_barrier = self.ahead(at.actor).filter(|&later| self.is_on(later, id.counter));
        let copies: Vec<At> =
            on_barrier.take_while(|&later| self.scene.event(later).access().is_some()).collect();
        self.bytes(last, &copies)
    }

    pub(super) fn stall(&self) -> Ending {
        let stuck: Vec<At> = (0..self.cursors.len()).filter_map(|actor| self.position(actor)).collect();
        let kind = |at: At| self.scene.event(at).kind;
        if stuck.is_empty() {
            return Ending::Finished;
        }
        if stuck.iter().any(|&at| kind(at) == Kind::Stop) {
            return Ending::Stopped;
        }
        // One for each place and barrier.
        let mut waiting: Vec<(At, Gate)> = Vec::new();
        for (at, gate) in stuck.iter().filter_map(|&at| Some((at, gate_of(kind(at))?))) {
            let is_same = |&(other, own): &(At, Gate)| {
                own == gate && self.scene.event(other).inst == self.scene.event(at).inst
            };
            waiting.extend((!waiting.iter().any(is_same)).then_some((at, gate)));
        }
        let first = |explain: fn(&Self, At, Gate) -> Option<Misuse>| {
            waiting.iter().find_map(|&(at, gate)| explain(self, at, gate))
        };
        if let Some(misuse) = first(Self::never_initialised).or_else(|| first(Self::wrong_bytes)) {
            return Ending::Misuse(misuse);
        }
        if let Some(&at) = stuck.iter().find(|&&at| matches!(kind(at), Kind::Wait { polls: true, .. })) {
            return Ending::Polling(at);
        }
        if waiting.is_empty() {
            return Ending::Polling(stuck[0]);
        }
        Ending::Misuse(first(Self::too_few_arrivals).unwrap_or_else(|| self.deadlock(waiting)))
    }

    fn never_initialised(&self, at: At, gate: Gate) -> Option<Misuse> {
        let Gate::Object(address) = gate else { return None };
        if self.counter(at.actor, gate).is_some() {
            return None;
        }
        let is_init =
            |&at: &At| matches!(self.scene.event(at).kind, Kind::Init { barrier, .. } if barrier == address);
        let init = (0..self.cursors.len()).find_map(|actor| self.ahead(actor).find(is_init));
        Some(Misuse::Uninitialized {
            barrier: self.scene.kernel.layout.place(address.into()),
            user: self.scene.step(at),
            init: init.map(|init| self.scene.step(init)),
        })
    }

    /// Bytes that a stuck thread of another actor is still to bring are not missing.
    fn wrong_bytes(&self, at: At, gate: Gate) -> Option<Misuse> {
        let counter = self.counter(at.actor, gate)?;
        let id = PhaseId { counter, number: self.order.counters[counter].ended() };
        let phase = self.order.phase(id);
        let will_copy = |actor: usize| {
            let next = self.ahead(actor).find(|&later| self.is_on(later, counter));
            phase.copies.iter().all(|copy| copy.actor != actor)
                && next.is_some_and(|later| self.scene.event(later).access().is_some())
        };
        let is_wrong = phase.copied_bytes > phase.expected_bytes
            || phase.copied_bytes < phase.expected_bytes && !(0..self.cursors.len()).any(will_copy);
        (phase.arrived == phase.expected && is_wrong).then(|| self.bytes(id, &[]))?
    }

    /// All who ever arrive at a barrier have, and they are not enough.
    fn too_few_arrivals(&self, at: At, gate: Gate) -> Option<Misuse> {
        let counter =
            self.counter(at.actor, gate).filter(|_| matches!(gate, Gate::Object(_) | Gate::Numbered(_)))?;
        let id = PhaseId { counter, number: self.order.counters[counter].ended() };
        let phase = self.order.phase(id);
        let has_arrived = |later: At| phase.arrivals.iter().any(|arrival| arrival.actor == later.actor);
        let is_short =
            (1..phase.expected).contains(&phase.arrived) && self.arrivals_to_come(counter).all(has_arrived);
        is_short.then(|| self.arrivals(id, phase.arrived, &phase.arrivals, at))
    }

    fn deadlock(&self, mut waiting: Vec<(At, Gate)>) -> Misuse {
        // A wait that nothing will ever arrive for is the cause of the others.
        waiting.sort_by_cached_key(|&(at, gate)| {
            let has_hope =
                self.counter(at.actor, gate).is_some_and(|own| self.arrivals_to_come(own).next().is_some());
            (has_hope, !matches!(gate, Gate::Object(_)), at.event)
        });
        let waiter = |(at, gate): (At, Gate)| {
            let ended = self.counter(at.actor, gate).map_or(0, |own| self.order.counters[own].ended() as u32);
            let phase = match self.scene.event(at).kind {
                Kind::Wait { gate: Gate::Object(_), parity, .. } => {
                    Some((parity.unwrap_or(ended % 2), ended))
                }
                _ => None,
            };
            Waiter { step: self.scene.step(at), barrier: self.scene.barrier(gate), phase }
        };
        Misuse::Deadlock(waiting.into_iter().map(waiter).collect())
    }
}
