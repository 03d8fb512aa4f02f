//! The values that an integer may have: those between two bounds, a fixed step apart.

use ir::{Binary, Compare, Scalar};

/// `min`, `min + step` and so on up to `max`. The step of a single value is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    pub min: i128,
    pub max: i128,
    step: i128,
}

/// Beyond every type, and small enough that sums of bounds cannot overflow.
const FAR: i128 = 1 << 100;

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Range {
    pub fn exactly(value: i128) -> Range {
        Range { min: value, max: value, step: 0 }
    }

    pub fn between(min: i128, max: i128) -> Range {
        Range::stepping(min, max, 1)
    }

    fn stepping(min: i128, max: i128, step: i128) -> Range {
        if min < -FAR || max > FAR {
            return Range { min: -FAR, max: FAR, step: 1 };
        }
        Range { min, max, step: if min == max { 0 } else { step } }
    }

    pub(super) fn of_type(ty: Scalar) -> Range {
        let (min, max) = ty.range();
        Range::between(min, max)
    }

    pub(super) fn of_constant(ty: Scalar, bits: u64) -> Range {
        Range::exactly(ty.number(bits))
    }

    pub fn is_within(self, other: Range) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    pub fn is_multiple_of(self, factor: u64) -> bool {
        factor > 0 && gcd(self.min, self.step) % i128::from(factor) == 0
    }

    /// How many low bits are zero in every value.
    pub(super) fn low_zeros(self) -> u32 {
        (self.min | self.step).trailing_zeros()
    }

    pub(super) fn join(self, other: Range) -> Range {
        let step = gcd(gcd(self.step, other.step), self.min - other.min);
        Range::stepping(self.min.min(other.min), self.max.max(other.max), step)
    }

    /// The values between `bounds` that keep to this range's steps, however far those are carried on.
    fn carried_to(self, bounds: Range) -> Option<Range> {
        let step = self.step.max(1);
        let min = bounds.min + (self.min - bounds.min).rem_euclid(step);
        let max = bounds.max - (bounds.max - self.min).rem_euclid(step);
        (min <= max).then(|| Range::stepping(min, max, step))
    }

    /// None if no value is left.
    pub(super) fn within(self, bounds: Range) -> Option<Range> {
        self.carried_to(Range { min: self.min.max(bounds.min), max: self.max.min(bounds.max), step: 1 })
    }

    /// Moves each bound that has passed `before`'s out to that of the first of `stops` that holds it.
    pub(super) fn widened(self, before: Range, stops: [Range; 2]) -> Range {
        let lower = stops.iter().map(|stop| stop.min).find(|&stop| stop <= self.min);
        let upper = stops.iter().map(|stop| stop.max).find(|&stop| stop >= self.max);
        let min = if self.min < before.min { lower.unwrap_or(-FAR) } else { self.min };
        let max = if self.max > before.max { upper.unwrap_or(FAR) } else { self.max };
        if (min, max) == (self.min, self.max) {
            return self;
        }
        self.carried_to(Range::between(min, max)).unwrap_or(self)
    }

    /// As a value of `ty`. Wrapping around keeps the lowest bits.
    pub(super) fn wrapped(self, ty: Scalar) -> Range {
        let all = Range::of_type(ty);
        if self.is_within(all) {
            return self;
        }
        let size = all.max - all.min + 1;
        let step = if ty == Scalar::Bool { 1 } else { gcd(self.step, size) };
        Range { step, ..self }.carried_to(all).unwrap_or(all)
    }

    pub(super) fn plus(self, other: Range) -> Range {
        Range::stepping(self.min + other.min, self.max + other.max, gcd(self.step, other.step))
    }

    pub(super) fn negated(self) -> Range {
        Range { min: -self.max, max: -self.min, step: self.step }
    }

    pub(super) fn times(self, other: Range) -> Range {
        let product = |a: i128, b: i128| a.checked_mul(b).filter(|product| product.abs() <= FAR);
        let exact = || {
            let corners = [
                product(self.min, other.min)?,
                product(self.min, other.max)?,
                product(self.max, other.min)?,
                product(self.max, other.max)?,
            ];
            let mixed = gcd(product(self.step, other.min)?, product(self.min, other.step)?);
            let step = gcd(mixed, product(self.step, other.step)?);
            Some(Range::stepping(corners.into_iter().min()?, corners.into_iter().max()?, step))
        };
        exact().unwrap_or(Range::between(-FAR, FAR))
    }

    /// Each value over a positive divisor, rounded down.
    pub(super) fn over(self, divisor: i128) -> Range {
        let step = if self.step % divisor == 0 { self.step / divisor } else { 1 };
        Range::stepping(self.min.div_euclid(divisor), self.max.div_euclid(divisor), step)
    }

    /// What is left after a division, of the values that are not negative.
    pub(super) fn modulo(self, divisor: i128) -> Range {
        let all = Range::between(0, divisor - 1);
        let rests = Range { step: gcd(self.step, divisor), ..self }.carried_to(all);
        if self.is_within(all) { self } else { rests.unwrap_or(all) }
    }

    fn constant(self) -> Option<i128> {
        (self.min == self.max).then_some(self.min)
    }

    /// The result of an operation on values of `ty`.
    pub(super) fn binary(self, op: Binary, other: Range, ty: Scalar) -> Range {
        let all = Range::of_type(ty);
        let Some(exact) = self.unwrapped(op, other, ty) else { return all };
        // A signed sum that overflows is undefined, and so no program relies on it.
        let cannot_overflow =
            ty.is_signed() && ty.size() >= 4 && matches!(op, Binary::Add | Binary::Subtract);
        exact.within(all).filter(|_| cannot_overflow).unwrap_or_else(|| exact.wrapped(ty))
    }

    fn unwrapped(self, op: Binary, other: Range, ty: Scalar) -> Option<Range> {
        let (a, b) = (self, other);
        let shift = b.is_within(Range::between(0, i128::from(ty.size()) * 8 - 1)).then_some(b);
        let are_natural = a.min >= 0 && b.min >= 0;
        let low_zeros = |range: Range| 1 << gcd(range.min, range.step).trailing_zeros().min(64);
        let multiples = |max: i128, step: i128| Range::stepping(0, max - max % step, step);
        Some(match op {
            Binary::Add => a.plus(b),
            Binary::Subtract => a.plus(b.negated()),
            Binary::Multiply => a.times(b),
            Binary::Divide if b.min > 0 => {
                Range::between((a.min / b.min).min(a.min / b.max), (a.max / b.min).max(a.max / b.max))
            }
            Binary::Remainder if b.min > 0 && a.min >= 0 && a.max < b.min => a,
            Binary::Remainder if b.min > 0 => {
                let bounds = Range::between(a.min.max(1 - b.max).min(0), a.max.min(b.max - 1).max(0));
                Range { step: b.constant().map_or(1, |divisor| gcd(a.step, divisor)), ..a }
                    .carried_to(bounds)?
            }
            Binary::And if a.min >= 0 || b.min >= 0 => {
                let max = [a, b].iter().filter(|side| side.min >= 0).map(|side| side.max).min()?;
                multiples(max, i128::max(low_zeros(a), low_zeros(b)))
            }
            Binary::Or | Binary::Xor if are_natural => {
                let ones = (a.max.max(b.max) as u128 + 1).next_power_of_two() as i128 - 1;
                multiples(ones.min(a.max + b.max), i128::min(low_zeros(a), low_zeros(b)))
            }
            Binary::ShiftLeft => a.times(Range::between(1 << shift?.min, 1 << b.max)),
            Binary::ShiftRight => Range::between(
                (a.min >> shift?.min).min(a.min >> b.max),
                (a.max >> b.min).max(a.max >> b.max),
            ),
            Binary::Min => Range::between(a.min.min(b.min), a.max.min(b.max)),
            Binary::Max => Range::between(a.min.max(b.min), a.max.max(b.max)),
            Binary::Divide | Binary::Remainder | Binary::And | Binary::Or | Binary::Xor => return None,
        })
    }

    /// The bounds on a value of this range that compares so with one of `other`.
    pub(super) fn bounds_if(self, op: Compare, other: Range) -> Range {
        let differs = |bound: i128| i128::from(other.constant() == Some(bound));
        let (min, max) = match op {
            Compare::Equal => (other.min, other.max),
            Compare::NotEqual => (self.min + differs(self.min), self.max - differs(self.max)),
            Compare::Less => (self.min, other.max - 1),
            Compare::LessOrEqual => (self.min, other.max),
            Compare::Greater => (other.min + 1, self.max),
            Compare::GreaterOrEqual => (other.min, self.max),
        };
        Range { min, max, step: 1 }
    }
}

