//! What the machine tells of its work. Blocks and warps are numbered through their batch, and a thread
//! is its warp times 32 plus its lane.
//!
//! The machine only executes, and calls [`Events`] at each access, barrier and fence. `costs` counts those of
//! the compiled kernel. `hazards` judges those of the kernel as it is written: `order` follows what happens
//! before what, `shadow` remembers who last reached each word, and `races` and `between` report two accesses
//! that nothing orders.

mod between;
mod causes;
pub mod costs;
pub mod hazards;
mod log;
mod order;
mod quiet;
mod races;
mod shadow;
mod signals;
mod tenants;
mod unwritten;

use std::ops::Range;

use gpu::banks::Kind;
use ir::fault::{Fault, Place, Step};
use ir::{Fence, Manner, Queue, Space, VariableId};
use source::Span;

use crate::Lanes;
use crate::code::Purpose;
use crate::memory::{self, Object, Region};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operation {
    #[default]
    Load,
    Store,
    Atomic,
    CompareAndSwap,
    /// Only among costs: what the tensor cores read of shared memory.
    Wgmma,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Operation::Load => "load",
            Operation::Store => "store",
            Operation::Atomic | Operation::CompareAndSwap => "atomic",
            Operation::Wgmma => "wgmma",
        }
    }

    fn is_atomic(self) -> bool {
        matches!(self, Operation::Atomic | Operation::CompareAndSwap)
    }
}

/// Who makes an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Thread,
    /// A thread, through an instruction for mbarriers.
    Barrier,
    /// Asynchronous work that its thread awaits in groups.
    Queued(Queue),
    /// A copy that completes on an mbarrier.
    Signalled,
}

impl Agent {
    pub fn is_thread(self) -> bool {
        matches!(self, Agent::Thread | Agent::Barrier)
    }

    /// Whether it sees what threads wrote only after a `fence.proxy.async`.
    fn uses_async_proxy(self) -> bool {
        matches!(self, Agent::Signalled | Agent::Queued(Queue::Bulk | Queue::Wgmma))
    }
}

/// A barrier that has phases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    Named {
        block: u32,
        id: u32,
    },
    /// An mbarrier.
    Memory {
        block: u32,
        place: Place,
    },
    Cluster(u32),
    /// The warps that start each `wgmma` together, by the first of them.
    Warpgroup(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Plain,
    /// It counts when the lanes' earlier `cp.async` copies have landed.
    AfterCopies,
    /// A copy is started that will complete its bytes on the barrier.
    OfBytes,
}

/// Lanes of a warp, at one instruction.
#[derive(Clone, Copy)]
pub struct Who {
    pub span: Span,
    /// The calls that led there, as [`Events::call`] numbers them.
    pub trail: u16,
    pub warp: u32,
    pub lanes: u32,
}

impl Who {
    /// The first of them.
    pub fn lane(self) -> usize {
        self.lanes.trailing_zeros() as usize % 32
    }

    pub fn thread(self) -> u32 {
        self.warp * 32 + self.lane() as u32
    }
}

/// One warp running one memory instruction. Asynchronous work is told of when it is started.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub span: Span,
    pub trail: u16,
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
    /// It is an atomic whose result is used.
    pub is_read: bool,
    pub manner: Manner,
    pub agent: Agent,
    /// For bulk work, the lane that started it. The request's lanes are then only its pieces.
    pub starter: Option<usize>,
    /// The barrier on which a copy completes.
    pub gate: Option<Gate>,
}

/// The lanes of a request that point into one object.
#[derive(Clone, Copy)]
pub struct Reach {
    pub region: Region,
    /// Among the warp's local objects, or among all the others.
    pub index: usize,
    /// For shared memory, the block that it belongs to.
    pub block: u32,
    /// Whether that is not the warp's own.
    pub is_remote: bool,
    pub inside: u32,
    pub outside: u32,
    /// The lanes that left other bytes than they found.
    pub changed: u32,
}

impl Reach {
    /// The same for all who reach one byte.
    fn place(&self, pointer: u64) -> (u64, u32) {
        if self.region.space == Space::Shared {
            (memory::address_of(pointer), self.block)
        } else {
            (pointer, 0)
        }
    }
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

/// The events of one batch.
pub trait Events {
    fn access(&mut self, _request: &Request, _reaches: &[Reach]) {}
    /// A `cp.async` asks global memory once, however many bytes each lane keeps. Those follow as accesses.
    fn fetch(&mut self, _request: &Request) {}
    /// A call has begun, in which this local object holds nothing yet.
    fn fresh_local(&mut self, _warp: u32, _index: usize) {}
    fn unwritten_scalar(&mut self, _span: Span, _thread: u32, _variable: VariableId, _width: u32) {}
    fn overrun(&mut self, _overrun: Overrun) {}
    /// Gives the number of the chain of calls that this one adds to.
    fn call(&mut self, _span: Span, _trail: u16) -> u16 {
        0
    }
    /// Names a thread and its place, for a fault.
    fn step(&self, _who: Who) -> Step {
        Step::default()
    }
    /// The machine itself has met a bug.
    fn fault(&mut self, _who: Who, _fault: Fault) {}
    /// All the threads of these blocks have met.
    fn barrier(&mut self, _blocks: Range<usize>) {}
    fn missed_barrier(&mut self, _missed: Missed) {}
    fn warp_barrier(&mut self, _warp: u32, _mask: u32) {}
    fn fence(&mut self, _who: Who, _fence: Fence) {}
    fn reset(&mut self, _gate: Gate) {}
    /// Gives false if the arrival might as well have come before the last phase ended.
    fn arrive(&mut self, _gate: Gate, _who: Who, _arrival: Arrival) -> bool {
        true
    }
    fn complete(&mut self, _gate: Gate) {}
    /// A wait has seen that the gate's last phase ended.
    fn pass(&mut self, _gate: Gate, _who: Who) {}
    fn commit(&mut self, _queue: Queue, _who: Who) {}
    fn wait_groups(&mut self, _queue: Queue, _who: Who, _may_be_pending: u32, _reads_only: bool) {}
    /// A warpgroup's `wgmma` reads this many bytes of shared memory.
    fn product(&mut self, _span: Span, _bytes: u32) {}
    /// Every thread has ended.
    fn end(&mut self) {}
    /// Whether the code runs as it is written. Compiled code may divide ahead of the test that guards
    /// the division, and moves registers about.
    fn is_strict(&self) -> bool {
        false
    }
}

/// Each batch is watched by a fork, which is given the indexes of its blocks. Forks are absorbed in order.
pub trait Observer: Events + Send + Sync + Sized {
    fn fork(&self, blocks: &[[u32; 3]]) -> Self;
    fn absorb(&mut self, fork: Self);
    /// Asked after each batch. True if it has passed over something that has turned out to matter; it has then
    /// forgotten the run, which begins again.
    fn starts_over(&mut self) -> bool {
        false
    }
}

/// Watches nothing, but lets no division by zero pass.
pub struct Strict;

impl Events for Strict {
    fn is_strict(&self) -> bool {
        true
    }
}

impl Observer for Strict {
    fn fork(&self, _: &[[u32; 3]]) -> Strict {
        Strict
    }

    fn absorb(&mut self, _: Strict) {}
}
