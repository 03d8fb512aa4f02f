//! The threads that analyse several files, or several instances of one, at a time.

use std::sync::OnceLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::STACK_BYTES;

/// Each thread takes about 40 MB on the largest kernels, so more are used only on request.
const MOST_THREADS: usize = 6;

static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();

fn start() -> Option<ThreadPool> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    // With zero, rayon reads the variable.
    let threads = if std::env::var_os("RAYON_NUM_THREADS").is_some() { 0 } else { cores.min(MOST_THREADS) };
    ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().ok()
}

pub fn are_started() -> bool {
    POOL.get().is_some()
}

/// The results are in the order of the items. Work that is itself one of several stays on its core.
pub fn on_all_cores<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let is_wanted = items.len() > 1 && rayon::current_thread_index().is_none();
    match is_wanted.then(|| POOL.get_or_init(start).as_ref()).flatten() {
        Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        None => items.iter().map(work).collect(),
    }
}
