//! What each access to shared, global and constant memory costs.

mod facts;

pub use facts::*;
