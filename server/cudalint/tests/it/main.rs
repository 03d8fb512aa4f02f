//! Tests of the built binary.

mod support;

mod explain;
mod fix;
mod lsp;
mod scores;
