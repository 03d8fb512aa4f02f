//! Finds a project's own headers when nothing says where they are.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashSet};
use source::{File, Sources};
use syntax::Include;

use super::{Projects, cutlass, distance, tree};

/// Where projects keep their headers, relative to a folder above the source.
const USUAL_FOLDERS: &[&str] =
    &["", "include", "inc", "src", "common", "Common", "common/inc", "util", "utils"];
/// How many folders up those are looked for.
const USUAL_HEIGHT: usize = 5;

/// An include, and a hash of the folders that the search for it depends on.
pub(super) type Question = (Include, u64);

#[derive(Clone, Default)]
pub(super) struct Answer {
    header: Option<PathBuf>,
    new_dir: Option<PathBuf>,
}

impl Projects {
    /// Adds the folders that `root` needs for all its includes to be found.
    pub(super) fn add_header_dirs(&self, sources: &Sources, root: &Arc<File>, dirs: &mut Vec<PathBuf>) {
        let (mut pending, mut seen) = (vec![root.clone()], FxHashSet::from_iter([root.id]));
        let mut searched = FxHashSet::default();
        while let Some(file) = pending.pop() {
            let folder = file.path.parent().unwrap_or(&file.path);
            for include in self.includes_of(&file).iter() {
                if !searched.insert((include.name.clone(), include.is_quoted.then(|| folder.to_owned()))) {
                    continue;
                }
                let found = self.search(sources, include, folder, &root.path, dirs);
                let is_new =
                    |header: &Arc<File>| seen.insert(header.id) && !cutlass::is_of_library(&header.path);
                pending.extend(found.filter(is_new));
            }
        }
    }

    /// The header, with its folder added to `dirs` if it was in none of them.
    fn search(
        &self,
        sources: &Sources,
        include: &Include,
        folder: &Path,
        root: &Path,
        dirs: &mut Vec<PathBuf>,
    ) -> Option<Arc<File>> {
        let question = FxBuildHasher.hash_one((folder, root.parent(), &dirs));
        let question = (include.clone(), question);
        let answer = self.searches.get(&question).unwrap_or_else(|| {
            let find =
                |dirs: &[PathBuf]| include.find(sources, folder, dirs).map(|found| Some(found?.path.clone()));
            let answer = match find(dirs) {
                Ok(None) => self.dir_for(include, root).map_or_else(Answer::default, |dir| Answer {
                    header: find(std::slice::from_ref(&dir)).ok().flatten(),
                    new_dir: Some(dir),
                }),
                found => Answer { header: found.ok().flatten(), new_dir: None },
            };
            self.searches.set(question, answer)
        });
        dirs.extend(answer.new_dir);
        sources.load(&answer.header?).ok()
    }

    /// Those that are not the system's.
    fn includes_of(&self, file: &Arc<File>) -> Arc<[Include]> {
        if let Some((_, includes)) = self.includes.get(&file.id).filter(|(read, _)| Arc::ptr_eq(read, file)) {
            return includes;
        }
        let own = syntax::includes(file).into_iter().filter(|include| !include.is_system()).collect();
        self.includes.set(file.id, (file.clone(), own)).1
    }

    /// The nearest folder that has the header: a usual one, or else any of the project's, or an installed one.
    fn dir_for(&self, include: &Include, source: &Path) -> Option<PathBuf> {
        usual_dirs(source)
            .find(|dir| dir.join(&include.name).is_file())
            .or_else(|| {
                let tree = self.tree(source);
                let matching =
                    tree.files.iter().map(|file| &file.path).filter(|path| path.ends_with(&include.name));
                let nearest = matching.min_by_key(|path| distance(source, path))?;
                nearest.ancestors().nth(Path::new(&include.name).components().count()).map(Path::to_owned)
            })
            .or_else(|| cutlass::dir_for(&include.name, source))
    }
}

pub(crate) fn usual_dirs(source: &Path) -> impl Iterator<Item = PathBuf> {
    let above = tree::folders_above(source).take(USUAL_HEIGHT);
    above.flat_map(|folder| USUAL_FOLDERS.iter().map(|name| source::normalize(&folder.join(name))))
}
