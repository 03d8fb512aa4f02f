//! Jumps over the middle of a long loop, to the iterations in which something changes.
//!
//! A loop over thousands of elements is too long to run whole, yet its bugs are at its ends. A counter
//! is a register to which each iteration adds the same step. If every way out of the loop depends only
//! on comparisons of counters, the iteration in which the first of them flips can be worked out, and
//! with it what each counter holds there.

use ir::{Binary, Op, Register, Scalar, Unary, Value, eval};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Form;
use super::machine::{Flow, Machine};

/// How many operations may lie between a counter and a condition.
const MAX_DEPTH: u32 = 8;

/// What the iteration that has just run says of those to come.
pub(super) struct Forecast {
    /// What each iteration adds to each counter.
    pub steps: Vec<(Register, Form)>,
    /// How many more iterations no thread leaves the loop in.
    pub before_exit: i64,
    /// The same, for a branch that singles out an iteration, as `if (i == 5000)` does.
    pub before_branch: Option<i64>,
    /// The conditions that each iteration tests, each with how many more iterations it stays as it is for.
    pub steady: Vec<(Value, i64)>,
}

#[derive(Default)]
struct Body {
    /// The values that may differ from one iteration to the next.
    varying: FxHashSet<Value>,
    /// What each register is set to. None unless that happens exactly once in each iteration.
    sets: FxHashMap<Register, Option<Value>>,
    /// The scopes and loops inside it, each with whether a `Break` has left it so far.
    labels: FxHashMap<Value, bool>,
    /// The conditions on the ways out.
    exits: Vec<Value>,
    /// All conditions, each with whether every iteration tests it.
    conditions: Vec<(Value, bool)>,
    /// Some way out depends on more than the conditions around it.
    has_hidden_exit: bool,
    steps: FxHashMap<Register, Form>,
}

