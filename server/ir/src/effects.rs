//! What each operation does besides giving its value, stated once.
//!
//! The passes of `opt`, the analyses and the simulator ask here, and do not list operations themselves.
//! No match below has a default arm, so a new operation does not compile until it says what it reads and
//! writes, whom it waits for, and what it gives.

use crate::{Bulk, Fence, Intrinsic, Mbarrier, Named, Op, TensorMemory, UnknownKind};

/// What an operation does with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It only computes with it, and keeps no address.
    Number,
    /// If it is a pointer, it reads what that reaches.
    Reads,
    Writes,
    /// It reads and writes.
    Updates,
    /// It hands the operand to where the compiler cannot follow it.
    Escapes,
}

impl Role {
    pub fn reads(self) -> bool {
        matches!(self, Role::Reads | Role::Updates)
    }

    pub fn writes(self) -> bool {
        matches!(self, Role::Writes | Role::Updates)
    }
}

/// The memory that an operation touches without being handed a pointer to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beyond {
    Nothing,
    /// Shared memory that a descriptor names, or global memory that a tensor map does.
    Described,
    Anything,
}

#[derive(Clone, Copy, Debug)]
pub struct Effects {
    /// The role of each operand that it must have.
    pub operands: &'static [Role],
    /// The role of any further ones.
    pub rest: Role,
    pub beyond: Beyond,
    /// Whether the thread itself makes these accesses, so that they have a cost. Those of an mbarrier, a
    /// copy engine or the runtime have none.
    pub is_access: bool,
    /// Whether it can go if nothing uses its result.
    pub is_removable: bool,
}

impl Effects {
    const fn of(operands: &'static [Role]) -> Effects {
        Effects {
            operands,
            rest: Role::Number,
            beyond: Beyond::Nothing,
            is_access: false,
            is_removable: false,
        }
    }

    const fn access(operands: &'static [Role]) -> Effects {
        Effects { is_access: true, ..Effects::of(operands) }
    }

    const fn removable(operands: &'static [Role]) -> Effects {
        Effects { is_removable: true, ..Effects::of(operands) }
    }

    /// Pairs each operand with its role.
    pub fn roles<T: Copy>(self, operands: &[T]) -> impl Iterator<Item = (T, Role)> {
        operands.iter().copied().zip(self.operands.iter().copied().chain(std::iter::repeat(self.rest)))
    }
}

/// Whom an operation waits for, or makes its thread's accesses visible to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sync {
    Nobody,
    /// The lanes of its first operand meet to trade values. It promises nothing of memory.
    Exchange,
    /// The lanes of its first operand meet, and see each other's writes.
    Warp,
    /// All the threads of the block do.
    Block,
    /// It orders its own thread's accesses for those who watch them: a fence, or an atomic access that
    /// acquires or releases.
    Fence,
    /// It starts, collects or awaits asynchronous work, or orders some warps or blocks and not others.
    Pipeline,
    /// Code that is not seen runs here.
    Unknown,
}

impl Sync {
    /// Whether no access to shared or global memory may be moved across it.
    pub fn orders_memory(self) -> bool {
        !matches!(self, Sync::Nobody | Sync::Exchange)
    }
}

/// What an intrinsic gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Results {
    Nothing,
    /// Its first operand, perhaps in another form.
    Same,
    /// A value that may differ from lane to lane.
    PerLane,
    /// A value that is the same in all the lanes of a warp that take part.
    PerWarp,
    PerBlock,
    /// This many values, each read with `Op::Part`.
    Parts(u32),
}

