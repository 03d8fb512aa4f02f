//! Addresses that meet only for some values of a kernel's argument, as `s[t]` and `s[n - 1 - t]` do.
//!
//! No witness is sure while the argument is unknown. But such a size is most often the block's, so that
//! one value is tried, and a race that it shows is a gap.

use ir::{Argument, Launch};
use source::{Gap, Skipped};

use super::scene::shared_variable;
use super::{HazardKind, Judge, blocks};
use crate::access::shapes::Scenario;
use crate::lanes::{Algebra, Definition, Event, Form};

/// How many operations may lie between an argument and the address that is made from it.
const DEPTH: u32 = 3;

/// The arguments that move an address within shared memory, in order.
pub fn in_addresses(algebra: &Algebra, events: &[Event]) -> Vec<u32> {
    let visits = events.iter().filter_map(Event::visit).filter(|visit| shared_variable(visit).is_some());
    // Offsets that differ only by a constant have the same symbols.
    let mut seen = rustc_hash::FxHashSet::default();
    let mut found = Vec::new();
    for visit in visits.filter(|visit| seen.insert(visit.offset.terms())) {
        collect(algebra, visit.offset, DEPTH, &mut found);
    }
    found.sort_unstable();
    found.dedup();
    found
}

fn collect(algebra: &Algebra, form: Form, depth: u32, found: &mut Vec<u32>) {
    for symbol in algebra.terms(form).iter().flat_map(|term| algebra.factors(term.symbol)) {
        match &algebra.symbol(symbol).definition {
            Definition::Argument(n) => found.push(*n),
            made @ (Definition::Binary(..) | Definition::Convert(..)) if depth > 0 => {
                made.operands().iter().for_each(|&operand| collect(algebra, operand, depth - 1, found))
            }
            _ => {}
        }
    }
}

/// Tries the one argument that moves shared addresses. With several, no value is likely for them all.
pub fn race_at_block_size(judge: &Judge, scenario: Scenario, arguments: &[u32]) -> Option<Gap> {
    let (&[argument], function) = (arguments, &judge.subject.compiled.expanded) else { return None };
    let value = scenario.shape.block[0];
    let mut launch = scenario.launch.cloned().unwrap_or_else(|| Launch::unknown(function));
    *launch.arguments.get_mut(argument as usize)? = Argument::Bits(value.into());
    let trial = Scenario { launch: Some(&launch), ..scenario };

    let mut suspects = judge.suspects(trial, blocks::FIRST);
    // A value under which the kernel leaves an array is not one that it was written for.
    if suspects.hazards.iter().any(|suspect| super::any_shape::bad_address(suspect).is_some()) {
        return None;
    }
    suspects.hazards.retain(|suspect| matches!(suspect.kind, HazardKind::Race(_)));
    let confirmed = judge.confirm(trial, blocks::FIRST, suspects).hazards;
    let race = confirmed.iter().find(|hazard| matches!(hazard.kind, HazardKind::Race(_)))?;
    let name =
        judge.subject.program.variables[function.parameters.get(argument as usize)?.variable?].name.clone();
    Some(Gap::in_code(race.span, Skipped::RaceAtValue { name, value }))
}
