//! Races, bad addresses and divergent barriers, judged on the accesses as they are written.
//!
//! A first run follows only addresses. If it finds suspects, later runs follow values too, to clear
//! writes that agree and reads that are never used.

mod addresses;
mod any_shape;
mod facts;
mod indirect;
mod interest;
mod order;
mod races;
mod sameness;
mod scene;
mod uninitialized;
mod uses;

use std::cell::OnceCell;

use opt::Origins;

pub use self::facts::*;
use self::scene::Scene;
use self::uses::Uses;
use crate::Subject;
use crate::access::Operation;
use crate::access::shapes::{self, Scenario};
use crate::lanes::{self, Budget, Depth, Purpose, Setup, Slice, Trace};
use crate::storage::Storage;

const QUICK: Budget = Budget { repeating_loop: 1_000, one_loop: 30_000, run: 100_000 };
/// Following every value takes more steps for the same iterations.
const DEEP: Budget = Budget { repeating_loop: 5_000, one_loop: 100_000, run: 300_000 };

pub fn analyse(subject: &Subject, storage: &Storage) -> Vec<Hazard> {
    let Some(judge) = Judge::new(subject, storage) else { return Vec::new() };
    let scenarios = shapes::scenarios(subject);
    let mut hazards = match scenarios.first() {
        Some(first) if first.shape.is_assumed() => any_shape::find(&judge, scenarios),
        _ => scenarios.into_iter().flat_map(|scenario| judge.under(scenario)).collect(),
    };
    let mut kept: Vec<Hazard> = Vec::new();
    hazards.sort_by_key(is_within_warp);
    for hazard in hazards {
        if !hazard.span.is_builtin() && !kept.iter().any(|earlier| repeats(&hazard, earlier)) {
            kept.push(hazard);
        }
    }
    kept.sort_by_key(|hazard| hazard.span);
    kept
}

/// Whether mending the earlier hazard would most likely mend this one too.
fn repeats(hazard: &Hazard, earlier: &Hazard) -> bool {
    use HazardKind::*;
    match (&hazard.kind, &earlier.kind) {
        (Race(new), Race(old)) => {
            let shares_access = [hazard.span, new.other_span]
                .iter()
                .any(|span| [earlier.span, old.other_span].contains(span));
            let (stretch, old_stretch) = (hazard.span.to(new.other_span), earlier.span.to(old.other_span));
            let overlaps = stretch.start < old_stretch.end && old_stretch.start < stretch.end;
            match new.touch.variable == old.touch.variable {
                true => shares_access || new.is_within_warp,
                false => new.is_within_warp && !old.is_within_warp && overlaps,
            }
        }
        (Uninitialized { touch, .. }, Race(race)) => touch.variable == race.touch.variable,
        (Uninitialized { touch: new, .. }, Uninitialized { touch: old, .. }) => new.variable == old.variable,
        (DynamicOverrun { launch: new, .. }, DynamicOverrun { launch: old, .. }) => new == old,
        (DivergentBarrier { condition: new, .. }, DivergentBarrier { condition: old, .. }) if new == old => {
            true
        }
        (RowOverrun { .. }, OutOfBounds { .. }) => earlier.span == hazard.span,
        (new, old) => {
            std::mem::discriminant(new) == std::mem::discriminant(old) && hazard.span == earlier.span
        }
    }
}

fn is_within_warp(hazard: &Hazard) -> bool {
    matches!(&hazard.kind, HazardKind::Race(race) if race.is_within_warp)
}

/// How much a run must follow before it can be sure of a hazard.
fn depth_needed(hazard: &Hazard) -> Depth {
    match &hazard.kind {
        HazardKind::DivergentBarrier { .. } => Depth::Addresses,
        HazardKind::Race(race) if race.touch.operation.writes() && race.other_operation.writes() => {
            Depth::Stores
        }
        HazardKind::OutOfBounds { touch: Touch { operation, .. }, .. }
        | HazardKind::DynamicOverrun { touch: Touch { operation, .. }, .. }
        | HazardKind::Misaligned { operation, .. }
            if *operation != Operation::Load =>
        {
            Depth::Addresses
        }
        _ => Depth::Uses,
    }
}

