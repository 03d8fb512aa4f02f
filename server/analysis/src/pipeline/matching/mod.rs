//! Matches arrivals to waits, phase by phase.
//!
//! Each actor goes through its events until it must wait. A wait on a parity is matched to the
//! *earliest* phase that could end it, judged by what the waiter knows and not by how far the others
//! happen to be. So the order that results holds in every run, and a wrong parity shows as a wait
//! that teaches nothing.

mod barriers;
mod stalls;

use std::collections::VecDeque;
use std::ops::Range;

use ir::fault::Misuse;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::events::{Completion, Gate, Kind};
use super::order::{ClockId, History, Moment, Order, PhaseId};
use super::scene::{At, Scene};

/// The most entries that all the clocks of a trial may have, and the most steps that it may take.
const MOST_ENTRIES: usize = 12_000_000;
const MOST_STEPS: u64 = 6_000_000;

pub enum Ending {
    /// Every thread has ended.
    Finished,
    /// Some threads came to where their events are no longer known.
    Stopped,
    /// Nothing can go on, but a thread that tests a barrier here might not have waited for it.
    Polling(At),
    OverBudget,
    Misuse(Misuse),
}

type Team = SmallVec<[usize; 8]>;

struct Matcher<'a> {
    scene: &'a Scene<'a>,
    order: Order,
    /// For each actor, how many of its events it has passed.
    cursors: Vec<usize>,
    /// For each actor, the last event before which it met its warp, where lanes run in step.
    met: Vec<Option<u32>>,
    /// By block and gate.
    counters: FxHashMap<(usize, Gate), usize>,
    /// By actor and counter: the phase that it last arrived in, and how many it has seen end.
    arrived_in: FxHashMap<(usize, usize), usize>,
    seen: FxHashMap<(usize, usize), usize>,
    /// The phases that have all their arrivals and still wait for bytes, oldest first.
    awaiting_bytes: VecDeque<PhaseId>,
    /// For each block, its threads that have ended.
    ended: Vec<u32>,
    misuse: Option<Misuse>,
    steps: u64,
}

pub fn run(scene: &Scene, is_lockstep: bool) -> (Order, Ending) {
    let count = scene.actors.len();
    let histories = std::iter::repeat_with(History::default).take(count).collect();
    let mut matcher = Matcher {
        scene,
        order: Order { is_lockstep, clocks: vec![0; count], histories, ..Order::default() },
        cursors: vec![0; count],
        met: vec![None; count],
        counters: FxHashMap::default(),
        arrived_in: FxHashMap::default(),
        seen: FxHashMap::default(),
        awaiting_bytes: VecDeque::new(),
        ended: vec![0; scene.traces.len()],
        misuse: None,
        steps: 0,
    };
    let ending = matcher.run();
    (matcher.order, ending)
}

