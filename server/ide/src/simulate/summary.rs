//! What several launches come to, in the form that the terminal and the editor both show.
//!
//! A [`Series`] is all the runs, in order. For a reader they are put into sections, one for each kernel and
//! place of launch, whose counts are added up by line. A hazard is listed once, however many launches met it.

use std::collections::BTreeMap;

use ir::Space;
use lint::{Diagnostic, Level, words};
use sim::{Cost, Operation};
use source::{FileId, Gap, Sources, Span};

use super::memory::{self, Memory};
use super::{Array, Simulation};
use crate::Instance;

const UNITS: [(Space, &str); 4] = [
    (Space::Shared, "wavefront"),
    (Space::Global, "sector"),
    (Space::Local, "sector"),
    (Space::Constant, "pass"),
];

/// The cost of each kind of access on each line.
pub type Lines = BTreeMap<(FileId, u32, Space, Operation), Cost>;

#[derive(Default)]
pub struct Series<'a> {
    /// In the order in which they ran.
    pub runs: Vec<Run<'a>>,
    /// The launches that were left out.
    pub gaps: Vec<Gap>,
    /// The kernels that were not run because the file does not launch them.
    pub unlaunched: Vec<&'a Instance>,
    /// What each pass through a host function has left.
    pub(super) memories: Vec<Memory>,
}

pub struct Run<'a> {
    pub instance: &'a Instance,
    /// Of its launch.
    pub span: Option<Span>,
    /// It stands in a loop whose trips are not known, and ran once.
    pub is_repeated: bool,
    /// The error says why it could not start.
    pub result: Result<Simulation, String>,
}

/// The launches of one kernel from one place.
pub struct Section<'s, 'a> {
    pub first: &'s Run<'a>,
    pub runs: Vec<&'s Simulation>,
    /// Why some could not start.
    pub refusals: Vec<&'s str>,
}

impl<'a> Series<'a> {
    pub fn simulations(&self) -> impl Iterator<Item = &Simulation> + Clone {
        self.runs.iter().filter_map(|run| run.result.as_ref().ok())
    }

    pub fn sections(&self) -> Vec<Section<'_, 'a>> {
        let mut sections: Vec<Section> = Vec::new();
        for run in &self.runs {
            let is_same = |it: &Section| {
                (it.first.instance.function, it.first.span) == (run.instance.function, run.span)
            };
            let at = sections.iter().position(is_same).unwrap_or_else(|| {
                sections.push(Section { first: run, runs: Vec::new(), refusals: Vec::new() });
                sections.len() - 1
            });
            match &run.result {
                Ok(simulation) => sections[at].runs.push(simulation),
                Err(why) if !sections[at].refusals.contains(&why.as_str()) => sections[at].refusals.push(why),
                Err(_) => {}
            }
        }
        sections
    }

    /// Each once, however many launches met it.
    pub fn hazards(&self) -> Vec<&Diagnostic> {
        distinct(self.simulations().flat_map(|run| &run.diagnostics))
    }

    /// Those that may come only from what was assumed, in every launch that met them.
    pub fn doubts(&self) -> Vec<&Diagnostic> {
        let sure = self.hazards().len();
        distinct(self.hazards().into_iter().chain(self.simulations().flat_map(|run| &run.doubts)))
            .split_off(sure)
    }

    pub fn has_findings(&self) -> bool {
        self.hazards().iter().any(|found| found.level >= Level::Warning)
    }

