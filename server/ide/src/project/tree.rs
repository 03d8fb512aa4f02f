//! Where a project starts, and which C++ and CUDA files it has.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use source::Sources;
use syntax::Include;

use super::has_extension;

/// Folder entries that are looked at. A project that starts at a home folder must not take minutes.
const MOST_ENTRIES: usize = 100_000;
/// Entries of one folder that are looked at.
const MOST_NEIGHBOURS: usize = 2_000;

/// No project reaches above a folder with one of these.
const TOP_MARKS: &[&str] = &[".git", ".hg"];
/// A folder with one of these is part of a project.
const BUILD_MARKS: &[&str] = &[
    "cudalint.toml",
    "CMakeLists.txt",
    "Makefile",
    "meson.build",
    "setup.py",
    "pyproject.toml",
    "Cargo.toml",
];

pub const HEADERS: &[&str] = &[
    "cuh", "h", "hpp", "hh", "hxx", "inl", "inc", "ipp", "tpp", "def", "h++", "tcc", "txx", "icc", "cuhpp",
    "cuinl",
];
pub const SOURCES: &[&str] = &["cu", "c", "cc", "cpp", "cxx", "c++", "cuda"];

pub struct Tree {
    pub files: Vec<Listed>,
}

pub struct Listed {
    pub path: PathBuf,
    includes: OnceLock<Vec<Include>>,
    names_source: OnceLock<bool>,
}

impl Listed {
    pub fn new(path: PathBuf) -> Listed {
        Listed { path, includes: OnceLock::new(), names_source: OnceLock::new() }
    }

    /// False for nearly every file. Each check asks it of a whole folder, so it only searches the text.
    pub fn may_include_source(&self) -> bool {
        let names_source = |text: String| {
            let ends_name = |rest: &str| [r#"cu""#, "cu>", r#"CU""#].iter().any(|end| rest.starts_with(end));
            text.match_indices('.').any(|(at, _)| ends_name(&text[at + 1..]))
        };
        *self.names_source.get_or_init(|| source::skim(&self.path).is_ok_and(names_source))
    }

    /// Reads through a store of its own, so that the text of a large project is not kept.
    pub fn includes(&self) -> &[Include] {
        let read =
            || Sources::default().load(&self.path).map(|file| syntax::includes(&file)).unwrap_or_default();
        self.includes.get_or_init(read)
    }
}

impl Tree {
    pub fn walk(root: &Path) -> Tree {
        let walk = super::walk(root, |_| true);
        let files = walk.take(MOST_ENTRIES).flatten().map(ignore::DirEntry::into_path);
        let is_code =
            |path: &PathBuf| (has_extension(path, HEADERS) || has_extension(path, &["cu"])) && path.is_file();
        Tree { files: files.filter(is_code).map(Listed::new).collect() }
    }

    /// One folder's own files, with its C and C++ sources.
    pub fn list(folder: &Path) -> Tree {
        let entries = folder.read_dir().into_iter().flatten().take(MOST_NEIGHBOURS).flatten();
        let code = entries.filter_map(|entry| {
            let path = entry.path();
            let is_code = has_extension(&path, HEADERS) || has_extension(&path, SOURCES);
            // The listing knows each entry's kind, so only a link needs a look of its own.
            (is_code && (entry.file_type().is_ok_and(|it| it.is_file()) || path.is_file())).then_some(path)
        });
        let mut paths = Vec::from_iter(code);
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Tree { files: paths.into_iter().map(Listed::new).collect() }
    }
}

fn has_any(folder: &Path, marks: &[&str]) -> bool {
    marks.iter().any(|mark| folder.join(mark).exists())
}

/// From a file's folder up to the top of its repository.
pub fn folders_above(file: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(file.parent(), |folder| folder.parent().filter(|_| !has_any(folder, TOP_MARKS)))
}

/// The top of the repository; without one, the highest folder with a build file, or else the file's own.
pub fn root_of(file: &Path) -> PathBuf {
    let marked =
        folders_above(file).filter(|folder| has_any(folder, TOP_MARKS) || has_any(folder, BUILD_MARKS));
    marked.last().or(file.parent()).unwrap_or(file).to_owned()
}
