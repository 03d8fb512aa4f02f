//! From the paths on a command line to the analysis of each file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ide::project::{HEADERS, SOURCES, has_extension, is_in_library, library_at};
use ide::{Analysed, Reuse, Workspace};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use source::{FileId, Span};

use super::Outcome;

/// Kernels in its strings are analysed.
const PYTHON: &[&str] = &["py"];

#[derive(Default)]
pub struct Visited<T> {
    /// In an order that depends on the paths alone.
    pub results: Vec<T>,
    /// Why some files have no result.
    pub errors: Vec<String>,
}

/// Analyses each file, several at a time, and keeps only what `keep` makes of it. No path means
/// the current folder. In a folder, each `.cu` file counts. Another counts if it has a kernel that
/// those leave out, or is a `.cuh` file that none of them includes.
pub fn each_file<T: Send>(
    workspace: &Workspace,
    paths: &[PathBuf],
    keep: impl Fn(&Analysed) -> T + Sync,
) -> Outcome<Visited<T>> {
    let mut errors = Vec::new();
    let (mut first, mut later) = (BTreeSet::new(), BTreeSet::new());
    let here = [PathBuf::from(".")];
    for path in if paths.is_empty() { &here } else { paths } {
        if !path.is_dir() {
            first.insert(source::normalize(path));
            continue;
        }
        for file in files_in(workspace, path, &mut errors)? {
            if has_extension(&file, &["cu"]) {
                first.insert(file)
            } else {
                later.insert(file)
            };
        }
    }

    let workspace = &workspace.reusing(if first.len() > 1 { Reuse::Included } else { Reuse::Nothing });
    let progress = Mutex::new(Progress::default());
    let mut outcomes = in_parallel(Vec::from_iter(first), |path| {
        let analysed = workspace.analyse(path)?;
        if !later.is_empty() {
            progress.lock().unwrap_or_else(PoisonError::into_inner).add(&analysed);
        }
        ide::surviving(path, || Ok(keep(&analysed)))
    })?;
    let progress = progress.into_inner().unwrap_or_else(PoisonError::into_inner);
    let read: BTreeMap<PathBuf, FileId> =
        progress.read.iter().map(|&id| (workspace.sources.file(id).path.clone(), id)).collect();
    later.retain(|path| match read.get(path) {
        Some(&id) => progress.has_left_out(id, path),
        None => has_extension(path, &["cuh"]) || holds_kernel(path),
    });
    outcomes.extend(in_parallel(Vec::from_iter(later), |path| {
        let mut analysed = workspace.analyse(path)?;
        if read.contains_key(path) {
            progress.drop_what_is_done(&mut analysed);
        }
        ide::surviving(path, || Ok(keep(&analysed)))
    })?);

    let mut results = Vec::new();
    for outcome in outcomes {
        match outcome.map_err(|error| error.to_string()) {
            Ok(result) => results.push(result),
            Err(message) if errors.contains(&message) => {}
            Err(message) => errors.push(message),
        }
    }
    Ok(Visited { results, errors })
}

/// What the `.cu` files have covered.
#[derive(Default)]
struct Progress {
    read: BTreeSet<FileId>,
    /// The extents of the kernels that were read, and the names of those that had an instance.
    defined: BTreeSet<Span>,
    analysed: BTreeSet<Span>,
}

impl Progress {
    fn add(&mut self, analysed: &Analysed) {
        self.read.extend(analysed.units.iter().flat_map(|unit| &unit.files));
        self.defined.extend(analysed.kernel_definitions());
        self.analysed.extend(analysed.kernels().map(|kernel| kernel.now(kernel.function().span)));
    }

    /// A header may have a template that no file instantiates, and a source file may have been read only
    /// for its launches.
    fn has_left_out(&self, file: FileId, path: &Path) -> bool {
        let mut defined =
            self.defined.range(Span::new(file, 0, 0)..=Span::new(file, u32::MAX, u32::MAX)).peekable();
        let is_analysed = |extent: Span| {
            let mut after = self.analysed.range(Span { end: extent.start, ..extent }..);
            after.next().is_some_and(|&name| extent.contains(name))
        };
        match defined.peek() {
            Some(_) => !defined.all(|&extent| is_analysed(extent)),
            None => has_extension(path, SOURCES) && holds_kernel(path),
        }
    }

    /// Leaves only the kernels that had no instance so far.
    fn drop_what_is_done(&self, analysed: &mut Analysed) {
        for unit in &mut analysed.units {
            unit.instances
                .retain(|it| it.kernel.is_some() && !self.analysed.contains(&it.now(it.function().span)));
        }
    }
}

/// Shows its progress if stderr is a terminal.
fn in_parallel<T: Send>(paths: Vec<PathBuf>, work: impl Fn(&PathBuf) -> T + Sync) -> Outcome<Vec<T>> {
    if paths.len() <= 1 {
        return Ok(paths.iter().map(work).collect());
    }
    let style = ProgressStyle::with_template("{bar:30} {pos} of {len} files")?;
    let progress =
        ProgressBar::new(paths.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    let counted = |path: &PathBuf| {
        let result = work(path);
        progress.inc(1);
        result
    };
    Ok(ide::on_all_cores(&paths, counted))
}

/// All that is in a folder, less what is hidden, what `.gitignore` or the settings exclude, and copies of libraries.
pub fn entries(workspace: &Workspace, folder: &Path) -> Outcome<ignore::Walk> {
    let outer = workspace.settings(folder)?;
    let folder = source::normalize(folder);
    let wants_library = is_in_library(&folder);
    let is_wanted = move |path: &Path| {
        !outer.excludes(path) && (wants_library || !path.is_dir() || library_at(path).is_none())
    };
    Ok(ide::project::walk(&folder, is_wanted))
}

/// Those of them that may hold CUDA.
fn files_in(workspace: &Workspace, folder: &Path, errors: &mut Vec<String>) -> Outcome<Vec<PathBuf>> {
    let mut by_folder: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for entry in entries(workspace, folder)? {
        match entry.map(ignore::DirEntry::into_path) {
            // A pipe would never end. A broken link is kept, to be reported.
            Ok(path) if is_code(&path) && (path.is_file() || !path.exists()) => {
                by_folder.entry(path.parent().unwrap_or(folder).to_owned()).or_default().push(path);
            }
            Ok(_) => {}
            Err(error) => errors.push(format!("cannot read {error}")),
        }
    }
    let mut files = Vec::new();
    for (folder, paths) in by_folder {
        // A folder on the way may have settings of its own.
        let nearest = workspace.settings(&folder)?;
        files.extend(paths.into_iter().filter(|path| !nearest.excludes(path)));
    }
    Ok(files)
}

/// Reads the name of a file to write. With the name forgotten, `--output *.cu` would name source code.
pub fn destination(name: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(name);
    if is_code(&path) { Err("this names the file to write, and it looks like source code") } else { Ok(path) }
}

pub fn is_code(path: &Path) -> bool {
    [SOURCES, HEADERS, PYTHON].iter().any(|kind| has_extension(path, kind))
}

/// A file that may not be read counts, so that its analysis says so.
pub fn holds_kernel(path: &Path) -> bool {
    match source::skim(path) {
        Ok(text) if has_extension(path, PYTHON) => {
            text.contains("__global__") || ide::has_python_kernels(&text)
        }
        Ok(text) => ide::may_hold_kernel(&text),
        Err(source::LoadError::Unreadable(_)) => path.exists(),
        Err(_) => false,
    }
}
