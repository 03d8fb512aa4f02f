//! The bugs that a run can show, each with its witness.

use ir::Space;
use ir::fault::Fault;
use source::Span;

use crate::memory::{self, Region};
use crate::{Object, Operation};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hazard {
    pub kind: HazardKind,
    pub span: Span,
    pub thread: [u32; 3],
    pub block: [u32; 3],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HazardKind {
    Race(Race),
    /// Outside an object of `size` bytes.
    OutOfBounds {
        touch: Touch,
        size: u64,
    },
    /// A subscript outside an inner array, such as a row.
    RowOverrun {
        object: Object,
        index: i64,
        length: u64,
    },
    Misaligned {
        touch: Touch,
        align: u32,
    },
    /// A read of shared or local memory that nothing has written.
    Unwritten(Touch),
    /// `waits_at` is the barrier that `absent` is at instead; None if it ran off the kernel's end.
    DivergentBarrier {
        absent: [u32; 3],
        waits_at: Option<Span>,
    },
    /// Of a pipeline. The hazard's own place and thread are those of one of its steps.
    Fault(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Touch {
    pub object: Object,
    pub space: Space,
    pub offset: i64,
    pub width: u32,
    pub operation: Operation,
}

impl Touch {
    pub(crate) fn new(region: &Region, pointer: u64, width: u32, operation: Operation) -> Touch {
        let offset = memory::address_of(pointer).wrapping_sub(region.start) as i64;
        Touch { object: region.object, space: region.space, offset, width, operation }
    }
}

/// The hazard's own access came later in the run than the other one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Race {
    /// The first byte that both reach.
    pub touch: Touch,
    pub other_span: Span,
    pub other_thread: [u32; 3],
    pub other_block: [u32; 3],
    pub other_operation: Operation,
    pub is_within_warp: bool,
    /// The other is a copy that may still be at work.
    pub is_asynchronous: bool,
    /// Two stores of one value, or a read that peeks at what an atomic updates.
    pub is_benign: bool,
}

/// Races that a run did not look for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unwatched {
    /// In global memory past the first so many bytes that were reached.
    Memory { bytes: u64 },
    /// All, from where there were too many locks or flags to follow.
    Flags,
}
