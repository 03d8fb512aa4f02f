//! What a function does with its values and variables.

use ir::{Binary, Function, Op, Program, Space, Value, VariableId};
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Uses {
    pub used: FxHashSet<Value>,
    /// Values that go to a library function, or lose some of their bits to a constant mask.
    pub carried: FxHashSet<Value>,
    /// Variables whose address does more than load or store the whole of a scalar.
    in_memory: FxHashSet<VariableId>,
}

impl Uses {
    pub fn of(program: &Program, function: &Function) -> Uses {
        let mut uses = Uses::default();
        function.walk(&function.body, &mut |_, inst| {
            let whole = match inst.op {
                Op::Load { address, count: 1, .. } => Some((address, inst.ty)),
                Op::Store { address, ref values, .. } if values.len() == 1 && values[0] != address => {
                    Some((address, function[values[0]].ty))
                }
                _ => None,
            };
            let carries = match inst.op {
                Op::Call { callee, .. } => program.functions[callee].span.is_builtin(),
                Op::Binary(Binary::And, _, mask) => function.constant(mask).is_some(),
                Op::Intrinsic(ir::Intrinsic::Shuffle(_), _) => true,
                _ => false,
            };
            // Accumulators need no first value, and an empty `asm` only stores each back.
            let may_ignore = |value: Value| match (&inst.op, &function[value].op) {
                (Op::Store { address, .. }, Op::Load { address: source, .. }) => address == source,
                (op, _) => matches!(op, Op::Intrinsic(ir::Intrinsic::Wgmma(_), _)),
            };
            inst.op.for_each_operand(|operand| {
                uses.carried.extend(Some(unwrapped(function, operand)).filter(|&value| may_ignore(value)));
                uses.used.insert(operand);
                uses.carried.extend(carries.then_some(operand));
                if let Op::Address(variable) = function[operand].op
                    && whole.is_none_or(|whole| {
                        Some(whole) != program.type_of(variable).scalar().map(|ty| (operand, ty))
                    })
                {
                    uses.in_memory.insert(variable);
                }
            });
        });
        uses
    }

    pub fn fits_slot(&self, program: &Program, variable: VariableId) -> bool {
        program.variables[variable].space == Space::Local && !self.in_memory.contains(&variable)
    }
}

fn unwrapped(function: &Function, value: Value) -> Value {
    if let Op::Bitcast(inner) = function[value].op { unwrapped(function, inner) } else { value }
}
