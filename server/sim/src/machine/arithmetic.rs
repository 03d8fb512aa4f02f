//! Pure operations on all 32 lanes at once.

use std::array::from_fn;

use ir::{Binary, Compare, Scalar, eval};

use super::warp::Active;
use crate::Lanes;
use crate::code::{Formula, Step};

/// Repeats `$body` with `$name` as each of the listed constants, so that the compiler can make a
/// vector loop for each.
macro_rules! specialise {
    ($name:ident in $kind:ident::{$($case:ident),*}, $body:expr) => {
        match $name {
            $($kind::$case => {
                specialise!(@bind $name = $kind::$case, $body)
            })*
            _ => $body,
        }
    };
    (@bind $name:ident = $value:expr, $body:expr) => {{
        let $name = $value;
        $body
    }};
}

/// An integer division by zero gives all ones, as it does on the hardware.
pub fn compute(formula: Formula, step: &Step, active: &Active) -> Lanes {
    let (a, b, ty) = (active.operand(step, 0), active.operand(step, 1), step.ty);
    match formula {
        Formula::Same => *a,
        Formula::Element { stride } => each(|lane| a[lane].wrapping_add(b[lane].wrapping_mul(stride as u64))),
        Formula::Unary(op) => each(|lane| eval::unary(op, ty, a[lane])),
        Formula::Binary(op) => specialise!(ty in Scalar::{I32, U32, F32}, specialise!(
            op in Binary::{Add, Subtract, Multiply, And, Xor},
            each(|lane| eval::binary(op, ty, a[lane], b[lane]).unwrap_or(eval::normalize(ty, u64::MAX)))
        )),
        Formula::Compare(op, of) => specialise!(of in Scalar::{I32, U32}, specialise!(
            op in Compare::{Less, Equal},
            each(|lane| eval::compare(op, of, a[lane], b[lane]).into())
        )),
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
    specialise!(ty in Scalar::{I32, U32, F32, I64, U64, Ptr}, each(|lane| eval::normalize(ty, bits[lane])))
}

#[inline(always)]
fn each(value: impl FnMut(usize) -> u64) -> Lanes {
    from_fn(value)
}

pub fn assign(to: &mut Lanes, from: &Lanes, mask: u32) {
    if mask == u32::MAX {
        *to = *from;
    } else {
        gpu::lanes(mask).for_each(|lane| to[lane] = from[lane]);
    }
}

pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(test(lane)) << lane)
}

pub fn true_lanes(values: &Lanes) -> u32 {
    lanes_where(|lane| values[lane] != 0)
}

/// Each value that `key` has in the lanes of `mask`, with the lanes that have it.
pub fn partition<K: PartialEq>(mut mask: u32, key: impl Fn(usize) -> K) -> impl Iterator<Item = (K, u32)> {
    std::iter::from_fn(move || {
        let first = key(gpu::lanes(mask).next()?);
        let same = mask & lanes_where(|lane| key(lane) == first);
        mask &= !same;
        Some((first, same))
    })
}
