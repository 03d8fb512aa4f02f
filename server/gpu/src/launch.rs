//! The largest shapes that a launch may have.

use crate::Arch;

impl Arch {
    /// Along each axis, in threads.
    pub fn largest_block(&self) -> [u32; 3] {
        [self.max_threads_per_block, self.max_threads_per_block, 64]
    }

    /// Along each axis, in blocks.
    pub fn largest_grid(&self) -> [u32; 3] {
        match self.version {
            ..20 => [65_535, 65_535, 1],
            20..30 => [65_535; 3],
            30.. => [i32::MAX as u32, 65_535, 65_535],
        }
    }

    /// In blocks, with the opt-in to sizes that are not portable.
    pub fn largest_cluster(&self) -> u32 {
        if self.version < 90 { 1 } else { 16 }
    }
}
