//! The table of kernels.

use gpu::occupancy::{Limiter, Occupancy};
use lint::words;
use maud::{Markup, html};

use super::details::{Details, Kernel};
use super::listing::Listing;
use crate::output::Run;
use crate::output::terminal::inert;

/// Each with whether it holds numbers, and with what it means.
const COLUMNS: [(&str, bool, &str); 10] = [
    ("Kernel", false, "One row for each instance and architecture"),
    ("Target", false, "The architecture"),
    ("Block", true, "The block shape that the figures are for"),
    ("Registers", true, "An estimate, for each thread"),
    ("Local bytes", true, "The stack frame of each thread"),
    ("Shared bytes", true, "Static and dynamic, for each block"),
    ("Occupancy", true, "The share of a multiprocessor's warps that can be resident"),
    ("Bank conflict", true, "The worst that is certain"),
    ("Findings", true, "In the kernel and in what it calls, over all its instances"),
    ("Understood", false, "In a kernel that is understood in part, findings may be missing"),
];

pub fn table(run: &Run, details: &Details, listing: &Listing) -> Markup {
    let mut kernels: Vec<&Kernel> = details.kernels.iter().collect();
    kernels.sort_by_cached_key(|kernel| (run.sources.file(kernel.span.file).path.clone(), kernel.span.start));
    html! { div.card.kernels {
        @if kernels.is_empty() { p.empty { "No kernel was found." } } @else { table {
            thead { tr { @for (name, is_number, meaning) in COLUMNS {
                th.number[is_number] scope="col" title=(meaning) { button type="button" { (name) } }
            } } }
            tbody { @for kernel in kernels { (row(run, kernel, listing)) } }
        } }
    } }
}

fn row(run: &Run, kernel: &Kernel, listing: &Listing) -> Markup {
    let is_reached =
        |found: &&lint::Diagnostic| kernel.extents.iter().any(|extent| extent.contains(found.span));
    let levels: Vec<_> = run.diagnostics.iter().filter(is_reached).map(|found| found.level).collect();
    let (title, budget) = (inert(&kernel.title), &kernel.budget);
    let name = title.split('<').next().unwrap_or_default();
    html! { tr {
        td.name data-key=(title) { code title=(title) { b { (name) } (&title[name.len()..]) } small { (listing.link(kernel.span)) } }
        td data-key=(kernel.arch) { (kernel.arch) }
        (figure(budget.shape, |shape| shape.threads().into(), |shape| html! {
            (words::shape(shape.block))
            @if shape.is_assumed() { small.muted { "assumed" } }
        }))
        (figure(Some(budget.registers), u64::from, |registers| html! { "~" (registers) }))
        (figure(budget.local_bytes, u64::from, |bytes| html! { span.local.toned[bytes > 0] { (words::number(bytes)) } }))
        (figure(budget.static_shared_bytes.map(|_| budget.least_shared_bytes()), u64::from, |bytes| html! {
            (words::number(bytes))
            @if budget.dynamic_shared_bytes.is_none() { small.muted { "+ dynamic" } }
        }))
        (figure(budget.occupancy, |occupancy| occupancy.percent.into(), |known| html! {
            @if budget.static_shared_bytes.and(budget.dynamic_shared_bytes).is_none() { span.muted { "≤ " } }
            (occupancy(known))
        }))
        (figure(kernel.ways, u64::from, |ways| html! {
            @if ways > 1 { span.toned.warning { (ways) "-way" } } @else { span.muted { "none" } }
        }))
        td.number data-key=(levels.len()) { @match levels.iter().max() {
            Some(level) => span.chip.(level.name()) { (levels.len()) },
            None => span.muted { "0" },
        } }
        @match &kernel.gap {
            Some(reason) => td data-key="in part" { span.chip.warning title=(inert(reason)) { "in part" } },
            None => td data-key="fully" { span.chip.good { "fully" } },
        }
    } }
}

/// A cell that sorts by `key`.
fn figure<T: Copy>(value: Option<T>, key: impl Fn(T) -> u64, show: impl Fn(T) -> Markup) -> Markup {
    html! { @match value {
        Some(value) => td.number data-key=(key(value)) { (show(value)) },
        None => td.number.muted data-key="" { "unknown" },
    } }
}

fn occupancy(occupancy: Occupancy) -> Markup {
    let limiter = match occupancy.limiter {
        Limiter::Warps => "warps",
        Limiter::Blocks => "the number of blocks",
        Limiter::SharedMemory => "shared memory",
        Limiter::Registers => "registers",
    };
    let blocks = words::count(occupancy.blocks.into(), "block");
    html! { span title={ (blocks) " on a multiprocessor, limited by " (limiter) } {
        (occupancy.percent) "%" span.meter style={ "--share:" (occupancy.percent) "%" } {}
    } }
}
