//! The operations that only a GPU has. The prelude and inline PTX are written over these.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Each with its axis, from 0 to 2. They are `U32`.
    ThreadIdx(u8),
    BlockIdx(u8),
    BlockDim(u8),
    GridDim(u8),
    /// 32, but NVVM does not fold it.
    WarpSize,
    LaneId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atomic {
    Add,
    Subtract,
    Exchange,
    Min,
    Max,
    /// Wraps to 0 above the operand.
    Increment,
    /// Wraps to the operand below 0.
    Decrement,
    And,
    Or,
    Xor,
    CompareAndSwap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shuffle {
    Index,
    Up,
    Down,
    Xor,
}

/// How the predicates of several threads become one result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vote {
    All,
    Any,
    Count,
    Ballot,
}

/// Each is shown with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `()`: `__syncthreads`.
    Barrier,
    /// `(predicate)`: `__syncthreads_and`, `_or` and `_count`.
    BarrierVote(Vote),
    /// `(mask)`: `__syncwarp`.
    WarpBarrier,
    /// `(...)`: orders threads in a way that is not modelled: a named barrier, an `mbarrier`, a grid
    /// or cluster sync.
    OtherBarrier,
    /// `()`: `__threadfence` at any scope.
    Fence,
    /// `(mask, value, lane or delta, width)`
    Shuffle(Shuffle),
    /// `(mask, predicate)`
    WarpVote(Vote),
    /// `(mask, value)`: the lanes that hold the same value.
    MatchAny,
    /// `(mask, value)`: `__reduce_add_sync` and its kin.
    WarpReduce(crate::Binary),
    /// `()`
    ActiveMask,
    /// `(pointer)`: a `U32` or `U64` offset in shared memory, as `__cvta_generic_to_shared` gives.
    ToShared,
    /// `(offset)`: the pointer again.
    FromShared,
    /// `(pointer)`: `__isShared` and its kin.
    IsIn(crate::Space),
    /// `(value)`: the same value, which the compiler cannot see through: an operand of inline PTX.
    /// A variable whose address passes through it has escaped.
    Hide,
    /// `(pointer, bytes)`: the same pointer, which is promised to be a multiple of `bytes`.
    Aligned,
    /// `(pointer)`: one `U32` `Part` for each matrix.
    LoadMatrix { matrices: u8, transpose: bool },
    /// `(pointer, one U32 for each matrix)`
    StoreMatrix { matrices: u8, transpose: bool },
    /// `(to, from, bytes to read)`: `cp.async`; the rest of `bytes` is filled with zeros.
    CopyAsync { bytes: u8 },
    /// `()`: ends a group of asynchronous copies.
    CommitCopies,
    /// `(groups that may still be pending)`
    WaitCopies,
    /// `(pointer, ...)`: a library call that reads an unknown part of what the pointer reaches, and
    /// keeps no address: `wmma::load_matrix_sync`. It gives unknown `Part`s.
    LibraryRead,
    /// `(pointer, ...)`: the same for a write, or a read and a write.
    LibraryWrite,
    /// `(format, arguments...)`, after the default promotions.
    Printf,
    /// `(message)` or `()`: ends the kernel: a failed `assert`, `__trap`.
    Trap,
    /// `(bytes)`: device `malloc` and `new`; in host code, what `cudaMalloc` stores.
    Allocate,
    /// `(pointer)`
    Free,
    /// `(bytes)`
    Alloca,
    /// `()`
    Clock,
}
