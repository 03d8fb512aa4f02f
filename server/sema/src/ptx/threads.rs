//! What the lanes of a warp do together, and what ends or pauses a thread.

use ir::{Binary, Builtin, Compare, Intrinsic, Math, Op, Scalar, Shuffle, Value, Vote};

use super::Asm;
use super::parse::Instruction;

impl Asm<'_> {
    pub(super) fn threads(&mut self, instruction: &Instruction) -> Option<()> {
        match instruction.name {
            "trap" | "brkpt" => self.perform(Intrinsic::Trap, &[]),
            "exit" => self.perform(Intrinsic::Exit, &[]),
            "nanosleep" | "griddepcontrol" | "pmevent" => Some(()),
            "setmaxnreg" => {
                let registers = self.source(instruction, 0, Scalar::U32)?;
                self.perform(Intrinsic::SetRegisters, &[registers])
            }
            "shfl" => self.shuffle(instruction),
            "vote" => self.vote(instruction),
            "elect" => self.elect(instruction),
            "match" => self.match_values(instruction),
            "redux" => self.reduce(instruction),
            "movmatrix" => {
                let [pair] = self.sources(instruction, Scalar::U32)?;
                let transposed = self.intrinsic(Intrinsic::TransposeMatrix, &[pair], Scalar::U32);
                self.write(instruction, transposed)
            }
            "activemask" => {
                let mask = self.intrinsic(Intrinsic::ActiveMask, &[], Scalar::U32);
                self.write(instruction, mask)
            }
            _ => None,
        }
    }

    fn shuffle(&mut self, instruction: &Instruction) -> Option<()> {
        let modes =
            [("idx", Shuffle::Index), ("up", Shuffle::Up), ("down", Shuffle::Down), ("bfly", Shuffle::Xor)];
        let mode = instruction.choose(&modes)?;
        let [value, lane, packed] = self.sources(instruction, Scalar::U32)?;
        let mask = self.member_mask(instruction, 4)?;
        // Bits 8 to 12 hold 32 less the width.
        let outside = self.with_constant(Binary::ShiftRight, packed, 8);
        let outside = self.with_constant(Binary::And, outside, 31);
        let warp = self.number(32);
        let width = self.builder.binary(Binary::Subtract, warp, outside);
        let mut result = self.intrinsic(Intrinsic::Shuffle(mode), &[mask, value, lane, width], Scalar::U32);
        // Bits 0 to 4 bound the lanes that may be read. Nearly always, that is the edge of the group.
        let is_at_edge = self.builder.function.constant(packed).is_some_and(|packed| {
            let inside = !(packed >> 8) & 31;
            packed & inside == if mode == Shuffle::Up { 0 } else { inside }
        });
        let predicate = instruction.targets().get(1).copied();
        if !is_at_edge || predicate.is_some() {
            let is_read = self.is_within_clamp(mode, lane, packed, outside);
            if !is_at_edge {
                result = self.select(is_read, result, value);
            }
            self.registers.extend(predicate.map(|name| (name.to_owned(), is_read)));
        }
        self.write(instruction, result)
    }

    /// `outside` has the bits of a lane's number that name its group.
    fn is_within_clamp(&mut self, mode: Shuffle, operand: Value, clamp: Value, outside: Value) -> Value {
        let own = self.builder.push(Op::Builtin(Builtin::LaneId), Scalar::U32);
        let (group, inside) =
            (self.builder.binary(Binary::And, own, outside), self.with_constant(Binary::Xor, outside, 31));
        let mut in_group = |lane| {
            let lane = self.builder.binary(Binary::And, lane, inside);
            self.builder.binary(Binary::Or, group, lane)
        };
        let (bound, named) = (in_group(clamp), in_group(operand));
        let distance = self.with_constant(Binary::And, operand, 31);
        let (low, high) = match mode {
            Shuffle::Up => (self.builder.binary(Binary::Add, bound, distance), own),
            Shuffle::Down => (self.builder.binary(Binary::Add, own, distance), bound),
            Shuffle::Xor => (self.builder.binary(Binary::Xor, own, distance), bound),
            Shuffle::Index => (named, bound),
        };
        self.builder.compare(Compare::LessOrEqual, low, high)
    }

    fn vote(&mut self, instruction: &Instruction) -> Option<()> {
        let operands = [self.member_mask(instruction, 2)?, self.source(instruction, 1, Scalar::Bool)?];
        let mut vote = |mode| self.intrinsic(Intrinsic::WarpVote(mode), &operands, Scalar::U32);
        let result = if instruction.has("uni") {
            let (all, any) = (vote(Vote::All), vote(Vote::Any));
            self.builder.compare(Compare::Equal, all, any)
        } else {
            vote(instruction.choose(&[("all", Vote::All), ("any", Vote::Any), ("ballot", Vote::Ballot)])?)
        };
        self.write(instruction, result)
    }

    fn member_mask(&mut self, instruction: &Instruction, at: usize) -> Option<Value> {
        if instruction.has("sync") {
            return self.source(instruction, at, Scalar::U32);
        }
        Some(self.intrinsic(Intrinsic::ActiveMask, &[], Scalar::U32))
    }

    /// The hardware elects the lowest lane of the mask.
    fn elect(&mut self, instruction: &Instruction) -> Option<()> {
        let ([mask], [leader, is_leader]) =
            (self.sources(instruction, Scalar::U32)?, instruction.targets().try_into().ok()?);
        let first = self.builder.push(Op::Math(Math::from_name("ffs")?, [mask][..].into()), Scalar::U32);
        let (first, own) = (self.with_constant(Binary::Subtract, first, 1), self.builtin(Builtin::LaneId));
        self.registers.insert(str::to_owned(leader), first);
        self.registers.insert(str::to_owned(is_leader), self.builder.compare(Compare::Equal, own, first));
        Some(())
    }

    fn match_values(&mut self, instruction: &Instruction) -> Option<()> {
        let ([value], mask) =
            (self.sources(instruction, instruction.ty()?)?, self.member_mask(instruction, 2)?);
        let mut result = self.intrinsic(Intrinsic::MatchAny, &[mask, value], Scalar::U32);
        if instruction.has("all") {
            let (yes, none) = (self.builder.constant(Scalar::Bool, 1), self.number(0));
            let present = self.intrinsic(Intrinsic::WarpVote(Vote::Ballot), &[mask, yes], Scalar::U32);
            let agree = self.builder.compare(Compare::Equal, result, present);
            result = self.select(agree, present, none);
            self.registers.extend(instruction.targets().get(1).map(|&name| (name.to_owned(), agree)));
        }
        self.write(instruction, result)
    }

    fn reduce(&mut self, instruction: &Instruction) -> Option<()> {
        use Binary::{Add, And, Max, Min, Or, Xor};
        let ops = [("add", Add), ("min", Min), ("max", Max), ("and", And), ("or", Or), ("xor", Xor)];
        let (op, ty) = (instruction.choose(&ops).filter(|_| !instruction.has("NaN"))?, instruction.ty()?);
        let ([mut value], mask) = (self.sources(instruction, ty)?, self.member_mask(instruction, 2)?);
        if instruction.has("abs") {
            value = self.builder.push(Op::Math(Math::from_name("abs")?, [value][..].into()), ty);
        }
        let result = self.intrinsic(Intrinsic::WarpReduce(op), &[mask, value], ty);
        self.write(instruction, result)
    }
}
