//! The page of a simulated run. It says what `cudalint sim --kernel` prints.

use std::sync::atomic::{AtomicBool, Ordering};

use lint::words;
use source::Sources;

use super::markdown::{block, bullets, code, paragraphs, prose, section, sentence, table};
use super::pages::Links;
use super::view::place;
use super::{KernelName, Page, View, glossary};
use crate::simulate::{self, Request, Section, Series};

const MOST_PRINTED_LINES: usize = 100;

impl View {
    /// Runs the kernel's instances that the file launches, or else all of them.
    pub fn simulate(&self, name: &KernelName, request: &Request, cancelled: &AtomicBool) -> Option<Page> {
        let written = self.kernel(name)?;
        let seen =
            *written.instances.iter().min_by_key(|seen| simulate::best_launch(seen.instance).is_none())?;
        // What is kept through edits has the host code of an earlier text.
        let analysed = seen.analysis.afresh(cancelled)?;
        let unit = analysed.units.iter().find(|unit| unit.target == seen.instance.target)?;
        let is_it = |instance: &&crate::Instance| {
            instance.kernel.is_some()
                && (instance.function().span, &instance.function().name) == (written.span, &name.name)
        };
        let instances = simulate::launched_or_all(&Vec::from_iter(unit.instances.iter().filter(is_it)));
        let goes_on = |_: &_, _, _| !cancelled.load(Ordering::Relaxed);
        let mut links = Links { sources: &analysed.sources, home: self.file.id, made: Default::default() };
        let (summary, body) = match simulate::simulate_kernels(&analysed, &instances, request, &goes_on) {
            Ok(series) => (self.outcome(&analysed.sources, &series), details(&mut links, &series)),
            Err(problem) => (format!("it cannot be run: {problem}"), String::new()),
        };
        let more = "To change what was assumed, use **Simulate with...** above the kernel, or `cudalint sim`. Both take \
                    options such as `--block 32x8 --grid 4 --arg n=1000 --fill i`.";
        Some(Page {
            name: format!("simulation-{}", name.name),
            markdown: glossary::explained(&paragraphs([
                format!("# Simulation of {}", code(&name.name)),
                sentence(&summary),
                body,
                more.into(),
            ])),
            links: links.made,
            summary: format!("{}: {summary}.", name.name),
        })
    }

    fn outcome(&self, sources: &Sources, series: &Series) -> String {
        let failure =
            series.failure().map(|(span, why)| format!(". At {}, {why}", place(sources, span, self.file.id)));
        series.outcome() + &failure.unwrap_or_default()
    }
}

fn details(links: &mut Links, series: &Series) -> String {
    let hazards =
        paragraphs(series.hazards().into_iter().chain(series.doubts()).map(|found| links.finding(found)));
    let printed = series.simulations().flat_map(|run| run.printed.lines()).take(MOST_PRINTED_LINES);
    let printed = Vec::from_iter(printed).join("\n");
    paragraphs([
        section("Hazards", hazards),
        paragraphs(series.sections().iter().map(|launches| self::launches(links, launches))),
        section("Output", if printed.is_empty() { printed } else { block(&printed) }),
    ])
}

fn launches(links: &mut Links, launches: &Section) -> String {
    let sources = links.sources;
    let lines = simulate::lines(sources, launches.runs.iter().copied());
    let rows = lines.into_iter().map(|((file, line, space, operation), cost)| {
        let span = sources.file(file).line_span(line).unwrap_or_default();
        let [requests, actual] = [cost.requests, cost.actual].map(words::number);
        let waste = simulate::waste(space, cost);
        [
            links.to(span),
            format!("{} {}", space.name(), operation.name()),
            requests,
            if waste.is_empty() { actual } else { format!("**{actual}** ({waste})") },
            simulate::ideal(space, cost) + if space == ir::Space::Local { " in registers" } else { "" },
        ]
    });
    let omissions =
        launches.omissions(sources).into_iter().map(|text| format!("not all was checked: {text}"));
    paragraphs([
        // Template arguments would make a heading of several lines.
        format!("## Counts on {}", launches.first.instance.target.arch),
        code(&launches.title()),
        paragraphs(launches.notes().iter().map(|note| sentence(note))),
        table(["Line", "Access", "Requests", "Actual", "Ideal"], &Vec::from_iter(rows)),
        bullets(launches.totals().iter().map(|total| prose(total))),
        paragraphs(omissions.map(|text| sentence(&text))),
    ])
}
