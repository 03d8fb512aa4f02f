//! Facts about storage, address spaces, access costs and hazards.

pub mod access;
mod gaps;
pub mod hazards;
pub mod storage;

use ir::{FunctionId, Kernel, Program};

pub use gaps::Gap;

/// One kernel instance, or one device function on its own.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub program: &'a Program,
    pub function: FunctionId,
    pub kernel: Option<&'a Kernel>,
    pub compiled: &'a opt::Compiled,
    pub target: &'a opt::Target,
}

#[derive(Clone, Debug)]
pub struct Facts {
    pub storage: storage::Storage,
    pub accesses: access::Accesses,
    pub hazards: Vec<hazards::Hazard>,
    /// Empty if all that it reaches is understood.
    pub gaps: Vec<Gap>,
}

pub fn analyse(subject: &Subject) -> Facts {
    let storage = storage::Storage::default();

    let accesses = access::Accesses::default();
    let hazards = Vec::new();

    Facts { gaps: gaps::find(subject), storage, accesses, hazards }
}
