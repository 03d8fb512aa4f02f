//! Where a variable lives and why, in words.
//!
//! The analysis gives the reason as a chain of causes: a subscript is no constant, because a loop is not
//! unrolled, because its bound is an argument. Here a chain becomes one sentence for `explain` and hover, or
//! a short label for each of its places in a finding.

use analysis::storage::{
    Cause, CauseKind, Certainty, FramePart, FramePartKind, Place, Placement, Reason, Refusal,
};
use ir::{Builtin, Space, Unroll};
use opt::Origin;

use crate::describe_address::origins;
use crate::{Context, words};

/// Why a variable is where it is, as a phrase that can follow the name of its place.
pub fn describe_variable(cx: &Context, placement: &Placement) -> String {
    let chain = || chain(cx, &placement.causes);
    let reason = match placement.reason {
        Reason::Declared => declared(cx, placement),
        Reason::Parameter => {
            "a kernel parameter, read from the constant bank that the launch fills".to_owned()
        }
        Reason::Scalar => "a scalar that needs no address".to_owned(),
        Reason::ConstantOffsets if placement.certainty == Certainty::Likely => {
            "every subscript and offset is a constant after unrolling, but a loop is close to nvcc's limit for that"
                .to_owned()
        }
        Reason::ConstantOffsets => {
            "every subscript and offset is a constant after inlining and unrolling".to_owned()
        }
        Reason::Promoted => {
            format!("{}, but it is small enough for ptxas to pick among registers instead", chain())
        }
        Reason::Folded => "a constant, whose value is written into the code".to_owned(),
        Reason::NeverRead => "nothing reads it, so it takes no room".to_owned(),
        Reason::Kept(_) => chain() + &refusal(cx, placement).map_or(String::new(), |refusal| format!("; {refusal}")),
        Reason::DebugBuild => {
            "`-G` keeps every aggregate, and all whose address is taken, in memory".to_owned()
        }
        Reason::Unknown => format!(
            "unknown, because {}",
            placement.causes.last().map_or(String::new(), |last| clause(cx, last))
        ),
    };
    let is_spilled = placement.place == Place::Register
        && cx.facts.storage.registers.spill_bytes > 0
        && cx.facts.storage.registers.largest.iter().any(|&(array, _)| array == placement.variable);
    let spill = if is_spilled { "; the kernel runs out of registers, so a part of it may spill" } else { "" };
    match &placement.points_into[..] {
        [] => format!("{reason}{spill}"),
        [Origin::Argument(_)] if placement.place == Place::Param => {
            format!("{reason}; it points into global memory")
        }
        [Origin::Argument(_)] if cx.subject.kernel.is_none() => {
            format!("{reason}; each caller decides where it points")
        }
        &[Origin::Variable(target)]
            if cx.facts.storage.of(target).is_some_and(|target| target.place == Place::Register) =>
        {
            format!("{reason}; it points at {}, which stays in registers all the same", cx.name(target))
        }
        targets => format!("{reason}; it points into {}", origins(cx, targets)),
    }
}

/// What one part of a stack frame is for: "`ramp`", "the arguments of `printf`".
pub fn describe_frame_part(cx: &Context, part: &FramePart) -> String {
    match part.kind {
        FramePartKind::Variable(variable) => cx.name(variable),
        FramePartKind::Printf => "the arguments of `printf`".to_owned(),
        FramePartKind::Math(math) => {
            format!("the slow path of `{}`, which only huge arguments take", math.name())
        }
        FramePartKind::Recursion(callee) => {
            format!("each level of the recursion of `{}` (an estimate)", cx.program().functions[callee].name)
        }
        FramePartKind::Indirect(callee) => {
            format!("a call through a pointer, to `{}` (an estimate)", cx.program().functions[callee].name)
        }
        FramePartKind::Spills => "spilled registers (an estimate)".to_owned(),
    }
}

fn declared(cx: &Context, placement: &Placement) -> String {
    let variable = &cx.program().variables[placement.variable];
    let offset = cx.facts.storage.shared_offset(placement.variable).map(words::number);
    match (variable.space, offset) {
        (Space::Shared, _) if variable.is_dynamic => {
            "declared `extern __shared__`: the launch gives its size".to_owned()
        }
        (Space::Shared, Some(offset)) => {
            format!("declared `__shared__`: one copy a block, at offset {offset}")
        }
        (Space::Constant, _) => {
            "declared `__constant__`: one read-only copy, behind the constant cache".to_owned()
        }
        _ if variable.is_managed => {
            "declared `__managed__`: one copy, which the host can reach too".to_owned()
        }
        _ if variable.owner.is_some() => "declared `static`: one copy for all threads".to_owned(),
        _ if !variable.is_const => "declared `__device__`: one copy for all threads".to_owned(),
        _ => "declared at file scope: one copy for all threads".to_owned(),
    }
}

