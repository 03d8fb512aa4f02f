//! The kernels that are most worth work, and the table of all.

use std::collections::BTreeSet;

use gpu::occupancy::{Limiter, Occupancy};
use lint::rules::{bank_conflict, local_memory, uncoalesced_access};
use lint::{Level, Rule, words};
use maud::{Markup, html};

use super::listing::Listing;
use super::ranking::Ranked;
use super::{LEVELS, only, prose};
use crate::output::terminal::inert;

/// Of the kernels with faults, and of the wasteful ones. Neither kind can crowd out the other.
const MOST_LEADING: usize = 6;
const LEAST_WASTEFUL: usize = 3;

/// Each with what it means. All but the first hold numbers.
const COLUMNS: [(&str, &str); 10] = [
    ("Kernel", "One row for each instance and architecture"),
    ("Findings", "Errors, warnings and info, in the kernel and in what it calls"),
    ("Waste", "An estimate of the share of its memory work that its findings waste"),
    ("Bank conflict", "The worst that is certain"),
    (
        "Sectors",
        "The worst global access that is certain: the 32-byte sectors that it moves, over those that it needs",
    ),
    ("Local bytes", "The stack frame of each thread"),
    ("Shared bytes", "Static and dynamic, for each block"),
    ("Registers", "An estimate, for each thread"),
    ("Occupancy", "The share of a multiprocessor's warps that can be resident"),
    ("Block", "The block shape that the figures are for"),
];

/// The first kernels that have an error or a warning, each in its worst instance and with its reason.
pub fn leading(all: &[Ranked], listing: &Listing) -> Markup {
    let mut seen = BTreeSet::new();
    let is_new = |ranked: &&Ranked| seen.insert(ranked.kernel.span);
    let worthy: Vec<_> =
        all.iter().filter(|ranked| ranked.level() >= Level::Warning).filter(is_new).collect();
    let (faulty, wasteful): (Vec<&Ranked>, Vec<&Ranked>) =
        worthy.iter().partition(|ranked| ranked.has_fault());
    let room = LEAST_WASTEFUL.max(MOST_LEADING.saturating_sub(faulty.len()));
    let shown = Vec::from_iter(faulty.iter().take(MOST_LEADING).chain(wasteful.iter().take(room)));
    html! {
        @if worthy.is_empty() { p.card.empty { "No kernel has an error or a warning." } } @else { ol.card.leading {
            @for ranked in &shown { li.(ranked.level().name()) {
                header { (title(ranked)) span.counts { (counts(ranked, true)) } (place(ranked, listing)) }
                @for own in ranked.findings.iter().take(1) { p {
                    a href={ "#finding-" (own.number) } { (prose(&own.found.message)) }
                    @if let Some(impact) = own.impact { span.muted { " · by estimate, " (impact.words()) } }
                } }
            } }
        } }
        @if worthy.len() > shown.len() {
            p.more { a href="#kernels" { (words::count((worthy.len() - shown.len()) as u64, "more kernel")) } " with errors or warnings." }
        }
    }
}

pub fn table(all: &[Ranked], listing: &Listing) -> Markup {
    let has_targets = all.iter().any(|ranked| ranked.kernel.arch != all[0].kernel.arch);
    html! { div.card.kernels {
        @if all.is_empty() { p.empty { "No kernel was found." } } @else { table {
            thead { tr { @for (column, (name, meaning)) in COLUMNS.into_iter().enumerate() {
                th.number[column > 0] scope="col" title=(meaning) aria-sort=[(column == 1).then_some("descending")] {
                    button type="button" { (name) }
                }
            } } }
            tbody { @for ranked in all { (row(ranked, all.len() - ranked.number, has_targets, listing)) } }
        } }
    } }
}

fn title(ranked: &Ranked) -> Markup {
    let title = inert(&ranked.kernel.title);
    let name = title.split('<').next().unwrap_or_default();
    html! { code.title title=(title) { b { (name) } (&title[name.len()..]) } }
}

