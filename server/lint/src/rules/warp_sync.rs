use analysis::hazards::{Hazard, HazardKind};

use crate::rule::rule;
use crate::{Check, Context, Diagnostic, witnesses};

rule! {
    /// Lanes of one warp pass data through shared memory, and rely on running in lockstep.
    ///
    /// ## Why
    /// Since Volta (compute capability 7.0) each lane has its own program counter, and the compiler
    /// and the hardware may let one run ahead. `volatile` keeps the accesses, but does not order them.
    /// A shuffle or a vote between the two accesses counts as `__syncwarp()` does.
    ///
    /// ## Example
    /// ```cuda
    /// // cudalint: block(32)
    /// __global__ void swap_pairs(int *data) {
    ///     volatile __shared__ int slots[32];
    ///     slots[threadIdx.x] = data[threadIdx.x];
    ///     data[threadIdx.x] = slots[threadIdx.x ^ 1];
    /// }
    /// ```
    ///
    /// ## Instead
    /// Call `__syncwarp()` between the write and the read, or exchange the values with a shuffle.
    /// ```cuda
    /// // cudalint: block(32)
    /// __global__ void swap_pairs(int *data) {
    ///     data[threadIdx.x] = __shfl_xor_sync(0xffffffffu, data[threadIdx.x], 1);
    /// }
    /// ```
    "warp-sync", Warning, Check::Function(check)
}

/// The first architecture whose lanes are scheduled one by one.
fn check(cx: &Context) -> Vec<Diagnostic> {
    let report = |hazard: &Hazard| {
        let HazardKind::Race(race) = &hazard.kind else { return None };
        let finding = race
            .is_within_warp
            .then(|| witnesses::race(cx, &RULE, hazard, race, "this relies on a warp running in lockstep"))?;
        let finding = finding
            .note(match cx.subject.target.arch.has_independent_lanes {
                true => {
                    "since Volta, one lane of a warp may run ahead of another; `volatile` does not prevent it"
                }
                false => "it holds on this architecture, but from Volta on one lane may run ahead of another",
            })
            .help("call `__syncwarp()` between each read and write, or exchange the values with a shuffle");
        Some(witnesses::with_shape(cx, finding, hazard))
    };
    cx.facts.hazards.iter().filter_map(report).chain(crate::describe_pipeline::findings(cx, &RULE)).collect()
}
