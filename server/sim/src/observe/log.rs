//! Keeps the first witness of each bug, and names the threads and the calls in it.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};

use ir::Queue;
use ir::fault::{Action, Cause, Fault, Misuse, Place, Step};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::Who;
use super::shadow::Conflict;
use crate::memory::Region;
use crate::{Hazard, HazardKind, Race, Touch, Unwatched};

/// What makes a hazard another one, beside its kind and its place.
#[derive(PartialEq, Eq, Hash)]
enum Detail {
    None,
    /// The other place, whether both are in one warp, and whether it is harmless.
    Race(Span, bool, bool),
    /// The other place, the calls that led to each end, and whether only a proxy fence is missing.
    PipelineRace(Span, [Vec<Span>; 2], bool),
    Misuse(Discriminant<Misuse>),
    OtherFault(Discriminant<Fault>),
}

/// What a wait is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaits {
    Phase(Place),
    Groups(Queue),
}

/// A place, with the number of the chain of calls that leads to it.
type Placed = (Span, u16);

#[derive(Default)]
pub struct Log {
    shape: [u32; 3],
    warps_per_block: u32,
    has_several_blocks: bool,
    /// Those of the batch.
    pub blocks: Box<[[u32; 3]]>,
    /// Each chain of calls: its innermost one, and the number of the rest. Number 0 is the empty one.
    trails: Vec<Placed>,
    trail_numbers: FxHashMap<Placed, u16>,
    pub found: Vec<Hazard>,
    keys: FxHashSet<(Discriminant<HazardKind>, Span, Detail)>,
    /// Races that need no second look.
    conflicts: FxHashSet<([Placed; 2], [bool; 3])>,
    /// The races that lack a wait, which their warp may yet come to.
    unawaited: Vec<(usize, u32, Awaits)>,
    pub unwatched: BTreeSet<Unwatched>,
}

impl Log {
    pub fn new(launch: &crate::Launch) -> Log {
        let has_several_blocks = gpu::volume(launch.grid) > 1;
        Log {
            shape: launch.block,
            warps_per_block: launch.warps_per_block(),
            has_several_blocks,
            ..Log::default()
        }
    }

    pub fn fork(&self, blocks: &[[u32; 3]]) -> Log {
        let &Log { shape, warps_per_block, has_several_blocks, .. } = self;
        Log { shape, warps_per_block, has_several_blocks, blocks: blocks.into(), ..Log::default() }
    }

    pub fn absorb(&mut self, fork: Log) {
        self.blocks = fork.blocks;
        self.unwatched.extend(fork.unwatched);
        fork.found.into_iter().for_each(|hazard| _ = self.add(hazard));
    }

    pub fn warps_per_block(&self) -> u32 {
        self.warps_per_block
    }

    pub fn thread_index(&self, thread: u32) -> [u32; 3] {
        gpu::unrank((thread % (self.warps_per_block * 32)).into(), self.shape)
    }

    fn block_index(&self, blocks: &[[u32; 3]], thread: u32) -> [u32; 3] {
        blocks[(thread / 32 / self.warps_per_block) as usize]
    }

    /// Past the last number, a call adds nothing to its chain.
    pub fn trail(&mut self, call: Span, rest: u16) -> u16 {
        let Ok(next) = u16::try_from(self.trails.len() + 1) else { return rest };
        *self.trail_numbers.entry((call, rest)).or_insert_with(|| {
            self.trails.push((call, rest));
            next
        })
    }

    pub fn step(&self, who: Who) -> Step {
        let link = |trail: u16| self.trails.get(usize::from(trail).wrapping_sub(1)).copied();
        let calls = std::iter::successors(link(who.trail), |&(_, rest)| link(rest)).map(|(call, _)| call);
        Step {
            span: who.span,
            calls: calls.filter(|&call| call != who.span).collect(),
            thread: self.thread_index(who.thread()),
            block: self.has_several_blocks.then(|| self.block_index(&self.blocks, who.thread())),
        }
    }

