//! Typed, monomorphic kernels: the one form that everything after `sema` reads.
//!
//! Control flow is structured, values are scalars, and every aggregate lives in memory. In the raw
//! IR that `sema` makes, every variable does. `opt` turns it into the same IR with fewer calls,
//! loops and variables.

mod builder;
pub mod eval;
mod function;
mod intrinsic;
mod launch;
mod math;
mod op;
mod print;
mod program;
mod types;

pub use builder::Builder;
pub use function::*;
pub use intrinsic::*;
pub use la_arena::{Arena, ArenaMap, Idx, RawIdx};
pub use launch::*;
pub use math::Math;
pub use op::*;
pub use program::*;
pub use types::*;
