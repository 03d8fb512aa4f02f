//! What the copy engine does: bulk and tensor copies, and values sent to another block.

use gpu::tensor_map::at;
use ir::{Access, Binary, Builtin, Bulk, Intrinsic, Manner, Op, Operands, Queue, Reduction, Scalar, Value};

use super::Asm;
use super::parse::{self, Instruction};
use crate::prelude::intrinsic::atomic;

/// The size of a `CUtensorMap`.
const MAP_BYTES: u32 = 128;

impl Asm<'_> {
    /// `cp.async.bulk` and `cp.reduce.async.bulk`.
    pub(super) fn bulk(&mut self, instruction: &Instruction) -> Option<()> {
        if instruction.has("commit_group") || instruction.has("wait_group") {
            return self.group(instruction, Queue::Bulk);
        }
        if instruction.has("prefetch") {
            return Some(());
        }
        let takes_part = |modifier: &&str| {
            ["cp_mask", "tile::gather4", "tile::scatter4", "im2col::w", "im2col::w::128"].contains(modifier)
        };
        if instruction.modifiers.iter().any(takes_part) {
            return None;
        }
        // The destination's space is named first.
        let spaces =
            instruction.modifiers.iter().filter(|name| name.starts_with("shared") || **name == "global");
        let [to, from] = spaces.map(|name| *name != "global").collect::<Vec<_>>().try_into().ok()?;
        if instruction.has("tensor") {
            return if to { self.tensor_load(instruction) } else { self.tensor_store(instruction) };
        }
        let reduction = if instruction.has("reduce") { Some(reduction(instruction)?) } else { None };
        let (destination, source) = (self.place(instruction, 0, to)?, self.place(instruction, 1, from)?);
        let bytes = self.source(instruction, 2, Scalar::U32)?;
        if !to {
            return self.perform(Intrinsic::Bulk(Bulk::Store(reduction)), &[destination, source, bytes]);
        }
        let (barrier, blocks) = (self.place(instruction, 3, true)?, self.blocks(instruction, 4)?);
        self.perform(Intrinsic::Bulk(Bulk::Load(reduction)), &[destination, source, barrier, bytes, blocks])
    }

    /// `commit_group` or `wait_group`.
    pub(super) fn group(&mut self, instruction: &Instruction, queue: Queue) -> Option<()> {
        if instruction.has("commit_group") {
            return self.perform(Intrinsic::Commit(queue), &[]);
        }
        let pending = self.source(instruction, 0, Scalar::U32)?;
        self.perform(Intrinsic::WaitGroups { queue, reads_only: instruction.has("read") }, &[pending])
    }

    fn tensor_load(&mut self, instruction: &Instruction) -> Option<()> {
        let (to, barrier) = (self.place(instruction, 0, true)?, self.place(instruction, 2, true)?);
        let (map, mut corner) = self.map_and_corner(instruction.operands.get(1)?)?;
        let offsets = instruction.operands.get(3).filter(|operand| operand.starts_with('{'));
        for offset in offsets.map_or(Some(Operands::new()), |offsets| self.vector(offsets, Scalar::U16))? {
            corner.push(self.builder.convert(offset, Scalar::I32));
        }
        let blocks = self.blocks(instruction, 3 + usize::from(offsets.is_some()))?;
        self.perform(Intrinsic::Bulk(Bulk::TensorLoad), &[&[to, map, barrier, blocks], &corner[..]].concat())
    }

    fn tensor_store(&mut self, instruction: &Instruction) -> Option<()> {
        let (map, corner) = self.map_and_corner(instruction.operands.first()?)?;
        let from = self.place(instruction, 1, true)?;
        let op = instruction.modifiers.iter().find_map(|name| atomic(name));
        self.perform(Intrinsic::Bulk(Bulk::TensorStore(op)), &[&[from, map], &corner[..]].concat())
    }

    /// Reads `[map, {x, y}]`.
    fn map_and_corner(&mut self, operand: &str) -> Option<(Value, Operands)> {
        let [map, corner] = parse::split_operands(operand.trim_matches(['[', ']']))[..] else { return None };
        Some((self.address(map, false)?, self.vector(corner, Scalar::I32)?))
    }

    /// The mask of the blocks that a multicast reaches, or else 0.
    pub(super) fn blocks(&mut self, instruction: &Instruction, at: usize) -> Option<Value> {
        if !instruction.has("multicast") {
            return Some(self.number(0));
        }
        let mask = self.source(instruction, at, Scalar::U16)?;
        Some(self.builder.convert(mask, Scalar::U32))
    }

    /// `st.async` and `red.async`.
    pub(super) fn send(&mut self, instruction: &Instruction) -> Option<()> {
        let is_shared = instruction.has("shared");
        let (to, barrier) = (self.place(instruction, 0, is_shared)?, self.place(instruction, 2, is_shared)?);
        let values = self.vector(instruction.operands.get(1)?, instruction.ty()?)?;
        let reduction = if instruction.name == "red" { Some(reduction(instruction)?) } else { None };
        self.perform(Intrinsic::Bulk(Bulk::Values(reduction)), &[&[to, barrier], &values[..]].concat())
    }

    /// `tensormap.replace` writes one field of a map. `tensormap.cp_fenceproxy` has a warp copy a whole one.
    pub(super) fn tensor_map(&mut self, instruction: &Instruction) -> Option<()> {
        let access = |ty: Scalar| Access { align: ty.size(), manner: Manner::Verbatim };
        if instruction.has("cp_fenceproxy") {
            let index = self.builder.push(Op::Builtin(Builtin::LaneId), Scalar::U32);
            let [to, from] =
                [self.place(instruction, 0, false)?, self.place(instruction, 1, true)?].map(|base| {
                    self.builder
                        .push(Op::Element { base, index, stride: (MAP_BYTES / 32).into() }, Scalar::Ptr)
                });
            let word = self.builder.load(from, Scalar::U32, access(Scalar::U32));
            self.builder.store(to, word, access(Scalar::U32));
            return self.fence(instruction);
        }
        let (start, ty) = instruction.choose(&[
            ("global_address", (at::BASE, Scalar::U64)),
            ("global_dim", (at::SIZES, Scalar::U64)),
            ("global_stride", (at::STRIDES, Scalar::U64)),
            ("box_dim", (at::BOX, Scalar::U32)),
            ("element_stride", (at::STEPS, Scalar::U32)),
            ("rank", (at::RANK, Scalar::U8)),
            ("swizzle_mode", (at::SWIZZLE, Scalar::U8)),
            ("fill_mode", (at::FILL, Scalar::U8)),
        ])?;
        let map = self.place(instruction, 0, instruction.has("shared"))?;
        let mut field = self.builder.offset(map, start as i64);
        if instruction.operands.len() == 3 {
            let index = self.source(instruction, 1, Scalar::U32)?;
            field =
                self.builder.push(Op::Element { base: field, index, stride: ty.size().into() }, Scalar::Ptr);
        }
        let value = self.read(instruction.operands.last()?, instruction.ty()?)?;
        // The instruction counts ranks from 0.
        let value = self.with_constant(Binary::Add, value, instruction.has("rank").into());
        let value = self.builder.convert(value, ty);
        self.builder.store(field, value, access(ty));
        Some(())
    }
}

fn reduction(instruction: &Instruction) -> Option<Reduction> {
    Some(Reduction { op: instruction.modifiers.iter().find_map(|name| atomic(name))?, ty: instruction.ty()? })
}
