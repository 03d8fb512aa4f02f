//! What was checked, and what was not understood.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ide::ProblemKind;
use lint::{GapWords, Level, describe_gap, words};
use source::{Gap, Span};

use super::terminal::{self, BLUE, BOLD, inert, paint};
use super::{Format, Run, notice, place};

/// How many reasons, problems or examples are named before the rest are only counted.
const SHOWN: usize = 5;

/// `2 warnings in 1 file. 3 kernels: 2 understood fully, 1 in part.`
pub fn totals(run: &Run) -> String {
    let counted = [(Level::Error, "error"), (Level::Warning, "warning"), (Level::Info, "info finding")].map(
        |(level, noun)| {
            let count = run.diagnostics.iter().filter(|found| found.level == level).count();
            (count > 0).then(|| words::count(count as u64, noun))
        },
    );
    let counted: Vec<String> = counted.into_iter().flatten().collect();
    let findings = if counted.is_empty() { "No findings".to_owned() } else { words::list(&counted, "and") };
    let (all, in_part) = (run.kernels.len() as u64, run.partial_kernels().count() as u64);
    let kernels = match all {
        0 => "No kernel was found".to_owned(),
        _ => format!(
            "{}: {} understood fully, {in_part} in part",
            words::count(all, "kernel"),
            words::number(all - in_part)
        ),
    };
    let files = words::count(run.files as u64, "file");
    let warning = if run.is_incomplete() { " Errors kept some code from being checked." } else { "" };
    let skipped = match run.partial_files() as u64 {
        0 => String::new(),
        count => format!(" Some code in {} was not checked.", words::count(count, "file")),
    };
    format!("{} in {files}. {kernels}.{skipped}{warning}\n{}", paint(BOLD, &findings), left_out(run))
}

fn left_out(run: &Run) -> String {
    let templates = run.sampled_kernels().count() as u64;
    if templates == 0 {
        return String::new();
    }
    let (instances, templates) =
        (words::count(run.left_out(), "instance"), words::count(templates, "template"));
    format!("The work limit left out {instances} of {templates}; `--all-instances` raises it.\n")
}

pub fn partial_kernels(run: &Run) -> String {
    let mut text = String::new();
    let mut remedies = BTreeSet::new();
    let groups = notice::by_reason(run);
    for group in groups.iter().take(SHOWN) {
        let GapWords { message, remedy, .. } = &group.why;
        let note = format!("{}: {}: {message}", group.subject(), place(run.sources, group.places[0].1));
        text += &format!("{}: {}\n", paint(BLUE, "note"), inert(&note));
        if remedies.insert(remedy) {
            text += &format!("{}: {}\n", paint(BLUE, "help"), inert(remedy));
        }
    }
    if groups.len() > SHOWN {
        let more = words::count((groups.len() - SHOWN) as u64, "more reason");
        text += &format!("{}: and {more}, which `--statistics` counts\n", paint(BLUE, "note"));
    }
    text
}

/// Says on stderr what kept files, or parts of them, from being checked.
pub fn complain(run: &Run, format: Format) {
    run.errors.iter().for_each(|error| terminal::complain("error", error));
    let of_kind = |kind| run.problems.iter().filter(move |problem| problem.kind == kind);
    let located =
        |problem: &ide::Problem| format!("{}: {}", place(run.sources, problem.span), problem.message);
    of_kind(ProblemKind::Limit).for_each(|problem| terminal::complain("error", &located(problem)));
    if format != Format::Json {
        of_kind(ProblemKind::Syntax)
            .take(SHOWN)
            .for_each(|problem| terminal::complain("note", &located(problem)));
        let more = of_kind(ProblemKind::Syntax).count().saturating_sub(SHOWN) as u64;
        if more > 0 {
            let more = words::count(more, "more place");
            terminal::complain("note", &format!("{more} could not be read; `--format json` lists them"));
        }
        for note in notice::notes(run) {
            let at = note.span.map(|span| place(run.sources, span) + ": ").unwrap_or_default();
            terminal::complain("note", &(at + &note.message));
        }
    }
}

pub fn statistics(run: &Run) -> String {
    let mut text = String::new();
    let mut section = |title: &str, rows: String| {
        if !rows.is_empty() {
            text += &format!("{}\n{rows}\n", paint(BOLD, title));
        }
    };
    let rules = tally(run.diagnostics.iter().map(|found| (found.rule, ())));
    section("Findings", rules.iter().map(|(rule, all)| format!("{:6}  {rule}\n", all.len())).collect());
    section(
        "Kernels understood in part, by reason",
        reasons(run, run.kernels.iter().map(|kernel| &kernel.gaps[..])),
    );
    section(
        "Files with code that was not checked, by reason",
        reasons(run, run.gaps.chunk_by(|a, b| a.span.file == b.span.file)),
    );
    let sampled =
        run.sampled_kernels().map(|kernel| format!("{:6}  {}\n", kernel.left_out, inert(&kernel.name)));
    section("Template instances that were left out", sampled.collect());
    let missing =
        run.problems.iter().filter(|problem| matches!(problem.kind, ProblemKind::MissingInclude(_)));
    let missing = tally(missing.map(|problem| (problem.message.as_str(), ())));
    let rows =
        missing.iter().take(4 * SHOWN).map(|(message, all)| format!("{:6}  {}\n", all.len(), inert(message)));
    section("Headers that were skipped", rows.collect());
    text
}

/// Counts kernels or files, not places, so that one cause in a hot helper is not counted a hundred times.
fn reasons<'a>(run: &Run, owners: impl Iterator<Item = &'a [Gap]>) -> String {
    let all: Vec<(usize, Span, GapWords)> = (owners.enumerate())
        .flat_map(|(n, gaps)| gaps.iter().map(move |gap| (n, gap.span, describe_gap(gap))))
        .collect();
    let mut seen = BTreeSet::new();
    let once = all.iter().filter(|(n, _, words)| seen.insert((*n, words.category, &words.message)));
    let mut categories = tally(once.map(|gap| (gap.2.category, gap)));
    let kernels =
        |gaps: &[&(usize, Span, GapWords)]| gaps.iter().map(|(n, ..)| n).collect::<BTreeSet<_>>().len();
    categories.sort_by_cached_key(|(_, gaps)| Reverse(kernels(gaps)));
    let mut text = String::new();
    for (category, gaps) in categories {
        text += &format!("{:6}  {category}\n", kernels(&gaps));
        for (reason, spans) in
            tally(gaps.iter().map(|(_, span, words)| (words.message.as_str(), *span))).into_iter().take(SHOWN)
        {
            text += &format!(
                "{:12}  {}\n",
                spans.len(),
                inert(&format!("{reason} ({})", place(run.sources, spans[0])))
            );
        }
    }
    text
}

/// Groups values by their key, the largest group first.
fn tally<'a, T>(pairs: impl Iterator<Item = (&'a str, T)>) -> Vec<(&'a str, Vec<T>)> {
    let mut groups: BTreeMap<&str, Vec<T>> = BTreeMap::new();
    pairs.for_each(|(key, value)| groups.entry(key).or_default().push(value));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, values)| Reverse(values.len()));
    groups
}
