//! Asynchronous work that a thread awaits in groups: `cp.async`, bulk stores and `wgmma`.
//!
//! A copy reads its source when it is started, and its writes are held back until a wait needs them.

use std::array::from_fn;

use ir::fault::Barrier;
use ir::{Queue, Reduction, Space, eval};

use super::Machine;
use super::access::{Data, Reaches, request};
use super::deadlock::Awaited;
use super::warp::Active;
use crate::code::Step;
use crate::lanes::partition;
use crate::memory;
use crate::observe::{Agent, Arrival, Gate, Request, Who};
use crate::{Operation, Reason};

/// Past this many, a warp's writes land though nobody waits for them.
const MOST_HELD: usize = 1 << 16;

/// Up to 16 bytes that a copy will write.
pub struct Write {
    pointer: u64,
    block: u32,
    width: u32,
    bits: u128,
    reduction: Option<Reduction>,
    /// The lane that started it.
    lane: usize,
}

/// One queue of each lane of a warp.
#[derive(Default)]
pub struct Groups {
    pub committed: [u32; 32],
    /// Each with the number of its group.
    held: Vec<(u32, Write)>,
}

impl Write {
    fn applied_to(&self, old: u128) -> u128 {
        let Some(Reduction { op, ty }) = self.reduction else { return self.bits };
        let size = ty.size().max(1) * 8;
        let element = |bits: u128, shift: u32| eval::normalize(ty, (bits >> shift) as u64);
        (0..self.width * 8).step_by(size as usize).fold(0, |all, shift| {
            let old = element(old, shift);
            let new = eval::atomic(op, ty, old, element(self.bits, shift), 0).unwrap_or(old);
            all | (u128::from(new) & ((1 << size) - 1)) << shift
        })
    }
}

