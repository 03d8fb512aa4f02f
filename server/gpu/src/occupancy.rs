//! How many blocks of a kernel fit on one multiprocessor.

use crate::{Arch, WARP_SIZE};

/// What one block needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    pub threads: u32,
    pub registers_per_thread: u32,
    /// Static and dynamic.
    pub shared_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limiter {
    Warps,
    Blocks,
    SharedMemory,
    Registers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// 0 if the kernel cannot launch.
    pub blocks: u32,
    pub warps: u32,
    /// Of the warps that the multiprocessor can hold.
    pub percent: u32,
    /// Of several that bind alike, the first in the order of [`Limiter`].
    pub limiter: Limiter,
}

pub fn of(arch: &Arch, demand: Demand) -> Occupancy {
    let warps = demand.threads.div_ceil(WARP_SIZE as u32).max(1);
    let by_warps =
        if demand.threads > arch.max_threads_per_block { 0 } else { arch.max_warps_per_sm / warps };
    let limits = [
        (by_warps, Limiter::Warps),
        (arch.max_blocks_per_sm, Limiter::Blocks),
        (by_shared_memory(arch, demand.shared_bytes), Limiter::SharedMemory),
        (by_registers(arch, warps.min(1024), demand.registers_per_thread), Limiter::Registers),
    ];
    let (blocks, limiter) =
        limits.into_iter().fold(limits[0], |least, next| if next.0 < least.0 { next } else { least });
    Occupancy {
        blocks,
        warps: blocks * warps,
        percent: 100 * blocks * warps / arch.max_warps_per_sm,
        limiter,
    }
}

fn by_shared_memory(arch: &Arch, bytes: u64) -> u32 {
    if bytes > u64::from(arch.shared_opt_in) {
        return 0;
    }
    let taken = (bytes as u32 + arch.shared_reserved).next_multiple_of(arch.shared_unit);
    arch.shared_per_sm.checked_div(taken).unwrap_or(u32::MAX)
}

fn by_registers(arch: &Arch, warps: u32, per_thread: u32) -> u32 {
    let per_warp = per_thread.clamp(1, arch.max_registers_per_thread) * WARP_SIZE as u32;
    if arch.is_first_generation() {
        let per_block = warps.next_multiple_of(arch.warp_unit) * per_warp;
        return arch.registers_per_sm / per_block.next_multiple_of(arch.register_unit);
    }
    let per_warp = per_warp.next_multiple_of(arch.register_unit);
    if warps.next_multiple_of(arch.launch_warp_unit) * per_warp > arch.registers_per_block {
        return 0;
    }
    let resident = arch.registers_per_sm / per_warp;
    (resident - resident % arch.warp_unit) / warps
}
