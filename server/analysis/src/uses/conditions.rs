//! What a branch's condition says of the variables that it tests.

use ir::{Binary, Block, Compare, Op, Scalar, Unary, Value};

use super::Range;
use super::frame::Frame;
use super::state::{Known, State};

/// How far a condition is taken apart.
const DEEPEST: u32 = 16;

impl Frame<'_> {
    /// The state on the side of a branch where `condition` is as `holds` says.
    pub fn assuming(&self, mut state: State, condition: Value, holds: bool) -> State {
        self.assume(&mut state, condition, holds, DEEPEST);
        state
    }

    /// Whether `condition` cannot be as `holds` says.
    pub fn rules_out(&self, condition: Value, holds: bool) -> bool {
        match self.function[condition].op {
            _ if !self.is_settled(condition) => false,
            Op::Unary(Unary::Not, inner) => self.rules_out(inner, !holds),
            Op::Compare(op, left, right) if self.function[left].ty.is_integer() => {
                let (op, left) = (if holds { op } else { opposite(op) }, self.range(left));
                left.within(left.bounds_if(op, self.range(right))).is_none()
            }
            _ => false,
        }
    }

    fn assume(&self, state: &mut State, condition: Value, holds: bool, depth: u32) {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.is_settled(condition)) else { return };
        match self.function[condition].op {
            Op::Unary(Unary::Not, inner) => self.assume(state, inner, !holds, depth),
            Op::Compare(op, left, right) if self.function[left].ty.is_integer() => {
                let op = if holds { op } else { opposite(op) };
                let (a, b) = (self.range(left), self.range(right));
                self.bound(state, left, a.bounds_if(op, b), depth);
                self.bound(state, right, b.bounds_if(mirrored(op), a), depth);
            }
            // `&&` and `||` are branches, one arm of which sets a register to a constant.
            Op::Get(register) => {
                let branch = self.outline.branches.get(&register).map(|&branch| &self.function[branch].op);
                let Some(Op::If { condition, then, otherwise }) = branch else { return };
                for (taken, other, is_then) in [(then, otherwise, true), (otherwise, then, false)] {
                    let other = self.result_of(other).and_then(|value| self.function.constant(value));
                    if let Some(rest) = self.result_of(taken).filter(|_| other == Some((!holds).into())) {
                        self.assume(state, *condition, is_then, depth);
                        self.assume(state, rest, holds, depth);
                    }
                }
            }
            _ => {}
        }
    }

    fn result_of(&self, arm: &Block) -> Option<Value> {
        if let Op::Set(_, value) = self.function[*arm.last()?].op { Some(value) } else { None }
    }

    /// Narrows what `value` was computed from. Bounds that nothing meets narrow nothing: code that seems dead is
    /// judged too.
    fn bound(&self, state: &mut State, value: Value, bounds: Range, depth: u32) {
        let Some((depth, left)) = depth.checked_sub(1).zip(self.range(value).within(bounds)) else { return };
        let ty = self.function[value].ty;
        if let Some(&(slot, since)) = self.loaded_from.get(&value) {
            if let Some(content) = state.get_mut(&slot).filter(|content| content.since == since) {
                let range = content.known.range(ty);
                content.known = Known::Integer(range.within(left).unwrap_or(range));
            }
            return;
        }
        let all = Range::of_type(ty);
        match self.function[value].op {
            _ if !self.is_settled(value) => {}
            Op::Convert(from) if self.function[from].ty.is_integer() && ty != Scalar::Bool => {
                let source = self.function[from].ty;
                let is_reversible = source.size() <= ty.size() && left.is_within(Range::of_type(source));
                if is_reversible || self.range(from).is_within(all) {
                    self.bound(state, from, left, depth);
                }
            }
            Op::Binary(Binary::Add, a, b) if self.range(a).plus(self.range(b)).is_within(all) => {
                self.bound(state, a, left.plus(self.range(b).negated()), depth);
                self.bound(state, b, left.plus(self.range(a).negated()), depth);
            }
            _ => {}
        }
    }
}

fn opposite(op: Compare) -> Compare {
    match op {
        Compare::Equal => Compare::NotEqual,
        Compare::NotEqual => Compare::Equal,
        Compare::Less => Compare::GreaterOrEqual,
        Compare::LessOrEqual => Compare::Greater,
        Compare::Greater => Compare::LessOrEqual,
        Compare::GreaterOrEqual => Compare::Less,
    }
}

/// The same comparison with its sides swapped.
fn mirrored(op: Compare) -> Compare {
    match op {
        Compare::Equal | Compare::NotEqual => op,
        Compare::Less => Compare::Greater,
        Compare::LessOrEqual => Compare::GreaterOrEqual,
        Compare::Greater => Compare::Less,
        Compare::GreaterOrEqual => Compare::LessOrEqual,
    }
}
