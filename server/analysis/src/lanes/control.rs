//! Branches, scopes and barriers: which threads are where.

use ir::{Intrinsic, Op, Scalar, Sync, Value};
use opt::index;

use super::machine::{Escapes, Flow, Frame, Machine};
use super::symbol::{Spread, Traits};
use super::{Divergence, Event, Form, Premises, Reach, Threads};
use crate::hazards::Split;

/// The epoch of threads whose paths passed different barriers.
const MIXED_EPOCH: usize = usize::MAX;

impl Machine<'_> {
    /// Returns whether any thread gets to the end.
    pub fn block(&mut self, block: &[Value], flow: &mut Flow) -> bool {
        let mut starts_stretch = true;
        for &value in block {
            if self.setup.slice.counts_runs {
                if starts_stretch {
                    self.count_run(value, &flow.reach);
                }
                starts_stretch = self.setup.function[value].op.blocks().next().is_some();
            }
            if !self.setup.slice.need(value).runs {
                continue;
            }
            self.algebra().work += 1;
            // A kernel that unrolls to a great length needs steps for that alone.
            if self.trace.algebra.work / 4
                > self.setup.budget.run.max(2 * self.setup.function.insts.len() as u64)
            {
                self.trace.is_finished = false;
            }
            if !self.trace.is_finished || !self.step(value, flow) {
                return false;
            }
        }
        true
    }

    fn step(&mut self, value: Value, flow: &mut Flow) -> bool {
        let inst = &self.setup.function[value];
        self.algebra().span = inst.span;
        match inst.op {
            Op::If { condition, ref then, ref otherwise } => {
                let steady = self.steady.iter().find(|&&(known, _)| known == condition);
                let condition = steady.map_or(self.value(condition), |&(_, form)| form);
                return self.branch(value, condition, [then, otherwise], flow);
            }
            Op::Scope(ref body) => {
                return self.labelled(value, flow, |machine, flow| machine.block(body, flow));
            }
            Op::Loop { ref body, .. } if self.setup.slice.counts_runs => {
                return self.labelled(value, flow, |machine, flow| machine.count_loop(body, flow));
            }
            Op::Loop { ref body, .. } => {
                return self.labelled(value, flow, |machine, flow| machine.repeat(body, flow));
            }
            Op::Break(target) if !self.ends_kernel(value) => {
                self.leave(target, flow);
                return false;
            }
            Op::Break(_) | Op::Return(_) => {
                self.escapes.by_any = 0;
                if flow.reach.premises == Premises::NONE {
                    self.living = self.living - flow.reach.sure;
                }
                return false;
            }
            Op::Intrinsic(Intrinsic::Trap, _) => {
                let is_certain = !flow.reach.sure.is_empty() && flow.reach.premises == Premises::NONE;
                if is_certain && self.setup.purpose == super::Purpose::Hazards {
                    (self.trace.is_finished, self.trace.has_trapped) = (false, true);
                }
                return false;
            }
            Op::Set(register, stored) => flow.set(register, self.value(stored)),
            Op::Get(register) => {
                self.values[index(value)] = flow.get(register).unwrap_or_else(|| self.algebra().undefined());
                if self.setup.slice.need(value).is_last_get {
                    flow.registers.retain(|(other, _)| *other != register);
                }
            }
            ref op if op.is_pure() => self.values[index(value)] = self.compute(value),
            _ => {
                self.values[index(value)] = self.perform(value, &flow.reach);
                if self.setup.slice.need(value).is_traced {
                    self.synchronise(value, flow);
                }
            }
        }
        true
    }

    fn branch(
        &mut self,
        at: Value,
        condition: Form,
        [then, otherwise]: [&[Value]; 2],
        flow: &mut Flow,
    ) -> bool {
        if let Some(number) = condition.as_number() {
            return self.block(if number != 0 { then } else { otherwise }, flow);
        }
        self.record_use(at, condition, &flow.reach);
        let truth = self.algebra().truth(condition);
        let (yes, no) = (flow.reach.and(&truth.yes), flow.reach.and(&truth.no));
        if yes.may.is_empty() || no.may.is_empty() {
            return self.block(if no.may.is_empty() { then } else { otherwise }, flow);
        }
        self.algebra().work += 8;
        let is_guess = !(yes.may & no.may).is_empty();
        let (reach, doubt, parted_at) = (flow.reach, flow.doubt, flow.parted_at);
        let (outer, left_at) = (std::mem::replace(&mut self.escapes, Escapes::NONE), self.trace.events.len());
        if is_guess {
            flow.doubt = doubt.join(self.trace.algebra.traits(condition));
        }
        let split = if is_guess { truth.split } else { Some(Split::Certain) }
            .filter(|&split| self.parts_block(split, [then, otherwise]));
        let parted_from = |rest: &Reach| {
            let absent = if is_guess { rest.may.iter().last() } else { rest.may.iter().next() };
            let here = split.zip(absent).map(|(split, absent)| Divergence { absent, branch: at, split });
            parted_at.into_iter().chain(here).max_by_key(|divergence| divergence.split)
        };

        let mut other = Flow { reach: no, parted_at: parted_from(&yes), ..flow.clone() };
        (flow.reach, flow.parted_at) = (yes, parted_from(&no));
        let first_ends = self.side(then, flow, [&truth.yes, &truth.no]);
        if !otherwise.is_empty() {
            self.resume(&mut other, left_at);
        }
        let second_ends = self.side(otherwise, &mut other, [&truth.no, &truth.yes]);
        match (first_ends, second_ends) {
            (true, true) => self.join(flow, other, Some(condition)),
            (false, true) => *flow = other,
            _ => {}
        }

        let depth = self.frames.len();
        if self.escapes.by_any > depth {
            (flow.reach, flow.doubt) = (reach, doubt);
        } else if is_guess {
            self.escapes.by_guess = self.escapes.by_guess.min(self.escapes.by_any);
        }
        if self.escapes.by_break > depth {
            flow.parted_at = parted_at;
        }
        self.escapes = self.escapes.and(outer);
        if first_ends || second_ends {
            self.resume(flow, if first_ends { 0 } else { left_at });
        }
        first_ends || second_ends
    }

    /// Runs one side of a branch, given who takes it and who takes the other.
    fn side(&mut self, block: &[Value], flow: &mut Flow, [own, other]: [&Reach; 2]) -> bool {
        let before = self.chance;
        if self.setup.slice.counts_runs {
            self.chance *= super::runs::chance(own, other);
        }
        let ends = self.block(block, flow);
        self.chance = before;
        ends
    }

    /// Whether a branch keeps threads from a barrier that waits for them. None waits for threads that
    /// return, and the bound of a loop with a barrier is by custom a multiple of the block's size.
    fn parts_block(&self, split: Split, sides: [&[Value]; 2]) -> bool {
        let function = self.setup.function;
        let leaves_loop = |inst: Value| matches!(function[inst].op, Op::Break(target) if matches!(function[target].op, Op::Loop { .. }));
        !sides
            .iter()
            .filter_map(|side| side.last())
            .any(|&last| self.ends_kernel(last) || (split == Split::Bound && leaves_loop(last)))
    }

    /// Runs a scope or a loop, and gathers the threads that leave it.
    fn labelled(
        &mut self,
        label: Value,
        flow: &mut Flow,
        body: impl FnOnce(&mut Self, &mut Flow) -> bool,
    ) -> bool {
        let (reach, doubt, parted_at) = (flow.reach, std::mem::take(&mut flow.doubt), flow.parted_at);
        let outer = std::mem::replace(&mut self.escapes, Escapes::NONE);
        self.frames.push(Frame { label, exit: None });
        let mut ends = body(self, flow);
        if let Some((exit, left_at)) = self.frames.pop().and_then(|frame| frame.exit) {
            self.trace.algebra.span = self.setup.function[label].span;
            match ends {
                true => self.join(flow, exit, None),
                false => *flow = exit,
            }
            self.resume(flow, if ends { 0 } else { left_at });
            ends = true;
        }
        let depth = self.frames.len();
        match self.escapes.by_any > depth {
            true => (flow.reach, flow.doubt) = (reach, doubt),
            false => flow.doubt = flow.doubt.join(doubt),
        }
        if self.escapes.by_break > depth {
            flow.parted_at = parted_at;
        }
        self.escapes = self.escapes.and(outer);
        ends
    }

    /// Whether an instruction is a `return` from the kernel, or from a call that ends it.
    fn ends_kernel(&self, inst: Value) -> bool {
        match self.setup.function[inst].op {
            Op::Break(target) => self.last_scopes.contains(&target),
            ref op => matches!(op, Op::Return(_)),
        }
    }

    fn leave(&mut self, target: Value, flow: &mut Flow) {
        let Some(depth) = self.frames.iter().rposition(|frame| frame.label == target) else { return };
        self.escapes = self.escapes.and(Escapes { by_any: depth + 1, by_break: depth + 1, ..Escapes::NONE });
        let mut flow = std::mem::take(flow);
        if let Some((earlier, _)) = self.frames[depth].exit.take() {
            // A loop may well end at its latest exit, so what is pending there stays pending.
            let epoch = matches!(self.setup.function[target].op, Op::Loop { .. }).then_some(flow.epoch);
            self.trace.algebra.span = self.setup.function[target].span;
            self.join(&mut flow, earlier, None);
            flow.epoch = epoch.unwrap_or(flow.epoch);
        }
        self.frames[depth].exit = Some((flow, self.trace.events.len()));
    }

    /// Adds the threads of `other` to `flow`. A condition is true on the path of `flow`.
    fn join(&mut self, flow: &mut Flow, other: Flow, condition: Option<Form>) {
        let (mine, theirs) = (flow.reach.may, other.reach.may);
        flow.doubt = flow.doubt.join(other.doubt);
        let spread = if mine == theirs { Spread::Block } else { Spread::Lane };
        let choice = flow.doubt.join(Traits { spread, ..Traits::default() });
        for (at, &(register, b)) in other.registers.iter().enumerate() {
            self.trace.algebra.work += 1;
            // Both paths started with one list, and most of it is as it was.
            if flow.registers.get(at) == Some(&(register, b)) {
                continue;
            }
            let (algebra, ty) = (&mut self.trace.algebra, self.setup.function.registers[register]);
            let a = flow.get(register).unwrap_or(b);
            let both = algebra.meant(a, b).unwrap_or_else(|| match condition {
                Some(condition) if algebra.is_known(condition) => algebra.select(ty, condition, a, b),
                _ if (mine & theirs).is_empty() => algebra.select_in(&mine, ty, a, b),
                Some(condition) => algebra.select(ty, condition, a, b),
                None => algebra.join(ty, a, b, choice),
            });
            flow.set(register, both);
        }
        flow.reach = other.reach.or(&flow.reach);
        flow.parted_at = flow.parted_at.or(other.parted_at);
        if flow.epoch != other.epoch {
            flow.epoch = MIXED_EPOCH;
        }
    }

    fn synchronise(&mut self, inst: Value, flow: &mut Flow) {
        let is_by_all = (self.living - flow.reach.may).is_empty();
        let (orderings, other) = (self.setup.orderings, Event::OtherSync { inst, is_within_warp: false });
        let op = &self.setup.function[inst].op;
        match (op.sync(), op) {
            _ if orderings.signals.contains(&inst) => self.trace.events.push(other),
            _ if orderings.quiet_calls.contains(&inst) => {}
            (Sync::Block, _) => match self.divergence(flow) {
                Some(divergence) if self.may_meet_elsewhere(op, flow, divergence.1.split) => {
                    let reach = self.reach_id(&flow.reach);
                    self.trace.events.extend([Event::SplitBarrier { inst, reach, divergence }, other]);
                }
                divergence => self.start_epoch(Event::Barrier { inst, is_by_all, divergence }, flow),
            },
            (Sync::Warp, Op::Intrinsic(_, operands)) => {
                let mask = operands
                    .first()
                    .and_then(|&mask| self.setup.function.constant(mask))
                    .map_or(u32::MAX, |mask| mask as u32);
                let (present, absent) = (flow.reach.may, self.living - flow.reach.may);
                let is_split = (0..self.trace.algebra.threads.div_ceil(32))
                    .any(|warp| present.warp(warp) != 0 && absent.warp(warp) & mask != 0);
                self.trace.events.extend(is_split.then_some(Event::OtherSync { inst, is_within_warp: true }));
                self.trace.events.push(Event::WarpBarrier);
            }
            (Sync::Warp | Sync::Exchange, _) => self.trace.events.push(Event::WarpBarrier),
            (Sync::Pipeline, _) => {
                self.trace.events.extend(crate::pipeline::orders_roles(op).then_some(other))
            }
            (Sync::Unknown, _) => {
                // Producers and consumers may meet in calls on different paths.
                self.trace.events.extend((!is_by_all).then_some(other));
                let may_end =
                    if !is_by_all || self.may_be_guard(inst) { flow.reach.may } else { Threads::default() };
                self.start_epoch(Event::Opaque { may_end: Box::new(may_end) }, flow);
            }
            (Sync::Nobody | Sync::Fence, _) => {}
        }
    }

    /// Whether the threads that miss a barrier may join it at another instruction. At an aligned one
    /// only whole warps can, as the roles of a kernel do at a number that they have set aside for it.
    fn may_meet_elsewhere(&self, op: &Op, flow: &Flow, split: Split) -> bool {
        let Op::Intrinsic(Intrinsic::Barrier { is_aligned }, operands) = op else { return false };
        if !is_aligned {
            return self.setup.subject.target.arch.has_independent_lanes;
        }
        let id = operands.first().and_then(|&id| self.setup.function.constant(id));
        let (present, absent) = (flow.reach.may, self.living - flow.reach.may);
        let is_whole = |warp| present.warp(warp) == 0 || absent.warp(warp) == 0;
        id.is_some_and(|id| id != 0)
            && split == Split::Certain
            && (0..self.trace.algebra.threads.div_ceil(32)).all(is_whole)
    }

    /// Whether code that is not understood may hide a `return` of some threads: it is handed a
    /// condition, as `CHECK(i < n)` is, or could not be taken apart at all.
    fn may_be_guard(&self, inst: Value) -> bool {
        let function = self.setup.function;
        let Op::Unknown(_, operands) = &function[inst].op else { return false };
        operands.is_empty() || operands.iter().any(|&operand| function[operand].ty == Scalar::Bool)
    }

    /// A thread that is on this path, and one that has gone another way and not returned.
    fn divergence(&self, flow: &Flow) -> Option<(usize, Divergence)> {
        let divergence = flow.parted_at.filter(|divergence| self.living.contains(divergence.absent))?;
        let is_possible = match divergence.split {
            Split::Data => true,
            _ if flow.reach.premises.implies(Premises::DATA) => false,
            Split::Bound => true,
            Split::Certain => !flow.reach.may.contains(divergence.absent),
        };
        let present = flow.reach.sure.iter().find(|&thread| thread != divergence.absent)?;
        is_possible.then_some((present, divergence))
    }
}
