//! Spreads batches of blocks over the cores, with the result of running them in order.
//!
//! The batches of a wave run at once against the memory as it was before the wave, and are then
//! committed in order. One that touched a byte that an earlier one changed runs again.

use std::array::from_fn;

use ir::{Function, Program};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::machine::{self, Finished};
use crate::memory::Memory;
use crate::{Extent, Launch, Limits, MAX_RESIDENT_WARPS, Observer, Outcome, Reason, Sample, Stop, code};

/// A batch of a wave may be waiting for an earlier one, so it gets few steps at first.
const LEAST_PATIENCE: u64 = 100_000;
const WAVE_BLOCKS_PER_CORE: u64 = 8;

/// `kernel` is a function of `program`, or a compiled form of one. `progress` is told how many
/// blocks are done, and ends the run by giving false.
pub fn run<O: Observer>(
    program: &Program,
    kernel: &Function,
    launch: &Launch,
    limits: &Limits,
    observer: &mut O,
    progress: &dyn Fn(u64) -> bool,
) -> Outcome {
    let (image, mut memory) = match code::link(program, kernel, launch, limits) {
        Ok(linked) => linked,
        Err(stop) => return Outcome { stop: Some(stop), ..Outcome::default() },
    };
    let blocks = gpu::volume(launch.grid);
    let is_whole = launch.is_cooperative || image.has_grid_barrier;
    let batch = if is_whole { blocks } else { launch.cluster_size().into() };
    if batch.saturating_mul(launch.warps_per_block().into()) > MAX_RESIDENT_WARPS {
        return Outcome {
            stop: Some(Stop { span: kernel.span, reason: Reason::Residency }),
            ..Outcome::default()
        };
    }
    let batch_steps =
        limits.block_steps.saturating_mul(batch).min(limits.total_steps).max(limits.block_steps);
    let batches = blocks / batch.max(1);
    let run_batch = |memory: &Memory, observer: &O, number: u64, block_steps| {
        let indexes = Vec::from_iter((0..batch).map(|rank| block_index(launch, number * batch + rank)));
        let mut observer = observer.fork(&indexes);
        let limits = Limits { block_steps, ..*limits };
        (machine::run(&image, launch, memory, &limits, &indexes, &mut observer), observer)
    };

    let mut outcome = Outcome::default();
    let mut plan = match limits.extent {
        Extent::Sample(sample) => sample.within(batches),
        Extent::Whole | Extent::Work(_) => Sample { first: batches, spread: 0 },
    };
    let (mut done, mut wave, mut patience) = (0, 1, LEAST_PATIENCE);
    'waves: while done < plan.size() {
        let planned = plan;
        let early: Vec<_> = match wave {
            1 => vec![None],
            _ => {
                let steps = patience.min(batch_steps);
                let attempt = |turn| Some(run_batch(&memory, observer, plan.batch(turn, batches), steps));
                (done..plan.size().min(done + wave)).into_par_iter().map(attempt).collect()
            }
        };
        let mut changes = Changes { written: FxHashMap::default(), objects: memory.regions.len() };
        let mut is_independent = true;
        for attempt in early {
            let attempt = attempt.filter(|(finished, _)| changes.leave_valid(finished, &memory));
            is_independent &= attempt.is_some() || wave == 1;
            let (finished, seen) = attempt
                .unwrap_or_else(|| run_batch(&memory, observer, plan.batch(done, batches), batch_steps));
            outcome.work += finished.work;
            match finished.stop.as_ref().map(|stop| &stop.reason) {
                // It may be waiting for a block that the sample has passed over.
                Some(Reason::Spin) if done >= plan.first => break 'waves,
                // To keep what it wrote would take as much memory again.
                Some(Reason::ShortBuffer { .. } | Reason::Memory) => {}
                _ => memory.commit(&finished.overlay),
            }
            patience = patience.max(finished.steps.saturating_mul(4));
            changes.add(&finished);
            observer.absorb(seen);
            if observer.starts_over() {
                drop((image, memory));
                return run(program, kernel, launch, limits, observer, progress);
            }
            if outcome.printed.len() < machine::PRINTF_BYTES {
                outcome.printed += &finished.printed;
            }
            outcome.steps += finished.steps;
            done += u64::from(finished.stop.is_none());
            let halt = |reason| Some(Stop { span: kernel.span, reason }).filter(|_| done < plan.size());
            outcome.stop = match finished.stop {
                None if outcome.steps >= limits.total_steps => halt(Reason::TotalSteps),
                None if !progress(done * batch) => halt(Reason::Cancelled),
                stop => stop,
            };
            if let Extent::Work(budget) = limits.extent {
                if outcome.work / 2 >= budget && (done > plan.first || outcome.work / 8 >= budget) {
                    break 'waves;
                } else if outcome.work >= budget / 2 && plan.spread == 0 {
                    plan = Sample { first: done, spread: done }.within(batches);
                }
            }
            if outcome.stop.is_some() {
                break 'waves;
            } else if plan != planned {
                break;
            }
        }
        let widest = if done < plan.size() { widest_wave() } else { 1 };
        wave = if is_independent { (wave * 2).min(widest) } else { 1 };
    }
    let mut callees = Vec::from_iter(image.callees.values().map(|&(function, _)| function));
    callees.sort_unstable();
    Outcome {
        blocks: done * batch,
        sample: (plan.size() < batches).then_some(plan),
        left: memory.split_off(launch.buffers.len()),
        buffers: memory.bytes,
        callees,
        ..outcome
    }
}

/// Blocks are numbered a cluster at a time, and by their rank within it.
fn block_index(launch: &Launch, number: u64) -> [u32; 3] {
    let (shape, size) = (launch.cluster_shape(), u64::from(launch.cluster_size()));
    let cluster = gpu::unrank(number / size, from_fn(|axis| launch.grid[axis] / shape[axis]));
    let within = gpu::unrank(number % size, shape);
    from_fn(|axis| cluster[axis] * shape[axis] + within[axis])
}

fn widest_wave() -> u64 {
    match rayon::current_num_threads() as u64 {
        1 => 1,
        cores => cores * WAVE_BLOCKS_PER_CORE,
    }
}

/// What the committed batches of a wave have done to the memory.
struct Changes {
    written: FxHashMap<u64, u64>,
    /// How many there were before the wave.
    objects: usize,
}

impl Changes {
    fn add(&mut self, finished: &Finished) {
        for (&first, line) in finished.overlay.lines.iter().filter(|(_, line)| line.written != 0) {
            *self.written.entry(first).or_default() |= line.written;
        }
    }

    fn leave_valid(&self, finished: &Finished, memory: &Memory) -> bool {
        let overlay = &finished.overlay;
        let is_stale = |(first, bytes): (&u64, &u64)| {
            overlay.lines.get(first).is_some_and(|line| line.touched & bytes != 0)
        };
        finished.stop.is_none()
            && (overlay.allocations.is_empty() || memory.regions.len() == self.objects)
            && !self.written.iter().any(is_stale)
    }
}
