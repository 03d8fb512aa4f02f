//! What a kernel takes of each kind of memory, and how many of its blocks fit at once.

use gpu::occupancy::{self, Demand, Occupancy};
use ir::{Kernel, Program, Space, VariableId};

use crate::Subject;
use crate::access::{Accesses, Evidence, Shape};
use crate::storage::{Place, Storage};

/// None is a figure that is not known.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    /// A thread's stack frame.
    pub local_bytes: Option<u64>,
    pub static_shared_bytes: Option<u64>,
    /// The parts of those two that only code under a condition that is not understood needs.
    pub doubtful_local_bytes: u64,
    pub doubtful_shared_bytes: u64,
    /// The most that a launch under `shape` gives.
    pub dynamic_shared_bytes: Option<u64>,
    /// Those of the variables that it uses.
    pub constant_bytes: Option<u64>,
    pub param_bytes: Option<u64>,
    /// An estimate of what a thread is given.
    pub registers: u32,
    pub shape: Option<Shape>,
    /// Where shared memory is not known, at the most.
    pub occupancy: Option<Occupancy>,
}

impl Budget {
    /// What is known of a block's static and dynamic bytes.
    pub fn least_shared_bytes(&self) -> u64 {
        self.static_shared_bytes.unwrap_or(0).saturating_add(self.dynamic_shared_bytes.unwrap_or(0))
    }
}

/// None for a function that is not a kernel.
pub fn analyse(
    subject: &Subject,
    storage: &Storage,
    accesses: &Accesses,
    doubtful: &[VariableId],
) -> Option<Budget> {
    let (program, kernel) = (subject.program, subject.kernel?);
    let shape = accesses.shapes.first().copied();
    let constants = storage.variables.iter().filter(|placement| placement.place == Place::Constant);
    let parameters =
        program.functions[subject.function].parameters.iter().map(|parameter| &program.types[parameter.ty]);
    let doubtful_in = |place: Place| {
        let placed =
            storage.variables.iter().filter(|it| it.place == place && doubtful.contains(&it.variable));
        placed.filter_map(|it| program.type_of(it.variable).size).fold(0, u64::saturating_add)
    };
    let mut budget = Budget {
        local_bytes: storage.frame.bytes,
        static_shared_bytes: storage.shared.bytes,
        doubtful_local_bytes: doubtful_in(Place::Local),
        doubtful_shared_bytes: doubtful_in(Place::Shared),
        dynamic_shared_bytes: dynamic_shared_bytes(program, kernel, storage, shape),
        constant_bytes: packed(constants.map(|placement| layout(program, placement.variable))),
        param_bytes: packed(parameters.map(|ty| (ty.size, ty.align))),
        registers: storage.registers.needed.min(storage.registers.cap),
        shape,
        occupancy: None,
    };
    budget.occupancy = shape.map(|shape| {
        let shared_bytes = budget.least_shared_bytes();
        occupancy::of(
            subject.target.arch,
            Demand { threads: shape.threads(), registers_per_thread: budget.registers, shared_bytes },
        )
    });
    Some(budget)
}

fn dynamic_shared_bytes(
    program: &Program,
    kernel: &Kernel,
    storage: &Storage,
    shape: Option<Shape>,
) -> Option<u64> {
    let launched_as =
        shape.filter(|shape| matches!(shape.evidence, Evidence::Launch(_))).map(|shape| shape.block);
    let launches =
        kernel.launches.iter().filter(|launch| launched_as.is_none() || launch.block_shape() == launched_as);
    let given: Vec<u64> = launches.map(|launch| launch.dynamic_shared).collect::<Option<_>>()?;
    let uses_any = storage.shared.offsets.iter().any(|&(id, _)| program.variables[id].is_dynamic);
    given.into_iter().max().or((!uses_any).then_some(0))
}

/// The `__constant__` variables of a file, and the bytes that those of known size take together.
pub fn constants_of_file(program: &Program) -> (Vec<VariableId>, u64) {
    let declared = program.variables.iter().filter(|(_, variable)| variable.space == Space::Constant);
    let mut variables: Vec<VariableId> =
        declared.map(|(id, _)| id).filter(|&id| program.type_of(id).size.is_some()).collect();
    variables.sort_by_key(|&id| program.variables[id].span);
    let bytes = packed(variables.iter().map(|&id| layout(program, id))).unwrap_or(u64::MAX);
    (variables, bytes)
}

fn layout(program: &Program, variable: VariableId) -> (Option<u64>, u32) {
    (program.type_of(variable).size, program.variables[variable].align)
}

/// Where the last of some sizes ends, with each at its alignment.
fn packed(mut items: impl Iterator<Item = (Option<u64>, u32)>) -> Option<u64> {
    items.try_fold(0u64, |end, (size, align)| {
        end.checked_next_multiple_of(align.max(1).into())?.checked_add(size?)
    })
}
