//! A picture of one request: a row of lanes, a row of banks, and a line from each lane to its bank.

use std::collections::BTreeSet;

use analysis::access::{Access, Cost, Operation};
use gpu::{Arch, WARP_SIZE};
use ide::LaneMap;
use lint::words;
use maud::{Markup, html};

const LEFT: u32 = 44;
const CELL: u32 = 16;
const LANES_TOP: u32 = 2;
const BANKS_TOP: u32 = 92;
const WIDTH: u32 = LEFT + CELL * WARP_SIZE as u32;

/// Lanes that are served apart cannot conflict, so only the worst group of them is drawn in colour.
struct Picture<'a> {
    arch: &'a Arch,
    access: &'a Access,
    cost: &'a Cost,
    map: LaneMap,
    group: std::ops::Range<usize>,
}

pub fn picture(caption: &str, arch: &Arch, access: &Access) -> Markup {
    let Some((map, cost)) = LaneMap::of(arch, access).zip(access.cost()) else { return html! {} };
    let first_active = map.banks.iter().position(Option::is_some);
    let size = map.group as usize;
    let start = gpu::lanes(map.colliding).next().or(first_active).unwrap_or(0) / size * size;
    let picture = Picture { arch, access, cost, map, group: start..start + size };

    let worst = &cost.worst;
    let (tone, verdict) = match worst.ways {
        0 | 1 => ("good", "no conflict".to_owned()),
        ways => ("error", format!("{ways}-way conflict")),
    };
    html! { figure {
        figcaption {
            b { (caption) ": " } span.toned.(tone) { (verdict) }
            span.muted {
                " · " (words::count(worst.actual.into(), "wavefront")) " for warp " (worst.warp)
                @if size < WARP_SIZE { ", " (size) " lanes at a time" }
            }
        }
        svg viewBox={ "0 0 " (WIDTH) " " (BANKS_TOP + 2 * CELL + 2) } role="img" aria-label={ "Lanes on banks: " (verdict) } {
            @for (name, top) in [("lane", LANES_TOP), ("bank", BANKS_TOP), ("passes", BANKS_TOP + CELL)] {
                text.axis x=(LEFT - 6) y=(baseline(top)) { (name) }
            }
            @for lane in 0..WARP_SIZE { (picture.lane(lane)) }
            @for bank in 0..arch.banks.count() { (picture.bank(bank)) }
        }
    } }
}

impl Picture<'_> {
    fn lane(&self, lane: usize) -> Markup {
        let (left, bank) = (LEFT + CELL * lane as u32, self.map.banks[lane]);
        let passes = bank.filter(|_| self.group.contains(&lane)).map_or(0, |bank| self.passes(bank));
        let thread = self.cost.shape.thread(self.cost.worst.warp * WARP_SIZE as u32 + lane as u32);
        html! { g.lane.(tone(passes)) {
            @if let Some((bank, offset)) = bank.zip(self.cost.worst.offsets[lane]) {
                @let (from, to) = (left + CELL / 2, LEFT + CELL * bank + CELL * self.banks_a_lane() / 2);
                @let middle = (LANES_TOP + CELL + BANKS_TOP) / 2;
                title { "thread " (words::index(thread)) ": byte " (offset) ", bank " (bank) }
                path d=(format!("M{from} {}C{from} {middle} {to} {middle} {to} {BANKS_TOP}", LANES_TOP + CELL)) {}
            }
            (cell(left, LANES_TOP, lane as u32))
        } }
    }

    fn bank(&self, bank: u32) -> Markup {
        let (left, passes) = (LEFT + CELL * bank, self.passes(bank));
        html! { g.bank.(tone(passes)) {
            (cell(left, BANKS_TOP, bank))
            @if passes > 0 { text.passes x=(left + CELL / 2) y=(baseline(BANKS_TOP + CELL)) { (passes) } }
        } }
    }

    fn banks_a_lane(&self) -> u32 {
        self.access.width.div_ceil(self.arch.banks.bank_bytes()).max(1)
    }

    /// How often a bank must serve the group: once for each row of it, or for each lane that takes turns.
    fn passes(&self, bank: u32) -> u32 {
        let first = bank - bank % self.banks_a_lane();
        let addresses = self.cost.worst.addresses();
        let lanes = self.group.clone().filter(|&lane| self.map.banks[lane] == Some(first));
        let rows: BTreeSet<u64> = lanes
            .clone()
            .filter_map(|lane| Some(addresses[lane]? / u64::from(self.arch.banks.period())))
            .collect();
        let takes_turns = self.access.operation == Operation::Atomic || self.arch.is_first_generation();
        (if takes_turns { lanes.count() } else { rows.len() } as u32).min(self.cost.worst.ways)
    }
}

fn tone(passes: u32) -> &'static str {
    match passes {
        0 => "idle",
        1 => "good",
        _ => "error",
    }
}

fn cell(left: u32, top: u32, number: u32) -> Markup {
    html! {
        rect x=(left + 1) y=(top) width=(CELL - 2) height=(CELL) rx="2" {}
        text x=(left + CELL / 2) y=(baseline(top)) { (number) }
    }
}

fn baseline(top: u32) -> u32 {
    top + CELL * 3 / 4 - 1
}
