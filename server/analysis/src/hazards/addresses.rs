//! Addresses outside their variable or their row, and addresses that are not aligned.

use ir::{Argument, Space, VariableId};
use rustc_hash::FxHashSet;
use source::{Gap, Skipped};

use super::scene::{Scene, known_offsets, touch};
use super::{Hazard, HazardKind};
use crate::access::Object;
use crate::lanes::{Algebra, Event, Form, Premises, Threads, Visit};

/// How far after a subscript its access is looked for.
const SUBSCRIPT_REACH: usize = 64;

pub fn find(scene: &Scene, algebra: &mut Algebra, gaps: &mut Vec<Gap>) -> Vec<Hazard> {
    // The threads that code which is not understood may have ended. No error rests on them.
    let mut ended = Threads::default();
    let (mut hazards, mut rows) = (Vec::new(), Vec::new());
    let (mut seen, mut failed) = (FxHashSet::default(), FxHashSet::default());
    for (at, event) in scene.events.iter().enumerate() {
        match *event {
            Event::Opaque { ref may_end } => ended = ended | **may_end,
            // A loop over an unknown size may well be promised a small one.
            Event::Access(ref visit) if !scene.reach(visit.reach).premises.implies(Premises::LARGE) => {
                // A repeat can differ only in whether its value is used.
                let is_repeat = scene.uses.is_none() && !seen.insert((visit.inst, visit.offset, visit.reach));
                if is_repeat || failed.contains(&scene.span(visit.inst)) {
                    continue;
                }
                let threads = scene.witnesses(at, visit) - ended;
                let found = outside(scene, algebra, threads, visit)
                    .or_else(|| misaligned(scene, algebra, threads, visit));
                let Some(hazard) = found else {
                    gaps.extend(bounded_at_end(scene, algebra, visit));
                    continue;
                };
                if scene.is_unconditional(visit.reach) {
                    failed.insert(hazard.span);
                    hazards.push(hazard);
                } else {
                    gaps.push(Gap::in_code(hazard.span, Skipped::PossibleFault));
                }
            }
            Event::Subscript { inst, array, index, length, reach }
                if scene.is_unconditional(reach) && seen.insert((inst, index, reach)) =>
            {
                rows.extend(row_overrun(scene, algebra, at, scene.span(inst), [array, index], length, ended));
            }
            _ => {}
        }
    }
    hazards.extend(rows);
    hazards
}

fn outside(scene: &Scene, algebra: &mut Algebra, threads: Threads, visit: &Visit) -> Option<Hazard> {
    let Object::Variable(variable) = visit.object else { return None };
    let (size, width) = (scene.size(variable), i64::from(visit.width?));
    let end = size.map_or(i64::MAX, |size| i64::try_from(size).unwrap_or(i64::MAX));
    let is_inside = |offset: i64| offset >= 0 && offset.saturating_add(width) <= end;
    let range = algebra.range(visit.offset);
    if (is_inside(range.min) && is_inside(range.max)) || visit.space == Some(Space::Host) {
        return None;
    }
    let is_dynamic = scene.program.variables[variable].is_dynamic;
    let mut threads = threads.iter();
    let (thread, offset) = match known_offsets(algebra, visit) {
        Some(offset) => {
            threads.find(|&thread| !is_inside(offset(thread))).map(|thread| (thread, Some(offset(thread))))?
        }
        None => (threads.next().filter(|_| is_dynamic && end == 0)?, None),
    };
    let touch = touch(variable, visit, offset);
    let kind = match scene.launch.zip(size).filter(|_| is_dynamic && offset.is_none_or(|offset| offset >= 0))
    {
        Some((launch, size)) => HazardKind::DynamicOverrun {
            touch,
            size,
            needed: dynamic_bytes_used(scene, algebra),
            launch: launch.span,
        },
        None => HazardKind::OutOfBounds { touch, size },
    };
    Some(scene.hazard(kind, visit.inst, thread))
}

/// A bound far past the end is only that of a type or a mask, which the data may be known to keep below.
fn bounded_at_end(scene: &Scene, algebra: &Algebra, visit: &Visit) -> Option<Gap> {
    let Object::Variable(variable) = visit.object else { return None };
    let is_at_end = algebra.traits(visit.offset).is_data()
        && scene.is_unconditional(visit.reach)
        && u64::try_from(algebra.range(visit.offset).max) == Ok(scene.size(variable)?);
    let array = || scene.program.variables[variable].name.clone();
    is_at_end.then(|| Gap::in_code(scene.span(visit.inst), Skipped::IndexAtEnd { array: array() }))
}

