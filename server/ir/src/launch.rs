//! Kernel instances, and what the host says of how they run.

use source::Span;

use crate::{FunctionId, TypeId, VariableId};

/// One instance of a `__global__` function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    pub function: FunctionId,
    /// A template that nothing instantiates, lowered with parameters of unknown value.
    pub is_generic: bool,
    pub launch_bounds: Option<LaunchBounds>,
    /// `__maxnreg__`
    pub max_registers: Option<u32>,
    /// `__cluster_dims__`, in blocks.
    pub cluster: Option<[u32; 3]>,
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
    /// The cluster that the launch asks for, in blocks; all 1 if it asks for none.
    pub cluster: Option<[u32; 3]>,
    /// Whether all its blocks are sure to run at once.
    pub is_cooperative: bool,
    /// One for each of the kernel's parameters.
    pub arguments: Vec<Argument>,
    /// The descriptors that the host has put where the kernel can reach them, the latest first.
    pub uploads: Vec<Upload>,
    /// Whether it is reached only under a condition that could not be worked out. The figures may
    /// then be ones that the condition rules out.
    pub is_conditional: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A scalar, as the parameter's type holds it.
    Bits(u64),
    /// The scalars of an aggregate that are known, by rising offset.
    Fields(Vec<Member>),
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

/// One scalar of an aggregate.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub offset: u64,
    pub size: u64,
    pub value: Argument,
}

impl Member {
    /// The number that a member of this size holds at this offset.
    pub fn read(members: &[Member], offset: u64, size: u64) -> Option<u64> {
        let member = &members[members.binary_search_by_key(&offset, |member| member.offset).ok()?];
        if let Argument::Bits(bits) = member.value { (member.size == size).then_some(bits) } else { None }
    }
}

/// An object, such as a tensor map, that the host has copied to the device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Upload {
    pub to: Destination,
    /// In bytes from the start of the destination.
    pub offset: i64,
    pub ty: TypeId,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// By the name in its [`Argument::Buffer`].
    Buffer(String),
    Variable(VariableId),
}

impl Kernel {
    /// The shape of its clusters under a launch, if that is known.
    pub fn cluster_under(&self, launch: Option<&Launch>) -> Option<[u32; 3]> {
        self.cluster.or_else(|| launch?.cluster)
    }
}

impl Launch {
    /// A launch of a kernel of which nothing is known.
    pub fn unknown(kernel: &crate::Function) -> Launch {
        Launch {
            span: kernel.span,
            grid: [None; 3],
            block: [None; 3],
            dynamic_shared: None,
            cluster: None,
            is_cooperative: false,
            arguments: vec![Argument::Unknown; kernel.parameters.len()],
            uploads: Vec::new(),
            is_conditional: false,
        }
    }

    /// A number in an aggregate argument, or in what was uploaded to where a pointer argument points.
    pub fn read_argument(&self, argument: usize, offset: u64, size: u64) -> Option<u64> {
        match self.arguments.get(argument)? {
            Argument::Fields(members) => Member::read(members, offset, size),
            Argument::Buffer { name, offset: start, .. } => {
                self.read_upload(&Destination::Buffer(name.clone()), offset.checked_add_signed(*start)?, size)
            }
            _ => None,
        }
    }

    pub fn read_upload(&self, place: &Destination, offset: u64, size: u64) -> Option<u64> {
        let mut there = self.uploads.iter().filter(|upload| upload.to == *place);
        there.find_map(|upload| {
            Member::read(&upload.members, offset.checked_add_signed(upload.offset.checked_neg()?)?, size)
        })
    }

    pub fn block_shape(&self) -> Option<[u32; 3]> {
        Some([self.block[0]?, self.block[1]?, self.block[2]?])
    }

    pub fn grid_shape(&self) -> Option<[u32; 3]> {
        Some([self.grid[0]?, self.grid[1]?, self.grid[2]?])
    }
}
