//! Runs one block.

mod access;
mod arithmetic;
mod collective;
mod control;
mod perform;
mod printf;
mod warp;

use ir::{Intrinsic, Vote};
use source::Span;

use crate::code::{Action, Image};
use crate::memory::{Memory, Overlay, SLACK};
use crate::observe::{Events, Missed};
use crate::{Launch, Limits, Reason, Stop};
use warp::{State, Warp};

/// What a GPU keeps of a launch's output, by default.
pub const PRINTF_BYTES: usize = 1 << 20;

pub struct Finished {
    pub overlay: Overlay,
    pub printed: String,
    pub steps: u64,
    pub stop: Option<Stop>,
}

struct Block<'a> {
    image: &'a Image,
    launch: &'a Launch,
    memory: &'a Memory,
    limits: &'a Limits,
    index: [u32; 3],
    events: &'a mut dyn Events,
    shared: Vec<u8>,
    overlay: Overlay,
    printed: String,
    steps: u64,
    /// Bytes of frames and allocations.
    held: u64,
    /// Atomic and volatile reads since memory last changed: many mean that a thread is waiting.
    polls: u32,
}

pub fn run(
    image: &Image,
    launch: &Launch,
    memory: &Memory,
    limits: &Limits,
    rank: u64,
    events: &mut dyn Events,
) -> Finished {
    let mut block = Block {
        image,
        launch,
        memory,
        limits,
        index: gpu::unrank(rank, launch.grid),
        events,
        shared: vec![0; memory.shared_bytes as usize + SLACK],
        overlay: Overlay::default(),
        printed: String::new(),
        steps: 0,
        held: 0,
        polls: 0,
    };
    let stop = block.run().err();
    Finished { overlay: block.overlay, printed: block.printed, steps: block.steps, stop }
}

impl Block<'_> {
    /// Each warp in turn runs until it must wait.
    fn run(&mut self) -> Result<(), Stop> {
        let threads = gpu::volume(self.launch.block) as u32;
        let start = |number| self.start_warp(number, u32::MAX >> (32 - (threads - number * 32).min(32)));
        let mut warps = (0..threads.div_ceil(32)).map(start).collect::<Result<Vec<Warp>, Stop>>()?;
        loop {
            warps.iter_mut().try_for_each(|warp| self.run_warp(warp))?;
            let groups = || warps.iter().flat_map(|warp| &warp.groups);
            if groups().next().is_none() {
                return Ok(());
            }
            if groups().all(|group| group.state == State::AtBarrier) {
                self.pass_barrier(&mut warps);
            }
        }
    }

    fn pass_barrier(&mut self, warps: &mut [Warp]) {
        self.find_absent(warps);
        self.events.barrier();
        let (mut voters, mut ayes) = (0, 0);
        for warp in warps.iter() {
            for group in &warp.groups {
                let predicate = warp.operand(self.image, group, 0);
                voters += group.mask.count_ones();
                ayes += (group.mask & predicate.map_or(0, arithmetic::true_lanes)).count_ones();
            }
        }
        for warp in warps {
            for at in 0..warp.groups.len() {
                let result = match warp.step(self.image, &warp.groups[at]).action {
                    Action::Intrinsic(Intrinsic::BarrierVote(Vote::All)) => (ayes == voters).into(),
                    Action::Intrinsic(Intrinsic::BarrierVote(Vote::Any)) => (ayes > 0).into(),
                    _ => ayes.into(),
                };
                warp.resume(self.image, at, &[result; 32]);
            }
        }
    }

    /// Tells of each barrier at which threads wait for one that is at another, or that has run off
    /// the end of the kernel.
    fn find_absent(&mut self, warps: &[Warp]) {
        let thread = |warp: &Warp, mask: u32| warp.number * 32 + mask.trailing_zeros();
        let mut places: Vec<(Span, u32)> = Vec::new();
        for warp in warps {
            for group in &warp.groups {
                let span = warp.span(self.image, group);
                if places.iter().all(|&(known, _)| known != span) {
                    places.push((span, thread(warp, group.mask)));
                }
            }
        }
        let finished =
            warps.iter().find(|warp| warp.finished != 0).map(|warp| (None, thread(warp, warp.finished)));
        for &(span, present) in &places {
            let elsewhere =
                places.iter().find(|(other, _)| *other != span).map(|&(other, thread)| (Some(other), thread));
            if let Some((waits_at, absent)) = elsewhere.or(finished) {
                self.events.missed_barrier(Missed { span, present, absent, waits_at });
            }
        }
    }

    fn hold(&mut self, bytes: u64) -> Result<(), Reason> {
        self.held = self.held.saturating_add(bytes);
        if self.held.saturating_add(self.memory.used) > self.limits.memory_bytes {
            Err(Reason::Memory)
        } else {
            Ok(())
        }
    }
}
