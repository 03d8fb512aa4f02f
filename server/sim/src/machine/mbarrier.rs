//! Barriers in shared memory, and the copies that are on their way to complete on one.

use ir::fault::{Barrier, Count, Misuse};
use ir::{Bulk, Intrinsic, Manner, Mbarrier as Instruction, Ordering, Queue, Space};

use super::Machine;
use super::access::request;
use super::deadlock::Awaited;
use super::queues::Write;
use super::warp::Active;
use crate::code::{Purpose, Step};
use crate::lanes::partition;
use crate::observe::{Agent, Arrival, Gate, Request, Who};
use crate::{Lanes, Operation, Reason};

/// Counts of arrivals stay below this.
const COUNT_LIMIT: u64 = 1 << 20;
/// Past this many, the oldest lands though nobody waits for it.
const MOST_FLIGHTS: usize = 4096;

pub struct Mbarrier {
    init: Who,
    /// How many arrivals the next phase expects.
    count: u32,
    phase: Phase,
}

#[derive(Clone, Copy, Default)]
pub struct Phase {
    /// From 0.
    pub number: u32,
    /// With one more for each lane whose copies are to arrive uncounted.
    arrivals_expected: u32,
    pub arrivals: u32,
    bytes_expected: u64,
    bytes: u64,
    /// The last of each.
    arrival: Option<Who>,
    expectation: Option<Who>,
    copy: Option<Who>,
}

/// The ranks in a multicast's mask, or with none just the block that the pointers point into.
pub fn receivers(blocks: u16) -> impl Iterator<Item = Option<u32>> {
    gpu::lanes(blocks.into()).map(|rank| Some(rank as u32)).chain((blocks == 0).then_some(None))
}

pub struct Flight {
    pub gate: Gate,
    pub who: Who,
    pub cargo: Cargo,
}

pub enum Cargo {
    Bytes(u64, Vec<Write>),
    /// An arrival of each lane, after its `cp.async` copies.
    Arrivals,
}

impl Phase {
    pub fn pending(&self) -> u32 {
        self.arrivals_expected.saturating_sub(self.arrivals)
    }
}