fn dynamic_bytes_used(scene: &Scene, algebra: &mut Algebra) -> u64 {
    let is_dynamic = |visit: &&Visit| matches!(visit.object, Object::Variable(variable) if scene.program.variables[variable].is_dynamic);
    let mut seen = FxHashSet::default();
    let visits = scene.events.iter().filter_map(Event::visit).filter(is_dynamic);
    let ends = visits
        .filter(|visit| scene.is_unconditional(visit.reach) && seen.insert((visit.offset, visit.reach)))
        .filter_map(|visit| {
            let last = scene.reach(visit.reach).sure.iter().map(known_offsets(algebra, visit)?).max()?;
            u64::try_from(last.saturating_add(visit.width?.into())).ok()
        });
    ends.max().unwrap_or(0)
}

fn misaligned(scene: &Scene, algebra: &mut Algebra, threads: Threads, visit: &Visit) -> Option<Hazard> {
    let bits = visit.align.trailing_zeros();
    if algebra.zeros(visit.offset) >= bits
        || algebra.as_symbol(visit.start).is_none()
        || algebra.traits(visit.start).scatter.is_some()
    {
        return None;
    }
    let (known, symbolic) = algebra.split(visit.offset);
    let (column, align) = (algebra.known(known), 1_i64 << bits);
    let offset = |thread: usize| column.values[thread].wrapping_add(known.constant);
    let remainder = |thread: usize| offset(thread) & (align - 1);
    // Where the start is not known to be aligned, two threads that disagree can't both be right.
    let is_wrong = |thread: usize| match start_remainder(scene, visit, align) {
        Some(start) => remainder(thread) != 0 && (remainder(thread) + start) % align != 0,
        None => remainder(thread) != 0 && threads.iter().any(|other| remainder(other) != remainder(thread)),
    };
    let thread =
        threads.iter().filter(|_| algebra.zeros(symbolic) >= bits).find(|&thread| is_wrong(thread))?;
    let kind = HazardKind::Misaligned {
        object: visit.object,
        offset: (symbolic == Form::ZERO).then(|| offset(thread)),
        operation: visit.operation,
        width: visit.width?,
        align: align as u32,
        remainder: remainder(thread) as u32,
    };
    Some(scene.hazard(kind, visit.inst, thread))
}

/// How far past a multiple of `align` an object starts, if that is known.
fn start_remainder(scene: &Scene, visit: &Visit, align: i64) -> Option<i64> {
    match visit.object {
        Object::Variable(variable) if i64::from(scene.program.variables[variable].align) >= align => Some(0),
        Object::Variable(variable) => Some(scene.storage.shared_offset(variable)? as i64 % align),
        Object::Argument(n) => {
            matches!(scene.launch?.arguments.get(n as usize)?, Argument::Buffer { .. }).then_some(0)
        }
        Object::Other => None,
    }
}

fn row_overrun(
    scene: &Scene,
    algebra: &mut Algebra,
    at: usize,
    span: source::Span,
    [array, index]: [Form; 2],
    length: u64,
    ended: Threads,
) -> Option<Hazard> {
    let is_inside = |index: i64| u64::try_from(index).is_ok_and(|index| index < length);
    let range = algebra.range(index);
    // `tile[0][i]` is a common way to walk over all the rows.
    if (is_inside(range.min) && is_inside(range.max))
        || !algebra.is_known(index)
        || algebra.start_and_offset(array).1 == Form::ZERO
    {
        return None;
    }
    let mut later = scene
        .events
        .iter()
        .enumerate()
        .skip(at)
        .take(SUBSCRIPT_REACH)
        .filter_map(|(at, event)| Some((at, event.visit()?)));
    let (at, visit) = later.find(|(_, visit)| scene.span(visit.inst).contains(span))?;
    let variable: VariableId =
        if let Object::Variable(variable) = visit.object { variable } else { return None };
    let column = algebra.known(index);
    let index = |thread: usize| column.values[thread].wrapping_add(index.constant);
    let thread = (scene.witnesses(at, visit) - ended)
        .iter()
        .filter(|_| scene.is_unconditional(visit.reach))
        .find(|&thread| !is_inside(index(thread)))?;
    Some(scene.hazard(HazardKind::RowOverrun { variable, index: index(thread), length }, visit.inst, thread))
}
