//! Finds accesses to the same bytes that are not in order.
//!
//! A pipeline makes the same few accesses again and again. So each distinct one, of one actor to one
//! set of bytes, gets a *slot*, and which slots overlap is worked out once. An access is then held
//! against the latest one of each slot that its own overlaps.

mod causes;
mod footprint;
mod leftovers;

use ir::fault::{Action, Cause, Fault, Place, Race, Use};
use ir::{Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

pub use self::footprint::Piece;
use self::footprint::{Footprint, Overlap};
use super::events::{Access, Completion, Extent, Kind};
use super::facts::Guard;
use super::layout;
use super::order::{Moment, Order};
use super::scene::{At, Scene};
use super::values::Held;

const MOST_STEPS: u64 = 30_000_000;
/// Of the races between two places, this many are kept, in case nothing comes of the first reads.
const TRIES: u32 = 3;
const MOST_SUSPECTS: usize = 24;

pub struct Suspect {
    pub fault: Fault,
    /// A thread's read, without a use of which it does no harm.
    pub read: Option<(At, usize)>,
    /// For a race, its first access and its second.
    pub ends: Option<[At; 2]>,
}

#[derive(Default)]
pub struct Conflicts {
    pub suspects: Vec<Suspect>,
    /// Reads of bytes that nothing ever writes.
    pub unwritten: Vec<(At, Piece)>,
    pub guards: Vec<Guard>,
    /// Each tensor copy, with a thread's access to the tile that it brings or takes.
    pub tile_uses: Vec<[At; 2]>,
    /// An access under an unknown condition that may race.
    pub doubt: Option<At>,
    /// An access that conflicts where its last threads have run on into the next array of a buffer.
    pub spill: Option<Value>,
    pub is_over_budget: bool,
}

struct Slot {
    access: Access,
    footprint: Footprint,
    latest: Moment,
    /// The place of its latest access among all, from 1.
    time: usize,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy)]
struct Edge {
    other: usize,
    /// With the other slot's thread first.
    overlap: Overlap,
    is_explained: bool,
}

/// One end of a conflict.
#[derive(Clone, Copy)]
struct End {
    moment: Moment,
    access: Access,
    thread: usize,
}

/// What accesses must have in common to share a slot.
type SlotKey = (usize, u32, Held, Extent, Action, [bool; 2]);

struct Finder<'a> {
    scene: &'a Scene<'a>,
    order: &'a Order,
    slots: Vec<Slot>,
    slot_ids: FxHashMap<SlotKey, usize>,
    /// For each line of memory, the slots that read it and those that write it.
    lines: FxHashMap<u32, [Vec<usize>; 2]>,
    tries: FxHashMap<[Span; 2], u32>,
    explained: FxHashSet<[Value; 2]>,
    found: Conflicts,
    steps: u64,
}

pub fn find(scene: &Scene, order: &Order) -> Conflicts {
    let (slots, slot_ids, lines, tries, explained, found) = Default::default();
    let mut finder = Finder { scene, order, slots, slot_ids, lines, tries, explained, found, steps: 0 };
    for (time, &now) in (1..).zip(&order.accesses) {
        match scene.event(now.at).kind {
            Kind::Access(access) => finder.visit(now, access, time),
            Kind::UseAccumulator(product) => finder.check_accumulator(now, product),
            _ => {}
        }
        if finder.steps > MOST_STEPS {
            finder.found.is_over_budget = true;
            return finder.found;
        }
    }
    finder.check_first_products();
    finder.check_exits();
    finder.find_unwritten();
    finder.found
}

fn is_for_tensor_engines(action: Action) -> bool {
    matches!(action, Action::BulkRead | Action::Product | Action::TensorRead)
}

/// Between threads that run the same code, an index from data is judged as in any other kernel.
fn is_left_to_hazards(scene: &Scene, [a, b]: [(At, &Access); 2]) -> bool {
    let is_plain = |(vague, other): ((At, &Access), (At, &Access))| {
        vague.1.is_vague()
            && !other.1.action.is_asynchronous()
            && (!scene.kernel.plan.has_roles || scene.takes_part(other.0.actor, vague.0))
    };
    is_plain((a, b)) || is_plain((b, a))
}

