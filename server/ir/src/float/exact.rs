//! Results before they are rounded.

use crate::Scalar;

/// `digits` times two to the power of `exponent`, and never zero. Where digits were lost, the last bit is
/// set. That is far below the digits of any format, and so only tells rounding that something is left.
#[derive(Clone, Copy)]
pub struct Exact {
    pub is_negative: bool,
    /// Below 2^127.
    pub digits: u128,
    pub exponent: i32,
}

impl Exact {
    /// None for a zero, an infinity and a NaN.
    pub fn of(number: f64) -> Option<Exact> {
        let bits = number.to_bits();
        let (field, fraction) = ((bits >> 52 & 0x7ff) as i32, bits & ((1 << 52) - 1));
        (number.is_finite() && number != 0.0).then(|| Exact {
            is_negative: number < 0.0,
            digits: (fraction | u64::from(field != 0) << 52).into(),
            exponent: field.max(1) - 1075,
        })
    }

    /// None for a zero and a float.
    pub fn of_integer(ty: Scalar, bits: u64) -> Option<Exact> {
        let is_negative = ty.is_signed() && (bits as i64) < 0;
        let digits = if is_negative { bits.wrapping_neg() } else { bits }.into();
        (!ty.is_float() && bits != 0).then_some(Exact { is_negative, digits, exponent: 0 })
    }

    /// The power of two of its leading digit.
    pub fn magnitude(self) -> i32 {
        self.digits.ilog2() as i32 + self.exponent
    }

    /// The same number with its leading digit at this bit, which it must not be above.
    fn raised_to(self, bit: u32) -> Exact {
        let shift = bit - self.digits.ilog2();
        Exact { digits: self.digits << shift, exponent: self.exponent - shift as i32, ..self }
    }

    /// Of two `f64`.
    pub fn times(self, other: Exact) -> Exact {
        Exact {
            is_negative: self.is_negative != other.is_negative,
            digits: self.digits * other.digits,
            exponent: self.exponent + other.exponent,
        }
    }

    /// Of two `f64`.
    pub fn over(self, other: Exact) -> Exact {
        let top = self.raised_to(125);
        Exact {
            is_negative: self.is_negative != other.is_negative,
            digits: (top.digits / other.digits) | u128::from(!top.digits.is_multiple_of(other.digits)),
            exponent: top.exponent - other.exponent,
        }
    }

    /// Of a positive `f64`.
    pub fn sqrt(self) -> Exact {
        let square = self.raised_to(124 + (self.magnitude() & 1) as u32);
        let root = square.digits.isqrt();
        Exact {
            digits: root | u128::from(root * root != square.digits),
            exponent: square.exponent / 2,
            ..self
        }
    }

    /// Of an `f64` and a product of two. None if they cancel.
    pub fn plus(self, other: Exact) -> Option<Exact> {
        let (a, b) = (self.raised_to(125), other.raised_to(125));
        let (large, small) = if (a.exponent, a.digits) > (b.exponent, b.digits) { (a, b) } else { (b, a) };
        let shift = (large.exponent - small.exponent).min(127);
        let kept = small.digits >> shift;
        let term = kept | u128::from(kept << shift != small.digits);
        let digits = if a.is_negative == b.is_negative { large.digits + term } else { large.digits - term };
        (digits != 0).then_some(Exact { digits, ..large })
    }
}
