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
use crate::{Launch, Limits, MAX_RESIDENT_WARPS, Observer, Outcome, Reason, Stop, code};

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
    let run_batch = |memory: &Memory, observer: &O, first: u64, block_steps| {
        let indexes = Vec::from_iter((first..first + batch).map(|number| block_index(launch, number)));
        let mut observer = observer.fork(&indexes);
        let limits = Limits { block_steps, ..*limits };
        (machine::run(&image, launch, memory, &limits, &indexes, &mut observer), observer)
    };

    let mut outcome = Outcome::default();
    let (mut wave, mut patience) = (1, LEAST_PATIENCE);
    while outcome.blocks < blocks && outcome.stop.is_none() {
        let numbers = 0..wave.min((blocks - outcome.blocks) / batch).max(1);
        let early: Vec<_> = match wave {
            1 => vec![None],
            _ => {
                let steps = patience.min(batch_steps);
                let attempt =
                    |number| Some(run_batch(&memory, observer, outcome.blocks + number * batch, steps));
                numbers.into_par_iter().map(attempt).collect()
            }
        };
        let mut changes = Changes { written: FxHashMap::default(), objects: memory.regions.len() };
        let mut is_independent = true;
        for attempt in early {
            let attempt = attempt.filter(|(finished, _)| changes.leave_valid(finished, &memory));
            is_independent &= attempt.is_some() || wave == 1;
            let (finished, seen) =
                attempt.unwrap_or_else(|| run_batch(&memory, observer, outcome.blocks, batch_steps));
            patience = patience.max(finished.steps.saturating_mul(4));
            changes.add(&finished);
            memory.commit(&finished.overlay);
            observer.absorb(seen);
            if outcome.printed.len() < machine::PRINTF_BYTES {
                outcome.printed += &finished.printed;
            }
            outcome.steps += finished.steps;
            outcome.blocks += if finished.stop.is_none() { batch } else { 0 };
            let halt = |reason| Some(Stop { span: kernel.span, reason }).filter(|_| outcome.blocks < blocks);
            outcome.stop = match finished.stop {
                None if outcome.steps >= limits.total_steps => halt(Reason::TotalSteps),
                None if !progress(outcome.blocks) => halt(Reason::Cancelled),
                stop => stop,
            };
            if outcome.stop.is_some() {
                break;
            }
        }
        let widest = if outcome.blocks < blocks { widest_wave() } else { 1 };
        wave = if is_independent { (wave * 2).min(widest) } else { 1 };
    }
    memory.bytes.truncate(launch.buffers.len());
    Outcome { buffers: memory.bytes, ..outcome }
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