impl Machine<'_> {
    /// None if the loop's end cannot be worked out.
    pub fn forecast(&mut self, block: &[Value], flow: &Flow) -> Option<Forecast> {
        let mut body = Body::default();
        self.survey(block, &mut Vec::new(), &mut body);
        if body.has_hidden_exit {
            return None;
        }
        let mut steps = Vec::new();
        for &(register, _) in &flow.registers {
            let Some(&Some(stored)) = body.sets.get(&register) else { continue };
            if let Some(get) = self.counter(&body, register, stored, MAX_DEPTH) {
                steps.push((register, self.trace.algebra.subtract(self.value(stored), self.value(get))));
            }
        }
        body.steps.extend(steps.iter().copied());

        let mut before_exit = i64::MAX;
        for &exit in &body.exits {
            before_exit = before_exit.min(self.before_flip(&body, exit, flow, MAX_DEPTH)?);
        }
        let (mut flips, mut steady) = (Vec::new(), Vec::new());
        for &(condition, is_always_tested) in &body.conditions {
            let count = self.before_flip(&body, condition, flow, MAX_DEPTH);
            flips.extend(count.filter(|&count| count > 0));
            steady.extend(count.filter(|_| is_always_tested).map(|count| (condition, count)));
        }
        let before_branch = flips.into_iter().min();
        (before_exit < i64::MAX).then_some(Forecast { steps, before_exit, before_branch, steady })
    }

    /// `around` are the branches, scopes and loops between the body and `block`.
    fn survey(&self, block: &[Value], around: &mut Vec<Value>, body: &mut Body) {
        let function = self.setup.function;
        for &value in block.iter().filter(|&&value| self.setup.slice.need(value).runs) {
            let op = &function[value].op;
            // Only a read of a constant gives a known value.
            let is_constant = matches!(op, Op::Load { .. }) && self.trace.algebra.is_known(self.value(value));
            let mut varies = !op.is_pure() && !is_constant;
            op.for_each_operand(|operand| varies |= body.varying.contains(&operand));
            body.varying.extend(varies.then_some(value));
            match *op {
                Op::Set(register, stored) => {
                    let once = around.is_empty().then_some(stored);
                    body.sets.entry(register).and_modify(|set| *set = None).or_insert(once);
                }
                Op::If { condition, .. } => {
                    let is_passed =
                        |outer: &Value| matches!(function[*outer].op, Op::Scope(_)) && !body.labels[outer];
                    body.conditions.push((condition, around.iter().all(is_passed)));
                }
                Op::Scope(_) | Op::Loop { .. } => _ = body.labels.insert(value, false),
                Op::Break(target) if body.labels.contains_key(&target) => {
                    _ = body.labels.insert(target, true)
                }
                Op::Break(_) | Op::Return(_) => {
                    for outer in around.iter() {
                        match function[*outer].op {
                            Op::If { condition, .. } => body.exits.push(condition),
                            Op::Scope(_) if !body.labels[outer] => {}
                            _ => body.has_hidden_exit = true,
                        }
                    }
                }
                _ => {}
            }
            around.push(value);
            op.blocks().for_each(|inner| self.survey(inner, around, body));
            around.pop();
        }
    }

    /// The `Get` of a register, if `value` is that plus something that does not vary.
    fn counter(&self, body: &Body, register: Register, value: Value, depth: u32) -> Option<Value> {
        let (inst, is_fixed) = (&self.setup.function[value], |it: Value| !body.varying.contains(&it));
        let rest = match inst.op {
            _ if inst.ty.is_float() => return None,
            Op::Get(read) if read == register => return Some(value),
            Op::Binary(Binary::Add | Binary::Subtract, a, b) | Op::Element { base: a, index: b, .. }
                if is_fixed(b) =>
            {
                a
            }
            Op::Binary(Binary::Add, a, b) if is_fixed(a) => b,
            Op::Convert(a) if self.keeps_bits(a, inst.ty) => a,
            _ => return None,
        };
        self.counter(body, register, rest, depth.checked_sub(1)?)
    }

    fn keeps_bits(&self, value: Value, to: Scalar) -> bool {
        let from = self.setup.function[value].ty;
        !from.is_float() && !to.is_float() && to != Scalar::Bool && to.size() >= from.size()
    }

    /// What each iteration adds to a value, if that is one number.
    fn slope(&self, body: &Body, value: Value, depth: u32) -> Option<i64> {
        if !body.varying.contains(&value) {
            return Some(0);
        }
        let inst = &self.setup.function[value];
        let slope = |operand| self.slope(body, operand, depth.checked_sub(1)?);
        let fixed = |operand| self.value(operand).as_number().filter(|_| !body.varying.contains(&operand));
        let slope = match inst.op {
            _ if inst.ty.is_float() => None,
            Op::Get(register) => body.steps.get(&register)?.as_number(),
            Op::Binary(Binary::Add, a, b) => slope(a)?.checked_add(slope(b)?),
            Op::Binary(Binary::Subtract, a, b) => slope(a)?.checked_sub(slope(b)?),
            Op::Binary(Binary::Multiply, a, b) if fixed(a).is_some() => slope(b)?.checked_mul(fixed(a)?),
            Op::Binary(Binary::Multiply, a, b) => slope(a)?.checked_mul(fixed(b)?),
            Op::Binary(Binary::ShiftLeft, a, b) => slope(a)?.checked_mul(1 << (fixed(b)? & 31)),
            Op::Element { base, index, stride } => {
                slope(base)?.checked_add(slope(index)?.checked_mul(stride)?)
            }
            Op::Convert(a) if self.keeps_bits(a, inst.ty) => slope(a),
            _ => None,
        }?;
        // An unsigned counter goes down by adding a large number.
        Some(if inst.ty.size() == 4 { i64::from(slope as i32) } else { slope })
    }

    /// For how many more iterations a condition surely stays as it is, in every thread.
    fn before_flip(&mut self, body: &Body, condition: Value, flow: &Flow, depth: u32) -> Option<i64> {
        let depth = depth.checked_sub(1)?;
        match self.setup.function[condition].op {
            _ if !body.varying.contains(&condition) => Some(i64::MAX),
            Op::Unary(Unary::Not, a) => self.before_flip(body, a, flow, depth),
            Op::Binary(Binary::And | Binary::Or, a, b) => {
                Some(self.before_flip(body, a, flow, depth)?.min(self.before_flip(body, b, flow, depth)?))
            }
            Op::Select { condition, then, otherwise } => [condition, then, otherwise]
                .into_iter()
                .try_fold(i64::MAX, |least, it| Some(least.min(self.before_flip(body, it, flow, depth)?))),
            Op::Compare(_, a, b) => {
                let slope = self.slope(body, a, MAX_DEPTH)?.checked_sub(self.slope(body, b, MAX_DEPTH)?)?;
                let before_wrap = self.before_wrap(body, condition, flow, MAX_DEPTH)?;
                let (a, b) = (self.settled(a), self.settled(b));
                let algebra = self.algebra();
                let distance = algebra.subtract(a, b);
                let column = algebra.is_known(distance).then(|| algebra.known(distance))?;
                algebra.spend_on_threads();
                let before_zero = |thread: usize| match column.values[thread].wrapping_add(distance.constant)
                {
                    distance if slope == 0 || distance.signum() == slope.signum() => i64::MAX,
                    distance => (distance.saturating_div(slope).saturating_abs() - 1).max(0),
                };
                flow.reach.may.iter().map(before_zero).min().map(|count| count.min(before_wrap))
            }
            _ => None,
        }
    }

    /// For how many more iterations no unsigned number that a value is made from passes zero, as
    /// `i - first` does in the test `i - first < 256`.
    fn before_wrap(&mut self, body: &Body, value: Value, flow: &Flow, depth: u32) -> Option<i64> {
        let (inst, mut count, mut operands) = (&self.setup.function[value], i64::MAX, Vec::new());
        if !body.varying.contains(&value) {
            return Some(count);
        }
        let form = self.value(value);
        if !inst.ty.is_signed()
            && !matches!(inst.ty, Scalar::Bool | Scalar::Ptr)
            && self.trace.algebra.is_known(form)
        {
            let (slope, top) = (self.slope(body, value, MAX_DEPTH)?, eval::normalize(inst.ty, u64::MAX));
            let column = self.algebra().known(form);
            for thread in flow.reach.may.iter() {
                let now = eval::normalize(inst.ty, column.values[thread].wrapping_add(form.constant) as u64);
                let room = if slope > 0 { top - now } else { now };
                let rounds = room.checked_div(slope.unsigned_abs()).and_then(|it| i64::try_from(it).ok());
                count = count.min(rounds.unwrap_or(i64::MAX));
            }
        }
        inst.op.for_each_operand(|operand| operands.push(operand));
        for operand in operands {
            count = count.min(self.before_wrap(body, operand, flow, depth.checked_sub(1)?)?);
        }
        Some(count)
    }
}