/// It is cut at its start where it does not fit.
fn place(ranked: &Ranked, listing: &Listing) -> Markup {
    html! { small.place { bdi { (listing.link(ranked.kernel.span)) } } }
}

/// A link to those of the kernel's findings that have this level or rule.
fn of_kind(ranked: &Ranked, kind: &str, text: Markup) -> Markup {
    only(
        &format!("kernel-{} {kind}", ranked.number),
        &format!("{kind} in {}", inert(&ranked.kernel.title)),
        text,
    )
}

fn counts(ranked: &Ranked, in_words: bool) -> Markup {
    html! { @for (level, noun) in LEVELS.into_iter().filter(|&(level, _)| ranked.count(level) > 0) {
        @let count = words::count(ranked.count(level) as u64, noun);
        (of_kind(ranked, level.name(), html! {
            span.chip.(level.name()) title=(count) { @if in_words { (count) } @else { (ranked.count(level)) } }
        }))
    } }
}

fn row(ranked: &Ranked, urgency: usize, has_targets: bool, listing: &Listing) -> Markup {
    let (kernel, budget) = (ranked.kernel, &ranked.kernel.budget);
    // The rows of a template's instances count as one kernel, as they do in the tiles.
    let name = kernel.title.split('<').next().unwrap_or_default();
    let identity = format!("{} {} {}", listing.tag(kernel.span.file), kernel.span.start, inert(name));
    // A figure stands out, and leads to its findings, only where a rule reports it.
    let reported = |rule: &Rule, text: String| {
        html! { @match ranked.findings.iter().find(|own| own.found.rule == rule.name) {
            Some(own) => (of_kind(ranked, rule.name, html! { span.toned.(own.level.name()) { (text) } })),
            None => (text),
        } }
    };
    html! { tr data-kernel=(identity) data-tags=[kernel.gap.as_ref().map(|_| "in-part")] {
        td.name data-key=(inert(&kernel.title)) {
            (title(ranked)) (place(ranked, listing))
            @if has_targets { small.muted { (kernel.arch) } }
            @if let Some(reason) = &kernel.gap {
                a href="#notices" { span.chip.warning title=(inert(reason)) { "understood in part" } }
            }
        }
        td.number.counts data-key=(urgency) {
            @if ranked.findings.is_empty() { span.muted { "0" } } @else { (counts(ranked, false)) }
        }
        @match ranked.impact() {
            Some(impact) => td.number data-key=((impact.share.likely() * 1e4).round()) {
                (only(&format!("kernel-{}", ranked.number), &inert(&kernel.title), html! { (impact.percent()) }))
            },
            None => td.number data-key="" {},
        }
        (figure(kernel.ways, u64::from, |ways| html! {
            @if ways > 1 { (reported(&bank_conflict::RULE, format!("{ways}-way"))) } @else { span.muted { "none" } }
        }))
        (figure(kernel.sectors, u64::from, |times| html! {
            @if times > 1 { (reported(&uncoalesced_access::RULE, format!("{times}×"))) } @else { span.muted { "1×" } }
        }))
        (figure(budget.local_bytes, u64::from, |bytes| reported(&local_memory::RULE, words::number(bytes))))
        (figure(budget.static_shared_bytes.map(|_| budget.least_shared_bytes()), u64::from, |bytes| html! {
            (words::number(bytes))
            @if budget.dynamic_shared_bytes.is_none() { small.muted { "+ dynamic" } }
        }))
        (figure(Some(budget.registers), u64::from, |registers| html! { "~" (registers) }))
        (figure(budget.occupancy, |occupancy| occupancy.percent.into(), |known| html! {
            @if budget.static_shared_bytes.and(budget.dynamic_shared_bytes).is_none() { span.muted { "≤ " } }
            (occupancy(known))
        }))
        (figure(budget.shape, |shape| shape.threads().into(), |shape| html! {
            (words::shape(shape.block))
            @if shape.is_assumed() { small.muted { "assumed" } }
        }))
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
