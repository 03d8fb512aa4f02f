//! The events of barriers, fences, asynchronous copies and `wgmma`.

use gpu::tensor_map::Tile;
use ir::fault::{Action, Operand};
use ir::{Bulk, Fence, Intrinsic, Mbarrier, Named, Op, Party, Queue, Sync, TensorMemory, Value, Wgmma};
use source::Unfollowed;

use super::{Flaw, Unfolder};
use crate::lanes::{Threads, memory_operands};
use crate::pipeline::events::{Access, Completion, Event, Extent, Gate, Kind};
use crate::pipeline::layout::{self, Region};
use crate::pipeline::plan::joins_lanes;
use crate::pipeline::values::{Held, SetId};

const WARP: usize = 32;
const WARPGROUP: usize = 128;
const TILE_ALIGN: u32 = 128;
const BULK_ALIGN: u32 = 16;
const BARRIER_ALIGN: u32 = 8;
const NONE: Held = Held::Same(0);

/// Some threads running one operation.
#[derive(Clone, Copy)]
struct Site {
    inst: Value,
    threads: SetId,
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

    fn push(&mut self, Site { inst, threads }: Site, kind: Kind) {
        self.trace.events.push(Event { inst, threads, kind });
    }

    fn meet(&mut self, site: Site, size: usize) {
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
    fn by_operands(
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
            Intrinsic::BarrierVote(_) => self.barrier(site, Gate::Block(0), 0, true),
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
    fn barrier_at(&mut self, site: Site, pointer: u64) -> Option<u32> {
        let (region, _, address) = layout::parts(pointer)?;
        self.require(site, Operand::Barrier, pointer, BARRIER_ALIGN);
        (region == Region::Shared && layout::rank(address) < self.trial.blocks).then_some(address as u32)
    }

    fn mbarrier(&mut self, site: Site, op: Mbarrier, operands: &[Value]) -> Option<Held> {
        let need = self.kernel.plan.need(site.inst);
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

    fn require(&mut self, site: Site, operand: Operand, value: u64, align: u32) {
        let is_new =
            |flaws: &[Flaw]| flaws.iter().all(|flaw| (flaw.inst, flaw.operand) != (site.inst, operand));
        if !value.is_multiple_of(align.into()) && is_new(&self.remarks.flaws) {
            let thread = self.values.set(site.threads).iter().next().unwrap_or(0);
            let is_address = !matches!(operand, Operand::Size | Operand::Coordinate);
            let is_shared = is_address && matches!(layout::parts(value), Some((Region::Shared, ..)));
            let value = if is_address { value & 0xffff_ffff } else { value };
            self.remarks.flaws.push(Flaw { inst: site.inst, thread, operand, value, is_shared, align });
        }
    }

    /// Checks an operand that need not be known, which counts in units of this many bytes.
    fn require_each(&mut self, site: Site, operand: Operand, value: Value, unit: u64, align: u32) {
        self.by_operands(site, &[value], |this, site, [number, ..]| {
            this.require(site, operand, number.wrapping_mul(unit), align);
            Some(())
        });
    }

    /// What a tensor copy touches, once its operands are checked.
    fn tile(&mut self, site: Site, map: Value, coordinate: Value) -> Extent {
        let map = self.values.common(self.held(map), site.threads);
        let tile =
            map.and_then(|map| Tile::decode(&|offset, size| self.field(map.wrapping_add(offset), size)));
        let Some(tile) = tile else { return Extent::AtLeast(BULK_ALIGN) };
        self.require_each(site, Operand::Coordinate, coordinate, tile.element.size(), BULK_ALIGN);
        let known = self.trace.tiles.iter().position(|other| *other == tile);
        Extent::Tile(known.unwrap_or_else(|| {
            self.trace.tiles.push(tile);
            self.trace.tiles.len() - 1
        }) as u32)
    }

    fn engine_access(
        &mut self,
        site: Site,
        pointer: Value,
        action: Action,
        extent: Extent,
        completion: Completion,
    ) {
        let access = Access {
            action,
            address: self.held(pointer),
            extent,
            completion,
            is_signal: false,
            is_sure: true,
        };
        self.access(site.inst, pointer, site.threads, access);
    }

    fn bulk(&mut self, site: Site, bulk: Bulk, operands: &[Value]) -> Option<()> {
        let in_group = Completion::Group(Queue::Bulk);
        if let (Bulk::Load(_) | Bulk::Store(_), &[to, from, ..]) = (bulk, operands) {
            self.require_each(site, Operand::Destination, to, 1, BULK_ALIGN);
            self.require_each(site, Operand::Source, from, 1, BULK_ALIGN);
        }
        match (bulk, operands) {
            (Bulk::Load(_), &[to, from, barrier, bytes, blocks]) => {
                self.by_operands(site, &[bytes, barrier], |this, site, [bytes, pointer, _]| {
                    let extent = this.size(site, bytes)?;
                    if this.kernel.is_shared(from) {
                        let completion = Completion::Barrier(this.barrier_at(site, pointer)?);
                        this.engine_access(site, from, Action::BulkRead, extent, completion);
                    }
                    this.deliver(site, [to, barrier], Some(blocks), extent)
                })
            }
            (Bulk::Store(_), &[_, from, bytes]) => {
                self.by_operands(site, &[bytes], |this, site, [bytes, ..]| {
                    let extent = this.size(site, bytes)?;
                    this.engine_access(site, from, Action::BulkRead, extent, in_group);
                    Some(())
                })
            }
            (Bulk::TensorLoad, &[to, map, barrier, blocks, coordinate, ..]) => {
                self.require_each(site, Operand::Destination, to, 1, TILE_ALIGN);
                let extent = self.tile(site, map, coordinate);
                self.deliver(site, [to, barrier], Some(blocks), extent)
            }
            (Bulk::TensorStore(_), &[from, map, coordinate, ..]) => {
                self.require_each(site, Operand::Source, from, 1, TILE_ALIGN);
                let extent = self.tile(site, map, coordinate);
                self.engine_access(site, from, Action::BulkRead, extent, in_group);
                Some(())
            }
            (Bulk::Values(_), &[to, barrier, ref values @ ..]) => {
                let bytes = values.iter().map(|&value| self.function[value].ty.size()).sum();
                self.deliver(site, [to, barrier], None, Extent::Bytes(bytes))
            }
            _ => None,
        }
    }

    fn size(&mut self, site: Site, bytes: u64) -> Option<Extent> {
        self.require(site, Operand::Size, bytes, BULK_ALIGN);
        u32::try_from(bytes).ok().map(Extent::Bytes)
    }

    /// A copy into shared memory that completes on an mbarrier, in each block of a mask.
    fn deliver(
        &mut self,
        site: Site,
        [to, barrier]: [Value; 2],
        blocks: Option<Value>,
        extent: Extent,
    ) -> Option<()> {
        let address = Some(self.held(to)).filter(|address| address.is_known())?;
        let operands: &[Value] = if let Some(blocks) = blocks { &[barrier, blocks] } else { &[barrier] };
        self.by_operands(site, operands, |this, site, [pointer, blocks, _]| {
            let own = (blocks == 0).then_some(None);
            for rank in gpu::lanes(blocks as u32).map(|rank| Some(rank as u64)).chain(own) {
                let moved = |address| rank.map_or(address, |rank| layout::in_block(address, rank));
                let completion = Completion::Barrier(this.barrier_at(site, moved(pointer))?);
                let key = [address, rank.map_or(Held::Same(u64::MAX), Held::Same), NONE];
                let address = this.values.apply(site.inst, key, |[address, ..]| Some(moved(address)));
                let action = Action::BulkWrite;
                let access = Access { action, address, extent, completion, is_signal: false, is_sure: true };
                this.access(site.inst, to, site.threads, access);
            }
            Some(())
        })
    }

    /// What `tcgen05` does with memory and mbarriers. No GPU has both it and `wgmma`, so it takes
    /// that queue.
    fn tensor_memory(&mut self, site: Site, op: TensorMemory, operands: &[Value]) -> Option<()> {
        let queue = Queue::Wgmma;
        match op {
            TensorMemory::Start => {
                self.columns(site, *operands.first()?, Action::TensorWrite, 1, Completion::Group(queue));
                let start = layout::pointer(Region::Shared, 0, layout::in_block(0, self.rank as u64));
                for &descriptor in operands.iter().skip(1) {
                    let held = [self.held(descriptor), Held::Same(start), NONE];
                    let address = self
                        .values
                        .apply(site.inst, held, |[bits, ..]| Some(start + layout::described(bits)));
                    let (action, extent, completion) =
                        (Action::TensorRead, Extent::AtLeast(1), Completion::Group(queue));
                    let access =
                        Access { action, address, extent, completion, is_signal: false, is_sure: true };
                    self.access(site.inst, descriptor, site.threads, access);
                }
            }
            TensorMemory::Commit => {
                self.by_operands(site, operands, |this, site, [pointer, blocks, _]| {
                    let each = gpu::lanes(blocks as u32).map(|rank| layout::in_block(pointer, rank as u64));
                    for pointer in each.chain((blocks == 0).then_some(pointer)) {
                        let barrier = this.barrier_at(site, pointer)?;
                        this.push(site, Kind::Entrust { barrier, queue });
                        this.push(site, Kind::Arrive { gate: Gate::Object(barrier), count: 1, drops: false });
                    }
                    Some(())
                })?
            }
            TensorMemory::Load(registers) => {
                self.meet(site, WARP);
                self.columns(site, *operands.first()?, Action::Read, registers.into(), Completion::AtOnce);
                self.meet(site, WARP);
            }
            TensorMemory::Store | TensorMemory::Wait => self.meet(site, WARP),
            TensorMemory::Fence => {}
        }
        Some(())
    }

    /// An access to at least this many columns of tensor memory, whichever rows it takes.
    fn columns(&mut self, site: Site, start: Value, action: Action, count: u32, completion: Completion) {
        let first = layout::in_block(layout::TENSOR_MEMORY, self.rank as u64);
        let held = [self.held(start), Held::Same(first), Held::Same(1)];
        let address = self.values.apply(site.inst, held, |[bits, ..]| Some(first + (bits & 0xffff)));
        if !address.is_known() {
            return self.note_gap(site.inst, Unfollowed::Operand);
        }
        let extent = Extent::AtLeast(count);
        self.push(
            site,
            Kind::Access(Access { action, address, extent, completion, is_signal: false, is_sure: true }),
        );
    }

    fn product(&mut self, site: Site, wgmma: Wgmma, operands: &[Value]) -> Option<Held> {
        let follows_another = self
            .trace
            .events
            .last()
            .is_some_and(|last| last.access().is_some_and(|access| access.action == Action::Product));
        if !follows_another {
            self.meet(site, WARP);
        }
        let product = self.trace.events.len() as u32;
        self.push(site, Kind::Product);
        let (a, b) = (*operands.get(2)?, *operands.first()?);
        let [a_depth, b_depth] = wgmma.product.depth_bytes().map(|bytes| bytes as u8);
        for (descriptor, rows, depth, is_a) in
            [(a, wgmma.product.m.into(), a_depth, true), (b, wgmma.product.n, b_depth, false)]
        {
            let address = self.held(descriptor);
            if is_a && wgmma.has_a_in_registers {
                continue;
            } else if !address.is_known() {
                self.note_gap(site.inst, Unfollowed::Address);
                continue;
            }
            let extent =
                Extent::Matrix { rows, depth, is_a, is_transposed: wgmma.is_transposed[usize::from(!is_a)] };
            let (action, completion) = (Action::Product, Completion::Group(Queue::Wgmma));
            self.push(
                site,
                Kind::Access(Access { action, address, extent, completion, is_signal: false, is_sure: true }),
            );
        }
        Some(Held::Accumulator(product))
    }
}
