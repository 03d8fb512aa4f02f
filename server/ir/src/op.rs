//! What an instruction can do.

use smallvec::SmallVec;
use source::Span;

use crate::{
    Atomic, Block, Builtin, FunctionId, Intrinsic, Math, Ordering, Register, TypeId, Value, VariableId,
};

pub type Operands = SmallVec<[Value; 4]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Bits in the form that [`crate::eval`] describes.
    Const(u64),
    /// What a variable holds before it is written.
    Undefined,
    /// A scalar argument; for an aggregate, the address of its bytes, which are only read. A
    /// kernel's aggregate arguments are in `Space::Param`.
    Argument(u32),
    Builtin(Builtin),
    Address(VariableId),
    FunctionAddress(FunctionId),
    /// `base + index * stride`, in bytes. The index has any integer type. A field has stride 1.
    Element {
        base: Value,
        index: Value,
        stride: i64,
    },
    Unary(Unary, Value),
    /// Both operands have the result's type, but a shift count may have any integer type.
    Binary(Binary, Value, Value),
    Compare(Compare, Value, Value),
    /// As a C++ cast does, between pointers and integers too.
    Convert(Value),
    /// The same bits as another type of the same size.
    Bitcast(Value),
    Select {
        condition: Value,
        then: Value,
        otherwise: Value,
    },
    Math(Math, Operands),
    /// One of the results of a wide load, an intrinsic or an unknown operation.
    Part(Value, u32),
    Get(Register),
    Set(Register, Value),

    /// Reads `count` neighbours of the instruction's type at once. Above 1, `Part` gives each.
    Load {
        address: Value,
        count: u32,
        access: Access,
    },
    /// Writes neighbours of one size at once.
    Store {
        address: Value,
        values: Operands,
        access: Access,
    },
    /// An aggregate's copy, with its type, or a `memcpy`, without.
    Copy {
        to: Value,
        from: Value,
        bytes: Value,
        ty: Option<TypeId>,
        align: u32,
    },
    /// An aggregate's zeroing, with its type, or a `memset`, without.
    Fill {
        to: Value,
        byte: Value,
        bytes: Value,
        ty: Option<TypeId>,
        align: u32,
    },
    /// Gives the old value. Only `CompareAndSwap` has `expected`.
    Atomic {
        op: Atomic,
        address: Value,
        value: Value,
        expected: Option<Value>,
        ordering: Ordering,
    },
    /// Does nothing. It stands before an access that subscripts an array inside a larger object,
    /// such as a row, so that an overrun can be seen even where it stays in the object.
    Subscript {
        array: Value,
        index: Value,
        length: u64,
    },

    Call {
        callee: FunctionId,
        arguments: Operands,
    },
    /// Through a function pointer or a virtual table.
    CallIndirect {
        callee: Value,
        arguments: Operands,
    },
    Intrinsic(Intrinsic, Operands),
    /// The operands are the grid's three sizes, the block's three, and the dynamic shared bytes.
    /// Those after these seven are private to `sema`, which reads them back into a [`crate::Launch`].
    Launch {
        kernel: FunctionId,
        operands: Operands,
    },
    Unknown(Box<Unknown>, Operands),

    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    /// A block that `Break` can leave: a `switch`, a loop's body, an inlined call, a forward `goto`.
    Scope(Block),
    /// Repeats until a `Break` leaves it. `for (; c; step) body` is
    /// `loop { if c {} else { break loop }; scope { body }; step }`; `continue` leaves the scope.
    Loop {
        body: Block,
        unroll: Unroll,
    },
    /// Goes to the end of an enclosing `Scope` or `Loop`.
    Break(Value),
    /// Only where the source says so: a function may also just run off its end.
    Return(Option<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// What the source's types promise of the address: 16 for the `x` of a `float4`, 8 for its `z`.
    pub align: u32,
    pub manner: Manner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Manner {
    Plain,
    /// A plain access in inline PTX, which the compiler leaves as it is written.
    Verbatim,
    Volatile,
    Atomic(Ordering),
}

impl Access {
    pub fn aligned(align: u32) -> Access {
        Access { align, manner: Manner::Plain }
    }

    /// Whether the compiler may remove, move or merge it.
    pub fn is_plain(self) -> bool {
        self.manner == Manner::Plain
    }

    /// Whether it is meant to see, or be seen by, other threads with no barrier between.
    pub fn is_signal(self) -> bool {
        matches!(self.manner, Manner::Volatile | Manner::Atomic(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unroll {
    Auto,
    /// `#pragma unroll`
    Full,
    /// `#pragma unroll N`
    By(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Negate,
    /// Of each bit; on `Bool`, logical.
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Something whose value cannot be worked out. Its operands are all that it may depend on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unknown {
    pub kind: UnknownKind,
    /// The sort of thing, for statistics: "undeclared function".
    pub category: &'static str,
    /// Completes "unknown, because ...": "`foo` is not declared".
    pub reason: String,
    /// Where the cause is, if that is not the instruction itself.
    pub cause: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnknownKind {
    /// A template parameter with no instance: a constant to the compiler, though not to us.
    Constant,
    /// Understood to compute registers from registers and touch no memory that we track, though not
    /// what it computes: a texture fetch, an `mma`. It leaves a kernel complete.
    Computation,
    /// Not understood. It may synchronise, and may read and write through any pointer it is given.
    Opaque,
}

/// Calls `$visit` on each operand, by shared or by mutable reference as `$op` is.
macro_rules! each_operand {
    ($op:expr, $visit:expr) => {
        match $op {
            Op::Const(_) | Op::Undefined | Op::Argument(_) | Op::Builtin(_) | Op::Address(_) => {}
            Op::FunctionAddress(_) | Op::Get(_) | Op::Scope(_) | Op::Loop { .. } | Op::Break(_) => {}
            Op::Unary(_, a) | Op::Convert(a) | Op::Bitcast(a) | Op::Part(a, _) | Op::Set(_, a) => $visit(a),
            Op::Load { address: a, .. } | Op::If { condition: a, .. } => $visit(a),
            Op::Element { base: a, index: b, .. }
            | Op::Binary(_, a, b)
            | Op::Compare(_, a, b)
            | Op::Subscript { array: a, index: b, .. } => [a, b].into_iter().for_each($visit),
            Op::Select { condition: a, then: b, otherwise: c }
            | Op::Copy { to: a, from: b, bytes: c, .. }
            | Op::Fill { to: a, byte: b, bytes: c, .. } => [a, b, c].into_iter().for_each($visit),
            Op::Math(_, all)
            | Op::Intrinsic(_, all)
            | Op::Unknown(_, all)
            | Op::Call { arguments: all, .. }
            | Op::Launch { operands: all, .. } => all.into_iter().for_each($visit),
            Op::Store { address: a, values: rest, .. } | Op::CallIndirect { callee: a, arguments: rest } => {
                std::iter::once(a).chain(rest).for_each($visit)
            }
            Op::Atomic { address, value, expected, .. } => {
                [address, value].into_iter().chain(expected).for_each($visit)
            }
            Op::Return(value) => value.into_iter().for_each($visit),
        }
    };
}

impl Op {
    /// The values that it reads; a `Break`'s target is not one.
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut by_reference = |value: &Value| visit(*value);
        each_operand!(self, &mut by_reference)
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut replace = |value: &mut Value| *value = map(*value);
        each_operand!(self, &mut replace)
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        let blocks = match self {
            Op::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Op::Scope(body) | Op::Loop { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let blocks = match self {
            Op::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Op::Scope(body) | Op::Loop { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        blocks.into_iter().flatten()
    }

    /// Whether its value depends on its operands and the thread alone, and it does nothing else.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Undefined | Argument(_) | Builtin(_) | Address(_) | FunctionAddress(_))
            || matches!(self, Element { .. } | Unary(..) | Binary(..) | Compare(..) | Convert(_) | Bitcast(_))
            || matches!(self, Select { .. } | Math(..) | Part(..))
    }
}
