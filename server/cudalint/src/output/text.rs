//! A finding as rustc would show it, and on one line.

use annotate_snippets::{AnnotationKind, Group, Level as Heading, Renderer, Snippet};
use lint::{Diagnostic, Level};
use source::{FileId, Sources, Span};

use super::terminal::{BLUE, BOLD, RED, YELLOW, inert, paint};
use super::{place, shown};

const WIDTH: usize = 100;
const MARGIN: usize = "   = note: ".len();

pub fn concise(sources: &Sources, found: &Diagnostic) -> String {
    let style = match found.level {
        Level::Error => RED,
        Level::Warning => YELLOW,
        Level::Info | Level::Off => BLUE,
    };
    let kind = format!("{}[{}]", found.level.name(), found.rule);
    format!(
        "{}: {}: {}\n",
        paint(BOLD, &place(sources, found.span)),
        paint(style, &kind),
        inert(&found.message)
    )
}

pub fn full(sources: &Sources, found: &Diagnostic) -> String {
    let heading = match found.level {
        Level::Error => Heading::ERROR,
        Level::Warning => Heading::WARNING,
        Level::Info | Level::Off => Heading::INFO,
    };
    let causes =
        found.related.iter().map(|related| (AnnotationKind::Context, related.span, &related.message));
    let marks: Vec<_> =
        std::iter::once((AnnotationKind::Primary, found.span, &found.label)).chain(causes).collect();
    let mut ids: Vec<FileId> = Vec::new();
    for (_, span, _) in &marks {
        ids.extend((!ids.contains(&span.file)).then_some(span.file));
    }
    let files: Vec<_> = ids.into_iter().map(|id| sources.file(id)).collect();

    let mut group = Group::with_title(heading.primary_title(inert(&found.message)).id(found.rule));
    for file in &files {
        let here = || marks.iter().filter(|(_, span, _)| span.file == file.id);
        let underlines = here().map(|(kind, span, label)| {
            let span = first_line(file, *span);
            kind.span(span.range()).label((!label.is_empty()).then(|| inert(label)))
        });
        group = group.element(
            Snippet::source(without_c1_controls(&file.text))
                .path(inert(&shown(&file.path)))
                .annotations(underlines),
        );
    }
    let notes = found.notes.iter().map(|note| Heading::NOTE.message(wrapped(note, MARGIN, 0)));
    let help = found.help.iter().map(|help| Heading::HELP.message(wrapped(help, MARGIN, 0)));
    Renderer::styled().term_width(160).render(&[group.elements(notes.chain(help))]) + "\n\n"
}

/// The renderer replaces the other controls itself. `¿` has as many bytes, so no span moves.
fn without_c1_controls(text: &str) -> String {
    text.replace(|c| matches!(c, '\u{80}'..='\u{9f}'), "¿")
}

/// An underline that ran over several lines would bury the others.
fn first_line(file: &source::File, span: Span) -> Span {
    let start = file.clamp(span.start);
    let text = file.slice(Span { start, end: file.clamp(span.end), ..span });
    Span { start, end: start + text.lines().next().unwrap_or("").trim_end().len() as u32, ..span }
}

/// Text that will start at column `margin`, with its later lines after `indent` spaces.
pub fn wrapped(text: &str, margin: usize, indent: usize) -> String {
    let options = textwrap::Options::new(WIDTH - margin).break_words(false);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&inert(text), options).join(&format!("\n{:indent$}", ""))
}
