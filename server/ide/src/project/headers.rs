//! Finds a project's own headers when nothing says where they are.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use source::{File, Sources};
use syntax::Include;

use super::{Projects, distance, tree};

/// Where projects keep their headers, relative to a folder above the source.
const USUAL_FOLDERS: &[&str] =
    &["", "include", "inc", "src", "common", "Common", "common/inc", "util", "utils"];
/// How many folders up those are looked for.
const USUAL_HEIGHT: usize = 5;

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
                let mut found = include.find(sources, folder, dirs);
                if matches!(found, Ok(None))
                    && let Some(dir) = self.dir_for(include, &root.path)
                {
                    dirs.push(dir);
                    found = include.find(sources, folder, dirs);
                }
                pending.extend(found.ok().flatten().filter(|header| seen.insert(header.id)));
            }
        }
    }

    /// Those that are not the system's.
    fn includes_of(&self, file: &Arc<File>) -> Arc<[Include]> {
        if let Some((_, includes)) = self.includes.get(&file.id).filter(|(read, _)| Arc::ptr_eq(read, file)) {
            return includes;
        }
        let own = syntax::includes(file).into_iter().filter(|include| !include.is_system()).collect();
        self.includes.set(file.id, (file.clone(), own)).1
    }

    /// The nearest folder that has the header: a usual one, or else any of the project's.
    fn dir_for(&self, include: &Include, source: &Path) -> Option<PathBuf> {
        let above = tree::folders_above(source).take(USUAL_HEIGHT);
        let mut usual =
            above.flat_map(|folder| USUAL_FOLDERS.iter().map(|name| source::normalize(&folder.join(name))));
        usual.find(|dir| dir.join(&include.name).is_file()).or_else(|| {
            let tree = self.tree(source);
            let matching =
                tree.files.iter().map(|file| &file.path).filter(|path| path.ends_with(&include.name));
            let nearest = matching.min_by_key(|path| distance(source, path))?;
            nearest.ancestors().nth(Path::new(&include.name).components().count()).map(Path::to_owned)
        })
    }
}
