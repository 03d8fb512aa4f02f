//! `set` and `setp`, on integers, floats and pairs.

use ir::{Binary, Compare, Scalar, Value, eval};

use super::floats::Kind;
use crate::ptx::Asm;
use crate::ptx::parse::{self, Instruction};

impl Asm<'_> {
    /// `set`, which gives 1.0 or all ones where a comparison holds.
    pub(super) fn set(&mut self, instruction: &Instruction, to: Kind, from: Kind) -> Option<()> {
        let (ty, yes) = match to {
            Kind::Integer(_) if from.count() == 2 => (Scalar::U16, u64::MAX),
            Kind::Integer(ty) => (ty, u64::MAX),
            Kind::Float(format) | Kind::Pair(format) => {
                (format.holder(), eval::from_f64(format.holder(), 1.0))
            }
        };
        let [yes, no] = [yes, 0].map(|bits| self.builder.constant(ty, eval::normalize(ty, bits)));
        let tests = self.tests(instruction, from)?;
        let choose = |test| {
            let test = self.combined(instruction, test)?;
            Some(self.select(test, yes, no))
        };
        let results: Vec<Value> = tests.into_iter().map(choose).collect::<Option<_>>()?;
        self.write_packed(instruction, &results, from)
    }

    /// `setp`. A second predicate is for the upper half of a pair, or else for the opposite test.
    pub(super) fn set_predicates(&mut self, instruction: &Instruction) -> Option<()> {
        let [kind] = Kind::all(instruction)[..] else { return None };
        let (mut tests, targets) =
            (self.tests(instruction, kind)?, parse::elements(instruction.operands.first()?));
        if tests.len() < targets.len() {
            tests.push(self.not(tests[0]));
        }
        let results: Vec<Value> =
            tests.into_iter().map(|test| self.combined(instruction, test)).collect::<Option<_>>()?;
        self.registers.extend(targets.into_iter().map(str::to_owned).zip(results));
        Some(())
    }

    /// With the predicate that `.and`, `.or` and `.xor` take as their last operand.
    fn combined(&mut self, instruction: &Instruction, test: Value) -> Option<Value> {
        let ops = [("and", Binary::And), ("or", Binary::Or), ("xor", Binary::Xor)];
        let Some(&(_, op)) = ops.iter().find(|(name, _)| instruction.has(name)) else { return Some(test) };
        let other = self.source(instruction, 3, Scalar::Bool)?;
        Some(self.builder.binary(op, test, other))
    }

    fn tests(&mut self, instruction: &Instruction, kind: Kind) -> Option<Vec<Value>> {
        let sources = self.all_unpacked(instruction, instruction.operands.get(1..3)?, kind)?;
        let relation = instruction.modifiers.first()?;
        (0..kind.count()).map(|part| self.relation(relation, sources[0][part], sources[1][part])).collect()
    }

    /// A relation that ends in `u` also holds where an operand is a NaN.
    fn relation(&mut self, relation: &str, a: Value, b: Value) -> Option<Value> {
        let opposites =
            [("ltu", "ge"), ("leu", "gt"), ("gtu", "le"), ("geu", "lt"), ("equ", "ne"), ("num", "nan")];
        if let Some((_, opposite)) = opposites.iter().find(|(name, _)| *name == relation) {
            let test = self.relation(opposite, a, b)?;
            return Some(self.not(test));
        }
        let either = match relation {
            "ne" if self.builder.ty(a).is_float() => [(Compare::Less, a, b), (Compare::Greater, a, b)],
            "nan" => [(Compare::NotEqual, a, a), (Compare::NotEqual, b, b)],
            _ => return Some(self.builder.compare(compare(relation)?, a, b)),
        };
        let [first, second] = either.map(|(op, a, b)| self.builder.compare(op, a, b));
        Some(self.builder.binary(Binary::Or, first, second))
    }
}

fn compare(relation: &str) -> Option<Compare> {
    Some(match relation {
        "eq" => Compare::Equal,
        "ne" | "neu" => Compare::NotEqual,
        "lt" | "lo" => Compare::Less,
        "le" | "ls" => Compare::LessOrEqual,
        "gt" | "hi" => Compare::Greater,
        "ge" | "hs" => Compare::GreaterOrEqual,
        _ => return None,
    })
}
