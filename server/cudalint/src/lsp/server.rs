//! What the handlers and the worker share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use ide::editor::View;
use serde_json::Value;
use source::File;
use tokio::sync::Notify;
use tower_lsp_server::Client;
use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp_server::ls_types::{MessageType, Uri};

use super::convert::Converter;
use super::options::Options;
use super::pages::Pages;
use super::session::{Session, path_of};

#[derive(Clone)]
pub struct Server {
    pub client: Client,
    pub pages: Arc<Pages>,
    session: Arc<Mutex<Session>>,
    /// Wakes the worker.
    pub changed: Arc<Condvar>,
    /// Wakes the requests that wait for a view.
    pub progressed: Arc<Notify>,
}

/// What a request is answered from.
pub struct Request<'a> {
    pub view: &'a View,
    pub convert: &'a Converter,
    /// Set once nobody waits for the answer.
    pub cancelled: &'a AtomicBool,
}

/// The transport cancels a request by dropping its future, and this with it.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Server {
    pub fn new(client: Client) -> Server {
        let mut session = Session::default();
        session.workspace = session.workspace.reusing(ide::Reuse::Everything);
        Server {
            client,
            pages: Arc::default(),
            session: Arc::new(Mutex::new(session)),
            changed: Arc::default(),
            progressed: Arc::default(),
        }
    }

    pub fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Session) -> T) -> T {
        let result = change(&mut self.session());
        self.changed.notify_one();
        self.progressed.notify_waiters();
        result
    }

    /// Wrong settings are reported, and the last good ones stay.
    pub async fn configure(&self, settings: Value) {
        let outcome =
            Options::read(settings).and_then(|options| self.update(|session| session.configure(options)));
        if let Err(problem) = outcome {
            let message = format!("cudalint ignores the editor's settings: {problem}");
            self.client.show_message(MessageType::ERROR, message).await;
        }
    }

    pub async fn unreadable(&self) -> Result<()> {
        Err(Error::parse_error())
    }

    /// Answers from the text as it is now, or not at all. None for a document that is not open.
    ///
    /// If only a header or a setting changes meanwhile, it works the answer out again: an editor asks
    /// anew after its own edits, and takes any other refusal for "nothing here".
    pub async fn answer<T: Send + 'static>(
        &self,
        uri: &Uri,
        work: impl Fn(Request) -> Option<T> + Send + Sync + 'static,
    ) -> Result<Option<T>> {
        let Some(file) = self.session().documents.get(&path_of(uri)).map(|document| document.file.clone())
        else {
            return Ok(None);
        };
        let (work, guard) = (Arc::new(work), CancelOnDrop(Arc::default()));
        loop {
            let (view, convert) = self.fresh_view(&file).await?;
            let (work, cancelled) = (work.clone(), guard.0.clone());
            let task = tokio::task::spawn_blocking(move || {
                let request = Request { view: &view, convert: &convert, cancelled: &cancelled };
                (ide::surviving(&view.file.path, || Ok(work(request))), view)
            });
            let (answer, view) = task.await.map_err(|_| Error::internal_error())?;
            if self.session().view(&file).is_some_and(|now| now.is_same(&view)) {
                return answer.map_err(|error| Error {
                    code: ErrorCode::InternalError,
                    message: error.to_string().into(),
                    data: None,
                });
            }
        }
    }

    /// Fails once the document's text is no longer `file`.
    async fn fresh_view(&self, file: &Arc<File>) -> Result<(View, Converter)> {
        let path = &file.path;
        loop {
            let progress = self.progressed.notified();
            {
                let mut session = self.session();
                if !session.documents.get(path).is_some_and(|document| Arc::ptr_eq(&document.file, file)) {
                    return Err(Error::content_modified());
                }
                match session.view(file) {
                    Some(view) => return Ok((view, Converter::new(&session, self.pages.clone()))),
                    None => session.want(path),
                }
            }
            progress.await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicU32;

    use tower_lsp_server::LspService;

    use super::*;

    /// Calls `test` with a server that has one document open.
    fn with_document(test: impl AsyncFnOnce(Server, Uri)) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let (service, _socket) = LspService::new(Server::new);
        let (server, uri): (Server, Uri) = (service.inner().clone(), "untitled:a.cu".parse().unwrap());
        server.update(|session| session.open(uri.clone(), 1, "__global__ void k() {}".into()));
        crate::lsp::worker::spawn(server.clone(), runtime.handle().clone()).unwrap();
        runtime.block_on(test(server, uri));
    }

    #[test]
    fn a_panic_costs_one_answer() {
        with_document(async |server, uri| {
            let error = server.answer::<()>(&uri, |_| panic!("a bug")).await.unwrap_err();
            assert!(error.code == ErrorCode::InternalError && error.message.contains("a bug"), "{error}");
            assert_eq!(
                server.answer(&uri, |request| Some(request.view.summaries().len())).await,
                Ok(Some(1))
            );
        });
    }

    #[test]
    fn an_answer_that_a_change_elsewhere_overtakes_is_worked_out_again() {
        with_document(async |server, uri| {
            let (other, tries) = (server.clone(), AtomicU32::new(0));
            let work = move |_: Request| {
                let earlier = tries.fetch_add(1, Ordering::Relaxed);
                if earlier == 0 {
                    other.update(|session| session.appeared(ide::settings::FILE_NAME.as_ref()));
                }
                Some(earlier)
            };
            assert_eq!(server.answer(&uri, work).await, Ok(Some(1)));
        });
    }
}
