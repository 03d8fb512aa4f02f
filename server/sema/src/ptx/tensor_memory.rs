//! Blackwell's `tcgen05` and cluster launch control, as the PTX ISA documents them.
//!
//! What tensor memory holds is not followed. What is kept is how these instructions use shared memory and
//! mbarriers, and what orders them.

use ir::{
    Access, Builtin, Bulk, Compare, Intrinsic, Manner, Op, Operands, Scalar, TensorMemory, UnknownKind, Value,
};

use super::Asm;
use super::parse::Instruction;

/// The most blocks that a cluster can have.
const MAX_CLUSTER: u64 = 16;

impl Asm<'_> {
    pub(super) fn tensor_memory(&mut self, instruction: &Instruction) -> Option<()> {
        let mut operands = Operands::new();
        let kind = match *instruction.modifiers.first()? {
            "alloc" => return self.allocate_columns(instruction),
            "dealloc" | "relinquish_alloc_permit" => return Some(()),
            "fence::before_thread_sync" | "fence::after_thread_sync" => TensorMemory::Fence,
            "wait::ld" | "wait::st" => TensorMemory::Wait,
            "commit" => {
                let barrier = self.place(instruction, 0, instruction.has("shared"))?;
                operands.extend([barrier, self.blocks(instruction, 1)?]);
                TensorMemory::Commit
            }
            "mma" | "cp" | "shift" => {
                operands.push(self.column(instruction, 0)?);
                // The two factors, or the source of a copy. One in brackets is in tensor memory.
                for operand in instruction.operands.iter().skip(1).take(2).filter(|own| !own.starts_with('['))
                {
                    operands.push(self.read(operand, Scalar::U64)?);
                }
                TensorMemory::Start
            }
            "ld" => {
                let at = instruction.operands.iter().position(|operand| operand.starts_with('['))?;
                let targets: Vec<&str> =
                    instruction.operands[..at].iter().flat_map(|own| super::parse::elements(own)).collect();
                let (load, column) =
                    (TensorMemory::Load(targets.len().try_into().ok()?), self.column(instruction, at)?);
                let all = self.intrinsic(Intrinsic::TensorMemory(load), &[column], Scalar::U32);
                self.write_parts(&targets, all, Scalar::U32);
                return Some(());
            }
            "st" => {
                operands.push(self.column(instruction, 0)?);
                operands.extend(self.vector(instruction.operands.last()?, Scalar::U32)?);
                TensorMemory::Store
            }
            _ => return None,
        };
        self.perform(Intrinsic::TensorMemory(kind), &operands)
    }

    /// An address in tensor memory, without a constant offset that it may have.
    fn column(&mut self, instruction: &Instruction, at: usize) -> Option<Value> {
        let address = instruction.operands.get(at)?.trim_matches(['[', ']']).split('+').next()?;
        self.read(address.trim(), Scalar::U32)
    }

    /// The warp stores one word, the address of its new columns.
    fn allocate_columns(&mut self, instruction: &Instruction) -> Option<()> {
        let place = self.place(instruction, 0, instruction.has("shared"))?;
        let columns = self.not_computed("tensor memory is not modelled");
        let (lane, zero, all) = (self.builtin(Builtin::LaneId), self.number(0), self.number(u32::MAX.into()));
        let is_first = self.builder.compare(Compare::Equal, lane, zero);
        self.only_if(is_first, |asm| {
            asm.builder.store(place, columns, Access { align: 4, manner: Manner::Verbatim })
        });
        self.perform(Intrinsic::WarpBarrier, &[all])
    }

    /// `clusterlaunchcontrol.try_cancel` sends an answer of 16 bytes, perhaps to every block of the cluster.
    pub(super) fn cancel_cluster(&mut self, instruction: &Instruction) -> Option<()> {
        let is_shared = instruction.has("shared");
        let places = [self.place(instruction, 0, is_shared)?, self.place(instruction, 1, is_shared)?];
        let word = self.not_computed("which cluster a launch gives up is not modelled");
        let send = |asm: &mut Self, [to, barrier]: [Value; 2]| {
            asm.perform(Intrinsic::Bulk(Bulk::Values(None)), &[to, barrier, word, word, word, word]);
        };
        if !instruction.has("multicast") {
            send(self, places);
            return Some(());
        }
        let size = self.cluster_size();
        for rank in 0..MAX_CLUSTER {
            let rank = self.number(rank);
            let exists = self.builder.compare(Compare::Less, rank, size);
            self.only_if(exists, |asm| {
                let places =
                    places.map(|place| asm.intrinsic(Intrinsic::InBlock, &[place, rank], Scalar::Ptr));
                send(asm, places);
            });
        }
        Some(())
    }

    fn not_computed(&mut self, reason: &str) -> Value {
        self.push_unknown(UnknownKind::Computation, reason.to_owned(), Operands::new(), Scalar::U32)
    }

    fn only_if(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.builder.open();
        body(self);
        let then = self.builder.close();
        self.builder.effect(Op::If { condition, then, otherwise: Vec::new() });
    }
}
