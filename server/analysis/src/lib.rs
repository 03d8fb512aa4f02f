//! Facts about storage, address spaces, access costs and hazards.

pub mod access;
pub mod budget;
mod gaps;
pub mod hazards;
mod lanes;
pub mod spaces;
pub mod storage;
pub mod uses;

use ir::{FunctionId, Kernel, Program};
use source::Gap;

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
    pub spaces: spaces::Spaces,
    /// None for a function that is not a kernel.
    pub budget: Option<budget::Budget>,
    /// What was not understood or not checked, in the code that it reaches.
    pub gaps: Vec<Gap>,
}

pub fn analyse(subject: &Subject) -> Facts {
    let storage = storage::analyse(subject);

    let accesses = access::analyse(subject, &storage);
    let hazards = hazards::analyse(subject, &storage);

    let budget = budget::analyse(subject, &storage, &accesses);
    Facts { storage, accesses, hazards, spaces: spaces::analyse(subject), budget, gaps: gaps::find(subject) }
}
