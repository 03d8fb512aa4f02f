//! The thread that analyses stale documents, the one used last first.

use std::io;
use std::sync::PoisonError;
use std::time::Duration;

use ide::editor::{Analysis, has_device_code};
use tokio::runtime::Handle;
use tower_lsp_server::Client;

use super::capabilities::Abilities;
use super::publish::Publisher;
use super::server::Server;
use super::session::{Job, State};

/// Not every editor watches files, and none watches headers outside its workspace.
const DISK_CHECK_PERIOD: Duration = Duration::from_secs(2);

pub fn spawn(server: Server, runtime: Handle) -> io::Result<()> {
    let thread = std::thread::Builder::new().name("analysis".into()).stack_size(ide::STACK_BYTES);
    thread.spawn(move || run(&server, &runtime)).map(drop)
}

fn run(server: &Server, runtime: &Handle) {
    let mut publisher = Publisher::default();
    let mut published_at = 0;
    loop {
        let (job, revision) = wait(server, runtime, published_at);
        if let Some(job) = &job {
            let state = analyse(job);
            server.session().finish(job, state);
            server.progressed.notify_waiters();
        }
        runtime.block_on(publisher.publish(server));
        published_at = revision;
    }
}

/// Returns when there is a document to analyse, or a change that was not published.
fn wait(server: &Server, runtime: &Handle, published_at: u64) -> (Option<Job>, u64) {
    let mut session = server.session();
    loop {
        let job = session.next_job();
        if job.is_some() || session.revision != published_at {
            return (job, session.revision);
        }
        if std::mem::take(&mut session.needs_refresh) {
            runtime.spawn(refresh(server.client.clone(), session.abilities));
        }
        let woken = server.changed.wait_timeout(session, DISK_CHECK_PERIOD);
        let (guard, wait) = woken.unwrap_or_else(PoisonError::into_inner);
        session = guard;
        if wait.timed_out() {
            session.check_disk();
            session.settle();
        }
    }
}

fn analyse(job: &Job) -> State {
    if !has_device_code(&job.file) {
        return State::Skipped;
    }
    match Analysis::new(&job.workspace, &job.file, job.whole.as_deref(), &job.cancel) {
        Ok(analysis) => State::Analysed(analysis.into()),
        Err(error) => State::Failed(error.into()),
    }
}

/// A client that refuses only keeps its old hints a little longer.
async fn refresh(client: Client, abilities: Abilities) {
    if abilities.refreshes_hints {
        let _ = client.inlay_hint_refresh().await;
    }
    if abilities.refreshes_lenses {
        let _ = client.code_lens_refresh().await;
    }
}
