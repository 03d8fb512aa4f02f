//! Functions and their instructions.

use la_arena::{Arena, Idx};
use source::Span;

use crate::{Op, Scalar, TypeId, VariableId};

pub type FunctionId = Idx<Function>;

/// An instruction, and the value that it gives. A value may be used wherever its instruction has
/// surely run, but not outside the `Loop` that holds it: values leave loops through registers.
pub type Value = Idx<Inst>;

/// Instructions in the order in which they run. Each stands in at most one block.
pub type Block = Vec<Value>;

/// A mutable scalar with no address, which carries a value out of a branch or around a loop.
pub type Register = Idx<Scalar>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub ty: Scalar,
    /// For a load or a store, the place: `tile[y][x]`. For a loop, its head: `for (...)`. For a
    /// branch, its condition.
    pub span: Span,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    /// Unqualified, without template arguments.
    pub name: String,
    /// `<32, float>`, or empty.
    pub template_args: String,
    /// The name in the definition.
    pub span: Span,
    /// The whole definition.
    pub extent: Span,
    pub kind: FunctionKind,
    pub inline: Inline,
    /// One for each argument: the address of an aggregate result first, then `this`, then the rest.
    pub parameters: Vec<Parameter>,
    pub result: Option<Scalar>,
    /// Every variable that it declares, in order: parameters, temporaries, `static` and
    /// `__shared__` ones too.
    pub variables: Vec<VariableId>,
    pub registers: Arena<Scalar>,
    pub insts: Arena<Inst>,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    Kernel,
    #[default]
    Device,
    Host,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Inline {
    #[default]
    Auto,
    Always,
    Never,
}

/// The body starts by storing or copying each `Op::Argument` into its variable. Hidden parameters
/// have no variable, and a `__grid_constant__` one is used in place, through its `Op::Argument`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub variable: Option<VariableId>,
    pub ty: TypeId,
    pub is_restrict: bool,
    pub is_grid_constant: bool,
}

impl Function {
    /// `transpose<float, 32>`, abridged if it is long. Two instances may then read alike.
    pub fn short_title(&self) -> String {
        crate::abridged(&format!("{}{}", self.name, self.template_args), crate::READABLE_NAME)
    }

    /// Visits each instruction of a block in order, and what it holds after it.
    pub fn walk(&self, block: &[Value], visit: &mut impl FnMut(Value, &Inst)) {
        for &value in block {
            visit(value, &self[value]);
            self[value].op.blocks().for_each(|inner| self.walk(inner, visit));
        }
    }

    /// Whether some instruction of the body passes a test.
    pub fn any(&self, test: impl Fn(Value, &Op) -> bool) -> bool {
        let mut found = false;
        self.walk(&self.body, &mut |value, inst| found = found || test(value, &inst.op));
        found
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether an instruction is `atomicAdd(p, 1)` on 32 bits with its result unused, which some GPUs
    /// do for a whole warp at once.
    pub fn is_count(&self, atomic: Value, is_read: bool) -> bool {
        let Op::Atomic { op: crate::Atomic::Add, value, .. } = self[atomic].op else { return false };
        !is_read && self.constant(value) == Some(1) && matches!(self[value].ty, Scalar::I32 | Scalar::U32)
    }

    /// A pointer without any of its offsets.
    pub fn root(&self, pointer: Value) -> Value {
        root(self, pointer)
    }

    /// The variable that a pointer points into, if it is made from that one's address.
    pub fn variable_at(&self, pointer: Value) -> Option<crate::VariableId> {
        if let Op::Address(variable) = self[self.root(pointer)].op { Some(variable) } else { None }
    }
}

/// [`Function::root`], also for code that is still being written.
pub fn root(code: &impl std::ops::Index<Value, Output = Inst>, mut pointer: Value) -> Value {
    while let Op::Element { base, .. } = code[pointer].op {
        pointer = base;
    }
    pointer
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[value]
    }
}

impl std::ops::IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[value]
    }
}