#[cfg(test)]
mod tests {
    use ir::eval;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn holds(range: Range, value: i128) -> bool {
        Range::exactly(value).is_within(range) && (value - range.min) % range.step.max(1) == 0
    }

    /// A range of values of `ty`, and the bits of one of them.
    fn sample(ty: Scalar, numbers: [i64; 3]) -> (Range, u64) {
        let bits = numbers.map(|number| eval::normalize(ty, number as u64));
        let [a, b, c] = bits.map(|bits| Range::of_constant(ty, bits));
        (a.join(b).join(c), bits[0])
    }

    proptest! {
        #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn a_result_lies_in_its_range(
            op in select(&[
                Binary::Add, Binary::Subtract, Binary::Multiply, Binary::Divide, Binary::Remainder, Binary::And,
                Binary::Or, Binary::Xor, Binary::ShiftLeft, Binary::ShiftRight, Binary::Min, Binary::Max,
            ][..]),
            ty in select(&[Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64, Scalar::U8][..]),
            left in [-20..300i64, -20..300i64, -20..300i64],
            right in [-2..34i64, -2..34i64, -2..34i64],
            scale in select(&[1i64, 4, 6][..]),
            is_constant: bool,
        ) {
            let (a, x) = sample(ty, left.map(|number| number * scale));
            let (b, y) = sample(ty, if is_constant { [right[0]; 3] } else { right });
            if let Some(bits) = eval::binary(op, ty, x, y) {
                prop_assert!(holds(a.binary(op, b, ty), Range::of_constant(ty, bits).min));
            }
        }
    }
}
