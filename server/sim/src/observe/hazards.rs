//! Judges a run of the code as it is written, and keeps the first witness of each bug.

use std::mem::{Discriminant, discriminant};

use ir::{Space, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::races::{Conflict, GridRaces, Races};
use super::unwritten::Unwritten;
use super::{Events, Missed, Observer, Operation, Overrun, Reach, Request};
use crate::memory::{self, Object, Region};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    pub span: Span,
    pub thread: [u32; 3],
    pub block: [u32; 3],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HazardKind {
    Race(Race),
    /// Outside an object of `size` bytes.
    OutOfBounds {
        touch: Touch,
        size: u64,
    },
    /// A subscript outside an inner array, such as a row.
    RowOverrun {
        object: Object,
        index: i64,
        length: u64,
    },
    Misaligned {
        touch: Touch,
        align: u32,
    },
    /// A read of shared or local memory that nothing has written.
    Unwritten(Touch),
    /// `waits_at` is the barrier that `absent` is at instead; None if it ran off the kernel's end.
    DivergentBarrier {
        absent: [u32; 3],
        waits_at: Option<Span>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    pub object: Object,
    pub space: Space,
    pub offset: i64,
    pub width: u32,
    pub operation: Operation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Race {
    /// The first byte that both reach.
    pub touch: Touch,
    pub other_span: Span,
    pub other_thread: [u32; 3],
    pub other_block: [u32; 3],
    pub other_operation: Operation,
    pub is_within_warp: bool,
    /// Two stores of one value, or a read that peeks at what an atomic updates.
    pub is_benign: bool,
}

/// What makes a hazard another one: its kind and place, and for a race the other place and its sort.
type Key = (Discriminant<HazardKind>, Span, Option<(Span, bool, bool)>);

#[derive(Default)]
pub struct Hazards {
    log: Log,
    races: Races,
    grid: GridRaces,
    unwritten: Unwritten,
    /// The global objects that the block has reached, by their index.
    regions: FxHashMap<usize, Region>,
}

#[derive(Default)]
struct Log {
    shape: [u32; 3],
    block: [u32; 3],
    found: Vec<Hazard>,
    keys: FxHashSet<Key>,
}

impl Hazards {
    /// For blocks of this shape.
    pub fn new(shape: [u32; 3]) -> Hazards {
        Hazards { log: Log { shape, ..Log::default() }, ..Hazards::default() }
    }

    /// In the order in which they first happened.
    pub fn found(&self) -> &[Hazard] {
        &self.log.found
    }
}

impl Log {
    fn thread(&self, rank: u32) -> [u32; 3] {
        gpu::unrank(rank.into(), self.shape)
    }

    fn report(&mut self, span: Span, thread: u32, kind: HazardKind) {
        self.add(Hazard { kind, span, thread: self.thread(thread), block: self.block });
    }

    fn add(&mut self, hazard: Hazard) {
        let race = match &hazard.kind {
            HazardKind::Race(race) => Some((race.other_span, race.is_within_warp, race.is_benign)),
            _ => None,
        };
        if self.keys.insert((discriminant(&hazard.kind), hazard.span, race)) {
            self.found.push(hazard);
        }
    }

    #[cold]
    fn race(&mut self, region: &Region, Conflict { pointer, later, earlier, block, is_benign }: Conflict) {
        let race = Race {
            touch: touch(region, pointer, 1, later.operation),
            other_span: earlier.span,
            other_thread: self.thread(earlier.thread.into()),
            other_block: block.unwrap_or(self.block),
            other_operation: earlier.operation,
            is_within_warp: block.is_none() && earlier.thread / 32 == later.thread / 32,
            is_benign,
        };
        self.report(later.span, later.thread.into(), HazardKind::Race(race));
    }
}

fn touch(region: &Region, pointer: u64, width: u32, operation: Operation) -> Touch {
    let offset = memory::address_of(pointer).wrapping_sub(region.start) as i64;
    Touch { object: region.object, space: region.space, offset, width, operation }
}

impl Events for Hazards {
    fn access(&mut self, request: &Request, reaches: &[Reach]) {
        let &Request { span, pointers, .. } = request;
        // No instruction needs more.
        let align = request.align.clamp(1, 16);
        for reach in reaches {
            let region = &reach.region;
            let touch = |lane: usize| touch(region, pointers[lane], request.width, request.operation);
            let mut report = |lane: usize, kind| self.log.report(span, request.warp * 32 + lane as u32, kind);
            if let Some(lane) = gpu::lanes(reach.outside).next() {
                report(lane, HazardKind::OutOfBounds { touch: touch(lane), size: region.size });
            }
            if let Some(lane) =
                gpu::lanes(reach.inside).find(|&lane| pointers[lane] & u64::from(align - 1) != 0)
            {
                report(lane, HazardKind::Misaligned { touch: touch(lane), align });
            }
            if let Some(lane) = self.unwritten.access(request, reach) {
                report(lane, HazardKind::Unwritten(touch(lane)));
            }
            self.regions.extend((region.space == Space::Global).then_some((reach.index, *region)));
            self.races.access(request, reach, |conflict| self.log.race(region, conflict));
        }
    }

    fn fresh_local(&mut self, warp: u32, index: usize) {
        self.unwritten.forget(warp, index);
    }

    fn unwritten_scalar(&mut self, span: Span, thread: u32, variable: VariableId, width: u32) {
        let touch = Touch {
            object: Object::Variable(variable),
            space: Space::Local,
            offset: 0,
            width,
            operation: Operation::Load,
        };
        self.log.report(span, thread, HazardKind::Unwritten(touch));
    }

    fn overrun(&mut self, Overrun { span, thread, object, index, length }: Overrun) {
        self.log.report(span, thread, HazardKind::RowOverrun { object, index, length });
    }

    fn barrier(&mut self) {
        self.races.barrier();
    }

    fn missed_barrier(&mut self, Missed { span, present, absent, waits_at }: Missed) {
        self.log.report(
            span,
            present,
            HazardKind::DivergentBarrier { absent: self.log.thread(absent), waits_at },
        );
    }

    fn warp_barrier(&mut self, warp: u32, mask: u32) {
        self.races.warp_barrier(warp, mask);
    }

    fn fence(&mut self) {
        self.races.fence();
    }

    fn minds_division_by_zero(&self) -> bool {
        true
    }
}

impl Observer for Hazards {
    fn fork(&self, block: [u32; 3]) -> Hazards {
        let mut fork = Hazards::new(self.log.shape);
        fork.log.block = block;
        fork
    }

    fn absorb(&mut self, fork: Hazards) {
        self.log.block = fork.log.block;
        fork.log.found.into_iter().for_each(|hazard| self.log.add(hazard));
        self.grid.absorb(fork.log.block, fork.races, |conflict| {
            if let Some(region) = fork.regions.get(&memory::index_of(conflict.pointer)) {
                self.log.race(region, conflict);
            }
        });
    }
}
