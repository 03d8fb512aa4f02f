//! What one trip of an innermost loop holds, and the counters that end the loop.

use ir::{Binary, Function, Inst, Intrinsic, Op, Scalar, Value};
use rustc_hash::FxHashSet;

use super::model::{Expansion, expansion};
use crate::storage::survey::Survey;

pub struct Trip<'a> {
    pub function: &'a Function,
    pub body: &'a [Value],
    /// The values that may differ from trip to trip.
    varying: FxHashSet<Value>,
    /// Theirs, in the units of [`opt::thresholds::cost`].
    pub size: u64,
    pub branches: usize,
    pub has_store: bool,
    pub has_barrier: bool,
    pub has_fetch: bool,
    pub has_slow_path: bool,
    /// Or anything else that NVVM cannot see into.
    pub has_call: bool,
}

/// An integer or a pointer that each trip moves by the same distance.
pub struct Counter {
    pub ty: Scalar,
    pub step: Value,
    /// Whether the step is added in another type, as in `i += blockDim.x`.
    pub is_converted: bool,
}

impl<'a> Trip<'a> {
    pub fn of_innermost(survey: &Survey<'a>, body: &'a [Value]) -> Option<Trip<'a>> {
        let function = survey.function;
        let (mut is_innermost, mut may_write) = (true, false);
        function.walk(body, &mut |_, inst| {
            is_innermost &= !matches!(inst.op, Op::Loop { .. });
            may_write |= inst.op.sync().orders_memory()
                || matches!(inst.op, Op::Store { .. } | Op::Atomic { .. } | Op::Copy { .. })
                || matches!(inst.op, Op::Fill { .. } | Op::Call { .. });
        });
        if !is_innermost {
            return None;
        }
        let mut trip = Trip {
            function,
            body,
            varying: FxHashSet::default(),
            size: 0,
            branches: 0,
            has_store: false,
            has_barrier: false,
            has_fetch: false,
            has_slow_path: false,
            has_call: false,
        };
        function.walk(body, &mut |value, inst| {
            let mut varies = match inst.op {
                Op::Load { address, access, .. } if access.is_plain() => {
                    may_write && !survey.is_apart(address)
                }
                _ => !inst.op.is_pure(),
            };
            inst.op.for_each_operand(|operand| varies |= trip.varies(operand));
            if varies {
                trip.varying.insert(value);
                trip.add(survey, inst);
            }
        });
        Some(trip)
    }

    fn add(&mut self, survey: &Survey, inst: &Inst) {
        self.size += opt::thresholds::cost(inst, |value| &self.function[value], false);
        self.branches += usize::from(matches!(inst.op, Op::If { .. }));
        self.has_store |= matches!(inst.op, Op::Store { .. });
        self.has_barrier |= inst.op.sync().orders_memory();
        self.has_fetch |= matches!(inst.op, Op::Intrinsic(Intrinsic::Texture { .. }, _));
        self.has_slow_path |= expansion(survey, inst).0 == Expansion::Branching;
        self.has_call |= is_call_to_nvvm(self.function, inst);
    }

    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }

    pub fn counter(&self, value: Value) -> Option<Counter> {
        let function = self.function;
        let Op::Get(register) = function[value].op else { return None };
        let next = self.body.iter().rev().find_map(|&set| match function[set].op {
            Op::Set(other, next) if other == register && !function[next].ty.is_float() => Some(next),
            _ => None,
        })?;
        let sum = unconverted(function, next);
        let step = match function[sum].op {
            Op::Binary(Binary::Add | Binary::Subtract, from, step)
            | Op::Element { base: from, index: step, .. }
                if unconverted(function, from) == value =>
            {
                step
            }
            Op::Binary(Binary::Add, step, from) if from == value => step,
            _ => return None,
        };
        (!self.varies(step)).then_some(Counter { ty: function[value].ty, step, is_converted: sum != next })
    }
}

pub fn unconverted(function: &Function, value: Value) -> Value {
    if let Op::Convert(from) = function[value].op { from } else { value }
}

/// The toolkit writes the arithmetic of 16-bit floats in inline PTX, which NVVM treats as a call.
fn is_call_to_nvvm(function: &Function, inst: &Inst) -> bool {
    let is_half = |ty| matches!(ty, Scalar::F16 | Scalar::Bf16);
    match inst.op {
        Op::Intrinsic(Intrinsic::Texture { .. }, _) => false,
        Op::Intrinsic(..) | Op::Atomic { .. } | Op::Call { .. } | Op::Unknown(..) => true,
        Op::Load { access, .. } | Op::Store { access, .. } => !access.is_plain(),
        Op::Convert(from) => is_half(inst.ty) || is_half(function[from].ty),
        Op::Binary(..) | Op::Math(..) => is_half(inst.ty),
        _ => false,
    }
}