    /// Tells whether it is new.
    pub fn report(&mut self, span: Span, thread: u32, kind: HazardKind) -> bool {
        let (block, thread) = (self.block_index(&self.blocks, thread), self.thread_index(thread));
        self.add(Hazard { kind, span, thread, block })
    }

    fn add(&mut self, hazard: Hazard) -> bool {
        let detail = match &hazard.kind {
            HazardKind::Race(race) => Detail::Race(race.other_span, race.is_within_warp, race.is_benign),
            HazardKind::Fault(Fault::Race(race)) => Detail::PipelineRace(
                race.first.step.span,
                [&race.first, &race.second].map(|it| it.step.calls.clone()),
                race.cause == Cause::NoProxyFence,
            ),
            HazardKind::Fault(Fault::Misuse(misuse)) => Detail::Misuse(discriminant(&**misuse)),
            HazardKind::Fault(fault) => Detail::OtherFault(discriminant(fault)),
            _ => Detail::None,
        };
        let is_new = self.keys.insert((discriminant(&hazard.kind), hazard.span, detail));
        self.found.extend(is_new.then_some(hazard));
        is_new
    }

    /// For a race, `who` makes its second access.
    pub fn fault(&mut self, who: Who, fault: Fault) {
        let awaits = match &fault {
            Fault::Race(race) => match (&race.cause, race.first.action) {
                (&Cause::NoWait { barrier: Some(place) }, _) => Some(Awaits::Phase(place)),
                (Cause::NoWait { .. }, Action::Copy) => Some(Awaits::Groups(Queue::Copies)),
                (Cause::NoWait { .. }, Action::Product) => Some(Awaits::Groups(Queue::Wgmma)),
                (Cause::NoWait { .. }, _) => Some(Awaits::Groups(Queue::Bulk)),
                _ => None,
            },
            _ => None,
        };
        if self.report(who.span, who.thread(), HazardKind::Fault(fault)) {
            self.unawaited.extend(awaits.map(|awaits| (self.found.len() - 1, who.warp, awaits)));
        }
    }

    /// A race that lacked this wait has it after all, only too late.
    pub fn has_waited(&mut self, who: Who, awaits: Awaits) {
        while let Some(at) =
            self.unawaited.iter().position(|&(_, warp, lacks)| (warp, lacks) == (who.warp, awaits))
        {
            let (wait, (hazard, ..)) = (self.step(who), self.unawaited.swap_remove(at));
            if let HazardKind::Fault(Fault::Race(race)) = &mut self.found[hazard].kind {
                race.cause = Cause::LateWait { wait };
            }
        }
    }

    pub fn is_new(
        &mut self,
        Conflict { earlier, later, is_benign, lacks_proxy_fence, .. }: &Conflict,
    ) -> bool {
        let places = [earlier, later].map(|stamp| (stamp.span, stamp.trail));
        self.conflicts.insert((places, [earlier.warp == later.warp, *is_benign, *lacks_proxy_fence]))
    }

    /// `batch` is that of the earlier access, if it is another.
    #[cold]
    pub fn race(&mut self, region: &Region, conflict: &Conflict, batch: Option<&[[u32; 3]]>) {
        let &Conflict { pointer, later, earlier, is_benign, .. } = conflict;
        let race = Race {
            touch: Touch::new(region, pointer, 1, later.operation),
            other_span: earlier.span,
            other_thread: self.thread_index(earlier.who().thread()),
            other_block: self.block_index(batch.unwrap_or(&self.blocks), earlier.who().thread()),
            other_operation: earlier.operation,
            is_within_warp: batch.is_none() && earlier.warp == later.warp,
            is_asynchronous: !earlier.agent.is_thread(),
            is_benign,
        };
        self.report(later.span, later.who().thread(), HazardKind::Race(race));
    }
}
