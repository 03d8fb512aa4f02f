//! A run goes on after a bug, so one bug shows as several hazards. Each is told once, by the hazard that
//! says most.

use std::mem::discriminant;

use ir::Space;
use ir::fault::{self, Action, Fault, Misuse};
use sim::{Hazard, HazardKind, Race};
use source::Span;

pub fn pipeline_race(hazard: &Hazard) -> Option<&fault::Race> {
    if let HazardKind::Fault(Fault::Race(race)) = &hazard.kind { Some(race) } else { None }
}

fn misuse(hazard: &Hazard) -> Option<&Misuse> {
    if let HazardKind::Fault(Fault::Misuse(misuse)) = &hazard.kind { Some(misuse) } else { None }
}

fn races(all: &[Hazard]) -> impl Iterator<Item = (Span, &Race)> {
    all.iter()
        .filter_map(|it| if let HazardKind::Race(race) = &it.kind { Some((it.span, race)) } else { None })
}

pub fn is_worth_telling(hazard: &Hazard, all: &[Hazard]) -> bool {
    let is_among = |(span, race): (Span, &Race), places: [Span; 2]| {
        places.contains(&span) && places.contains(&race.other_span)
    };
    match &hazard.kind {
        HazardKind::Fault(fault) => !is_echo(hazard, fault, all),
        HazardKind::Race(race) if race.is_benign => false,
        HazardKind::Race(race) => {
            let same = races(all)
                .filter(|&other| !other.1.is_benign && is_among(other, [hazard.span, race.other_span]));
            same.min_by_key(|&(span, other)| (other.is_within_warp, span == other.other_span))
                .is_some_and(|(_, first)| first == race)
        }
        HazardKind::Unwritten(_) => {
            let harmful = races(all).filter(|(_, race)| !race.is_benign && race.touch.space == Space::Shared);
            let of_pipelines =
                all.iter().filter_map(pipeline_race).map(|it| [it.first.step.span, it.second.step.span]);
            let mut ends = harmful.map(|(span, race)| [span, race.other_span]).chain(of_pipelines);
            !ends.any(|ends| ends.contains(&hazard.span) && ends[0] != ends[1])
        }
        HazardKind::RowOverrun { .. } => !all.iter().any(|other| {
            matches!(other.kind, HazardKind::OutOfBounds { .. })
                && (other.span.contains(hazard.span) || hazard.span.contains(other.span))
        }),
        _ => true,
    }
}

fn is_echo(hazard: &Hazard, fault: &Fault, all: &[Hazard]) -> bool {
    let before = || all.iter().take_while(|&other| !std::ptr::eq(other, hazard));
    let is_at = |one: &fault::Use, other: &fault::Use| {
        (one.step.span, &one.step.calls) == (other.step.span, &other.step.calls)
    };
    let races_of = |work| all.iter().filter_map(pipeline_race).filter(move |other| is_at(&other.first, work));
    let is_count = |misuse: &Misuse| matches!(misuse, Misuse::Bytes { .. } | Misuse::Arrivals { .. });
    match fault {
        // A copy that nobody awaits also races with the next one into its stage.
        Fault::Race(race)
            if race.first.action.writes()
                && race.second.action.writes()
                && races_of(&race.first).any(|it| it.second.action == Action::Read) =>
        {
            true
        }
        // One missing wait lets many accesses race with the same work.
        Fault::Race(race) => before().filter_map(pipeline_race).any(|other| {
            is_at(&other.first, &race.first)
                && discriminant(&other.cause) == discriminant(&race.cause)
                && (other.second.action, other.place.is_some()) == (race.second.action, race.place.is_some())
        }),
        Fault::OutlivesBlock { copy, .. } => races_of(copy).next().is_some(),
        // What would order the race, or the barrier's `init`, also tells that the peer has started.
        Fault::AbsentPeer { may_have_exited: false, .. } => {
            let lacks_init = |it: &Hazard| {
                it.span == hazard.span && matches!(misuse(it), Some(Misuse::Uninitialized { .. }))
            };
            all.iter().any(lacks_init)
                || races(all).any(|(span, race)| [span, race.other_span].contains(&hazard.span))
        }
        // After one wrong count, the phases of all the barriers are out of step.
        Fault::Misuse(own) => is_count(own) && before().filter_map(misuse).any(is_count),
        Fault::AbsentPeer { .. } | Fault::Misaligned { .. } => false,
    }
}
