//! Runs the IR on the CPU as a GPU would.
//!
//! The machine only executes, a warp at a time. What it does reaches an [`Observer`] as events:
//! [`Costs`] counts them, and [`Hazards`] judges them. A run is repeatable, and gives what running
//! the blocks one after another would.

mod code;
mod grid;
mod machine;
mod memory;
mod observe;

use ir::VariableId;
use source::Span;

pub use gpu::volume;
pub use grid::run;
pub use memory::{Object, buffer_address};
pub use observe::costs::{Cost, Costs, Site};
pub use observe::hazards::{Hazard, HazardKind, Hazards, Race, Touch};
pub use observe::{Observer, Operation, Strict};

/// One value for each lane of a warp, in the form that [`ir::eval`] describes.
type Lanes = [u64; 32];

#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u64,
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Argument>,
    /// Global memory. [`buffer_address`] gives the pointer to each.
    pub buffers: Vec<Buffer>,
    /// The first bytes of `__device__` and `__constant__` variables, in place of their initialisers.
    pub variables: Vec<(VariableId, Vec<u8>)>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Scalar(u64),
    Aggregate(Vec<u8>),
}

#[derive(Clone, Debug, Default)]
pub struct Buffer {
    pub bytes: Vec<u8>,
    /// Its length is a guess, so an access past its end is not the kernel's fault.
    pub is_open_ended: bool,
}

/// A step is one instruction of one warp.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// More than this in one block is taken for an endless loop.
    pub block_steps: u64,
    /// No block starts after the run has taken this many.
    pub total_steps: u64,
    /// For the launch's variables and heap, and for each block's frames.
    pub memory_bytes: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { block_steps: 100_000_000, total_steps: u64::MAX, memory_bytes: 1 << 30 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The final bytes of each of the launch's buffers.
    pub buffers: Vec<Vec<u8>>,
    pub printed: String,
    /// Those that ran to their end.
    pub blocks: u64,
    pub steps: u64,
    /// Why the run did not reach its end.
    pub stop: Option<Stop>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub span: Span,
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Something whose effect is not known, in words.
    Unknown(String),
    /// A failed `assert` or a `__trap`, with its message.
    Trap(String),
    DivisionByZero,
    /// A null pointer, or one that points into no object that the GPU can reach.
    BadPointer(u64),
    /// An open-ended buffer needs at least this many bytes.
    ShortBuffer {
        buffer: usize,
        bytes: u64,
    },
    BlockSteps,
    TotalSteps,
    Memory,
    CallDepth,
    Cancelled,
}

/// How deeply calls may nest.
pub const MAX_CALL_DEPTH: u32 = 1000;
