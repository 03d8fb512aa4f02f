//! Judges a run of the code as it is written.

use std::ops::Range;
use std::sync::Arc;

use ir::fault::{Fault, Place, Step, Use};
use ir::{Fence, Function, FunctionId, Manner, Program, Queue, Space, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::between::Between;
use super::causes::Explainer;
use super::log::{Awaits, Log};
use super::order::Order;
use super::quiet::Quiet;
use super::races::{self, Races};
use super::shadow::{self, Conflict, Stamp, Strength};
use super::signals::Signals;
use super::tenants::Tenants;
use super::unwritten::Unwritten;
use super::{Agent, Arrival, Events, Gate, Missed, Observer, Operation, Overrun, Reach, Request, Who};
use crate::lanes::partition;
use crate::memory::{self, Object, Region};
use crate::{Hazard, HazardKind, Launch, Touch, Unwatched};

#[derive(Default)]
pub struct Hazards {
    log: Log,
    signals: Arc<Signals>,
    cluster_size: u32,
    order: Order,
    races: Races,
    tenants: Tenants,
    unwritten: Unwritten,
    /// The global objects that the batch has reached, by their index.
    regions: FxHashMap<usize, Region>,
    written: FxHashSet<usize>,
    /// None until the first batch has ended.
    quiet: Option<Arc<Quiet>>,
    /// These are the whole run's, and are empty in a fork.
    was_wrongly_quiet: bool,
    between: Between,
    batches: Vec<Box<[[u32; 3]]>>,
}

impl Hazards {
    /// `expanded` is the kernel with its calls inlined.
    pub fn new(program: &Program, kernel: FunctionId, expanded: &Function, launch: &Launch) -> Hazards {
        let (signals, warps_per_block) = (Signals::of(program, kernel, expanded), launch.warps_per_block());
        Hazards {
            log: Log::new(launch),
            between: Between::new(signals.has_fences, warps_per_block),
            signals: Arc::new(signals),
            cluster_size: launch.cluster_size(),
            ..Hazards::default()
        }
    }

    /// In the order in which they first happened.
    pub fn found(&self) -> &[Hazard] {
        &self.log.found
    }

    pub fn unwatched(&self) -> impl Iterator<Item = Unwatched> {
        self.log.unwatched.iter().copied()
    }

    /// Those that one access makes on its own.
    fn check_alone(&mut self, request: &Request, reach: &Reach) {
        let (&Request { span, pointers, .. }, region) = (request, &reach.region);
        // No instruction of a thread needs more.
        let align = request.align.clamp(1, 16);
        let low_bits = u64::from(align - 1);
        let suspects = if pointers.iter().fold(0, |all, pointer| all | pointer) & low_bits != 0 {
            reach.inside
        } else {
            0
        };
        let touch = |lane: usize| Touch::new(region, pointers[lane], request.width, request.operation);
        let thread = |lane: usize| request.warp * 32 + request.starter.unwrap_or(lane) as u32;
        let mut report = |lane: usize, kind| _ = self.log.report(span, thread(lane), kind);
        if let Some(lane) = gpu::lanes(reach.outside).next() {
            report(lane, HazardKind::OutOfBounds { touch: touch(lane), size: region.size });
        }
        if let Some(lane) = gpu::lanes(suspects).find(|&lane| pointers[lane] & low_bits != 0) {
            report(lane, HazardKind::Misaligned { touch: touch(lane), align });
        }
        if let Some(lane) = self.unwritten.access(request, reach) {
            report(lane, HazardKind::Unwritten(touch(lane)));
        }
    }

    /// Holds an access against those of other threads. Most accesses are quiet, and this stays out of their way.
    #[inline(never)]
    fn check_order(&mut self, request: &Request, reach: &Reach, follows_flags: bool) {
        let region = &reach.region;
        if region.space == Space::Global {
            self.regions.insert(reach.index, *region);
            self.written.extend((request.operation != Operation::Load).then_some(reach.index));
        }
        let is_poll = request.manner == Manner::Volatile
            && request.operation == Operation::Load
            && self.signals.polls.contains(&request.span);
        let stamp = races::stamp_of(&mut self.order, request, is_poll);
        let is_copied = matches!(request.agent, Agent::Signalled | Agent::Queued(Queue::Bulk));
        if region.space == Space::Shared && (reach.is_remote || is_copied) {
            self.check_tenant(request, reach, stamp);
        }
        self.races.access(&self.order, stamp, request, reach, |conflict| {
            report_race(&mut self.log, &self.order, region, &conflict)
        });
        if follows_flags && stamp.strength != Strength::Plain {
            self.after_signal(request, reach, stamp.strength);
        }
    }

    fn is_quiet(&mut self, request: &Request, reach: &Reach) -> bool {
        let is_plain_read = (request.operation, request.manner) == (Operation::Load, Manner::Plain);
        self.quiet.as_ref().filter(|_| is_plain_read).is_some_and(|quiet| match reach.region.space {
            Space::Shared => quiet.shared && request.agent.is_thread() && self.races.passes_over(),
            _ => quiet.objects.contains(&reach.index),
        })
    }

    /// Learns from the first batch which reads are quiet, and holds each later one against that.
    fn follow_quiet(&mut self, fork: &Hazards) {
        let has_needed_reads = fork.races.has_needed_reads;
        let quiet = self.quiet.get_or_insert_with(|| {
            let objects = fork.regions.keys().copied().filter(|index| !fork.written.contains(index));
            Arc::new(Quiet { objects: objects.collect(), shared: !has_needed_reads })
        });
        self.was_wrongly_quiet =
            quiet.shared && has_needed_reads || !quiet.objects.is_disjoint(&fork.written);
    }

    /// For an access to shared memory by anyone but its own block's threads and tensor cores.
    fn check_tenant(&mut self, request: &Request, reach: &Reach, stamp: Stamp) {
        let Some(first) = gpu::lanes(reach.inside).next() else { return };
        let place = reach.region.place(request.pointers[first]);
        let stamp =
            Stamp { lanes: if request.starter.is_some() { stamp.lanes } else { reach.inside }, ..stamp };
        let mut parts = self.order.parts(request.warp, stamp.lanes);
        if reach.is_remote && parts.any(|part| !self.order.has_started(reach.block, &part.view.seen)) {
            report_absent(&mut self.log, reach.block, stamp, place, false);
        }
        self.tenants.add(reach.block, stamp, place);
    }

    /// What must come before an access that may be to a flag.
    fn before_signal(&mut self, request: &Request) {
        let &Request { span, trail, warp, mask: lanes, .. } = request;
        match request.manner {
            Manner::Atomic(ordering) if ordering.order.releases() && request.operation != Operation::Load => {
                self.order.fence(Who { span, trail, warp, lanes }, Fence::Memory(ordering))
            }
            // They pass by the cache, so they see what the flag's writer wrote without a fence.
            Manner::Volatile | Manner::Verbatim => self.order.settle(warp, lanes),
            Manner::Plain | Manner::Atomic(_) => {}
        }
    }

    fn after_signal(&mut self, request: &Request, reach: &Reach, strength: Strength) {
        let (warp, cluster) = (request.warp, self.order.block_of(request.warp) / self.cluster_size);
        let reads = strength == Strength::Atomic && (request.operation == Operation::Load || request.is_read);
        for (place, lanes) in partition(reach.inside, |lane| reach.place(request.pointers[lane])) {
            let writes = request.operation != Operation::Load;
            if writes && !self.order.write_flag(place, warp, lanes, cluster)
                || reads && !self.order.read_flag(place, warp, lanes, cluster)
            {
                self.log.unwatched.insert(Unwatched::Flags);
            }
        }
        if matches!(request.manner, Manner::Atomic(ordering) if ordering.order.acquires()) {
            self.order.settle(warp, reach.inside);
        }
    }
}

#[cold]
fn report_race(log: &mut Log, order: &Order, region: &Region, conflict: &Conflict) {
    if !log.is_new(conflict) {
        return;
    }
    let may_be_fault = region.space == Space::Shared && !conflict.is_benign;
    match may_be_fault
        .then(|| Explainer { order, log }.fault(conflict, region.place(conflict.pointer)))
        .flatten()
    {
        Some((who, fault)) => log.fault(who, fault),
        None => log.race(region, conflict, None),
    }
}

fn report_absent(log: &mut Log, owner: u32, stamp: Stamp, place: Place, may_have_exited: bool) {
    let (who, peer) = (stamp.who(), log.blocks[owner as usize]);
    let access = Use { step: log.step(who), action: stamp.action() };
    let fault = match who.warp / log.warps_per_block() == owner {
        true => Fault::OutlivesBlock { copy: access, place },
        false => Fault::AbsentPeer { access, place, peer, may_have_exited },
    };
    log.fault(who, fault);
}

impl Events for Hazards {
    fn access(&mut self, request: &Request, reaches: &[Reach]) {
        let follows_flags = self.signals.has_fences && request.agent == Agent::Thread;
        if follows_flags {
            self.before_signal(request);
        }
        for reach in reaches {
            self.check_alone(request, reach);
            if matches!(reach.region.space, Space::Shared | Space::Global)
                && !self.is_quiet(request, reach)
                && !self.log.unwatched.contains(&Unwatched::Flags)
            {
                self.check_order(request, reach, follows_flags);
            }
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

    fn call(&mut self, span: Span, trail: u16) -> u16 {
        self.log.trail(span, trail)
    }

    fn step(&self, who: Who) -> Step {
        self.log.step(who)
    }

    fn fault(&mut self, who: Who, fault: Fault) {
        self.log.fault(who, fault);
    }

    fn barrier(&mut self, blocks: Range<usize>) {
        self.order.barrier(blocks);
        self.races.barrier();
    }

    fn missed_barrier(&mut self, Missed { span, present, absent, waits_at }: Missed) {
        let absent = self.log.thread_index(absent);
        self.log.report(span, present, HazardKind::DivergentBarrier { absent, waits_at });
    }

    fn warp_barrier(&mut self, warp: u32, mask: u32) {
        self.order.warp_barrier(warp, mask);
    }

    fn fence(&mut self, who: Who, fence: Fence) {
        self.order.fence(who, fence);
    }

    fn reset(&mut self, gate: Gate) {
        self.order.reset(gate);
    }

    fn arrive(&mut self, gate: Gate, who: Who, arrival: Arrival) -> bool {
        self.order.arrive(gate, who, arrival)
    }

    fn complete(&mut self, gate: Gate) {
        self.order.complete(gate);
    }

    fn pass(&mut self, gate: Gate, who: Who) {
        self.order.pass(gate, who);
        if let Gate::Memory { place, .. } = gate {
            self.log.has_waited(who, Awaits::Phase(place));
        }
    }

    fn commit(&mut self, queue: Queue, who: Who) {
        self.order.commit(queue, who);
    }

    fn wait_groups(&mut self, queue: Queue, who: Who, may_be_pending: u32, reads_only: bool) {
        self.order.wait_groups(queue, who, may_be_pending, reads_only);
        if self.order.groups(queue, who.warp).is_some_and(|it| it.committed[who.lane()] > may_be_pending) {
            self.log.has_waited(who, Awaits::Groups(queue));
        }
    }

    fn end(&mut self) {
        if !self.log.unwatched.contains(&Unwatched::Flags) {
            for (owner, stamp, place) in self.tenants.outlasting(&self.order) {
                report_absent(&mut self.log, owner, stamp, place, true);
            }
        }
    }

    fn is_strict(&self) -> bool {
        true
    }
}

impl Observer for Hazards {
    fn fork(&self, blocks: &[[u32; 3]]) -> Hazards {
        Hazards {
            log: self.log.fork(blocks),
            signals: self.signals.clone(),
            cluster_size: self.cluster_size,
            order: Order::new(blocks.len(), self.log.warps_per_block()),
            races: Races::new(blocks.len()),
            unwritten: Unwritten::new(blocks.len()),
            quiet: self.quiet.clone(),
            ..Hazards::default()
        }
    }

    fn absorb(&mut self, fork: Hazards) {
        self.follow_quiet(&fork);
        let log = &mut self.log;
        log.absorb(fork.log);
        let is_full = fork.races.is_full;
        // What a batch that lost track of its flags hands on is not known.
        if !log.unwatched.contains(&Unwatched::Flags) && !fork.races.pages.is_empty() {
            self.between.absorb(
                self.batches.len() as u32,
                fork.races,
                &fork.order.flags,
                |conflict, batch| {
                    if let Some(region) = fork.regions.get(&memory::index_of(conflict.pointer)) {
                        log.race(region, &conflict, Some(&self.batches[batch as usize]));
                    }
                },
            );
            self.batches.push(log.blocks.clone());
        }
        let memory = Unwatched::Memory { bytes: shadow::WATCHED_BYTES };
        log.unwatched.extend((is_full || self.between.is_full).then_some(memory));
        log.unwatched.extend(self.between.is_exhausted().then_some(Unwatched::Flags));
    }

    fn starts_over(&mut self) -> bool {
        let was_wrong = self.was_wrongly_quiet;
        if was_wrong {
            let between = Between::new(self.signals.has_fences, self.log.warps_per_block());
            *self = Hazards { between, quiet: Some(Arc::default()), ..self.fork(&[]) };
        }
        was_wrong
    }
}