/// "`a[i]` has an offset that is not a constant: the loop on line 4 cannot be unrolled: its bound
/// depends on the kernel argument `n`"
fn chain(cx: &Context, causes: &[Cause]) -> String {
    let mut text = String::new();
    for (at, cause) in causes.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| &causes[before].kind);
        let (joint, words) = match (before, source(cx, cause)) {
            (None, _) => ("", clause(cx, cause)),
            (Some(CauseKind::RunTimeLoop), Some(source)) => (", as its bound depends on ", source),
            (Some(CauseKind::Branch), Some(source)) => (", and so on ", source),
            (Some(_), Some(source)) => (": it depends on ", source),
            (Some(_), None) => (if at == 1 { ": " } else { ", and " }, clause(cx, cause)),
        };
        text.extend([joint, &words]);
    }
    text
}

fn clause(cx: &Context, cause: &Cause) -> String {
    let (line, quoted) = (cx.line(cause.span), || cx.quote(cause.span));
    let the_loop =
        if cause.span.is_builtin() { "a loop".to_owned() } else { format!("the loop on line {line}") };
    match &cause.kind {
        CauseKind::Subscript => format!("{} on line {line} has a subscript that is not a constant", quoted()),
        CauseKind::ChosenPointer => {
            format!("{} on line {line} goes through a pointer that is chosen at run time", quoted())
        }
        CauseKind::RunTimeLength => format!("the length of {} on line {line} is not a constant", quoted()),
        CauseKind::AddressAsInteger => {
            format!("line {line} casts its address to an integer, and a register has no address")
        }
        CauseKind::AddressInAsm => {
            format!("line {line} hands its address to inline PTX, and a register has no address")
        }
        CauseKind::AddressStored => {
            format!("line {line} stores its address in memory, and a register has no address")
        }
        CauseKind::PassedOutOfLine { .. } => {
            format!("line {line} passes its address to {}", callee(cx, &cause.kind))
        }
        CauseKind::Library(callee) => {
            format!("`{}` on line {line} needs it in memory", cx.program().functions[*callee].name)
        }
        CauseKind::RunTimeLoop => format!("{the_loop} cannot be unrolled"),
        CauseKind::LargeLoop { trips, .. } => {
            format!("{the_loop} is too large to unroll ({})", words::count(*trips, "trip"))
        }
        CauseKind::PartlyUnrolledLoop { factor } => {
            format!("`#pragma unroll {factor}` keeps {the_loop} a loop")
        }
        CauseKind::EqualityLoop { .. } => format!("nvcc rewrites {the_loop} to a single subscript"),
        CauseKind::Branch => format!("it depends on {}", quoted()),
        CauseKind::Unknown(unknown) => unknown.reason.clone(),
        CauseKind::OverBudget => "the function is too large to follow within the work limit".to_owned(),
        _ => format!("it depends on {}", source(cx, cause).unwrap_or_default()),
    }
}

/// What a cause that ends a chain is, as a noun.
pub(crate) fn source(cx: &Context, cause: &Cause) -> Option<String> {
    let axis = |name: &str, axis: u8| format!("`{name}.{}`", char::from(b'x' + axis.min(2)));
    let is_own =
        |variable: ir::VariableId| cx.program().variables[variable].owner == Some(cx.subject.function);
    Some(match cause.kind {
        CauseKind::Argument(variable) if cx.subject.kernel.is_some() && is_own(variable) => {
            format!("the kernel argument {}", cx.name(variable))
        }
        CauseKind::Argument(variable) => format!("the parameter {}", cx.name(variable)),
        CauseKind::Builtin(Builtin::ThreadIdx(n)) => axis("threadIdx", n),
        CauseKind::Builtin(Builtin::BlockIdx(n)) => axis("blockIdx", n),
        CauseKind::Builtin(Builtin::BlockDim(n)) => axis("blockDim", n),
        CauseKind::Builtin(Builtin::GridDim(n)) => axis("gridDim", n),
        CauseKind::Builtin(Builtin::ClusterDim(_)) => "the size of the cluster".to_owned(),
        CauseKind::Builtin(Builtin::WarpSize) => "`warpSize`, which is not a constant to nvcc".to_owned(),
        CauseKind::Builtin(Builtin::LaneId) => "the lane's number".to_owned(),
        CauseKind::Loaded(Some(space)) => {
            format!("{}, which is read from {} memory", cx.quote(cause.span), space.name())
        }
        CauseKind::Loaded(None) => format!("{}, which is read from memory", cx.quote(cause.span)),
        CauseKind::Computed => format!("the result of {}", cx.quote(cause.span)),
        _ => return None,
    })
}

