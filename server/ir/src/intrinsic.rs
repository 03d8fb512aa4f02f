//! The operations that only a GPU has. The prelude and inline PTX are written over these.

use crate::{Binary, Bulk, Fence, Mbarrier, Named, Party, Product, Queue, Scalar, TensorMemory, Wgmma};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// Each with its axis, from 0 to 2. They are `U32`.
    ThreadIdx(u8),
    BlockIdx(u8),
    BlockDim(u8),
    GridDim(u8),
    /// In blocks; 1 where the launch has no clusters.
    ClusterDim(u8),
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
    /// On each of the floats of type `of` that an integer operand holds.
    Vector {
        op: Binary,
        of: Scalar,
        word: Word,
    },
}

/// No value has 16 bytes, so an atomic on that many is two, with the same address. The first stands for
/// the instruction, and the second costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Only,
    Low,
    High,
}

impl Atomic {
    /// For an operand of this type: the bytes of the whole instruction, and where the operand's start in them.
    pub fn extent(self, ty: Scalar) -> (u32, u32) {
        match self {
            Atomic::Vector { word: Word::Low, .. } => (2 * ty.size(), 0),
            Atomic::Vector { word: Word::High, .. } => (2 * ty.size(), ty.size()),
            _ => (ty.size(), 0),
        }
    }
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

/// How a texture fetch picks its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lookup {
    /// `tex1Dfetch`, whose index stands in place of the layer.
    Element,
    /// By this many coordinates.
    Image(u8),
    Cube,
    /// `tex2Dgather`, whose channel stands in place of the layer.
    Gather,
}

/// Each is shown with its operands. What each does to memory and to other threads is stated once, in
/// [`Intrinsic::effects`], [`Intrinsic::sync`] and [`Intrinsic::results`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `()` for barrier 0, or `(id)`: waits for the whole block. If it is aligned, as `__syncthreads`
    /// is, all must wait at this instruction; else, from sm_70 on, at any with the same id.
    Barrier {
        is_aligned: bool,
    },
    /// `(predicate)`: `__syncthreads_and`, `_or` and `_count`.
    BarrierVote(Vote),
    /// `(mask)`: `__syncwarp`.
    WarpBarrier,
    Named(Named),
    /// `()`: the first half of a cluster's or a grid's barrier.
    Arrive {
        party: Party,
        releases: bool,
    },
    /// `()`: the second half, which waits until every thread of the party has arrived or ended.
    Wait(Party),
    Mbarrier(Mbarrier),
    /// `()`
    Fence(Fence),
    /// `(mask, value, lane or delta, width)`
    Shuffle(Shuffle),
    /// `(mask, predicate)`
    WarpVote(Vote),
    /// `(mask, value)`: the lanes that hold the same value.
    MatchAny,
    /// `(mask, value)`: `__reduce_add_sync` and its kin.
    WarpReduce(Binary),
    /// `()`
    ActiveMask,
    /// `(pointer)`: a `U32` or `U64` offset in shared memory, as `__cvta_generic_to_shared` gives.
    ToShared,
    /// `(offset)`: the pointer again.
    FromShared,
    /// `(pointer, rank)`: the same shared address in that block of the cluster.
    InBlock,
    /// `(pointer)`: `__isShared` and its kin.
    IsIn(crate::Space),
    /// `(value)`: the same value, which the compiler cannot see through: an operand of inline PTX.
    /// A variable whose address passes through it has escaped.
    Hide,
    /// `(pointer, bytes)`: the same pointer, which is promised to be a multiple of `bytes`.
    Aligned,
    /// `(pointer)`: one `U32` `Part` for each matrix.
    LoadMatrix {
        matrices: u8,
        transpose: bool,
    },
    /// `(pointer, one U32 for each matrix)`
    StoreMatrix {
        matrices: u8,
        transpose: bool,
    },
    /// `(one U32)`: `movmatrix`, which transposes the 8 by 8 halves that a warp holds.
    TransposeMatrix,
    /// `(to, from, bytes to read)`: `cp.async`; the rest of `bytes` is filled with zeros.
    CopyAsync {
        bytes: u8,
    },
    Bulk(Bulk),
    /// `()`: ends the thread's open group, even an empty one.
    Commit(Queue),
    /// `(groups that may still be pending)`. With `reads_only`, it waits only until the others have read
    /// their sources.
    WaitGroups {
        queue: Queue,
        reads_only: bool,
    },
    /// `(registers of A, of B, of C)`: a `Part` for each register of D.
    Mma(Product),
    /// `(descriptor of B, whether to add C, descriptor or four registers of A, registers of C)`: a
    /// `Part` for each register of D, which nothing but another `wgmma` may use until a wait.
    Wgmma(Wgmma),
    TensorMemory(TensorMemory),
    /// `(registers)`: `setmaxnreg`.
    SetRegisters,
    /// `(pointer, ...)`: a library call that reads an unknown part of what the pointer reaches, and
    /// keeps no address, as `curand_init` does with its table. It gives unknown `Part`s.
    LibraryRead,
    /// `(pointer, ...)`: the same for a write, or a read and a write.
    LibraryWrite,
    /// `(texture object, x, y, z, layer)`: four `U32` `Part`s, of which the source uses `channels`, as
    /// values of the type `channel`.
    Texture {
        lookup: Lookup,
        channel: crate::Scalar,
        channels: u8,
    },
    /// `(format, arguments...)`, after the default promotions.
    Printf,
    /// `(message)` or `()`: ends the kernel: a failed `assert`, `__trap`.
    Trap,
    /// `()`: ends the thread, from any depth of calls.
    Exit,
    /// `(bytes)`: device `malloc` and `new`; in host code, what `cudaMalloc` stores.
    Allocate,
    /// `(pointer)`
    Free,
    /// `(bytes)`
    Alloca,
    /// `()`
    Clock,
}
