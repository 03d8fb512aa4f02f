//! The code that may not be there at all: what stands under a condition that is not understood.
//!
//! `if constexpr (Config::wide)` with `Config` from a missing header keeps both its branches, though
//! the compiler keeps one. An error must not rest on what either holds.

use ir::{Op, UnknownKind, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Subject;

#[derive(Default)]
pub struct Doubt {
    /// Instructions of the expanded function.
    pub code: FxHashSet<Value>,
    /// The variables that only such code uses.
    pub variables: Vec<VariableId>,
}

pub fn find(subject: &Subject) -> Doubt {
    let (function, origins) = (&subject.compiled.expanded, &subject.compiled.expanded_origins);
    let (mut values, mut registers, mut code) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    function.walk(&function.body, &mut |value, inst| {
        let mut is_unknown = matches!(&inst.op, Op::Unknown(it, _) if it.kind != UnknownKind::Computation);
        if values.is_empty() && !is_unknown {
            return;
        }
        inst.op.for_each_operand(|operand| is_unknown |= values.contains(&operand));
        match inst.op {
            Op::Get(register) => is_unknown = registers.contains(&register),
            Op::Set(register, _) if is_unknown || code.contains(&value) => _ = registers.insert(register),
            Op::If { .. } if is_unknown && !code.contains(&value) => inst
                .op
                .blocks()
                .for_each(|block| function.walk(block, &mut |inner, _| _ = code.insert(inner))),
            _ => {}
        }
        values.extend(is_unknown.then_some(value));
    });
    if code.is_empty() {
        return Doubt::default();
    }
    let mut is_doubtful: FxHashMap<VariableId, bool> = FxHashMap::default();
    function.walk(&function.body, &mut |value, inst| {
        if !inst.op.is_pure() {
            inst.op.for_each_operand(|operand| {
                origins
                    .variables(operand)
                    .for_each(|id| *is_doubtful.entry(id).or_insert(true) &= code.contains(&value))
            });
        }
    });
    let mut variables: Vec<_> =
        is_doubtful.into_iter().filter_map(|(id, is_so)| is_so.then_some(id)).collect();
    variables.sort_unstable();
    Doubt { code, variables }
}
