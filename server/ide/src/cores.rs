//! The threads that analyse several files, or several instances of one, at a time.

use std::sync::LazyLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::STACK_BYTES;

static POOL: LazyLock<Option<ThreadPool>> =
    LazyLock::new(|| ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok());

/// The results are in the order of the items. Work that is itself one of several stays on its core.
pub fn on_all_cores<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    let is_wanted = items.len() > 1 && rayon::current_thread_index().is_none();
    match is_wanted.then(|| POOL.as_ref()).flatten() {
        Some(pool) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        None => items.iter().map(work).collect(),
    }
}