    /// Whether every launch ran whole, and was checked whole.
    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
            && self.runs.iter().all(|run| run.result.as_ref().is_ok_and(|run| run.gaps.is_empty()))
    }

    /// The first launch that could not start, or that stopped for something other than a hazard.
    pub fn failure(&self) -> Option<(Span, String)> {
        self.runs.iter().find_map(|run| match &run.result {
            Err(why) => Some((run.span.unwrap_or(run.instance.function().span), why.clone())),
            Ok(run) => run
                .stop
                .as_ref()
                .filter(|_| !run.is_stop_a_finding)
                .map(|(span, why)| (*span, format!("the run stopped: {why}"))),
        })
    }

    /// "ran 4 blocks and saw no hazard"
    pub fn outcome(&self) -> String {
        let sum = |of: fn(&Simulation) -> u64| self.simulations().map(of).fold(0, u64::saturating_add);
        let part = |done: u64, all: u64, noun| {
            let whole = words::count(all, noun);
            if done < all { format!("{} of {whole}", words::number(done)) } else { whole }
        };
        let mut ran = part(sum(|run| run.blocks), sum(|run| sim::volume(run.setup.launch.grid)), "block");
        let left_out = self
            .gaps
            .iter()
            .map(|gap| if let source::Skipped::LaunchesNotRun { count } = gap.reason { count } else { 0 });
        let launches = self.runs.len() as u64 + left_out.sum::<u64>();
        if launches > 1 {
            ran = format!("{}, with {ran},", part(sum(|_| 1), launches, "launch"));
        }
        let is_sample = self.failure().is_none()
            && (!self.gaps.is_empty() || self.simulations().any(Simulation::is_sample));
        let verdict = match (self.hazards().len() as u64, self.doubts().len() as u64) {
            (0, 0) if is_sample => "saw no hazard in that sample, but cannot tell for the rest".into(),
            (0, 0) if !self.is_complete() => "cannot tell whether there is a hazard".into(),
            (0, 0) if self.runs.iter().any(|run| run.is_repeated) => {
                "saw no hazard in the first trip of the host's loop".into()
            }
            (0, 0) => "saw no hazard".into(),
            (0, doubts) => {
                format!("saw {} that may come only from what it assumed", words::count(doubts, "hazard"))
            }
            (sure, 0) => format!("saw {}", words::count(sure, "hazard")),
            (sure, doubts) => format!(
                "saw {}, and {doubts} more that may come only from what it assumed",
                words::count(sure, "hazard")
            ),
        };
        format!("ran {ran} and {verdict}")
    }

    /// Sentences, with no full stop, on what was left out beside the gaps of the sections.
    pub fn omissions(&self, sources: &Sources) -> Vec<String> {
        let of_gap = |gap: &Gap| format!("on line {}, {}", sources.position(gap.span).line, in_words(gap));
        self.gaps.iter().map(of_gap).collect()
    }

    /// A sentence, with no full stop, on the kernels that did not run.
    pub fn unlaunched_note(&self) -> Option<String> {
        let titles = Vec::from_iter(self.unlaunched.iter().map(|instance| format!("`{}`", instance.title())));
        let them = if titles.len() == 1 { "it" } else { "one of them" };
        (!titles.is_empty()).then(|| {
            format!("The file does not launch {}; run {them} with `--kernel`", super::shortened(titles))
        })
    }

    /// The final contents, by name. The error names one that has more than `limit` bytes.
    pub fn buffers(&self, limit: u64) -> Result<Vec<(String, Array)>, String> {
        memory::named(self.memories.iter().flat_map(|memory| &memory.held), limit)
    }
}

impl Section<'_, '_> {
    /// `scale<<<4, 256>>>`
    pub fn title(&self) -> String {
        self.first.instance.function().short_title()
            + &self.runs.first().map(|run| run.setup.brackets()).unwrap_or_default()
    }

    /// Sentences, with no full stop, on how it was run.
    pub fn notes(&self) -> Vec<String> {
        let mut assumed: Vec<String> = Vec::new();
        for text in self.runs.iter().flat_map(|run| &run.setup.assumed) {
            assumed.extend((!assumed.contains(text)).then(|| text.clone()));
        }
        let mut notes =
            Vec::from_iter((!assumed.is_empty()).then(|| format!("assuming {}", super::shortened(assumed))));
        notes.extend((self.runs.len() > 1).then(|| {
            format!(
                "the counts are those of {} from this place",
                words::count(self.runs.len() as u64, "launch")
            )
        }));
        notes.extend(self.first.is_repeated.then(|| "the host's loop around it is taken once".into()));
        notes
    }

