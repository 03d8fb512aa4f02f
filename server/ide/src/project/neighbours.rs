//! Lowers a file, and turns to the files around it for what it lacks: declarations, or launches.

use std::path::Path;
use std::sync::Arc;

use ir::{Op, Program};
use rustc_hash::FxHashSet;
use sema::Lowered;
use source::{File, Sources};
use syntax::{Cache, Options};

use super::includer::{MOST_STEPS, includes, narrow_to};
use super::tree::{self, SOURCES, Tree};
use super::{Projects, has_extension};

/// The files that are read for the launches of one file's kernels.
const MOST_LAUNCHERS: usize = 4;

impl Projects {
    /// Leaves in `options` those that the file was read with in the end.
    pub fn lower(
        &self,
        sources: &Sources,
        file: &Arc<File>,
        options: &mut Options,
        cache: &Cache,
        is_edited: bool,
    ) -> Lowered {
        let lower = if is_edited { sema::lower_and_keep } else { sema::lower };
        let lower = |options: &Options| {
            let mut lowered = lower(sources, file, options, cache);
            if options.includer.is_some() {
                narrow_to(file.id, &mut lowered);
            }
            lowered
        };
        let mut lowered = lower(options);
        let mut lacking = undeclared(&lowered.program);
        for widen in [Self::in_includer, Self::with_cmake_defines] {
            let Some(wider) = (lacking > 0).then(|| widen(self, sources, file, options)).flatten() else {
                continue;
            };
            let again = lower(&wider);
            let still_lacking = undeclared(&again.program);
            if still_lacking < lacking
                && (!again.program.kernels.is_empty() || lowered.program.kernels.is_empty())
            {
                (lowered, *options, lacking) = (again, wider, still_lacking);
            }
        }
        self.add_launches(sources, file, options, cache, &mut lowered);
        lowered
    }

    fn in_includer(&self, sources: &Sources, file: &File, options: &Options) -> Option<Options> {
        let includer = self.outermost_includer(sources, options.includer.as_ref().unwrap_or(&file.path))?;
        let mut wider = Options { includer: Some(includer.path.clone()), ..options.clone() };
        self.add_header_dirs(sources, &includer, &mut wider.include_dirs);
        Some(wider)
    }

    fn with_cmake_defines(&self, _: &Sources, file: &File, options: &Options) -> Option<Options> {
        let likely = &self.cmake_lists(options.includer.as_ref().unwrap_or(&file.path)).defines;
        // Of two definitions the later counts, so those that were given stay in force.
        (!likely.is_empty())
            .then(|| Options { defines: [&likely[..], &options.defines].concat(), ..options.clone() })
    }

    /// The code in a file's folder, and in the one above.
    pub(super) fn neighbours(&self, file: &Path) -> Vec<Arc<Tree>> {
        let list = |folder: &Path| {
            let folder = folder.to_owned();
            self.folders
                .get(&folder)
                .unwrap_or_else(|| self.folders.set(folder.clone(), Arc::new(Tree::list(&folder))))
        };
        tree::folders_above(file).take(2).map(list).collect()
    }

    /// The last source file on a way up through neighbours that include each other.
    fn outermost_includer(&self, sources: &Sources, file: &Path) -> Option<Arc<File>> {
        let including = |path: &std::path::PathBuf| {
            let folders = self.neighbours(path);
            let mut files = folders.iter().flat_map(|folder| &folder.files);
            files.find(|other| other.path != *path && includes(other, path)).map(|other| other.path.clone())
        };
        let way = std::iter::successors(Some(file.to_owned()), including).skip(1).take(MOST_STEPS);
        sources.load(&way.filter(|path| path != file && has_extension(path, SOURCES)).last()?).ok()
    }

    /// A kernel that a header declares may be launched by any file that includes that header.
    pub(crate) fn add_launches(
        &self,
        sources: &Sources,
        file: &File,
        options: &Options,
        cache: &Cache,
        lowered: &mut Lowered,
    ) {
        let program = &lowered.program;
        let unlaunched = program.kernels.iter().filter(|kernel| kernel.launches.is_empty());
        let unlaunched: Vec<_> = unlaunched.map(|kernel| &program.functions[kernel.function]).collect();
        if unlaunched.is_empty() {
            return;
        }
        let headers = lowered
            .files
            .iter()
            .map(|&id| sources.file(id))
            .filter(|header| header.text.contains("__global__"));
        let declares = |header: &File, kernel: &ir::Function| {
            header.id != kernel.span.file && header.text.contains(&kernel.name)
        };
        let headers: Vec<_> =
            headers.filter(|header| unlaunched.iter().any(|kernel| declares(header, kernel))).collect();
        if headers.iter().all(|header| header.id == file.id) {
            return;
        }
        let folders = self.neighbours(&file.path);
        let launchers: Vec<_> = (folders.iter().flat_map(|folder| &folder.files))
            .filter(|other| {
                has_extension(&other.path, SOURCES)
                    && headers.iter().any(|header| includes(other, &header.path))
            })
            .filter_map(|other| sources.load(&other.path).ok())
            .filter(|other| !lowered.files.contains(&other.id) && other.text.contains("<<<"))
            .filter(|other| unlaunched.iter().any(|kernel| other.text.contains(&kernel.name)))
            .take(MOST_LAUNCHERS)
            .collect();
        for launcher in launchers {
            let mut options = Options { includer: None, ..options.clone() };
            self.add_header_dirs(sources, &launcher, &mut options.include_dirs);
            sema::add_launches(sources, &launcher, &options, cache, &mut lowered.program);
            lowered.files.push(launcher.id);
        }
    }
}

/// How many different things device code names that are not declared.
fn undeclared(program: &Program) -> usize {
    let on_device = program.functions.values().filter(|function| function.kind != ir::FunctionKind::Host);
    let reasons = on_device.flat_map(|function| function.insts.values()).filter_map(|inst| match &inst.op {
        Op::Unknown(unknown, _) if unknown.category.starts_with("undeclared") => Some(&unknown.reason),
        _ => None,
    });
    reasons.collect::<FxHashSet<_>>().len()
}
