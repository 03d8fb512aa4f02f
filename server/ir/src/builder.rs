//! Appends instructions to a function.

use source::Span;

use crate::{Access, Binary, Block, Compare, Function, Inst, Op, Scalar, Value, eval};

pub struct Builder {
    pub function: Function,
    /// Given to each new instruction.
    pub span: Span,
    current: Block,
    outer: Vec<Block>,
}

impl Builder {
    pub fn new(function: Function) -> Builder {
        Builder { span: function.span, function, current: Block::new(), outer: Vec::new() }
    }

    pub fn finish(self) -> Function {
        Function { body: self.current, ..self.function }
    }

    /// Appends an instruction, or its value if all that it reads is constant.
    pub fn push(&mut self, op: Op, ty: Scalar) -> Value {
        let op = eval::fold(&self.function, &op, ty).map_or(op, Op::Const);
        let value = self.function.insts.alloc(Inst { op, ty, span: self.span });
        self.current.push(value);
        value
    }

    pub fn effect(&mut self, op: Op) -> Value {
        self.push(op, Scalar::Void)
    }

    /// Sends new instructions to a fresh block, until `close`.
    pub fn open(&mut self) {
        self.outer.push(std::mem::take(&mut self.current));
    }

    pub fn close(&mut self) -> Block {
        std::mem::replace(&mut self.current, self.outer.pop().unwrap_or_default())
    }

    /// Appends an empty scope for `Break` to name. Set its `op` once its body is closed.
    pub fn label(&mut self) -> Value {
        self.effect(Op::Scope(Block::new()))
    }

    /// Appends the instructions of a closed block.
    pub fn splice(&mut self, block: Block) {
        self.current.extend(block);
    }

    pub fn ty(&self, value: Value) -> Scalar {
        self.function[value].ty
    }

    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        self.push(Op::Const(eval::normalize(ty, bits)), ty)
    }

    pub fn binary(&mut self, op: Binary, left: Value, right: Value) -> Value {
        self.push(Op::Binary(op, left, right), self.ty(left))
    }

    pub fn compare(&mut self, op: Compare, left: Value, right: Value) -> Value {
        self.push(Op::Compare(op, left, right), Scalar::Bool)
    }

    pub fn convert(&mut self, value: Value, ty: Scalar) -> Value {
        if self.ty(value) == ty { value } else { self.push(Op::Convert(value), ty) }
    }

    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return base;
        }
        let index = self.constant(Scalar::I64, bytes as u64);
        self.push(Op::Element { base, index, stride: 1 }, Scalar::Ptr)
    }

    pub fn load(&mut self, address: Value, ty: Scalar, access: Access) -> Value {
        self.push(Op::Load { address, count: 1, access }, ty)
    }

    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        self.effect(Op::Store { address, values: [value].into_iter().collect(), access });
    }
}
