//! What is known of a kernel's accesses to shared, global and constant memory.

use ir::{Space, VariableId};
use source::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Accesses {
    /// The block shapes that were evaluated. The first is the one to show for the kernel.
    pub shapes: Vec<Shape>,
    /// One for each place, space, operation and width, in source order.
    pub accesses: Vec<Access>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub block: [u32; 3],
    pub evidence: Evidence,
}

/// Where a block shape comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Evidence {
    Directive(Span),
    Launch(Span),
    Assumed(Assumption),
}

/// What an assumed shape was modelled on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    /// A launch that gives some of the three sizes.
    PartOfLaunch(Span),
    /// The most threads that `__launch_bounds__` allows.
    LaunchBounds(Span),
    /// The extents of a shared array that `threadIdx` subscripts.
    Array(VariableId),
    /// A common shape for a kernel that reads these axes of `threadIdx`.
    Usual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operation {
    Load,
    Store,
    Atomic,
    LoadMatrix,
    StoreMatrix,
}

/// What an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Variable(VariableId),
    /// What the kernel's parameter of this index points to, or a pointer inside it does.
    Argument(u32),
    /// Several objects, or one that is reached through a pointer in memory.
    Other,
}

/// All the machine instructions of one width that one place in the source compiles to.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    pub span: Span,
    pub space: Space,
    pub operation: Operation,
    /// Bytes for each lane, after merging; 0 for [`Reason::Bulk`].
    pub width: u32,
    pub object: Object,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// Under the shape in which it costs most.
    Costs(Box<Cost>),
    /// It is part of the wider access at this place, which has the cost.
    Merged(Span),
    /// The compiler emits nothing for it: the value is at hand, or is never used.
    Removed,
    /// No thread runs it under the shapes that were evaluated.
    Unreached,
    Unknown(Unknown),
}

/// Why a cost is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Unknown {
    pub reason: Reason,
    /// The load, call or expression that makes the address unknown.
    pub cause: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// The address depends on what each thread reads from memory.
    Data,
    /// It depends on what is passed to a device function that no kernel calls.
    Caller,
    /// It depends on code that is not understood.
    Opaque,
    /// It mixes the thread's index with run-time values in a way that is not followed.
    Arithmetic,
    /// It is a long copy or a library routine, whose instructions are not known.
    Bulk,
    /// The pointer may lead into more than one kind of memory, or was made from a number.
    Space,
    /// The work that one kernel may take was spent first.
    Budget,
}

/// The least and the greatest of a figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bounds<T> {
    pub min: T,
    pub max: T,
}

/// Costs are wavefronts in shared memory, sectors in global memory and distinct addresses in
/// constant memory, summed over the requests that were evaluated.
#[derive(Clone, Debug, PartialEq)]
pub struct Cost {
    pub shape: Shape,
    /// How many times a warp was seen to run it.
    pub requests: u64,
    /// A range where it depends on values or branches that are not known.
    pub actual: Bounds<u64>,
    /// The least, if data lets all lanes through the branches around it.
    pub presumed: u64,
    /// The same requests with no bank conflict, or with their distinct bytes packed together.
    pub ideal: u64,
    /// The conflict degree of one request; outside shared memory, its cost over its ideal.
    pub ways: Bounds<u32>,
    /// Whether every warp and iteration of the evaluated blocks was counted, with nothing unknown.
    pub is_exact: bool,
    /// How far each lane's address is from the one before, in the worst request.
    pub stride: Option<Stride>,
    /// The request whose least cost is furthest above its ideal.
    pub worst: Request,
    /// If it costs more than its ideal, the calls that lead to that request, innermost first.
    pub calls: Vec<Span>,
    /// Other places that were merged into this access.
    pub merged: Vec<Span>,
    /// In global memory: whether the same warp's neighbouring accesses use most of the rest of
    /// these sectors, as the fields of a struct do.
    pub has_neighbours: bool,
    /// Whether a thread goes on to other elements at a constant distance, as it does along a row.
    pub walks: bool,
    /// The bytes between two threads that are neighbours along `threadIdx.y`, where that is known.
    pub step_along_y: Option<u64>,
    /// In global memory: whether the least cost takes an unknown step between lanes for a long row.
    pub presumes_pitch: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stride {
    Bytes(i64),
    /// `bytes` times the product of run-time values: "`n` floats".
    Scaled {
        bytes: i64,
        factors: Vec<Factor>,
    },
}

/// A value that is the same across a warp, and not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    /// The kernel's scalar parameter of this index.
    Argument(u32),
    Builtin(ir::Builtin),
    Expression(Span),
}

/// One warp running one instruction once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The warp's number in its block; [`Shape::thread`] names its lanes.
    pub warp: u32,
    /// Each active lane's bytes from the start of the object, for one choice of the unknowns.
    pub offsets: [Option<i64>; 32],
    /// Where the object starts in its space. An offset plus this gives the bank.
    pub base: u64,
    pub actual: u32,
    pub ideal: u32,
    pub ways: u32,
}

impl Shape {
    pub fn threads(&self) -> u32 {
        gpu::volume(self.block).try_into().unwrap_or(u32::MAX)
    }

    /// The `threadIdx` of the thread with this rank in the block: `warp * 32 + lane`.
    pub fn thread(&self, rank: u32) -> [u32; 3] {
        gpu::unrank(rank.into(), self.block)
    }

    pub fn is_assumed(&self) -> bool {
        matches!(self.evidence, Evidence::Assumed(_))
    }
}

impl Operation {
    /// `load`, `store` or `atomic`; a matrix operation is a load or a store.
    pub fn name(self) -> &'static str {
        match self {
            Operation::Load | Operation::LoadMatrix => "load",
            Operation::Store | Operation::StoreMatrix => "store",
            Operation::Atomic => "atomic",
        }
    }

    pub fn writes(self) -> bool {
        !matches!(self, Operation::Load | Operation::LoadMatrix)
    }
}

impl Access {
    pub fn cost(&self) -> Option<&Cost> {
        match &self.outcome {
            Outcome::Costs(cost) => Some(cost),
            _ => None,
        }
    }
}

impl Request {
    /// Each active lane's address in its space, as the rules in `gpu` take it.
    pub fn addresses(&self) -> [Option<u64>; 32] {
        self.offsets.map(|offset| offset.map(|offset| self.base.wrapping_add(offset as u64)))
    }
}
