//! Races on elements that data selects.

use ir::Space;
use rustc_hash::FxHashMap;
use source::{Gap, Skipped};

use super::races::{Pending, report};
use super::scene::{Scene, known_offsets};
use super::{Hazard, HazardKind};
use crate::access::Operation;
use crate::lanes::{Algebra, Definition, Depth, Form, Premises, Spread, SymbolId, Threads};

/// How many operations may lie between a load and the index that is made from it.
const INDEX_DEPTH: u32 = 6;
/// The accesses through data that are judged between two barriers: of one place, and in all.
const MAX_REPEATS: u32 = 4;
const MAX_ACCESSES: usize = 64;

/// `accesses` are to one region, between two barriers.
pub fn find(scene: &Scene, algebra: &mut Algebra, accesses: &[Pending], gaps: &mut Vec<Gap>) -> Vec<Hazard> {
    let by_data = |&index: &usize| algebra.traits(accesses[index].visit.offset).is_data();
    let span = |index: usize| scene.span(accesses[index].visit.inst);
    let mut repeats: FxHashMap<_, u32> = FxHashMap::default();
    let is_early = |&index: &usize| {
        let key = (span(index), accesses[index].visit.operation);
        *repeats.entry(key).and_modify(|count| *count += 1).or_default() < MAX_REPEATS
    };
    let indexes: Vec<usize> = (0..accesses.len()).filter(by_data).filter(is_early).collect();
    gaps.extend(indexes.get(MAX_ACCESSES).map(|&index| Gap::in_code(span(index), Skipped::Steps)));
    let found = indexes.into_iter().take(MAX_ACCESSES).filter_map(|index| {
        let access = accesses[index];
        let (sure, may) = (scene.witnesses(access.at, access.visit), scene.reach(access.visit.reach).may);
        let found = lost_update(scene, algebra, &accesses[..index], access)
            .or_else(|| meeting(scene, algebra, accesses, access, sure));
        // Under a guard such as `tid < n`, more threads may make it than surely do.
        if found.is_none() && access.visit.operation.writes() && may != sure {
            let possible = meeting(scene, algebra, accesses, access, may);
            gaps.extend(possible.map(|race| Gap::in_code(race.span, Skipped::PossibleRace)));
        }
        found
    });
    found.collect()
}

/// `bins[key] += x` by more threads than there are bins, or `bins[key] += 1` by any two.
fn lost_update(scene: &Scene, algebra: &Algebra, earlier: &[Pending], write: Pending) -> Option<Hazard> {
    let Pending { visit, variable, .. } = write;
    if visit.operation != Operation::Store || scene.is_atomic(visit) || !scene.is_unconditional(visit.reach) {
        return None;
    }
    let read = earlier
        .iter()
        .rfind(|read| (read.visit.operation, read.visit.offset) == (Operation::Load, visit.offset))?;
    let (range, threads) =
        (algebra.range(visit.offset), scene.witnesses(read.at, read.visit) & scene.reach(visit.reach).sure);
    let end = scene.size(variable).map_or(range.max, |size| range.max.min((size as i64).wrapping_sub(1)));
    let elements = end.saturating_sub(range.min.max(0)).unsigned_abs() / u64::from(visit.width?) + 1;
    // Keys that are added to may all differ, but nobody counts keys that do.
    let values = read.visit.values.first().zip(visit.values.first());
    let counts = scene.depth == Depth::Addresses
        || values.is_some_and(|(old, new)| old.terms() == new.terms() && old != new);
    let writers = threads.count();
    let is_lost = u64::from(writers) > elements
        || (writers > 1 && counts && is_from_input(algebra, visit.offset, INDEX_DEPTH));
    let thread = threads.iter().next().filter(|_| is_lost)?;
    Some(scene.hazard(HazardKind::Crowded { variable, writers, elements }, visit.inst, thread))
}

/// An index from data may be 0, so it meets a sweep over the array that passes there.
fn meeting(
    scene: &Scene,
    algebra: &mut Algebra,
    accesses: &[Pending],
    indirect: Pending,
    threads: Threads,
) -> Option<Hazard> {
    let (known, index) = algebra.split(indirect.visit.offset);
    let (column, range) = (algebra.known(known), algebra.range(index));
    let premises = scene.reach(indirect.visit.reach).premises.and(Premises::DATA)?;
    if !is_from_input(algebra, index, INDEX_DEPTH) || !(range.min..=range.max).contains(&0) {
        return None;
    }
    let last_at: FxHashMap<i64, usize> =
        threads.iter().map(|thread| (column.values[thread].wrapping_add(known.constant), thread)).collect();
    accesses.iter().find_map(|&sweep| {
        let operations = [sweep, indirect].map(|access| access.visit.operation);
        let clashes = operations.iter().any(|operation| operation.writes())
            && !(scene.is_atomic(sweep.visit) && scene.is_atomic(indirect.visit));
        // One thread may clear the counters alone, in a loop.
        let is_sweep = algebra.traits(sweep.visit.offset).spread == Spread::Lane
            || operations == [Operation::Store, Operation::Atomic];
        if !clashes || !is_sweep || !premises.can_meet(scene.reach(sweep.visit.reach).premises) {
            return None;
        }
        let offset = known_offsets(algebra, sweep.visit)?;
        let mut sweepers = scene.witnesses(sweep.at, sweep.visit).iter();
        let (sweeper, other) = sweepers.find_map(|thread| {
            Some((thread, *last_at.get(&offset(thread)).filter(|&other| other / 32 != thread / 32)?))
        })?;
        let mut pair = [(sweep, sweeper), (indirect, other)];
        pair.sort_by_key(|(access, _)| access.at);
        Some(report(scene, pair, Some(offset(sweeper)), true))
    })
}

/// Whether a value is made from global memory alone, so that nothing ties it to the thread that has it.
fn is_from_input(algebra: &Algebra, form: Form, depth: u32) -> bool {
    algebra.terms(form).iter().all(|term| {
        term.is_even() && algebra.factors(term.symbol).into_iter().all(|id| is_input(algebra, id, depth))
    })
}

fn is_input(algebra: &Algebra, id: SymbolId, depth: u32) -> bool {
    use Definition::*;
    let symbol = algebra.symbol(id);
    match symbol.definition {
        _ if symbol.traits.spread == Spread::Block => true,
        Loaded { space, .. } => space == Some(Space::Global),
        Unary(..) | Binary(..) | Convert(..) | Select(..) | Compare(..) | Function(..) if depth > 0 => {
            let operands = symbol.definition.operands();
            !operands.is_empty() && operands.iter().all(|&operand| is_from_input(algebra, operand, depth - 1))
        }
        _ => false,
    }
}
