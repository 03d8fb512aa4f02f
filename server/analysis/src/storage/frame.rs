//! Lays out the stack frame.

use ir::{Intrinsic, Math, Op, Program, Scalar, TypeId, TypeKind, VariableId};
use opt::thresholds::{DOUBLE_REDUCTION_BYTES, FLOAT_REDUCTION_BYTES, SAVED_BY_A_CALL};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::nvvm::is_tail_recursive;
use super::survey::Survey;
use super::{FramePart, FramePartKind};

/// What calls need of the stack.
#[derive(Default)]
pub(super) struct Library {
    /// These two are in the kernel's own frame.
    pub printf: Option<FramePart>,
    pub float_reduction: Option<FramePart>,
    /// Whether ptxas leaves `float_reduction` in memory, whatever else is in the frame.
    pub keeps_float_reduction: bool,
    /// The frames of functions that are not inlined.
    pub callees: Vec<FramePart>,
}

impl Library {
    pub fn new(survey: &Survey) -> Library {
        let (function, target) = (survey.function, survey.subject.target);
        let mut library = Library::default();
        let (mut reductions, mut has_bessel) = (FxHashSet::default(), false);
        for &(call, _) in &survey.calls {
            let inst = &function[call];
            let part = |kind, bytes| FramePart { kind, bytes, span: inst.span };
            match inst.op {
                Op::Intrinsic(Intrinsic::Printf, ref operands) => {
                    let sizes =
                        operands.iter().skip(1).map(|&operand| u64::from(function[operand].ty.size().max(4)));
                    let bytes =
                        sizes.fold(0u64, |end, size| end.next_multiple_of(size) + size).next_multiple_of(8);
                    if bytes > library.printf.map_or(0, |largest| largest.bytes) {
                        library.printf = Some(part(FramePartKind::Printf, bytes));
                    }
                }
                Op::Math(math, _) if inst.ty == Scalar::F64 => {
                    library.add_callee(part(FramePartKind::Math(math), DOUBLE_REDUCTION_BYTES));
                }
                Op::Math(math, ref operands) if inst.ty == Scalar::F32 && !target.fast_math => {
                    library
                        .float_reduction
                        .get_or_insert(part(FramePartKind::Math(math), FLOAT_REDUCTION_BYTES));
                    // The sine and the cosine of one `sincosf` share a reduction.
                    reductions.insert((operands.first().copied(), inst.span));
                    has_bessel |= !matches!(math, Math::Sin | Math::Cos | Math::Tan);
                }
                Op::Call { callee, ref arguments }
                    if !survey.subject.compiled.notes.is_over_budget
                        && !is_tail_recursive(survey.program(), callee) =>
                {
                    let saved: u64 =
                        arguments.iter().map(|&argument| u64::from(function[argument].ty.size())).sum();
                    library.add_callee(part(
                        FramePartKind::Recursion(callee),
                        (SAVED_BY_A_CALL + saved).next_multiple_of(8),
                    ));
                }
                _ => {}
            }
        }
        let is_in_callee = |&(_, span): &(_, Span)| survey.not_inlined.holds(survey.program(), span);
        let angles = reductions.iter().filter_map(|&(angle, _)| angle);
        library.keeps_float_reduction = !reductions.is_empty()
            && (survey.is_called
                || reductions.iter().any(is_in_callee)
                || !target.arch.has_newer_nvvm
                    && (reductions.len() > 1 || has_bessel || survey.depends_on_slow_path(angles)));
        library
    }

    fn add_callee(&mut self, part: FramePart) {
        let is_same = |other: &FramePart| match (other.kind, part.kind) {
            (FramePartKind::Math(_), FramePartKind::Math(_)) => true,
            (a, b) => a == b,
        };
        if !self.callees.iter().any(is_same) {
            self.callees.push(part);
        }
    }
}

/// Room for one variable, or for several that are never in use together.
struct Slot {
    bytes: u64,
    align: u64,
    element: Option<TypeId>,
    lives: Vec<(u32, u32)>,
}

/// The bytes of the subject's own frame, and of the deepest chain of `__noinline__` calls above it.
pub(super) fn size(survey: &Survey, parts: &[FramePart]) -> u64 {
    let home = |part: &FramePart| match part.kind {
        FramePartKind::Variable(variable) => survey.not_inlined.home_of(survey.program(), variable),
        _ => None,
    };
    let own = |function| one_frame(survey, parts.iter().filter(|part| home(part) == function));
    let mut tops = FxHashMap::from_iter([(None, own(None))]);
    for &(callee, caller) in &survey.not_inlined.calls {
        let below = tops.get(&caller).copied().unwrap_or(0);
        tops.insert(Some(callee), below.saturating_add(own(Some(callee))));
    }
    tops.into_values().max().unwrap_or(0)
}

/// The bytes of a frame with these parts, in this order.
fn one_frame<'a>(survey: &Survey, parts: impl Iterator<Item = &'a FramePart>) -> u64 {
    let mut slots: Vec<Slot> = Vec::new();
    for part in parts {
        let new = match part.kind {
            FramePartKind::Variable(variable) => slot(survey, variable, part.bytes),
            FramePartKind::Math(_) if part.bytes == FLOAT_REDUCTION_BYTES => {
                Slot { bytes: part.bytes, align: 4, element: None, lives: Vec::new() }
            }
            _ => Slot { bytes: part.bytes, align: 8, element: None, lives: Vec::new() },
        };
        let is_apart =
            |old: &Slot| old.lives.iter().all(|a| new.lives.iter().all(|b| a.1 < b.0 || b.1 < a.0));
        match slots
            .iter_mut()
            .find(|old| old.element.is_some() && old.element == new.element && is_apart(old))
        {
            Some(old) => {
                (old.bytes, old.align) = (old.bytes.max(new.bytes), old.align.max(new.align));
                old.lives.extend(new.lives);
            }
            None => slots.push(new),
        }
    }
    let round = |bytes: u64, align| bytes.checked_next_multiple_of(align).unwrap_or(u64::MAX);
    let end = slots.iter().fold(0, |end, slot| round(end, slot.align).saturating_add(slot.bytes));
    round(end, slots.iter().map(|slot| slot.align).fold(8, u64::max))
}

fn slot(survey: &Survey, id: VariableId, bytes: u64) -> Slot {
    let variable = &survey.program().variables[id];
    let element = element_type(survey.program(), variable.ty);
    let by_size = if element.is_some() { 1 << bytes.trailing_zeros().min(4) } else { 1 };
    let life = survey.locals.get(&id).and_then(|usage| usage.life).filter(|_| !survey.subject.target.debug);
    let is_handed_out = survey.subject.compiled.notes.out_of_line.iter().any(|note| note.variable == id);
    Slot {
        bytes,
        align: u64::from(variable.align).max(by_size),
        element: element.or(Some(variable.ty).filter(|&ty| survey.program().types[ty].scalar().is_none())),
        lives: vec![life.filter(|_| !is_handed_out).unwrap_or((0, u32::MAX))],
    }
}

fn element_type(program: &Program, ty: TypeId) -> Option<TypeId> {
    let TypeKind::Array { element, .. } = program.types[ty].kind else { return None };
    Some(element)
}
