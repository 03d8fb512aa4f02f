//! All the files of a run or an editing session.

use std::fmt;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use crate::{File, FileId, Position, Span};

pub const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub enum LoadError {
    Unreadable(io::Error),
    TooLarge,
    NotText,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            LoadError::Unreadable(error) => error.fmt(f),
            LoadError::TooLarge => {
                write!(f, "larger than the file size limit of {} MiB", MAX_FILE_BYTES >> 20)
            }
            LoadError::NotText => f.write_str("holds NUL bytes: it is binary, or UTF-16 saved without a BOM"),
        }
    }
}

impl std::error::Error for LoadError {}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Buffer,
    /// With the size and time that the file had when it was read.
    Disk(Option<(u64, SystemTime)>),
}

#[derive(Clone, Default)]
struct Table {
    ids: FxHashMap<PathBuf, FileId>,
    files: FxHashMap<FileId, (Arc<File>, Origin)>,
}

/// Reads each file once. An editor's buffer hides the file on disk. Safe to share between threads.
#[derive(Default)]
pub struct Sources {
    table: Mutex<Table>,
}

impl Sources {
    pub fn load(&self, path: &Path) -> Result<Arc<File>, LoadError> {
        let path = normalize(path);
        if let Some(file) = self.table().find(&path) {
            return Ok(file);
        }
        let stamp = stamp(&path);
        let (origin, size) = (Origin::Disk(stamp), stamp.map_or(0, |(size, _)| size));
        let text = read_text(std::fs::File::open(&path).map_err(LoadError::Unreadable)?, size)?;
        let mut table = self.table();
        // Another thread may have read it meanwhile, and all must see one version.
        Ok(table.find(&path).unwrap_or_else(|| table.insert(path, text, origin)))
    }

    /// Reads a stream, such as standard input, as the contents of `path`.
    pub fn load_from(&self, path: &Path, reader: impl Read) -> Result<Arc<File>, LoadError> {
        Ok(self.set_buffer(path, read_text(reader, 0)?))
    }

    pub fn set_buffer(&self, path: &Path, text: String) -> Arc<File> {
        self.table().insert(normalize(path), text, Origin::Buffer)
    }

    /// Drops a buffer, or what was read from disk; the next `load` reads the disk.
    pub fn forget(&self, path: &Path) {
        let mut table = self.table();
        if let Some(id) = table.ids.get(&normalize(path)).copied() {
            table.files.remove(&id);
        }
    }

    /// Forgets the files that changed on disk since they were read, and names them.
    pub fn refresh(&self) -> Vec<FileId> {
        let changed = |(file, origin): &mut (Arc<File>, Origin)| {
            *origin != Origin::Buffer && *origin != Origin::Disk(stamp(&file.path))
        };
        self.table().files.extract_if(|_, entry| changed(entry)).map(|(id, _)| id).collect()
    }

    /// A copy in which an edit can be tried without touching this one.
    pub fn fork(&self) -> Sources {
        Sources { table: Mutex::new(self.table().clone()) }
    }

    /// The current text. Built-in code and forgotten files are empty.
    pub fn file(&self, id: FileId) -> Arc<File> {
        match self.table().files.get(&id) {
            Some((file, _)) => file.clone(),
            None => Arc::new(File::new(id, "<built-in>".into(), String::new())),
        }
    }

    pub fn position(&self, span: Span) -> Position {
        self.file(span.file).position(span.start)
    }

    pub fn text(&self, span: Span) -> String {
        self.file(span.file).slice(span).to_owned()
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Table {
    fn find(&self, path: &Path) -> Option<Arc<File>> {
        Some(self.files.get(self.ids.get(path)?)?.0.clone())
    }

    fn insert(&mut self, path: PathBuf, text: String, origin: Origin) -> Arc<File> {
        let id = *self.ids.entry(path.clone()).or_insert_with_key(|path| FileId::of(path));
        let file = Arc::new(File::new(id, path, text));
        self.files.insert(id, (file.clone(), origin));
        file
    }
}

fn stamp(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn read_text(reader: impl Read, likely_size: u64) -> Result<String, LoadError> {
    let mut bytes = Vec::with_capacity(likely_size.min(MAX_FILE_BYTES) as usize + 1);
    reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(LoadError::Unreadable)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(LoadError::TooLarge);
    }
    let text = match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => text,
        Ok(text) => crate::decode(text.as_bytes()).into_owned(),
        Err(error) => crate::decode(error.as_bytes()).into_owned(),
    };
    if text.contains('\0') { Err(LoadError::NotText) } else { Ok(text) }
}

/// The text of a file that is only looked through, and not kept. It is meant for many small ones, so it does
/// not ask for their size first.
pub fn skim(path: &Path) -> Result<String, LoadError> {
    const USUAL_BYTES: u64 = 1 << 14;
    read_text(std::fs::File::open(path).map_err(LoadError::Unreadable)?, USUAL_BYTES)
}

/// The absolute path without `.` and `..`, so that two spellings of a header are one file.
pub fn normalize(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        match component {
            Component::ParentDir => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}
