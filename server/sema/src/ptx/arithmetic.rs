//! Sums and products of integers. Floats, conversions and comparisons have modules of their own.

mod comparisons;
mod floats;

use ir::{Binary, Compare, Math, Op, Scalar, Unary, Value};

use super::Asm;
use super::parse::Instruction;

impl Asm<'_> {
    pub(super) fn arithmetic(&mut self, instruction: &Instruction) -> Option<()> {
        let is_of_integers = matches!(floats::Kind::all(instruction)[..], [floats::Kind::Integer(_)]);
        match instruction.name {
            "setp" => return self.set_predicates(instruction),
            "selp" => {}
            _ if !is_of_integers => return self.floats(instruction),
            _ if instruction.has("sat") || instruction.has("relu") => return None,
            _ => {}
        }
        let ty = instruction.ty()?;
        let value = match instruction.name {
            "add" | "addc" | "sub" | "subc" => {
                let [a, b] = self.sources(instruction, ty)?;
                self.sum(instruction, a, b)
            }
            "mul" => self.product(instruction, ty)?,
            "mad" | "madc" => {
                let product = self.product(instruction, ty)?;
                let addend = self.source(instruction, 3, self.builder.ty(product))?;
                self.sum(instruction, product, addend)
            }
            "neg" => {
                let [a] = self.sources(instruction, ty)?;
                self.builder.push(Op::Unary(Unary::Negate, a), ty)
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
                None if !matches!(name, "abs" | "popc" | "clz" | "brev") => return None,
                None => {
                    let (math, [a]) = (Math::from_name(name)?, self.sources(instruction, ty)?);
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
