//! What can be wrong with a pipeline, with the operations that show it.
//!
//! The simulator and the analysis look for these in their own ways, and `lint` words them for both.

use source::Span;

use crate::VariableId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    Race(Box<Race>),
    /// An access to another block of the cluster that nothing orders after that block's start, or
    /// with `may_have_exited` before its end.
    AbsentPeer {
        access: Use,
        place: Place,
        peer: [u32; 3],
        may_have_exited: bool,
    },
    /// A block may end while its own copy still reads or writes its shared memory.
    OutlivesBlock {
        copy: Use,
        place: Place,
    },
    Misuse(Box<Misuse>),
    /// An operand of an asynchronous operation, in bytes, that is not a multiple of `align`. For an
    /// address, `value` is the offset in the block's shared memory or in the global buffer.
    Misaligned {
        step: Step,
        operand: Operand,
        place: Option<Place>,
        value: i64,
        align: u32,
    },
}

/// One thread running one operation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Step {
    pub span: Span,
    /// The calls that led there, innermost first.
    pub calls: Vec<Span>,
    pub thread: [u32; 3],
    /// Its `blockIdx`, if that matters.
    pub block: Option<[u32; 3]>,
}

/// A byte of shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Without a variable, `offset` counts from the start of the block's shared memory.
    pub variable: Option<VariableId>,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Barrier {
    /// An mbarrier.
    Object(Place),
    /// `bar.sync id`; `__syncthreads` is 0.
    Numbered(u32),
    Warp,
    Cluster,
    Grid,
}

/// What an operation does to the memory or the registers in question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Read,
    Write,
    /// `cp.async` writes it.
    Copy,
    /// A bulk or tensor copy writes it.
    BulkWrite,
    /// A bulk or tensor copy reads it.
    BulkRead,
    /// `wgmma` reads it from shared memory, or writes it if it is an accumulator.
    Product,
    /// A `tcgen05` operation reads it from shared memory.
    TensorRead,
    /// A `tcgen05` operation writes its accumulators, in tensor memory.
    TensorWrite,
}

impl Action {
    /// Whether it goes on after its thread has moved on.
    pub fn is_asynchronous(self) -> bool {
        !matches!(self, Action::Read | Action::Write)
    }

    /// Whether it writes shared memory, or tensor memory.
    pub fn writes(self) -> bool {
        matches!(self, Action::Write | Action::Copy | Action::BulkWrite | Action::TensorWrite)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub step: Step,
    pub action: Action,
}

/// `first` is meant to be over before `second` starts, and is not known to be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Race {
    /// None for the accumulators of a `wgmma` or a `tcgen05` operation.
    pub place: Option<Place>,
    pub first: Use,
    pub second: Use,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// Nothing waits for `first`, which is asynchronous and completes on this mbarrier, or else with
    /// its group.
    NoWait { barrier: Option<Place> },
    /// The wait for `first` comes after `second`.
    LateWait { wait: Step },
    /// The wait leaves `allowed` groups pending, and must leave no more than `needed`.
    LaxWait { wait: Step, allowed: u32, needed: u32 },
    /// The wait is for groups, and `first` had not been committed to one.
    Uncommitted { wait: Step },
    /// The thread that started `first` waits for it, but no barrier follows that tells the other.
    PrivateWait { wait: Step },
    /// The wait passes on an earlier phase than the one that it is meant for.
    StaleParity { wait: Step, barrier: Place, parity: u32 },
    /// The arrival lets `second` start while `first` is still to come, or still at work.
    EarlyArrival { arrival: Step, barrier: Barrier },
    /// One lane arrives for its warp, and no `__syncwarp` makes it wait for the lane of `first`.
    LanesApart { arrival: Step },
    /// No barrier or arrival after `first` is waited for before `second`.
    NoBarrier,
    /// The two are in order, but no `fence.proxy.async` lies between.
    NoProxyFence,
    /// No `wgmma.fence` comes before the first `wgmma`, which is both `first` and `second`; or none
    /// between `first`, which writes an accumulator, and it.
    NoWgmmaFence,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Misuse {
    /// A phase expects other bytes than its copies bring. `wait` is one that depends on the phase.
    Bytes {
        barrier: Place,
        expected: u64,
        copied: u64,
        expects: Vec<Step>,
        copies: Vec<Step>,
        wait: Option<Step>,
    },
    /// A phase gets too few arrivals to end, or more than it counts, so that some fall into the next.
    Arrivals {
        barrier: Barrier,
        expected: u32,
        arrived: u32,
        init: Option<Step>,
        arrivals: Vec<Step>,
        wait: Option<Step>,
    },
    /// Threads that wait for ever, one for each place at which some do. The likeliest cause is first.
    Deadlock(Vec<Waiter>),
    /// An mbarrier is used, and its `init` is missing or not ordered before the use.
    Uninitialized { barrier: Place, user: Step, init: Option<Step> },
    /// Two warps give one phase of a numbered barrier different counts of threads.
    CountsDiffer { barrier: Barrier, uses: [(Step, u32); 2] },
    /// A thread arrives again, though the phase of its last arrival may not have ended.
    ArrivesTwice { barrier: Barrier, step: Step },
    /// A number that the instruction does not take.
    BadOperand { step: Step, operand: Count, value: u64 },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Waiter {
    pub step: Step,
    pub barrier: Barrier,
    /// For an mbarrier: the parity that it waits on, and how many phases have ended.
    pub phase: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Count {
    /// Of a numbered barrier: below 16.
    BarrierId,
    /// Of a numbered barrier: a multiple of 32, and no more than the block has.
    Threads,
    /// Of an mbarrier: from 1 to 2^20 - 1.
    Arrivals,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Destination,
    Source,
    /// The innermost one of a tensor copy.
    Coordinate,
    Size,
    Barrier,
}
