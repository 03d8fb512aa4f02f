//! Where ptxas puts each `__shared__` variable.
//!
//! NVVM lists the variables of a file in the order of their declarations, with those of templates after
//! the others. It splits an aggregate that has only constant subscripts, and adds the pieces that are read
//! to the end of that list. ptxas then takes first those that only the kernel's own code uses, and leaves
//! no padding at the end.

use std::collections::VecDeque;

use ir::{
    Function, FunctionId, FunctionKind, Inline, Inst, Op, Program, Space, TypeId, TypeKind, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};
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

/// Which functions of the PTX use a variable, once all that can be is inlined.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Users {
    OneKernel,
    Several,
    OneCallee,
}

/// A variable, or a part of one that NVVM has made a variable of its own.
#[derive(Clone, Copy)]
struct Piece {
    variable: VariableId,
    ty: TypeId,
    offset: i64,
    align: u64,
}

/// Lays out the variables that a function without dead code uses.
pub fn shared_layout(program: &Program, function: &Function) -> SharedLayout {
    let used = used(program, function);
    let (mut dynamic, mut fixed): (Vec<VariableId>, Vec<_>) =
        used.keys().partition(|&&id| program.variables[id].is_dynamic);
    fixed.sort_by_cached_key(|&id| (place_in_list(program, function, id), id));
    let mut pieces = pieces(program, &fixed, &used);
    let size = |piece: &Piece| program.types[piece.ty].size;
    let may_need_padding = |piece: &Piece| piece.align > 16 || size(piece).is_some_and(|size| size % 16 != 0);
    if fixed.len() > 1 && pieces.iter().any(may_need_padding) {
        let users: FxHashMap<_, _> = fixed.iter().map(|&id| (id, users(program, id))).collect();
        pieces.sort_by_key(|piece| users[&piece.variable]);
    }

    let mut layout = SharedLayout::default();
    let (mut end, mut placed) = (0u64, FxHashSet::default());
    for piece in &pieces {
        let start = align_up(end, piece.align);
        if placed.insert(piece.variable) {
            layout.offsets.push((piece.variable, start));
        }
        end = start.saturating_add(size(piece).unwrap_or(0));
    }
    let is_known = pieces.iter().all(|piece| size(piece).is_some());
    dynamic.sort();
    let align = dynamic.iter().map(|&id| dynamic_align(&program.variables[id])).fold(1, u64::max);
    end = align_up(end, align.max(padding_of_file(program, end)));
    layout.offsets.extend(dynamic.into_iter().map(|id| (id, end)));
    layout.bytes = is_known.then_some(end);
    layout
}

