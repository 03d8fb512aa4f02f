//! The open documents and their analyses. A change drops every analysis that read the changed
//! text, at once and under the same lock, so whatever is here is fresh.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ide::editor::{Analysis, View};
use ide::{Error, Workspace};
use source::{File, FileId};
use tower_lsp_server::ls_types::{TextDocumentContentChangeEvent, Uri};

use super::capabilities::Abilities;
use super::options::Options;

/// Files with which a change in one can change any result.
const PROJECT_FILES: [&str; 2] = [ide::settings::FILE_NAME, "compile_commands.json"];

#[derive(Default)]
pub struct Session {
    pub abilities: Abilities,
    pub root: PathBuf,
    pub options: Options,
    pub workspace: Workspace,
    pub documents: BTreeMap<PathBuf, Document>,
    /// Counts the changes.
    pub revision: u64,
    /// Whether hints and lenses have changed in a document that was not itself edited.
    pub needs_refresh: bool,
    pub is_shut_down: bool,
    /// Stops the analysis that is running.
    cancel: Arc<AtomicBool>,
    /// Counts the uses of documents.
    clock: u64,
}

pub struct Document {
    /// As the client spells it.
    pub uri: Uri,
    pub version: i32,
    /// As the client has it. In `file` a lone CR is LF, though an edit may yet put an LF after it.
    text: String,
    pub file: Arc<File>,
    pub state: State,
    /// Its last analysis as a whole, while nothing but its own text has changed since.
    whole: Option<Arc<Analysis>>,
    /// The files that its last analysis read, and those of them that it has a say on.
    reads: BTreeSet<FileId>,
    covers: BTreeSet<FileId>,
    is_on_disk: bool,
    last_used: u64,
}

#[derive(Clone)]
pub enum State {
    Stale,
    /// It holds no device code.
    Skipped,
    Analysed(Arc<Analysis>),
    Failed(Arc<Error>),
}

/// One document to analyse.
pub struct Job {
    pub workspace: Workspace,
    pub file: Arc<File>,
    pub whole: Option<Arc<Analysis>>,
    pub cancel: Arc<AtomicBool>,
}

/// Documents that are not files, such as unsaved ones and old versions, get paths of their own.
pub fn path_of(uri: &Uri) -> PathBuf {
    let path = uri.to_file_path().unwrap_or_default();
    if uri.scheme().as_str().eq_ignore_ascii_case("file") {
        return source::normalize(&path);
    }
    let name = path.file_name().map_or(PathBuf::from("buffer"), PathBuf::from);
    let name = if name.extension().is_some() { name } else { name.with_extension("cu") };
    source::normalize(&Path::new("/").join(uri.as_str().replace(['/', '\\', ':'], "_")).join(name))
}

impl Session {
    pub fn open(&mut self, uri: Uri, version: i32, text: String) {
        let path = path_of(&uri);
        let file = self.workspace.sources.set_buffer(&path, text.clone());
        let (reads, covers, is_on_disk) = (BTreeSet::new(), BTreeSet::new(), path.exists());
        let document = Document {
            uri,
            version,
            text,
            file,
            state: State::Stale,
            whole: None,
            reads,
            covers,
            is_on_disk,
            last_used: 0,
        };
        self.documents.insert(path.clone(), document);
        self.edited(&path);
        self.appeared(&path);
    }

    pub fn change(&mut self, uri: &Uri, version: i32, changes: Vec<TextDocumentContentChangeEvent>) {
        let path = path_of(uri);
        let Some(document) = self.documents.get_mut(&path) else { return };
        for change in changes {
            match change.range.map(|range| self.abilities.encoding.span(&document.file, range).range()) {
                Some(range) => document.text.replace_range(range, &change.text),
                None => document.text = change.text,
            }
            document.file = self.workspace.sources.set_buffer(&path, document.text.clone());
        }
        document.version = version;
        self.edited(&path);
    }

    pub fn close(&mut self, uri: &Uri) {
        let path = path_of(uri);
        self.edited(&path);
        self.documents.remove(&path);
        self.workspace.sources.forget(&path);
    }

