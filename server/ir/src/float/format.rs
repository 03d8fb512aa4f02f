//! How each format holds a number in its bits.

use super::Rounding;
use super::exact::Exact;
use crate::Scalar;

/// `E4m3` has a sign, 4 bits of exponent and 3 of fraction, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    E2m1,
    E2m3,
    E3m2,
    E4m3,
    E5m2,
    /// A power of two, with no sign and no zero.
    E8m0,
    F16,
    Bf16,
    /// An `F32` whose last 13 bits are zero.
    Tf32,
    F32,
    F64,
}

impl Format {
    pub fn from_name(name: &str) -> Option<Format> {
        use Format::*;
        Some(match name {
            "e2m1" => E2m1,
            "e2m3" => E2m3,
            "e3m2" => E3m2,
            "e4m3" => E4m3,
            "e5m2" => E5m2,
            "e8m0" | "ue8m0" => E8m0,
            "f16" => F16,
            "bf16" => Bf16,
            "tf32" => Tf32,
            "f32" => F32,
            "f64" => F64,
            _ => return None,
        })
    }

    pub fn of(ty: Scalar) -> Option<Format> {
        [Format::F16, Format::Bf16, Format::F32, Format::F64].into_iter().find(|format| format.holder() == ty)
    }

    /// The type of a value that holds one. It is an integer where the IR has no arithmetic for the format.
    pub fn holder(self) -> Scalar {
        use Format::*;
        match self {
            E2m1 | E2m3 | E3m2 | E4m3 | E5m2 | E8m0 => Scalar::U8,
            F16 => Scalar::F16,
            Bf16 => Scalar::Bf16,
            Tf32 => Scalar::U32,
            F32 => Scalar::F32,
            F64 => Scalar::F64,
        }
    }

    /// The bits that one takes in a pack of several.
    pub fn packed_bits(self) -> u32 {
        if self == Format::E2m1 { 4 } else { 8 * self.holder().size() }
    }

    /// The bits of the exponent, of the fraction, and those below it that are not used.
    fn widths(self) -> (u32, u32, u32) {
        use Format::*;
        match self {
            E2m1 => (2, 1, 0),
            E2m3 => (2, 3, 0),
            E3m2 => (3, 2, 0),
            E4m3 => (4, 3, 0),
            E5m2 => (5, 2, 0),
            E8m0 => (8, 0, 0),
            F16 => (5, 10, 0),
            Bf16 => (8, 7, 0),
            Tf32 => (8, 10, 13),
            F32 => (8, 23, 0),
            F64 => (11, 52, 0),
        }
    }

    /// All the bits of the exponent and the fraction. That is the GPU's NaN, in a format that has one.
    fn ones(self) -> u64 {
        let (exponent, fraction, _) = self.widths();
        (1 << (exponent + fraction)) - 1
    }

    /// The bits of the largest finite value. The next are those of infinity, in a format that has one.
    fn largest(self) -> u64 {
        match self {
            Format::E2m1 | Format::E2m3 | Format::E3m2 => self.ones(),
            Format::E4m3 => self.ones() - 1,
            _ => self.ones() - (1 << self.widths().1),
        }
    }

    /// The power of two of the least normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.widths().0 - 1))
    }

    fn with_sign(self, is_negative: bool, bits: u64) -> u64 {
        let sign = if is_negative && self != Format::E8m0 { self.ones() + 1 } else { 0 };
        (sign | bits) << self.widths().2
    }

    fn too_large(self, stays_finite: bool) -> u64 {
        if stays_finite { self.largest() } else { self.ones().min(self.largest() + 1) }
    }

    pub fn decode(self, bits: u64) -> f64 {
        let (_, fraction, unused) = self.widths();
        let (sign, rest) = (bits >> unused & (self.ones() + 1), bits >> unused & self.ones());
        let field = (rest >> fraction) as i32;
        let size = match self {
            Format::E8m0 if rest <= self.largest() => return libm::scalbn(1.0, field - 127),
            _ if rest == self.largest() + 1 && rest != self.ones() => f64::INFINITY,
            _ if rest > self.largest() => f64::NAN,
            _ => {
                let digits = rest & ((1 << fraction) - 1) | u64::from(field != 0) << fraction;
                libm::scalbn(digits as f64, field.max(1) - 1 + self.least_exponent() - fraction as i32)
            }
        };
        if sign == 0 { size } else { -size }
    }

    pub fn encode(self, number: f64, rounding: Rounding, saturates: bool) -> u64 {
        match Exact::of(number) {
            Some(number) => self.round(number, rounding, saturates),
            None if number.is_nan() => self.with_sign(false, self.ones()),
            None if number == 0.0 => self.with_sign(number.is_sign_negative(), 0),
            None => self.with_sign(number < 0.0, self.too_large(saturates)),
        }
    }

    pub(super) fn round(self, number: Exact, rounding: Rounding, saturates: bool) -> u64 {
        let is_scale = self == Format::E8m0;
        let (fraction, least) = (self.widths().1 as i32, self.least_exponent() - i32::from(is_scale));
        let magnitude = number.magnitude().max(least);
        // The digits down to the format's last, and the rest as a fraction of that, in 128 bits.
        let (kept, rest) = match magnitude - fraction - number.exponent {
            shift @ ..=0 => (number.digits << -shift, 0),
            shift @ 1..128 => (number.digits >> shift, number.digits << (128 - shift)),
            _ => (0, 1),
        };
        const HALF: u128 = 1 << 127;
        let is_negative = number.is_negative && !is_scale;
        let (grows, may_grow) = match (rounding, is_negative) {
            (Rounding::Nearest, _) => (rest > HALF || rest == HALF && kept % 2 == 1, true),
            (Rounding::NearestAway, _) => (rest >= HALF, true),
            (Rounding::Up, false) | (Rounding::Down, true) => (rest != 0, true),
            _ => (false, false),
        };
        // A carry out of the fraction raises the exponent by itself.
        let bits = (((magnitude - least) as u128) << fraction) + kept + u128::from(grows);
        let bits = u64::try_from(bits).unwrap_or(u64::MAX).saturating_sub(is_scale.into());
        self.with_sign(
            is_negative,
            if bits > self.largest() { self.too_large(saturates || !may_grow) } else { bits },
        )
    }

    pub(super) fn flush(self, bits: u64) -> u64 {
        if (bits & self.ones()) >> self.widths().1 == 0 { bits & !self.ones() } else { bits }
    }
}
