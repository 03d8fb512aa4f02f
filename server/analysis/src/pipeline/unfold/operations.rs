//! The events of barriers, waits and fences. Copies and matrix products are handed on from here.

use ir::fault::Operand;
use ir::{Fence, Intrinsic, Mbarrier, Named, Op, Party, Queue, Sync, Value};
use source::Unfollowed;

use super::Unfolder;
use crate::lanes::{Threads, memory_operands};
use crate::pipeline::events::{Event, Gate, Kind};
use crate::pipeline::layout::{self, Region};
use crate::pipeline::plan::joins_lanes;
use crate::pipeline::values::{Held, SetId};

pub(super) const WARP: usize = 32;
const WARPGROUP: usize = 128;
const BARRIER_ALIGN: u32 = 8;
pub(super) const NONE: Held = Held::Same(0);

/// Some threads running one operation.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub inst: Value,
    pub threads: SetId,
}

impl Unfolder<'_> {
    pub(super) fn intrinsic(
        &mut self,
        inst: Value,
        intrinsic: Intrinsic,
        operands: &[Value],
        active: Threads,
    ) -> Held {
        let site = Site { inst, threads: self.values.set_id(active) };
        self.remarks.reached.insert(inst);
        let is_operation = matches!(intrinsic.sync(), Sync::Pipeline | Sync::Block);
        if is_operation || matches!(intrinsic, Intrinsic::Commit(_)) {
            let is_sure = matches!(intrinsic, Intrinsic::Fence(_)) || self.unsure(active).is_empty();
            let result = if is_sure { self.operation(site, intrinsic, operands) } else { None };
            return result.unwrap_or_else(|| {
                self.note_gap(inst, if is_sure { Unfollowed::Operand } else { Unfollowed::Condition });
                self.stop(inst, active);
                Held::Unknown
            });
        }
        let joins = joins_lanes(intrinsic);
        if joins {
            self.meet_before(site, intrinsic);
        }
        self.thread_accesses(inst, active);
        if joins {
            self.meet(site, WARP);
        }
        if intrinsic == Intrinsic::WarpBarrier {
            let elsewhere = Threads::first(self.values.threads) - active - self.returned;
            let is_split = |warp| active.warp(warp) != 0 && elsewhere.warp(warp) != 0;
            self.remarks.has_split_warp_sync |= (0..self.values.threads.div_ceil(WARP)).any(is_split);
        }
        if !self.kernel.plan.need(inst).is_read && intrinsic != Intrinsic::Hide {
            return Held::Unknown;
        }
        for operand in
            memory_operands(self.function, inst).iter().filter(|operand| operand.operation.writes())
        {
            self.spoil(operand.address, site.threads);
        }
        self.result(inst, intrinsic, operands, active)
    }

    pub(super) fn push(&mut self, Site { inst, threads }: Site, kind: Kind) {
        self.trace.events.push(Event { inst, threads, kind });
    }

    pub(super) fn meet(&mut self, site: Site, size: usize) {
        let kind = Kind::Meet { size };
        if self.trace.events.last().is_none_or(|last| (last.threads, last.kind) != (site.threads, kind)) {
            self.push(site, kind);
        }
    }

    /// A run of `ldmatrix` needs its lanes to meet only before the first and after the last.
    fn meet_before(&mut self, site: Site, intrinsic: Intrinsic) {
        let is_load = |op: &Op| matches!(op, Op::Intrinsic(Intrinsic::LoadMatrix { .. }, _));
        match self.trace.events[..] {
            [.., load, meeting]
                if matches!(intrinsic, Intrinsic::LoadMatrix { .. })
                    && is_load(&self.function[load.inst].op)
                    && (meeting.inst, meeting.threads) == (load.inst, site.threads)
                    && meeting.kind == (Kind::Meet { size: WARP }) =>
            {
                self.trace.events.pop();
            }
            _ => self.meet(site, WARP),
        }
    }

    /// Runs `each` for each set of threads that agree on up to three operands.
    pub(super) fn by_operands(
        &mut self,
        site: Site,
        operands: &[Value],
        mut each: impl FnMut(&mut Self, Site, [u64; 3]) -> Option<()>,
    ) -> Option<()> {
        let held = std::array::from_fn(|at| operands.get(at).map_or(NONE, |&operand| self.held(operand)));
        let groups = self.values.group(site.threads, held)?;
        self.values.work += groups.len() as u64;
        groups.into_iter().try_for_each(|(threads, numbers)| each(self, Site { threads, ..site }, numbers))
    }

    /// None if an operand is not known.
    fn operation(&mut self, site: Site, intrinsic: Intrinsic, operands: &[Value]) -> Option<Held> {
        let gate_of = |party| if party == Party::Cluster { Gate::Cluster } else { Gate::Grid };
        match intrinsic {
            Intrinsic::Barrier { .. } => self.by_operands(site, operands, |this, site, [id, ..]| {
                this.barrier(site, Gate::Block(id as u32), 0, true);
                Some(())
            })?,
            Intrinsic::BarrierVote(_) => {
                self.barrier(site, Gate::Block(0), 0, true);
                return Some(self.values.unknown_from(&[]));
            }
            Intrinsic::Named(named) => {
                self.by_operands(site, operands.get(..2)?, |this, site, [id, count, _]| {
                    let is_for_all = count == this.values.threads.next_multiple_of(WARP) as u64;
                    let gate = if is_for_all { Gate::Block(id as u32) } else { Gate::Numbered(id as u32) };
                    this.barrier(site, gate, count as u32, named != Named::Arrive);
                    Some(())
                })?
            }
            Intrinsic::Arrive { party, .. } => self.barrier(site, gate_of(party), 0, false),
            Intrinsic::Wait(party) => {
                self.push(site, Kind::Wait { gate: gate_of(party), parity: None, polls: false })
            }
            Intrinsic::Mbarrier(op) => return self.mbarrier(site, op, operands),
            Intrinsic::Fence(Fence::Proxy) => self.push(site, Kind::ProxyFence),
            Intrinsic::Fence(Fence::Wgmma) => self.push(site, Kind::WgmmaFence),
            Intrinsic::Commit(queue) => self.push(site, Kind::Commit(queue)),
            Intrinsic::WaitGroups { queue, .. } => {
                self.by_operands(site, operands, |this, site, [pending, ..]| {
                    this.push(site, Kind::WaitGroups { queue, pending: pending as u32 });
                    Some(())
                })?;
                // A warpgroup's product is one operation: what one thread knows to be over is so for all.
                if queue == Queue::Wgmma {
                    self.meet(site, WARPGROUP);
                }
            }
            Intrinsic::Bulk(bulk) => self.bulk(site, bulk, operands)?,
            Intrinsic::Wgmma(wgmma) => return self.product(site, wgmma, operands),
            Intrinsic::TensorMemory(op) => self.tensor_memory(site, op, operands)?,
            _ => return None,
        }
        Some(Held::Unknown)
    }

    fn barrier(&mut self, site: Site, gate: Gate, count: u32, waits: bool) {
        self.push(site, Kind::Arrive { gate, count, drops: false });
        if waits {
            self.push(site, Kind::Wait { gate, parity: None, polls: false });
        }
    }

    /// The shared address of an mbarrier. None if it is not in a block that is being unfolded.
    pub(super) fn barrier_at(&mut self, site: Site, pointer: u64) -> Option<u32> {
        let (region, _, address) = layout::parts(pointer)?;
        self.require(site, Operand::Barrier, pointer, BARRIER_ALIGN);
        self.remarks.last_rank = self.remarks.last_rank.max(layout::rank(address));
        (region == Region::Shared && layout::rank(address) < self.trial.blocks).then_some(address as u32)
    }

    fn mbarrier(&mut self, site: Site, op: Mbarrier, operands: &[Value]) -> Option<Held> {
        let need = self.kernel.plan.need(site.inst);
        if need.times_out {
            return Some(Held::Same(0));
        }
        let has_token = operands.get(1).is_some_and(|&parity| self.held(parity) == Held::Token);
        let is_wait = matches!(op, Mbarrier::Test | Mbarrier::Wait);
        let operands = if has_token && is_wait { &operands[..1] } else { operands };
        self.by_operands(site, operands, |this, site, [pointer, number, _]| {
            let (barrier, number) = (this.barrier_at(site, pointer)?, number as u32);
            let gate = Gate::Object(barrier);
            let kind = match op {
                Mbarrier::Init => Kind::Init { barrier, count: number },
                Mbarrier::Arrive { drops, .. } => Kind::Arrive { gate, count: number, drops },
                Mbarrier::ArriveAfterCopies { .. } => Kind::Entrust { barrier, queue: Queue::Copies },
                Mbarrier::Expect => Kind::Expect { barrier, bytes: number },
                Mbarrier::Complete => Kind::Complete { barrier, bytes: number },
                // A test whose answer nobody looks at waits for nothing.
                Mbarrier::Test if !need.is_read => return Some(()),
                Mbarrier::Test | Mbarrier::Wait => Kind::Wait {
                    gate,
                    parity: (!has_token).then_some(number & 1),
                    polls: op == Mbarrier::Test && !need.spins,
                },
                Mbarrier::Invalidate => return Some(()),
            };
            this.push(site, kind);
            if op == (Mbarrier::ArriveAfterCopies { is_counted: true }) {
                this.push(site, Kind::Arrive { gate, count: 1, drops: false });
            }
            Some(())
        })?;
        Some(if is_wait { Held::Same(1) } else { Held::Token })
    }
}
