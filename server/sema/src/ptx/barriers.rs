//! Barriers of blocks and clusters, mbarriers and fences.

use ir::{Binary, Fence, Intrinsic, Mbarrier, Named, Party, Scalar, Vote};

use super::Asm;
use super::branches::SPIN;
use super::memory::ordering;
use super::parse::Instruction;

impl Asm<'_> {
    pub(super) fn barrier(&mut self, instruction: &Instruction) -> Option<()> {
        if instruction.has("cluster") {
            let arrive = Intrinsic::Arrive { party: Party::Cluster, releases: !instruction.has("relaxed") };
            let halves = [("arrive", arrive), ("wait", Intrinsic::Wait(Party::Cluster))];
            return self.perform(instruction.choose(&halves)?, &[]);
        }
        if instruction.has("red") {
            return self.barrier_vote(instruction);
        }
        let first = self.source(instruction, 0, Scalar::U32)?;
        if instruction.has("warp") {
            return self.perform(Intrinsic::WarpBarrier, &[first]);
        }
        // A barrier with no thread count waits for the whole block, whatever its number.
        if instruction.operands.len() == 1 && instruction.has("sync") {
            let is_aligned = instruction.name == "bar" || instruction.has("aligned");
            return self.perform(Intrinsic::Barrier { is_aligned }, &[first]);
        }
        let named = instruction.choose(&[("arrive", Named::Arrive), ("sync", Named::Sync)])?;
        let threads = self.source(instruction, 1, Scalar::U32)?;
        self.perform(Intrinsic::Named(named), &[first, threads])
    }

    /// `bar.red.popc.u32 result, id, threads, predicate`, perhaps without `threads`.
    fn barrier_vote(&mut self, instruction: &Instruction) -> Option<()> {
        let vote = instruction.choose(&[("popc", Vote::Count), ("and", Vote::All), ("or", Vote::Any)])?;
        let predicate = self.read(instruction.operands.last()?, Scalar::Bool)?;
        let result = if instruction.operands.len() == 4 {
            let [id, threads] = self.sources(instruction, Scalar::U32)?;
            self.intrinsic(Intrinsic::Named(Named::Vote(vote)), &[id, threads, predicate], Scalar::I32)
        } else {
            self.intrinsic(Intrinsic::BarrierVote(vote), &[predicate], Scalar::I32)
        };
        let result = self.builder.convert(result, instruction.ty()?);
        self.write(instruction, result)
    }

    pub(super) fn mbarrier(&mut self, instruction: &Instruction) -> Option<()> {
        let at = instruction.operands.iter().position(|operand| operand.starts_with('['))?;
        let barrier = self.address(instruction.operands[at], instruction.has("shared"))?;
        let number = match instruction.operands.get(at + 1) {
            Some(operand) => self.read(operand, Scalar::U32)?,
            None => self.number(1),
        };
        let kind = match *instruction.modifiers.first()? {
            "inval" => return self.perform(Intrinsic::Mbarrier(Mbarrier::Invalidate), &[barrier]),
            "init" => Mbarrier::Init,
            "expect_tx" => Mbarrier::Expect,
            "complete_tx" => Mbarrier::Complete,
            name @ ("arrive" | "arrive_drop") => {
                let mut count = number;
                if instruction.has("expect_tx") {
                    self.perform(Intrinsic::Mbarrier(Mbarrier::Expect), &[barrier, number]);
                    count = self.number(1);
                }
                let arrive =
                    Mbarrier::Arrive { drops: name == "arrive_drop", releases: !instruction.has("relaxed") };
                let state = self.intrinsic(Intrinsic::Mbarrier(arrive), &[barrier, count], Scalar::U64);
                return if at == 0 { Some(()) } else { self.write(instruction, state) };
            }
            "test_wait" | "try_wait" => {
                // What an arrival gives has the parity of its phase in the lowest bit.
                let operands = [barrier, self.with_constant(Binary::And, number, 1)];
                let passed = if instruction.name == SPIN {
                    self.perform(Intrinsic::Mbarrier(Mbarrier::Wait), &operands);
                    self.builder.constant(Scalar::Bool, 1)
                } else {
                    self.intrinsic(Intrinsic::Mbarrier(Mbarrier::Test), &operands, Scalar::Bool)
                };
                return self.write(instruction, passed);
            }
            _ => return None,
        };
        self.perform(Intrinsic::Mbarrier(kind), &[barrier, number])
    }

    /// A fence that is limited to mbarriers or to tensor maps counts as one for all of memory.
    pub(super) fn fence(&mut self, instruction: &Instruction) -> Option<()> {
        match instruction.has("proxy") {
            true if instruction.has("async") => self.perform(Intrinsic::Fence(Fence::Proxy), &[]),
            // It is about two virtual addresses of the same bytes.
            true if instruction.has("alias") => Some(()),
            _ => self.perform(Intrinsic::Fence(Fence::Memory(ordering(instruction))), &[]),
        }
    }
}
