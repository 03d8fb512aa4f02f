//! Follows what happens before what, among the blocks that run together.
//!
//! The run has one time, which ticks whenever somebody releases, and each access is stamped with it.
//! A thread's [`View`] says up to which time it knows each other actor's work to be over. Most kernels
//! have only block barriers. Those just raise the block's *floor*, below which all is over for all its
//! threads, and leave the views empty.

mod clock;
mod flags;
mod gates;

use std::ops::Range;

use ir::{Fence, Queue, Scope};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::shadow::Stamp;
use super::{Agent, Gate, Operation, Who};
pub use clock::{Actor, Clock, View};
pub use flags::Flags;
pub use gates::{GateState, Groups, Waited};

/// Lanes of one warp that know the same.
#[derive(Clone, Default)]
pub struct Part {
    pub lanes: u32,
    pub view: View,
    /// What a relaxed read of a flag has told, which counts from the next fence or barrier.
    pub pending: View,
}

impl Part {
    fn settle(&mut self) {
        if !self.pending.seen.is_empty() {
            self.view.join(&std::mem::take(&mut self.pending));
        }
    }
}

#[derive(Default)]
pub struct Order {
    pub warps_per_block: u32,
    pub now: u32,
    /// For each block, when it last passed a barrier.
    floors: Vec<u32>,
    /// When all the blocks last passed one together.
    common_floor: u32,
    warps: Vec<SmallVec<[Part; 1]>>,
    pub gates: Vec<GateState>,
    gate_numbers: FxHashMap<Gate, u32>,
    groups: FxHashMap<(Queue, u32), Groups>,
    pub flags: Flags,
}

impl Order {
    pub fn new(blocks: usize, warps_per_block: u32) -> Order {
        let whole = smallvec![Part { lanes: u32::MAX, ..Part::default() }];
        let warps = vec![whole; blocks * warps_per_block as usize];
        Order { warps_per_block, now: 1, floors: vec![1; blocks], warps, ..Order::default() }
    }

    pub fn block_of(&self, warp: u32) -> u32 {
        warp / self.warps_per_block
    }

    pub fn parts(&self, warp: u32, lanes: u32) -> impl Iterator<Item = &Part> {
        self.warps[warp as usize].iter().filter(move |part| part.lanes & lanes != 0)
    }

    /// Changes what these lanes know, and no others.
    fn update(&mut self, warp: u32, lanes: u32, mut change: impl FnMut(&mut Part)) {
        let parts = &mut self.warps[warp as usize];
        for at in 0..parts.len() {
            let (inside, outside) = (parts[at].lanes & lanes, parts[at].lanes & !lanes);
            if inside != 0 && outside != 0 {
                parts.push(Part { lanes: outside, ..parts[at].clone() });
                parts[at].lanes = inside;
            }
            if inside != 0 {
                change(&mut parts[at]);
            }
        }
    }

    fn tick(&mut self) -> u32 {
        self.now = self.now.saturating_add(1);
        self.now
    }

    /// Gives each part of these lanes, with a clock of all that it knows and has done so far.
    fn release(&mut self, warp: u32, lanes: u32, mut take: impl FnMut(&mut Part, Clock)) {
        let (now, block) = (self.tick(), self.block_of(warp));
        let floor = self.floors[block as usize];
        self.update(warp, lanes, |part| {
            part.settle();
            let mut all = part.view.seen.clone();
            all.advance(Actor::Block(block), u32::MAX, floor);
            all.advance(Actor::Warp(warp), part.lanes, now);
            take(part, all);
        });
    }

    /// All the threads of one block, or of all the blocks, have met.
    pub fn barrier(&mut self, blocks: Range<usize>) {
        let (now, per_block) = (self.tick(), self.warps_per_block as usize);
        let is_everyone = blocks.len() == self.floors.len();
        let warps = blocks.start * per_block..blocks.end * per_block;
        let is_implied = |actor| match actor {
            Actor::Warp(warp) => warps.contains(&(warp as usize)),
            Actor::Block(block) => blocks.contains(&(block as usize)),
            _ => false,
        };
        let mut joined = self.joined(warps.clone());
        joined.seen.forget(is_implied);
        for parts in &mut self.warps[warps] {
            *parts = smallvec![Part { lanes: u32::MAX, view: joined.clone(), pending: View::default() }];
        }
        self.floors[blocks].fill(now);
        self.common_floor = if is_everyone { now } else { self.common_floor };
    }

    /// All that any thread of these warps knows.
    pub fn joined(&self, warps: Range<usize>) -> View {
        let mut joined = View::default();
        for part in self.warps[warps].iter().flatten() {
            joined.join(&part.view);
            joined.join(&part.pending);
        }
        joined
    }

    pub fn warp_barrier(&mut self, warp: u32, lanes: u32) {
        let now = self.tick();
        let mut joined = Part { lanes, ..Part::default() };
        self.update(warp, lanes, |part| {
            part.settle();
            joined.view.join(&std::mem::take(&mut part.view));
        });
        joined.view.seen.advance(Actor::Warp(warp), lanes, now);
        let parts = &mut self.warps[warp as usize];
        parts.retain(|part| part.lanes & lanes == 0);
        parts.push(joined);
    }

    pub fn fence(&mut self, Who { warp, lanes, .. }: Who, fence: Fence) {
        match fence {
            Fence::Memory(ordering) if !ordering.order.releases() => self.settle(warp, lanes),
            Fence::Memory(ordering) => self.release(warp, lanes, |part, all| {
                if ordering.scope > Scope::Cluster {
                    part.view.far = all.clone();
                }
                part.view.near = all;
            }),
            Fence::Proxy => self.release(warp, lanes, |part, all| part.view.proxied = all),
            Fence::Wgmma => {}
        }
    }

    pub fn settle(&mut self, warp: u32, lanes: u32) {
        if self.parts(warp, lanes).any(|part| !part.pending.seen.is_empty()) {
            self.update(warp, lanes, Part::settle);
        }
    }

    /// Accesses by threads before this time are over for the threads of `warp`, whatever their views say.
    pub fn floor(&self, warp: u32, other_warp: u32) -> u32 {
        let block = self.block_of(warp);
        let is_own = self.floors.len() == 1 || block == self.block_of(other_warp);
        if is_own { self.floors[block as usize] } else { self.common_floor }
    }

    pub fn has_started(&self, block: u32, clock: &Clock) -> bool {
        self.common_floor > 0 || clock.is_past(Actor::Block(block), 0)
    }
}

impl Clock {
    /// The lanes of an access that are not known to be over.
    pub fn lanes_in_doubt(&self, access: &Stamp, warps_per_block: u32) -> u32 {
        let (warp, time) = (u32::from(access.warp), access.time);
        let over = match access.agent {
            Agent::Thread | Agent::Barrier => {
                self.lanes_past(Actor::Block(warp / warps_per_block), time)
                    | self.lanes_past(Actor::Warp(warp), time)
            }
            Agent::Signalled => self.lanes_past(Actor::Gate(access.tag), time),
            Agent::Queued(Queue::Copies) => {
                self.lanes_past(Actor::Copies(warp), time)
                    | self.lanes_past(Actor::CopiesStarted(warp), access.tag)
            }
            Agent::Queued(queue) => {
                let is_read = access.operation == Operation::Load;
                self.lanes_past(Actor::of_queue(queue, warp, is_read, warps_per_block), time)
            }
        };
        access.lanes & !over
    }
}
