//! One HTML page that needs no other file.
//!
//! It opens on the kernels that are most worth work, which [`ranking`] puts in order, and goes on to the table
//! of all kernels, the findings and the source. Each finding has tags, and a count is a link that names some:
//! the page's script then shows only the findings that have them. Users' text enters only through `html!`,
//! which escapes it.

mod banks;
mod details;
mod findings;
mod kernels;
mod listing;
mod ranking;

use std::collections::BTreeSet;

use lint::{Level, words};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use source::Span;

pub use details::Details;

use super::terminal::inert;
use super::{Run, notice, place};
use listing::Listing;

/// The page can load nothing, whatever it holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

const STYLES: [&str; 4] = [
    include_str!("page.css"),
    include_str!("kernels.css"),
    include_str!("listing.css"),
    include_str!("findings.css"),
];

/// Each with the noun that counts it.
const LEVELS: [(Level, &str); 3] =
    [(Level::Error, "error"), (Level::Warning, "warning"), (Level::Info, "note")];

/// The run's findings are shown in their order.
pub fn page(project: &str, run: &Run, details: &Details) -> String {
    let (project, ranked) = (inert(project), ranking::kernels(run, details));
    let targets: BTreeSet<_> =
        details.kernels.iter().map(|it| (it.arch.rank(), it.arch.to_string())).collect();
    let listing = Listing::new(run, details);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (project) " · cudalint report" }
                style { (PreEscaped(STYLES.concat())) }
            }
            body {
                header.top { div {
                    h1 { (project) span.muted { " · cudalint report" @for (_, target) in &targets { " · " (target) } } }
                    nav {
                        a href="#kernels" data-only="" { "Kernels" }
                        (only("", "", html! { "Findings" }))
                        a href="#source" { "Source" }
                    }
                    button #theme .control type="button" { "Light / dark" }
                } }
                main {
                    (tiles(run))
                    @if run.is_incomplete() { (notices(run)) }
                    (heading("first", "Most worth work", html! { small.muted { "Errors and other faults first, and then by how much a fix is likely to gain" } }))
                    (kernels::leading(&ranked, &listing))
                    @if !run.is_incomplete() { (notices(run)) }
                    (filtered("kernels", "Kernels", "tbody tr", kernels::table(&ranked, &listing)))
                    (filtered("findings", "Findings", ".finding", findings::all(run, details, &ranked, &listing)))
                    (heading("source", "Source", listing::legend()))
                    (listing.files())
                }
                footer { "cudalint " (env!("CARGO_PKG_VERSION")) ". Every figure is worked out from the source, not measured on a GPU." }
                div #reason .card role="tooltip" hidden {}
                script type="module" { (PreEscaped(include_str!("page.js"))) }
            }
        }
    };
    page.into_string() + "\n"
}

fn tiles(run: &Run) -> Markup {
    let count = |level| run.diagnostics.iter().filter(|found| found.level == level).count();
    let in_part = run.partial_kernels().count();
    let tile = |name: &str, count: usize, tone: &str| {
        html! { span.card.(tone)[count > 0] { span { (name) } b { (words::number(count as u64)) } } }
    };
    html! { div.tiles {
        @for (name, level) in [("Errors", Level::Error), ("Warnings", Level::Warning), ("Info", Level::Info)] {
            (only(level.name(), level.name(), tile(name, count(level), level.name())))
        }
        a href="#source" { (tile("Files checked", run.files, "")) }
        a href="#kernels" data-only="" { (tile("Kernels", run.kernels.len(), "")) }
        a href="#kernels" data-only="in-part" data-label="understood in part" {
            (tile("Understood in part", in_part, "warning"))
        }
    } }
}

/// A link to the findings that have all these tags. The label says which those are.
fn only(tags: &str, label: &str, text: Markup) -> Markup {
    html! { a href="#findings" data-only=(tags) data-label=(label) { (text) } }
}

fn notices(run: &Run) -> Markup {
    let at = |span: Span| html! { @if !span.is_builtin() { span.muted { (inert(&place(run.sources, span))) } " " } };
    let single = |notice: notice::Notice| {
        html! {
            @if notice.level == Level::Error { span.chip.error { "error" } " " }
            @if let Some(span) = notice.span { (at(span)) }
            (prose(&notice.message))
        }
    };
    let group = |group: notice::Unchecked| {
        html! {
            @if let [(_, span)] = group.places[..] { (at(span)) (prose(&group.sentence())) } @else {
                (prose(&group.sentence()))
                ul { @for &(kernel, span) in &group.places { li {
                    (at(span)) @if let Some(name) = kernel { code { (inert(name)) } }
                } } }
            }
        }
    };
    let gaps = notice::by_reason(run).into_iter().map(group);
    let items =
        Vec::from_iter(notice::unread(run).map(single).chain(gaps).chain(notice::remarks(run).map(single)));
    html! { @if !items.is_empty() {
        details #notices .card.notices open[run.is_incomplete()] {
            summary { "What could not be checked " span.muted { "(" (words::count(items.len() as u64, "reason")) ")" } }
            ul { @for item in items { li { (item) } } }
        }
    } }
}

fn heading(id: &str, title: &str, beside: Markup) -> Markup {
    html! { div.heading id=(id) { h2 { (title) } (beside) } }
}

/// A list whose `items` a count or a search can narrow.
fn filtered(id: &str, title: &str, items: &str, list: Markup) -> Markup {
    let label = format!("Filter {id}");
    html! { section id=(id) data-items=(items) {
        div.heading { h2 { (title) } input.control type="search" placeholder=(label) aria-label=(label); }
        p.narrowed role="status" hidden { span {} " " button.control type="button" { "Show all" } }
        (list)
    } }
}

/// A message, with what stands between backticks as code.
fn prose(text: &str) -> Markup {
    html! { @for (n, part) in inert(text).split('`').enumerate() {
        @if n % 2 == 1 { code { (part) } } @else { (part) }
    } }
}
