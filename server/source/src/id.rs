//! The number that stands for a path.
//!
//! Numbers are handed out as threads meet files, so they differ from run to run. Ids therefore compare as
//! their paths do: whatever is sorted by id or by span comes out the same in every run.

use std::cmp::Ordering;
use std::path::Path;
use std::sync::{LazyLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

/// Names one path for as long as the process runs, across edits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileId(u32);

struct Paths {
    by_number: Vec<&'static Path>,
    ids: FxHashMap<&'static Path, FileId>,
}

static PATHS: LazyLock<RwLock<Paths>> =
    LazyLock::new(|| RwLock::new(Paths { by_number: vec![Path::new("")], ids: FxHashMap::default() }));

impl FileId {
    /// Text that the user did not write: the prelude and command-line macros. It sorts first.
    pub const BUILTIN: FileId = FileId(0);

    pub(crate) fn of(path: &Path) -> FileId {
        let mut paths = PATHS.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&id) = paths.ids.get(path) {
            return id;
        }
        let (id, path) = (FileId(paths.by_number.len() as u32), &*Box::leak(Box::<Path>::from(path)));
        paths.by_number.push(path);
        paths.ids.insert(path, id);
        id
    }
}

impl Ord for FileId {
    fn cmp(&self, other: &FileId) -> Ordering {
        if self == other || *self == FileId::BUILTIN || *other == FileId::BUILTIN {
            return self.0.cmp(&other.0);
        }
        let paths = PATHS.read().unwrap_or_else(PoisonError::into_inner);
        paths.by_number[self.0 as usize].cmp(paths.by_number[other.0 as usize])
    }
}

impl PartialOrd for FileId {
    fn partial_cmp(&self, other: &FileId) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