impl Matcher<'_> {
    fn run(&mut self) -> Ending {
        loop {
            let mut has_moved = false;
            for actor in 0..self.cursors.len() {
                while self.misuse.is_none() && self.advance(actor) {
                    has_moved = true;
                    if self.order.clocks.len() > MOST_ENTRIES || self.steps > MOST_STEPS {
                        return Ending::OverBudget;
                    }
                }
            }
            if let Some(misuse) = self.misuse.take() {
                return Ending::Misuse(misuse);
            }
            if !has_moved && !self.land_unsized_copy() {
                return self.stall();
            }
        }
    }

    /// Where an actor is, unless it has ended.
    fn position(&self, actor: usize) -> Option<At> {
        self.scene.actors[actor].events.get(self.cursors[actor]).map(|&event| At { actor, event })
    }

    fn moment(&self, at: At) -> Moment {
        Moment { at, clock: self.order.histories[at.actor].clock() }
    }

    /// Takes an actor past its next event, if it need not wait.
    fn advance(&mut self, actor: usize) -> bool {
        self.steps += 1;
        let Some(at) = self.position(actor) else {
            let is_new = !std::mem::replace(&mut self.order.histories[actor].has_ended, true);
            let own = &self.scene.actors[actor];
            self.ended[own.block] += if is_new { own.lanes.count_ones() } else { 0 };
            return is_new;
        };
        if self.order.is_lockstep && self.met[actor] != Some(at.event) {
            let Some(team) = self.gather(at, 32) else { return false };
            team.iter().for_each(|&member| self.met[member] = Some(at.event));
            if team.len() > 1 {
                self.meet(&team, at.event);
            }
            return true;
        }
        let passes = self.perform(at);
        self.cursors[actor] += usize::from(passes);
        passes
    }

    fn perform(&mut self, at: At) -> bool {
        let now = self.moment(at);
        let history = &mut self.order.histories[at.actor];
        match self.scene.event(at).kind {
            Kind::Access(access) => {
                if let Completion::Barrier(barrier) = access.completion
                    && !self.credit(at, barrier, &access)
                {
                    return false;
                }
                self.order.accesses.push(now);
            }
            Kind::UseAccumulator(_) => self.order.accesses.push(now),
            Kind::Meet { size } => {
                let Some(team) = self.gather(at, size) else { return false };
                self.meet(&team, at.event);
                self.pass_with(&team, at);
            }
            Kind::Init { barrier, count } => self.initialise(at, barrier, count),
            Kind::Arrive { gate: Gate::Object(barrier), count, drops } => {
                return self.arrive(at, barrier, count, drops);
            }
            Kind::Arrive { gate: Gate::Numbered(id), count, .. } => {
                return self.arrive_by_warp(at, id, count);
            }
            Kind::Arrive { gate, .. } => return self.arrive_with_all(at, gate),
            Kind::Entrust { barrier, queue } => return self.entrust(at, barrier, queue),
            Kind::Expect { barrier, bytes } => return self.count_bytes(at, barrier, bytes, true),
            Kind::Complete { barrier, bytes } => return self.count_bytes(at, barrier, bytes, false),
            Kind::Wait { gate, parity, .. } => return self.wait(at, gate, parity),
            Kind::Commit(queue) => history.queues[queue as usize].commits.push(at.event),
            Kind::WaitGroups { queue, pending } => {
                let groups = &mut history.queues[queue as usize];
                let over = groups.commits.iter().rev().nth(pending as usize).copied();
                groups
                    .waits
                    .push((at.event, over.max(groups.waits.last().map(|&(_, over)| over)).unwrap_or(0)));
            }
            Kind::ProxyFence => history.fences.push(now),
            Kind::WgmmaFence | Kind::Product => {}
            Kind::Stop => return false,
        }
        true
    }

    /// The actors of a warp or a warpgroup that run an event, once all have come to it.
    fn gather(&self, at: At, size: usize) -> Option<Team> {
        let (own, warps) = (&self.scene.actors[at.actor], size / 32);
        let first = own.warp / warps * warps;
        let is_near = |&other: &usize| {
            let other = &self.scene.actors[other];
            other.block == own.block && (first..first + warps).contains(&other.warp)
        };
        let neighbours =
            (0..at.actor).rev().take_while(is_near).chain((at.actor..self.cursors.len()).take_while(is_near));
        let threads = self.scene.event(at).threads;
        let members = neighbours.filter(|&other| self.scene.lanes(other, threads) != 0);
        members
            .map(|member| self.position(member).filter(|own| own.event == at.event).map(|_| member))
            .collect()
    }

    /// Takes the rest of a team past an event that one of them has run for all.
    fn pass_with(&mut self, team: &Team, at: At) {
        team.iter().filter(|&&member| member != at.actor).for_each(|&member| self.cursors[member] += 1);
    }

    fn meet(&mut self, team: &Team, event: u32) {
        let (start, width) = (self.order.clocks.len(), self.cursors.len());
        self.order.clocks.resize(start + width, 0);
        let (older, joined) = self.order.clocks.split_at_mut(start);
        for &member in team {
            let history = &mut self.order.histories[member];
            join(joined, &older[history.clock().0..]);
            joined[member] = event + 1;
            history.clocks.push((event, ClockId(start)));
        }
    }

    /// The actors that a barrier for all waits for.
    fn party(&self, block: usize, gate: Gate) -> Range<usize> {
        if matches!(gate, Gate::Block(_)) { self.scene.actors_in(block) } else { 0..self.cursors.len() }
    }
}

fn join(clock: &mut [u32], other: &[u32]) {
    clock.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
}
