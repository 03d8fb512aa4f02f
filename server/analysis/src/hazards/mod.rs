//! Races, bad addresses and divergent barriers, judged on the accesses as they are written.
//!
//! A first run follows only addresses. If it finds something, a second run follows values too, to
//! drop reads that are never used and writes that agree.

mod addresses;
mod facts;
mod interest;
mod order;
mod races;
mod sameness;
mod uninitialized;
mod uses;

use std::cell::OnceCell;

use ir::{Function, Launch, Program, Space, Value, VariableId};
use opt::Origins;
use source::Span;

pub use self::facts::*;
use self::uses::Uses;
use crate::Subject;
use crate::access::shapes::{self, Scenario};
use crate::access::{Object, Shape};
use crate::lanes::{
    self, Algebra, Budget, Event, Premises, Purpose, Reach, ReachId, Setup, Slice, Threads, Trace, Visit,
};
use crate::storage::Storage;

const ADDRESSES: Budget = Budget { repeating_loop: 1_000, one_loop: 30_000, run: 100_000 };
const VALUES: Budget = Budget { repeating_loop: 10_000, one_loop: 150_000, run: 500_000 };

pub fn analyse(subject: &Subject, storage: &Storage) -> Vec<Hazard> {
    let function = &subject.compiled.expanded;
    if subject.kernel.is_none() || !interest::has_any(subject.program, function) {
        return Vec::new();
    }
    let origins = Origins::new(subject.program, function);
    let Some(addresses) = interest::slice(subject.program, function, &origins) else { return Vec::new() };
    let has_protocol = interest::has_protocol(subject.program, function, &origins);
    let judge = Judge { subject, storage, origins, addresses, values: OnceCell::new(), has_protocol };
    let scenarios = shapes::scenarios(subject);
    let mut hazards = match scenarios.first() {
        Some(first) if first.shape.is_assumed() => judge.under_every_shape(scenarios),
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

struct Judge<'a> {
    subject: &'a Subject<'a>,
    storage: &'a Storage,
    origins: Origins,
    addresses: Slice,
    values: OnceCell<Slice>,
    /// Threads wait for each other through flags in shared memory.
    has_protocol: bool,
}

impl Judge<'_> {
    /// Judges the first block, and the last where the grid is known.
    fn under(&self, scenario: Scenario) -> Vec<Hazard> {
        let last = scenario
            .launch
            .map_or([0; 3], |launch| launch.grid.map(|size| size.unwrap_or(1).saturating_sub(1)));
        let mut hazards = self.in_block(scenario, [0; 3]);
        if last != [0; 3] && self.addresses.reads_block_index {
            hazards.extend(
                self.in_block(scenario, last)
                    .into_iter()
                    .map(|hazard| Hazard { block: Some(last), ..hazard }),
            );
        }
        hazards
    }

    fn in_block(&self, scenario: Scenario, block_index: [u32; 3]) -> Vec<Hazard> {
        let suspects = self.judge(scenario, block_index, false);
        if suspects.iter().all(|hazard| matches!(hazard.kind, HazardKind::DivergentBarrier { .. })) {
            return suspects;
        }
        self.judge(scenario, block_index, true)
    }

    fn judge(
        &self,
        Scenario { shape, launch }: Scenario,
        block_index: [u32; 3],
        follows_values: bool,
    ) -> Vec<Hazard> {
        let Judge { subject, storage, origins, .. } = self;
        let function = &subject.compiled.expanded;
        let (slice, budget) = match follows_values {
            true => (self.values.get_or_init(|| Slice::whole(function)), VALUES),
            false => (&self.addresses, ADDRESSES),
        };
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
        let uses = follows_values.then(|| Uses::find(subject.program, &mut trace));
        let Trace { mut algebra, events, reaches, has_other_sync, has_split_warp_sync, .. } = trace;
        let scene = Scene {
            program: subject.program,
            function,
            storage,
            shape,
            launch,
            events: &events,
            reaches: &reaches,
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

    /// With no evidence of the shape, keeps only what does not depend on it. A shape under which
    /// the kernel overruns an array, leaves one unfilled or writes an element twice is not one that
    /// it was written for, and says nothing of its barriers.
    fn under_every_shape(&self, mut scenarios: Vec<Scenario>) -> Vec<Hazard> {
        let mut results = vec![self.under(scenarios[0])];
        if results[0].is_empty() {
            return Vec::new();
        }
        let [narrow, single] = shapes::smallest(scenarios[0]);
        scenarios.push(narrow);
        results.extend(scenarios[1..].iter().map(|&scenario| self.under(scenario)));

        let alone = self.under(single);
        let is_everywhere = |hazard: &Hazard| {
            results.iter().chain([&alone]).all(|all| all.iter().any(|other| repeats(hazard, other)))
        };
        let mut kept: Vec<Hazard> =
            alone.iter().filter(|hazard| is_bad_address(hazard) && is_everywhere(hazard)).cloned().collect();
        results.retain(|all| {
            !all.iter().any(|hazard| is_misfit(hazard) && !kept.iter().any(|sure| repeats(hazard, sure)))
        });
        if let Some((first, rest)) = results.split_first() {
            let is_shared =
                |hazard: &&Hazard| rest.iter().all(|all| all.iter().any(|other| repeats(hazard, other)));
            kept.extend(first.iter().filter(|hazard| !is_misfit(hazard)).filter(is_shared).cloned());
        }
        // Without a barrier anywhere, the kernel may be meant for a single warp.
        if !interest::has_barrier(&self.subject.compiled.expanded) && narrow.shape.threads() <= 32 {
            for hazard in &mut kept {
                if let HazardKind::Race(race) = &mut hazard.kind {
                    race.is_within_warp = true;
                }
            }
        }
        kept
    }
}

fn is_within_warp(hazard: &Hazard) -> bool {
    matches!(&hazard.kind, HazardKind::Race(race) if race.is_within_warp)
}

fn is_bad_address(hazard: &Hazard) -> bool {
    use HazardKind::*;
    matches!(hazard.kind, OutOfBounds { .. } | DynamicOverrun { .. } | RowOverrun { .. } | Misaligned { .. })
}

fn is_misfit(hazard: &Hazard) -> bool {
    match &hazard.kind {
        HazardKind::Race(race) => race.touch.operation.writes() && race.other_operation.writes(),
        HazardKind::DivergentBarrier { .. } => false,
        _ => true,
    }
}

/// One run, as the checks see it.
struct Scene<'a> {
    program: &'a Program,
    function: &'a Function,
    storage: &'a Storage,
    shape: Shape,
    launch: Option<&'a Launch>,
    events: &'a [Event],
    reaches: &'a [Reach],
    /// None where values were not followed: every read then counts as used.
    uses: Option<Uses>,
}

impl Scene<'_> {
    fn reach(&self, id: ReachId) -> &Reach {
        &self.reaches[id.index()]
    }

    fn span(&self, inst: Value) -> Span {
        self.function[inst].span
    }

    /// The threads whose access at this position surely happens, if its premises hold, and matters.
    fn witnesses(&self, at: usize, visit: &Visit) -> Threads {
        let sure = self.reach(visit.reach).sure;
        self.uses.as_ref().and_then(|uses| uses.possible.get(&at)).map_or(sure, |&used| sure & used)
    }

    /// Whether some code runs whenever the kernel has any work to do.
    fn is_unconditional(&self, reach: ReachId) -> bool {
        Premises::NOT_EMPTY.implies(self.reach(reach).premises)
    }

    fn hazard(&self, kind: HazardKind, inst: Value, thread: usize) -> Hazard {
        Hazard {
            kind,
            span: self.span(inst),
            thread: self.shape.thread(thread as u32),
            block: None,
            shape: self.shape,
        }
    }

    /// Its bytes; for `extern __shared__`, those that the launch gives.
    fn size(&self, variable: VariableId) -> Option<u64> {
        match self.program.variables[variable].is_dynamic {
            true => self.launch?.dynamic_shared,
            false => self.program.type_of(variable).size,
        }
    }

    fn divergent_barriers(&self) -> impl Iterator<Item = Hazard> {
        self.events.iter().filter_map(|event| {
            let &Event::Barrier { inst, divergence: Some(divergence) } = event else { return None };
            let (absent, condition) =
                (self.shape.thread(divergence.absent as u32), self.span(divergence.branch));
            Some(self.hazard(
                HazardKind::DivergentBarrier { absent, condition, is_certain: divergence.is_certain },
                inst,
                divergence.present,
            ))
        })
    }
}

/// A stretch of shared memory: a variable, or None for the dynamic part, which all `extern` ones name.
type Region = Option<VariableId>;

fn shared_variable(visit: &Visit) -> Option<VariableId> {
    match visit.object {
        Object::Variable(variable) if visit.space == Some(Space::Shared) => Some(variable),
        _ => None,
    }
}

fn region(program: &Program, variable: VariableId) -> Region {
    (!program.variables[variable].is_dynamic).then_some(variable)
}

/// Each thread's offset, if it is known.
fn known_offsets(algebra: &mut Algebra, visit: &Visit) -> Option<impl Fn(usize) -> i64 + use<>> {
    let (column, constant) =
        (algebra.is_known(visit.offset).then(|| algebra.known(visit.offset))?, visit.offset.constant);
    Some(move |thread: usize| column.values[thread].wrapping_add(constant))
}

fn touch(variable: VariableId, visit: &Visit, offset: Option<i64>) -> Touch {
    Touch { variable, offset, width: visit.width.unwrap_or(1), operation: visit.operation }
}
