//! A kernel's budgets in words, for `explain`, hover and the report.

use analysis::budget::Budget;
use gpu::occupancy::{Limiter, Occupancy};
use gpu::{Arch, CONSTANT_BYTES, WARP_SIZE};

use crate::Context;
use crate::words::{bytes, count, number};

/// Rows of a heading and a phrase, most telling first.
pub fn describe_budget(cx: &Context, budget: &Budget) -> Vec<(&'static str, String)> {
    let arch = cx.subject.target.arch;
    let of_limit = |used: Option<u64>, limit: u64| {
        used.map_or("unknown".to_owned(), |used| format!("{}, of {} allowed", bytes(used), number(limit)))
    };
    let registers = format!(
        "about {} a thread, of {} allowed (an estimate)",
        budget.registers, cx.facts.storage.registers.cap
    );
    let mut rows = vec![
        ("local", local(arch, budget.local_bytes)),
        ("shared", shared(arch, budget)),
        ("registers", registers),
    ];
    rows.extend(budget.occupancy.map(|fit| ("occupancy", occupancy(budget, fit))));
    if budget.constant_bytes != Some(0) {
        rows.push(("constant", of_limit(budget.constant_bytes, CONSTANT_BYTES)));
    }
    rows.push(("parameters", of_limit(budget.param_bytes, arch.param_bytes.into())));
    rows
}

fn local(arch: &Arch, frame: Option<u64>) -> String {
    match frame {
        None => "unknown".to_owned(),
        Some(0) => "none".to_owned(),
        Some(frame) => format!("{} a thread; {}", bytes(frame), reserved_in_all(arch, frame)),
    }
}

/// The driver sets a frame aside for every thread that could be resident, however few are launched.
pub(crate) fn reserved_in_all(arch: &Arch, frame: u64) -> String {
    let per_sm = frame.saturating_mul(u64::from(arch.max_warps_per_sm) * WARP_SIZE as u64);
    match arch.typical_device() {
        Some((device, count)) => {
            format!("{} of device memory in all on {device}", bytes(per_sm.saturating_mul(count.into())))
        }
        None => format!("{} of device memory for each multiprocessor", bytes(per_sm)),
    }
}

fn shared(arch: &Arch, budget: &Budget) -> String {
    let total = budget.least_shared_bytes();
    let is_all_static = budget.static_shared_bytes == Some(total);
    let limit = if is_all_static && arch.shared_static > arch.shared_per_block {
        number(arch.shared_static.into())
    } else if total > arch.shared_per_block.into() && arch.shared_opt_in > arch.shared_per_block {
        format!("{} with the opt-in", number(arch.shared_opt_in.into()))
    } else {
        number(arch.shared_per_block.into())
    };
    match (budget.static_shared_bytes, budget.dynamic_shared_bytes) {
        (None, _) => "unknown".to_owned(),
        (Some(0), Some(0)) => "none".to_owned(),
        (Some(0), None) => "dynamic, of a size that is not known".to_owned(),
        (Some(_), None) => format!("{} a block, and a dynamic size that is not known", bytes(total)),
        (Some(_), Some(0)) => format!("{} a block, of {limit} allowed", bytes(total)),
        (Some(_), Some(dynamic)) => {
            format!("{} a block ({} dynamic), of {limit} allowed", bytes(total), number(dynamic))
        }
    }
}

fn occupancy(budget: &Budget, fit: Occupancy) -> String {
    if fit.blocks == 0 {
        return format!("no block fits, because of {}", limiter(fit.limiter));
    }
    let is_bound = budget.static_shared_bytes.is_none() || budget.dynamic_shared_bytes.is_none();
    let hedge = if is_bound {
        "at most "
    } else if fit.limiter == Limiter::Registers {
        "about "
    } else {
        ""
    };
    let blocks = count(fit.blocks.into(), "block");
    let limit =
        if fit.percent < 100 { format!(", limited by {}", limiter(fit.limiter)) } else { String::new() };
    format!("{hedge}{}%: {blocks} on a multiprocessor{limit}", fit.percent)
}

pub(crate) fn limiter(limiter: Limiter) -> &'static str {
    match limiter {
        Limiter::Warps => "the block's size",
        Limiter::Blocks => "the cap on resident blocks",
        Limiter::SharedMemory => "shared memory",
        Limiter::Registers => "registers (an estimate)",
    }
}
