//! `cudalint lsp`: the language server, on stdio.
//!
//! Handlers share one thread, and change the [`session`] before their first `await`, so edits apply
//! in order. The [`worker`] analyses what edits have made stale, and publishes findings. A request
//! waits for a fresh view of its file, and is answered on a thread of its own.

mod capabilities;
mod commands;
mod convert;
mod frames;
mod handlers;
mod options;
mod pages;
mod plain_text;
mod positions;
mod publish;
mod server;
mod session;
mod worker;

use tower_lsp_server::LspService;

use crate::cli::Outcome;
use server::Server;

#[derive(clap::Args)]
pub struct Args {
    /// The only transport; accepted because some editors pass it
    #[arg(long)]
    stdio: bool,
}

/// Edits and cancellations queue behind requests that wait, unless there is room for them all.
const HANDLERS_AT_ONCE: usize = 1 << 16;

pub fn run(_: Args) -> Outcome {
    let runtime =
        tokio::runtime::Builder::new_current_thread().thread_stack_size(ide::STACK_BYTES).build()?;
    let (service, socket) =
        LspService::build(Server::new).custom_method(frames::UNREADABLE, Server::unreadable).finish();
    let server = service.inner().clone();
    worker::spawn(server.clone(), runtime.handle().clone())?;
    let input = frames::from_stdin(runtime.handle().clone())?;
    let transport = tower_lsp_server::Server::new(input, tokio::io::stdout(), socket);
    runtime.block_on(transport.concurrency_level(HANDLERS_AT_ONCE).serve(service));

    // Returning would wait for whatever is still being analysed or simulated.
    server.pages.remove();
    std::process::exit(if server.session().is_shut_down { 0 } else { 1 })
}
