//! Pure operations on all 32 lanes at once.
//!
//! Most steps only compute, and choosing what to do takes as long as doing it. So the choice is made once,
//! before the run: each such step gets a function, which for a common operation is vector code for just that one.

use ir::Binary::{Add, And, Multiply, Or, ShiftLeft, ShiftRight, Subtract, Xor};
use ir::Compare::{Equal, GreaterOrEqual, Less, NotEqual};
use ir::Scalar::{F32, F64, I32, I64, Ptr, U32, U64};
use ir::{Scalar, eval};

use super::{Action, Formula, Routine, Step};
use crate::Lanes;
use crate::lanes::{assign, outside, true_lanes};

/// Does a step for the lanes of a mask, given the slots of their frame. False if it has done nothing, because
/// the machine must see to the step this time.
pub type Code = fn(&mut [Lanes], &Step, u32) -> bool;

/// The lanes that are read before any is written, so that they can go through vector registers.
const TOGETHER: usize = 8;

/// Gives its code to each step that mostly goes on to the next, with nothing for an observer to hear of.
pub fn prepare(routine: &mut Routine) {
    let mut is_checked = vec![false; routine.scalars];
    for step in &routine.steps {
        if let Action::Read { scalar, is_checked: true, .. } = step.action {
            is_checked[scalar] = true;
        }
    }
    for step in &mut routine.steps {
        step.code = match step.action {
            Action::Compute(formula) if formula.may_divide_by_zero(step.ty) => None,
            Action::Compute(formula) => Some(specialised(formula, step.ty).unwrap_or(compute)),
            Action::Read { is_checked: false, .. } => specialised(Formula::Same, step.ty),
            Action::Write { scalar } if !is_checked[scalar] => Some(write),
            Action::Subscript { .. } => Some(|slots, step, mask| mask & overruns(slots, step) == 0),
            Action::Unless(_) => Some(|slots, step, mask| {
                step.from.first().is_some_and(|&test| mask & !true_lanes(&slots[test as usize]) == 0)
            }),
            _ => None,
        };
    }
}

/// The lanes whose subscript is outside its array.
pub fn overruns(slots: &[Lanes], step: &Step) -> u32 {
    let (&Action::Subscript { length }, &[_, index]) = (&step.action, &step.from[..]) else { return 0 };
    outside(&slots[index as usize], 0, length.wrapping_sub(1))
}

/// Does the steps up to the first that needs the machine, and tells how many those were.
#[inline(always)]
pub fn compute_all(slots: &mut [Lanes], steps: &[Step], mask: u32) -> usize {
    steps.iter().take_while(|step| step.code.is_some_and(|code| code(slots, step, mask))).count()
}

/// Code for each listed value of `$key`, in which that is a constant.
macro_rules! for_each_of {
    ($key:tt in [$($case:tt),*], |$operands:pat_param| $value:expr) => {
        match $key {
            $($case => Some(|slots, step, mask| {
                map(slots, step, mask, #[inline(always)] |$operands| {
                    let $key = $case;
                    $value
                })
            }),)*
            _ => None,
        }
    };
}

fn specialised(formula: Formula, ty: Scalar) -> Option<Code> {
    match formula {
        Formula::Same => Some(|slots, step, mask| map(slots, step, mask, |[a]| a)),
        Formula::Element { stride } if stride.count_ones() == 1 => Some(|slots, step, mask| {
            let Action::Compute(Formula::Element { stride }) = step.action else { return false };
            let shift = stride.trailing_zeros() % 64;
            map(slots, step, mask, |[base, index]| base.wrapping_add(index << shift))
        }),
        Formula::Binary(op) => for_each_of!(
            (ty, op) in [
                (I32, Add), (I32, Subtract), (I32, Multiply), (I32, And), (I32, ShiftLeft), (I32, ShiftRight),
                (U32, Add), (U32, Multiply), (U32, And), (U32, Or), (U32, Xor), (U32, ShiftLeft), (U32, ShiftRight),
                (I64, Add), (U64, Add), (F32, Add), (F32, Subtract), (F32, Multiply), (F64, Add), (F64, Multiply)
            ],
            |[a, b]| eval::binary(op, ty, a, b).unwrap_or_default()
        ),
        Formula::Compare(op, of) => for_each_of!(
            (of, op) in [(I32, Less), (I32, GreaterOrEqual), (I32, Equal), (I32, NotEqual), (U32, Less), (U32, Equal)],
            |[a, b]| eval::compare(op, of, eval::normalize(of, a), eval::normalize(of, b)).into()
        ),
        Formula::Convert(from) if from.is_float() || ty.is_float() => None,
        Formula::Convert(_) | Formula::Bitcast => {
            for_each_of!(ty in [I32, U32, F32, I64, U64, Ptr], |[a]| eval::normalize(ty, a))
        }
        _ => None,
    }
}

/// Any step that computes. An integer division by zero gives all ones, as it does on the hardware.
pub fn compute(slots: &mut [Lanes], step: &Step, mask: u32) -> bool {
    let (&Action::Compute(formula), ty, &[to, ..]) = (&step.action, step.ty, &step.to[..]) else {
        return false;
    };
    let (mut operands, count) = ([&[0; 32]; 3], step.from.len().min(3));
    operands.iter_mut().zip(&step.from).for_each(|(operand, &slot)| *operand = &slots[slot as usize]);
    let mut results = [0; 32];
    for lane in gpu::lanes(mask) {
        let [a, b, c] = [operands[0][lane], operands[1][lane], operands[2][lane]];
        results[lane] = match formula {
            Formula::Same => a,
            Formula::Element { stride } => a.wrapping_add(b.wrapping_mul(stride as u64)),
            Formula::Unary(op) => eval::unary(op, ty, a),
            Formula::Binary(op) => {
                eval::binary(op, ty, a, b).unwrap_or_else(|| eval::normalize(ty, u64::MAX))
            }
            Formula::Compare(op, of) => eval::compare(op, of, a, b).into(),
            Formula::Convert(from) => eval::convert(from, ty, a),
            Formula::Bitcast => eval::normalize(ty, a),
            Formula::Select if a != 0 => b,
            Formula::Select => c,
            Formula::Math(math, from) => math.eval(from, ty, &[a, b, c][..count]).unwrap_or_default(),
        };
    }
    assign(&mut slots[to as usize], &results, mask);
    true
}

/// Sets a scalar variable, whose slot is the step's first operand.
pub fn write(slots: &mut [Lanes], step: &Step, mask: u32) -> bool {
    if let &[variable, value] = &step.from[..]
        && let Ok([to, from]) = slots.get_disjoint_mut([variable as usize, value as usize])
    {
        assign(to, from, mask);
    }
    true
}

/// Gives each lane of the step's result the `value` of that lane's operands.
#[inline(always)]
fn map<const N: usize>(slots: &mut [Lanes], step: &Step, mask: u32, value: impl Fn([u64; N]) -> u64) -> bool {
    let (Some(&to), Some(&from)) = (step.to.first(), step.from.first_chunk::<N>()) else { return false };
    let of = |slots: &[Lanes], lane: usize| value(from.map(|slot| slots[slot as usize][lane]));
    if mask != u32::MAX {
        gpu::lanes(mask).for_each(|lane| slots[to as usize][lane] = of(slots, lane));
        return true;
    }
    for first in (0..32).step_by(TOGETHER) {
        let part: [u64; TOGETHER] = std::array::from_fn(|at| of(slots, first + at));
        slots[to as usize][first..][..TOGETHER].copy_from_slice(&part);
    }
    true
}
