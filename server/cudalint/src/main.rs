//! The binary: the only crate that knows a terminal or LSP.

mod cli;
mod lsp;
mod output;

use std::process::ExitCode;

/// The optimiser and the lane evaluator make many small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Deeply nested code needs more stack than the main thread has.
    let worker = std::thread::Builder::new().stack_size(ide::STACK_BYTES).spawn(cli::main);
    let status = match worker.map(|worker| worker.join()) {
        Ok(Ok(status)) => status,
        Ok(Err(_panic)) => cli::Status::Failed,
        Err(error) => cli::fail(&format!("cannot start a thread: {error}")),
    };
    ExitCode::from(status as u8)
}
