//! The source, with each variable in the colour of its storage.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use analysis::storage::Place;
use lint::{Diagnostic, Level, words};
use maud::{Markup, html};
use source::{File, FileId, Span};

use super::details::{Details, Variable};
use super::{only, prose};
use crate::output::terminal::inert;
use crate::output::{Run, shown};

/// In a longer report the files start folded.
const OPEN_FILES: usize = 3;

pub struct Listing<'a> {
    run: &'a Run<'a>,
    details: &'a Details,
    /// Those with something to show, by path.
    files: Vec<Arc<File>>,
    /// Each file's number in the page's ids. Unlike a `FileId`, it is the same in every run.
    numbers: BTreeMap<FileId, usize>,
}

impl<'a> Listing<'a> {
    pub fn new(run: &'a Run, details: &'a Details) -> Listing<'a> {
        let places = || run.diagnostics.iter().flat_map(Diagnostic::places);
        let causes = places().flat_map(|found| found.related.iter().map(|cause| cause.span));
        let spans = (places().map(|found| found.span).chain(causes))
            .chain(details.kernels.iter().map(|kernel| kernel.span))
            .chain(details.variables.keys().copied());
        let ids: BTreeSet<FileId> = spans.map(|span| span.file).collect();
        let mut files: Vec<_> = ids.into_iter().map(|id| run.sources.file(id)).collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let numbers = files.iter().map(|file| file.id).zip(1..).collect();
        Listing { run, details, files, numbers }
    }

    /// `a.cu:9`, leading to that line.
    pub fn link(&self, span: Span) -> Markup {
        let file = self.run.sources.file(span.file);
        let line = file.position(span.start).line;
        html! { a href={ "#" (self.line_id(&file, line)) } { (inert(&shown(&file.path))) ":" (line) } }
    }

    pub fn has(&self, file: FileId) -> bool {
        self.numbers.contains_key(&file)
    }

    /// That of the findings in a file.
    pub fn tag(&self, file: FileId) -> String {
        format!("file-{}", self.numbers.get(&file).unwrap_or(&0))
    }

    /// Those with findings first.
    pub fn files(&self) -> Markup {
        let places = self.run.diagnostics.iter().flat_map(Diagnostic::places);
        let marked: BTreeSet<FileId> = places.map(|found| found.span.file).collect();
        let mut files = Vec::from_iter(&self.files);
        files.sort_by_key(|file| !marked.contains(&file.id));
        html! {
            @for file in files { (self.file(file)) }
            @for file in &self.files {
                @let whole = Span::new(file.id, 0, u32::MAX);
                @for (&span, variable) in within(&self.details.variables, whole) { (self.reason(span, variable)) }
            }
        }
    }

    fn file(&self, file: &File) -> Markup {
        let mut findings: BTreeMap<u32, Vec<(usize, &Diagnostic)>> = BTreeMap::new();
        let numbered = (1..).zip(&self.run.diagnostics);
        let places = numbered.flat_map(|(number, whole)| whole.places().map(move |found| (number, found)));
        for (number, found) in places.filter(|(_, found)| found.span.file == file.id) {
            findings.entry(file.position(found.span.start).line).or_default().push((number, found));
        }
        let count = BTreeSet::from_iter(findings.values().flatten().map(|(number, _)| number)).len();
        let path = inert(&shown(&file.path));
        html! { details.card.file open[self.files.len() <= OPEN_FILES] {
            summary {
                code { (path) }
                @if count > 0 {
                    span.muted { " · " (only(&self.tag(file.id), &path, html! { (words::count(count as u64, "finding")) })) }
                }
            }
            div.code { @for line in 1..=file.text.lines().count() as u32 {
                @let here = findings.get(&line).map_or(&[][..], Vec::as_slice);
                @let marks: Vec<_> = here.iter().map(|(_, found)| (found.span, found.level)).collect();
                div.line id=(self.line_id(file, line)) data-line=(line) { (self.line(file, line, &marks)) (self.labels(file, line)) }
                @for (number, found) in here {
                    div.remark.(found.level.name()) { a href={ "#finding-" (number) } { (prose(&found.message)) } }
                }
            } }
        } }
    }

    /// One line's text, with `marks` underlined.
    pub fn line(&self, file: &File, line: u32, marks: &[(Span, Level)]) -> Markup {
        let whole = file.line_span(line).unwrap_or_default();
        let names: BTreeMap<Span, Span> =
            within(&self.details.uses, whole).map(|(&at, &of)| (at, of)).collect();
        let edges = names.keys().chain(marks.iter().map(|(span, _)| span)).chain([&whole]);
        let cuts: BTreeSet<u32> = edges
            .flat_map(|span| [span.start, span.end])
            .map(|at| at.clamp(whole.start, whole.end))
            .collect();
        let pieces = cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| Span { start, end, ..whole });
        html! { @for piece in pieces {
            @let text = self.name(file, piece, names.get(&piece).copied());
            @match marks.iter().filter(|(span, _)| span.contains(piece)).map(|(_, level)| level).max() {
                Some(level) => mark.(level.name()) { (text) },
                None => (text),
            }
        } }
    }

    fn name(&self, file: &File, piece: Span, declaration: Option<Span>) -> Markup {
        let text = code(file.slice(piece));
        html! { @match declaration.and_then(|span| self.details.variables.get_key_value(&span)) {
            Some((&span, variable)) => {
                var.(variable.place.name()) data-of=(self.variable_id(span)) tabindex=[(span == piece).then_some(0)] { (text) }
            },
            None => (text),
        } }
    }

    /// Says in words where a line's variables take memory, so that colour is not the only sign.
    fn labels(&self, file: &File, line: u32) -> Markup {
        let declared = within(&self.details.variables, file.line_span(line).unwrap_or_default());
        let notable =
            declared.filter(|(_, variable)| !matches!(variable.place, Place::Register | Place::Param));
        html! { @for (&span, variable) in notable {
            span.chip.(variable.place.name()) {
                (inert(file.slice(span))) ": " (variable.place.name())
                @if let Some(bytes) = variable.bytes.filter(|&bytes| bytes > 0 && variable.place != Place::Removed) {
                    ", " (words::bytes(bytes))
                }
            }
        } }
    }

    fn reason(&self, span: Span, variable: &Variable) -> Markup {
        html! { template id={ "why-" (self.variable_id(span)) } {
            span.chip.(variable.place.name()) { (variable.place.name()) } " " (prose(&variable.reason))
            @if variable.varies { div.muted { "In " (prose(&variable.instance)) "; other instances differ." } }
        } }
    }

    fn line_id(&self, file: &File, line: u32) -> String {
        format!("{}-{line}", self.tag(file.id))
    }

    fn variable_id(&self, span: Span) -> String {
        format!("{}-{}", self.numbers.get(&span.file).unwrap_or(&0), span.start)
    }
}

pub fn legend() -> Markup {
    use Place::*;
    html! { div.legend { @for place in [Register, Local, Shared, Global, Constant, Param, Removed, Unknown] {
        span.chip.(place.name()) { (place.name()) }
    } } }
}

/// Source text with its tabs, but with no character that would hide or reorder others.
pub fn code(text: &str) -> String {
    text.split('\t').map(inert).collect::<Vec<_>>().join("\t")
}

fn within<T>(map: &BTreeMap<Span, T>, line: Span) -> impl Iterator<Item = (&Span, &T)> {
    map.range(Span { end: line.start, ..line }..Span { start: line.end, ..line })
}
