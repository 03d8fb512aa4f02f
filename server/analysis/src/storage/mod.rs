//! Where each variable lives, and why.

mod facts;

pub use facts::*;
