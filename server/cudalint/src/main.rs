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
use std::thread::JoinHandle;

fn main() -> ExitCode {
    let (running, watch) = memory::watch_run();
    let worker = std::thread::Builder::new().stack_size(ide::STACK_BYTES).spawn(|| cli::main(running));
    watch.use_huge_pages_if_long();
    let status = match worker.map(JoinHandle::join) {
        Ok(Ok(status)) => status,
        // A panic has printed its message already.
        Ok(Err(_panic)) => cli::Status::Failed,
        Err(error) => {
            let stack = lint::words::bytes(ide::STACK_BYTES as u64);
            cli::fail(&format!(
                "cannot start a thread with a stack of {stack}; is memory capped below that? {error}"
            ))
        }
    };
    ExitCode::from(status as u8)
}