impl Intrinsic {
    pub fn effects(self) -> Effects {
        use Intrinsic as I;
        use Role::*;
        let described = |operands| Effects { beyond: Beyond::Described, ..Effects::of(operands) };
        match self {
            I::Barrier { .. } | I::Arrive { .. } | I::Wait(_) | I::Fence(_) => Effects::of(&[]),
            I::Commit(_) | I::ActiveMask | I::Clock => Effects::of(&[]),
            I::BarrierVote(_) | I::WarpBarrier | I::WaitGroups { .. } | I::SetRegisters => {
                Effects::of(&[Number])
            }
            I::Allocate | I::Alloca => Effects::of(&[Number]),
            I::Named(Named::Arrive | Named::Sync) => Effects::of(&[Number; 2]),
            I::WarpVote(_) | I::MatchAny | I::WarpReduce(_) => Effects::of(&[Number; 2]),
            I::Named(Named::Vote(_)) => Effects::of(&[Number; 3]),
            I::Named(Named::Shuffle) => Effects::of(&[Number; 4]),
            I::Shuffle(_) => Effects::of(&[Number, Escapes, Number, Number]),
            I::Mbarrier(Mbarrier::Init) => Effects::of(&[Writes, Number]),
            I::Mbarrier(Mbarrier::Invalidate | Mbarrier::ArriveAfterCopies { .. }) => Effects::of(&[Updates]),
            I::Mbarrier(Mbarrier::Arrive { .. } | Mbarrier::Expect | Mbarrier::Complete) => {
                Effects::of(&[Updates, Number])
            }
            I::Mbarrier(Mbarrier::Test | Mbarrier::Wait) => Effects::of(&[Reads, Number]),
            I::Hide | I::ToShared => Effects::removable(&[Escapes]),
            I::FromShared | I::IsIn(_) => Effects::removable(&[Number]),
            I::Aligned | I::InBlock => Effects::removable(&[Number; 2]),
            I::Mma(_) | I::TransposeMatrix => Effects::removable(&[Number]),
            I::LoadMatrix { .. } | I::LibraryRead => Effects::access(&[Reads]),
            I::StoreMatrix { .. } => Effects::access(&[Writes, Number]),
            I::LibraryWrite => Effects::access(&[Updates]),
            I::CopyAsync { .. } => Effects::access(&[Writes, Reads, Number]),
            I::Bulk(Bulk::Store(None)) => Effects::of(&[Writes, Reads, Number]),
            I::Bulk(Bulk::Store(Some(_))) => Effects::of(&[Updates, Reads, Number]),
            I::Bulk(Bulk::Load(None)) => Effects::of(&[Writes, Reads, Updates, Number, Number]),
            I::Bulk(Bulk::Load(Some(_))) => Effects::of(&[Updates, Reads, Updates, Number, Number]),
            I::Bulk(Bulk::TensorLoad) => described(&[Writes, Reads, Updates, Number, Number]),
            I::Bulk(Bulk::TensorStore(_)) => described(&[Reads, Reads, Number]),
            I::Bulk(Bulk::Values(None)) => Effects::of(&[Writes, Updates, Number]),
            I::Bulk(Bulk::Values(Some(_))) => Effects::of(&[Updates, Updates, Number]),
            I::Wgmma(_) => described(&[Number; 4]),
            I::TensorMemory(TensorMemory::Start) => described(&[Number]),
            I::TensorMemory(TensorMemory::Commit) => Effects::of(&[Updates, Number]),
            I::TensorMemory(TensorMemory::Load(_) | TensorMemory::Store) => Effects::of(&[Number]),
            I::TensorMemory(TensorMemory::Wait | TensorMemory::Fence) => Effects::of(&[]),
            // A kernel does not see its own writes through a texture.
            I::Texture { .. } => Effects::removable(&[Number; 5]),
            I::Printf => Effects { rest: Reads, ..Effects::of(&[Reads]) },
            I::Trap | I::Exit => Effects { rest: Reads, beyond: Beyond::Anything, ..Effects::of(&[]) },
            I::Free => Effects { beyond: Beyond::Anything, ..Effects::of(&[Number]) },
        }
    }

    pub fn sync(self) -> Sync {
        use Intrinsic as I;
        match self {
            I::Barrier { .. } | I::BarrierVote(_) => Sync::Block,
            I::WarpBarrier => Sync::Warp,
            I::Shuffle(_) | I::WarpVote(_) | I::MatchAny | I::WarpReduce(_) => Sync::Exchange,
            I::Fence(Fence::Memory(_)) => Sync::Fence,
            I::Fence(Fence::Proxy | Fence::Wgmma) => Sync::Pipeline,
            I::Named(_) | I::Arrive { .. } | I::Wait(_) | I::Mbarrier(_) => Sync::Pipeline,
            I::Bulk(_) | I::WaitGroups { .. } | I::Wgmma(_) | I::TensorMemory(_) => Sync::Pipeline,
            // These two only queue work. The compiler moves other accesses across them.
            I::CopyAsync { .. } | I::Commit(_) => Sync::Nobody,
            I::ActiveMask | I::ToShared | I::FromShared | I::InBlock | I::IsIn(_) | I::Hide | I::Aligned => {
                Sync::Nobody
            }
            I::LoadMatrix { .. } | I::StoreMatrix { .. } | I::Mma(_) | I::SetRegisters => Sync::Nobody,
            I::LibraryRead | I::LibraryWrite | I::Printf | I::Trap | I::Clock => Sync::Nobody,
            I::Allocate | I::Free | I::Alloca | I::Texture { .. } | I::TransposeMatrix | I::Exit => {
                Sync::Nobody
            }
        }
    }

