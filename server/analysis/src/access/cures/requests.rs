//! The addresses of all requests to shared memory, warp by warp.

use std::ops::Range;

use gpu::banks::{Banks, Cost, Kind};
use ir::{Op, Space, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::Tile;
use crate::Subject;
use crate::access::shapes::{self, Scenario};
use crate::access::tally::Site;
use crate::access::{Accesses, Job, Object, Operation, Request};
use crate::lanes::{Budget, Choice, Event, Sampler, Trace, Visit, memory_operands};
use crate::storage::Storage;

/// Iterations that are alike on today's banks may differ under a swizzle, so loops run for longer.
const BUDGET: Budget = Budget { repeating_loop: 20_000, one_loop: 20_000, run: 120_000 };
/// The different requests that are kept of one source.
const MOST_REQUESTS: usize = 512;
/// The values that are tried for what is not known in an address, such as the stage of a ring.
const ROUNDS: [u32; 4] = [0, 1, 2, 32];

#[derive(Default)]
pub(super) struct Requests {
    pub sources: Vec<Source>,
    pub untried: Vec<Untried>,
    /// A run or one of its loops was left early.
    pub is_cut_short: bool,
    /// See [`written_widths`].
    written: FxHashMap<(Span, Operation), u32>,
    positions: FxHashMap<(Site, VariableId, Vec<Span>), usize>,
    seen: FxHashSet<(usize, Lanes)>,
}

/// One place's accesses to one array, through one chain of calls.
pub(super) struct Source {
    /// Its place in [`Requests::sources`].
    pub id: usize,
    pub site: Site,
    /// The bytes of each access as the source has it. Fewer than the site's if the compiler merged them.
    pub written_width: u32,
    pub calls: Vec<Span>,
    pub array: VariableId,
    /// Where the array starts in shared memory.
    base: i64,
    pub requests: Vec<Lanes>,
    /// It makes more requests than those.
    pub is_sampled: bool,
    /// The bytes of the array that it touches where all that is not known is zero.
    pub reach: Option<Range<i64>>,
}

/// One request. The offsets are from the start of the array, and 0 for a lane that is idle.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Lanes {
    pub offsets: [i64; 32],
    pub mask: u32,
}

/// An access whose lanes' addresses are not known.
#[derive(PartialEq)]
pub(super) struct Untried {
    pub span: Span,
    array: VariableId,
    /// Where it starts, if that is known.
    offset: Option<i64>,
    /// The hardware makes its addresses.
    pub is_bulk: bool,
}

impl Untried {
    pub fn may_touch(&self, tile: &Tile) -> bool {
        self.array == tile.array && self.offset.map_or(!self.is_bulk, |offset| tile.holds(offset))
    }
}

impl Lanes {
    pub fn active(&self) -> impl Iterator<Item = i64> + '_ {
        gpu::lanes(self.mask).map(|lane| self.offsets[lane])
    }

    pub fn first(&self) -> i64 {
        self.active().next().unwrap_or(0)
    }
}

impl Source {
    /// Atomics on one word wait for each other under any layout, so they count as stores do.
    pub fn cost(&self, banks: Banks, width: u32, offsets: &[i64; 32], mask: u32) -> Cost {
        let kind = match self.site.operation {
            Operation::Load => Kind::Load,
            Operation::Store | Operation::Atomic => Kind::Store,
            Operation::LoadMatrix | Operation::StoreMatrix => Kind::Matrix,
        };
        let addresses = &offsets.map(|offset| self.base.wrapping_add(offset) as u64);
        banks.cost(kind, gpu::Request { width, addresses, mask })
    }

    pub fn priced(&self, banks: Banks, lanes: &Lanes) -> Request {
        let cost = self.cost(banks, self.site.width, &lanes.offsets, lanes.mask);
        Request {
            warp: 0,
            offsets: std::array::from_fn(|lane| (lanes.mask >> lane & 1 == 1).then_some(lanes.offsets[lane])),
            base: self.base as u64,
            actual: cost.wavefronts,
            ideal: cost.wavefronts - cost.conflicts,
            ways: cost.degree,
        }
    }
}

impl Requests {
    /// Under each launch, or without one, under the shapes that the costs were counted for.
    pub fn of(subject: &Subject, storage: &Storage, accesses: &Accesses) -> Requests {
        let job = Job::new(subject, storage);
        let mut scenarios = shapes::scenarios(subject, &job.slice).known;
        if scenarios.is_empty() {
            for shape in accesses.accesses.iter().filter_map(|access| Some(access.cost()?.shape)) {
                let is_new = scenarios.iter().all(|known| known.shape != shape);
                scenarios.extend(is_new.then_some(Scenario { shape, launch: None }));
            }
        }
        let mut requests = Requests { written: written_widths(subject), ..Requests::default() };
        for scenario in scenarios {
            requests.add_trace(subject, job.trace(scenario, BUDGET, None));
        }
        requests
    }

