//! What an instruction reads, and what it does to memory.

use ir::{Atomic, Intrinsic, Op, Scalar, Space, Value};
use opt::index;

use super::Lowering;
use crate::storage::registers::machine::{Cells, Kind, Memory, Step};
use crate::storage::registers::model::{self, Expansion};

impl Lowering<'_, '_> {
    /// Without its results.
    pub(super) fn step(&self, value: Value) -> Step {
        let (inst, mut operands) = (&self.function[value], Cells::new());
        inst.op.for_each_operand(|operand| {
            let is_reloaded = matches!(inst.op, Op::Store { .. }) && self.is_in_frame[index(operand)];
            let Some(cell) = self.home(operand).filter(|_| !is_reloaded) else { return };
            match self.factors.get(&cell) {
                Some(factors) => operands.extend_from_slice(factors),
                None => operands.push(cell),
            }
        });
        let (expansion, scratch) = match inst.op {
            Op::Copy { to, .. } if self.space(to) == Some(Space::Local) => (Expansion::Simple, 0),
            Op::Atomic { op: Atomic::Add, address, .. }
                if !inst.ty.is_float() && self.home(address).is_none() =>
            {
                (Expansion::Branching, model::WARP_ATOMIC_SCRATCH)
            }
            _ => model::expansion(self.survey, inst),
        };
        Step {
            value,
            kind: self.kind(&inst.op),
            results: Cells::new(),
            operands,
            expansion,
            scratch,
            is_predicated: false,
        }
    }

    fn kind(&self, op: &Op) -> Kind {
        match *op {
            _ if op.is_pure() => Kind::Computes,
            _ if op.sync().orders_memory() => Kind::Orders,
            Op::Set(..) => Kind::Moves,
            Op::Load { access, .. } if access.is_signal() => Kind::Orders,
            Op::Load { address, .. } if self.survey.is_apart(address) => Kind::Reads(Memory::Apart),
            Op::Load { address, .. } => Kind::Reads(Memory::of(self.space(address))),
            Op::Store { address, .. }
            | Op::Atomic { address, .. }
            | Op::Copy { to: address, .. }
            | Op::Fill { to: address, .. } => Kind::Writes(Memory::of(self.space(address))),
            Op::Intrinsic(Intrinsic::LoadMatrix { .. }, _) => Kind::Reads(Memory::Shared),
            Op::Intrinsic(Intrinsic::StoreMatrix { .. }, _) => Kind::Writes(Memory::Shared),
            Op::Intrinsic(Intrinsic::Texture { .. }, _) => Kind::Fetches,
            _ => Kind::Other,
        }
    }

    /// Makes an access one to a promoted array if it is.
    pub(super) fn note_access(&mut self, step: &mut Step) {
        let (address, is_write) = match self.function[step.value].op {
            Op::Load { address, .. } => (address, false),
            Op::Store { address, .. } | Op::Fill { to: address, .. } | Op::Copy { to: address, .. } => {
                (address, true)
            }
            _ => return,
        };
        for id in self.survey.origins.variables(address) {
            let Some((cell, is_written)) = self.arrays.get_mut(&id) else { continue };
            let is_first_write = is_write && !std::mem::replace(is_written, true);
            if is_first_write { &mut step.results } else { &mut step.operands }.push(*cell);
        }
    }

    pub(super) fn note_copy(&mut self, store: Value) {
        if let Op::Store { address, ref values, .. } = self.function[store].op
            && self.space(address) == Some(Space::Local)
        {
            for &value in values.iter().filter(|&&value| self.function[value].ty != Scalar::Ptr) {
                self.is_in_frame[index(value)] =
                    matches!(self.function[value].op, Op::Load { .. } | Op::Part(..));
            }
        }
    }
}
