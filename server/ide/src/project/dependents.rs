//! The files of a project that include a file or declare its kernels, so that an edit can be held against each of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use source::Sources;

use super::tree::{self, HEADERS, SOURCES};
use super::{Projects, has_extension};
use crate::Workspace;

/// Folder entries that are looked at.
const MOST_ENTRIES: usize = 200_000;
/// The bytes from a function's `void` to the end of its parameters.
const LONGEST_HEAD: usize = 8_192;

/// Who may include whom, by file name alone.
#[derive(Default)]
pub(super) struct Index {
    includers: FxHashMap<String, Vec<PathBuf>>,
    /// The other names that links give to each file.
    links: FxHashMap<PathBuf, Vec<String>>,
    /// The files that have a prototype of each `void` function, and those that have its body.
    prototypes: FxHashMap<String, Vec<PathBuf>>,
    bodies: FxHashMap<String, Vec<PathBuf>>,
    is_cut_short: bool,
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

impl Index {
    fn of(root: &Path) -> Index {
        let mut index = Index::default();
        let mut walk = super::walk(root, |_| true);
        for path in walk.by_ref().take(MOST_ENTRIES).flatten().map(ignore::DirEntry::into_path) {
            let is_code = (has_extension(&path, HEADERS) || has_extension(&path, SOURCES)) && path.is_file();
            // A store of its own, so that the text of a large project is not kept.
            let Some(file) = is_code.then(|| Sources::default().load(&path).ok()).flatten() else { continue };
            for rest in file.text.split("include").skip(1) {
                let written = rest
                    .trim_start()
                    .strip_prefix(['"', '<'])
                    .and_then(|it| it.split(['"', '>', '\n']).next());
                if let Some(name) = written.and_then(|written| written.rsplit(['/', '\\']).next()) {
                    index.includers.entry(name.to_owned()).or_default().push(path.clone());
                }
            }
            index.note_functions(&file.text, &path);
            if path.is_symlink() {
                index.links.entry(real(&path)).or_default().push(file_name(&path));
            }
        }
        index.is_cut_short = walk.next().is_some();
        index
    }

    /// By a glance at the text, which takes any word before a `(` as a name.
    fn note_functions(&mut self, text: &str, path: &Path) {
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        for (at, _) in text.match_indices("void") {
            let rest = text[at + "void".len()..].trim_start();
            let end = rest.bytes().take(LONGEST_HEAD).position(|it| it == b';' || it == b'{');
            let Some(end) = end.filter(|_| rest.starts_with(is_in_name)) else { continue };
            let files = if rest[end..].starts_with(';') { &mut self.prototypes } else { &mut self.bodies };
            for before in rest[..end].rsplit('(').skip(1) {
                let name = before.trim_end().rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
                let known = files.entry(name.to_owned()).or_default();
                known.extend(known.last().is_none_or(|last| last != path).then(|| path.to_owned()));
            }
        }
    }

    fn candidates(&self, target: &Path) -> impl Iterator<Item = &PathBuf> {
        let names = [file_name(target), file_name(&real(target))];
        let names = names.into_iter().chain(self.links.get(&real(target)).into_iter().flatten().cloned());
        names.flat_map(|name| self.includers.get(&name)).flatten()
    }
}

impl Projects {
    fn index(&self, root: PathBuf) -> Arc<Index> {
        self.indexes.once(root.clone(), || Index::of(&root))
    }
}

impl Workspace {
    /// The top of the project that a file is in: of its repository, its build, or a folder that the user named.
    pub fn project_of(&self, file: &Path) -> PathBuf {
        let own = tree::root_of(file);
        let is_repository = own.join(".git").exists();
        let around = self.folders.iter().filter(|folder| !is_repository && own.starts_with(folder));
        around.min().cloned().unwrap_or(own)
    }

    /// Those that include `target`, in any branch and however indirectly, in its project and in that of `also`.
    /// None if a project is too large to search.
    pub(crate) fn includers(&self, target: &Path, also: &Path) -> Option<BTreeSet<PathBuf>> {
        let roots = BTreeSet::from([target, also].map(|file| self.project_of(file)));
        let indexes: Vec<_> = roots.into_iter().map(|root| self.projects.index(root)).collect();
        let (mut found, mut pending) = (BTreeSet::new(), vec![target.to_owned()]);
        while let Some(next) = pending.pop() {
            for candidate in indexes.iter().flat_map(|index| index.candidates(&next)) {
                if !found.contains(candidate) && self.includes(candidate, &next) {
                    found.insert(candidate.clone());
                    pending.push(candidate.clone());
                }
            }
        }
        indexes.iter().all(|index| !index.is_cut_short).then_some(found)
    }

    /// The files that may declare a kernel of `home`, in its project and in that of `also`. A prototype means
    /// another kernel if a file beside it has a body of that name, as in a repository of many programs.
    pub(crate) fn prototypes(&self, kernel: &str, home: &Path, also: &Path) -> BTreeSet<PathBuf> {
        let mut found = BTreeSet::new();
        for root in BTreeSet::from([home, also].map(|file| self.project_of(file))) {
            let index = self.projects.index(root);
            let bodies = || index.bodies.get(kernel).into_iter().flatten();
            let is_ours = |path: &&PathBuf| {
                bodies().all(|body| body.parent() != path.parent() || real(body) == real(home))
            };
            found.extend(index.prototypes.get(kernel).into_iter().flatten().filter(is_ours).cloned());
        }
        found
    }

    fn includes(&self, path: &Path, target: &Path) -> bool {
        let (Ok(file), Some(folder)) = (self.sources.load(path), path.parent()) else { return false };
        let (name, target) = (file_name(target), real(target));
        syntax::includes(&file).iter().any(|include| {
            let beside = folder.join(&include.name);
            if include.is_quoted && beside.exists() || !include.name.ends_with(&name) {
                return real(&beside) == target;
            }
            let build = self.settings(folder).and_then(|it| self.projects.build(&self.sources, &file, &it));
            match build.map(|build| include.find(&self.sources, folder, &build.options.include_dirs)) {
                Ok(Ok(Some(header))) => real(&header.path) == target,
                _ => target.ends_with(&include.name),
            }
        })
    }
}
