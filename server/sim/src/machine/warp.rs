//! The state of a warp.
//!
//! Lanes that are at the same step of the same call form a group. The group that is furthest behind
//! runs first, so lanes join again where their paths do, yet a group that waits holds up no other.

use std::cmp::Reverse;
use std::ops::Range;

use source::Span;

use crate::Lanes;
use crate::code::{Image, Slot, Step};
use crate::lanes::assign;
use crate::memory::Region;
use crate::observe::Who;

#[derive(Default)]
pub struct Warp {
    pub number: u32,
    pub block: u32,
    pub groups: Vec<Group>,
    /// The kernel's is first. Those with no live lane wait to be used again.
    pub frames: Vec<Frame>,
    /// For each routine, its frames that are not in use.
    pub idle: Vec<Vec<usize>>,
    pub locals: Vec<Local>,
    /// The lanes that have reached the end of the kernel without an early `return`.
    pub finished: u32,
}

#[derive(Clone, Copy, Hash)]
pub struct Group {
    pub frame: usize,
    pub next: usize,
    pub mask: u32,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum State {
    Ready,
    /// It seems to wait for another thread's write, so all the others run first.
    Polling,
    /// At a shuffle, a vote or a `__syncwarp` that names these lanes.
    AtCollective(u32),
    /// It has found a barrier's phase, or a `wgmma`, not yet over, and goes on in the next round. The
    /// lanes ahead of it wait too, as they would on a GPU, unless nothing else can run.
    Waiting,
    /// At one of the block's numbered barriers, which `__syncthreads` is too.
    AtBarrier,
    /// The same, and its warp has been counted.
    Counted,
}

pub struct Frame {
    pub routine: usize,
    pub slots: Vec<Lanes>,
    /// For each scalar variable, the lanes that have written it.
    pub written: Vec<u32>,
    pub locals: Range<usize>,
    /// The lanes that have not yet returned.
    pub live: u32,
    pub call: Call,
}

#[derive(Clone, Copy, Default)]
pub struct Call {
    /// 0 for the kernel, which has no caller.
    pub depth: u32,
    pub caller: usize,
    pub resume_at: usize,
    pub result: Option<Slot>,
    /// The innermost place in the user's code that led here.
    pub span: Span,
    /// All of them, as the observer numbers them.
    pub trail: u16,
}

/// A variable of each lane, one after another.
pub struct Local {
    pub region: Region,
    pub bytes: Vec<u8>,
}

/// The part of a warp that a step works on.
pub struct Active<'a> {
    pub warp: u32,
    pub block: u32,
    pub frame: usize,
    pub mask: u32,
    pub span: Span,
    pub trail: u16,
    pub slots: &'a mut [Lanes],
    pub written: &'a mut [u32],
    pub locals: &'a mut Vec<Local>,
}

impl Active<'_> {
    pub fn who(&self, lanes: u32) -> Who {
        Who { span: self.span, trail: self.trail, warp: self.warp, lanes }
    }

    /// For an operand that all the lanes must agree on.
    pub fn uniform(&self, step: &Step, at: usize) -> u64 {
        self.operand(step, at)[self.mask.trailing_zeros() as usize % 32]
    }

    pub fn operand(&self, step: &Step, at: usize) -> &Lanes {
        step.from.get(at).map_or(&[0; 32], |&slot| &self.slots[slot as usize])
    }

    pub fn copy(&mut self, from: Slot, to: Slot) {
        if let Ok([from, to]) = self.slots.get_disjoint_mut([from as usize, to as usize]) {
            assign(to, from, self.mask);
        }
    }

    pub fn give(&mut self, step: &Step, part: usize, values: &Lanes) {
        if let Some(&slot) = step.to.get(part) {
            assign(&mut self.slots[slot as usize], values, self.mask);
        }
    }
}

impl Warp {
    pub fn alive(&self) -> u32 {
        self.groups.iter().fold(0, |mask, group| mask | group.mask)
    }

    pub fn has(&self, state: State) -> bool {
        self.groups.iter().any(|group| group.state == state)
    }

    pub fn who(&self, image: &Image, group: &Group) -> Who {
        let trail = self.frames[group.frame].call.trail;
        Who { span: self.span(image, group), trail, warp: self.number, lanes: group.mask }
    }

    /// Takes out the ready lanes that are furthest behind.
    pub fn take_hindmost(&mut self) -> Option<Group> {
        let ready = self.groups.iter().filter(|group| group.state == State::Ready);
        let mut chosen =
            *ready.min_by_key(|group| (Reverse(self.frames[group.frame].call.depth), group.next))?;
        let place = (chosen.frame, chosen.next, State::Ready);
        let together = self.groups.extract_if(.., |group| (group.frame, group.next, group.state) == place);
        chosen.mask = together.fold(0, |mask, group| mask | group.mask);
        Some(chosen)
    }

    pub fn step<'a>(&self, image: &'a Image, group: &Group) -> &'a Step {
        &image.routines[self.frames[group.frame].routine].steps[group.next]
    }

    pub fn span(&self, image: &Image, group: &Group) -> Span {
        self.step(image, group).span.or(self.frames[group.frame].call.span)
    }

    pub fn operand(&self, image: &Image, group: &Group, at: usize) -> Option<&Lanes> {
        Some(&self.frames[group.frame].slots[*self.step(image, group).from.get(at)? as usize])
    }

    /// Ends the step at which a group waits.
    pub fn resume(&mut self, image: &Image, at: usize, results: &Lanes) {
        let group = self.groups[at];
        if let Some(&slot) = self.step(image, &group).to.first() {
            assign(&mut self.frames[group.frame].slots[slot as usize], results, group.mask);
        }
        self.groups[at] = Group { next: group.next + 1, state: State::Ready, ..group };
    }
}
