//! Moves, shifts and bit fields.

use ir::{Binary, Math, Op, Scalar, Value};

use super::Asm;
use super::parse::{self, Instruction};

impl Asm<'_> {
    pub(super) fn bits(&mut self, instruction: &Instruction) -> Option<()> {
        let ty = instruction.ty()?;
        let value = match instruction.name {
            "mov" => return self.mov(instruction, ty),
            "not" => {
                let [a] = self.sources(instruction, ty)?;
                self.not(a)
            }
            "shl" | "shr" => {
                let ([a], count) =
                    (self.sources(instruction, ty)?, self.source(instruction, 2, Scalar::U32)?);
                let op = if instruction.name == "shl" { Binary::ShiftLeft } else { Binary::ShiftRight };
                self.builder.binary(op, a, count)
            }
            "shf" => self.funnel_shift(instruction)?,
            "prmt" if instruction.modifiers.len() == 1 => self.permute(instruction)?,
            "lop3" => self.truth_table(instruction)?,
            "bfe" => self.extract(instruction, ty)?,
            "bfi" => self.insert(instruction, ty)?,
            "bfind" if !ty.is_signed() && !instruction.has("shiftamt") => {
                let [a] = self.sources(instruction, ty)?;
                let zeros = self.builder.push(Op::Math(Math::LeadingZeros, [a][..].into()), Scalar::U32);
                let top = self.builder.constant(Scalar::U32, u64::from(ty.size() * 8 - 1));
                self.builder.binary(Binary::Subtract, top, zeros)
            }
            _ => return None,
        };
        self.write(instruction, value)
    }

    /// Either side may be a vector, which is packed with its first element lowest.
    fn mov(&mut self, instruction: &Instruction, ty: Scalar) -> Option<()> {
        let [targets, sources] = <[&str; 2]>::try_from(&instruction.operands[..]).ok()?.map(parse::elements);
        if let ([target], [source]) = (&targets[..], &sources[..]) {
            // A pointer stays one, so that it can still be traced.
            let is_pointer =
                self.registers.get(*source).is_some_and(|&value| self.builder.ty(value) == Scalar::Ptr);
            let value = self.read(source, if is_pointer { Scalar::Ptr } else { ty })?;
            self.registers.insert((*target).to_owned(), value);
            return Some(());
        }
        let part = |count: usize| Scalar::unsigned(ty.size() / count as u32);
        let (from, to) = (part(sources.len())?, part(targets.len())?);
        let mut packed = self.builder.constant(ty, 0);
        for (source, at) in sources.iter().zip(0..) {
            let value = self.read(source, from)?;
            let value = self.builder.convert(value, ty);
            let value = self.with_constant(Binary::ShiftLeft, value, u64::from(at * from.size() * 8));
            packed = self.builder.binary(Binary::Or, packed, value);
        }
        for (&target, at) in targets.iter().zip(0..) {
            let value = self.with_constant(Binary::ShiftRight, packed, u64::from(at * to.size() * 8));
            self.registers.insert(target.to_owned(), self.builder.convert(value, to));
        }
        Some(())
    }

    fn funnel_shift(&mut self, instruction: &Instruction) -> Option<Value> {
        let [low, high, count] = self.sources(instruction, Scalar::U32)?;
        let (limit, bound) = if instruction.has("clamp") { (Binary::Min, 32) } else { (Binary::And, 31) };
        let count = self.with_constant(limit, count, bound);
        let width = self.builder.constant(Scalar::U32, 32);
        let rest = self.builder.binary(Binary::Subtract, width, count);
        let (up, down) = if instruction.has("l") { (count, rest) } else { (rest, count) };
        let high = self.builder.binary(Binary::ShiftLeft, high, up);
        let low = self.builder.binary(Binary::ShiftRight, low, down);
        Some(self.builder.binary(Binary::Or, high, low))
    }

    /// The top bit of a selector's nibble asks for the byte's sign in all its bits.
    fn permute(&mut self, instruction: &Instruction) -> Option<Value> {
        let [a, b, selector] = self.sources(instruction, Scalar::U32)?;
        let mut permute =
            |a, b, s| self.builder.push(Op::Math(Math::BytePermute, [a, b, s][..].into()), Scalar::U32);
        let bytes = permute(a, b, selector);
        if self.builder.function.constant(selector).is_some_and(|selector| selector & 0x8888 == 0) {
            return Some(bytes);
        }
        let signs = self.with_constant(Binary::ShiftRight, bytes, 7);
        let signs = self.with_constant(Binary::And, signs, 0x0101_0101);
        let signs = self.with_constant(Binary::Multiply, signs, 0xff);
        let choice = self.with_constant(Binary::And, selector, 0x8888);
        let choice = self.with_constant(Binary::ShiftRight, choice, 1);
        let choice = self.with_constant(Binary::Or, choice, 0x3210);
        Some(self.builder.push(Op::Math(Math::BytePermute, [bytes, signs, choice][..].into()), Scalar::U32))
    }

    /// The sum of the table's rows. The table is a constant, so those that are off fold away.
    fn truth_table(&mut self, instruction: &Instruction) -> Option<Value> {
        let [a, b, c, table] = self.sources(instruction, Scalar::U32)?;
        let inputs = [c, b, a].map(|input| [self.not(input), input]);
        let mut result = self.builder.constant(Scalar::U32, 0);
        for row in 0..8 {
            let bit = self.with_constant(Binary::ShiftRight, table, row as u64);
            let bit = self.with_constant(Binary::And, bit, 1);
            if self.builder.function.constant(bit) == Some(0) {
                continue;
            }
            let mut term = self.with_constant(Binary::Multiply, bit, u32::MAX.into());
            for (place, input) in inputs.iter().enumerate() {
                term = self.builder.binary(Binary::And, term, input[row >> place & 1]);
            }
            result = self.builder.binary(Binary::Or, result, term);
        }
        Some(result)
    }

    fn extract(&mut self, instruction: &Instruction, ty: Scalar) -> Option<Value> {
        let [a] = self.sources(instruction, ty)?;
        let (start, mask) = self.field(instruction, 2, ty)?;
        let shifted = self.builder.binary(Binary::ShiftRight, a, start);
        let field = self.builder.binary(Binary::And, shifted, mask);
        if !ty.is_signed() {
            return Some(field);
        }
        let below = self.with_constant(Binary::ShiftRight, mask, 1);
        let sign = self.builder.binary(Binary::Xor, mask, below);
        let flipped = self.builder.binary(Binary::Xor, field, sign);
        Some(self.builder.binary(Binary::Subtract, flipped, sign))
    }

    fn insert(&mut self, instruction: &Instruction, ty: Scalar) -> Option<Value> {
        let [field, base] = self.sources(instruction, ty)?;
        let (start, mask) = self.field(instruction, 3, ty)?;
        let [field, mask] = [field, mask].map(|value| self.builder.binary(Binary::ShiftLeft, value, start));
        let changes = self.builder.binary(Binary::Xor, field, base);
        let changes = self.builder.binary(Binary::And, changes, mask);
        Some(self.builder.binary(Binary::Xor, base, changes))
    }

    /// The start that operand `at` gives, and as many low bits as the next one says.
    fn field(&mut self, instruction: &Instruction, at: usize, ty: Scalar) -> Option<(Value, Value)> {
        let (start, length) =
            (self.source(instruction, at, Scalar::U8)?, self.source(instruction, at + 1, Scalar::U8)?);
        let ones = self.builder.constant(ty, u64::MAX);
        let above = self.builder.binary(Binary::ShiftLeft, ones, length);
        Some((start, self.not(above)))
    }
}
