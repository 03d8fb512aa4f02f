//! The page of a simulated run.

use std::sync::atomic::{AtomicBool, Ordering};

use ir::Space;
use lint::words;

use super::markdown::{block, code, paragraphs, prose, section, sentence, table};
use super::view::{Seen, place};
use super::{KernelName, Page, View};
use crate::simulate::{self, Request, Simulation};

const MOST_PRINTED_LINES: usize = 100;

impl View {
    /// Runs the kernel's first instance that the file launches, or else its first.
    pub fn simulate(&self, name: &KernelName, cancelled: &AtomicBool) -> Option<Page> {
        let instances = self.kernel(name)?.instances;
        let seen = *instances.iter().min_by_key(|seen| simulate::best_launch(seen.instance).is_none())?;
        let (launch, request) = (simulate::best_launch(seen.instance), Request::quick());
        let goes_on = |_, _| !cancelled.load(Ordering::Relaxed);
        let (summary, body) =
            match simulate::simulate(&seen.analysis.analysed, seen.instance, launch, &request, &goes_on) {
                Ok(run) => (self.outcome(seen, &run), self.details(seen, &run, &request)),
                Err(problem) => (format!("it cannot be run: {problem}"), String::new()),
            };
        let more = "`cudalint sim` takes other launches, arguments and data, and runs for longer.".to_owned();
        Some(Page {
            name: format!("simulation-{}", name.name),
            markdown: paragraphs([
                format!("# Simulation of {}", seen.label()),
                sentence(&summary),
                body,
                more,
            ]),
            summary: format!("{}: {summary}.", name.name),
        })
    }

    fn outcome(&self, seen: Seen, run: &Simulation) -> String {
        let blocks = format!(
            "{} of {}",
            words::number(run.blocks),
            words::count(sim::volume(run.setup.launch.grid), "block")
        );
        let ran = format!("ran {blocks} of `{}`, and {}", run.setup.brackets(), run.verdict());
        let Some((span, reason)) = &run.stop else {
            return run
                .gaps
                .iter()
                .fold(ran, |ran, gap| format!("{ran}; {}", lint::describe_gap(gap).message));
        };
        format!(
            "{ran}. It stopped early, at {}: {reason}",
            place(&seen.analysis.analysed.sources, *span, self.file.id)
        )
    }

    fn details(&self, seen: Seen, run: &Simulation, request: &Request) -> String {
        let sources = &seen.analysis.analysed.sources;
        let costs = run.costs.iter().map(|(site, cost)| {
            let unit = match site.space {
                Space::Shared => "wavefront",
                Space::Constant | Space::Param => "address",
                _ => "sector",
            };
            let actual = words::count(cost.actual, unit);
            let what = format!("{} {}", site.space.name(), site.operation.name());
            let where_it_is = place(sources, site.span, self.file.id);
            [
                prose(&format!("{} {what}, {where_it_is}", words::code(&sources.text(site.span)))),
                if cost.actual >= cost.ideal.max(1).saturating_mul(2) {
                    format!("**{actual}**")
                } else {
                    actual
                },
                words::number(cost.ideal),
            ]
        });
        let mut assumed: Vec<String> = run.setup.assumed.iter().map(|assumed| prose(assumed)).collect();
        assumed
            .extend(request.fill.iter().map(|fill| format!("{} in element `i` of each buffer", code(fill))));
        let printed: Vec<&str> = run.printed.lines().take(MOST_PRINTED_LINES).collect();
        paragraphs([
            format!("Assumed: {}.", words::list(&assumed, "and")),
            section("Hazards", self.listed(seen, &run.diagnostics)),
            section("Costs", table(["Access", "Cost", "Ideal"], &costs.collect::<Vec<_>>())),
            section("Output", if printed.is_empty() { String::new() } else { block(&printed.join("\n")) }),
        ])
    }
}