impl Machine<'_> {
    /// Tells observers of a copy's writes, and gives those that are in bounds.
    pub(super) fn promise(
        &mut self,
        active: &Active,
        request: Request,
        data: &Data,
        reduction: Option<Reduction>,
    ) -> Result<Vec<Write>, Reason> {
        let (mut writes, mut reaches) = (Vec::new(), Reaches::new());
        let Request { pointers, width, .. } = request;
        self.sort_lanes(active, &request, &mut reaches)?;
        for reach in &mut reaches {
            if !matches!(reach.region.space, Space::Shared | Space::Global) {
                return Err(Reason::Unknown(
                    "an asynchronous copy can write only shared or global memory".into(),
                ));
            }
            for piece in gpu::lanes(reach.inside) {
                let (pointer, bits, lane) = (pointers[piece], data[piece], request.starter.unwrap_or(piece));
                let write = Write { pointer, block: reach.block, width, bits, reduction, lane };
                reach.changed |= u32::from(self.will_change(&write)) << piece;
                writes.push(write);
            }
        }
        self.events.access(&request, &reaches);
        Ok(writes)
    }

    /// Two copies of the same bytes to one place do no harm, so observers are told whether they differ.
    fn will_change(&mut self, write: &Write) -> bool {
        if memory::space_of(write.pointer) == Some(Space::Shared) {
            let block = &mut self.blocks[write.block as usize];
            block.promised.resize(block.shared.len(), 0);
            return memory::update(
                &mut block.promised,
                memory::address_of(write.pointer) as usize,
                write.width,
                |_| write.bits,
            );
        }
        let mut is_changed = false;
        self.overlay.update(self.memory, write.pointer, write.width, |old| {
            is_changed = old != write.bits;
            old
        });
        is_changed
    }

    pub(super) fn land(&mut self, write: &Write) {
        let change = |old| write.applied_to(old);
        let is_changed = if memory::space_of(write.pointer) == Some(Space::Shared) {
            let shared = &mut self.blocks[write.block as usize].shared;
            memory::update(shared, memory::address_of(write.pointer) as usize, write.width, change)
        } else {
            self.overlay.update(self.memory, write.pointer, write.width, change)
        };
        self.changes += u64::from(is_changed);
    }

    /// Adds writes to the open groups of their lanes.
    pub(super) fn enqueue(&mut self, queue: Queue, warp: u32, writes: Vec<Write>) {
        let Groups { committed, held } = &mut self.work[warp as usize].queues[queue as usize];
        held.extend(writes.into_iter().map(|write| (committed[write.lane], write)));
        if held.len() > MOST_HELD {
            self.land_groups(queue, warp, u32::MAX, &[u32::MAX; 32]);
        }
    }

    /// Lands the first so many groups of each of these lanes.
    pub(super) fn land_groups(&mut self, queue: Queue, warp: u32, lanes: u32, counts: &[u32; 32]) {
        let mut held = std::mem::take(&mut self.work[warp as usize].queues[queue as usize].held);
        let is_due =
            |(group, write): &mut (u32, Write)| lanes >> write.lane & 1 != 0 && *group < counts[write.lane];
        held.extract_if(.., is_due).for_each(|(_, write)| self.land(&write));
        self.work[warp as usize].queues[queue as usize].held = held;
    }

    pub(super) fn copy_async(&mut self, step: &Step, active: &mut Active, width: u32) -> Result<(), Reason> {
        let [to, from, lengths] = from_fn(|at| *active.operand(step, at));
        let (mut data, agent) = ([0; 32], Agent::Queued(Queue::Copies));
        // A lane that only fills with zeros reads nothing.
        let mask = active.mask & crate::lanes::true_lanes(&lengths);
        self.events.fetch(&Request { mask, agent, ..request(active, Operation::Load, width, &from) });
        for (length, mask) in partition(mask, |lane| lengths[lane].min(width.into()) as u32) {
            let read =
                Request { mask, align: width, agent, ..request(active, Operation::Load, length, &from) };
            let read = self.read(active, read)?;
            gpu::lanes(mask).for_each(|lane| data[lane] = read[lane]);
        }
        let writes = self.promise(
            active,
            Request { agent, ..request(active, Operation::Store, width, &to) },
            &data,
            None,
        )?;
        self.enqueue(Queue::Copies, active.warp, writes);
        Ok(())
    }

    fn warpgroup(&self, warp: u32) -> std::ops::Range<usize> {
        let (first, block_end) =
            (warp - warp % self.warps_per_block % 4, (warp + 1).next_multiple_of(self.warps_per_block));
        first as usize..block_end.min(first + 4) as usize
    }

    pub(super) fn commit(&mut self, queue: Queue, who: Who) {
        let groups = &mut self.work[who.warp as usize].queues[queue as usize];
        gpu::lanes(who.lanes).for_each(|lane| groups.committed[lane] += 1);
        self.events.commit(queue, who);
        if queue == Queue::Wgmma {
            self.events.arrive(Gate::Warpgroup(self.warpgroup(who.warp).start as u32), who, Arrival::Plain);
            self.changes += 1;
        }
    }

    /// Gives the lanes that may go on.
    pub(super) fn wait_groups(
        &mut self,
        queue: Queue,
        reads_only: bool,
        step: &Step,
        active: &Active,
    ) -> u32 {
        let (who, allowed) = (active.who(active.mask), active.operand(step, 0).map(|count| count as u32));
        let committed = &self.work[who.warp as usize].queues[queue as usize].committed;
        let due = from_fn(|lane| committed[lane].saturating_sub(allowed[lane]));
        let first = who.lane();
        if queue == Queue::Wgmma && !self.await_warpgroup(who, due[first]) {
            return 0;
        } else if queue == Queue::Wgmma {
            self.finish_accumulators(who, allowed[first]);
        } else if !reads_only {
            self.land_groups(queue, who.warp, who.lanes, &due);
        }
        for (allowed, lanes) in partition(who.lanes, |lane| allowed[lane]) {
            self.events.wait_groups(queue, Who { lanes, ..who }, allowed, reads_only);
        }
        who.lanes
    }

    /// A `wgmma` is one piece of work of four warps. It is over for none before all have started it, and
    /// then for all, so that one thread can free a stage for its whole warpgroup.
    fn await_warpgroup(&mut self, who: Who, groups: u32) -> bool {
        let (warps, lane) = (self.warpgroup(who.warp), who.lane());
        let has_started = |work: &super::Work| {
            work.has_ended || work.queues[Queue::Wgmma as usize].committed[lane] >= groups
        };
        if !self.work[warps.clone()].iter().all(has_started) {
            self.waits.push((who, Awaited::Other(Barrier::Warp)));
            return false;
        }
        let gate = Gate::Warpgroup(warps.start as u32);
        self.events.complete(gate);
        self.events.pass(gate, who);
        self.events.warp_barrier(who.warp, who.lanes);
        true
    }
}
