//! Branches, calls and returns.

use ir::{Space, Sync};

use super::Block;
use super::arithmetic::{assign, true_lanes};
use super::warp::{Active, Call, Frame, Group, Local, State, Warp};
use crate::code::{Action, Step};
use crate::memory::{self, Object, Region, SLACK};
use crate::{Lanes, MAX_CALL_DEPTH, Reason, Stop};

/// Far more than a loop that makes progress does without a store.
const PATIENT_POLLS: u32 = 4096;

impl Block<'_> {
    pub(super) fn start_warp(&mut self, number: u32, mask: u32) -> Result<Warp, Stop> {
        let mut warp = Warp { number, idle: vec![Vec::new(); self.image.routines.len()], ..Warp::default() };
        let span = self.image.routines[0].steps.last().map(|end| end.span).unwrap_or_default();
        let arguments = self.image.arguments.iter().map(|&bits| [bits; 32]);
        let call = Call { span, ..Call::default() };
        self.enter(&mut warp, 0, mask, call, &Vec::from_iter(arguments))
            .map_err(|reason| Stop { span, reason })?;
        Ok(warp)
    }

    /// Runs until each lane has ended, is at a barrier or is polling.
    pub(super) fn run_warp(&mut self, warp: &mut Warp) -> Result<(), Stop> {
        for group in warp.groups.iter_mut().filter(|group| group.state == State::Polling) {
            group.state = State::Ready;
        }
        loop {
            while let Some(mut group) = warp.take_hindmost() {
                let result = self.run_group(warp, &mut group);
                result.map_err(|reason| Stop { span: warp.span(self.image, &group), reason })?;
            }
            // Lanes that wait for one at a barrier would wait for ever; a GPU lets them go on.
            let is_stuck = warp.groups.iter().all(|group| group.state != State::Polling);
            if !(self.exchange(warp, false) || is_stuck && self.exchange(warp, true)) {
                return Ok(());
            }
        }
    }

    /// Runs until the group splits, waits, calls, returns or catches up with another.
    fn run_group(&mut self, warp: &mut Warp, group: &mut Group) -> Result<(), Reason> {
        let ahead =
            warp.groups.iter().filter(|other| other.frame == group.frame && other.state == State::Ready);
        let meeting = ahead.map(|other| other.next).min().unwrap_or(usize::MAX);
        let Frame { routine, slots, written, call, .. } = &mut warp.frames[group.frame];
        let (steps, caller) = (&self.image.routines[*routine].steps, call.span);
        let mut active = Active {
            warp: warp.number,
            mask: group.mask,
            span: caller,
            slots,
            written,
            locals: &mut warp.locals,
        };
        while group.next < meeting && group.state == State::Ready {
            let step = &steps[group.next];
            self.steps += 1;
            if self.steps > self.limits.block_steps {
                return Err(Reason::BlockSteps);
            }
            match step.action {
                Action::Jump(target) => {
                    if target <= group.next && self.polls > PATIENT_POLLS {
                        (self.polls, group.state) = (0, State::Polling);
                    }
                    group.next = target;
                }
                Action::Unless(target) => match group.mask & true_lanes(active.operand(step, 0)) {
                    0 => group.next = target,
                    mask if mask == group.mask => group.next += 1,
                    mask => {
                        warp.groups.push(Group { next: target, mask: group.mask & !mask, ..*group });
                        *group = Group { next: group.next + 1, mask, ..*group };
                        break;
                    }
                },
                Action::Call(_) | Action::CallIndirect => return self.call(warp, *group, step),
                Action::Return { is_early } => {
                    let result = *active.operand(step, 0);
                    warp.leave(*group, &result, is_early);
                    return Ok(());
                }
                Action::Intrinsic(intrinsic) if intrinsic.sync() == Sync::Block => {
                    group.state = State::AtBarrier
                }
                Action::Intrinsic(intrinsic) if super::collective::is_collective(intrinsic) => {
                    let masks = active.operand(step, 0);
                    let named = gpu::lanes(group.mask).fold(0, |named, lane| named | masks[lane] as u32);
                    warp.groups.push(Group { state: State::AtCollective(named), ..*group });
                    self.exchange(warp, false);
                    return Ok(());
                }
                _ => {
                    active.span = step.span.or(caller);
                    self.perform(step, &mut active)?;
                    group.next += 1;
                }
            }
        }
        warp.groups.push(*group);
        Ok(())
    }

    fn call(&mut self, warp: &mut Warp, group: Group, step: &Step) -> Result<(), Reason> {
        let frame = &warp.frames[group.frame];
        let call = Call {
            depth: frame.call.depth + 1,
            caller: group.frame,
            resume_at: group.next + 1,
            result: step.to.first().copied(),
            span: step.span.or(frame.call.span),
        };
        if call.depth > MAX_CALL_DEPTH {
            return Err(Reason::CallDepth);
        }
        let operands: Vec<Lanes> = step.from.iter().map(|&slot| frame.slots[slot as usize]).collect();
        if let Action::Call(routine) = step.action {
            return self.enter(warp, routine, group.mask, call, &operands);
        }
        let Some((pointers, arguments)) = operands.split_first() else { return Ok(()) };
        for (pointer, mask) in super::arithmetic::partition(group.mask, |lane| pointers[lane]) {
            let routine = memory::routine_of(pointer).filter(|&routine| routine < self.image.routines.len());
            self.enter(warp, routine.ok_or(Reason::BadPointer(pointer))?, mask, call, arguments)?;
        }
        Ok(())
    }

    fn enter(
        &mut self,
        warp: &mut Warp,
        routine: usize,
        mask: u32,
        call: Call,
        arguments: &[Lanes],
    ) -> Result<(), Reason> {
        let index = match warp.idle[routine].pop() {
            Some(index) => index,
            None => self.new_frame(warp, routine)?,
        };
        let frame = &mut warp.frames[index];
        (frame.live, frame.call) = (mask, call);
        frame.written.fill(0);
        let count = arguments.len().min(self.image.routines[routine].parameters);
        frame.slots[..count].copy_from_slice(&arguments[..count]);
        frame.locals.clone().for_each(|local| self.events.fresh_local(warp.number, local));
        warp.groups.push(Group { frame: index, next: 0, mask, state: State::Ready });
        Ok(())
    }

    fn new_frame(&mut self, warp: &mut Warp, number: usize) -> Result<usize, Reason> {
        let routine = &self.image.routines[number];
        self.hold((routine.slots * size_of::<Lanes>()) as u64)?;
        let mut slots = vec![[0; 32]; routine.slots];
        routine.constants.iter().for_each(|&(slot, bits)| slots[slot as usize] = [bits; 32]);
        let first = warp.locals.len();
        for &(variable, size, slot) in &routine.locals {
            slots[slot as usize] = [self.new_local(&mut warp.locals, Object::Variable(variable), size)?; 32];
        }
        let (written, locals) = (vec![0; routine.scalars], first..warp.locals.len());
        warp.frames.push(Frame { routine: number, slots, written, locals, live: 0, call: Call::default() });
        Ok(warp.frames.len() - 1)
    }

    /// Gives its pointer.
    pub(super) fn new_local(
        &mut self,
        locals: &mut Vec<Local>,
        object: Object,
        size: u64,
    ) -> Result<u64, Reason> {
        self.hold(size.saturating_mul(32))?;
        if locals.len() == memory::MAX_OBJECTS {
            return Err(Reason::Memory);
        }
        locals.push(Local {
            region: Region::new(object, Space::Local, size),
            bytes: vec![0; size as usize * 32 + SLACK],
        });
        Ok(memory::pointer(Space::Local, locals.len() - 1, 0))
    }
}

impl Warp {
    fn leave(&mut self, group: Group, result: &Lanes, is_early: bool) {
        let frame = &mut self.frames[group.frame];
        let call = frame.call;
        frame.live &= !group.mask;
        if call.depth == 0 {
            self.finished |= if is_early { 0 } else { group.mask };
            return;
        }
        if frame.live == 0 {
            self.idle[frame.routine].push(group.frame);
        }
        if let Some(slot) = call.result {
            assign(&mut self.frames[call.caller].slots[slot as usize], result, group.mask);
        }
        self.groups.push(Group { frame: call.caller, next: call.resume_at, ..group });
    }
}
