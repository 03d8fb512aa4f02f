//! What the reader of a CI format must know besides the findings, or "none" would read as "clean".

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ide::ProblemKind;
use lint::{GapWords, Level, describe_gap, words};
use source::{Gap, Span};

use super::Run;

pub struct Notice {
    /// An error where a file was not checked, or not all of it.
    pub level: Level,
    pub message: String,
    pub span: Option<Span>,
}

/// The kernels, or else the stretches of other code, that were left unchecked for one reason.
pub struct Unchecked<'a> {
    pub why: GapWords,
    /// Each with the name of its kernel, if it is in one. At least one.
    pub places: Vec<(Option<&'a str>, Span)>,
}

/// For formats that put each at its own line.
pub fn all(run: &Run) -> Vec<Notice> {
    let partial = gaps(run).map(|(kernel, gap)| {
        let one = Unchecked { why: describe_gap(gap), places: vec![(kernel, gap.span)] };
        Notice { level: Level::Info, message: one.sentence(), span: written(gap.span) }
    });
    unread(run).chain(partial).chain(remarks(run)).collect()
}

/// The files and the places that could not be read.
pub fn unread(run: &Run) -> impl Iterator<Item = Notice> {
    let errors =
        run.errors.iter().map(|error| Notice { level: Level::Error, message: error.clone(), span: None });
    let problems = run.problems.iter().filter_map(|problem| {
        let level = match problem.kind {
            ProblemKind::Limit => Level::Error,
            ProblemKind::Syntax => Level::Info,
            // Normal with no toolkit. Where it matters, a kernel is understood in part.
            ProblemKind::MissingInclude(_) => return None,
        };
        Some(Notice { level, message: problem.message.clone(), span: written(problem.span) })
    });
    errors.chain(problems)
}

/// What was left out and counts against no kernel.
pub fn remarks(run: &Run) -> impl Iterator<Item = Notice> {
    let sampled = run.sampled_kernels().map(|kernel| {
        let (name, all) = (&kernel.name, kernel.instances + kernel.left_out);
        let message = format!(
            "`{name}` was analysed in {} of its {all} instances; `--all-instances` raises the limit",
            kernel.instances
        );
        Notice { level: Level::Info, message, span: written(kernel.span) }
    });
    sampled.chain(notes(run))
}

/// One for each sort of note, at the first of that sort.
pub fn notes(run: &Run) -> Vec<Notice> {
    let mut by_remedy: BTreeMap<String, (String, Span, u64)> = BTreeMap::new();
    for note in &run.notes {
        let GapWords { message, remedy, .. } = describe_gap(note);
        by_remedy.entry(remedy).and_modify(|first| first.2 += 1).or_insert((message, note.span, 0));
    }
    let notice = |(remedy, (message, span, more))| {
        let more =
            if more > 0 { format!(" (and {more} more, which `--format json` lists)") } else { String::new() };
        Notice { level: Level::Info, message: format!("{message}{more}; {remedy}"), span: Some(span) }
    };
    by_remedy.into_iter().map(notice).chain(missing_libraries(run)).collect()
}

/// One for each library, at the first of its headers that is missing.
fn missing_libraries(run: &Run) -> impl Iterator<Item = Notice> {
    let mut first: BTreeMap<&str, Span> = BTreeMap::new();
    for problem in &run.problems {
        if let Some(message) = problem.missing_header().and_then(ide::project::how_to_get) {
            first.entry(message).or_insert(problem.span);
        }
    }
    first.into_iter().map(|(message, span)| Notice {
        level: Level::Info,
        message: message.into(),
        span: written(span),
    })
}

/// Each gap of a file, and the first of each kernel with that kernel's name.
fn gaps<'a>(run: &'a Run) -> impl Iterator<Item = (Option<&'a str>, &'a Gap)> {
    let of_kernels =
        run.kernels.iter().filter_map(|kernel| Some((Some(&*kernel.name), kernel.gaps.first()?)));
    run.gaps.iter().map(|gap| (None, gap)).chain(of_kernels)
}

/// For a reader: one missing header often costs many kernels, and should be said once. The commonest reason
/// comes first.
pub fn by_reason<'a>(run: &'a Run) -> Vec<Unchecked<'a>> {
    let mut groups = BTreeMap::new();
    for (kernel, gap) in gaps(run) {
        let why = describe_gap(gap);
        let group = groups.entry((kernel.is_some(), why.message.clone()));
        group.or_insert(Unchecked { why, places: Vec::new() }).places.push((kernel, gap.span));
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| (Reverse(group.places.len()), group.places[0].1));
    groups
}

impl Unchecked<'_> {
    /// `` `scan` and 3 more kernels were understood in part ``
    pub fn subject(&self) -> String {
        match (self.places[0].0, self.places.len() as u64) {
            (Some(name), 1) => format!("`{name}` was understood in part"),
            (Some(name), all) => {
                format!("`{name}` and {} were understood in part", words::count(all - 1, "more kernel"))
            }
            (None, 1) => "some code was not checked".to_owned(),
            (None, all) => format!("code at {} was not checked", words::count(all, "place")),
        }
    }

    pub fn sentence(&self) -> String {
        format!("{}: {}; {}", self.subject(), self.why.message, self.why.remedy)
    }
}

/// A mistake in a `-D` option has no place in a file.
fn written(span: Span) -> Option<Span> {
    (!span.is_builtin()).then_some(span)
}
