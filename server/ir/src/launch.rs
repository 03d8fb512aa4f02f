//! Kernel instances, and what the host says of how they run.

use source::Span;

use crate::{Datum, FunctionId, TypeId, VariableId};

/// One instance of a `__global__` function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub function: FunctionId,
    /// A template that nothing instantiates, lowered with parameters of unknown value.
    pub is_generic: bool,
    pub launch_bounds: Option<LaunchBounds>,
    /// `__maxnreg__`
    pub max_registers: Option<u32>,
    /// `// cudalint: block(32, 8)`
    pub block_directive: Option<([u32; 3], Span)>,
    /// Without repeats.
    pub launches: Vec<Launch>,
    /// A `cudaFuncSetAttribute` call that may raise its limit of dynamic shared memory.
    pub shared_opt_in: Option<Span>,
}

/// None is a figure that is given but not understood; an omitted `min_blocks` is `Some(0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LaunchBounds {
    pub max_threads: Option<u32>,
    pub min_blocks: Option<u32>,
    pub span: Span,
}

/// One way that a launch site runs. A figure is `Some` only if it is certain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    pub span: Span,
    pub grid: [Option<u32>; 3],
    pub block: [Option<u32>; 3],
    /// `Some(0)` where the launch gives none.
    pub dynamic_shared: Option<u64>,
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Argument>,
    /// Whether it is reached only under a condition that could not be worked out. The figures may
    /// then be ones that the condition rules out.
    pub is_conditional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A scalar, as the parameter's type holds it.
    Bits(u64),
    /// The scalars of an aggregate that are known.
    Fields(Vec<Datum>),
    /// `offset` bytes into what a pointer of the host function, named `name`, points to.
    Buffer {
        name: String,
        element: Option<TypeId>,
        offset: i64,
    },
    /// The address of a variable: of the host's, unless its space says otherwise.
    Address(VariableId),
    Unknown,
}

impl Launch {
    pub fn block_shape(&self) -> Option<[u32; 3]> {
        Some([self.block[0]?, self.block[1]?, self.block[2]?])
    }

    pub fn grid_shape(&self) -> Option<[u32; 3]> {
        Some([self.grid[0]?, self.grid[1]?, self.grid[2]?])
    }
}
