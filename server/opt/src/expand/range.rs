//! What is known of an integer that is not a constant: its bounds, and its lowest bits.

use ir::{Binary, Builtin, Compare, Op, Scalar, Value};

use super::code::Code;

const DEPTH: u32 = 5;

/// Inclusive.
pub(super) type Range = (i128, i128);

/// Whether every value of one integer type is a value of another.
pub(super) fn widens(from: Scalar, to: Scalar) -> bool {
    from.is_integer() && to.is_integer() && to.range().0 <= from.range().0 && from.range().1 <= to.range().1
}

/// The outcome of a comparison, if it is the same all over both ranges.
pub(super) fn decide(op: Compare, a: Range, b: Range) -> Option<bool> {
    let either = |always: bool, never: bool| (always || never).then_some(always);
    match op {
        Compare::Equal => either(a == b && a.0 == a.1, a.1 < b.0 || b.1 < a.0),
        Compare::NotEqual => decide(Compare::Equal, a, b).map(|is_equal| !is_equal),
        Compare::Less => either(a.1 < b.0, a.0 >= b.1),
        Compare::LessOrEqual => either(a.1 <= b.0, a.0 > b.1),
        Compare::Greater => decide(Compare::Less, b, a),
        Compare::GreaterOrEqual => decide(Compare::LessOrEqual, b, a),
    }
}

impl Code {
    pub fn range(&self, value: Value) -> Range {
        self.range_within(value, DEPTH)
    }

    fn range_within(&self, value: Value, depth: u32) -> Range {
        let ty = self[value].ty;
        let inner = |operand| self.range_within(operand, depth - 1);
        let found = match self[value].op {
            Op::Const(bits) => Some((ty.number(bits), ty.number(bits))),
            Op::Builtin(Builtin::ThreadIdx(2)) => Some((0, 63)),
            Op::Builtin(Builtin::ThreadIdx(_)) => Some((0, 1023)),
            Op::Builtin(Builtin::BlockDim(_)) => Some((1, 1024)),
            Op::Builtin(Builtin::LaneId) => Some((0, 31)),
            Op::Get(register) => self.bounds(register),
            _ if depth == 0 => None,
            Op::Convert(a) if self[a].ty.is_integer() && ty != Scalar::Bool => Some(inner(a)),
            Op::Select { condition, then, otherwise } => self
                .as_min_or_max(condition, then, otherwise)
                .and_then(|(op, a, b)| of_binary(op, inner(a), inner(b))),
            Op::Binary(op, a, b) => of_binary(op, inner(a), inner(b)),
            _ => None,
        };
        let all = ty.range();
        found.filter(|range| all.0 <= range.0 && range.1 <= all.1).unwrap_or(all)
    }

    /// Reads `a < b ? a : b` and its kin as what they compute, in the type of the comparison.
    fn as_min_or_max(
        &self,
        condition: Value,
        then: Value,
        otherwise: Value,
    ) -> Option<(Binary, Value, Value)> {
        let (low, high) = match self[condition].op {
            Op::Compare(Compare::Less | Compare::LessOrEqual, a, b) => (a, b),
            Op::Compare(Compare::Greater | Compare::GreaterOrEqual, a, b) => (b, a),
            _ => return None,
        };
        let number = |value: Value| self.known(value).map(|bits| self[value].ty.number(bits));
        let is = |arm: Value, compared: Value| {
            arm == compared
                || self[arm].op == Op::Convert(compared)
                || number(arm).is_some_and(|arm| number(compared) == Some(arm))
        };
        let are_integers =
            [low, then].iter().all(|&it| self[it].ty.is_integer() && self[it].ty != Scalar::Bool);
        match are_integers {
            true if is(then, low) && is(otherwise, high) => Some((Binary::Min, low, high)),
            true if is(then, high) && is(otherwise, low) => Some((Binary::Max, low, high)),
            _ => None,
        }
    }

    /// How many of the lowest bits are sure to be zero.
    pub fn zero_bits(&self, value: Value) -> u32 {
        self.zero_bits_within(value, DEPTH)
    }

    fn zero_bits_within(&self, value: Value, depth: u32) -> u32 {
        let inner = |operand| self.zero_bits_within(operand, depth - 1);
        match self[value].op {
            Op::Const(bits) => bits.trailing_zeros(),
            _ if depth == 0 => 0,
            Op::Convert(a) if self[a].ty.is_integer() && self[value].ty != Scalar::Bool => inner(a),
            Op::Binary(Binary::Add | Binary::Subtract | Binary::Or, a, b) => inner(a).min(inner(b)),
            Op::Binary(Binary::And, a, b) => inner(a).max(inner(b)),
            Op::Binary(Binary::Multiply, a, b) => inner(a) + inner(b),
            Op::Binary(Binary::ShiftLeft, a, b) => inner(a) + self.known(b).map_or(0, |by| by.min(64) as u32),
            _ => 0,
        }
    }
}

/// Before any wrapping.
pub(super) fn of_binary(op: Binary, a: Range, b: Range) -> Option<Range> {
    let is_fixed = b.0 == b.1;
    Some(match op {
        Binary::Add => (a.0 + b.0, a.1 + b.1),
        Binary::Subtract => (a.0 - b.1, a.1 - b.0),
        Binary::Multiply if is_fixed && b.0 >= 0 => (a.0.checked_mul(b.0)?, a.1.checked_mul(b.0)?),
        Binary::Divide if is_fixed && b.0 > 0 => (a.0 / b.0, a.1 / b.0),
        Binary::Remainder if b.0 > 0 => (a.0.max(1 - b.1).min(0), a.1.min(b.1 - 1).max(0)),
        Binary::And if b.0 >= 0 => (0, if a.0 >= 0 { a.1.min(b.1) } else { b.1 }),
        Binary::ShiftLeft if is_fixed && (0..32).contains(&b.0) => (a.0 << b.0, a.1 << b.0),
        Binary::ShiftRight if is_fixed && (0..64).contains(&b.0) => (a.0 >> b.0, a.1 >> b.0),
        Binary::Min => (a.0.min(b.0), a.1.min(b.1)),
        Binary::Max => (a.0.max(b.0), a.1.max(b.1)),
        _ => return None,
    })
}