    pub fn results(self) -> Results {
        use Intrinsic as I;
        match self {
            I::Hide | I::Aligned | I::ToShared | I::FromShared => Results::Same,
            I::BarrierVote(_) => Results::PerBlock,
            I::WarpVote(_) | I::WarpReduce(_) | I::ActiveMask | I::Named(Named::Vote(_)) => Results::PerWarp,
            I::Shuffle(_) | I::MatchAny | I::IsIn(_) | I::InBlock | I::LibraryRead => Results::PerLane,
            I::Mbarrier(Mbarrier::Arrive { .. } | Mbarrier::Test) | I::Named(Named::Shuffle) => {
                Results::PerLane
            }
            I::Printf | I::Allocate | I::Alloca | I::Clock | I::TransposeMatrix => Results::PerLane,
            I::Texture { .. } => Results::Parts(4),
            I::LoadMatrix { matrices, .. } => Results::Parts(matrices.into()),
            I::Mma(product) => Results::Parts(product.accumulators(32)),
            I::Wgmma(wgmma) => Results::Parts(wgmma.product.accumulators(128)),
            I::Mbarrier(Mbarrier::Init | Mbarrier::Invalidate | Mbarrier::ArriveAfterCopies { .. })
            | I::Mbarrier(Mbarrier::Expect | Mbarrier::Complete | Mbarrier::Wait) => Results::Nothing,
            I::Barrier { .. } | I::WarpBarrier | I::Named(Named::Arrive | Named::Sync) => Results::Nothing,
            I::Arrive { .. } | I::Wait(_) | I::Fence(_) | I::Commit(_) | I::WaitGroups { .. } => {
                Results::Nothing
            }
            I::StoreMatrix { .. } | I::CopyAsync { .. } | I::Bulk(_) | I::SetRegisters => Results::Nothing,
            I::TensorMemory(TensorMemory::Load(registers)) => Results::Parts(registers.into()),
            I::TensorMemory(TensorMemory::Start | TensorMemory::Commit | TensorMemory::Store)
            | I::TensorMemory(TensorMemory::Wait | TensorMemory::Fence) => Results::Nothing,
            I::LibraryWrite | I::Trap | I::Exit | I::Free => Results::Nothing,
        }
    }
}

impl Op {
    /// That of the instruction itself, not of the blocks that it holds.
    pub fn sync(&self) -> Sync {
        use crate::{Manner, Order};
        let of_order = |order| if order == Order::Relaxed { Sync::Nobody } else { Sync::Fence };
        match self {
            Op::Intrinsic(intrinsic, _) => intrinsic.sync(),
            Op::Atomic { ordering, .. } => of_order(ordering.order),
            Op::Load { access, .. } | Op::Store { access, .. } => match access.manner {
                Manner::Atomic(ordering) => of_order(ordering.order),
                Manner::Plain | Manner::Verbatim | Manner::Volatile => Sync::Nobody,
            },
            Op::Unknown(unknown, _) if unknown.kind != UnknownKind::Opaque => Sync::Nobody,
            Op::Unknown(..) | Op::Call { .. } | Op::CallIndirect { .. } => Sync::Unknown,
            Op::Const(_) | Op::Undefined | Op::Argument(_) | Op::Builtin(_) | Op::Address(_) => Sync::Nobody,
            Op::FunctionAddress(_) | Op::Element { .. } | Op::Unary(..) | Op::Binary(..) => Sync::Nobody,
            Op::Compare(..) | Op::Convert(_) | Op::Bitcast(_) | Op::Select { .. } | Op::Math(..) => {
                Sync::Nobody
            }
            Op::Part(..) | Op::Get(_) | Op::Set(..) | Op::Copy { .. } | Op::Fill { .. } => Sync::Nobody,
            Op::Subscript { .. } | Op::Launch { .. } | Op::If { .. } | Op::Scope(_) => Sync::Nobody,
            Op::Loop { .. } | Op::Break(_) | Op::Return(_) => Sync::Nobody,
        }
    }
}