    /// Sentences, with no full stop, on what was not checked.
    pub fn omissions(&self, sources: &Sources) -> Vec<String> {
        let stops = self.runs.iter().filter_map(|run| run.stop.as_ref().filter(|_| !run.is_stop_a_finding));
        let stops = stops.map(|(span, why)| format!("on line {}, {why}", sources.position(*span).line));
        let mut all = Vec::from_iter(self.refusals.iter().map(|why| why.to_string()).chain(stops));
        all.dedup();
        let mut gaps: Vec<Gap> = Vec::new();
        for gap in self.runs.iter().flat_map(|run| &run.gaps) {
            use source::Skipped::Sample;
            match (gaps.iter_mut().find(|known| matches!(known.reason, Sample { .. })), &gap.reason) {
                (Some(Gap { reason: Sample { ran, all }, .. }), Sample { ran: more, all: of }) => {
                    (*ran, *all) = (ran.saturating_add(*more), all.saturating_add(*of));
                }
                _ => gaps.extend((!gaps.contains(gap)).then(|| gap.clone())),
            }
        }
        all.into_iter().chain(gaps.iter().map(in_words)).collect()
    }

    /// "shared memory: 4,224 wavefronts, ideally 256"
    pub fn totals(&self) -> Vec<String> {
        let total = |(space, unit): (Space, &str)| {
            let costs = self.runs.iter().flat_map(|run| &run.costs).filter(|(site, _)| site.space == space);
            let Cost { actual, ideal, .. } = costs.map(|&(_, cost)| cost).reduce(Cost::plus)?;
            let cure = if space == Space::Local { ", or none with the variables in registers" } else { "" };
            Some(format!(
                "{} memory: {}, ideally {}{cure}",
                space.name(),
                words::count(actual, unit),
                words::number(ideal)
            ))
        };
        UNITS.into_iter().filter_map(total).collect()
    }
}

pub fn lines<'s>(sources: &Sources, runs: impl IntoIterator<Item = &'s Simulation>) -> Lines {
    let mut lines = Lines::new();
    for &(site, cost) in runs.into_iter().flat_map(|run| &run.costs) {
        let key = (site.span.file, sources.position(site.span).line, site.space, site.operation);
        lines.entry(key).and_modify(|sum| *sum = sum.plus(cost)).or_insert(cost);
    }
    lines
}

/// The least that a line could cost. However well local memory is laid out, registers would cost nothing.
pub fn ideal(space: Space, cost: Cost) -> String {
    words::number(cost.ideal) + if space == Space::Local { " or 0" } else { "" }
}

/// "32.0x", for a cost that could be lower.
pub fn waste(space: Space, cost: Cost) -> String {
    let is_wasteful = if space == Space::Shared { cost.conflicts > 0 } else { cost.actual > cost.ideal };
    if is_wasteful { format!("{:.1}x", cost.actual as f64 / cost.ideal.max(1) as f64) } else { String::new() }
}

fn in_words(gap: &Gap) -> String {
    let lint::GapWords { message, remedy, .. } = lint::describe_gap(gap);
    format!("{message}; {remedy}")
}

/// One launch may have two findings of a rule at one place. A later launch adds none.
fn distinct<'d>(all: impl Iterator<Item = &'d Diagnostic>) -> Vec<&'d Diagnostic> {
    let mut kept: Vec<&Diagnostic> = Vec::new();
    for found in all {
        let is_same = |known: &&Diagnostic| {
            (known.rule, known.span, known.help.first()) == (found.rule, found.span, found.help.first())
        };
        kept.extend((!kept.iter().any(is_same)).then_some(found));
    }
    kept
}
