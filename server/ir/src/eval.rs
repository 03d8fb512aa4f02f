//! The meaning of each scalar operation, shared by the optimiser, the analysis and the simulator.
//!
//! A value is held in 64 bits: an integer extended by its sign or by zeros, as its type says; a
//! `Bool` as 0 or 1; a float as its own bits, extended by zeros.

use half::{bf16, f16};

use crate::float::{Format, Operation, Rounding};
use crate::{Atomic, Binary, Compare, Function, Op, Scalar, Unary};

/// Cuts bits down to a type, and extends them again.
#[inline]
pub fn normalize(ty: Scalar, bits: u64) -> u64 {
    match ty {
        Scalar::Bool => u64::from(bits as u8 != 0),
        Scalar::I8 => bits as i8 as u64,
        Scalar::I16 => bits as i16 as u64,
        Scalar::I32 => bits as i32 as u64,
        Scalar::U8 => bits & 0xff,
        Scalar::U16 | Scalar::F16 | Scalar::Bf16 => bits & 0xffff,
        Scalar::U32 | Scalar::F32 => bits & 0xffff_ffff,
        Scalar::I64 | Scalar::U64 | Scalar::F64 | Scalar::Ptr | Scalar::Void => bits,
    }
}

#[inline]
pub fn to_f64(ty: Scalar, bits: u64) -> f64 {
    match ty {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
        Scalar::Bf16 => bf16::from_bits(bits as u16).to_f64(),
        Scalar::F32 => f64::from(f32::from_bits(bits as u32)),
        Scalar::F64 => f64::from_bits(bits),
        _ if ty.is_signed() => bits as i64 as f64,
        _ => bits as f64,
    }
}

/// Rounds to the nearest float, or cuts towards zero and saturates as the GPU does.
#[inline]
pub fn from_f64(ty: Scalar, value: f64) -> u64 {
    match ty {
        // `half` is quick, but it rounds an `f64` twice.
        Scalar::F16 if f64::from(value as f32) == value => f16::from_f32(value as f32).to_bits().into(),
        Scalar::F16 => Format::F16.encode(value, Rounding::Nearest, false),
        Scalar::Bf16 => Format::Bf16.encode(value, Rounding::Nearest, false),
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        Scalar::Bool => u64::from(value != 0.0),
        Scalar::I64 => value as i64 as u64,
        Scalar::U64 | Scalar::Ptr => value as u64,
        _ if ty.is_signed() => normalize(ty, value as i32 as u64),
        _ => normalize(ty, u64::from(value as u32)),
    }
}

#[inline]
pub fn convert(from: Scalar, to: Scalar, bits: u64) -> u64 {
    match to {
        // A NaN becomes 0 only if neither type has 64 bits.
        Scalar::I32 | Scalar::U32 | Scalar::I64 | Scalar::U64
            if from.is_float() && from.size().max(to.size()) == 8 && to_f64(from, bits).is_nan() =>
        {
            normalize(to, 1 << (8 * to.size() - 1))
        }
        _ if from.is_float() => from_f64(to, to_f64(from, bits)),
        Scalar::Bool => u64::from(bits != 0),
        // Through f64, a 64-bit integer would be rounded twice.
        Scalar::F32 if from.is_signed() => (bits as i64 as f32).to_bits().into(),
        Scalar::F32 => (bits as f32).to_bits().into(),
        Scalar::Bf16 => {
            Operation::Encode { format: Format::Bf16, rounding: Rounding::Nearest, saturates: false }
                .eval(from, to, &[bits])
                .unwrap_or_default()
        }
        _ if to.is_float() => from_f64(to, to_f64(from, bits)),
        _ => normalize(to, bits),
    }
}

#[inline]
pub fn unary(op: Unary, ty: Scalar, a: u64) -> u64 {
    match op {
        Unary::Negate if ty.is_float() => a ^ (1 << (ty.size() * 8 - 1)),
        Unary::Negate => normalize(ty, a.wrapping_neg()),
        Unary::Not if ty == Scalar::Bool => a ^ 1,
        Unary::Not => normalize(ty, !a),
    }
}

