//! Estimates the registers that a thread takes.
//!
//! ptxas first finds how few registers the kernel can do with, and so what occupancy it can have. It then
//! spends what that occupancy leaves on starting loads early. So there are two counts of the words that are
//! live at once. `lower` writes the kernel as the machine would run it, and `live` counts what it *needs*
//! in the order of the source, and what it *wants* in the order of `early`. `model` joins the two, and
//! holds every fitted figure. A kernel spills only if it does not fit in the order of `late` either.

mod early;
mod late;
mod live;
mod lower;
mod machine;
mod model;
mod trip;
mod unrolling;

use ir::{Intrinsic, Op, VariableId};

use super::survey::Survey;
use super::{CapReason, Certainty, Registers};
use crate::Subject;
use live::Liveness;
use lower::{Order, lower};
use model::{OVERHEAD, Weights};

/// The arrays that are named as the likely cause of a spill.
const LARGEST: usize = 3;

/// The most 32-bit words that are live at once in the order of the source, with nothing spent on speed.
/// Of the frame, only the `promoted` variables count, each with this many words.
pub(super) fn live_words(survey: &Survey, promoted: &[(VariableId, u64)]) -> u32 {
    Liveness::new(&lower(survey, Order::Source, promoted)).in_own_order(Weights::LEAST).whole_words()
}

/// `arrays` are those that NVVM holds in registers.
pub(super) fn estimate(
    survey: &Survey,
    promoted: &[(VariableId, u64)],
    arrays: Vec<VariableId>,
) -> Registers {
    let machine = lower(survey, Order::Source, promoted);
    let liveness = Liveness::new(&machine);
    let peak = liveness.in_own_order(Weights::NEEDED);
    let (function, at) = (survey.function, peak.at);
    let (cap, cap_reason) = cap(&survey.subject);
    let (limit, cap_reason) = raised(survey).filter(|&(limit, _)| limit > cap).unwrap_or((cap, cap_reason));
    let mut least = peak.whole_words() + OVERHEAD;
    if least > limit {
        // ptxas would rather change the order than spill.
        let late = Liveness::new(&lower(survey, Order::Late, &[])).in_own_order(Weights::LEAST);
        least = (late.whole_words() + OVERHEAD).clamp(limit, least);
    }
    let bounds = survey.subject.kernel.and_then(|kernel| kernel.launch_bounds);
    let has_block_target = bounds.is_some_and(|bounds| bounds.min_blocks.is_some_and(|blocks| blocks > 0));
    let needed = if least > cap {
        least
    } else if machine.body.is_empty() {
        model::IDLE
    } else {
        model::taken(peak.words, liveness.wanted().words, has_block_target).min(cap)
    };
    let in_loop =
        at.and_then(|at| survey.ancestors(at).find(|&outer| matches!(function[outer].op, Op::Loop { .. })));
    let words = |id| (survey.program().type_of(id).size.unwrap_or(0) / 4).min(u32::MAX.into()) as u32;
    let mut largest: Vec<_> =
        arrays.into_iter().map(|id| (id, words(id))).filter(|&(_, words)| words >= 8).collect();
    largest.sort_by_key(|&(_, words)| std::cmp::Reverse(words));
    largest.truncate(LARGEST);
    let is_close = opt::thresholds::is_near(least.into(), limit.into());
    Registers {
        needed,
        cap,
        limit,
        cap_reason,
        spill_bytes: (u64::from(needed.saturating_sub(limit)) * 4).next_multiple_of(8),
        certainty: if is_close { Certainty::Likely } else { Certainty::Certain },
        peak: in_loop.or(at).map_or(function.span, |value| function[value].span),
        largest,
    }
}

/// The most that `setmaxnreg` gives any warp. The busiest code is taken to run in that warp.
fn raised(survey: &Survey) -> Option<(u32, CapReason)> {
    let (function, most) = (survey.function, survey.subject.target.arch.max_registers_per_thread);
    let mut asked = None;
    function.walk(&function.body, &mut |_, inst| {
        if let Op::Intrinsic(Intrinsic::SetRegisters, operands) = &inst.op {
            let count = operands.first().and_then(|&count| function.constant(count));
            asked = asked.max(Some(count.map_or(most, |count| count.min(most.into()) as u32)));
        }
    });
    asked.map(|count| (count, if count < most { CapReason::Raised } else { CapReason::Architecture }))
}

fn cap(subject: &Subject) -> (u32, CapReason) {
    let arch = subject.target.arch;
    let bounds = subject.kernel.and_then(|kernel| kernel.launch_bounds);
    let asked = match (subject.kernel.and_then(|kernel| kernel.max_registers), bounds) {
        (Some(registers), _) => Some((registers, CapReason::Attribute)),
        (None, Some(bounds)) => bounds.max_threads.and_then(|threads| {
            let blocks = bounds.min_blocks.unwrap_or(1).max(1);
            let warps =
                threads.div_ceil(32).checked_mul(blocks).filter(|&warps| warps <= arch.max_warps_per_sm)?;
            let registers = arch.registers_per_sm.checked_div(warps.next_multiple_of(arch.warp_unit) * 32)?;
            Some((registers / 8 * 8, CapReason::LaunchBounds { threads, blocks, span: bounds.span }))
        }),
        (None, None) => subject.target.max_registers.map(|registers| (registers.max(24), CapReason::Flag)),
    };
    let most = arch.max_registers_per_thread;
    asked.filter(|&(registers, _)| registers < most).unwrap_or((most, CapReason::Architecture))
}
