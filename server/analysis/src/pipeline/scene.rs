//! The unfolded blocks of one trial, with their threads sorted into actors.
//!
//! An *actor* is those lanes of one warp that take part in the same synchronisation, such as a
//! producer's elected lane, or the rest of its warp. They wait and arrive alike, so one list of events
//! and one clock serve for them all. They are not in step: only a meeting orders one after another.

use std::ops::Range;

use ir::Value;
use ir::fault::{Barrier, Step};
use smallvec::{SmallVec, smallvec};

use super::events::{Event, Gate, Kind, Trace};
use super::trial::{Kernel, Trial};
use super::values::{SetId, Values};
use crate::lanes::Threads;

pub struct Actor {
    pub block: usize,
    pub warp: usize,
    pub lanes: u32,
    /// Places in its block's trace.
    pub events: Vec<u32>,
}

/// One actor at one event of its block's trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct At {
    pub actor: usize,
    pub event: u32,
}

pub struct Scene<'a> {
    pub kernel: &'a Kernel<'a>,
    pub trial: &'a Trial<'a>,
    pub values: &'a Values,
    pub traces: &'a [Trace],
    /// By block, and then by warp.
    pub actors: Vec<Actor>,
}

impl<'a> Scene<'a> {
    pub fn new(
        kernel: &'a Kernel<'a>,
        trial: &'a Trial<'a>,
        values: &'a Values,
        traces: &'a [Trace],
    ) -> Scene<'a> {
        let actors =
            traces.iter().enumerate().flat_map(|(block, trace)| actors(values, block, trace)).collect();
        Scene { kernel, trial, values, traces, actors }
    }

    pub fn trace(&self, actor: usize) -> &'a Trace {
        &self.traces[self.actors[actor].block]
    }

    pub fn event(&self, at: At) -> &'a Event {
        &self.trace(at.actor).events[at.event as usize]
    }

    /// An actor's lanes that are in a set.
    pub fn lanes(&self, actor: usize, threads: SetId) -> u32 {
        self.values.set(threads).warp(self.actors[actor].warp) & self.actors[actor].lanes
    }

    /// The actors of some of a block's warps.
    pub fn actors_of(&self, block: usize, warps: Range<usize>) -> Range<usize> {
        let before = |warp| self.actors.partition_point(|actor| (actor.block, actor.warp) < (block, warp));
        before(warps.start)..before(warps.end)
    }

    pub fn actors_in(&self, block: usize) -> Range<usize> {
        self.actors_of(block, 0..usize::MAX)
    }

    /// Whether an actor runs an event of another's too, so that their places can be compared.
    pub fn takes_part(&self, actor: usize, other: At) -> bool {
        self.actors[actor].block == self.actors[other.actor].block
            && self.lanes(actor, self.event(other).threads) != 0
    }

    pub fn step(&self, at: At) -> Step {
        let (actor, event) = (&self.actors[at.actor], self.event(at));
        let lane = self.lanes(at.actor, event.threads).trailing_zeros() as usize % 32;
        self.step_of(event.inst, actor.block, actor.warp * 32 + lane)
    }

    pub fn step_of(&self, inst: Value, block: usize, thread: usize) -> Step {
        let (compiled, index) = (self.kernel.subject.compiled, self.traces[block].index);
        Step {
            span: compiled.expanded[inst].span,
            calls: compiled.notes.calls.get(&inst).cloned().unwrap_or_default(),
            thread: gpu::unrank(thread as u64, self.trial.shape.block),
            block: (self.traces.len() > 1 || index != [0; 3]).then_some(index),
        }
    }

    pub fn barrier(&self, gate: Gate) -> Barrier {
        match gate {
            Gate::Object(address) => Barrier::Object(self.kernel.layout.place(address.into())),
            Gate::Numbered(id) | Gate::Block(id) => Barrier::Numbered(id),
            Gate::Cluster => Barrier::Cluster,
            Gate::Grid => Barrier::Grid,
        }
    }
}

fn actors(values: &Values, block: usize, trace: &Trace) -> Vec<Actor> {
    let everyone = Threads::first(values.threads);
    let mut warps: Vec<SmallVec<[u32; 4]>> =
        (0..values.threads.div_ceil(32)).map(|warp| smallvec![everyone.warp(warp)]).collect();
    let mut is_seen = vec![false; values.set_count()];
    for event in trace.events.iter().filter(|event| !matches!(event.kind, Kind::Access(_))) {
        if !std::mem::replace(&mut is_seen[event.threads.index()], true) {
            for (warp, parts) in warps.iter_mut().enumerate() {
                let inside = values.set(event.threads).warp(warp);
                *parts = parts
                    .iter()
                    .flat_map(|part| [part & inside, part & !inside])
                    .filter(|&part| part != 0)
                    .collect();
            }
        }
    }
    let mut actors: Vec<Actor> = Vec::new();
    for (warp, parts) in warps.iter_mut().enumerate() {
        parts.sort_by_key(|part| part.trailing_zeros());
        actors.extend(parts.iter().map(|&lanes| Actor { block, warp, lanes, events: Vec::new() }));
    }
    let mut members: Vec<Option<Vec<usize>>> = vec![None; values.set_count()];
    for (place, event) in trace.events.iter().enumerate() {
        let is_member =
            |&actor: &usize| values.set(event.threads).warp(actors[actor].warp) & actors[actor].lanes != 0;
        let members = members[event.threads.index()]
            .get_or_insert_with(|| (0..actors.len()).filter(is_member).collect());
        members.iter().for_each(|&actor| actors[actor].events.push(place as u32));
    }
    actors
}