/// None for an integer division by zero, and for a bit operation on floats.
#[inline]
pub fn binary(op: Binary, ty: Scalar, a: u64, b: u64) -> Option<u64> {
    if ty.is_float() {
        return float_binary(op, to_f64(ty, a), to_f64(ty, b)).map(|value| from_f64(ty, value));
    }
    let (signed, x, y) = (ty.is_signed(), a as i64, b as i64);
    let bits = match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide | Binary::Remainder if b == 0 => return None,
        Binary::Divide if signed => x.wrapping_div(y) as u64,
        Binary::Divide => a / b,
        Binary::Remainder if signed => x.wrapping_rem(y) as u64,
        Binary::Remainder => a % b,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        // PTX clamps a shift count to the width.
        Binary::ShiftLeft => a.unbounded_shl(b.min(64) as u32),
        Binary::ShiftRight if signed => (x >> b.min(63)) as u64,
        Binary::ShiftRight => a.unbounded_shr(b.min(64) as u32),
        Binary::Min if signed => x.min(y) as u64,
        Binary::Min => a.min(b),
        Binary::Max if signed => x.max(y) as u64,
        Binary::Max => a.max(b),
    };
    Some(normalize(ty, bits))
}

/// An f64 has over twice the digits of the narrower floats, so rounding twice changes nothing.
#[inline]
fn float_binary(op: Binary, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        Binary::Add => a + b,
        Binary::Subtract => a - b,
        Binary::Multiply => a * b,
        Binary::Divide => a / b,
        Binary::Remainder => a % b,
        // -0 is less than +0.
        Binary::Min if a == b => f64::from_bits(a.to_bits() | b.to_bits()),
        Binary::Max if a == b => f64::from_bits(a.to_bits() & b.to_bits()),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        _ => return None,
    })
}

/// `ty` is the type of the operands.
#[inline]
pub fn compare(op: Compare, ty: Scalar, a: u64, b: u64) -> bool {
    let order = match ty {
        _ if ty.is_float() => to_f64(ty, a).partial_cmp(&to_f64(ty, b)),
        _ if ty.is_signed() => Some((a as i64).cmp(&(b as i64))),
        _ => Some(a.cmp(&b)),
    };
    order.map_or(op == Compare::NotEqual, |order| match op {
        Compare::Equal => order.is_eq(),
        Compare::NotEqual => order.is_ne(),
        Compare::Less => order.is_lt(),
        Compare::LessOrEqual => order.is_le(),
        Compare::Greater => order.is_gt(),
        Compare::GreaterOrEqual => order.is_ge(),
    })
}

/// What an atomic leaves in memory.
pub fn atomic(op: Atomic, ty: Scalar, old: u64, value: u64, expected: u64) -> Option<u64> {
    let op = match op {
        Atomic::Exchange => return Some(value),
        Atomic::CompareAndSwap => return Some(if old == expected { value } else { old }),
        Atomic::Increment => return Some(if old >= value { 0 } else { old + 1 }),
        Atomic::Decrement => return Some(if old == 0 || old > value { value } else { old - 1 }),
        Atomic::Vector { op, of, .. } => {
            let mut shifts = (0..8 * ty.size()).step_by(8 * of.size().max(1) as usize);
            let part = |shift| binary(op, of, normalize(of, old >> shift), normalize(of, value >> shift));
            return shifts.try_fold(0, |all, shift| Some(all | part(shift)? << shift));
        }
        Atomic::Add => Binary::Add,
        Atomic::Subtract => Binary::Subtract,
        Atomic::Min => Binary::Min,
        Atomic::Max => Binary::Max,
        Atomic::And => Binary::And,
        Atomic::Or => Binary::Or,
        Atomic::Xor => Binary::Xor,
    };
    binary(op, ty, old, value)
}

/// The value of an operation of type `ty`, if its operands in `function` are constants.
pub fn fold(function: &Function, op: &Op, ty: Scalar) -> Option<u64> {
    fold_with(function, op, ty, |value| function.constant(value))
}

/// The same, where `known` gives the bits of the operands.
pub fn fold_with(
    function: &Function,
    op: &Op,
    ty: Scalar,
    known: impl Fn(crate::Value) -> Option<u64>,
) -> Option<u64> {
    match *op {
        Op::Unary(op, a) => Some(unary(op, ty, known(a)?)),
        Op::Binary(op, a, b) => binary(op, ty, known(a)?, known(b)?),
        Op::Compare(op, a, b) => Some(compare(op, function[a].ty, known(a)?, known(b)?).into()),
        Op::Convert(a) => Some(convert(function[a].ty, ty, known(a)?)),
        Op::Bitcast(a) => Some(normalize(ty, known(a)?)),
        Op::Select { condition, then, otherwise } => {
            known(if known(condition)? != 0 { then } else { otherwise })
        }
        Op::Math(math, ref operands) => {
            let bits: smallvec::SmallVec<[u64; 4]> =
                operands.iter().map(|&a| known(a)).collect::<Option<_>>()?;
            math.eval(function[*operands.first()?].ty, ty, &bits)
        }
        _ => None,
    }
}
