//! Tells which of two accesses that race was meant to be first, and what fails to make it so.

use ir::Queue;
use ir::fault::{Barrier, Cause};

use super::{End, Finder};
use crate::pipeline::events::{Completion, Gate, Kind};
use crate::pipeline::order::{Moment, PhaseId, Waited};
use crate::pipeline::scene::At;

/// How many events back from an access an arrival that released it is looked for.
const LOOK_BACK: usize = 4096;

impl Finder<'_> {
    /// Whether two events are on one path through the code, so that their places tell their order.
    fn share_role(&self, a: At, b: At) -> bool {
        self.scene.takes_part(a.actor, b) || self.scene.takes_part(b.actor, a)
    }

    /// An actor's waits before an event and after it.
    fn waits_around(&self, at: At) -> (&[Waited], &[Waited]) {
        let waits = &self.order.histories[at.actor].waits;
        waits.split_at(waits.partition_point(|wait| wait.event < at.event))
    }

    fn last_wait_on(&self, at: At, counter: usize) -> Option<&Waited> {
        self.waits_around(at).0.iter().rfind(|wait| wait.counter == counter)
    }

    pub(super) fn in_intended_order(&self, [a, b]: [End; 2]) -> [End; 2] {
        // Whether `user` is still busy with what an earlier phase brought, when `copy` fills it again.
        let is_refill = |copy: End, user: End| {
            let phase =
                self.order.phase_of(copy.moment.at, &copy.access).filter(|_| copy.access.action.writes())?;
            let first = PhaseId { number: 0, ..phase };
            let is_stale = self.last_wait_on(user.moment.at, phase.counter).is_some_and(|wait| wait.is_stale);
            Some(!is_stale && phase.number > 0 && self.order.knows_ended(user.moment, first))
        };
        let is_a_first = if self.order.knows(b.moment, a.moment.at) {
            true
        } else if self.share_role(a.moment.at, b.moment.at) && a.moment.at.event > b.moment.at.event {
            // A read that comes before its copy in the code may still be meant for it.
            is_refill(a, b) == Some(false) && self.is_unfilled(b)
        } else {
            is_refill(b, a).or(is_refill(a, b).map(|is_refill| !is_refill)).unwrap_or(true)
        };
        if is_a_first { [a, b] } else { [b, a] }
    }

    /// Whether an actor has waited for no mbarrier before an access.
    fn is_unfilled(&self, end: End) -> bool {
        self.waits_around(end.moment.at).0.is_empty()
    }

    pub(super) fn cause(&self, [first, second]: [End; 2]) -> Cause {
        let (start, now) = (first.moment.at, second.moment);
        let is_started = self.order.knows(now, start) || self.share_role(start, now.at);
        match (first.access.completion, self.order.phase_of(start, &first.access)) {
            (Completion::Group(queue), Some(phase)) if !self.share_role(start, now.at) => self
                .arrival_before_handover(queue, start, now)
                .unwrap_or_else(|| self.phase_not_awaited(phase, now)),
            (_, Some(phase)) => self.phase_not_awaited(phase, now),
            (Completion::Group(queue), _) if is_started => self.group_not_awaited(queue, start, now),
            _ => self.not_released(start, now),
        }
    }

    /// An ordinary arrival that lets `now` go ahead, before any phase waits for the work.
    fn arrival_before_handover(&self, queue: Queue, start: At, now: Moment) -> Option<Cause> {
        let event =
            self.order.clock(now.clock)[start.actor].checked_sub(1).filter(|&event| event > start.event)?;
        let Kind::Arrive { gate, .. } = self.scene.event(At { event, ..start }).kind else { return None };
        let mut entrusted = self.order.histories[start.actor].queue(queue).entrusted.iter();
        let cause = || Cause::EarlyArrival {
            arrival: self.scene.step(At { event, ..start }),
            barrier: self.scene.barrier(gate),
        };
        entrusted.all(|(place, _)| !(start.event..event).contains(place)).then(cause)
    }

    fn stale_parity(&self, actor: usize, wait: &Waited) -> Option<Cause> {
        let at = At { actor, event: wait.event };
        let Kind::Wait { gate: Gate::Object(address), parity: Some(parity), .. } = self.scene.event(at).kind
        else {
            return None;
        };
        let barrier = self.scene.kernel.layout.place(address.into());
        wait.is_stale.then(|| Cause::StaleParity { wait: self.scene.step(at), barrier, parity })
    }

    fn phase_not_awaited(&self, phase: PhaseId, now: Moment) -> Cause {
        let last = self.last_wait_on(now.at, phase.counter);
        if let Some(cause) = last.and_then(|wait| self.stale_parity(now.at.actor, wait)) {
            return cause;
        }
        let witnesses = &self.order.phase(phase).witnesses;
        let own = witnesses.iter().find(|wait| wait.actor == now.at.actor);
        match own.or(witnesses.iter().find(|&&wait| self.share_role(wait, now.at))) {
            Some(&wait) if wait.event < now.at.event => Cause::PrivateWait { wait: self.scene.step(wait) },
            Some(&wait) => Cause::LateWait { wait: self.scene.step(wait) },
            None => match self.scene.barrier(self.order.counters[phase.counter].gate) {
                Barrier::Object(place) => Cause::NoWait { barrier: Some(place) },
                _ => Cause::NoWait { barrier: None },
            },
        }
    }

    /// The wait by which an access's own thread learns that it is over.
    pub(super) fn own_wait(&self, end: End) -> Option<At> {
        let (Completion::Group(queue), at) = (end.access.completion, end.moment.at) else { return None };
        self.order.histories[at.actor].queue(queue).wait_for(at.event).map(|event| At { event, ..at })
    }

    pub(super) fn group_not_awaited(&self, queue: Queue, start: At, now: Moment) -> Cause {
        let groups = self.order.histories[start.actor].queue(queue);
        let step = |event| self.scene.step(At { event, ..start });
        let shares_role = self.share_role(start, now.at);
        // How far the thread that started the work has come, when the other goes ahead.
        let horizon = if shares_role { now.at.event } else { self.order.clock(now.clock)[start.actor] };
        let enough = groups.wait_for(start.event);
        if let Some(wait) = enough.filter(|&wait| wait < horizon) {
            return Cause::PrivateWait { wait: step(wait) };
        }
        if let Some(&(wait, _)) =
            groups.waits.iter().rfind(|&&(wait, _)| (start.event..horizon).contains(&wait))
        {
            let commits =
                groups.commits.iter().filter(|commit| (start.event..wait).contains(commit)).count() as u32;
            return match (self.scene.event(At { event: wait, ..start }).kind, commits.checked_sub(1)) {
                (Kind::WaitGroups { pending, .. }, Some(needed)) => {
                    Cause::LaxWait { wait: step(wait), allowed: pending, needed }
                }
                _ => Cause::Uncommitted { wait: step(wait) },
            };
        }
        let Some(wait) = enough else { return Cause::NoWait { barrier: None } };
        let early = self.early_arrival(At { event: wait, ..start }, now).filter(|_| !shares_role);
        early.unwrap_or_else(|| Cause::LateWait { wait: step(wait) })
    }

    /// An arrival that `now` comes after, by the block of `done` since that last waited.
    fn early_arrival(&self, done: At, now: Moment) -> Option<Cause> {
        let own = &self.scene.actors[done.actor];
        let team = self.scene.actors_of(own.block, own.warp / 4 * 4..own.warp / 4 * 4 + 4);
        for event in (0..done.event).rev().take(LOOK_BACK) {
            let at = At { event, ..done };
            match self.scene.event(at).kind {
                Kind::Wait { gate: Gate::Object(_) | Gate::Numbered(_), .. }
                    if self.scene.takes_part(done.actor, at) =>
                {
                    return None;
                }
                Kind::Arrive { gate, .. } if !matches!(gate, Gate::Block(_)) => {
                    let mut arrivers = team.clone().map(|actor| At { actor, event });
                    let is_heard =
                        |&at: &At| self.scene.takes_part(at.actor, at) && self.order.knows(now, at);
                    if let Some(arrival) =
                        arrivers.find(is_heard).filter(|arrival| arrival.actor != now.at.actor)
                    {
                        let (arrival, barrier) = (self.scene.step(arrival), self.scene.barrier(gate));
                        return Some(Cause::EarlyArrival { arrival, barrier });
                    }
                }
                _ => {}
            }
        }
        None
    }

    /// Why `now` does not know that an event of another thread is over.
    fn not_released(&self, done: At, now: Moment) -> Cause {
        let (before, after) = self.waits_around(now.at);
        let stale = before.last().and_then(|wait| self.stale_parity(now.at.actor, wait));
        let would_do = |wait: &&Waited| {
            let phase = wait.ended.checked_sub(1).map(|number| PhaseId { counter: wait.counter, number });
            phase
                .and_then(|phase| self.order.phase(phase).clock.get(done.actor))
                .is_some_and(|&own| own > done.event)
        };
        let late = || {
            let wait = after.first().filter(would_do).filter(|_| !self.share_role(done, now.at))?;
            Some(Cause::LateWait { wait: self.scene.step(At { event: wait.event, ..now.at }) })
        };
        self.early_arrival(done, now).or(stale).or_else(late).unwrap_or(Cause::NoBarrier)
    }
}
