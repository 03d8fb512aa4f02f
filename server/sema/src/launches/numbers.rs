//! The values of folded host code as formulas over its open numbers.

use std::sync::Arc;

use ir::{Binary, Formula, Op, Open, OpenSource, Program, Scalar, TypeKind, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{Flow, Held};

/// A value whose formula would have more parts, or more levels, counts as not followed.
const MOST_PARTS: usize = 96;
const MOST_LEVELS: u32 = 48;

pub struct Numbers<'f> {
    program: &'f Program,
    flow: &'f Flow<'f>,
    /// The first variable that held each value.
    holders: FxHashMap<Value, VariableId>,
    /// What came from a command line or a file.
    inputs: FxHashSet<Value>,
    /// Whether nothing that was read calls the function, so that its parameters may be anything.
    is_outermost: bool,
    formulas: FxHashMap<Value, Formula>,
    /// The value behind each open number, by its id.
    opens: Vec<Value>,
}

impl<'f> Numbers<'f> {
    pub fn new(
        program: &'f Program,
        flow: &'f Flow<'f>,
        held: &[(VariableId, Value)],
        inputs: FxHashSet<Value>,
        is_outermost: bool,
    ) -> Numbers<'f> {
        let mut holders = FxHashMap::default();
        for &(variable, value) in held.iter().filter(|held| !program.variables[held.0].name.is_empty()) {
            let converted = if let Op::Convert(inner) = flow.function[value].op { Some(inner) } else { None };
            for value in converted.into_iter().chain([value]) {
                holders.entry(value).or_insert(variable);
            }
        }
        Numbers {
            program,
            flow,
            holders,
            inputs,
            is_outermost,
            formulas: FxHashMap::default(),
            opens: Vec::new(),
        }
    }

    /// None for what is no number, or was never written.
    pub fn formula(&mut self, value: Value) -> Option<Formula> {
        let inst = &self.flow.function[value];
        (inst.op != Op::Undefined && !matches!(inst.ty, Scalar::Ptr | Scalar::Void))
            .then(|| self.build(value, MOST_LEVELS))
    }

    /// The sum of some indices times their strides.
    pub fn offset(&mut self, indices: &[(Value, i64)]) -> Option<Formula> {
        indices.iter().try_fold(Formula::Number(Scalar::I64, 0), |sum, &(index, stride)| {
            let index = Formula::Convert(Scalar::I64, Arc::new(self.formula(index)?));
            let bytes = Formula::Binary(
                Binary::Multiply,
                Arc::new([index, Formula::Number(Scalar::I64, stride as u64)]),
            );
            Some(Formula::Binary(Binary::Add, Arc::new([sum, bytes]))).filter(is_small)
        })
    }

    /// The open numbers, among those met so far, that a number which was not followed may be made from.
    pub fn behind(&self, open: &Open) -> Vec<u32> {
        let function = self.flow.function;
        let made_from = |value: Value, pending: &mut Vec<Value>| {
            pending.extend(self.flow.meanings.get(&value).and_then(|held| held.decide(&|_| None)));
            match function[value].op {
                Op::Get(register) => pending.extend(self.flow.deciders.get(&register).into_iter().flatten()),
                ref op => op.for_each_operand(|operand| pending.push(operand)),
            }
        };
        let (mut pending, mut found, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        made_from(self.opens[open.id as usize], &mut pending);
        while let Some(value) = pending.pop().filter(|_| seen.len() < MOST_PARTS) {
            match self.formulas.get(&value) {
                _ if !seen.insert(value) => {}
                Some(formula) => found.extend(formula.open_numbers().iter().map(|open| open.id)),
                None if function[value].ty == Scalar::Ptr => {}
                None => made_from(value, &mut pending),
            }
        }
        found
    }

    /// Of the first variable that held a value.
    pub fn name(&self, value: Value) -> Option<String> {
        let variable = *self.holders.get(&value)?;
        self.program.type_of(variable).scalar().map(|_| self.program.variables[variable].name.clone())
    }

    fn build(&mut self, value: Value, levels: u32) -> Formula {
        if let Some(known) = self.formulas.get(&value) {
            return known.clone();
        }
        let made = levels.checked_sub(1).and_then(|levels| self.compose(value, levels)).filter(is_small);
        let formula = made.unwrap_or_else(|| self.open(value));
        self.formulas.insert(value, formula.clone());
        formula
    }

    fn compose(&mut self, value: Value, levels: u32) -> Option<Formula> {
        let flow = self.flow;
        if let Some(held) = flow.meanings.get(&value) {
            return self.held(held, levels);
        }
        let inst = &flow.function[value];
        let mut takes_pointer = false;
        inst.op.for_each_operand(|operand| takes_pointer |= flow.function[operand].ty == Scalar::Ptr);
        let mut part = |operand| self.build(operand, levels);
        Some(match inst.op {
            _ if takes_pointer => return None,
            Op::Const(bits) => Formula::Number(inst.ty, bits),
            Op::Convert(a) => Formula::Convert(inst.ty, Arc::new(part(a))),
            Op::Unary(op, a) => Formula::Unary(op, Arc::new(part(a))),
            Op::Binary(op, a, b) => Formula::Binary(op, Arc::new([a, b].map(part))),
            Op::Compare(op, a, b) => Formula::Compare(op, Arc::new([a, b].map(part))),
            Op::Select { condition, then, otherwise } => {
                Formula::Select(Arc::new([condition, then, otherwise].map(part)))
            }
            Op::Math(math, ref operands) => {
                Formula::Math(math, inst.ty, operands.iter().copied().map(part).collect())
            }
            _ => return None,
        })
    }

    /// A path that never wrote the value does not go on to read it.
    fn held(&mut self, held: &Held, levels: u32) -> Option<Formula> {
        let is_unwritten = |held: &Held| matches!(*held, Held::Value(value) if self.flow.function[value].op == Op::Undefined);
        let (condition, then, otherwise) = match held {
            &Held::Value(value) => return Some(self.build(value, levels)),
            Held::Either(either) => &**either,
        };
        let levels = levels.checked_sub(1)?;
        match (is_unwritten(then), is_unwritten(otherwise)) {
            (true, _) => self.held(otherwise, levels),
            (_, true) => self.held(then, levels),
            _ => {
                let parts =
                    [self.build(*condition, levels), self.held(then, levels)?, self.held(otherwise, levels)?];
                Some(Formula::Select(Arc::new(parts))).filter(is_small)
            }
        }
    }

    fn open(&mut self, value: Value) -> Formula {
        let id = self.opens.len() as u32;
        self.opens.push(value);
        let is_given = self.inputs.contains(&value) || self.is_outermost && self.is_callers(value);
        let name = self.name(value).or_else(|| self.place_name(value));
        Formula::Open(Arc::new(Open {
            id,
            name: name.unwrap_or_else(|| "an unnamed host value".into()),
            ty: self.flow.function[value].ty,
            source: if is_given { OpenSource::Given } else { OpenSource::Unfollowed },
        }))
    }

    /// A parameter, or what one leads to.
    fn is_callers(&self, value: Value) -> bool {
        match self.flow.function[value].op {
            Op::Argument(_) => true,
            Op::Load { address, .. } => {
                self.flow.untouched.contains(&value) && self.is_callers(self.flow.locate(address).0)
            }
            _ => false,
        }
    }

    /// `params.rows`, for a load.
    pub fn place_name(&self, value: Value) -> Option<String> {
        let (function, types) = (self.flow.function, &self.program.types);
        let Op::Load { address, .. } = function[value].op else { return None };
        let (root, offset) = self.flow.locate(address);
        let name = match function[root].op {
            Op::Address(variable) => self.program.element_name(variable, offset?),
            Op::Argument(at) => {
                let parameter = function.parameters.get(at as usize)?;
                let ty = if let TypeKind::Pointer(pointee) = types[parameter.ty].kind {
                    pointee?
                } else {
                    parameter.ty
                };
                let object = parameter.variable.map_or("", |variable| &self.program.variables[variable].name);
                format!("{object}{}", self.program.path_in(ty, offset?))
            }
            _ => return None,
        };
        // The prelude's containers keep `size()` in `__size`.
        Some(name.replace(".__", ".").trim_start_matches('.').to_owned()).filter(|name| !name.is_empty())
    }
}

pub fn is_small(formula: &Formula) -> bool {
    let mut parts = 0;
    formula.walk(&mut |_| parts += 1);
    parts <= MOST_PARTS
}
