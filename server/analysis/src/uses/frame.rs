//! One call of a function, and the range of each integer in it.

use std::rc::Rc;

use ir::{Binary, Builtin, Function, FunctionId, Op, Register, Unary, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::state::{self, Known, Slot, State};
use super::{Question, Range};

/// What is worked out once for each function.
pub struct Outline {
    plain: FxHashSet<VariableId>,
    /// The branch whose arms end by setting each register.
    pub branches: FxHashMap<Register, Value>,
    unsettled: FxHashSet<Value>,
}

impl Outline {
    pub fn of(question: &Question, id: FunctionId) -> Outline {
        let Question { program, is_settled, .. } = *question;
        let function = &program.functions[id];
        let (mut branches, mut unsettled) = (FxHashMap::default(), FxHashSet::default());
        function.walk(&function.body, &mut |value, inst| {
            if let Op::If { then, .. } = &inst.op
                && let Some(&Op::Set(register, _)) = then.last().map(|&last| &function[last].op)
            {
                branches.insert(register, value);
            }
            if inst.ty.is_integer() && !is_settled(id, value) {
                unsettled.insert(value);
            }
        });
        Outline { plain: state::plain_variables(program, function), branches, unsettled }
    }
}

/// One call in progress.
pub struct Frame<'a> {
    pub id: FunctionId,
    pub function: &'a Function,
    pub outline: Rc<Outline>,
    pub arguments: Vec<Known>,
    /// What each instruction last gave.
    pub values: Vec<Known>,
    /// The slot that each load last read, and since when that slot had its content.
    pub loaded_from: FxHashMap<Value, (Slot, u64)>,
    /// The paths that have left each `Scope` and `Loop` by a `Break`.
    pub exits: FxHashMap<Value, Option<State>>,
    /// The arms that have run, by their branch.
    pub arms: FxHashSet<(Value, bool)>,
    pub result: Option<Known>,
    /// The innermost place in the user's code that led here.
    pub site: Span,
}

impl<'a> Frame<'a> {
    pub fn new(
        id: FunctionId,
        function: &'a Function,
        outline: Rc<Outline>,
        arguments: Vec<Known>,
        site: Span,
    ) -> Frame<'a> {
        let (values, (loaded_from, exits, arms, result)) =
            (vec![Known::Nothing; function.insts.len()], Default::default());
        Frame { id, function, outline, arguments, values, loaded_from, exits, arms, result, site }
    }

    pub fn known(&self, value: Value) -> &Known {
        &self.values[opt::index(value)]
    }

    pub fn range(&self, value: Value) -> Range {
        self.known(value).range(self.function[value].ty)
    }

    pub fn is_settled(&self, value: Value) -> bool {
        !self.outline.unsettled.contains(&value)
    }

    /// The range of an instruction that works out an integer, in blocks of these sizes.
    pub fn arithmetic(&self, value: Value, block: [Range; 3]) -> Option<Range> {
        let ty = self.function[value].ty;
        let is_integer = |operand: Value| self.function[operand].ty.is_integer();
        Some(match self.function[value].op {
            _ if !ty.is_integer() => return None,
            Op::Const(bits) => Range::of_constant(ty, bits),
            Op::Builtin(Builtin::BlockDim(axis)) => block[usize::from(axis).min(2)],
            Op::Builtin(Builtin::BlockIdx(_) | Builtin::GridDim(_)) => Range::between(0, i32::MAX.into()),
            Op::Builtin(Builtin::WarpSize) => Range::exactly(32),
            Op::Builtin(Builtin::LaneId) => Range::between(0, 31),
            Op::Convert(from) if is_integer(from) => self.range(from).wrapped(ty),
            Op::Unary(Unary::Negate, from) => self.range(from).negated().wrapped(ty),
            Op::Binary(Binary::Add | Binary::Subtract, ..) if !ty.is_signed() => {
                self.unwrapped_sum(value).wrapped(ty)
            }
            Op::Binary(op, a, b) => self.range(a).binary(op, self.range(b), ty),
            _ => return None,
        })
    }

    /// A sum before it wraps around. `threadIdx.x + j` is small even where `j` is negative, and so huge as an
    /// unsigned number.
    fn unwrapped_sum(&self, sum: Value) -> Range {
        let term = |value: Value| match self.function[value].op {
            Op::Convert(from) if self.function[from].ty.is_signed() && self.is_settled(value) => {
                self.range(from)
            }
            _ => self.range(value),
        };
        match self.function[sum].op {
            Op::Binary(Binary::Subtract, a, b) => term(a).plus(term(b).negated()),
            Op::Binary(_, a, b) => term(a).plus(term(b)),
            _ => self.range(sum),
        }
    }

    pub fn plain(&self, address: Value) -> Option<VariableId> {
        let Op::Address(id) = self.function[address].op else { return None };
        self.outline.plain.contains(&id).then_some(id)
    }
}