    fn add_trace(&mut self, subject: &Subject, trace: Trace) {
        let Trace { mut algebra, events, reaches, is_finished, gaps, .. } = trace;
        self.is_cut_short |= !is_finished || !gaps.is_empty();
        let function = &subject.compiled.optimised;
        let (mut visited, mut counted) = (FxHashSet::default(), FxHashSet::<Value>::default());
        for visit in events.iter().filter_map(Event::visit).filter(|it| it.space == Some(Space::Shared)) {
            let Object::Variable(array) = visit.object else { continue };
            // A summary of iterations may stand for addresses that no iteration has.
            if visit.is_summary && counted.contains(&visit.inst)
                || !visited.insert((visit.inst, visit.start, visit.offset, visit.reach))
            {
                continue;
            }
            counted.extend((!visit.is_summary).then_some(visit.inst));
            let (inst, address) = (&function[visit.inst], algebra.add(visit.start, visit.offset));
            let width = memory_operands(function, visit.inst).first().and_then(|operand| operand.width);
            let Some(width @ 1..) = width.filter(|_| algebra.traits(address).scatter.is_none()) else {
                let is_bulk = width.is_none() && matches!(inst.op, Op::Intrinsic(..));
                let untried = Untried { span: inst.span, array, offset: visit.offset.as_number(), is_bulk };
                self.untried.extend((!self.untried.contains(&untried)).then_some(untried));
                continue;
            };
            let site = Site { span: inst.span, operation: visit.operation, space: Space::Shared, width };
            let choices = ROUNDS.map(|round| Choice { round, has_large_sizes: false });
            let base = Sampler::new(&algebra, choices[0], 0).first_lane(visit.start);
            let source = self.source(subject, visit, site, array, base);
            let choices = &choices[..if algebra.is_known(visit.offset) { 1 } else { choices.len() }];
            for warp in 0..algebra.threads().div_ceil(32) {
                let mask = reaches[visit.reach.index()].may.warp(warp);
                for &choice in choices.iter().filter(|_| mask != 0) {
                    let addresses = Sampler::new(&algebra, choice, warp).lanes(address);
                    let offset = |lane: usize| {
                        if mask >> lane & 1 == 1 { addresses[lane].wrapping_sub(base) } else { 0 }
                    };
                    self.add(source, Lanes { offsets: std::array::from_fn(offset), mask }, choice.round == 0);
                }
            }
        }
    }

    fn source(
        &mut self,
        subject: &Subject,
        visit: &Visit,
        site: Site,
        array: VariableId,
        base: i64,
    ) -> usize {
        let calls = subject.compiled.notes.sites_of(visit.inst);
        *self.positions.entry((site, array, calls.clone())).or_insert_with(|| {
            self.sources.push(Source {
                id: self.sources.len(),
                site,
                written_width: (self.written.get(&(site.span, site.operation)))
                    .map_or(site.width, |&it| it.min(site.width)),
                calls,
                array,
                base,
                requests: Vec::new(),
                is_sampled: false,
                reach: None,
            });
            self.sources.len() - 1
        })
    }

    fn add(&mut self, at: usize, lanes: Lanes, widens_reach: bool) {
        let source = &mut self.sources[at];
        let width = i64::from(source.site.width);
        let is_possible = |offset: i64| {
            (0..i64::from(i32::MAX)).contains(&offset) && source.base.wrapping_add(offset) % width == 0
        };
        if !lanes.active().all(is_possible) {
            return;
        }
        for offset in lanes.active().filter(|_| widens_reach) {
            let reach = source.reach.get_or_insert(offset..offset);
            *reach = reach.start.min(offset)..reach.end.max(offset + width);
        }
        if source.requests.len() == MOST_REQUESTS {
            source.is_sampled = source.is_sampled || !self.seen.contains(&(at, lanes));
        } else if self.seen.insert((at, lanes.clone())) {
            source.requests.push(lanes);
        }
    }
}

/// The widest access to shared memory at each place before any are merged. One that promises a vector's
/// alignment is a part of that vector under any layout, and so counts as that wide.
fn written_widths(subject: &Subject) -> FxHashMap<(Span, Operation), u32> {
    let (function, origins) = (&subject.compiled.expanded, &subject.compiled.expanded_origins);
    let mut widths = FxHashMap::default();
    function.walk(&function.body, &mut |value, inst| {
        for operand in memory_operands(function, value) {
            if origins.space(subject.program, operand.address) != Some(Space::Shared) {
                continue;
            }
            let width = match (&inst.op, operand.width) {
                (Op::Load { access, .. } | Op::Store { access, .. }, Some(width @ 1..)) => {
                    width.max(access.align)
                }
                _ => u32::MAX,
            };
            let widest = widths.entry((inst.span, operand.operation)).or_insert(width);
            *widest = width.max(*widest);
        }
    });
    widths
}
