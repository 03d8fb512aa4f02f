//! Expands a small function once, so that each of its callers need not.
//!
//! In a library of templates, `tensor(i)` is a hundred calls that come to a multiplication and an addition.
//! Inlined anew in each trip of each unrolled loop, they would use up a kernel's budget.

use ir::{Function, FunctionId, Op, Program, Scalar, Space};

use super::{Expander, Memo, Mode};

/// The function with all its calls inlined, which can stand in its place. None if it still needs a local
/// variable, whose frame would then be another's. It must have no loop, as how that unrolls is up to its caller.
pub fn condense(program: &Program, function: FunctionId) -> Option<Function> {
    let mut memo = Memo::default();
    let mut expander = Expander::new(program, &mut memo, function, Mode::Device);
    expander.inline(function, None, Scalar::Void);
    let (condensed, notes) = expander.finish();
    let needs_frame = condensed.insts.values().any(|inst| match inst.op {
        Op::Address(variable) => matches!(program.variables[variable].space, Space::Local | Space::Shared),
        _ => false,
    });
    (!needs_frame && !notes.is_over_budget).then(|| Function { variables: Vec::new(), ..condensed })
}
