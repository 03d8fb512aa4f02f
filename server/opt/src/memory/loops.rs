//! The parts of a rolled loop.

use ir::{Binary, Block, Function, Op, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::{append, duplicate};

/// A loop that tests at its top.
pub struct Anatomy {
    pub label: Value,
    /// What comes before the test: it has no effect.
    pub head: Block,
    pub condition: Value,
    /// The value of `condition` on which the loop goes on.
    pub goes_on: bool,
    pub rest: Block,
    /// Every instruction in it, at any depth.
    pub inside: FxHashSet<Value>,
    /// Whether the test is the only way out.
    pub has_one_exit: bool,
}

impl Anatomy {
    pub fn of(function: &Function, label: Value) -> Option<Anatomy> {
        let Op::Loop { body, .. } = &function[label].op else { return None };
        let at = body
            .iter()
            .position(|&value| !function[value].op.is_pure() && !matches!(function[value].op, Op::Get(_)))?;
        let Op::If { condition, ref then, ref otherwise } = function[body[at]].op else { return None };
        let leaves = |side: &Block| side.last().is_some_and(|&last| function[last].op == Op::Break(label));
        let (goes_on, stays) = match (leaves(then), leaves(otherwise)) {
            (false, true) => (true, then),
            (true, false) => (false, otherwise),
            _ => return None,
        };
        let (mut inside, mut exits) = (FxHashSet::default(), 0);
        function.walk(body, &mut |value, inst| {
            inside.insert(value);
            exits += u32::from(
                matches!(inst.op, Op::Return(_)) || matches!(inst.op, Op::Break(to) if !inside.contains(&to)),
            );
        });
        let rest = [stays, &body[at + 1..]].concat();
        Some(Anatomy {
            label,
            head: body[..at].to_vec(),
            condition,
            goes_on,
            rest,
            inside,
            has_one_exit: exits == 1,
        })
    }

    /// The instructions that run whenever the test has passed.
    pub fn unconditional(&self, function: &Function) -> Block {
        let mut found = Block::new();
        until_a_jump(function, &self.rest, &mut found);
        found
    }

    /// Whether a value is the same in every iteration, and can be computed before the loop.
    pub fn is_invariant(&self, function: &Function, value: Value, budget: &mut u32) -> bool {
        if !self.inside.contains(&value) {
            return true;
        }
        *budget = budget.saturating_sub(1);
        let op = &function[value].op;
        let may_trap = matches!(*op, Op::Binary(Binary::Divide | Binary::Remainder, _, by) if function.constant(by).is_none());
        let mut is_invariant = *budget > 0 && op.is_pure() && !may_trap;
        op.for_each_operand(|operand| {
            is_invariant = is_invariant && self.is_invariant(function, operand, budget)
        });
        is_invariant
    }

    /// Adds to `block` what computes a value of the head, or an invariant one, outside the loop.
    pub fn recompute(
        &self,
        function: &mut Function,
        value: Value,
        block: &mut Block,
        copies: &mut FxHashMap<Value, Value>,
    ) -> Value {
        if !self.inside.contains(&value) {
            return value;
        }
        if let Some(&copy) = copies.get(&value) {
            return copy;
        }
        function[value].op.clone().for_each_operand(|operand| {
            self.recompute(function, operand, block, copies);
        });
        let copy = duplicate(function, value, copies);
        block.push(copy);
        copy
    }

    /// Adds to `block` a branch that runs `passed` or `failed`, as a copy of the test says.
    pub fn branch(
        &self,
        function: &mut Function,
        block: &mut Block,
        condition: Value,
        passed: Block,
        failed: Block,
    ) {
        let (then, otherwise) = if self.goes_on { (passed, failed) } else { (failed, passed) };
        let span = function[self.condition].span;
        append(function, block, Op::If { condition, then, otherwise }, Scalar::Void, span);
    }
}

/// Whether it reached the end of the block.
fn until_a_jump(function: &Function, block: &[Value], found: &mut Block) -> bool {
    block.iter().all(|&value| match &function[value].op {
        Op::Scope(inner) => until_a_jump(function, inner, found),
        _ if may_jump(function, value) => false,
        _ => {
            found.push(value);
            true
        }
    })
}

/// Whether what follows an instruction may be skipped.
pub fn may_jump(function: &Function, value: Value) -> bool {
    let (mut labels, mut jumps) = (Vec::new(), false);
    function.walk(&[value], &mut |value, inst| match inst.op {
        Op::Scope(_) | Op::Loop { .. } => labels.push(value),
        Op::Break(target) => jumps |= !labels.contains(&target),
        Op::Return(_) => jumps = true,
        _ => {}
    });
    jumps
}
