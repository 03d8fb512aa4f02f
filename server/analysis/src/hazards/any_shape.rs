//! With no evidence of the block's shape, only what does not depend on it is reported.
//!
//! A shape under which a kernel overruns an array, leaves one unfilled or writes an element twice is
//! not one that it was written for, and says nothing of its barriers.

use source::{Gap, Skipped};

use super::{Hazard, HazardKind, Judge, Verdict, interest, repeats};
use crate::access::shapes::{self, Scenario};

/// `guesses` are the assumed shapes, and not empty.
pub fn find(judge: &Judge, guesses: &[Scenario], block: [u32; 3]) -> Verdict {
    let first = judge.suspects(guesses[0], block);
    let mut verdict = match first.hazards.is_empty() && !first.has_trapped {
        true => first,
        false => common_to_all(judge, guesses, block, first),
    };
    // An address that is wrong under one guess, and only under a condition, says nothing.
    verdict.gaps.retain(|gap| gap.reason != Skipped::PossibleFault);
    verdict
}

/// `first` is the verdict under the likeliest shape.
fn common_to_all(judge: &Judge, guesses: &[Scenario], block: [u32; 3], first: Verdict) -> Verdict {
    let function = &judge.subject.compiled.expanded;
    let [narrow, single] = shapes::smallest(guesses[0]);
    let hazards = bad_addresses(judge, single, block, &first.hazards);
    let mut scenarios = guesses.to_vec();
    scenarios.extend(shapes::one_layer(guesses[0]));
    scenarios.retain(|scenario| scenario.shape != narrow.shape);
    // The witness comes from the first shape that fits. With no barrier, that may be a single warp.
    scenarios.insert(if interest::has_barrier(function) { scenarios.len() } else { 0 }, narrow);
    let suspects = |scenario: Scenario| match scenario.shape == guesses[0].shape {
        true => first.clone(),
        false => judge.suspects(scenario, block),
    };
    let fits = |(_, suspects): &(_, Verdict)| {
        !suspects.has_trapped
            && suspects.hazards.iter().all(|suspect| !is_misfit(suspect) || is_among(suspect, &hazards))
    };
    let mut likely = scenarios.iter().map(|&scenario| (scenario, suspects(scenario))).filter(fits).peekable();
    // Failing that, a deeper run may clear what seemed not to fit, or a rarer shape may do.
    let all = scenarios.iter().copied().chain(shapes::unlikely(guesses[0]));
    let mut others =
        all.map(|scenario| (scenario, judge.confirm(scenario, block, suspects(scenario)))).filter(fits);
    let is_likely = likely.peek().is_some();
    let mut fitting = std::iter::from_fn(|| if is_likely { likely.next() } else { others.next() });
    let Some((scenario, mut common)) = fitting.next() else {
        let place =
            first.hazards.iter().find(|suspect| is_misfit(suspect)).map_or(function.span, |it| it.span);
        let gaps = Vec::from_iter(hazards.is_empty().then(|| Gap::in_code(place, Skipped::BlockShape)));
        return Verdict { hazards, gaps, ..first };
    };
    common.hazards.retain(|suspect| !is_misfit(suspect));
    let is_race = |suspect: &&Hazard| matches!(suspect.kind, HazardKind::Race(_));
    let likeliest = if first.hazards.iter().any(is_misfit) { &common } else { &first };
    let race = likeliest.hazards.iter().find(is_race).map(|suspect| suspect.span);
    while let Some((_, others)) = (!common.hazards.is_empty()).then(|| fitting.next()).flatten() {
        common.hazards.retain(|suspect| is_among(suspect, &others.hazards));
    }
    let mut confirmed = judge.confirm(scenario, block, common.clone());
    confirmed.hazards.retain(|hazard| !is_misfit(hazard) && is_among(hazard, &common.hazards));
    // Another likely shape does not have it, so it is no finding, but neither is it cleared.
    let race = race.filter(|_| common.hazards.is_empty());
    confirmed.gaps.extend(race.map(|span| Gap::in_code(span, Skipped::BlockShape)));
    confirmed.hazards.splice(..0, hazards);
    confirmed
}

/// The bad addresses of the likeliest shape that the smallest block has too.
fn bad_addresses(judge: &Judge, smallest: Scenario, block: [u32; 3], likeliest: &[Hazard]) -> Vec<Hazard> {
    if likeliest.iter().all(|hazard| bad_address(hazard).is_none()) {
        return Vec::new();
    }
    // An address that moves with the block's size may be right for a size between the two.
    let is_common = |hazard: &Hazard| {
        let is_same = |other| repeats(hazard, other) && bad_address(hazard) == bad_address(other);
        bad_address(hazard).is_some() && likeliest.iter().any(is_same)
    };
    let mut suspects = judge.suspects(smallest, block);
    suspects.hazards.retain(is_common);
    judge.confirm(smallest, block, suspects).hazards.into_iter().filter(is_common).collect()
}

/// The offset, index or remainder that is wrong. Any offset is, where there is no memory at all.
pub fn bad_address(hazard: &Hazard) -> Option<i64> {
    match &hazard.kind {
        HazardKind::DynamicOverrun { size: 0, .. } => Some(0),
        HazardKind::OutOfBounds { touch, .. } | HazardKind::DynamicOverrun { touch, .. } => touch.offset,
        HazardKind::RowOverrun { index, .. } => Some(*index),
        HazardKind::Misaligned { remainder, .. } => Some((*remainder).into()),
        _ => None,
    }
}

fn is_among(hazard: &Hazard, others: &[Hazard]) -> bool {
    others.iter().any(|other| repeats(hazard, other))
}

fn is_misfit(hazard: &Hazard) -> bool {
    match &hazard.kind {
        HazardKind::Race(race) => race.touch.operation.writes() && race.other_operation.writes(),
        HazardKind::DivergentBarrier { .. } => false,
        _ => true,
    }
}
