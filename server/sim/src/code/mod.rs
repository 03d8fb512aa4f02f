//! The form in which functions run: flat steps over numbered slots.
//!
//! `translate` turns a function's tree of instructions into a list of steps with jumps. A slot holds one
//! value for all 32 lanes, and a scalar variable whose address is never taken lives in one. `slots` keeps
//! their number small, `arithmetic` picks the code that computes each step, and `link` gathers all that a launch can reach into one image.

pub mod arithmetic;
mod link;
mod slots;
mod translate;
mod uses;

use ir::{Atomic, Binary, Builtin, Compare, Intrinsic, Math, Scalar, Unary, VariableId};
use smallvec::SmallVec;
use source::Span;

pub use link::{Image, link};

/// Where a frame keeps one value of each lane.
pub type Slot = u32;

/// Steps stand in source order, so the lanes that are furthest behind are the ones to wait for.
#[derive(Default)]
pub struct Routine {
    pub steps: Vec<Step>,
    /// The first ones hold the arguments.
    pub slots: usize,
    pub parameters: usize,
    pub constants: Vec<(Slot, u64)>,
    /// The variables that live in memory, each with its size and the slot of its address.
    pub locals: Vec<(VariableId, u64, Slot)>,
    /// How many scalar variables live in slots.
    pub scalars: usize,
}

pub struct Step {
    pub action: Action,
    /// A quick way to do it.
    pub code: Option<arithmetic::Code>,
    pub to: SmallVec<[Slot; 4]>,
    pub from: SmallVec<[Slot; 4]>,
    pub ty: Scalar,
    pub span: Span,
}

pub enum Action {
    Compute(Formula),
    Builtin(Builtin),
    /// Of a scalar variable in a slot, by its number in the routine.
    Read {
        scalar: usize,
        variable: VariableId,
        /// Whether its value is used, and may be one that was never written.
        is_checked: bool,
    },
    Write {
        scalar: usize,
    },
    Load {
        access: ir::Access,
        purpose: Purpose,
    },
    /// The step has the type of the values.
    Store {
        access: ir::Access,
    },
    Copy {
        align: u32,
    },
    Fill {
        align: u32,
    },
    /// `is_read`: its result is used.
    /// `is_count`: it adds 1 and its result is not used, which the hardware does for a warp at once.
    Atomic {
        op: Atomic,
        ordering: ir::Ordering,
        is_read: bool,
        is_count: bool,
    },
    Subscript {
        length: u64,
    },
    Intrinsic(Intrinsic),
    Printf(Vec<Scalar>),
    Jump(usize),
    /// Jumps in the lanes where the operand is false.
    Unless(usize),
    Call(usize),
    CallIndirect,
    /// `is_early`: a `return` that leaves the rest of the function out.
    Return {
        is_early: bool,
    },
    Refuse(String),
}

/// Where a variant has a type, it is that of the first operand.
#[derive(Clone, Copy)]
pub enum Formula {
    Same,
    Element { stride: i64 },
    Unary(Unary),
    Binary(Binary),
    Compare(Compare, Scalar),
    Convert(Scalar),
    Bitcast,
    Select,
    Math(Math, Scalar),
}

impl Formula {
    pub fn may_divide_by_zero(self, ty: Scalar) -> bool {
        matches!(self, Formula::Binary(Binary::Divide | Binary::Remainder)) && !ty.is_float()
    }
}

/// Why a value is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Use,
    /// To be handed on, where it may well be ignored: the operand of a shuffle, the rest of a
    /// bit-field's word, the padding of a struct.
    Carry,
}
