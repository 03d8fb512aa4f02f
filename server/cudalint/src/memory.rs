//! How the process gets its memory.
//!
//! Huge pages take an eighth off a long run, but clearing them can take longer than a short one does. So a run
//! starts without them, and the first thread, which has nothing else to do, allows them once the run proves long.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

/// The optimiser and the lane evaluator make many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SHORT_RUN: Duration = Duration::from_millis(15);

/// Held by a run for as long as it could profit from huge pages.
pub struct Running {
    _until_dropped: Sender<()>,
}

pub struct Watch(Receiver<()>);

pub fn watch_run() -> (Running, Watch) {
    use_huge_pages(false);
    let (sender, receiver) = channel();
    (Running { _until_dropped: sender }, Watch(receiver))
}

impl Watch {
    /// Waits until the run has ended or has proved long.
    pub fn use_huge_pages_if_long(self) {
        if self.0.recv_timeout(SHORT_RUN) == Err(RecvTimeoutError::Timeout) {
            use_huge_pages(true);
        }
    }
}

#[cfg(target_os = "linux")]
fn use_huge_pages(is_wanted: bool) {
    // A kernel that refuses only costs time.
    let _ = rustix::thread::disable_transparent_huge_pages(!is_wanted);
}

#[cfg(not(target_os = "linux"))]
fn use_huge_pages(_is_wanted: bool) {}
