//! The binary: the only crate that knows a terminal or LSP.
//!
//! [`cli`] parses the command line and runs one command, [`output`] has the formats of its results, and
//! [`lsp`] is the language server. All of it runs on a thread with a large stack, since the analysis recurses
//! over the user's code.

mod cli;
mod lsp;
mod memory;
mod output;

use std::process::ExitCode;

fn main() -> ExitCode {
    memory::use_huge_pages(false);
    // A panic has printed its message by the time that it is caught.
    let status = match std::panic::catch_unwind(|| ide::on_large_stack(cli::main)) {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            let stack = lint::words::bytes(ide::STACK_BYTES as u64);
            cli::fail(&format!(
                "cannot start a thread with a stack of {stack}; is memory capped below that? {error}"
            ))
        }
        Err(_panic) => cli::Status::Failed,
    };
    ExitCode::from(status as u8)
}
