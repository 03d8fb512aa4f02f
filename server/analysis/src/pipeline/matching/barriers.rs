//! What arrivals, bytes and waits do to a barrier. Each gives false if its actor must wait.

use ir::fault::{Count, Misuse};
use ir::{LIBRARY_BARRIERS, Queue};

use super::{Matcher, join};
use crate::pipeline::events::{Access, Gate, Kind};
use crate::pipeline::layout;
use crate::pipeline::order::{ClockId, Counter, Phase, PhaseId, Waited};
use crate::pipeline::scene::At;

const NUMBERED_BARRIERS: u32 = 16;
const MOST_ARRIVALS: u32 = (1 << 20) - 1;

impl Matcher<'_> {
    fn key(&self, actor: usize, gate: Gate) -> (usize, Gate) {
        match gate {
            Gate::Object(address) => (layout::rank(address.into()), gate),
            Gate::Numbered(_) | Gate::Block(_) => (self.scene.actors[actor].block, gate),
            Gate::Cluster | Gate::Grid => (0, gate),
        }
    }

    /// None for an mbarrier that has not been initialised, and another that nobody has arrived at.
    pub(super) fn counter(&self, actor: usize, gate: Gate) -> Option<usize> {
        self.counters.get(&self.key(actor, gate)).copied()
    }

    fn add_counter(&mut self, actor: usize, gate: Gate, init: Option<At>, expected: u32) -> usize {
        let (key, phases) = (self.key(actor, gate), vec![Phase { expected, ..Phase::default() }]);
        self.order.counters.push(Counter { gate, block: key.0, init, expected, phases });
        self.counters.insert(key, self.order.counters.len() - 1);
        self.order.counters.len() - 1
    }

    fn open(&self, counter: usize) -> PhaseId {
        PhaseId { counter, number: self.order.counters[counter].ended() }
    }

    fn phase(&mut self, id: PhaseId) -> &mut Phase {
        &mut self.order.counters[id.counter].phases[id.number]
    }

    fn threads(&self, at: At) -> u32 {
        self.scene.lanes(at.actor, self.scene.event(at).threads).count_ones()
    }

    fn refuse(&mut self, at: At, operand: Count, value: u32) {
        self.misuse = Some(Misuse::BadOperand { step: self.scene.step(at), operand, value: value.into() });
    }

    pub(super) fn initialise(&mut self, at: At, barrier: u32, count: u32) {
        if !(1..=MOST_ARRIVALS).contains(&count) {
            self.refuse(at, Count::Arrivals, count);
        }
        self.add_counter(at.actor, Gate::Object(barrier), Some(at), count);
    }

    /// The phase that an mbarrier is in, if it has been initialised.
    fn use_object(&mut self, at: At, barrier: u32) -> Option<PhaseId> {
        let counter = self.counter(at.actor, Gate::Object(barrier))?;
        let init = self.order.counters[counter].init?;
        if !self.order.knows(self.moment(at), init) {
            self.misuse = Some(Misuse::Uninitialized {
                barrier: self.scene.kernel.layout.place(barrier.into()),
                user: self.scene.step(at),
                init: Some(self.scene.step(init)),
            });
        }
        Some(self.open(counter))
    }

    /// Whoever sees the phase end learns what an actor knows, and that it has come this far.
    fn publish(&mut self, at: At, id: PhaseId) {
        let (width, ClockId(start)) = (self.cursors.len(), self.moment(at).clock);
        let phase = &mut self.order.counters[id.counter].phases[id.number];
        phase.clock.resize(width, 0);
        join(&mut phase.clock, &self.order.clocks[start..]);
        phase.clock[at.actor] = phase.clock[at.actor].max(at.event + 1);
        self.steps += width as u64 / 32;
    }

    fn release(&mut self, at: At, id: PhaseId, count: u32) {
        self.publish(at, id);
        let phase = self.phase(id);
        phase.arrived = phase.arrived.saturating_add(count);
        phase.arrivals.push(at);
        self.arrived_in.insert((at.actor, id.counter), id.number);
    }

    pub(super) fn end_phase(&mut self, counter: usize) {
        let counter = &mut self.order.counters[counter];
        counter.phases.push(Phase { expected: counter.expected, ..Phase::default() });
    }

    fn end_if_complete(&mut self, id: PhaseId) {
        let phase = self.order.phase(id);
        if phase.arrived == phase.expected
            && phase.expected_bytes == phase.copied_bytes
            && !phase.has_unsized_copy
        {
            self.end_phase(id.counter);
        }
    }

    /// With nothing else left to happen, the oldest phase that waits for a copy of unknown size ends.
    pub(super) fn land_unsized_copy(&mut self) -> bool {
        let counters = &self.order.counters;
        self.awaiting_bytes.retain(|id| id.number == counters[id.counter].ended());
        // Once a thread has stopped, a copy that is still missing may be held up by nothing else.
        let has_stopped = (0..self.cursors.len())
            .any(|actor| self.position(actor).is_some_and(|at| self.scene.event(at).kind == Kind::Stop));
        let can_end = |&id: &PhaseId| {
            let copies = |number| self.order.phase(PhaseId { number, ..id }).copies.len();
            let lacks_copy = id.number > 0 && copies(id.number) < copies(id.number - 1);
            self.order.phase(id).has_unsized_copy && !(has_stopped && lacks_copy)
        };
        let oldest = self.awaiting_bytes.iter().copied().find(can_end);
        oldest.inspect(|id| self.end_phase(id.counter)).is_some()
    }

    /// The phase before `id`, if an actor that had no part in it arrives without knowing that it has
    /// ended. In another run it would arrive in that one, so the barrier counts too few.
    fn overtaken(&self, at: At, id: PhaseId) -> Option<PhaseId> {
        let last = PhaseId { number: id.number.checked_sub(1)?, ..id };
        let had_part =
            self.arrived_in.get(&(at.actor, id.counter)).is_some_and(|&number| number >= last.number);
        if had_part || self.order.knows_ended(self.moment(at), last) {
            return None;
        }
        // Where another actor has run a whole round ahead, a wait is missing and the count may be right.
        let arrivals = &self.order.phase(last).arrivals;
        let repeats =
            |(place, own): (usize, &At)| arrivals[..place].iter().any(|other| other.actor == own.actor);
        (!arrivals.iter().enumerate().any(repeats)).then_some(last)
    }

    pub(super) fn arrive(&mut self, at: At, barrier: u32, count: u32, drops: bool) -> bool {
        let Some(id) = self.use_object(at, barrier) else { return false };
        let (phase, total) = (self.order.phase(id), count.saturating_mul(self.threads(at)));
        if phase.arrived == phase.expected {
            return false;
        }
        let crowded = self.overtaken(at, id).or((total > phase.expected - phase.arrived).then_some(id));
        if let Some(misuse) = crowded.and_then(|crowded| self.too_many_arrivals(at, crowded, count)) {
            self.misuse.get_or_insert(misuse);
            return false;
        }
        self.release(at, id, total);
        if drops {
            let expected = &mut self.order.counters[id.counter].expected;
            *expected = expected.saturating_sub(total);
        }
        let phase = self.phase(id);
        phase.arrived = phase.arrived.min(phase.expected);
        if phase.arrived == phase.expected {
            self.awaiting_bytes.push_back(id);
        }
        self.end_if_complete(id);
        true
    }

    /// A numbered barrier counts a whole warp, however many of its lanes are there.
    pub(super) fn arrive_by_warp(&mut self, at: At, id: u32, count: u32) -> bool {
        let Some(team) = self.gather(at, 32) else { return false };
        let most =
            self.scene.values.threads * (1 + usize::from(self.scene.kernel.plan.arrives_without_waiting));
        if (NUMBERED_BARRIERS..LIBRARY_BARRIERS).contains(&id) {
            self.refuse(at, Count::BarrierId, id);
        } else if count == 0 || !count.is_multiple_of(32) || count as usize > most {
            self.refuse(at, Count::Threads, count);
        }
        let gate = Gate::Numbered(id);
        let counter =
            self.counter(at.actor, gate).unwrap_or_else(|| self.add_counter(at.actor, gate, None, count));
        let id = self.open(counter);
        if self.phase(id).arrived == 0 {
            self.phase(id).expected = count;
        }
        let phase = self.order.phase(id);
        if let Some(&other) = phase.arrivals.first().filter(|_| phase.expected != count) {
            let uses = [(self.scene.step(at), count), (self.scene.step(other), phase.expected)];
            self.misuse.get_or_insert(Misuse::CountsDiffer { barrier: self.scene.barrier(gate), uses });
        } else if let Some(misuse) =
            self.overtaken(at, id).and_then(|last| self.too_many_arrivals(at, last, 1))
        {
            self.misuse.get_or_insert(misuse);
        }
        for &actor in &team {
            self.release(At { actor, ..at }, id, if actor == at.actor { 32 } else { 0 });
        }
        self.pass_with(&team, at);
        self.end_if_complete(id);
        true
    }

    pub(super) fn arrive_with_all(&mut self, at: At, gate: Gate) -> bool {
        if let Gate::Block(id @ NUMBERED_BARRIERS..LIBRARY_BARRIERS) = gate {
            self.refuse(at, Count::BarrierId, id);
        }
        let blocks = if matches!(gate, Gate::Block(_)) { 1 } else { self.scene.traces.len() };
        let everyone = (blocks * self.scene.values.threads) as u32;
        let counter =
            self.counter(at.actor, gate).unwrap_or_else(|| self.add_counter(at.actor, gate, None, everyone));
        self.end_if_all_came(counter);
        let id = self.open(counter);
        let is_first = self.arrived_in.get(&(at.actor, counter)) != Some(&id.number);
        if is_first {
            self.release(at, id, self.threads(at));
        }
        is_first
    }

    /// A barrier for all does not wait for threads that have ended.
    fn end_if_all_came(&mut self, counter: usize) {
        let (id, &Counter { gate, block, .. }) = (self.open(counter), &self.order.counters[counter]);
        let ended = if matches!(gate, Gate::Block(_)) { self.ended[block] } else { self.ended.iter().sum() };
        let phase = self.order.phase(id);
        if phase.arrived == 0 || phase.arrived + ended < phase.expected {
            return;
        }
        let is_absent = |&actor: &usize| self.arrived_in.get(&(actor, counter)) != Some(&id.number);
        let absent: Vec<usize> = self.party(block, gate).filter(is_absent).collect();
        if absent.iter().all(|&actor| self.order.histories[actor].has_ended) {
            for actor in absent {
                let event = self.scene.actors[actor].events.last().copied().unwrap_or(0);
                self.release(At { actor, event }, id, 0);
            }
            self.end_phase(counter);
        }
    }

    pub(super) fn entrust(&mut self, at: At, barrier: u32, queue: Queue) -> bool {
        let Some(id) = self.use_object(at, barrier) else { return false };
        let phase = self.phase(id);
        if phase.arrived == phase.expected {
            return false;
        }
        phase.has_work = true;
        self.order.histories[at.actor].queues[queue as usize].entrusted.push((at.event, id));
        true
    }

    pub(super) fn count_bytes(&mut self, at: At, barrier: u32, bytes: u32, is_expected: bool) -> bool {
        let Some(id) = self.use_object(at, barrier) else { return false };
        let bytes = u64::from(bytes) * u64::from(self.threads(at));
        let phase = self.phase(id);
        if !is_expected {
            phase.copied_bytes += bytes;
            phase.copies.push(at);
        } else if phase.arrived == phase.expected {
            return false;
        } else {
            phase.expected_bytes += bytes;
            phase.expects.push(at);
        }
        self.end_if_complete(id);
        true
    }

    /// A bulk copy starts. Its bytes are counted at once, but only a wait shows that they have landed.
    pub(super) fn credit(&mut self, at: At, barrier: u32, access: &Access) -> bool {
        let Some(id) = self.use_object(at, barrier) else { return false };
        self.order.credits.insert(at, id);
        self.phase(id).has_work = true;
        if !access.action.writes() {
            return true;
        }
        if let Some(misuse) = self.too_many_bytes(at, id) {
            self.misuse.get_or_insert(misuse);
        }
        // The phase cannot end before the copy has started.
        self.publish(at, id);
        let (bytes, threads) = (self.scene.trace(at.actor).bytes(access.extent), self.threads(at));
        let phase = self.phase(id);
        phase.copied_bytes += bytes.unwrap_or(0) * u64::from(threads);
        phase.has_unsized_copy |= bytes.is_none();
        phase.copies.push(at);
        self.end_if_complete(id);
        true
    }

    /// How many phases must have ended before a wait passes.
    pub(super) fn awaited(&self, at: At, counter: usize, parity: Option<u32>) -> usize {
        let Some(parity) = parity else {
            return self.arrived_in.get(&(at.actor, counter)).map_or(0, |number| number + 1);
        };
        let (now, seen) = (self.moment(at), self.seen.get(&(at.actor, counter)).copied().unwrap_or(0));
        let mut unseen = seen..self.order.counters[counter].ended();
        let known = unseen.rfind(|&number| self.order.knows_ended(now, PhaseId { counter, number }));
        let known = known.map_or(seen, |number| number + 1);
        known + usize::from(known % 2 == parity as usize)
    }

    pub(super) fn wait(&mut self, at: At, gate: Gate, parity: Option<u32>) -> bool {
        let counter = match gate {
            Gate::Object(barrier) => self.use_object(at, barrier).map(|id| id.counter),
            _ => self.counter(at.actor, gate),
        };
        let Some(counter) = counter else { return false };
        let is_for_all = !matches!(gate, Gate::Object(_) | Gate::Numbered(_));
        let ended = self.awaited(at, counter, parity);
        if is_for_all && ended > self.order.counters[counter].ended() {
            self.end_if_all_came(counter);
        }
        if ended > self.order.counters[counter].ended() {
            return false;
        }
        let is_stale = self.seen.insert((at.actor, counter), ended).unwrap_or(0) >= ended;
        if !is_for_all {
            self.order.histories[at.actor].waits.push(Waited { event: at.event, counter, ended, is_stale });
        }
        if !is_stale {
            self.acquire(at, PhaseId { counter, number: ended - 1 });
        }
        true
    }

    fn acquire(&mut self, at: At, id: PhaseId) {
        let (start, ClockId(own)) = (self.order.clocks.len(), self.moment(at).clock);
        self.order.clocks.extend_from_within(own..own + self.cursors.len());
        let phase = &mut self.order.counters[id.counter].phases[id.number];
        join(&mut self.order.clocks[start..], &phase.clock);
        phase.witnesses.push(at);
        self.order.histories[at.actor].clocks.push((at.event, ClockId(start)));
    }
}