impl Finder<'_> {
    fn inst(&self, at: At) -> Value {
        self.scene.event(at).inst
    }

    fn span(&self, at: At) -> Span {
        self.scene.kernel.subject.compiled.expanded[self.inst(at)].span
    }

    /// None in tensor memory.
    fn place(&self, address: u32) -> Option<Place> {
        let address = u64::from(address);
        (layout::offset(address) < layout::TENSOR_MEMORY).then(|| self.scene.kernel.layout.place(address))
    }

    fn visit(&mut self, now: Moment, access: Access, time: usize) {
        let actor = &self.scene.actors[now.at.actor];
        if matches!(access.extent, Extent::Matrix { .. }) && actor.lanes & 1 == 0 {
            return;
        }
        let id = self.slot(now, access);
        let since = self.slots[id].time;
        self.steps += 4 + self.slots[id].edges.len() as u64;
        for at in 0..self.slots[id].edges.len() {
            let edge = self.slots[id].edges[at];
            let other = &self.slots[edge.other];
            // What came before this slot's last access has been held against that.
            if other.time > since {
                let earlier =
                    End { moment: other.latest, access: other.access, thread: edge.overlap.threads[0] };
                let later = End { moment: now, access, thread: edge.overlap.threads[1] };
                self.check(id, at, [earlier, later]);
            }
        }
        if since == 0 && !access.is_vague() {
            self.check_start(id);
            self.note_tile_uses(id, now.at);
        }
        let slot = &mut self.slots[id];
        (slot.latest, slot.access, slot.time) = (now, access, time);
    }

    fn slot(&mut self, now: Moment, access: Access) -> usize {
        let lanes = self.scene.lanes(now.at.actor, self.scene.event(now.at).threads);
        let key = (
            now.at.actor,
            lanes,
            access.address,
            access.extent,
            access.action,
            [access.is_signal, access.is_sure],
        );
        let id = *self.slot_ids.entry(key).or_insert(self.slots.len());
        if id < self.slots.len() {
            return id;
        }
        let (footprint, writes) =
            (Footprint::new(self.scene, now.at, &access, lanes), access.action.writes());
        let mut near = Vec::new();
        for line in footprint.lines() {
            let users = self.lines.entry(line).or_default();
            near.extend(users[usize::from(!writes)..].iter().flatten());
            users[usize::from(writes)].push(id);
        }
        self.steps += (near.len() + footprint.0.len()) as u64;
        near.sort_unstable();
        near.dedup();
        let mut edges = Vec::new();
        for other in near {
            let slot: &mut Slot = &mut self.slots[other];
            if is_left_to_hazards(self.scene, [(slot.latest.at, &slot.access), (now.at, &access)]) {
                continue;
            }
            self.steps += slot.footprint.0.len().min(footprint.0.len()) as u64;
            if let Some(overlap) = slot.footprint.overlap(&footprint) {
                edges.push(Edge { other, overlap, is_explained: false });
                slot.edges.push(Edge { other: id, overlap: overlap.reversed(), is_explained: false });
            }
        }
        self.slots.push(Slot { access, footprint, latest: now, time: 0, edges });
        id
    }

    fn check(&mut self, id: usize, edge: usize, [earlier, later]: [End; 2]) {
        let Edge { other, overlap, is_explained } = self.slots[id].edges[edge];
        let is_over = |first: End, second: End| {
            let is_between_threads =
                overlap.is_between_threads() || first.access.is_vague() || second.access.is_vague();
            self.order.is_over(second.moment, first.moment.at, &first.access, is_between_threads)
        };
        if is_over(earlier, later) {
            if earlier.access.action == Action::Write
                && is_for_tensor_engines(later.access.action)
                && !self.is_fenced(earlier, later)
                && !self.is_overwritten(other)
            {
                self.suspect(overlap.address, [earlier, later], |_| Cause::NoProxyFence);
            }
            if !is_explained && !earlier.access.is_vague() && !later.access.is_vague() {
                self.slots[id].edges[edge].is_explained = true;
                self.explain([earlier, later], overlap);
            }
        } else if self.matters([earlier, later]) && !is_over(later, earlier) {
            let ends = self.in_intended_order([earlier, later]);
            self.suspect(overlap.address, ends, |this| this.cause(ends));
        }
    }

    /// Whether it is this analysis that must speak of two accesses that are not in order.
    fn matters(&self, ends: [End; 2]) -> bool {
        let [a, b] = ends.map(|end| end.access);
        let both_write = a.action.writes() && b.action.writes();
        match (a.action.is_asynchronous(), b.action.is_asynchronous()) {
            // Copies that overlap most often bring the same bytes.
            (true, true) => !both_write,
            (true, false) | (false, true) => true,
            _ if !self.scene.kernel.plan.has_roles || a.is_signal || b.is_signal => false,
            _ => !both_write || self.may_differ(ends.map(|end| end.moment.at)),
        }
    }

    /// Whether two writes are of two different statements and values.
    fn may_differ(&self, writes: [At; 2]) -> bool {
        let function = &self.scene.kernel.subject.compiled.expanded;
        let [a, b] = writes.map(|at| &function[self.inst(at)]);
        a.span != b.span
            && matches!((&a.op, &b.op), (Op::Store { values: x, .. }, Op::Store { values: y, .. }) if x != y)
    }

    /// Whether the writer, or any thread between the two, runs a proxy fence.
    fn is_fenced(&mut self, write: End, read: End) -> bool {
        let order = self.order;
        let has_fence = |actor: usize| {
            let fences = &order.histories[actor].fences;
            let known = fences.partition_point(|fence| order.knows(read.moment, fence.at));
            fences[..known].last().is_some_and(|&fence| order.knows(fence, write.moment.at))
        };
        has_fence(write.moment.at.actor) || {
            self.steps += order.histories.len() as u64;
            (0..order.histories.len()).any(has_fence)
        }
    }

    /// Whether a copy has written over a slot's latest access.
    fn is_overwritten(&self, id: usize) -> bool {
        let mut others = self.slots[id].edges.iter().map(|edge| &self.slots[edge.other]);
        others.any(|other| {
            other.time > self.slots[id].time
                && matches!(other.access.action, Action::Copy | Action::BulkWrite)
        })
    }

    fn used(&self, end: End) -> Use {
        let at = end.moment.at;
        let step = self.scene.step_of(self.inst(at), self.scene.actors[at.actor].block, end.thread);
        Use { step, action: end.access.action }
    }

    fn is_new(&mut self, spans: [Span; 2], tries: u32) -> bool {
        let count = self.tries.entry(spans).or_default();
        *count += 1;
        *count <= tries && self.found.suspects.len() < MOST_SUSPECTS
    }

    fn suspect(&mut self, address: u32, ends: [End; 2], cause: impl FnOnce(&Self) -> Cause) {
        if let Some(unsure) = ends.iter().find(|end| !end.access.is_sure) {
            let [a, b] = ends.map(|end| end.moment.at);
            let is_one_thread = a.actor == b.actor && ends[0].thread == ends[1].thread;
            if self.found.doubt.is_none()
                && !(is_one_thread && self.scene.trace(a.actor).are_alternatives(a.event, b.event))
            {
                self.note_spill(ends);
                self.found.doubt.get_or_insert(unsure.moment.at);
            }
            return;
        }
        let read =
            ends.iter().find(|end| end.access.action == Action::Read).map(|end| (end.moment.at, end.thread));
        if self.is_new(ends.map(|end| self.span(end.moment.at)), if read.is_some() { TRIES } else { 1 }) {
            self.note_spill(ends);
            let [first, second] = ends.map(|end| self.used(end));
            let place = self.place(address);
            let fault = Fault::Race(Box::new(Race { place, first, second, cause: cause(self) }));
            self.found.suspects.push(Suspect { fault, read, ends: Some(ends.map(|end| end.moment.at)) });
        }
    }

    fn note_spill(&mut self, ends: [End; 2]) {
        let Scene { kernel, values, .. } = *self.scene;
        let spills = |end: &&End| {
            let threads = values.set(self.scene.event(end.moment.at).threads).iter();
            let start = |thread| values.of(end.access.address, thread);
            threads
                .map(start)
                .min()
                .is_some_and(|first| kernel.layout.has_cut_between(first, start(end.thread)))
        };
        self.found.spill = self.found.spill.or(ends.iter().find(spills).map(|end| self.inst(end.moment.at)));
    }

    /// Notes the waits that put two accesses in order.
    fn explain(&mut self, [first, second]: [End; 2], overlap: Overlap) {
        if !self.explained.insert([first, second].map(|end| self.inst(end.moment.at))) {
            return;
        }
        let (start, now) = (first.moment.at, second.moment);
        let clocks = &self.order.histories[now.at.actor].clocks;
        let is_over_after = |&(event, clock): &(u32, _)| {
            let moment = Moment { at: At { event: event + 1, ..now.at }, clock };
            event >= now.at.event
                || self.order.is_over(moment, start, &first.access, overlap.is_between_threads())
        };
        let learnt = clocks.get(clocks.partition_point(|entry| !is_over_after(entry)));
        // Even the thread that started a bulk load learns of its end only from the barrier.
        let is_own = start.actor == now.at.actor
            && !overlap.is_between_threads()
            && !matches!(first.access.completion, Completion::Barrier(_));
        let barrier =
            learnt.map(|&(event, _)| At { event, ..now.at }).filter(|at| at.event < now.at.event && !is_own);
        for wait in barrier.into_iter().chain(self.own_wait(first)) {
            let (wait, place) = (self.scene.step(wait), self.place(overlap.address));
            self.found.guards.push(Guard { wait, place, first: self.used(first), second: self.used(second) });
        }
    }

    fn note_tile_uses(&mut self, id: usize, now: At) {
        let (slot, slots) = (&self.slots[id], &self.slots);
        let is_tile = |slot: &Slot| matches!(slot.access.extent, Extent::Tile(_));
        let others = || slot.edges.iter().map(|edge| &slots[edge.other]).filter(|it| !it.access.is_vague());
        if slot.access.action == Action::Read {
            let source = others().max_by_key(|other| other.time).filter(|other| is_tile(other));
            self.found.tile_uses.extend(source.map(|copy| [copy.latest.at, now]));
        } else if slot.access.action == Action::BulkRead && is_tile(slot) {
            // What threads have read back was scratch, and not meant for the copy.
            let is_read_back = |write: &Slot| {
                let mut readers = write.edges.iter().map(|edge| &slots[edge.other]);
                readers.any(|other| other.access.action == Action::Read && other.time > write.time)
            };
            let writes =
                others().filter(|other| other.access.action == Action::Write && !is_read_back(other));
            self.found.tile_uses.extend(writes.map(|write| [now, write.latest.at]));
        }
    }
}