/// Orders variables as NVVM lists them.
fn place_in_list(program: &Program, function: &Function, id: VariableId) -> impl Ord + use<> {
    let variable = &program.variables[id];
    let Span { file, start, .. } = variable.span;
    let first_use = |is_kin: &dyn Fn(&ir::Variable) -> bool| {
        let is_use = |inst: &Inst| matches!(inst.op, Op::Address(other) if program.variables[other].space == Space::Shared && is_kin(&program.variables[other]));
        function.insts.values().position(is_use)
    };
    let owner = variable.owner.map(|owner| &program.functions[owner]);
    let is_of_template =
        variable.span.is_builtin() || owner.is_some_and(|owner| !owner.template_args.is_empty());
    // A template is instantiated after what calls it.
    let is_of_callee = is_of_template && owner.is_some_and(|owner| owner.kind != FunctionKind::Kernel);
    let call = is_of_callee.then(|| first_use(&|other| other.owner == variable.owner));
    // Headers go by first use, as the numbers of files depend on which thread read one first.
    let header = (file != function.span.file).then(|| first_use(&|other| other.span.file == file));
    (is_of_template, call, header.is_none(), header, start)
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

/// What is left of the variables when NVVM has split them, in its order.
fn pieces(program: &Program, variables: &[VariableId], used: &FxHashMap<VariableId, Reads>) -> Vec<Piece> {
    let whole = |&id: &VariableId| {
        let variable = &program.variables[id];
        Piece { variable: id, ty: variable.ty, offset: 0, align: variable.align.into() }
    };
    let (mut pending, mut kept): (VecDeque<_>, _) = (variables.iter().map(whole).collect(), Vec::new());
    while let Some(piece) = pending.pop_front() {
        match used[&piece.variable].as_ref().and_then(|reads| split(program, piece, reads)) {
            Some(parts) => pending.extend(parts),
            None => kept.push(piece),
        }
    }
    kept
}

/// The elements or fields of a piece that are read. None if it stays whole.
fn split(program: &Program, piece: Piece, reads: &[(i64, u64)]) -> Option<Vec<Piece>> {
    let ty = &program.types[piece.ty];
    let size = ty.size?;
    let inside = |&(at, bytes): &(i64, u64)| {
        Some((u64::try_from(at.checked_sub(piece.offset)?).ok().filter(|&at| at < size)?, bytes))
    };
    let part_at = |(at, bytes): (u64, u64)| {
        let align_at = |start: u64| 1u64 << (start | piece.align).trailing_zeros().min(63);
        let (start, part, align) = match ty.kind {
            TypeKind::Array { element, .. } => {
                let start = at - at.checked_rem(program.types[element].size?)?;
                // An element that has no more than its natural alignment is given that of the whole array.
                let has_more = align_at(start) > program.types[element].align.into();
                (start, element, if has_more { align_at(start) } else { piece.align })
            }
            // One that asks for more alignment than its fields need, as `float4` does, is kept for its wide accesses.
            TypeKind::Record { ref fields, is_union: false }
                if fields.iter().any(|field| program.types[field.ty].align >= ty.align) =>
            {
                let field = fields.iter().rfind(|field| field.offset <= at)?;
                (field.offset, field.ty, align_at(field.offset))
            }
            _ => return None,
        };
        let fits = at - start + bytes <= program.types[part].size?;
        fits.then_some(Piece { ty: part, offset: piece.offset.wrapping_add(start as i64), align, ..piece })
    };
    let mut parts: Vec<Piece> = reads.iter().filter_map(inside).map(part_at).collect::<Option<_>>()?;
    parts.sort_by_key(|part| part.offset);
    parts.dedup_by_key(|part| part.offset);
    (1..=SPLIT_SHARED_PIECES).contains(&parts.len()).then_some(parts)
}

fn users(program: &Program, id: VariableId) -> Users {
    let owner = program.variables[id].owner;
    if owner.is_some_and(|owner| program.functions[owner].kind == FunctionKind::Kernel) {
        return Users::OneKernel;
    }
    let uses_it = |function: FunctionId| match owner {
        Some(owner) => function == owner,
        None => program.functions[function].insts.values().any(|inst| inst.op == Op::Address(id)),
    };
    // Each function that is reached, with the one whose code it becomes part of.
    let mut pending: Vec<_> =
        program.kernels.iter().map(|kernel| (kernel.function, kernel.function)).collect();
    let (mut seen, mut found) = (FxHashSet::default(), None);
    while let Some((function, home)) = pending.pop() {
        if !seen.insert((function, home)) {
            continue;
        } else if uses_it(function) && *found.get_or_insert(home) != home {
            return Users::Several;
        }
        pending.extend(program.functions[function].insts.values().filter_map(|inst| match inst.op {
            Op::Call { callee, .. } if program.functions[callee].inline == Inline::Never => {
                Some((callee, callee))
            }
            Op::Call { callee, .. } => Some((callee, home)),
            _ => None,
        }));
    }
    match found.is_some_and(|home| program.functions[home].kind != FunctionKind::Kernel) {
        true => Users::OneCallee,
        false => Users::OneKernel,
    }
}

fn dynamic_align(variable: &ir::Variable) -> u64 {
    DYNAMIC_ALIGN.max(variable.align.into())
}

/// One kernel's dynamic shared memory pads the static memory of all in its file. Gives the greatest
/// alignment of any that `end` does not have.
fn padding_of_file(program: &Program, end: u64) -> u64 {
    let has_generic = program.kernels.iter().any(|kernel| kernel.is_generic);
    let is_compiled = |function: ir::FunctionId| {
        let mut compiled = program.kernels.iter().filter(|kernel| !kernel.is_generic);
        match program.functions[function].kind {
            FunctionKind::Kernel => compiled.any(|kernel| kernel.function == function),
            _ if has_generic => compiled.any(|kernel| program.reachable(kernel.function).contains(&function)),
            _ => !program.uncalled.contains(&function),
        }
    };
    let pads = |variable: &&ir::Variable| {
        variable.space == Space::Shared && variable.is_dynamic && !end.is_multiple_of(dynamic_align(variable))
    };
    let padding =
        program.variables.values().filter(pads).filter(|variable| variable.owner.is_none_or(is_compiled));
    padding.map(dynamic_align).fold(1, u64::max)
}
