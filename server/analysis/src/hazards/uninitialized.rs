//! Reads of shared memory that no thread has written.

use ir::{Atomic, Op, Space, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Gap, Span};

use super::scene::{Region, Scene, known_offsets, region, shared_variable, touch};
use super::{Hazard, HazardKind};
use crate::access::Operation;
use crate::lanes::{Algebra, Event, Threads, Visit};

/// More than any block has.
const MAX_BYTES: usize = 256 << 10;

/// What may have been written of one region.
#[derive(Default)]
struct Written {
    bytes: Vec<bool>,
    /// Some write went to a place that is not known.
    is_anywhere: bool,
    places: Vec<Span>,
    /// A read of nothing since the last barrier. If another thread writes there before the next
    /// barrier, it is a race instead.
    suspect: Option<(usize, Option<i64>, Hazard)>,
}

pub fn find(scene: &Scene, algebra: &mut Algebra, gaps: &mut Vec<Gap>) -> Vec<Hazard> {
    // Past this, a write may have come from a thread whose code is later in the trace, or from a copy engine.
    let mut other_sync = None;
    let mut regions: FxHashMap<Region, Written> = FxHashMap::default();
    let (mut hazards, mut seen) = (Vec::new(), FxHashSet::default());
    for (at, event) in scene.events.iter().enumerate() {
        match event {
            Event::Barrier { .. } => hazards.extend(regions.values_mut().filter_map(Written::confirm)),
            Event::Opaque { .. } => return hazards,
            &Event::OtherSync { inst, is_within_warp: false } => other_sync = Some(inst),
            Event::Access(visit) => match shared_variable(visit) {
                Some(variable) => {
                    let written = regions.entry(region(scene.program, variable)).or_default();
                    if (!written.is_anywhere || written.suspect.is_some())
                        && seen.insert((visit.inst, visit.offset, visit.reach))
                    {
                        let had_suspect = written.suspect.is_some();
                        written.read(scene, algebra, at, visit, variable);
                        if let Some(sync) = other_sync.filter(|_| !had_suspect) {
                            gaps.extend(written.confirm().map(|_| scene.ordered_otherwise(sync, variable)));
                        }
                        written.write(scene, algebra, visit);
                    }
                }
                None if visit.operation.writes()
                    && visit.space.is_none_or(|space| space == Space::Shared) =>
                {
                    return hazards;
                }
                None => {}
            },
            _ => {}
        }
    }
    hazards.extend(regions.values_mut().filter_map(Written::confirm));
    hazards
}

impl Written {
    fn confirm(&mut self) -> Option<Hazard> {
        let (_, _, hazard) = self.suspect.take()?;
        self.is_anywhere = true;
        Some(hazard)
    }

    fn read(&mut self, scene: &Scene, algebra: &mut Algebra, at: usize, visit: &Visit, variable: VariableId) {
        let sure = scene.reach(visit.reach).sure;
        let threads = match scene.function[visit.inst].op {
            _ if self.is_anywhere || self.suspect.is_some() => return,
            // Whichever thread's data gets there first finds a counter that nothing has reset.
            Op::Atomic { op: Atomic::Add | Atomic::Vector { op: ir::Binary::Add, .. }, .. }
                if self.places.is_empty() && !scene.reach(visit.reach).premises.has_mode() =>
            {
                sure
            }
            _ if !scene.is_unconditional(visit.reach) => return,
            Op::Load { .. } => {
                scene.uses.as_ref().and_then(|uses| uses.certain.get(&at)).map_or(sure, |&used| sure & used)
            }
            Op::Atomic { op, .. } if op != Atomic::Exchange => sure,
            _ => Threads::default(),
        };
        let end = scene.size(variable).map_or(MAX_BYTES, |size| (size as usize).min(MAX_BYTES));
        let is_blank = |offset: i64| {
            let bytes = usize::try_from(offset)
                .ok()
                .map(|first| first..first.saturating_add(visit.width.unwrap_or(1) as usize));
            bytes.is_some_and(|mut bytes| {
                bytes.end <= end && bytes.all(|byte| self.bytes.get(byte) != Some(&true))
            })
        };
        let found = match known_offsets(algebra, visit) {
            Some(offset) => threads
                .iter()
                .find(|&thread| is_blank(offset(thread)))
                .map(|thread| (thread, Some(offset(thread)))),
            None => threads
                .iter()
                .next()
                .filter(|_| self.places.is_empty() && end > 0)
                .map(|thread| (thread, None)),
        };
        self.suspect = found.map(|(thread, offset)| {
            let kind = HazardKind::Uninitialized {
                touch: touch(variable, visit, offset),
                writes: self.places.clone(),
            };
            (thread, offset, scene.hazard(kind, visit.inst, thread))
        });
    }

    fn write(&mut self, scene: &Scene, algebra: &mut Algebra, visit: &Visit) {
        if !visit.operation.writes() {
            return;
        }
        if !self.places.contains(&scene.span(visit.inst)) {
            self.places.push(scene.span(visit.inst));
        }
        let is_store = visit.operation != Operation::Atomic;
        let Some((offset, width)) = known_offsets(algebra, visit).zip(visit.width) else {
            // Adding to an element that nothing has set leaves it as undefined as it was.
            self.is_anywhere |= !matches!(
                scene.function[visit.inst].op,
                Op::Atomic { op: Atomic::Add | Atomic::Subtract, .. }
            );
            self.suspect.take_if(|_| is_store);
            return;
        };
        for thread in scene.reach(visit.reach).may.iter() {
            let Some(first) = usize::try_from(offset(thread)).ok().filter(|&first| first < MAX_BYTES) else {
                continue;
            };
            let bytes = first..first + width as usize;
            self.bytes.resize(self.bytes.len().max(bytes.end), false);
            self.suspect.take_if(|(reader, at, _)| {
                is_store && *reader != thread && at.is_none_or(|at| bytes.contains(&(at as usize)))
            });
            self.bytes[bytes].fill(true);
        }
    }
}
