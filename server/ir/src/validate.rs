//! Checks that a function keeps the rules of the IR. Debug builds run it after every pass, so a pass
//! that breaks one fails in the tests at the place where it did.

use rustc_hash::FxHashMap;

use crate::{Binary, Function, Op, Results, Scalar, Value};

impl Function {
    /// In a debug build, panics if the function is not valid. `pass` names what made it.
    pub fn expect_valid(&self, pass: &str) {
        if cfg!(debug_assertions)
            && let Err(fault) = self.validate()
        {
            panic!("`{}` is not valid after {pass}: {fault}", self.name);
        }
    }

    pub fn validate(&self) -> Result<(), String> {
        let mut validator = Validator {
            function: self,
            done: Vec::new(),
            places: vec![None; self.insts.len()],
            exits: FxHashMap::default(),
        };
        validator.block(&self.body).map(drop)
    }
}

/// What has surely run on each way to a place, past a common start. None if there is no way.
type Surely = Option<Vec<Value>>;

fn meet(a: Surely, b: Surely) -> Surely {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.truncate(a.iter().zip(&b).take_while(|(x, y)| x == y).count());
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

struct Validator<'a> {
    function: &'a Function,
    /// The instructions that have surely run, in order.
    done: Vec<Value>,
    /// For each instruction that was met, its place in `done` for as long as it is there.
    places: Vec<Option<usize>>,
    /// For each open scope or loop, the length of `done` at its start, and what its `Break`s have run.
    exits: FxHashMap<Value, (usize, Surely)>,
}

impl Validator<'_> {
    /// Gives what the block adds to `done` by its end, and leaves `done` as it was.
    fn block(&mut self, block: &[Value]) -> Result<Surely, String> {
        let start = self.done.len();
        let mut ends = true;
        for &value in block {
            let located = |fault| format!("v{} ({:?}) {fault}", value.into_raw(), self.function[value].op);
            if let Err(fault) = self.operands(value).and_then(|()| types(self.function, value)) {
                return Err(located(fault));
            }
            self.add(value);
            ends = self.flow(value)?;
            if !ends {
                break;
            }
        }
        Ok(Some(self.done.split_off(start)).filter(|_| ends))
    }

    fn add(&mut self, value: Value) {
        self.places[index(value)] = Some(self.done.len());
        self.done.push(value);
    }

    fn operands(&self, value: Value) -> Result<(), &'static str> {
        let has_run =
            |operand| self.places[index(operand)].is_some_and(|at| self.done.get(at) == Some(&operand));
        let mut all_have_run = true;
        self.function[value].op.for_each_operand(|operand| all_have_run &= has_run(operand));
        match self.function[value].op {
            _ if self.places[index(value)].is_some() => Err("stands in two places"),
            _ if !all_have_run => Err("uses a value that may not have been computed"),
            Op::Break(target) if !self.exits.contains_key(&target) => Err("leaves what does not hold it"),
            _ => Ok(()),
        }
    }

    /// Follows an instruction's blocks and jumps. False if nothing gets past it.
    fn flow(&mut self, value: Value) -> Result<bool, String> {
        let after = match &self.function[value].op {
            Op::If { then, otherwise, .. } => meet(self.block(then)?, self.block(otherwise)?),
            op @ (Op::Scope(body) | Op::Loop { body, .. }) => {
                self.exits.insert(value, (self.done.len(), None));
                let end = self.block(body)?;
                let left = self.exits.remove(&value).and_then(|(_, left)| left);
                // Values leave a loop only through registers.
                if matches!(op, Op::Loop { .. }) { left.map(|_| Vec::new()) } else { meet(end, left) }
            }
            Op::Break(target) => {
                if let Some((start, left)) = self.exits.get_mut(target) {
                    *left = meet(left.take(), Some(self.done[*start..].to_vec()));
                }
                None
            }
            Op::Return(_) => None,
            _ => return Ok(true),
        };
        after.iter().flatten().for_each(|&inner| self.add(inner));
        Ok(after.is_some())
    }
}

fn index(value: Value) -> usize {
    value.into_raw().into_u32() as usize
}

fn types(function: &Function, value: Value) -> Result<(), &'static str> {
    let inst = &function[value];
    // `Void` is the type of what was not understood, which may stand anywhere.
    let is = |operand: Value, ty: Scalar| {
        function[operand].ty == ty || [function[operand].ty, ty].contains(&Scalar::Void)
    };
    let fits = match inst.op {
        Op::Binary(Binary::ShiftLeft | Binary::ShiftRight, a, _) | Op::Unary(_, a) => is(a, inst.ty),
        Op::Binary(_, a, b) => is(a, inst.ty) && is(b, inst.ty),
        Op::Compare(_, a, b) => is(a, function[b].ty) && inst.ty == Scalar::Bool,
        Op::Select { condition, then, otherwise } => {
            is(condition, Scalar::Bool) && is(then, inst.ty) && is(otherwise, inst.ty)
        }
        Op::If { condition, .. } => is(condition, Scalar::Bool),
        Op::Element { base: address, .. }
        | Op::Load { address, .. }
        | Op::Store { address, .. }
        | Op::Atomic { address, .. }
        | Op::Fill { to: address, .. } => is(address, Scalar::Ptr),
        Op::Copy { to, from, .. } => is(to, Scalar::Ptr) && is(from, Scalar::Ptr),
        Op::Set(register, stored) => is(stored, function.registers[register]),
        Op::Get(register) => is(value, function.registers[register]),
        Op::Intrinsic(intrinsic, ref operands) => operands.len() >= intrinsic.effects().operands.len(),
        Op::Part(whole, part) => match function[whole].op {
            Op::Load { count, .. } => part < count,
            Op::Intrinsic(intrinsic, _) => {
                matches!(intrinsic.results(), Results::Parts(count) if part < count)
            }
            _ => true,
        },
        _ => true,
    };
    if fits { Ok(()) } else { Err("has operands of the wrong type or number") }
}
