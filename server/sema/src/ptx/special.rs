//! Special registers, and a block's place in its cluster.

use ir::{Binary, Builtin, Compare, Intrinsic, Op, Scalar, Value};

use super::Asm;
use super::parse::Instruction;

/// A shared address holds the rank of its block from this bit up.
const RANK_BIT: u64 = 24;

impl Asm<'_> {
    pub(super) fn special_register(&mut self, name: &str) -> Option<Value> {
        let (name, axis) = name.split_once('.').unwrap_or((name, "x"));
        let axis = ["x", "y", "z"].iter().position(|own| *own == axis)? as u8;
        Some(match name {
            "%tid" => self.builtin(Builtin::ThreadIdx(axis)),
            "%ntid" => self.builtin(Builtin::BlockDim(axis)),
            "%ctaid" => self.builtin(Builtin::BlockIdx(axis)),
            "%nctaid" => self.builtin(Builtin::GridDim(axis)),
            "%laneid" => self.builtin(Builtin::LaneId),
            "%cluster_nctaid" => self.builtin(Builtin::ClusterDim(axis)),
            "%cluster_ctaid" => self.by_cluster(Binary::Remainder, Builtin::BlockIdx, axis),
            "%clusterid" => self.by_cluster(Binary::Divide, Builtin::BlockIdx, axis),
            "%nclusterid" => self.by_cluster(Binary::Divide, Builtin::GridDim, axis),
            "%cluster_ctarank" => self.rank_in_cluster(),
            "%cluster_nctarank" => self.cluster_size(),
            "%is_explicit_cluster" => {
                let (size, one) = (self.cluster_size(), self.number(1));
                self.builder.compare(Compare::Greater, size, one)
            }
            "WARP_SZ" => self.number(32),
            "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => {
                self.intrinsic(Intrinsic::Clock, &[], Scalar::U64)
            }
            _ => self.lane_mask(name.strip_prefix("%lanemask_")?)?,
        })
    }

    pub(super) fn builtin(&mut self, builtin: Builtin) -> Value {
        self.builder.push(Op::Builtin(builtin), Scalar::U32)
    }

    fn by_cluster(&mut self, op: Binary, blocks: fn(u8) -> Builtin, axis: u8) -> Value {
        let (blocks, size) = (self.builtin(blocks(axis)), self.builtin(Builtin::ClusterDim(axis)));
        self.builder.binary(op, blocks, size)
    }

    fn rank_in_cluster(&mut self) -> Value {
        let outermost = self.by_cluster(Binary::Remainder, Builtin::BlockIdx, 2);
        [1, 0].into_iter().fold(outermost, |rank, axis| {
            let size = self.builtin(Builtin::ClusterDim(axis));
            let before = self.builder.binary(Binary::Multiply, rank, size);
            let index = self.by_cluster(Binary::Remainder, Builtin::BlockIdx, axis);
            self.builder.binary(Binary::Add, before, index)
        })
    }

    pub(super) fn cluster_size(&mut self) -> Value {
        let [x, y, z] = [0, 1, 2].map(|axis| self.builtin(Builtin::ClusterDim(axis)));
        let plane = self.builder.binary(Binary::Multiply, x, y);
        self.builder.binary(Binary::Multiply, plane, z)
    }

    fn lane_mask(&mut self, relation: &str) -> Option<Value> {
        let (pattern, is_inverted) = match relation {
            "eq" => (1, false),
            "ge" => (u64::MAX, false),
            "gt" => (u64::MAX - 1, false),
            "lt" => (u64::MAX, true),
            "le" => (u64::MAX - 1, true),
            _ => return None,
        };
        let (pattern, lane) = (self.number(pattern), self.builtin(Builtin::LaneId));
        let mask = self.builder.binary(Binary::ShiftLeft, pattern, lane);
        Some(if is_inverted { self.not(mask) } else { mask })
    }

    /// `mapa`: an address comes back in the form that it has, generic or shared.
    pub(super) fn map_address(&mut self, instruction: &Instruction) -> Option<()> {
        let is_shared = instruction.has("shared");
        let (own, rank) = (self.place(instruction, 1, is_shared)?, self.source(instruction, 2, Scalar::U32)?);
        let mut mapped = self.intrinsic(Intrinsic::InBlock, &[own, rank], Scalar::Ptr);
        if is_shared {
            mapped = self.intrinsic(Intrinsic::ToShared, &[mapped], instruction.ty()?);
        }
        self.write(instruction, mapped)
    }

    /// `getctarank`
    pub(super) fn rank_of_address(&mut self, instruction: &Instruction) -> Option<()> {
        let pointer = self.place(instruction, 1, instruction.has("shared"))?;
        let address = self.intrinsic(Intrinsic::ToShared, &[pointer], Scalar::U32);
        let rank = self.with_constant(Binary::ShiftRight, address, RANK_BIT);
        self.write(instruction, rank)
    }
}
