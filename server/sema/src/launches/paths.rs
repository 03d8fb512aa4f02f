//! What the way to a launch tells: under `case 128:`, the variable that was switched on is 128.

use ir::{Compare, Constant, Function, FunctionId, Op, Program, Value, eval};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many operations may stand between a tested value and a figure.
const FORMULA_DEPTH: u32 = 8;
/// Only the innermost tests are remembered.
const TESTS: usize = 16;

/// Values that the branches taken so far have fixed.
type Tested = Vec<(Value, u64)>;

/// A `Launch` or a `Call` of a folded function.
pub struct Reached {
    pub inst: Value,
    pub is_conditional: bool,
    tested: Tested,
}

impl Reached {
    pub fn known(&self, function: &Function, value: Value) -> Option<u64> {
        self.formula(function, value, FORMULA_DEPTH)
    }

    fn formula(&self, function: &Function, value: Value, depth: u32) -> Option<u64> {
        if let Some(&(_, bits)) = self.tested.iter().find(|test| test.0 == value) {
            return Some(bits);
        }
        let operand = |operand| self.formula(function, operand, depth.checked_sub(1)?);
        let ty = function[value].ty;
        match function[value].op {
            Op::Const(bits) => Some(bits),
            Op::Convert(a) => Some(eval::convert(function[a].ty, ty, operand(a)?)),
            Op::Unary(op, a) => Some(eval::unary(op, ty, operand(a)?)),
            Op::Binary(op, a, b) => eval::binary(op, ty, operand(a)?, operand(b)?),
            Op::Compare(op, a, b) => Some(eval::compare(op, function[a].ty, operand(a)?, operand(b)?).into()),
            Op::Select { condition, then, otherwise } => {
                operand(if operand(condition)? != 0 { then } else { otherwise })
            }
            _ => None,
        }
    }
}

pub fn launches_and_calls(function: &Function) -> Vec<Reached> {
    let mut walk = Walk { function, exits: Vec::new(), at_end: FxHashMap::default(), found: Vec::new() };
    walk.block(&function.body, false, Tested::new());
    walk.found
}

struct Walk<'f> {
    function: &'f Function,
    /// The blocks that a branch may have left by now; None is the function.
    exits: Vec<Option<Value>>,
    /// What holds on every `Break` to a block.
    at_end: FxHashMap<Value, Tested>,
    found: Vec<Reached>,
}

impl Walk<'_> {
    /// Gives what holds at the block's end, or None if that is never reached.
    fn block(&mut self, block: &[Value], in_branch: bool, mut tested: Tested) -> Option<Tested> {
        for &inst in block {
            match &self.function[inst].op {
                Op::Launch { .. } | Op::Call { .. } => {
                    let is_conditional = in_branch || !self.exits.is_empty();
                    self.found.push(Reached { inst, is_conditional, tested: tested.clone() });
                }
                Op::Break(target) => {
                    self.exits.push(Some(*target));
                    let merged = common(self.at_end.remove(target), Some(tested));
                    self.at_end.extend(merged.map(|tested| (*target, tested)));
                    return None;
                }
                Op::Return(_) => {
                    self.exits.push(None);
                    return None;
                }
                Op::If { condition, then, otherwise } => {
                    let then = self.block(then, true, self.assume(&tested, *condition, true));
                    tested =
                        common(then, self.block(otherwise, true, self.assume(&tested, *condition, false)))?;
                }
                op @ (Op::Scope(body) | Op::Loop { body, .. }) => {
                    let end = self.block(body, in_branch, tested).filter(|_| matches!(op, Op::Scope(_)));
                    self.exits.retain(|&exit| exit != Some(inst));
                    tested = common(end, self.at_end.remove(&inst))?;
                }
                _ => {}
            }
        }
        Some(tested)
    }

    fn assume(&self, tested: &Tested, condition: Value, holds: bool) -> Tested {
        let function = self.function;
        let mut tested = tested[tested.len().saturating_sub(TESTS)..].to_vec();
        if let Op::Compare(op, a, b) = function[condition].op
            && op == if holds { Compare::Equal } else { Compare::NotEqual }
            && function[a].ty.is_integer()
        {
            let equal = [(a, b), (b, a)]
                .into_iter()
                .find_map(|(value, other)| Some((value, function.constant(other)?)));
            tested.extend(equal);
        } else {
            tested.push((condition, holds.into()));
        }
        tested
    }
}

fn common(a: Option<Tested>, b: Option<Tested>) -> Option<Tested> {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            a.retain(|test| b.contains(test));
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

/// The functions that a pointer is seen to be given, through branches, loops and tables.
pub fn possible_functions(program: &Program, function: &Function, pointer: Value) -> Vec<FunctionId> {
    let (mut pending, mut seen, mut found) = (vec![pointer], FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        match function[value].op {
            _ if !seen.insert(value) => {}
            Op::FunctionAddress(callee) => found.push(callee),
            Op::Select { then, otherwise, .. } => pending.extend([then, otherwise]),
            Op::Get(register) => function.walk(&function.body, &mut |_, inst| match inst.op {
                Op::Set(set, value) if set == register => pending.push(value),
                _ => {}
            }),
            Op::Load { address, .. } => {
                let Some(table) = variable_at(function, address) else { continue };
                let initial = program.variables[table].initial.iter().flatten();
                found.extend(initial.filter_map(|datum| match datum.value {
                    Constant::Function(callee) => Some(callee),
                    _ => None,
                }));
                function.walk(&function.body, &mut |_, inst| match &inst.op {
                    Op::Store { address, values, .. } if variable_at(function, *address) == Some(table) => {
                        pending.extend(values)
                    }
                    _ => {}
                });
            }
            _ => {}
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

fn variable_at(function: &Function, address: Value) -> Option<ir::VariableId> {
    if let Op::Address(variable) = function[function.root(address)].op { Some(variable) } else { None }
}
