//! Races, bad addresses and divergent barriers, judged on the accesses as they are written.

mod facts;

pub use facts::*;
