//! Pure operations on all 32 lanes at once.

use ir::Binary::{Add, And, Multiply, ShiftLeft, ShiftRight, Subtract, Xor};
use ir::Compare::{Equal, Less};
use ir::Scalar::{F32, I32, I64, Ptr, U32, U64};
use ir::{Scalar, eval};

use super::warp::Active;
use crate::Lanes;
use crate::code::{Formula, Step};
use crate::lanes::each;

/// [`each`], with a copy of the loop for each common value of `$key`, so that those become vector code.
macro_rules! specialised {
    ($key:tt in [$($case:tt),*], |$lane:ident| $value:expr) => {
        match $key {
            $($case => each(|$lane| {
                let $key = $case;
                $value
            }),)*
            _ => each(|$lane| $value),
        }
    };
}

/// An integer division by zero gives all ones, as it does on the hardware.
pub fn compute(formula: Formula, step: &Step, active: &Active) -> Lanes {
    let (a, b, ty) = (active.operand(step, 0), active.operand(step, 1), step.ty);
    match formula {
        Formula::Same => *a,
        Formula::Element { stride } => each(|lane| a[lane].wrapping_add(b[lane].wrapping_mul(stride as u64))),
        Formula::Unary(op) => each(|lane| eval::unary(op, ty, a[lane])),
        Formula::Binary(op) => specialised!(
            (ty, op) in [
                (I32, Add), (I32, Subtract), (I32, Multiply), (I32, And), (I32, ShiftLeft), (I32, ShiftRight),
                (U32, Add), (U32, Multiply), (U32, And), (U32, Xor), (U32, ShiftLeft), (U32, ShiftRight),
                (I64, Add), (U64, Add), (F32, Add), (F32, Subtract), (F32, Multiply)
            ],
            |lane| eval::binary(op, ty, a[lane], b[lane]).unwrap_or_else(|| eval::normalize(ty, u64::MAX))
        ),
        Formula::Compare(op, of) => specialised!(
            (of, op) in [(I32, Less), (I32, Equal), (U32, Less), (U32, Equal)],
            |lane| eval::compare(op, of, a[lane], b[lane]).into()
        ),
        Formula::Convert(from) if from.is_float() || ty.is_float() || ty == Scalar::Bool => {
            each(|lane| eval::convert(from, ty, a[lane]))
        }
        Formula::Convert(_) | Formula::Bitcast => normalized(ty, a),
        Formula::Select => {
            let c = active.operand(step, 2);
            each(|lane| if a[lane] != 0 { b[lane] } else { c[lane] })
        }
        Formula::Math(math, from) => {
            let (c, mut results) = (active.operand(step, 2), [0; 32]);
            for lane in gpu::lanes(active.mask) {
                let operands = &[a[lane], b[lane], c[lane]][..step.from.len().min(3)];
                results[lane] = math.eval(from, ty, operands).unwrap_or_default();
            }
            results
        }
    }
}

pub fn normalized(ty: Scalar, bits: &Lanes) -> Lanes {
    specialised!(ty in [I32, U32, F32, I64, U64, Ptr], |lane| eval::normalize(ty, bits[lane]))
}
