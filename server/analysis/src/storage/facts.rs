//! What the storage analysis finds, as plain data.

use ir::{Builtin, FunctionId, Math, Space, Unknown, Unroll, VariableId};
use opt::Origin;
pub use opt::SharedLayout;
use source::Span;

/// The storage of one kernel instance, or of one device function on its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Storage {
    /// Those of the function, then of its callees, then the file-scope ones that they use. A
    /// temporary is listed only if it is in the frame.
    pub variables: Vec<Placement>,
    pub frame: Frame,
    pub shared: SharedLayout,
    pub registers: Registers,
}

impl Storage {
    pub fn of(&self, variable: VariableId) -> Option<&Placement> {
        self.variables.iter().find(|placement| placement.variable == variable)
    }

    /// Where a `__shared__` variable starts. Every `extern` one starts after the static ones.
    pub fn shared_offset(&self, variable: VariableId) -> Option<u64> {
        self.shared.offsets.iter().find(|(other, _)| *other == variable).map(|&(_, offset)| offset)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Placement {
    pub variable: VariableId,
    pub place: Place,
    pub certainty: Certainty,
    /// None if the size of its type is not known.
    pub bytes: Option<u64>,
    pub reason: Reason,
    /// For a variable that NVVM leaves in the frame or that is unknown, the chain from the
    /// variable to the root: a subscript, the loop whose counter it is, the argument that bounds it.
    pub causes: Vec<Cause>,
    /// What would take it out of local memory.
    pub cure: Option<Cure>,
    /// For a pointer or a reference, all that it may point into.
    pub points_into: Vec<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Register,
    Local,
    Shared,
    Global,
    Constant,
    Param,
    Removed,
    Unknown,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Place::Register => "register",
            Place::Local => "local",
            Place::Shared => "shared",
            Place::Global => "global",
            Place::Constant => "constant",
            Place::Param => "param",
            Place::Removed => "removed",
            Place::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Certainty {
    #[default]
    Certain,
    /// It rests on a fitted threshold, and is near it.
    Likely,
}

impl Certainty {
    pub fn name(self) -> &'static str {
        match self {
            Certainty::Certain => "certain",
            Certainty::Likely => "likely",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Its declaration names the space: `__shared__`, `__constant__`, `__device__`, `static`.
    Declared,
    /// A kernel's parameter, read where the launch put it.
    Parameter,
    /// A scalar whose address goes nowhere.
    Scalar,
    /// An aggregate whose every access has a constant offset after inlining and unrolling.
    ConstantOffsets,
    /// NVVM leaves it in the frame for its `causes`, and ptxas turns the frame into selects.
    Promoted,
    /// A constant of the host's, whose value is written into the code.
    Folded,
    /// Nothing reads it.
    NeverRead,
    /// NVVM leaves it in the frame for its `causes`, and so does ptxas.
    Kept(Refusal),
    /// `-G` keeps every aggregate, and every scalar whose address is taken, in memory.
    DebugBuild,
    /// The last of its `causes` says what is not known.
    Unknown,
}

/// Why ptxas does not turn a frame back into registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It does so only for 32-bit elements; these have this many bytes.
    ElementSize(u32),
    Escapes,
    /// It does so only where some access has a constant offset.
    NoFixedAccess,
    /// It cannot follow a subscript that comes from a division or a square root, whose slow path is a call.
    AfterSlowPath,
    /// The chains of selects would be too long.
    TooCostly,
    TooFewRegisters,
    /// It does so only in a kernel's own code, and this function is called.
    NotInlined(FunctionId),
    /// It takes the whole frame or none, and something else in it has to stay.
    Neighbour(Option<VariableId>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub kind: CauseKind,
    /// Built-in where the cause has no place of its own.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CauseKind {
    /// An access whose offset is not a constant. The causes after it say why.
    Subscript,
    /// An access through a pointer that is chosen at run time between this and something else.
    ChosenPointer,
    /// A `memcpy` or `memset` whose length is not a constant.
    RunTimeLength,
    AddressAsInteger,
    AddressInAsm,
    /// Its address is written to memory.
    AddressStored,
    /// This library function needs it in memory.
    Library(FunctionId),
    /// Its address goes to a call that is not inlined. None is `printf`, or a call through a pointer.
    PassedOutOfLine {
        callee: Option<FunctionId>,
        is_recursive: bool,
    },

    /// The value changes in this loop, whose number of trips is known only at run time. The causes
    /// after it say what the bound depends on.
    RunTimeLoop,
    /// The value changes in this loop, which is too large to unroll.
    LargeLoop {
        trips: u64,
        unroll: Unroll,
    },
    /// The value changes in this loop, which `#pragma unroll N` keeps from unrolling fully.
    PartlyUnrolledLoop {
        factor: u32,
    },
    /// nvcc rewrites this loop over `if (i == k) a[i]` to `a[k]`.
    EqualityLoop {
        has_pragma: bool,
    },

    /// The value depends on this parameter of the function analysed.
    Argument(VariableId),
    Builtin(Builtin),
    /// The value is read from memory here.
    Loaded(Option<Space>),
    /// The value depends on which way this condition goes.
    Branch,
    /// The value comes from this shuffle, atomic, call or the like.
    Computed,

    /// A template parameter with no instance, or code that is not understood.
    Unknown(Unknown),
    /// The function is too large to follow to its end.
    OverBudget,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cure {
    /// `#pragma unroll` above each of these loop heads, in place of any `#pragma unroll N`.
    Unroll(Vec<Span>),
    /// A constant bound for this loop, with the run-time test inside it.
    ConstantBound(Span),
    /// `static` on a `const` table.
    MakeStatic,
    /// `const __grid_constant__` on a kernel's parameter.
    GridConstant,
    /// No `__noinline__` on this function.
    Inline(FunctionId),
    /// A choice between the values, in place of a choice of the subscript or the pointer.
    SelectValues,
    /// A visit to every element in an unrolled loop, or shared memory.
    Restructure,
}

/// A thread's stack frame, with its callees': what ptxas calls the cumulative stack size.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// Where something unknown may add to it, the least that it can be; None if that is 0.
    pub bytes: Option<u64>,
    /// What is known to be in it. Variables that are never in use together may overlap.
    pub parts: Vec<FramePart>,
}

impl Frame {
    /// Adds a part that overlaps with no other.
    pub(super) fn extend(&mut self, part: Option<FramePart>) {
        let Some(part) = part else { return };
        self.bytes = Some(self.bytes.unwrap_or(0).saturating_add(part.bytes));
        self.parts.push(part);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FramePart {
    pub kind: FramePartKind,
    pub bytes: u64,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FramePartKind {
    Variable(VariableId),
    /// The arguments of the largest `printf`.
    Printf,
    /// The slow path of a trigonometric function.
    Math(Math),
    /// The saved registers of one activation: an estimate.
    Recursion(FunctionId),
    /// The largest frame of the functions that a call through a pointer may reach: an estimate.
    Indirect(FunctionId),
    /// An estimate.
    Spills,
}

/// An estimate, from the values that are live at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Registers {
    /// The 32-bit registers that a thread takes, or if it spills, those that it would need.
    pub needed: u32,
    /// The most that a thread may start with.
    pub cap: u32,
    /// The most that a thread may come to hold, which is above `cap` if `setmaxnreg` asks for more.
    pub limit: u32,
    /// What sets `limit`.
    pub cap_reason: CapReason,
    /// 0 unless `needed` is above the limit.
    pub spill_bytes: u64,
    pub certainty: Certainty,
    /// Where the most values are live: the head of the loop, if it is in one.
    pub peak: Span,
    /// The largest arrays held in registers, with their 32-bit words, largest first.
    pub largest: Vec<(VariableId, u32)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CapReason {
    #[default]
    Architecture,
    LaunchBounds {
        threads: u32,
        blocks: u32,
        span: Span,
    },
    /// `__maxnreg__`
    Attribute,
    /// `-maxrregcount`
    Flag,
    /// `setmaxnreg`
    Raised,
}