    pub fn save(&mut self, uri: &Uri) {
        let path = path_of(uri);
        let document = self.documents.get_mut(&path);
        if document.is_some_and(|document| !std::mem::replace(&mut document.is_on_disk, true)) {
            self.workspace.projects.forget();
        }
        self.appeared(&path);
    }

    /// Takes note of a file that may not have been there before.
    pub fn appeared(&mut self, path: &Path) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.invalidate(|document| match &document.state {
            State::Analysed(analysis) if analysis.misses(&name) => true,
            _ => PROJECT_FILES.contains(&&*name),
        });
    }

    /// Whether a file that was read from disk has changed since.
    pub fn check_disk(&mut self) -> bool {
        let has_changed = !self.workspace.sources.refresh().is_empty();
        if has_changed {
            self.invalidate(|_| true);
        }
        has_changed
    }

    /// Has the documents that were analysed around an edit analysed as a whole. That also looks for
    /// what the edit lacks in the files around them.
    pub fn settle(&mut self) {
        let is_unsettled = |document: &Document| matches!(&document.state, State::Analysed(analysis) if !analysis.analysed.is_whole());
        if self.documents.values().any(is_unsettled) {
            self.invalidate(is_unsettled);
        }
    }

    pub fn configure(&mut self, options: Options) -> Result<(), String> {
        if options != self.options {
            self.workspace.overrides = options.settings(&self.root)?;
            self.options = options;
            self.invalidate(|_| true);
        }
        Ok(())
    }

    fn edited(&mut self, path: &Path) {
        let Some(document) = self.documents.get_mut(path) else { return };
        let id = document.file.id;
        document.state = State::Stale;
        self.want(path);
        self.invalidate(|other| other.file.id != id && other.reads.contains(&id));
        self.refresh_covered(path);
    }

    fn refresh_covered(&mut self, path: &Path) {
        let Some(document) = self.documents.get(path) else { return };
        let mut others = self.documents.values().filter(|other| other.file.id != document.file.id);
        self.needs_refresh |= others.any(|other| document.covers.contains(&other.file.id));
    }

    fn invalidate(&mut self, is_affected: impl Fn(&Document) -> bool) {
        for document in self.documents.values_mut().filter(|document| is_affected(document)) {
            (document.state, document.whole) = (State::Stale, None);
            self.needs_refresh = true;
        }
        self.revision += 1;
        // What the running analysis reads is not known until it ends.
        self.cancel.store(true, Ordering::Relaxed);
    }

    /// Puts a document first in the queue.
    pub fn want(&mut self, path: &Path) {
        self.clock += 1;
        self.documents.get_mut(path).into_iter().for_each(|document| document.last_used = self.clock);
    }

    /// The stale document that was used last.
    pub fn next_job(&mut self) -> Option<Job> {
        let stale = self.documents.values().filter(|document| matches!(document.state, State::Stale));
        let Document { file, whole, .. } = stale.max_by_key(|document| document.last_used)?;
        let (file, whole) = (file.clone(), whole.clone());
        self.cancel = Arc::default();
        Some(Job { workspace: self.workspace.clone(), file, whole, cancel: self.cancel.clone() })
    }

    /// Keeps a result, unless anything changed while it was worked out.
    pub fn finish(&mut self, job: &Job, state: State) {
        if job.cancel.load(Ordering::Relaxed) {
            return;
        }
        let Some(document) = self.documents.get_mut(&job.file.path) else { return };
        (document.reads, document.covers) = match &state {
            State::Analysed(analysis) => {
                (analysis.checked.files.iter().copied().collect(), analysis.covers())
            }
            _ => Default::default(),
        };
        if let State::Analysed(analysis) = &state
            && analysis.analysed.is_whole()
        {
            document.whole = Some(analysis.clone());
        }
        document.state = state;
        self.refresh_covered(&job.file.path);
    }

    /// What the open documents know of a file; None while one that has a say on it is stale.
    pub fn view(&self, file: &Arc<File>) -> Option<View> {
        let mut analyses = Vec::new();
        for document in self.documents.values() {
            match &document.state {
                _ if document.file.id != file.id && !document.covers.contains(&file.id) => {}
                State::Stale => return None,
                State::Analysed(analysis) => analyses.push(analysis.clone()),
                State::Skipped | State::Failed(_) => {}
            }
        }
        Some(View::new(file.clone(), analyses))
    }
}
