//! Barriers, warp instructions and special registers.

use ir::{Binary, Builtin, Intrinsic, Op, Scalar, Shuffle, UnknownKind, Value, Vote};

use super::Asm;
use super::parse::{self, Instruction};

impl Asm<'_> {
    pub(super) fn threads(&mut self, instruction: &Instruction) -> Option<()> {
        let (intrinsic, operands) = match instruction.name {
            "bar" | "barrier" if instruction.has("warp") => {
                (Intrinsic::WarpBarrier, vec![self.source(instruction, 0, Scalar::U32)?])
            }
            // A barrier with no thread count waits for the whole block, whatever its number.
            "bar" | "barrier" if instruction.has("sync") && instruction.operands.len() == 1 => {
                let id = self.source(instruction, 0, Scalar::U32)?;
                (
                    Intrinsic::Barrier {
                        is_aligned: instruction.name == "bar" || instruction.has("aligned"),
                    },
                    vec![id],
                )
            }
            "bar" | "barrier" | "mbarrier" => return self.other_barrier(instruction),
            "membar" | "fence" => {
                (Intrinsic::Fence(ir::Fence::Memory(super::memory::ordering(instruction))), Vec::new())
            }
            "trap" | "brkpt" => (Intrinsic::Trap, Vec::new()),
            "nanosleep" | "setmaxnreg" | "griddepcontrol" | "pmevent" => return Some(()),
            "exit" => {
                let reason = "the PTX instruction `exit` is not modelled".to_owned();
                self.push_unknown(UnknownKind::Opaque, reason, Default::default(), Scalar::Void);
                return Some(());
            }
            "shfl" => return self.shuffle(instruction),
            "vote" => return self.vote(instruction),
            "activemask" => {
                let mask = self.intrinsic(Intrinsic::ActiveMask, &[], Scalar::U32);
                return self.write(instruction, mask);
            }
            _ => return None,
        };
        self.intrinsic(intrinsic, &operands, Scalar::Void);
        Some(())
    }

    fn other_barrier(&mut self, instruction: &Instruction) -> Option<()> {
        self.intrinsic(Intrinsic::OtherBarrier, &[], Scalar::Void);
        let gives_value = instruction.name == "mbarrier" || instruction.has("red");
        if gives_value && instruction.operands.first().is_some_and(|first| !first.starts_with('[')) {
            let reason = format!("what `{}` gives is not modelled", instruction.name);
            let value = self.push_unknown(UnknownKind::Computation, reason, Default::default(), Scalar::U64);
            self.write(instruction, value)?;
        }
        Some(())
    }

    fn shuffle(&mut self, instruction: &Instruction) -> Option<()> {
        let modes =
            [("idx", Shuffle::Index), ("up", Shuffle::Up), ("down", Shuffle::Down), ("bfly", Shuffle::Xor)];
        let (_, mode) = modes.into_iter().find(|(name, _)| instruction.has(name))?;
        let [value, lane, packed] = self.sources(instruction, Scalar::U32)?;
        let mask = self.member_mask(instruction, 4)?;
        // Bits 8 to 12 hold 32 less the width.
        let outside = self.with_constant(Binary::ShiftRight, packed, 8);
        let outside = self.with_constant(Binary::And, outside, 31);
        let warp = self.builder.constant(Scalar::U32, 32);
        let width = self.builder.binary(Binary::Subtract, warp, outside);
        let result = self.intrinsic(Intrinsic::Shuffle(mode), &[mask, value, lane, width], Scalar::U32);
        if let [_, predicate] = parse::elements(instruction.operands[0])[..] {
            let own = self.builder.push(Op::Builtin(Builtin::LaneId), Scalar::U32);
            let source = self.intrinsic(Intrinsic::Shuffle(mode), &[mask, own, lane, width], Scalar::U32);
            // Out of range, a lane reads itself, which otherwise only a distance of 0 does.
            let moved = self.builder.compare(ir::Compare::NotEqual, source, own);
            let zero = self.builder.constant(Scalar::U32, 0);
            let distance = if mode == Shuffle::Index { zero } else { lane };
            let stays = self.builder.compare(ir::Compare::Equal, distance, zero);
            self.registers.insert(predicate.to_owned(), self.builder.binary(Binary::Or, moved, stays));
        }
        self.write(instruction, result)
    }

    fn vote(&mut self, instruction: &Instruction) -> Option<()> {
        let modes = [("all", Vote::All), ("any", Vote::Any), ("ballot", Vote::Ballot)];
        let (_, mode) = modes.into_iter().find(|(name, _)| instruction.has(name))?;
        let operands = [self.member_mask(instruction, 2)?, self.source(instruction, 1, Scalar::Bool)?];
        let result = self.intrinsic(Intrinsic::WarpVote(mode), &operands, Scalar::U32);
        self.write(instruction, result)
    }

    fn member_mask(&mut self, instruction: &Instruction, at: usize) -> Option<Value> {
        if instruction.has("sync") {
            return self.source(instruction, at, Scalar::U32);
        }
        Some(self.intrinsic(Intrinsic::ActiveMask, &[], Scalar::U32))
    }

    pub(super) fn special_register(&mut self, name: &str) -> Option<Value> {
        let (name, axis) = name.split_once('.').unwrap_or((name, "x"));
        let axis = "xyz".find(axis)? as u8;
        let builtin = match name {
            "%tid" => Builtin::ThreadIdx(axis),
            "%ntid" => Builtin::BlockDim(axis),
            "%ctaid" => Builtin::BlockIdx(axis),
            "%nctaid" => Builtin::GridDim(axis),
            "%laneid" => Builtin::LaneId,
            "WARP_SZ" => return Some(self.builder.constant(Scalar::U32, 32)),
            "%clock" | "%clock64" | "%globaltimer" => {
                return Some(self.intrinsic(Intrinsic::Clock, &[], Scalar::U64));
            }
            _ => return self.lane_mask(name.strip_prefix("%lanemask_")?),
        };
        Some(self.builder.push(Op::Builtin(builtin), Scalar::U32))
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
        let pattern = self.builder.constant(Scalar::U32, pattern);
        let lane = self.builder.push(Op::Builtin(Builtin::LaneId), Scalar::U32);
        let mask = self.builder.binary(Binary::ShiftLeft, pattern, lane);
        Some(if is_inverted { self.not(mask) } else { mask })
    }
}
