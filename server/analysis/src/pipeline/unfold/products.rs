//! The events of the tensor cores' asynchronous products: `wgmma` and `tcgen05`.

use ir::fault::Action;
use ir::{Queue, TensorMemory, Value, Wgmma};
use source::Unfollowed;

use super::Unfolder;
use super::operations::{NONE, Site, WARP};
use crate::pipeline::events::{Access, Completion, Extent, Gate, Kind};
use crate::pipeline::layout::{self, Region};
use crate::pipeline::values::Held;

impl Unfolder<'_> {
    /// What `tcgen05` does with memory and mbarriers. No GPU has both it and `wgmma`, so it takes
    /// that queue.
    pub(super) fn tensor_memory(&mut self, site: Site, op: TensorMemory, operands: &[Value]) -> Option<()> {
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

    pub(super) fn product(&mut self, site: Site, wgmma: Wgmma, operands: &[Value]) -> Option<Held> {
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
