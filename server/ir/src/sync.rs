//! The words for how threads, copy engines and tensor cores wait for each other.
//!
//! An operation that *releases* publishes what its thread did before it. One that *acquires* makes
//! what was published visible to what its thread does next. A barrier does both. Work that another
//! unit does, such as a bulk copy, is over only when a wait on its group or its mbarrier says so.

use crate::{Atomic, Scalar, Vote};

/// The threads among which an atomic access or a fence has its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    Block,
    Cluster,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Relaxed,
    Acquire,
    Release,
    /// Sequential consistency too.
    AcquireRelease,
}

impl Order {
    pub fn acquires(self) -> bool {
        matches!(self, Order::Acquire | Order::AcquireRelease)
    }

    pub fn releases(self) -> bool {
        matches!(self, Order::Release | Order::AcquireRelease)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ordering {
    pub order: Order,
    pub scope: Scope,
}

impl Ordering {
    /// That of `atomicAdd` and its kin.
    pub const RELAXED: Ordering = Ordering { order: Order::Relaxed, scope: Scope::Device };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fence {
    /// `__threadfence`, `fence.acq_rel.gpu` and their kin.
    Memory(Ordering),
    /// `fence.proxy.async`: the thread's earlier writes become visible to bulk copies and `wgmma`.
    Proxy,
    /// `wgmma.fence`: the warp's earlier use of registers comes before the next `wgmma`'s.
    Wgmma,
}

/// One of a block's 16 numbered barriers, for some of its threads. Each starts with `(id, threads)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Named {
    /// `bar.arrive`, which does not wait.
    Arrive,
    /// `bar.sync`
    Sync,
    /// `(id, threads, predicate)`: `bar.red`.
    Vote(Vote),
    /// `(id, threads, value, thread)`: waits, and gives the `U32` value of that thread of the block. Cooperative
    /// groups do this in shared memory that is reserved for them.
    Shuffle,
}

/// Ids from here up name the barriers that cooperative groups keep for tiles wider than a warp.
pub const LIBRARY_BARRIERS: u32 = 1 << 16;

/// All the threads of several blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Party {
    Cluster,
    Grid,
}

/// A barrier object of 8 bytes in shared memory. A phase ends when no arrival and no byte is pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mbarrier {
    /// `(barrier, arrivals in each phase)`
    Init,
    /// `(barrier)`
    Invalidate,
    /// `(barrier, count)`: gives a `U64` whose lowest bit is the parity of the phase that it arrived in.
    /// With `drops`, later phases expect `count` fewer.
    Arrive { drops: bool, releases: bool },
    /// `(barrier)`: arrives when the thread's earlier `cp.async` copies have landed. Unless the
    /// barrier's count allows for it (`.noinc`), it first adds a pending arrival.
    ArriveAfterCopies { is_counted: bool },
    /// `(barrier, bytes)`: adds pending bytes. `arrive.expect_tx` is this and then `Arrive`.
    Expect,
    /// `(barrier, bytes)`: takes pending bytes away, as a copy does when it lands.
    Complete,
    /// `(barrier, parity)`: a `Bool`, true if the current phase has the other parity. Then it acquires.
    Test,
    /// `(barrier, parity)`: repeats `Test` until it is true.
    Wait,
}

/// The kinds of asynchronous work that a thread collects in groups, which end in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// `cp.async`
    Copies,
    /// Bulk and tensor copies that name no mbarrier.
    Bulk,
    Wgmma,
}

/// What a reducing copy does with each element of its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    pub op: Atomic,
    pub ty: Scalar,
}

/// A copy that one thread starts and the copy engine makes. One that has a `barrier` completes its
/// bytes there, and the others join the thread's `Queue::Bulk`. A `blocks` mask other than 0 sends the
/// data, and the bytes, to the same addresses in each of those blocks of the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bulk {
    /// `(to, from, barrier, bytes, blocks)`: into shared memory, from global or shared memory.
    Load(Option<Reduction>),
    /// `(to, from, bytes)`: from shared to global memory.
    Store(Option<Reduction>),
    /// `(to, map, barrier, blocks, coordinates...)`. The map points to a `gpu::TensorMap`, and the
    /// coordinates are `I32`, innermost first. An im2col load has its offsets after them.
    TensorLoad,
    /// `(from, map, coordinates...)`: a reduction has the type of the map's elements.
    TensorStore(Option<Atomic>),
    /// `(to, barrier, values...)`: `st.async` and `red.async`.
    Values(Option<Reduction>),
}
