//! Sums, products, comparisons and conversions.

use ir::{Binary, Compare, Math, Op, Scalar, Unary, Value};

use super::Asm;
use super::parse::Instruction;

/// Those that change a result in a way that the IR has no operation for.
const NOT_MODELLED: [&str; 8] = ["sat", "satfinite", "relu", "NaN", "xorsign", "rm", "rp", "rna"];

impl Asm<'_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Option<()> {
        let is_packed = instruction.modifiers.iter().any(|modifier| modifier.ends_with("x2"));
        if is_packed || NOT_MODELLED.iter().any(|modifier| instruction.has(modifier)) {
            return None;
        }
        let ty = instruction.ty()?;
        let value = match instruction.name {
            "cvt" => self.convert(instruction)?,
            _ if instruction.has("rz") => return None,
            "add" | "addc" | "sub" | "subc" => {
                let [a, b] = self.sources(instruction, ty)?;
                self.sum(instruction, a, b)
            }
            "mul" => self.product(instruction, ty)?,
            "mad" | "madc" if !ty.is_float() => {
                let product = self.product(instruction, ty)?;
                let addend = self.source(instruction, 3, self.builder.ty(product))?;
                self.sum(instruction, product, addend)
            }
            "mad" | "fma" => {
                let operands: [Value; 3] = self.sources(instruction, ty)?;
                self.builder.push(Op::Math(Math::Fma, operands[..].into()), ty)
            }
            "neg" => {
                let [a] = self.sources(instruction, ty)?;
                self.builder.push(Op::Unary(Unary::Negate, a), ty)
            }
            "rcp" => {
                let ([a], one) = (self.sources(instruction, ty)?, self.read("1.0", ty)?);
                self.builder.binary(Binary::Divide, one, a)
            }
            "setp" if instruction.operands.len() == 3 && !instruction.operands[0].contains('|') => {
                self.comparison(instruction, ty)?
            }
            "selp" => {
                let ([a, b], condition) =
                    (self.sources(instruction, ty)?, self.source(instruction, 3, Scalar::Bool)?);
                self.select(condition, a, b)
            }
            name => match binary(name) {
                Some(op) => {
                    let [a, b] = self.sources(instruction, ty)?;
                    self.builder.binary(op, a, b)
                }
                None => {
                    let (math, [a]) = (math(name)?, self.sources(instruction, ty)?);
                    self.builder.push(Op::Math(math, [a][..].into()), ty)
                }
            },
        };
        self.write(instruction, value)
    }

    /// With the carry that `addc` takes in and that `.cc` gives out; for `sub`, the borrow.
    fn sum(&mut self, instruction: &Instruction, a: Value, b: Value) -> Value {
        let ty = self.builder.ty(a);
        let op = if instruction.name.starts_with("sub") { Binary::Subtract } else { Binary::Add };
        let mut terms = vec![b];
        if instruction.name.ends_with('c') {
            let carry = match self.flags.carry {
                Some(register) => self.builder.push(Op::Get(register), Scalar::Bool),
                None => self.unset("CC.CF", Scalar::Bool),
            };
            terms.push(self.builder.convert(carry, ty));
        }
        let unsigned = Scalar::unsigned(ty.size()).unwrap_or(ty);
        let (mut total, mut carry) = (a, None);
        for term in terms {
            let next = self.builder.binary(op, total, term);
            if instruction.has("cc") {
                let [old, new] = [total, next].map(|value| self.reinterpret(value, unsigned));
                let order = if op == Binary::Add { Compare::Less } else { Compare::Greater };
                let wrapped = self.builder.compare(order, new, old);
                carry = Some(carry.map_or(wrapped, |carry| self.builder.binary(Binary::Or, carry, wrapped)));
            }
            total = next;
        }
        if let Some(carry) = carry {
            let register =
                *self.flags.carry.get_or_insert_with(|| self.builder.function.registers.alloc(Scalar::Bool));
            self.builder.effect(Op::Set(register, carry));
        }
        total
    }

    fn product(&mut self, instruction: &Instruction, ty: Scalar) -> Option<Value> {
        let mut factors: [Value; 2] = self.sources(instruction, ty)?;
        if instruction.has("hi") {
            return Some(self.builder.push(Op::Math(Math::MultiplyHigh, factors[..].into()), ty));
        }
        if instruction.has("wide") {
            let wide = Scalar::unsigned(ty.size() * 2)?;
            factors = factors.map(|factor| self.builder.convert(factor, wide));
        }
        Some(self.builder.binary(Binary::Multiply, factors[0], factors[1]))
    }

    fn comparison(&mut self, instruction: &Instruction, ty: Scalar) -> Option<Value> {
        let [a, b] = self.sources(instruction, ty)?;
        let op = match *instruction.modifiers.first()? {
            "eq" => Compare::Equal,
            "ne" if ty.is_float() => return None,
            "ne" | "neu" => Compare::NotEqual,
            "lt" | "lo" => Compare::Less,
            "le" | "ls" => Compare::LessOrEqual,
            "gt" | "hi" => Compare::Greater,
            "ge" | "hs" => Compare::GreaterOrEqual,
            _ => return None,
        };
        Some(self.builder.compare(op, a, b))
    }

    fn convert(&mut self, instruction: &Instruction) -> Option<Value> {
        let [to, from] = instruction.types().collect::<Vec<_>>().try_into().ok()?;
        if instruction.has("rz") || instruction.operands.len() != 2 {
            return None;
        }
        let [mut value] = self.sources(instruction, from)?;
        let roundings =
            [("rni", Math::Rint), ("rzi", Math::Trunc), ("rmi", Math::Floor), ("rpi", Math::Ceil)];
        if let Some(&(_, math)) = roundings.iter().find(|(name, _)| instruction.has(name)) {
            value = self.builder.push(Op::Math(math, [value][..].into()), from);
        }
        Some(self.builder.convert(value, to))
    }
}

fn binary(name: &str) -> Option<Binary> {
    Some(match name {
        "div" => Binary::Divide,
        "rem" => Binary::Remainder,
        "min" => Binary::Min,
        "max" => Binary::Max,
        "and" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        _ => return None,
    })
}

fn math(name: &str) -> Option<Math> {
    Some(match name {
        "ex2" => Math::FastExp2,
        "lg2" => Math::FastLog2,
        "sin" => Math::FastSin,
        "cos" => Math::FastCos,
        "tanh" => Math::FastTanh,
        "abs" | "sqrt" | "rsqrt" | "popc" | "clz" | "brev" => Math::from_name(name)?,
        _ => return None,
    })
}
