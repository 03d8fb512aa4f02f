//! With no evidence of the block's shape, only what does not depend on it is reported.
//!
//! A shape under which a kernel overruns an array, leaves one unfilled or writes an element twice is
//! not one that it was written for, and says nothing of its barriers.

use super::{Hazard, HazardKind, Judge, interest, repeats};
use crate::access::shapes::{self, Scenario};

const FIRST_BLOCK: [u32; 3] = [0; 3];

/// `scenarios` are the assumed ones, and not empty.
pub fn find(judge: &Judge, mut scenarios: Vec<Scenario>) -> Vec<Hazard> {
    let first = judge.suspects(scenarios[0], FIRST_BLOCK);
    if first.is_empty() {
        return Vec::new();
    }
    let [narrow, single] = shapes::smallest(scenarios[0]);
    let mut hazards = bad_addresses(judge, single, &first);
    let likeliest = scenarios[0].shape;
    scenarios.retain(|scenario| scenario.shape != narrow.shape);
    // The witness comes from the first shape that fits. With no barrier, that may be a single warp.
    let has_barrier = interest::has_barrier(&judge.subject.compiled.expanded);
    scenarios.insert(if has_barrier { scenarios.len() } else { 0 }, narrow);
    let suspects = |scenario: Scenario| match scenario.shape == likeliest {
        true => first.clone(),
        false => judge.suspects(scenario, FIRST_BLOCK),
    };
    let fits = |(_, suspects): &(_, Vec<Hazard>)| {
        suspects.iter().all(|suspect| !is_misfit(suspect) || is_among(suspect, &hazards))
    };
    let mut fitting = scenarios.into_iter().map(|scenario| (scenario, suspects(scenario))).filter(fits);
    let Some((scenario, mut common)) = fitting.next() else { return hazards };
    common.retain(|suspect| !is_misfit(suspect));
    while let Some((_, others)) = (!common.is_empty()).then(|| fitting.next()).flatten() {
        common.retain(|suspect| is_among(suspect, &others));
    }
    let mut confirmed = judge.confirm(scenario, FIRST_BLOCK, common.clone());
    confirmed.retain(|hazard| !is_misfit(hazard) && is_among(hazard, &common));
    hazards.extend(confirmed);
    hazards
}

/// The bad addresses of the likeliest shape that the smallest block has too.
fn bad_addresses(judge: &Judge, smallest: Scenario, likeliest: &[Hazard]) -> Vec<Hazard> {
    if likeliest.iter().all(|hazard| bad_address(hazard).is_none()) {
        return Vec::new();
    }
    // An address that moves with the block's size may be right for a size between the two.
    let is_common = |hazard: &Hazard| {
        let is_same = |other| repeats(hazard, other) && bad_address(hazard) == bad_address(other);
        bad_address(hazard).is_some() && likeliest.iter().any(is_same)
    };
    let suspects = judge.suspects(smallest, FIRST_BLOCK).into_iter().filter(is_common).collect();
    judge.confirm(smallest, FIRST_BLOCK, suspects).into_iter().filter(is_common).collect()
}

/// The offset, index or remainder that is wrong. Any offset is, where there is no memory at all.
fn bad_address(hazard: &Hazard) -> Option<i64> {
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
