//! How an H100's tensor core adds up one element of a product, bit for bit.
//!
//! It does not add as IEEE 754 says. It multiplies exactly, cuts every product and the old sum off at a fixed
//! distance below the greatest exponent among them, adds what is left exactly, and rounds once: towards zero
//! for a `float`, and to the nearest for a `half`.

use ir::{Element, Product, Scalar, eval};

/// The bits that are kept below the greatest exponent. With fp8, `wgmma` keeps far fewer.
const KEPT: i32 = 25;
const KEPT_OF_FP8: i32 = 13;

/// The exponent of a zero, which must never be the greatest.
const NO_EXPONENT: i32 = -400;

#[derive(Clone, Copy)]
pub struct Number {
    value: f64,
    /// As it is encoded, so a subnormal number has that of the least normal one.
    exponent: i32,
}

impl Number {
    pub const ZERO: Number = Number { value: 0.0, exponent: NO_EXPONENT };

    /// From the lowest bits of `bits`.
    pub fn new(element: Element, bits: u64) -> Number {
        let of = |ty: Scalar, bits| eval::to_f64(ty, eval::normalize(ty, bits));
        let (value, least_exponent) = match element {
            Element::F64 => (of(Scalar::F64, bits), 0),
            Element::F32 => (of(Scalar::F32, bits), -126),
            Element::Tf32 => (of(Scalar::F32, bits & !0x1fff), -126),
            Element::Bf16 => (of(Scalar::Bf16, bits), -126),
            Element::F16 => (of(Scalar::F16, bits), -14),
            Element::E5m2 => (of(Scalar::F16, bits << 8), -14),
            Element::E4m3 if bits & 0x7f == 0x7f => (f64::NAN, 0),
            // The same fields in a half have a bias that is greater by 8.
            Element::E4m3 => (of(Scalar::F16, (bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256.0, -6),
            Element::I32 => (of(Scalar::I32, bits), 0),
            Element::I8 => (of(Scalar::I8, bits), 0),
            Element::U8 => (of(Scalar::U8, bits), 0),
            Element::I4 => (of(Scalar::I8, bits << 4) / 16.0, 0),
            Element::U4 => ((bits & 0xf) as f64, 0),
        };
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1023;
        Number { value, exponent: if value == 0.0 { NO_EXPONENT } else { exponent.max(least_exponent) } }
    }

    pub fn negated(self) -> Number {
        Number { value: -self.value, ..self }
    }
}

/// The bits of `sum + a · b`, where `sum` has the bits of an accumulator.
pub fn add(product: Product, a: &[Number], b: &[Number], sum: u64) -> u64 {
    let (accumulator, pairs) = (product.accumulator, a.iter().zip(b));
    let old = Number::new(accumulator, sum).value;
    match accumulator {
        Element::F64 => pairs.fold(old, |sum, (a, b)| a.value.mul_add(b.value, sum)).to_bits(),
        Element::I32 => {
            let total = pairs.fold(old, |sum, (a, b)| sum + a.value * b.value);
            if product.saturates { total as i32 as u64 } else { total as i64 as i32 as u64 }
        }
        _ if product.a.bits() > 8 => fused(accumulator, pairs, sum, KEPT),
        _ if product.m == 64 => fused(accumulator, pairs, sum, KEPT_OF_FP8),
        _ => add_as_halves(accumulator, a, b, old),
    }
}

/// An H100 has no `mma` for fp8. ptxas widens the factors, multiplies the lower two bytes of each register
/// and then the upper two, and adds the old sum last.
fn add_as_halves(accumulator: Element, a: &[Number], b: &[Number], old: f64) -> u64 {
    let widen = |number: &Number| Number::new(Element::F16, eval::from_f64(Scalar::F16, number.value));
    let half = |sum, half| {
        let [a, b] =
            [a, b].map(|all| Vec::from_iter(all.chunks(2).skip(half).step_by(2).flatten().map(widen)));
        fused(accumulator, a.iter().zip(&b), sum, KEPT)
    };
    let total = Number::new(accumulator, (0..2).fold(0, half)).value + old;
    encode(accumulator, total, |total| (total as f32).to_bits())
}

fn fused<'a>(
    accumulator: Element,
    pairs: impl Iterator<Item = (&'a Number, &'a Number)> + Clone,
    sum: u64,
    kept: i32,
) -> u64 {
    let old = Number::new(accumulator, sum);
    let greatest = pairs.clone().fold(old.exponent, |greatest, (a, b)| greatest.max(a.exponent + b.exponent));
    let terms = pairs.map(|(a, b)| a.value * b.value).chain([old.value]);
    // Only an infinity or a NaN has such an exponent, even when it is multiplied by zero.
    let total = if greatest >= 1024 + NO_EXPONENT {
        terms.sum()
    } else {
        let scale = f64::from_bits(((1023 + kept - greatest) as u64) << 52);
        terms.map(|term| (term * scale) as i64).sum::<i64>() as f64 / scale
    };
    encode(accumulator, total, |total| towards_zero(total) & u32::MAX << (23 - kept).max(0))
}

fn encode(accumulator: Element, total: f64, to_float: impl Fn(f64) -> u32) -> u64 {
    match accumulator {
        Element::F16 if total.is_nan() => 0x7fff,
        Element::F16 => eval::from_f64(Scalar::F16, total),
        _ if total.is_nan() => 0x7fff_ffff,
        _ => to_float(total).into(),
    }
}

/// The bits of a `float`. A sum that is too great still becomes an infinity.
fn towards_zero(value: f64) -> u32 {
    let nearest = value as f32;
    let went_up = f64::from(nearest).abs() > value.abs() && value.abs() < 2f64.powi(128);
    nearest.to_bits() - u32::from(went_up)
}
