//! What bounds the work on one file. docs/limits.md gives the same figures to users.

/// Templates, aliases and constants that need each other before any of them is done.
pub const DEPTH: usize = 1024;
/// Functions and classes made from one template.
pub const INSTANCES: usize = 32_768;
/// Expressions lowered and declarations resolved, for one kernel or one outermost host function.
pub const STEPS: usize = 4_000_000;
/// Once this many of those have used all their steps, the others in the file get fewer.
pub const RUNAWAYS: usize = 2;
pub const STEPS_AFTER_RUNAWAYS: usize = 100_000;
/// No further instance of a kernel template is taken once those before it have this many instructions.
pub const KERNEL_INSTRUCTIONS: usize = 6_000;
/// The same, where all instances are asked for.
pub const ALL_KERNEL_INSTRUCTIONS: usize = 400_000;
/// Elements of one template parameter pack.
pub const PACK: usize = 1024;
/// Bytes in one object.
pub const OBJECT_BYTES: u64 = 1 << 48;
/// Labels of one `switch`, each of which nests the code before it one level deeper.
pub const CASES: usize = 4096;
