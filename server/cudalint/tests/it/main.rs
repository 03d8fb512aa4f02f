//! Tests of the built binary.

mod support;

mod lsp;
