//! Lays out static shared memory.

use ir::{Op, Program, Space, VariableId};
use opt::thresholds::SPLIT_SHARED_PIECES;
use rustc_hash::FxHashMap;

use super::SharedLayout;
use super::survey::Survey;

/// Dynamic shared memory starts at a multiple of this.
const DYNAMIC_ALIGN: u64 = 16;

/// The (offset, bytes) of each read of a variable, while all its accesses have constant offsets.
type Reads = Option<Vec<(i64, u64)>>;

pub(super) fn layout(survey: &Survey) -> SharedLayout {
    let program = survey.program();
    let (mut dynamic, mut fixed): (Vec<_>, Vec<_>) =
        used(survey).into_iter().partition(|(id, _)| program.variables[*id].is_dynamic);
    let home = survey.function.span.file;
    let has_padding =
        |(id, _): &(VariableId, Reads)| program.type_of(*id).size.is_some_and(|size| size % 16 != 0);
    let order_matters = fixed.len() > 1 && fixed.iter().any(has_padding);
    fixed.sort_by_cached_key(|&(id, _)| {
        let span = program.variables[id].span;
        (order_matters && is_used_by_several(survey, id), span.file == home, span, id)
    });

    let mut layout = SharedLayout::default();
    let mut end = 0u64;
    let mut is_known = true;
    for (id, reads) in fixed {
        let start = align_up(end, program.variables[id].align.into());
        let size = split_size(reads).filter(|_| !survey.subject.target.debug).or(program.type_of(id).size);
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

fn used(survey: &Survey) -> FxHashMap<VariableId, Reads> {
    let subject = survey.subject;
    let function = if subject.target.debug { &subject.compiled.expanded } else { survey.function };
    let is_shared = |id: VariableId| subject.program.variables[id].space == Space::Shared;
    let place = |pointer| opt::constant_address(function, pointer).filter(|&(id, _)| is_shared(id));
    let mut used: FxHashMap<VariableId, Reads> = FxHashMap::default();
    function.walk(&function.body, &mut |value, inst| match inst.op {
        Op::Address(id) if is_shared(id) => _ = used.entry(id).or_insert(Some(Vec::new())),
        _ if used.is_empty() => {}
        Op::Element { .. } if place(value).is_some() => {}
        Op::Load { address, count, access } if !access.is_volatile => {
            if let Some((id, offset)) = place(address)
                && let Some(Some(reads)) = used.get_mut(&id)
            {
                let size = i64::from(inst.ty.size());
                reads.extend((0..i64::from(count)).map(|n| (offset.wrapping_add(n * size), size as u64)));
            }
        }
        ref op => op.for_each_operand(|operand| {
            let is_plain_store =
                matches!(*op, Op::Store { address, access, .. } if address == operand && !access.is_volatile);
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

fn is_used_by_several(survey: &Survey, id: VariableId) -> bool {
    let program = survey.program();
    let owner = program.variables[id].owner;
    let uses_it = |function| match owner {
        Some(owner) => function == owner,
        None => program.functions[function].insts.values().any(|inst| inst.op == Op::Address(id)),
    };
    let mut others = program.kernels.iter().filter(|kernel| kernel.function != survey.subject.function);
    owner != Some(survey.subject.function)
        && others.any(|kernel| program.reachable(kernel.function).into_iter().any(uses_it))
}

/// One kernel's dynamic shared memory pads the static memory of all in its file.
fn uses_dynamic(program: &Program) -> bool {
    let is_compiled = |function| {
        !program.uncalled.contains(&function)
            && !program.kernels.iter().any(|kernel| kernel.function == function && kernel.is_generic)
    };
    program.variables.values().any(|variable| variable.is_dynamic && variable.owner.is_none_or(is_compiled))
}
