//! Reads that no write comes near, and that therefore need not be remembered.
//!
//! Most of a kernel's reads are of buffers that it never writes, or of shared memory between two barriers with
//! no write between them. The first batch is watched in full and shows which those are. The others take that on
//! trust, and if one of them proves it wrong, the run starts over with nothing trusted. So no race is missed.

use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Quiet {
    /// The objects in global memory that are read and never written, by their index.
    pub objects: FxHashSet<usize>,
    /// Whether the reads of shared memory that come first after a barrier are followed by no write before the next.
    pub shared: bool,
}
