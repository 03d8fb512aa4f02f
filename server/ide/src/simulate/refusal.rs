//! The launches that a GPU refuses, which are not simulated either.

use gpu::Arch;
use lint::words::{bytes, count, number, shape};

use crate::Instance;

/// The error gives the cause. `may_opt_in`: something may have raised the limit of shared memory.
pub fn check(instance: &Instance, launch: &sim::Launch, may_opt_in: bool) -> Result<(), String> {
    let arch = instance.target.arch;
    let cause = sides(arch, "block", "thread", launch.block, arch.largest_block())
        .or_else(|| sides(arch, "grid", "block", launch.grid, arch.largest_grid()))
        .or_else(|| threads(instance, sim::volume(launch.block)))
        .or_else(|| cluster(arch, launch))
        .or_else(|| shared(instance, launch.dynamic_shared, may_opt_in));
    cause.map_or(Ok(()), |cause| Err(format!("a GPU refuses this launch: {cause}")))
}

pub fn static_shared(instance: &Instance) -> u64 {
    instance.facts.storage.shared.bytes.unwrap_or(0)
}

fn sides(arch: &Arch, whole: &str, part: &str, sides: [u32; 3], most: [u32; 3]) -> Option<String> {
    if sides.contains(&0) {
        return Some(format!("the {whole} has no {part}s"));
    }
    let axis = (0..3).find(|&axis| sides[axis] > most[axis])?;
    Some(format!(
        "a {whole} has at most {} along {} on {arch}, and this one has {}",
        count(most[axis].into(), part),
        ["x", "y", "z"][axis],
        number(sides[axis].into())
    ))
}

fn threads(instance: &Instance, threads: u64) -> Option<String> {
    let (arch, has) = (instance.target.arch, number(threads));
    let most = u64::from(arch.max_threads_per_block);
    if threads > most {
        return Some(format!(
            "a block has from 1 to {} threads on {arch}, and this one has {has}",
            number(most)
        ));
    }
    let bound = u64::from(instance.kernel.as_ref()?.launch_bounds?.max_threads?);
    (1..threads).contains(&bound).then(|| {
        format!(
            "the kernel's `__launch_bounds__` allow {} a block, and this one has {has}",
            count(bound, "thread")
        )
    })
}

fn cluster(arch: &Arch, launch: &sim::Launch) -> Option<String> {
    let (sides, most) = (launch.cluster?, u64::from(arch.largest_cluster()));
    let size = sim::volume(sides);
    if !(1..=most).contains(&size) {
        return Some(format!(
            "a cluster has at most {} on {arch}, and this one has {}",
            count(most, "block"),
            number(size)
        ));
    }
    let is_uneven = (0..3).any(|axis| !launch.grid[axis].is_multiple_of(sides[axis]));
    is_uneven.then(|| {
        format!("a grid of {} is not made of whole clusters of {}", shape(launch.grid), shape(sides))
    })
}

fn shared(instance: &Instance, dynamic: u64, may_opt_in: bool) -> Option<String> {
    let arch = instance.target.arch;
    let asked = dynamic.saturating_add(static_shared(instance));
    let too_much = |most: u32, when: &str| {
        let (most, asked) = (bytes(most.into()), bytes(asked));
        format!("a block has at most {most} of shared memory on {arch}{when}, and this one asks for {asked}")
    };
    if asked > arch.shared_opt_in.into() {
        return Some(too_much(arch.shared_opt_in, ""));
    }
    (dynamic > 0 && asked > arch.shared_per_block.into() && !may_opt_in)
        .then(|| too_much(arch.shared_per_block, " without an opt-in by `cudaFuncSetAttribute`"))
}
