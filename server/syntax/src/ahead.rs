//! Parses a long file on a second core while the first lowers it, and frees it there too.

use std::sync::{Arc, LazyLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Unit;
use crate::limits::STACK_BYTES;

/// With fewer functions than this, starting a thread costs more than it saves.
const WORTHWHILE: usize = 16;

/// One lasting thread, as the parser keeps a cache for each. A panic there is left for the reader
/// of that item to meet again.
static ASSISTANT: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_BYTES).panic_handler(drop).build().ok()
});

impl Unit {
    /// Gives the unit to `read`. What that sees is the same with the second core or without.
    pub fn with_read_ahead<T>(self, read: impl FnOnce(&Unit) -> T) -> T {
        let mut items = self.own_functions();
        // In a pool, the other cores have files of their own.
        let is_wanted = items.len() >= WORTHWHILE && rayon::current_thread_index().is_none();
        let Some(assistant) = is_wanted.then(|| ASSISTANT.as_ref()).flatten() else { return read(&self) };
        // Host code is lowered first.
        items.sort_by_key(|&id| !self.item(id).has_launch);
        let unit = Arc::new(self);
        let shared = unit.clone();
        assistant.spawn(move || items.into_iter().for_each(|id| shared.prepare(id)));
        let result = read(&unit);
        assistant.spawn(move || drop(unit));
        result
    }
}
