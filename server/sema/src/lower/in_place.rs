//! Host compilers build a local that every `return` names in the caller's place for the result.
//!
//! Code may rest on that. CUTLASS returns a launch configuration that points to its own attributes.

use ir::{Function, Op, Program, Space, Value};

/// `result` is the number of the argument that points to where the result goes.
pub fn build_result_in_place(program: &Program, function: &mut Function, result: u32) {
    let is_result = |value: Value| matches!(function[value].op, Op::Argument(at) if at == result);
    let mut returned = None;
    for inst in function.insts.values() {
        let mut uses_result = false;
        inst.op.for_each_operand(|operand| uses_result |= is_result(operand));
        match inst.op {
            _ if !uses_result => {}
            Op::Copy { to, from, .. } if is_result(to) => match function[from].op {
                Op::Address(local) if *returned.get_or_insert(local) == local => {}
                _ => return,
            },
            _ => return,
        }
    }
    let Some(local) = returned.filter(|&local| program.variables[local].space == Space::Local) else {
        return;
    };
    // Only an address that is kept can tell the two places apart.
    let keeps_address = |op: &Op| match op {
        Op::Store { values, .. } => values.iter().any(|&value| function.variable_at(value) == Some(local)),
        _ => false,
    };
    if function.parameters.iter().all(|parameter| parameter.variable != Some(local))
        && function.insts.values().any(|inst| keeps_address(&inst.op))
    {
        for inst in
            function.insts.values_mut().filter(|inst| matches!(inst.op, Op::Address(id) if id == local))
        {
            inst.op = Op::Argument(result);
        }
    }
}