fn callee(cx: &Context, kind: &CauseKind) -> String {
    let CauseKind::PassedOutOfLine { callee: Some(callee), is_recursive } = *kind else {
        return "a call that cannot be inlined".to_owned();
    };
    let why = if is_recursive { "recursive, and so not inlined" } else { "`__noinline__`" };
    format!("`{}`, which is {why}", cx.program().functions[callee].name)
}

/// A few words to put under a cause. `after` is the cause that follows it in the chain.
pub(crate) fn label(cx: &Context, cause: &Cause, after: Option<&Cause>) -> String {
    let placeless = after.filter(|after| after.span.is_builtin()).and_then(|after| source(cx, after));
    let depends = |subject: &str, otherwise: &str| match &placeless {
        Some(source) => format!("{subject} depends on {source}"),
        None => otherwise.to_owned(),
    };
    match &cause.kind {
        CauseKind::Subscript => depends("this subscript", "this subscript is not a constant"),
        CauseKind::ChosenPointer => "which variable this reaches is chosen at run time".to_owned(),
        CauseKind::RunTimeLength => depends("this length", "this length is not a constant"),
        CauseKind::AddressAsInteger => "its address is cast to an integer here".to_owned(),
        CauseKind::AddressInAsm => "its address goes to inline PTX here".to_owned(),
        CauseKind::AddressStored => "its address is stored in memory here".to_owned(),
        CauseKind::PassedOutOfLine { .. } => format!("its address goes to {}", callee(cx, &cause.kind)),
        CauseKind::RunTimeLoop => {
            format!(
                "this loop cannot be unrolled: {}",
                depends("its bound", "its bound is known only at run time")
            )
        }
        CauseKind::LargeLoop { trips, unroll: Unroll::Auto } => {
            format!("without a pragma, nvcc does not unroll {} of this body", words::count(*trips, "trip"))
        }
        CauseKind::LargeLoop { trips, .. } => {
            format!(
                "even with the pragma, nvcc does not unroll {} of this body",
                words::count(*trips, "trip")
            )
        }
        CauseKind::PartlyUnrolledLoop { factor } => {
            format!("`#pragma unroll {factor}` keeps this loop a loop")
        }
        CauseKind::EqualityLoop { .. } => {
            "nvcc rewrites this search for one index to a single subscript".to_owned()
        }
        CauseKind::Branch => depends("it is chosen here, and that", "it is chosen here"),
        CauseKind::Argument(_) => format!("it depends on {}", source(cx, cause).unwrap_or_default()),
        CauseKind::Loaded(_) => "it depends on this value, which is read from memory".to_owned(),
        _ => "it depends on this".to_owned(),
    }
}

/// Why the exception for small arrays does not apply, where one might expect it to.
pub(crate) fn refusal(cx: &Context, placement: &Placement) -> Option<String> {
    let Reason::Kept(refusal) = placement.reason else { return None };
    let but = match refusal {
        _ if placement.bytes.is_none_or(|bytes| bytes > SMALL_ARRAY_BYTES) => return None,
        Refusal::Escapes => return None,
        Refusal::ElementSize(bytes) => {
            format!("only with 32-bit elements, and these have {} bits", bytes * 8)
        }
        Refusal::NoFixedAccess => {
            "only if some access has a constant subscript, and none here has".to_owned()
        }
        Refusal::AfterSlowPath => {
            "not where a subscript comes from a division or a square root, as one does here".to_owned()
        }
        Refusal::TooCostly => "this one has too many such accesses for its size".to_owned(),
        Refusal::TooFewRegisters => "this kernel has too few registers to spare".to_owned(),
        Refusal::NotInlined(callee) => {
            format!(
                "only in a kernel's own code, and `{}` is not inlined",
                cx.program().functions[callee].name
            )
        }
        Refusal::Neighbour(Some(other)) => {
            format!("it takes the whole frame or none, and {} has to stay", cx.name(other))
        }
        Refusal::Neighbour(None) => {
            "it takes the whole frame or none, and a library call needs one".to_owned()
        }
    };
    Some(format!("ptxas can keep a small array in registers despite a run-time subscript, but {but}"))
}

/// Nobody expects a larger array to be promoted.
const SMALL_ARRAY_BYTES: u64 = 128;
