//! From the paths on a command line to the analysis of each file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ide::project::{HEADERS, SOURCES, has_extension};
use ide::{Analysed, Reuse, Workspace};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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
/// the current folder. In a folder, each `.cu` file counts. Another counts if none of those includes
/// it, and it is a `.cuh` file or holds a kernel.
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
    let included = Mutex::new(BTreeSet::new());
    let analyse = |path: &PathBuf| {
        let analysed = workspace.analyse(path)?;
        if let Ok(mut included) = included.lock() {
            included.extend(analysed.units.iter().flat_map(|unit| &unit.files).copied());
        }
        ide::surviving(path, || Ok(keep(&analysed)))
    };
    let mut outcomes = in_parallel(Vec::from_iter(first), analyse)?;
    let seen: BTreeSet<PathBuf> = included.lock().map_or_else(
        |_| BTreeSet::new(),
        |included| included.iter().map(|&id| workspace.sources.file(id).path.clone()).collect(),
    );
    later.retain(|path| !seen.contains(path) && (has_extension(path, &["cuh"]) || holds_kernel(path)));
    outcomes.extend(in_parallel(Vec::from_iter(later), analyse)?);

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

/// Shows its progress if stderr is a terminal.
fn in_parallel<T: Send>(paths: Vec<PathBuf>, work: impl Fn(&PathBuf) -> T + Sync) -> Outcome<Vec<T>> {
    if paths.len() <= 1 {
        return Ok(paths.iter().map(work).collect());
    }
    crate::memory::use_huge_pages(true);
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

/// The files that may hold CUDA, less those that `.gitignore` or the settings exclude.
fn files_in(workspace: &Workspace, folder: &Path, errors: &mut Vec<String>) -> Outcome<Vec<PathBuf>> {
    let outer = workspace.settings(folder)?;
    let walk = ignore::WalkBuilder::new(source::normalize(folder))
        .require_git(false)
        .filter_entry(move |entry| !outer.excludes(entry.path()))
        .build();
    let mut by_folder: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for entry in walk {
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

fn is_code(path: &Path) -> bool {
    [SOURCES, HEADERS, PYTHON].iter().any(|kind| has_extension(path, kind))
}

/// Reads through a store of its own, so that the text of a large project is not kept.
fn holds_kernel(path: &Path) -> bool {
    source::Sources::default().load(path).is_ok_and(|file| file.text.contains("__global__"))
}
