//! Tests of the built binary.

mod samples;
mod support;

mod banks;
mod explain;
mod fix;
mod lsp;
mod nvcc;
mod questions;
mod scores;
mod allow;
mod banks;
mod baseline;
mod ci_formats;
mod command_line;
mod explain;
mod fix;
mod lsp;
mod manual;
mod report;
mod scores;
mod settings;
mod sim;
