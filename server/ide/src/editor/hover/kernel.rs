//! Hover on a kernel's name: its budgets, its block shape, and what is not understood in it.

use std::collections::BTreeSet;

use lint::words;
use source::Span;

use super::{Card, Cursor, at_most, differences};
use crate::editor::glossary::gap_and_remedy;
use crate::editor::kernels::{Written, figures};
use crate::editor::markdown::{bullets, capitalised, code, paragraphs, prose};
use crate::editor::view::{Seen, place};

const MOST_GAPS: usize = 3;

/// In its definition or in a launch.
pub(super) fn is_named(kernel: &Written, cursor: Cursor) -> bool {
    let is_launched = |seen: &Seen| {
        let mut launches = seen.instance.kernel.iter().flat_map(|kernel| &kernel.launches);
        launches.any(|launch| seen.now(launch.span).contains(cursor.word))
    };
    kernel.span.contains(cursor.character)
        || (kernel.name.name == cursor.name() && kernel.instances.iter().any(is_launched))
}

pub(super) fn card(kernel: &Written, span: Span) -> Card {
    let mut instances = kernel.instances.clone();
    instances.sort_by_key(|seen| {
        let budget = seen.instance.facts.budget.as_ref();
        std::cmp::Reverse(budget.map(|budget| (budget.local_bytes, budget.least_shared_bytes())))
    });
    let shown = instances[0];
    let headline = format!(
        "**Kernel** {} on {} · {}",
        code(&kernel.name.name),
        shown.instance.target.arch,
        kernel.verdict()
    );
    let summaries = instances.iter().map(|&seen| (seen, figures(&[seen]).join(" · ")));
    let known = if kernel.gaps().next().is_some() { "What is known of it:" } else { "" };
    let details = vec![
        caveats(kernel),
        paragraphs([known.to_owned(), budget(shown)]),
        differences(summaries.collect()),
    ];
    Card { span, headline, details, ..Card::default() }
}

/// All that keeps its findings from being complete.
pub(in crate::editor) fn caveats(kernel: &Written) -> String {
    let generic = "Nothing instantiates it, so only what holds for every instance is reported. \
                   `// cudalint: instantiate(...)` above it names one.";
    paragraphs([gaps(kernel), left_out(kernel), if kernel.is_generic() { generic } else { "" }.to_owned()])
}

fn left_out(kernel: &Written) -> String {
    match kernel.left_out() as u64 {
        0 => String::new(),
        count => format!(
            "The work limit left out {}. The `allInstances` setting raises it, and `// cudalint: instantiate(...)` names one.",
            words::count(count, "more instance")
        ),
    }
}

pub(in crate::editor) fn budget(seen: Seen) -> String {
    let Some(budget) = &seen.instance.facts.budget else { return String::new() };
    let mut rows = seen.read(|cx| {
        let shape = budget.shape.map(|shape| ("shape", lint::describe_shape(cx, &shape)));
        lint::describe_budget(cx, budget).into_iter().chain(shape).collect::<Vec<_>>()
    });
    rows.sort_by_key(|&(heading, _)| heading == "parameters");
    bullets(
        rows.into_iter().map(|(heading, phrase)| format!("**{}:** {}", capitalised(heading), prose(&phrase))),
    )
}

fn gaps(kernel: &Written) -> String {
    let sources = &kernel.instances[0].analysis.analysed.sources;
    let mut seen = BTreeSet::new();
    // Each reason once, at its first place.
    let all = kernel.gaps().map(|gap| (gap.span, gap_and_remedy(&gap)));
    let reasons: Vec<String> = (all.filter(|(_, reason)| seen.insert(reason.clone())))
        .map(|(span, reason)| prose(&format!("{}: {reason}", place(sources, span, kernel.span.file))))
        .collect();
    if reasons.is_empty() {
        return String::new();
    }
    let headers = || kernel.instances[0].analysis.missing_headers();
    let missing =
        BTreeSet::from_iter(headers().filter_map(|problem| problem.missing_header().map(words::code)));
    let missing = words::some_of(&Vec::from_iter(missing), "other header");
    let library = headers().find_map(|problem| crate::project::how_to_get(problem.missing_header()?));
    let advice = match library {
        Some(how) => prose(how) + ".",
        None if missing.is_empty() => String::new(),
        None => prose(&format!("{missing} could not be found; the `include` setting says where to look.")),
    };
    paragraphs([
        "It may have faults that are not reported, because this is not understood:".to_owned(),
        bullets(at_most(MOST_GAPS, reasons)),
        advice,
    ])
}
