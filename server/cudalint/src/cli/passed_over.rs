//! The CUDA files that a search of folders does not come to, so that a check can name them.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use ide::Workspace;
use ide::project::{has_extension, library_at};
use source::{FileId, Gap, Skipped, Span};

use super::walk;
use crate::output::shown;

/// A folder that was passed over may be a whole Python environment, so only its top is looked at.
const ENTRIES_OF_ONE_FOLDER: usize = 500;
const FOLDERS: usize = 200;
/// Tools keep CUDA files of their own in these.
const TOOL_FOLDERS: &[&str] = &[".git", ".hg", "CMakeFiles", "__pycache__", "site-packages", "node_modules"];

/// One for each file or folder that was passed over and holds CUDA, unless that was `read` all the same.
/// A copy of a library always gets one.
pub fn gaps(workspace: &Workspace, paths: &[PathBuf], read: &BTreeSet<FileId>) -> Vec<Gap> {
    let walks =
        paths.iter().filter(|path| path.is_dir()).filter_map(|path| walk::entries(workspace, path).ok());
    let entries: Vec<_> = walks.flatten().flatten().collect();
    let visited: BTreeSet<&Path> =
        entries.iter().filter(|entry| !is_linked_folder(entry)).map(|entry| entry.path()).collect();
    let folders = entries.iter().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
    let unvisited: BTreeSet<PathBuf> =
        folders.flat_map(|folder| listing(folder.path())).filter(|path| !visited.contains(&**path)).collect();
    let is_wanted = |path: &Path| workspace.settings(path).is_ok_and(|settings| !settings.excludes(path));

    let (inner, files): (Vec<_>, Vec<_>) = unvisited.into_iter().partition(|path| path.is_dir());
    let (libraries, inner): (Vec<_>, Vec<_>) = inner.into_iter().partition(|path| library_at(path).is_some());
    let of_library = |folder: PathBuf| {
        let (library, landmark) = library_at(&folder).filter(|(_, landmark)| is_wanted(landmark))?;
        let reason = Skipped::Library { library, folder: shown(&folder) };
        Some(Gap::in_file(Span::new(workspace.sources.load(&landmark).ok()?.id, 0, 0), reason))
    };
    // A link to a folder that is searched anyway hides nothing.
    let is_elsewhere = |folder: &PathBuf| {
        !folder.is_symlink() || folder.canonicalize().is_ok_and(|real| !visited.contains(&*real))
    };
    let samples = inner.into_iter().filter(is_elsewhere).take(FOLDERS).filter_map(first_source_in);
    let hidden = files
        .into_iter()
        .filter(|path| has_extension(path, &["cu"]))
        .chain(samples)
        .map(|path| (path, false));
    let strange =
        visited.iter().filter(|path| is_of_unknown_kind(path)).map(|path| (path.to_path_buf(), true));
    let gap = |(path, is_unknown_kind): (PathBuf, bool)| {
        let file = (path.is_file() && is_wanted(&path)).then(|| workspace.sources.load(&path).ok())??;
        (!read.contains(&file.id) && (!is_unknown_kind || ide::may_hold_kernel(&file.text)))
            .then(|| Gap::in_file(Span::new(file.id, 0, 0), Skipped::PassedOver { is_unknown_kind }))
    };
    hidden.chain(strange).filter_map(gap).chain(libraries.into_iter().filter_map(of_library)).collect()
}

fn is_linked_folder(entry: &ignore::DirEntry) -> bool {
    entry.depth() > 0 && entry.path_is_symlink() && entry.path().is_dir()
}

fn listing(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let own = entries.filter(|entry| !TOOL_FOLDERS.iter().any(|name| entry.file_name() == *name));
    let mut paths: Vec<PathBuf> = own.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn first_source_in(folder: PathBuf) -> Option<PathBuf> {
    let mut pending = VecDeque::from([folder]);
    for _ in 0..ENTRIES_OF_ONE_FOLDER {
        let path = pending.pop_front()?;
        if path.is_dir() {
            pending.extend(if pending.len() < ENTRIES_OF_ONE_FOLDER { listing(&path) } else { Vec::new() });
        } else if has_extension(&path, &["cu"]) {
            return Some(path);
        }
    }
    None
}

/// Notebooks, HIP, and what CUDA is generated from, such as `gemm.cu.in` or `gemm.cuh.jinja`.
fn is_of_unknown_kind(path: &Path) -> bool {
    has_extension(path, &["hip", "ipynb", "pyx", "jinja", "j2", "mako"])
        || has_extension(path, &["in", "tmpl", "tpl", "template", "m4"])
            && has_extension(&path.with_extension(""), &["cu", "cuh", "h", "hpp"])
}
