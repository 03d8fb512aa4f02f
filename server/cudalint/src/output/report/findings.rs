//! Each finding with its causes, its picture and its fixes.

use std::collections::BTreeMap;

use ide::Fix;
use lint::{Diagnostic, Level};
use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};
use source::{File, Span};

use super::details::{Cure, Details};
use super::listing::{Listing, code};
use super::{banks, prose};
use crate::output::Run;

pub fn all(run: &Run, details: &Details, listing: &Listing) -> Markup {
    html! {
        @if run.diagnostics.is_empty() { p.card.empty { "No findings." } }
        @for (number, found) in (1..).zip(&run.diagnostics) {
            article.card.finding.(found.level.name()) id={ "finding-" (number) } {
                header {
                    span.chip { (found.level.name()) ": " (found.rule) }
                    h3 { (prose(&found.message)) }
                    (listing.link(found.span))
                }
                (excerpt(run, found, listing))
                @for note in &found.notes { p { b { "note" } " " (prose(note)) } }
                @for help in &found.help { p { b { "help" } " " (prose(help)) } }
                @if let Some(cure) = details.cure(found) {
                    (pictures(cure))
                    @for fix in &cure.fixes { (offer(run, fix)) }
                    @if cure.is_untried { p.muted { (prose("There may be a fix, which `cudalint check --diff` tries.")) } }
                }
            }
        }
    }
}

/// The lines of the finding and of its causes: those of its own file first, each in their order.
fn excerpt(run: &Run, found: &Diagnostic, listing: &Listing) -> Markup {
    let causes = found.related.iter().map(|cause| (cause.span, Level::Info, &cause.message));
    let mut lines: BTreeMap<_, Vec<(Span, Level, &String)>> = BTreeMap::new();
    for mark in [(found.span, found.level, &found.label)].into_iter().chain(causes) {
        let file = run.sources.file(mark.0.file);
        let order =
            (file.id != found.span.file, file.path.clone(), file.position(mark.0.start).line, file.id);
        lines.entry(order).or_default().push(mark);
    }
    html! { div.code { @for (&(is_elsewhere, _, line, file), marks) in &lines {
        @let underlined: Vec<_> = marks.iter().map(|&(span, level, _)| (span, level)).collect();
        div.line data-line=(line) { (listing.line(&run.sources.file(file), line, &underlined)) }
        @for (span, level, label) in marks.iter().filter(|(_, _, label)| !label.is_empty()) {
            div.remark.(level.name()) { (prose(label)) @if is_elsewhere { " (" (listing.link(*span)) ")" } }
        }
    } } }
}

fn pictures(cure: &Cure) -> Markup {
    html! { @if let Some((arch, access)) = &cure.conflict { div.pictures {
        (banks::picture("As written", arch, access))
        @if let Some(after) = cure.fixes.iter().find_map(|fix| fix.after.as_ref()) {
            (banks::picture("After the fix", arch, after))
        }
    } } }
}

fn offer(run: &Run, fix: &Fix) -> Markup {
    let (tone, safety) = if fix.is_safe() { ("good", "safe fix") } else { ("warning", "fix to review") };
    html! { div.fix {
        p { span.chip.(tone) { (safety) } " " (prose(&fix.title)) span.muted { " · " (prose(&fix.effect)) } }
        @if let Some(doubt) = &fix.doubt { p.muted { "It needs review, because " (prose(doubt)) "." } }
        @if let Some(edit) = fix.edits.first() { (difference(&run.sources.file(edit.span.file), fix)) }
    } }
}

fn difference(before: &File, fix: &Fix) -> Markup {
    let Some(after) = ide::apply_edits(&before.text, &fix.edits) else { return html! {} };
    let difference = TextDiff::from_lines(&before.text, &after);
    html! { div.code { @for change in difference.iter_all_changes() {
        @let text = code(change.value().trim_end());
        @match change.tag() {
            ChangeTag::Delete => div.line.taken.error data-line="−" { (text) },
            ChangeTag::Insert => div.line.added.good data-line="+" { (text) },
            ChangeTag::Equal => {},
        }
    } } }
}
