//! Lowers the AST to the IR.

pub mod prelude;
pub mod ptx;