impl Machine<'_> {
    /// Each barrier that these lanes point to, with its lanes. Observers see it as an access.
    pub(super) fn reach_mbarriers(
        &mut self,
        active: &mut Active,
        pointers: &Lanes,
        mask: u32,
        operation: Operation,
        new_count: &Lanes,
    ) -> Result<Vec<(Gate, u32)>, Reason> {
        let is_init = operation == Operation::Store;
        let manner = if is_init { Manner::Plain } else { Manner::Atomic(Ordering::RELAXED) };
        let request = Request {
            mask,
            manner,
            agent: Agent::Barrier,
            purpose: Purpose::Carry,
            ..request(active, operation, 8, pointers)
        };
        self.transfer(active, request, |lane, bits| if is_init { new_count[lane].into() } else { bits })?;
        let found = |(pointer, lanes)| Ok((self.gate_at(active, pointer)?, lanes));
        partition(mask, |lane| pointers[lane]).map(found).collect()
    }

    fn gate_at(&self, active: &Active, pointer: u64) -> Result<Gate, Reason> {
        let (pointer, block) = self.resolve(active.block, pointer)?;
        let region = self.region(active, pointer).filter(|region| region.space == Space::Shared);
        let region = region.ok_or_else(|| Reason::Unknown("an mbarrier must be in shared memory".into()))?;
        Ok(Gate::Memory { block, place: region.place(pointer) })
    }

    pub(super) fn phase(&self, gate: Gate) -> Option<Phase> {
        self.mbarriers.get(&gate).map(|barrier| barrier.phase)
    }

    /// A step that uses an mbarrier is held back until that is initialised. It then shows as a race with
    /// the `init`, or else as a deadlock.
    pub(super) fn lacks_init(&mut self, intrinsic: Intrinsic, step: &Step, active: &Active) -> bool {
        let (pointers, blocks) = match intrinsic {
            Intrinsic::Mbarrier(Instruction::Init | Instruction::Invalidate) => return false,
            Intrinsic::Mbarrier(_) => (active.operand(step, 0), &[0; 32]),
            Intrinsic::Bulk(Bulk::Values(_)) => (active.operand(step, 1), &[0; 32]),
            Intrinsic::Bulk(Bulk::Load(_)) => (active.operand(step, 2), active.operand(step, 4)),
            Intrinsic::Bulk(Bulk::TensorLoad) => (active.operand(step, 2), active.operand(step, 3)),
            _ => return false,
        };
        for ((pointer, blocks), lanes) in partition(active.mask, |lane| (pointers[lane], blocks[lane] as u16))
        {
            for rank in receivers(blocks) {
                let there = rank.map_or(pointer, |rank| self.in_block(active.block, pointer, rank));
                if let Ok(gate @ Gate::Memory { place, .. }) = self.gate_at(active, there)
                    && !self.mbarriers.contains_key(&gate)
                {
                    self.waits.push((active.who(lanes), Awaited::Init(place)));
                    return true;
                }
            }
        }
        false
    }

    /// Gives the lanes whose barrier is past the phase of their parity.
    pub(super) fn test_phase(&mut self, step: &Step, active: &mut Active) -> Result<u32, Reason> {
        let (pointers, parities) = (*active.operand(step, 0), *active.operand(step, 1));
        let mut passed = 0;
        for (gate, lanes) in
            self.reach_mbarriers(active, &pointers, active.mask, Operation::Load, &parities)?
        {
            let Some(phase) = self.phase(gate) else { continue };
            for (is_over, lanes) in
                partition(lanes, |lane| (parities[lane] ^ u64::from(phase.number)) & 1 != 0)
            {
                if is_over {
                    self.events.pass(gate, active.who(lanes));
                    passed |= lanes;
                } else {
                    self.waits.push((active.who(lanes), Awaited::Phase(gate)));
                }
            }
        }
        Ok(passed)
    }

    /// Every instruction for an mbarrier but those that test it.
    pub(super) fn mbarrier(
        &mut self,
        instruction: Instruction,
        step: &Step,
        active: &mut Active,
    ) -> Result<(), Reason> {
        let (pointers, counts) =
            (*active.operand(step, 0), active.operand(step, 1).map(|it| it & 0xffff_ffff));
        let is_store = matches!(instruction, Instruction::Init | Instruction::Invalidate);
        let operation = if is_store { Operation::Store } else { Operation::Atomic };
        let mut tokens = [0; 32];
        self.changes += 1;
        for (gate, lanes) in self.reach_mbarriers(active, &pointers, active.mask, operation, &counts)? {
            let who = active.who(lanes);
            let counts_arrivals = matches!(instruction, Instruction::Init | Instruction::Arrive { .. });
            let is_bad = |&lane: &usize| counts_arrivals && !(1..COUNT_LIMIT).contains(&counts[lane]);
            if let Some(value) = gpu::lanes(lanes).find(is_bad).map(|lane| counts[lane]) {
                self.misuse(
                    who,
                    Misuse::BadOperand { step: self.events.step(who), operand: Count::Arrivals, value },
                );
                return Err(Reason::Misuse);
            }
            let (first, total) = (
                counts[lanes.trailing_zeros() as usize],
                gpu::lanes(lanes).map(|lane| counts[lane]).sum::<u64>(),
            );
            match instruction {
                Instruction::Init => {
                    let phase = Phase { arrivals_expected: first as u32, ..Phase::default() };
                    self.mbarriers.insert(gate, Mbarrier { init: who, count: first as u32, phase });
                    self.events.reset(gate);
                }
                Instruction::Invalidate => drop(self.mbarriers.remove(&gate)),
                Instruction::Arrive { drops, .. } => self.arrive(gate, who, &counts, drops, &mut tokens),
                Instruction::ArriveAfterCopies { is_counted } => {
                    self.make_room(gate);
                    self.tell_of_arrival(gate, who, Arrival::AfterCopies);
                    self.change_phase(gate, |phase| {
                        phase.arrivals_expected += if is_counted { 0 } else { lanes.count_ones() }
                    });
                    self.send(Flight { gate, who, cargo: Cargo::Arrivals });
                }
                Instruction::Expect => {
                    self.make_room(gate);
                    self.change_phase(gate, |phase| {
                        (phase.bytes_expected, phase.expectation) = (phase.bytes_expected + total, Some(who))
                    });
                }
                Instruction::Complete => {
                    self.events.arrive(gate, who, Arrival::OfBytes);
                    self.change_phase(gate, |phase| phase.bytes += total);
                }
                Instruction::Test | Instruction::Wait => {}
            }
        }
        active.give(step, 0, &tokens);
        Ok(())
    }

    /// Lanes arrive one after another, so those of one instruction may fall in different phases.
    fn arrive(&mut self, gate: Gate, who: Who, counts: &Lanes, drops: bool, tokens: &mut Lanes) {
        let mut rest = who.lanes;
        self.has_arrived = true;
        while rest != 0 {
            self.make_room(gate);
            let Some(barrier) = self.mbarriers.get_mut(&gate) else { return };
            let room = barrier.phase.pending();
            let (mut lanes, mut count) = (0, 0);
            for lane in gpu::lanes(rest) {
                (lanes, count) = (lanes | 1 << lane, count + counts[lane] as u32);
                tokens[lane] = barrier.phase.number.into();
                if count >= room {
                    break;
                }
            }
            barrier.count -= if drops { count.min(barrier.count) } else { 0 };
            rest &= !lanes;
            self.tell_of_arrival(gate, Who { lanes, ..who }, Arrival::Plain);
            self.count_arrivals(gate, Who { lanes, ..who }, count);
        }
    }

    fn tell_of_arrival(&mut self, gate: Gate, who: Who, arrival: Arrival) {
        if !self.events.arrive(gate, who, arrival) {
            self.extra_arrival(gate, who);
        }
    }

    fn extra_arrival(&mut self, gate: Gate, who: Who) {
        if let Some(misuse) = self.wrong_arrivals(gate, who.lanes.count_ones().into(), Some(who), None) {
            self.misuse(who, misuse);
        }
    }

    /// `surplus` is negative where arrivals are missing.
    pub(super) fn wrong_arrivals(
        &self,
        gate: Gate,
        surplus: i64,
        extra: Option<Who>,
        wait: Option<Who>,
    ) -> Option<Misuse> {
        let (Gate::Memory { place, .. }, barrier) = (gate, self.mbarriers.get(&gate)?) else { return None };
        let step = |who| self.events.step(who);
        Some(Misuse::Arrivals {
            barrier: Barrier::Object(place),
            expected: barrier.count,
            arrived: (i64::from(barrier.count) + surplus).max(0) as u32,
            init: Some(step(barrier.init)),
            arrivals: barrier.phase.arrival.into_iter().chain(extra).map(step).collect(),
            wait: wait.map(step),
        })
    }

    pub(super) fn wrong_bytes(&self, gate: Gate, phase: Phase, wait: Option<Who>) -> Option<Misuse> {
        let Gate::Memory { place, .. } = gate else { return None };
        let step = |who| self.events.step(who);
        Some(Misuse::Bytes {
            barrier: place,
            expected: phase.bytes_expected,
            copied: phase.bytes,
            expects: phase.expectation.map(step).into_iter().collect(),
            copies: phase.copy.map(step).into_iter().collect(),
            wait: wait.map(step),
        })
    }

    fn count_arrivals(&mut self, gate: Gate, who: Who, count: u32) {
        if self.mbarriers.get(&gate).is_some_and(|it| count > it.phase.pending()) {
            self.extra_arrival(gate, who);
        }
        self.change_phase(gate, |phase| {
            (phase.arrivals, phase.arrival) = (phase.arrivals_expected.min(phase.arrivals + count), Some(who))
        });
    }

    /// A phase that only waits for bytes takes no more arrivals, so its copies can land no later.
    fn make_room(&mut self, gate: Gate) {
        if self.mbarriers.get(&gate).is_some_and(|it| it.phase.pending() == 0) {
            self.land_on(gate);
        }
    }

    /// Ends the phase if that leaves nothing pending.
    fn change_phase(&mut self, gate: Gate, change: impl FnOnce(&mut Phase)) {
        let Some(barrier) = self.mbarriers.get_mut(&gate) else { return };
        change(&mut barrier.phase);
        let mut ended = barrier.phase;
        if ended.pending() > 0 || ended.bytes != ended.bytes_expected {
            return;
        }
        let number = ended.number.wrapping_add(1);
        barrier.phase = Phase { number, arrivals_expected: barrier.count, ..Phase::default() };
        self.events.complete(gate);

        // What was started in this phase might as well have landed in it.
        let mut late = None;
        for flight in self.flights.iter().filter(|flight| flight.gate == gate) {
            match flight.cargo {
                Cargo::Bytes(bytes, _) => (ended.bytes, ended.copy) = (ended.bytes + bytes, Some(flight.who)),
                Cargo::Arrivals => late = Some(flight.who),
            }
        }
        self.check_bytes(gate, ended);
        late.into_iter().for_each(|who| self.extra_arrival(gate, who));
    }

    fn check_bytes(&mut self, gate: Gate, phase: Phase) {
        if phase.bytes > phase.bytes_expected
            && let Some((who, misuse)) =
                phase.expectation.or(phase.copy).zip(self.wrong_bytes(gate, phase, None))
        {
            self.misuse(who, misuse);
        }
    }

    pub(super) fn send(&mut self, flight: Flight) {
        self.flights.push(flight);
        if self.flights.len() > MOST_FLIGHTS {
            self.land_on(self.flights[0].gate);
        }
    }

    /// Lands the oldest copies that somebody waits for, or else the oldest. Tells whether there were any.
    pub(super) fn land_next(&mut self) -> bool {
        let is_awaited =
            |flight: &&Flight| self.waits.iter().any(|&(_, awaited)| awaited == Awaited::Phase(flight.gate));
        let next = self.flights.iter().find(is_awaited).or(self.flights.first()).map(|flight| flight.gate);
        next.inspect(|&gate| self.land_on(gate)).is_some()
    }

    fn land_on(&mut self, gate: Gate) {
        while let Some(at) = self.flights.iter().position(|flight| flight.gate == gate) {
            let Flight { who, cargo, .. } = self.flights.remove(at);
            self.changes += 1;
            match cargo {
                Cargo::Bytes(bytes, writes) => {
                    writes.iter().for_each(|write| self.land(write));
                    self.change_phase(gate, |phase| {
                        (phase.bytes, phase.copy) = (phase.bytes + bytes, Some(who))
                    });
                }
                Cargo::Arrivals => {
                    self.land_groups(Queue::Copies, who.warp, who.lanes, &[u32::MAX; 32]);
                    self.count_arrivals(gate, who, who.lanes.count_ones());
                }
            }
        }
    }

    /// When every thread has ended.
    pub(super) fn land_all(&mut self) {
        while let Some(&Flight { gate, .. }) = self.flights.first() {
            self.land_on(gate);
            self.phase(gate).into_iter().for_each(|phase| self.check_bytes(gate, phase));
        }
        for warp in 0..self.work.len() as u32 {
            self.land_groups(Queue::Bulk, warp, u32::MAX, &[u32::MAX; 32]);
        }
    }
}
