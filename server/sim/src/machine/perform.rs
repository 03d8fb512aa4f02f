//! The steps after which a group simply goes on.

use std::array::from_fn;

use ir::{Binary, Builtin, Intrinsic, Space, eval};

use super::Block;
use super::arithmetic::{compute, true_lanes};
use super::warp::Active;
use crate::code::{Action, Formula, Purpose, Step};
use crate::memory::{self, Object, Region};
use crate::observe::Overrun;
use crate::{Lanes, Reason};

impl Block<'_> {
    pub(super) fn perform(&mut self, step: &Step, active: &mut Active) -> Result<(), Reason> {
        let thread = |mask: u32| active.warp * 32 + mask.trailing_zeros();
        match step.action {
            Action::Compute(Formula::Same) => step.to.iter().for_each(|&to| active.copy(step.from[0], to)),
            Action::Compute(formula) => {
                if matches!(formula, Formula::Binary(Binary::Divide | Binary::Remainder))
                    && !step.ty.is_float()
                    && active.mask & !true_lanes(active.operand(step, 1)) != 0
                    && self.events.minds_division_by_zero()
                {
                    return Err(Reason::DivisionByZero);
                }
                active.give(step, 0, &compute(formula, step, active));
            }
            Action::Builtin(builtin) => active.give(step, 0, &self.builtin(builtin, active.warp)),
            Action::Read { scalar, variable, purpose } => {
                let unwritten = active.mask & !active.written[scalar];
                if unwritten != 0 && purpose == Purpose::Use {
                    self.events.unwritten_scalar(active.span, thread(unwritten), variable, step.ty.size());
                }
                step.to.iter().for_each(|&to| active.copy(step.from[0], to));
            }
            Action::Write { scalar } => {
                active.copy(step.from[1], step.from[0]);
                active.written[scalar] |= active.mask;
            }
            Action::Load { access, purpose } => {
                self.polls = self.polls.saturating_add((!access.is_plain()).into());
                self.load(step, active, access.align, purpose)?;
            }
            Action::Store { access } => self.store(step, active, access.align)?,
            Action::Copy { align } => self.copy(step, active, align, false)?,
            Action::Fill { align } => self.copy(step, active, align, true)?,
            Action::Atomic { op, is_count } => {
                self.polls = self.polls.saturating_add(1);
                self.atomic(step, active, op, is_count)?;
            }
            Action::Subscript { length } => {
                let (arrays, indexes) = (active.operand(step, 0), active.operand(step, 1));
                if let Some(lane) = gpu::lanes(active.mask).find(|&lane| indexes[lane] >= length)
                    && let Some(Region { object, .. }) = self.region(active, arrays[lane])
                {
                    let index = indexes[lane] as i64;
                    self.events.overrun(Overrun {
                        span: active.span,
                        thread: thread(1 << lane),
                        object,
                        index,
                        length,
                    });
                }
            }
            Action::Printf(ref types) => self.printf(step, active, types)?,
            Action::Intrinsic(intrinsic) => self.intrinsic(intrinsic, step, active)?,
            Action::Refuse(ref reason) => return Err(Reason::Unknown(reason.clone())),
            Action::Jump(_)
            | Action::Unless(_)
            | Action::Call(_)
            | Action::CallIndirect
            | Action::Return { .. } => {}
        }
        Ok(())
    }

    fn builtin(&self, builtin: Builtin, warp: u32) -> Lanes {
        let along = |sizes: [u32; 3], axis: u8| u64::from(sizes[usize::from(axis % 3)]);
        match builtin {
            Builtin::ThreadIdx(axis) => from_fn(|lane| {
                along(gpu::unrank(u64::from(warp) * 32 + lane as u64, self.launch.block), axis)
            }),
            Builtin::BlockIdx(axis) => [along(self.index, axis); 32],
            Builtin::BlockDim(axis) => [along(self.launch.block, axis); 32],
            Builtin::GridDim(axis) => [along(self.launch.grid, axis); 32],
            Builtin::ClusterDim(_) => [1; 32],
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
            Intrinsic::Trap => {
                let lane = active.mask.trailing_zeros() as usize;
                return Err(Reason::Trap(self.string(active, lane, values[lane]).unwrap_or_default()));
            }
            Intrinsic::Fence(_) => self.events.fence(),
            Intrinsic::ActiveMask => values = [active.mask.into(); 32],
            Intrinsic::Clock => values = [self.steps; 32],
            Intrinsic::IsIn(space) => {
                values = values.map(|pointer| (memory::space_of(pointer) == Some(space)).into())
            }
            Intrinsic::ToShared => values = values.map(memory::address_of),
            Intrinsic::FromShared => values = values.map(|address| self.shared_pointer(address as u32)),
            Intrinsic::Allocate => {
                for lane in gpu::lanes(active.mask) {
                    values[lane] = self.allocate(values[lane])?;
                }
            }
            Intrinsic::Alloca => {
                let size = gpu::lanes(active.mask).map(|lane| values[lane]).max().unwrap_or(0);
                values = [self.new_local(active.locals, Object::Allocation, size)?; 32];
            }
            // Copies are done at once, and freed memory is not used again.
            _ => {}
        }
        active.give(step, 0, &values.map(|bits| eval::normalize(step.ty, bits)));
        Ok(())
    }

    /// The address is taken to belong to the last variable that starts at or below it.
    fn shared_pointer(&self, address: u32) -> u64 {
        let regions = self.memory.regions.iter().enumerate();
        let below =
            regions.filter(|(_, region)| region.space == Space::Shared && region.start <= address.into());
        let nearest = below.max_by_key(|(_, region)| (region.start, region.size));
        nearest.map_or(0, |(index, _)| memory::pointer(Space::Shared, index, address.into()))
    }

    fn allocate(&mut self, size: u64) -> Result<u64, Reason> {
        self.hold(size)?;
        let index = self.memory.regions.len() + self.overlay.allocations.len();
        if index == memory::MAX_OBJECTS {
            return Err(Reason::Memory);
        }
        self.overlay.allocations.push(Region::new(Object::Allocation, Space::Global, size));
        Ok(memory::pointer(Space::Global, index, 0))
    }
}
