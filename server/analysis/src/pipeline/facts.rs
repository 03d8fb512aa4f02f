//! What is known of a kernel's pipeline.

use gpu::tensor_map::Swizzle;
use ir::VariableId;
use ir::fault::{Fault, Place, Step, Use};
use source::Span;

use crate::access::Shape;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipeline {
    pub findings: Vec<Finding>,
    pub guards: Vec<Guard>,
    pub tile_uses: Vec<TileUse>,
    /// The variables whose layout a tensor map or a `wgmma` descriptor fixes, so that they cannot be padded.
    pub fixed_layouts: Vec<VariableId>,
    /// A tensor copy that was judged without its map, so that its bytes and its swizzle were not.
    pub unknown_map: Option<source::Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub fault: Fault,
    pub shape: Shape,
    /// The numbers that no launch gives.
    pub chosen: Vec<Chosen>,
    /// What stood for those sizes. The fault is there with another number too.
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chosen {
    /// The kernel's parameter of this index, or a field of it.
    Parameter(u32),
    /// What this place reads from global memory.
    Loaded(Span),
    Grid,
    Cluster,
}

/// A wait or a barrier, and two accesses to the same bytes that it puts in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Guard {
    pub wait: Step,
    /// None in tensor memory.
    pub place: Option<Place>,
    pub first: Use,
    pub second: Use,
}

/// A place where threads read a tile that a tensor copy has brought, or write one that it will take.
#[derive(Clone, Debug, PartialEq)]
pub struct TileUse {
    pub access: Use,
    pub copy: Step,
    pub tile: Place,
    pub swizzle: Swizzle,
    pub row_bytes: u64,
    pub mismatch: Option<Mismatch>,
    /// Threads both read and write tiles with this mismatch, so the data may well end where it belongs.
    pub is_undone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// The index is right for this other swizzle; for `Swizzle::None`, it has no XOR.
    WrittenFor(Swizzle),
    /// The index would be right if the tile started where the swizzle's pattern does.
    Unaligned,
}
