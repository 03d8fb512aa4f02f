//! Puts a race that involves a pipeline in its author's terms: which wait, arrival or fence it lacks.
//! That is worked out from what its two threads did last.

use ir::Queue;
use ir::fault::{Action, Barrier, Cause, Fault, Misuse, Place, Race, Use};

use super::log::Log;
use super::order::{GateState, Order, Waited};
use super::shadow::{Conflict, Stamp};
use super::{Agent, Gate, Operation, Who};

pub struct Explainer<'a> {
    pub order: &'a Order,
    pub log: &'a Log,
}

impl Explainer<'_> {
    /// For a race in shared memory. None if a plain barrier is all that is missing between two threads.
    pub fn fault(&self, conflict: &Conflict, place: Place) -> Option<(Who, Fault)> {
        let Conflict { earlier, later, .. } = conflict;
        if (earlier.agent, earlier.operation, later.agent)
            == (Agent::Barrier, Operation::Store, Agent::Barrier)
            && later.operation != Operation::Store
        {
            let (user, init) = (self.log.step(later.who()), Some(self.log.step(earlier.who())));
            return Some((
                later.who(),
                Fault::Misuse(Box::new(Misuse::Uninitialized { barrier: place, user, init })),
            ));
        }
        let (first, second, cause) = match earlier.agent {
            _ if conflict.lacks_proxy_fence => (earlier, later, Cause::NoProxyFence),
            Agent::Signalled => (earlier, later, self.phase_not_awaited(earlier, later)?),
            Agent::Queued(queue) => (earlier, later, self.group_not_awaited(queue, earlier, later)),
            _ if self.has_skipped_wait(earlier, later) => {
                (later, earlier, self.phase_not_awaited(later, earlier)?)
            }
            _ => {
                let cause = self.handed_over_early(earlier, later);
                (earlier, later, cause.or((!later.agent.is_thread()).then_some(Cause::NoBarrier))?)
            }
        };
        let use_of = |stamp: &Stamp| Use { step: self.log.step(stamp.who()), action: stamp.action() };
        let race = Race { place: Some(place), first: use_of(first), second: use_of(second), cause };
        Some((second.who(), Fault::Race(Box::new(race))))
    }

    /// Whether a thread's access was meant to come after a copy that had not even been started.
    fn has_skipped_wait(&self, access: &Stamp, copy: &Stamp) -> bool {
        let has_passed = |state: &GateState| {
            matches!(state.gate, Gate::Memory { .. })
                && state.passes.get(&access.warp.into()).is_some_and(|it| !it.is_stale)
        };
        copy.agent == Agent::Signalled
            && (access.operation, copy.operation) == (Operation::Load, Operation::Store)
            && match &self.order.gates[copy.tag as usize] {
                state if state.passes.contains_key(&access.warp.into()) => !has_passed(state),
                state => copy.time == state.first_phase && !self.order.gates.iter().any(has_passed),
            }
    }

    fn phase_not_awaited(&self, copy: &Stamp, other: &Stamp) -> Option<Cause> {
        let state = self.order.gates.get(copy.tag as usize)?;
        let Gate::Memory { place: barrier, .. } = state.gate else { return None };
        let pass =
            state.passes.get(&other.warp.into()).filter(|pass| pass.is_stale && pass.phase <= copy.time);
        Some(match pass {
            // A stage is filled twice with no wait for it to be free.
            _ if other.agent == Agent::Signalled && other.operation != Operation::Load => Cause::NoBarrier,
            Some(pass) => {
                let parity = (pass.phase - state.first_phase + 1) % 2;
                Cause::StaleParity { wait: self.log.step(pass.who), barrier, parity }
            }
            // The thread has waited, but the starter's arrival had ended that phase before the copy began.
            None => match (state.passes.get(&other.warp.into()), state.arrivals.get(&copy.warp.into())) {
                (Some(pass), Some(arrived)) if pass.phase == copy.time && arrived.phase + 1 == copy.time => {
                    Cause::EarlyArrival {
                        arrival: self.log.step(arrived.who),
                        barrier: Barrier::Object(barrier),
                    }
                }
                _ => Cause::NoWait { barrier: Some(barrier) },
            },
        })
    }

    fn group_not_awaited(&self, queue: Queue, work: &Stamp, later: &Stamp) -> Cause {
        let last_wait = |stamp: &Stamp| {
            let wait = self.order.groups(queue, stamp.warp.into())?.waits[stamp.who().lane()];
            wait.filter(|wait| wait.time > work.tag)
        };
        // The starter may simply not have run as far yet. Its wait is then likely where the other's was.
        let (own, theirs) = (last_wait(work), last_wait(later));
        if let (None, Some(Waited { who, committed: 0, .. })) = (own, theirs) {
            return Cause::PrivateWait { wait: self.log.step(who) };
        }
        let wait = own.into_iter().chain(theirs).max_by_key(|wait| wait.committed);
        let unexplained = |cause| self.handed_over_early(work, later).unwrap_or(cause);
        let Some(Waited { who, committed, may_be_pending: allowed, .. }) = wait else {
            return unexplained(Cause::NoWait { barrier: None });
        };
        let wait = self.log.step(who);
        match committed.checked_sub(work.time + 1) {
            None => Cause::Uncommitted { wait },
            Some(needed) if needed < allowed => Cause::LaxWait { wait, allowed, needed },
            Some(_) => unexplained(Cause::PrivateWait { wait }),
        }
    }

    /// The later thread has waited at a barrier at which the earlier one's warp arrives, but to no avail.
    fn handed_over_early(&self, earlier: &Stamp, later: &Stamp) -> Option<Cause> {
        let passed = |state: &GateState| {
            let barrier = match state.gate {
                Gate::Memory { place, .. } => Barrier::Object(place),
                Gate::Named { id, .. } => Barrier::Numbered(id),
                Gate::Cluster(_) | Gate::Warpgroup(_) => return None,
            };
            Some((
                barrier,
                *state.passes.get(&later.warp.into())?,
                *state.arrivals.get(&earlier.warp.into())?,
            ))
        };
        let (barrier, pass, arrived) =
            self.order.gates.iter().filter_map(passed).max_by_key(|(_, pass, _)| pass.time)?;
        let (arrival, started) =
            (self.log.step(arrived.who), if earlier.agent.is_thread() { earlier.time } else { earlier.tag });
        match barrier {
            // Two threads that wait at the same barrier hand nothing over.
            Barrier::Numbered(_) if arrived.who.span == pass.who.span => None,
            _ if !earlier.agent.is_thread() => {
                (arrived.time > started).then_some(Cause::EarlyArrival { arrival, barrier })
            }
            _ if arrived.time <= started => Some(Cause::EarlyArrival { arrival, barrier }),
            _ => (arrived.who.lanes & earlier.lanes == 0).then_some(Cause::LanesApart { arrival }),
        }
    }
}

impl Stamp {
    pub fn action(&self) -> Action {
        match (self.agent, self.operation) {
            (Agent::Thread | Agent::Barrier, Operation::Load) => Action::Read,
            (Agent::Thread | Agent::Barrier, _) => Action::Write,
            (Agent::Queued(Queue::Copies), _) => Action::Copy,
            (Agent::Queued(Queue::Wgmma), _) => Action::Product,
            (Agent::Queued(Queue::Bulk) | Agent::Signalled, Operation::Load) => Action::BulkRead,
            (Agent::Queued(Queue::Bulk) | Agent::Signalled, _) => Action::BulkWrite,
        }
    }
}
