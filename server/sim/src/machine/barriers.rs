//! A block's numbered barriers. `__syncthreads` is number 0, for all the threads that have not ended.
//!
//! The hardware counts warps: one arrives, for 32 threads, when all its live lanes are at the barrier.

use ir::fault::{Barrier, Count, Misuse};
use ir::{Intrinsic, LIBRARY_BARRIERS, Named, Vote};
use source::Span;

use super::Machine;
use super::deadlock::Awaited;
use super::warp::{Group, State, Warp};
use crate::code::Action;
use crate::lanes::true_lanes;
use crate::observe::{Arrival, Gate, Missed, Who};
use crate::{Lanes, Reason, Stop};

const BARRIERS: u32 = 16;

/// The phase that a barrier is in.
#[derive(Default)]
pub struct Numbered {
    /// What the first warp said, and where.
    expected: Option<(Option<u32>, Who)>,
    /// Bit masks of the block's warps.
    arrived: u32,
    waiting: u32,
}

/// What a group at a barrier asks for.
struct Call {
    id: u32,
    /// None for all.
    threads: Option<u32>,
    waits: bool,
    is_aligned: bool,
    /// With the lanes whose predicate is true.
    vote: Option<(Vote, u32)>,
}

impl Machine<'_> {
    fn barrier_call(&self, warp: &Warp, group: &Group) -> Call {
        let operand = |at| warp.operand(self.image, group, at);
        let number = |at| operand(at).map(|lanes| lanes[group.mask.trailing_zeros() as usize % 32] as u32);
        let vote = |vote, at| Some((vote, group.mask & operand(at).map_or(0, true_lanes)));
        let whole = Call { id: 0, threads: None, waits: true, is_aligned: true, vote: None };
        match warp.step(self.image, group).action {
            Action::Intrinsic(Intrinsic::Barrier { is_aligned }) => {
                Call { id: number(0).unwrap_or(0), is_aligned, ..whole }
            }
            Action::Intrinsic(Intrinsic::BarrierVote(kind)) => Call { vote: vote(kind, 0), ..whole },
            Action::Intrinsic(Intrinsic::Named(named)) => Call {
                id: number(0).unwrap_or(0),
                threads: number(1),
                waits: named != Named::Arrive,
                is_aligned: false,
                vote: if let Named::Vote(kind) = named { vote(kind, 2) } else { None },
            },
            _ => whole,
        }
    }

    pub(super) fn awaited_barrier(&self, warp: &Warp, group: &Group) -> Awaited {
        let Call { id, threads, .. } = self.barrier_call(warp, group);
        let barrier = self.blocks[warp.block as usize].barriers.get(&id);
        let arrived = barrier.map_or(0, |it| it.arrived.count_ones() * 32);
        threads.map_or(Awaited::Other(Barrier::Numbered(id)), |expected| Awaited::Threads {
            id,
            expected,
            arrived,
        })
    }

    /// Counts the warps that have come to a barrier. Tells whether that let any go on.
    pub(super) fn release_barriers(&mut self, warps: &mut [Warp]) -> Result<bool, Stop> {
        let mut has_released = false;
        for block in warps.chunks_mut(self.warps_per_block as usize) {
            for at in 0..block.len() {
                has_released |= self.count_warp(block, at)?;
            }
            // The warps that a barrier for all still lacked may have ended instead.
            let barriers = &self.blocks[block[0].block as usize].barriers;
            if let Some((&id, _)) = barriers.iter().find(|(_, it)| matches!(it.expected, Some((None, _)))) {
                has_released |= self.complete_barrier(block, id);
            }
        }
        Ok(has_released)
    }

    fn count_warp(&mut self, block: &mut [Warp], at: usize) -> Result<bool, Stop> {
        let warp = &block[at];
        let Some(first) =
            warp.groups.first().filter(|_| warp.groups.iter().all(|it| it.state == State::AtBarrier))
        else {
            return Ok(false);
        };
        let Call { id, threads, waits, .. } = self.barrier_call(warp, first);
        if warp.groups[1..].iter().any(|group| self.barrier_call(warp, group).id != id) {
            return Ok(false);
        }
        let who = Who { lanes: warp.alive(), ..warp.who(self.image, first) };
        let (gate, all) = (Gate::Named { block: warp.block, id }, self.warps_per_block * 32);
        let barrier = self.blocks[warp.block as usize].barriers.entry(id).or_default();
        let (expected, other) = *barrier.expected.get_or_insert((threads, who));
        let (count, other_count, is_twice) =
            (threads.unwrap_or(all), expected.unwrap_or(all), barrier.arrived >> at & 1 != 0);
        let (step, name) = (|who| self.events.step(who), Barrier::Numbered(id));
        let misuse = if (BARRIERS..LIBRARY_BARRIERS).contains(&id) {
            Some(Misuse::BadOperand { step: step(who), operand: Count::BarrierId, value: id.into() })
        } else if count == 0 || count % 32 != 0 || count > all {
            Some(Misuse::BadOperand { step: step(who), operand: Count::Threads, value: count.into() })
        } else if count != other_count {
            Some(Misuse::CountsDiffer {
                barrier: name,
                uses: [(step(who), count), (step(other), other_count)],
            })
        } else {
            is_twice.then(|| Misuse::ArrivesTwice { barrier: name, step: step(who) })
        };
        if let Some(misuse) = misuse {
            self.misuse(who, misuse);
            return Err(Stop { span: who.span, reason: Reason::Misuse });
        }
        barrier.arrived |= 1 << at;
        barrier.waiting |= u32::from(waits) << at;
        if waits {
            block[at].groups.iter_mut().for_each(|group| group.state = State::Counted);
        } else {
            self.arrive_at_barrier(gate, who, threads.unwrap_or(all));
            (0..block[at].groups.len()).for_each(|group| block[at].resume(self.image, group, &[0; 32]));
        }
        Ok(self.complete_barrier(block, id) || !waits)
    }

    fn arrive_at_barrier(&mut self, gate: Gate, who: Who, expected: u32) {
        if let (false, Gate::Named { id, .. }) = (self.events.arrive(gate, who, Arrival::Plain), gate) {
            let (barrier, arrivals) = (Barrier::Numbered(id), vec![self.events.step(who)]);
            self.misuse(
                who,
                Misuse::Arrivals {
                    barrier,
                    expected,
                    arrived: expected + 32,
                    init: None,
                    arrivals,
                    wait: None,
                },
            );
        }
    }

    /// Lets the waiting warps go, if enough have arrived.
    fn complete_barrier(&mut self, block: &mut [Warp], id: u32) -> bool {
        let number = block[0].block;
        let barriers = &mut self.blocks[number as usize].barriers;
        let Some(&Numbered { expected: Some((threads, _)), arrived, waiting }) = barriers.get(&id) else {
            return false;
        };
        let is_complete = match threads {
            Some(threads) => arrived.count_ones() * 32 == threads,
            None => {
                block.iter().enumerate().all(|(at, warp)| arrived >> at & 1 != 0 || warp.groups.is_empty())
            }
        };
        if !is_complete {
            return false;
        }
        barriers.remove(&id);
        if waiting == arrived && (threads.is_none() || arrived.count_ones() == self.warps_per_block) {
            self.find_absent(block);
            self.events.barrier(number as usize..number as usize + 1);
        } else {
            let gate = Gate::Named { block: number, id };
            let who = |warp: &Warp| Who { lanes: warp.alive(), ..warp.who(self.image, &warp.groups[0]) };
            let waiters = Vec::from_iter(gpu::lanes(waiting).map(|at| who(&block[at])));
            waiters.iter().for_each(|&who| self.arrive_at_barrier(gate, who, arrived.count_ones() * 32));
            self.events.complete(gate);
            waiters.iter().for_each(|&who| self.events.pass(gate, who));
        }
        self.resume_with_votes(block, waiting);
        true
    }

    fn resume_with_votes(&mut self, block: &mut [Warp], waiting: u32) {
        let (mut voters, mut ayes) = (0, 0);
        // What each thread offers to a shuffle across warps.
        let mut offered = Vec::new();
        for warp in gpu::lanes(waiting).map(|at| &block[at]) {
            for group in &warp.groups {
                if let Some([values, _]) = self.shuffled(warp, group) {
                    offered.resize(block.len(), [0; 32]);
                    offered[warp.number as usize % block.len()] = *values;
                }
                voters += group.mask.count_ones();
                ayes += self.barrier_call(warp, group).vote.map_or(0, |(_, ayes)| ayes.count_ones());
            }
        }
        for at in gpu::lanes(waiting) {
            let warp = &mut block[at];
            for group in 0..warp.groups.len() {
                let result = match self.barrier_call(warp, &warp.groups[group]).vote {
                    Some((Vote::All, _)) => (ayes == voters).into(),
                    Some((Vote::Any, _)) => (ayes > 0).into(),
                    _ => ayes.into(),
                };
                let fetch =
                    |thread: u64| offered.get(thread as usize / 32).map_or(0, |of| of[thread as usize % 32]);
                let results = self.shuffled(warp, &warp.groups[group]).map(|[_, sources]| sources.map(fetch));
                warp.resume(self.image, group, &results.unwrap_or([result; 32]));
            }
        }
    }

    /// The values and the threads to read them from, if the group is at a shuffle across warps.
    fn shuffled<'w>(&self, warp: &'w Warp, group: &Group) -> Option<[&'w Lanes; 2]> {
        let Action::Intrinsic(Intrinsic::Named(Named::Shuffle)) = warp.step(self.image, group).action else {
            return None;
        };
        Some([warp.operand(self.image, group, 2)?, warp.operand(self.image, group, 3)?])
    }

    /// Tells of each barrier for all at which threads wait for one that is at another, or that has run
    /// off the end of the kernel.
    fn find_absent(&mut self, warps: &[Warp]) {
        let thread = |warp: &Warp, mask: u32| warp.number * 32 + mask.trailing_zeros();
        let mut places: Vec<(Span, u32, bool)> = Vec::new();
        for warp in warps {
            for group in &warp.groups {
                let (span, call) = (warp.span(self.image, group), self.barrier_call(warp, group));
                if call.threads.is_none() && places.iter().all(|&(known, ..)| known != span) {
                    // Whole warps may meet at different instructions, at a number that is set aside for that.
                    let is_aligned = call.is_aligned && (call.id == 0 || warp.groups.len() > 1);
                    places.push((span, thread(warp, group.mask), is_aligned));
                }
            }
        }
        let finished =
            warps.iter().find(|warp| warp.finished != 0).map(|warp| (None, thread(warp, warp.finished)));
        for &(span, present, is_aligned) in &places {
            let elsewhere = places.iter().find(|&&(other, ..)| is_aligned && other != span);
            if let Some((waits_at, absent)) =
                elsewhere.map(|&(other, thread, _)| (Some(other), thread)).or(finished)
            {
                self.events.missed_barrier(Missed { span, present, absent, waits_at });
            }
        }
    }
}
