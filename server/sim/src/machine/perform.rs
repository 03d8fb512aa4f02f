//! The steps after which a group simply goes on.

use std::array::from_fn;

use ir::{Builtin, Fence, Intrinsic, Space, eval};

use super::Machine;
use super::warp::Active;
use crate::code::{Action, Step, arithmetic};
use crate::lanes::true_lanes;
use crate::memory::{self, Object, Region};
use crate::observe::Overrun;
use crate::{Lanes, Reason};

/// An atomic or a volatile read is far likelier to be a wait than a plain load in inline PTX is.
const SIGNAL_POLLS: u32 = 16;

impl Machine<'_> {
    /// The frequent steps, which are part of the caller's loop. False for any other.
    #[inline(always)]
    pub(super) fn perform_common(&mut self, step: &Step, active: &mut Active) -> Result<bool, Reason> {
        match step.action {
            Action::Compute(formula) => {
                if formula.may_divide_by_zero(step.ty)
                    && active.mask & !true_lanes(active.operand(step, 1)) != 0
                    && self.events.is_strict()
                {
                    return Err(Reason::DivisionByZero);
                }
                arithmetic::compute(active.slots, step, active.mask);
            }
            Action::Read { scalar, variable, is_checked } => {
                let unwritten = active.mask & !active.written[scalar];
                if unwritten != 0 && is_checked {
                    let thread = active.who(unwritten).thread();
                    self.events.unwritten_scalar(active.span, thread, variable, step.ty.size());
                }
                step.to.iter().for_each(|&to| active.copy(step.from[0], to));
            }
            Action::Write { scalar } => {
                arithmetic::write(active.slots, step, active.mask);
                active.written[scalar] |= active.mask;
            }
            Action::Subscript { length } => self.check_subscript(step, active, length),
            Action::Load { access, purpose } => {
                self.polls = self.polls.saturating_add(if access.is_signal() {
                    SIGNAL_POLLS
                } else {
                    (!access.is_plain()).into()
                });
                self.load(step, active, access, purpose)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    #[inline(never)]
    pub(super) fn perform(&mut self, step: &Step, active: &mut Active) -> Result<(), Reason> {
        match step.action {
            Action::Builtin(builtin) => active.give(step, 0, &self.builtin(builtin, active)),
            Action::Store { access } => self.store(step, active, access)?,
            Action::Copy { align } => self.copy(step, active, align, false)?,
            Action::Fill { align } => self.copy(step, active, align, true)?,
            Action::Atomic { .. } => {
                self.polls = self.polls.saturating_add(SIGNAL_POLLS);
                self.atomic(step, active)?;
            }
            Action::Printf(ref types) => self.printf(step, active, types)?,
            Action::Intrinsic(intrinsic) => self.intrinsic(intrinsic, step, active)?,
            Action::Refuse(ref reason) => return Err(Reason::Unknown(reason.clone())),
            // The caller has dealt with the rest.
            _ => {}
        }
        Ok(())
    }

    fn check_subscript(&mut self, step: &Step, active: &Active, length: u64) {
        let (indexes, outside) =
            (active.operand(step, 1), active.mask & arithmetic::overruns(active.slots, step));
        if let Some(lane) = gpu::lanes(outside).next()
            && let Some(&Region { object, .. }) = self.region(active, active.operand(step, 0)[lane])
        {
            let (thread, index) = (active.who(outside).thread(), indexes[lane] as i64);
            self.events.overrun(Overrun { span: active.span, thread, object, index, length });
        }
    }

    fn builtin(&self, builtin: Builtin, active: &Active) -> Lanes {
        let warp = active.warp % self.warps_per_block;
        let along = |sizes: [u32; 3], axis: u8| u64::from(sizes[usize::from(axis % 3)]);
        match builtin {
            Builtin::ThreadIdx(axis) => from_fn(|lane| {
                along(gpu::unrank(u64::from(warp) * 32 + lane as u64, self.launch.block), axis)
            }),
            Builtin::BlockIdx(axis) => [along(self.blocks[active.block as usize].index, axis); 32],
            Builtin::BlockDim(axis) => [along(self.launch.block, axis); 32],
            Builtin::GridDim(axis) => [along(self.launch.grid, axis); 32],
            Builtin::ClusterDim(axis) => [along(self.launch.cluster_shape(), axis); 32],
            Builtin::WarpSize => [32; 32],
            Builtin::LaneId => from_fn(|lane| lane as u64),
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, step: &Step, active: &mut Active) -> Result<(), Reason> {
        let mut values = *active.operand(step, 0);
        match intrinsic {
            Intrinsic::LoadMatrix { matrices, transpose }
            | Intrinsic::StoreMatrix { matrices, transpose } => {
                return self.matrices(step, active, matrices, transpose);
            }
            Intrinsic::CopyAsync { bytes } => return self.copy_async(step, active, bytes.into()),
            Intrinsic::Bulk(bulk) => return self.bulk(bulk, step, active),
            Intrinsic::Wgmma(wgmma) => return self.wgmma(wgmma, step, active),
            Intrinsic::Mbarrier(operation) => return self.mbarrier(operation, step, active),
            Intrinsic::Arrive { party, .. } => self.arrive_at_party(party, active.who(active.mask)),
            Intrinsic::Commit(queue) => self.commit(queue, active.who(active.mask)),
            Intrinsic::Mma(product) => return self.mma(product, step, active),
            Intrinsic::TransposeMatrix => values = super::mma::transpose(&values),
            Intrinsic::Texture { lookup, .. } => return self.texture(lookup, step, active),
            Intrinsic::Trap => {
                let lane = active.mask.trailing_zeros() as usize;
                return Err(Reason::Trap(self.string(active, lane, values[lane]).unwrap_or_default()));
            }
            Intrinsic::Fence(Fence::Wgmma) => self.fence_accumulators(active.who(active.mask)),
            Intrinsic::Fence(fence) => self.events.fence(active.who(active.mask), fence),
            Intrinsic::ActiveMask => values = [active.mask.into(); 32],
            Intrinsic::Clock => values = [self.steps; 32],
            Intrinsic::IsIn(space) => {
                values = values.map(|pointer| (memory::space_of(pointer) == Some(space)).into())
            }
            Intrinsic::ToShared => values = values.map(|pointer| self.shared_address(active.block, pointer)),
            Intrinsic::FromShared => {
                values = values.map(|address| self.shared_pointer(active.block, address as u32))
            }
            Intrinsic::InBlock => {
                let ranks = active.operand(step, 1);
                values = from_fn(|lane| self.in_block(active.block, values[lane], ranks[lane] as u32));
            }
            Intrinsic::Allocate => {
                for lane in gpu::lanes(active.mask) {
                    values[lane] = self.allocate(values[lane])?;
                }
            }
            Intrinsic::Alloca => {
                let size = gpu::lanes(active.mask).map(|lane| values[lane]).max().unwrap_or(0);
                values = [self.new_local(active.locals, Object::Allocation, size)?; 32];
            }
            // Freed memory is not used again, and registers are not counted.
            Intrinsic::Free | Intrinsic::SetRegisters => {}
            _ => return Err(Reason::Unknown("this instruction is not modelled".into())),
        }
        active.give(step, 0, &values.map(|bits| eval::normalize(step.ty, bits)));
        Ok(())
    }

    /// A shared address holds the rank of its block in the cluster, from this bit up.
    const RANK_SHIFT: u32 = 24;

    fn shared_address(&self, block: u32, pointer: u64) -> u64 {
        let rank = memory::split_peer(pointer).1.unwrap_or(block % self.cluster_size);
        memory::address_of(pointer).wrapping_add(u64::from(rank) << Self::RANK_SHIFT)
    }

    fn shared_pointer(&self, block: u32, address: u32) -> u64 {
        let (rank, offset) = (address >> Self::RANK_SHIFT, address % (1 << Self::RANK_SHIFT));
        match self.cluster_size {
            1 => self.memory.shared_pointer(address.into()),
            _ => self.in_block(block, self.memory.shared_pointer(offset.into()), rank),
        }
    }

    /// The same shared address in the block of this rank, for a thread of `block`.
    pub(super) fn in_block(&self, block: u32, pointer: u64, rank: u32) -> u64 {
        let (own, _) = memory::split_peer(pointer);
        let is_peer = rank != block % self.cluster_size && memory::space_of(own) == Some(Space::Shared);
        if is_peer { memory::peer_pointer(own, rank) } else { own }
    }

    fn allocate(&mut self, size: u64) -> Result<u64, Reason> {
        self.hold(size.max(crate::bytes::PAGE))?;
        let index = self.memory.regions.len() + self.overlay.allocations.len();
        if index == memory::MAX_OBJECTS {
            return Err(Reason::Memory);
        }
        self.overlay.allocations.push(Region::new(Object::Allocation, Space::Global, size));
        Ok(memory::pointer(Space::Global, index, 0))
    }
}
