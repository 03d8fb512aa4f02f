//! Follows the registers that a `wgmma` writes, which nothing else may touch until a wait.
//!
//! The product is computed at once, and its results are marked. The place that a result is first stored
//! to is its *home*. Until the wait, a marked value may only go back to its home or into another
//! `wgmma`. Ordinary writes are marked too, until a `wgmma.fence`.

use ir::fault::{Action as Does, Cause, Fault, Race, Use};
use ir::{Intrinsic, Queue, Space};
use rustc_hash::FxHashMap;

use super::Machine;
use super::warp::Active;
use crate::code::{Action, Formula, Slot, Step};
use crate::memory;
use crate::observe::Who;

/// No thread has more registers, so a longer copy is not of accumulators.
const MOST_BYTES: u64 = 1024;

/// The lanes of a warp do the same here, so the first speaks for all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Slot(usize, Slot),
    Local(u64),
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Settled,
    InFlight {
        product: Who,
        group: u32,
    },
    Written(Who),
}

#[derive(Clone, Copy, Default)]
struct Mark {
    state: State,
    /// Where the value was loaded from.
    home: Option<Place>,
}

#[derive(Default)]
pub struct Marks {
    places: FxHashMap<Place, Mark>,
    has_fenced: bool,
    /// The last wait: its place, the groups that were committed, and how many of them it let be pending.
    wait: Option<(Who, u32, u32)>,
}

impl Marks {
    fn of(&self, place: Place) -> Mark {
        self.places.get(&place).copied().unwrap_or(Mark { state: State::Settled, home: Some(place) })
    }

    /// Gives the state of a value that the store disturbs.
    fn store(&mut self, place: Place, value: Mark, who: Who) -> State {
        let (state, disturbed) = match (value.state, value.home) {
            (_, Some(home)) if home == place => return State::Settled,
            (State::InFlight { .. }, None) => (value.state, State::Settled),
            (State::InFlight { .. }, Some(_)) => (State::Written(who), value.state),
            _ => (State::Written(who), self.of(place).state),
        };
        self.places.insert(place, Mark { state, home: Some(place) });
        disturbed
    }

    fn settle(&mut self, is_over: impl Fn(State) -> bool) {
        self.places
            .values_mut()
            .filter(|mark| is_over(mark.state))
            .for_each(|mark| mark.state = State::Settled);
    }
}

impl Machine<'_> {
    /// Before each step of a kernel that has a `wgmma`.
    pub(super) fn trace_accumulators(&mut self, step: &Step, active: &Active) {
        let (who, work) = (active.who(active.mask), &mut self.work[active.warp as usize]);
        let committed = work.queues[Queue::Wgmma as usize].committed[who.lane()];
        let (marks, slot) = (&mut work.accumulators, |slot: Slot| Place::Slot(active.frame, slot));
        let is_local = |at| memory::space_of(active.uniform(step, at)) == Some(Space::Local);
        let local = |at, offset: u64| Place::Local(active.uniform(step, at).wrapping_add(offset));
        let size = u64::from(step.ty.size());
        let is_in_flight = |&from: &Slot| matches!(marks.of(slot(from)).state, State::InFlight { .. });
        let is_overwrite = matches!(step.action, Action::Write { .. } | Action::Store { .. })
            && !step.from[1..].iter().any(is_in_flight);
        let (mut used, mut unfenced) = (None, None);
        let mut touch = |state| {
            used = if let State::InFlight { product, group } = state { Some((product, group)) } else { used }
        };
        let mut given = Some(Mark::default());
        match step.action {
            Action::Compute(Formula::Same | Formula::Bitcast | Formula::Convert(_)) | Action::Read { .. } => {
                given = step.from.first().map(|&from| marks.of(slot(from)))
            }
            Action::Write { .. } => touch(marks.store(slot(step.from[0]), marks.of(slot(step.from[1])), who)),
            Action::Load { .. } if is_local(0) => {
                for (&to, part) in step.to.iter().zip(0..) {
                    marks.places.insert(slot(to), marks.of(local(0, part * size)));
                }
                given = None;
            }
            Action::Store { .. } if is_local(0) => {
                for (&from, part) in step.from[1..].iter().zip(0..) {
                    touch(marks.store(local(0, part * size), marks.of(slot(from)), who));
                }
            }
            Action::Copy { .. } | Action::Fill { .. } => {
                for offset in (0..active.uniform(step, 2).min(MOST_BYTES)).step_by(4) {
                    touch(marks.of(local(1, offset)).state);
                    if is_local(0) {
                        touch(marks.store(local(0, offset), Mark::default(), who));
                    }
                }
            }
            Action::Intrinsic(Intrinsic::Wgmma(wgmma)) => {
                let (inputs, sums) =
                    step.from.split_at(step.from.len().min(if wgmma.has_a_in_registers { 6 } else { 3 }));
                let sums = &sums[..sums.len().min(step.to.len())];
                inputs.iter().for_each(|&from| touch(marks.of(slot(from)).state));
                let write = sums.iter().find_map(|&from| match marks.of(slot(from)).state {
                    State::Written(who) => Some(who),
                    State::Settled | State::InFlight { .. } => None,
                });
                unfenced = if marks.has_fenced {
                    write.map(|write| (write, Does::Write))
                } else {
                    Some((who, Does::Product))
                };
                given = Some(Mark { state: State::InFlight { product: who, group: committed }, home: None });
            }
            _ => step.from.iter().for_each(|&from| touch(marks.of(slot(from)).state)),
        }
        if let Some(mark) = given {
            marks.places.extend(step.to.iter().map(|&to| (slot(to), mark)));
        }
        if let Some((product, group)) = used {
            let cause = match marks.wait {
                Some((wait, groups, allowed)) if groups > group => {
                    Cause::LaxWait { wait: self.events.step(wait), allowed, needed: groups - group - 1 }
                }
                Some((wait, ..)) if committed <= group => Cause::Uncommitted { wait: self.events.step(wait) },
                _ => Cause::NoWait { barrier: None },
            };
            let action = if matches!(step.action, Action::Fill { .. }) || is_overwrite {
                Does::Write
            } else {
                Does::Read
            };
            self.race_in_registers((product, Does::Product), (who, action), cause);
        }
        if let Some(first) = unfenced {
            self.race_in_registers(first, (who, Does::Product), Cause::NoWgmmaFence);
        }
    }

    fn race_in_registers(&mut self, first: (Who, Does), second: (Who, Does), cause: Cause) {
        let use_of = |(who, action)| Use { step: self.events.step(who), action };
        let race = Race { place: None, first: use_of(first), second: use_of(second), cause };
        self.events.fault(second.0, Fault::Race(Box::new(race)));
    }

    pub(super) fn fence_accumulators(&mut self, who: Who) {
        let marks = &mut self.work[who.warp as usize].accumulators;
        marks.has_fenced = true;
        marks.settle(|state| matches!(state, State::Written(_)));
        self.events.warp_barrier(who.warp, who.lanes);
    }

    pub(super) fn finish_accumulators(&mut self, wait: Who, may_be_pending: u32) {
        let work = &mut self.work[wait.warp as usize];
        let committed = work.queues[Queue::Wgmma as usize].committed[wait.lane()];
        work.accumulators.wait = Some((wait, committed, may_be_pending));
        let over = committed.saturating_sub(may_be_pending);
        work.accumulators.settle(|state| matches!(state, State::InFlight { group, .. } if group < over));
    }
}