struct Judge<'a> {
    subject: &'a Subject<'a>,
    storage: &'a Storage,
    origins: &'a Origins,
    addresses: Slice,
    stores: OnceCell<Slice>,
    uses: OnceCell<Slice>,
    /// Threads wait for each other through flags in shared memory.
    has_protocol: bool,
}

impl<'a> Judge<'a> {
    /// None if there is nothing to judge.
    fn new(subject: &'a Subject<'a>, storage: &'a Storage) -> Option<Judge<'a>> {
        let (program, function) = (subject.program, &subject.compiled.expanded);
        if subject.kernel.is_none() || !interest::has_any(program, function) {
            return None;
        }
        let origins = &subject.compiled.expanded_origins;
        let addresses = interest::slice(program, function, origins, Depth::Addresses);
        let has_protocol = interest::has_protocol(program, function, origins);
        Some(Judge {
            subject,
            storage,
            origins,
            addresses,
            stores: OnceCell::new(),
            uses: OnceCell::new(),
            has_protocol,
        })
    }

    /// Judges the first block, and the last where the grid is known.
    fn under(&self, scenario: Scenario) -> Vec<Hazard> {
        let last = scenario
            .launch
            .map_or([0; 3], |launch| launch.grid.map(|size| size.unwrap_or(1).saturating_sub(1)));
        let mut hazards = self.confirm(scenario, [0; 3], self.suspects(scenario, [0; 3]));
        if last != [0; 3] && self.addresses.reads_block_index {
            let mut suspects = self.suspects(scenario, last);
            suspects.retain(|suspect| !hazards.iter().any(|earlier| repeats(suspect, earlier)));
            let confirmed = self.confirm(scenario, last, suspects);
            hazards.extend(confirmed.into_iter().map(|hazard| Hazard { block: Some(last), ..hazard }));
        }
        hazards
    }

    fn suspects(&self, scenario: Scenario, block_index: [u32; 3]) -> Vec<Hazard> {
        self.run(scenario, block_index, &self.addresses)
    }

    /// Runs again as deeply as the suspects need.
    fn confirm(&self, scenario: Scenario, block_index: [u32; 3], suspects: Vec<Hazard>) -> Vec<Hazard> {
        let (program, function) = (self.subject.program, &self.subject.compiled.expanded);
        let slice = match suspects.iter().map(depth_needed).max() {
            None | Some(Depth::Addresses) => return suspects,
            Some(Depth::Stores) => {
                self.stores.get_or_init(|| interest::slice(program, function, self.origins, Depth::Stores))
            }
            Some(Depth::Uses) => self.uses.get_or_init(|| Slice::whole(function)),
        };
        let mut hazards = self.run(scenario, block_index, slice);
        hazards.retain(|hazard| depth_needed(hazard) <= slice.depth);
        hazards
    }

    fn run(&self, Scenario { shape, launch }: Scenario, block_index: [u32; 3], slice: &Slice) -> Vec<Hazard> {
        let Judge { subject, storage, origins, .. } = self;
        let (program, function, depth) = (subject.program, &subject.compiled.expanded, slice.depth);
        let budget = if depth == Depth::Uses { DEEP } else { QUICK };
        let (purpose, block, block_index) = (Purpose::Hazards, shape.block, Some(block_index));
        let mut trace = lanes::run(Setup {
            subject,
            storage,
            function,
            origins,
            slice,
            purpose,
            budget,
            block,
            launch,
            block_index,
        });
        let uses = (depth == Depth::Uses).then(|| Uses::find(program, &mut trace));
        let Trace { mut algebra, events, reaches, has_other_sync, has_split_warp_sync, .. } = trace;
        let scene = Scene {
            program,
            function,
            storage,
            shape,
            launch,
            events: &events,
            reaches: &reaches,
            depth,
            uses,
        };
        let mut hazards = addresses::find(&scene, &mut algebra);
        if !has_other_sync && !self.has_protocol {
            let races = races::find(&scene, &mut algebra).into_iter();
            hazards.extend(races.filter(|race| !(has_split_warp_sync && is_within_warp(race))));
            hazards.extend(uninitialized::find(&scene, &mut algebra));
        }
        hazards.extend(scene.divergent_barriers());
        hazards
    }
}
