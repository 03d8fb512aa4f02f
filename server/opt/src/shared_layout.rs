//! Where ptxas puts each `__shared__` variable.

use ir::{Function, FunctionKind, Inst, Op, Program, Space, VariableId};
use rustc_hash::FxHashMap;
use source::Span;

use crate::constant_address;
use crate::thresholds::SPLIT_SHARED_PIECES;

/// Dynamic shared memory starts at a multiple of this.
const DYNAMIC_ALIGN: u64 = 16;

/// The (offset, bytes) of each read of a variable, while all its accesses have constant offsets.
type Reads = Option<Vec<(i64, u64)>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SharedLayout {
    /// Each variable that takes room, by rising offset, and then the `extern` ones.
    pub offsets: Vec<(VariableId, u64)>,
    /// The static bytes of a block. None if the size of a variable is not known.
    pub bytes: Option<u64>,
}

/// Lays out the variables that a function without dead code uses: in the order of their
/// declarations, those of several kernels last, and with no padding at the end.
pub fn shared_layout(program: &Program, function: &Function) -> SharedLayout {
    let (mut dynamic, mut fixed): (Vec<_>, Vec<_>) =
        used(program, function).into_iter().partition(|(id, _)| program.variables[*id].is_dynamic);
    let home = function.span.file;
    let has_padding =
        |(id, _): &(VariableId, Reads)| program.type_of(*id).size.is_some_and(|size| size % 16 != 0);
    let order_matters = fixed.len() > 1 && fixed.iter().any(has_padding);
    fixed.sort_by_cached_key(|&(id, _)| {
        let Span { file, start, .. } = program.variables[id].span;
        // Headers go by first use, as the numbers of files depend on which thread read one first.
        let is_of_file = |inst: &Inst| {
            matches!(inst.op, Op::Address(other) if program.variables[other].space == Space::Shared && program.variables[other].span.file == file)
        };
        let header = (file != home).then(|| function.insts.values().position(is_of_file));
        (order_matters && is_used_by_several(program, id), file == home, header, start, id)
    });

    let mut layout = SharedLayout::default();
    let mut end = 0u64;
    let mut is_known = true;
    for (id, reads) in fixed {
        let start = align_up(end, program.variables[id].align.into());
        let size = split_size(reads).or(program.type_of(id).size);
        layout.offsets.push((id, start));
        is_known &= size.is_some();
        end = start.saturating_add(size.unwrap_or(0));
    }
    if !end.is_multiple_of(DYNAMIC_ALIGN) && (!dynamic.is_empty() || uses_dynamic(program)) {
        end = align_up(end, DYNAMIC_ALIGN);
    }
    dynamic.sort_by_key(|&(id, _)| id);
    let align = dynamic.iter().map(|&(id, _)| u64::from(program.variables[id].align)).fold(1, u64::max);
    end = align_up(end, align);
    layout.offsets.extend(dynamic.into_iter().map(|(id, _)| (id, end)));
    layout.bytes = is_known.then_some(end);
    layout
}

fn align_up(offset: u64, align: u64) -> u64 {
    offset.checked_next_multiple_of(align.max(1)).unwrap_or(u64::MAX)
}

fn used(program: &Program, function: &Function) -> FxHashMap<VariableId, Reads> {
    let is_shared = |id: VariableId| program.variables[id].space == Space::Shared;
    let place = |pointer| constant_address(function, pointer).filter(|&(id, _)| is_shared(id));
    let mut used: FxHashMap<VariableId, Reads> = FxHashMap::default();
    function.walk(&function.body, &mut |value, inst| match inst.op {
        Op::Address(id) if is_shared(id) => _ = used.entry(id).or_insert(Some(Vec::new())),
        _ if used.is_empty() => {}
        Op::Element { .. } if place(value).is_some() => {}
        Op::Load { address, count, access } if access.is_plain() => {
            if let Some((id, offset)) = place(address)
                && let Some(Some(reads)) = used.get_mut(&id)
            {
                let size = i64::from(inst.ty.size());
                reads.extend((0..i64::from(count)).map(|n| (offset.wrapping_add(n * size), size as u64)));
            }
        }
        ref op => op.for_each_operand(|operand| {
            let is_plain_store =
                matches!(*op, Op::Store { address, access, .. } if address == operand && access.is_plain());
            if let Some((id, _)) = place(operand).filter(|_| !is_plain_store) {
                used.insert(id, None);
            }
        }),
    });
    used
}

/// NVVM splits a variable with only constant offsets into scalars, and keeps those that are read.
fn split_size(reads: Reads) -> Option<u64> {
    let mut reads = reads?;
    reads.sort_unstable();
    reads.dedup();
    let are_apart = reads.windows(2).all(|pair| pair[0].0.saturating_add(pair[0].1 as i64) <= pair[1].0);
    let fits = are_apart && (1..=SPLIT_SHARED_PIECES).contains(&reads.len());
    fits.then(|| reads.iter().fold(0, |end, &(_, size)| align_up(end, size) + size))
}

fn is_used_by_several(program: &Program, id: VariableId) -> bool {
    let owner = program.variables[id].owner;
    if owner.is_some_and(|owner| program.functions[owner].kind == FunctionKind::Kernel) {
        return false;
    }
    let uses_it = |function: ir::FunctionId| match owner {
        Some(owner) => function == owner,
        None => program.functions[function].insts.values().any(|inst| inst.op == Op::Address(id)),
    };
    let mut users =
        program.kernels.iter().filter(|kernel| program.reachable(kernel.function).into_iter().any(uses_it));
    users.nth(1).is_some()
}

/// One kernel's dynamic shared memory pads the static memory of all in its file.
fn uses_dynamic(program: &Program) -> bool {
    let has_generic = program.kernels.iter().any(|kernel| kernel.is_generic);
    let is_compiled = |function: ir::FunctionId| {
        let mut compiled = program.kernels.iter().filter(|kernel| !kernel.is_generic);
        match program.functions[function].kind {
            FunctionKind::Kernel => compiled.any(|kernel| kernel.function == function),
            _ if has_generic => compiled.any(|kernel| program.reachable(kernel.function).contains(&function)),
            _ => !program.uncalled.contains(&function),
        }
    };
    let mut shared = program.variables.values().filter(|variable| variable.space == Space::Shared);
    shared.any(|variable| variable.is_dynamic && variable.owner.is_none_or(is_compiled))
}
