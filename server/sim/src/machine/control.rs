//! Branches, calls and returns.

use ir::{Fence, Intrinsic, Mbarrier, Queue, Space, Sync};

use super::Machine;
use super::warp::{Active, Call, Frame, Group, Local, State, Warp};
use crate::code::{Action, Step, arithmetic};
use crate::lanes::{assign, partition, true_lanes};
use crate::memory::{self, Object, Region, SLACK};
use crate::{Lanes, MAX_CALL_DEPTH, Reason, Stop};

impl Machine<'_> {
    pub(super) fn start_warp(&mut self, number: u32, mask: u32) -> Result<Warp, Stop> {
        let mut warp = Warp {
            number,
            block: number / self.warps_per_block,
            idle: vec![Vec::new(); self.image.routines.len()],
            ..Warp::default()
        };
        let span = self.image.span();
        let arguments = self.image.arguments.iter().map(|&bits| [bits; 32]);
        let call = Call { span, ..Call::default() };
        self.enter(&mut warp, 0, mask, call, &Vec::from_iter(arguments))
            .map_err(|reason| Stop { span, reason })?;
        Ok(warp)
    }

    /// Runs until each lane has ended or must wait. If `lets_lanes_pass`, lanes go on past others that
    /// wait for a barrier's phase.
    pub(super) fn run_warp(&mut self, warp: &mut Warp, lets_lanes_pass: bool) -> Result<(), Stop> {
        for group in
            warp.groups.iter_mut().filter(|group| matches!(group.state, State::Polling | State::Waiting))
        {
            group.state = State::Ready;
        }
        self.has_arrived = false;
        loop {
            while let Some(mut group) = warp.take_hindmost() {
                let result = self.run_group(warp, &mut group);
                result.map_err(|reason| Stop { span: warp.span(self.image, &group), reason })?;
                if group.state == State::Waiting && !lets_lanes_pass {
                    return Ok(());
                }
            }
            // Lanes that wait for one at a barrier would wait for ever; a GPU lets them go on.
            let is_stuck = !warp.has(State::Polling) && !warp.has(State::Waiting);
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
        let has_passed_lanes = warp.has(State::Waiting);
        let Frame { routine, slots, written, call, .. } = &mut warp.frames[group.frame];
        let (steps, caller) = (&self.image.routines[*routine].steps, call.span);
        let mut active = Active {
            warp: warp.number,
            block: warp.block,
            frame: group.frame,
            mask: group.mask,
            span: caller,
            trail: call.trail,
            slots,
            written,
            locals: &mut warp.locals,
        };
        let steps = &steps[..meeting.min(steps.len())];
        while group.state == State::Ready {
            if !self.traces_accumulators {
                let done = arithmetic::compute_all(
                    active.slots,
                    steps.get(group.next..).unwrap_or_default(),
                    active.mask,
                );
                (group.next, self.steps) = (group.next + done, self.steps + done as u64);
            }
            let Some(step) = steps.get(group.next) else { break };
            self.steps += 1;
            if self.steps > self.limits.block_steps {
                return Err(Reason::BlockSteps);
            }
            active.span = step.span.or(caller);
            if self.traces_accumulators {
                self.trace_accumulators(step, &active);
            }
            if self.perform_common(step, &mut active)? {
                group.next += 1;
                continue;
            }
            match step.action {
                Action::Jump(target) => {
                    if target <= group.next
                        && (self.polls > self.patient_polls
                            || self.laps.is_idle(&active, target, self.changes))
                    {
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
                Action::Intrinsic(Intrinsic::Exit) => return Ok(()),
                Action::Return { is_early } => {
                    let result = *active.operand(step, 0);
                    warp.leave(*group, &result, is_early);
                    return Ok(());
                }
                Action::Intrinsic(
                    Intrinsic::Barrier { .. } | Intrinsic::BarrierVote(_) | Intrinsic::Named(_),
                ) => group.state = State::AtBarrier,
                Action::Intrinsic(intrinsic)
                    if has_passed_lanes && needs_whole_warp(intrinsic)
                        || self.has_had_its_turn(intrinsic)
                        || self.lacks_init(intrinsic, step, &active) =>
                {
                    (self.steps, group.state) = (self.steps - 1, State::Waiting);
                }
                Action::Intrinsic(Intrinsic::Mbarrier(Mbarrier::Test)) => {
                    let passed = self.test_phase(step, &mut active)?;
                    active.give(step, 0, &std::array::from_fn(|lane| u64::from(passed >> lane & 1)));
                    group.next += 1;
                    group.state = if passed == group.mask { State::Ready } else { State::Waiting };
                }
                Action::Intrinsic(
                    intrinsic @ (Intrinsic::Mbarrier(Mbarrier::Wait)
                    | Intrinsic::Wait(_)
                    | Intrinsic::WaitGroups { .. }),
                ) => match self.wait(intrinsic, step, &mut active)? {
                    // A wait that fails is no step, so a deadlock does not run into the limit.
                    0 => (self.steps, group.state) = (self.steps - 1, State::Waiting),
                    mask if mask == group.mask => group.next += 1,
                    mask => {
                        warp.groups.push(Group { next: group.next + 1, mask, ..*group });
                        *group = Group { mask: group.mask & !mask, state: State::Waiting, ..*group };
                        break;
                    }
                },
                Action::Intrinsic(intrinsic) if matches!(intrinsic.sync(), Sync::Warp | Sync::Exchange) => {
                    let masks = active.operand(step, 0);
                    let named = gpu::lanes(group.mask).fold(0, |named, lane| named | masks[lane] as u32);
                    warp.groups.push(Group { state: State::AtCollective(named), ..*group });
                    self.exchange(warp, false);
                    return Ok(());
                }
                _ => {
                    self.perform(step, &mut active)?;
                    group.next += 1;
                }
            }
        }
        warp.groups.push(*group);
        Ok(())
    }

    /// A warp arrives at one mbarrier in a round. Otherwise a consumer whose wait is wrong would run through
    /// all its stages before the producer starts a copy, and the copy that it races with would never be seen.
    fn has_had_its_turn(&self, next: Intrinsic) -> bool {
        self.has_arrived && matches!(next, Intrinsic::Mbarrier(Mbarrier::Arrive { .. } | Mbarrier::Expect))
    }

    fn call(&mut self, warp: &mut Warp, group: Group, step: &Step) -> Result<(), Reason> {
        let frame = &warp.frames[group.frame];
        let call = Call {
            depth: frame.call.depth + 1,
            caller: group.frame,
            resume_at: group.next + 1,
            result: step.to.first().copied(),
            span: step.span.or(frame.call.span),
            trail: if step.span.is_builtin() {
                frame.call.trail
            } else {
                self.events.call(step.span, frame.call.trail)
            },
        };
        if call.depth > MAX_CALL_DEPTH {
            return Err(Reason::CallDepth);
        }
        let operands: Vec<Lanes> = step.from.iter().map(|&slot| frame.slots[slot as usize]).collect();
        if let Action::Call(routine) = step.action {
            return self.enter(warp, routine, group.mask, call, &operands);
        }
        let Some((pointers, arguments)) = operands.split_first() else { return Ok(()) };
        for (pointer, mask) in partition(group.mask, |lane| pointers[lane]) {
            let routine = self.image.callees.get(&pointer).map(|&(_, routine)| routine);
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

fn needs_whole_warp(intrinsic: Intrinsic) -> bool {
    use Intrinsic as I;
    matches!(
        intrinsic,
        I::LoadMatrix { .. } | I::StoreMatrix { .. } | I::TransposeMatrix | I::Mma(_) | I::Wgmma(_)
    ) || matches!(intrinsic, I::Fence(Fence::Wgmma) | I::Commit(Queue::Wgmma))
        || matches!(intrinsic, I::WaitGroups { queue: Queue::Wgmma, .. })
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
