//! One HTML page that needs no other file. Users' text enters only through `html!`, which escapes it.

mod banks;
mod details;
mod findings;
mod kernels;
mod listing;

use lint::{Level, words};
use maud::{DOCTYPE, Markup, PreEscaped, html};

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

pub fn page(run: &Run, details: &Details) -> String {
    let listing = Listing::new(run, details);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "cudalint report" }
                style { (PreEscaped(STYLES.concat())) }
            }
            body {
                header.top { div {
                    h1 { "cudalint report" }
                    nav { a href="#kernels" { "Kernels" } a href="#findings" { "Findings" } a href="#source" { "Source" } }
                    button #theme .control type="button" { "Light / dark" }
                } }
                main {
                    (tiles(run))
                    (notices(run))
                    (heading("kernels", "Kernels", search("kernels", "tbody tr")))
                    (kernels::table(run, details, &listing))
                    (heading("findings", "Findings", search("findings", ".finding")))
                    (findings::all(run, details, &listing))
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
    let tiles = [
        ("Errors", count(Level::Error), "error"),
        ("Warnings", count(Level::Warning), "warning"),
        ("Info", count(Level::Info), "info"),
        ("Files checked", run.files, ""),
        ("Kernels", run.kernels.len(), ""),
        ("Understood in part", in_part, "warning"),
    ];
    html! { dl.tiles {
        @for (name, count, tone) in tiles {
            div.card.(tone)[count > 0] { dt { (name) } dd { (words::number(count as u64)) } }
        }
    } }
}

fn notices(run: &Run) -> Markup {
    let notices = notice::all(run);
    html! { @if !notices.is_empty() {
        details.card.notices open[run.is_incomplete()] {
            summary { "What could not be checked " span.muted { "(" (notices.len()) ")" } }
            ul { @for notice in &notices { li {
                @if notice.level == Level::Error { span.chip.error { "error" } " " }
                @if let Some(span) = notice.span { span.muted { (inert(&place(run.sources, span))) } " " }
                (prose(&notice.message))
            } } }
        }
    } }
}

fn heading(id: &str, title: &str, beside: Markup) -> Markup {
    html! { div.heading id=(id) { h2 { (title) } (beside) } }
}

fn search(what: &str, selector: &str) -> Markup {
    let label = format!("Filter {what}");
    html! { input.control type="search" placeholder=(label) aria-label=(label) data-filters=(selector); }
}

/// A message, with what stands between backticks as code.
fn prose(text: &str) -> Markup {
    html! { @for (n, part) in inert(text).split('`').enumerate() {
        @if n % 2 == 1 { code { (part) } } @else { (part) }
    } }
}
