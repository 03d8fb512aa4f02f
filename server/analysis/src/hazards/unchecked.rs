//! What a run could not judge.
//!
//! No check is switched off beforehand. Where threads may be ordered in a way that is not followed,
//! the checks run all the same, and only a suspect that such an order could clear becomes a gap in
//! place of a finding. So one named barrier costs one array in one stretch of code, and not the kernel.

use ir::{Op, Scalar, Space, Value, VariableId};
use opt::{Origin, Origins};
use rustc_hash::FxHashMap;
use source::{Gap, Skipped, Span};

use super::scene::{Scene, shared_variable};
use crate::lanes::{Event, Visit, memory_operands};

/// Where in a trace the threads may be ordered by other means than its barriers.
#[derive(Default)]
pub struct OtherSyncs {
    /// Each with its position, and whether it orders only the lanes of a warp.
    syncs: Vec<(usize, Value, bool)>,
    /// The positions of the barriers that the whole block passes.
    barriers: Vec<usize>,
}

impl OtherSyncs {
    pub fn new(events: &[Event]) -> OtherSyncs {
        let mut found = OtherSyncs::default();
        for (at, event) in events.iter().enumerate() {
            match *event {
                Event::OtherSync { inst, is_within_warp } => found.syncs.push((at, inst, is_within_warp)),
                Event::Barrier { is_by_all: true, .. } => found.barriers.push(at),
                _ => {}
            }
        }
        found
    }

    /// What may order the accesses at two positions. One thread must signal after its access and the
    /// other wait before its own, and no barrier of the whole block can lie between the two.
    pub fn ordering(&self, first: usize, second: usize, is_one_warp: bool) -> Option<Value> {
        let start = self.barriers[..self.barriers.partition_point(|&at| at < first)].last();
        let end = self.barriers.get(self.barriers.partition_point(|&at| at < second));
        let within = |from: usize, to: usize| {
            let [from, to] = [from, to].map(|end| self.syncs.partition_point(|&(at, ..)| at < end));
            self.syncs[from..to].iter().filter(move |(.., is_within_warp)| is_one_warp || !is_within_warp)
        };
        within(first, end.copied().unwrap_or(usize::MAX)).next()?;
        within(start.copied().unwrap_or(0), second).next_back().map(|&(_, inst, _)| inst)
    }
}

impl Scene<'_> {
    /// For a suspect in `variable` that the instruction `sync` may clear.
    pub fn ordered_otherwise(&self, sync: Value, variable: VariableId) -> Gap {
        let array = self.program.variables[variable].name.clone();
        Gap::in_code(self.span(sync), Skipped::OtherSync { array })
    }

    /// The accesses to shared memory that no check could use.
    pub fn unjudged(&self, origins: &Origins) -> Vec<Gap> {
        let is_shared = |origin: &Origin| origin.space(self.program) == Some(Space::Shared);
        // A pointer that is made from a number can lead there only if an address there became one.
        let has_numbers = self.function.insts.values().any(|inst| {
            matches!(inst.op, Op::Convert(a) if self.function[a].ty == Scalar::Ptr && origins.of(a).iter().any(is_shared))
        });
        let may_be_shared = |visit: &Visit| {
            let operands = memory_operands(self.function, visit.inst).into_iter();
            let mut addresses = operands.filter(|operand| operand.operation == visit.operation);
            visit.space.is_none_or(|space| space == Space::Shared)
                && addresses.any(|operand| {
                    origins
                        .of(operand.address)
                        .iter()
                        .any(|it| is_shared(it) || (has_numbers && *it == Origin::Unknown))
                })
        };
        // For each place, why it was not judged; None once it was.
        let mut places: FxHashMap<Span, Option<Skipped>> = FxHashMap::default();
        for visit in self.events.iter().filter_map(Event::visit) {
            let reason = match shared_variable(visit) {
                None if !may_be_shared(visit) => continue,
                _ if visit.is_summary => Some(Skipped::LateAccess),
                None => Some(Skipped::Pointer),
                Some(_) => None,
            };
            match reason {
                None => _ = places.insert(self.span(visit.inst), None),
                Some(_) => _ = places.entry(self.span(visit.inst)).or_insert(reason),
            }
        }
        let mut gaps: Vec<Gap> =
            places.into_iter().filter_map(|(span, reason)| Some(Gap::in_code(span, reason?))).collect();
        gaps.sort_by_key(|gap| gap.span);
        gaps
    }
}
