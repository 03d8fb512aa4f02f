//! What the machine tells of its work. A thread is named by its rank in its block.

pub mod costs;
pub mod hazards;
mod races;
mod unwritten;

use gpu::banks::Kind;
use ir::VariableId;
use source::Span;

use crate::Lanes;
use crate::code::Purpose;
use crate::memory::{Object, Region};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operation {
    #[default]
    Load,
    Store,
    Atomic,
    CompareAndSwap,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Operation::Load => "load",
            Operation::Store => "store",
            Operation::Atomic | Operation::CompareAndSwap => "atomic",
        }
    }

    fn is_atomic(self) -> bool {
        matches!(self, Operation::Atomic | Operation::CompareAndSwap)
    }
}

/// One warp running one memory instruction.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub span: Span,
    pub warp: u32,
    pub mask: u32,
    pub pointers: &'a Lanes,
    pub operation: Operation,
    pub kind: Kind,
    pub width: u32,
    /// What the source promises of the addresses.
    pub align: u32,
    pub purpose: Purpose,
    /// It is a piece of an aggregate's copy.
    pub is_copy: bool,
    /// It is an atomic that only counts.
    pub is_count: bool,
}

/// The lanes of a request that point into one object.
#[derive(Clone, Copy)]
pub struct Reach {
    pub region: Region,
    /// Among the warp's local objects, or among all the others.
    pub index: usize,
    pub inside: u32,
    pub outside: u32,
    /// The lanes that left other bytes than they found.
    pub changed: u32,
}

/// A subscript outside an array that is part of an object.
pub struct Overrun {
    pub span: Span,
    pub thread: u32,
    pub object: Object,
    pub index: i64,
    pub length: u64,
}

/// A barrier that was passed without the thread `absent`.
pub struct Missed {
    pub span: Span,
    pub present: u32,
    pub absent: u32,
    /// The barrier that it was at instead; None if it had run off the end of the kernel.
    pub waits_at: Option<Span>,
}

/// The events of one block.
pub trait Events {
    fn access(&mut self, _request: &Request, _reaches: &[Reach]) {}
    /// A call has begun, in which this local object holds nothing yet.
    fn fresh_local(&mut self, _warp: u32, _index: usize) {}
    fn unwritten_scalar(&mut self, _span: Span, _thread: u32, _variable: VariableId, _width: u32) {}
    fn overrun(&mut self, _overrun: Overrun) {}
    fn barrier(&mut self) {}
    fn missed_barrier(&mut self, _missed: Missed) {}
    fn warp_barrier(&mut self, _warp: u32, _mask: u32) {}
    fn fence(&mut self) {}
    /// Compiled code may divide ahead of the test that guards the division, and drop the result.
    fn minds_division_by_zero(&self) -> bool {
        false
    }
}

/// Each block is watched by a fork, which is absorbed in the order of the blocks.
pub trait Observer: Events + Send + Sync + Sized {
    fn fork(&self, block: [u32; 3]) -> Self;
    fn absorb(&mut self, fork: Self);
}

/// Watches nothing, but lets no division by zero pass.
pub struct Strict;

impl Events for Strict {
    fn minds_division_by_zero(&self) -> bool {
        true
    }
}

impl Observer for Strict {
    fn fork(&self, _: [u32; 3]) -> Strict {
        Strict
    }

    fn absorb(&mut self, _: Strict) {}
}
