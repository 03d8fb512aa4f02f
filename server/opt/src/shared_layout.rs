//! Where ptxas puts each `__shared__` variable.

use ir::{Function, Op, Program, Space, VariableId};

/// The start of dynamic shared memory is a multiple of this.
const DYNAMIC_ALIGN: u64 = 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SharedLayout {
    /// Each variable that takes room, by rising offset, and then the `extern` ones.
    pub offsets: Vec<(VariableId, u64)>,
    /// The static bytes of a block. None if the size of a variable is not known.
    pub bytes: Option<u64>,
}

/// Lays out the variables that a function without dead code uses, in the order of their
/// declarations and with no padding at the end.
pub fn shared_layout(program: &Program, function: &Function) -> SharedLayout {
    let mut used = Vec::new();
    function.walk(&function.body, &mut |_, inst| match inst.op {
        Op::Address(id) if program.variables[id].space == Space::Shared => used.push(id),
        _ => {}
    });
    used.sort_by_key(|&id| (program.variables[id].is_dynamic, program.variables[id].span, id));
    used.dedup();
    let (mut offsets, mut end, mut is_known) = (Vec::new(), 0u64, true);
    for id in used {
        let variable = &program.variables[id];
        let align = u64::from(variable.align).max(if variable.is_dynamic { DYNAMIC_ALIGN } else { 1 });
        end = end.checked_next_multiple_of(align).unwrap_or(end);
        offsets.push((id, end));
        if !variable.is_dynamic {
            is_known &= program.type_of(id).size.is_some();
            end = end.saturating_add(program.type_of(id).size.unwrap_or(0));
        }
    }
    SharedLayout { offsets, bytes: is_known.then_some(end) }
}
