//! How a file is built: from `compile_commands.json`, or else from its Makefile and the way its project is
//! laid out.
//!
//! Most CUDA files cannot be read alone: they need macros, include folders, a target, and at times the file
//! that includes them. The settings win, then a compile command, then what the build files and the folders
//! suggest. No build tool is ever run, every search is bounded, and [`Projects`] remembers its answers until
//! files change.

mod cmake;
mod command;
mod cutlass;
mod database;
mod dependents;
mod headers;
mod includer;
mod make;
mod neighbours;
mod targets;
mod tree;
mod vendored;
mod walk;

use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use gpu::Arch;
use rustc_hash::FxBuildHasher;
use source::{File, FileId, Sources, Span};
use syntax::{Problem, ProblemKind};

use crate::Error;
use crate::settings::Settings;
pub use cutlass::how_to_get;
use database::Database;
pub(crate) use dependents::file_name;
pub(crate) use headers::usual_dirs;
pub(crate) use includer::narrow_to;
use make::Makefile;
use tree::Tree;
pub use tree::{HEADERS, SOURCES};
pub use vendored::{is_in_library, library_at};
pub use walk::walk;

/// The flags that a file is analysed with.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub options: syntax::Options,
    /// At least one.
    pub architectures: Vec<&'static Arch>,
    pub debug: bool,
    pub fast_math: bool,
    pub max_registers: Option<u32>,
    /// What flags such as `-rdc` make the compiler define.
    pub flag_macros: Vec<&'static str>,
    /// A target of the compile command that says nothing to us, such as `native`.
    pub unknown_target: Option<String>,
}

impl Build {
    /// The options, with the macros that the compiler defines for this target and these flags.
    pub fn options_for(&self, arch: &Arch) -> syntax::Options {
        let of_flags = self.flag_macros.iter().copied().chain(self.debug.then_some("__CUDACC_DEBUG__"));
        let implied = arch.macros().into_iter().chain(of_flags.map(String::from)).collect();
        syntax::Options { implied, ..self.options.clone() }
    }

    /// Says that the file is analysed for another target than its compile command names.
    pub fn note_on_target(&self, file: &File) -> Option<Problem> {
        let (name, used) = self.unknown_target.as_ref().zip(self.architectures.first())?;
        let why = if name == "native" { "depends on the machine that builds" } else { "is not known" };
        Some(Problem {
            span: Span::new(file.id, 0, 0),
            message: format!(
                "the compile command's target `{name}` {why}, so the file is checked for {used}; `--arch` or `arch` in cudalint.toml names another"
            ),
            kind: ProblemKind::Syntax,
        })
    }
}

/// What has been learnt of the folders around the files that were analysed.
#[derive(Default)]
pub struct Projects {
    databases: Memo<PathBuf, Arc<Database>>,
    makefiles: Memo<PathBuf, Arc<Makefile>>,
    cmake: Memo<PathBuf, Arc<cmake::Lists>>,
    searches: Memo<headers::Question, headers::Answer>,
    /// The project that each folder is in.
    roots: Memo<PathBuf, PathBuf>,
    trees: Memo<PathBuf, Slow<Tree>>,
    indexes: Memo<PathBuf, Slow<dependents::Index>>,
    /// The code in each folder, without that in its subfolders.
    folders: Memo<PathBuf, Arc<Tree>>,
    /// With the version of the file that they were read from.
    includes: Memo<FileId, (Arc<File>, Arc<[syntax::Include]>)>,
}

impl Projects {
    /// The settings win over the compile command.
    pub fn build(&self, sources: &Sources, file: &Arc<File>, settings: &Settings) -> Result<Build, Error> {
        let database = self.database(&file.path, settings)?;
        let is_compiled = database.as_ref().is_some_and(|database| database.lists(&file.path));
        let includer = if is_compiled { None } else { self.includer(sources, file) };
        let root = includer.as_ref().unwrap_or(file);
        let listed = database.map(|database| database.build(&root.path));
        let mut build = listed.or_else(|| self.made(&root.path)).unwrap_or_default();

        if !settings.architectures.is_empty() {
            build.architectures.clone_from(&settings.architectures);
            build.unknown_target = None;
        } else if build.architectures.is_empty() {
            build.architectures.push(self.cmake_lists(&root.path).target.unwrap_or(Arch::DEFAULT));
        }
        build.debug = settings.debug.unwrap_or(build.debug);
        build.fast_math = settings.fast_math.unwrap_or(build.fast_math);
        build.max_registers = settings.max_registers.or(build.max_registers);

        let options = &mut build.options;
        options.defines.extend_from_slice(&settings.defines);
        options
            .undefines
            .retain(|name| !settings.defines.iter().any(|set| set.split('=').next() == Some(name)));
        options.include_dirs.splice(..0, settings.include_dirs.iter().cloned());
        self.add_header_dirs(sources, root, &mut options.include_dirs);
        options.instances.clone_from(&settings.instances);
        options.includer = includer.map(|includer| includer.path.clone());
        Ok(build)
    }

    /// To be called when files have been created, deleted or changed on disk.
    pub fn forget(&self) {
        self.cmake.clear();
        self.searches.clear();
        self.roots.clear();
        self.trees.clear();
        self.indexes.clear();
        self.folders.clear();
    }

    /// The files of the project that `path` is in.
    fn tree(&self, path: &Path) -> Arc<Tree> {
        let folder = path.with_file_name("");
        let root = self.roots.get(&folder).unwrap_or_else(|| self.roots.set(folder, tree::root_of(path)));
        self.trees.once(root.clone(), || Tree::walk(&root))
    }
}

/// Gives out copies, so that no lock is held while a value is used.
struct Memo<K, V>(DashMap<K, V, FxBuildHasher>);

/// What takes so long to work out that other threads should wait for it, and only those that need it.
type Slow<T> = Arc<OnceLock<Arc<T>>>;

impl<K: Hash + Eq, V> Default for Memo<K, V> {
    fn default() -> Self {
        Memo(DashMap::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn get(&self, key: &K) -> Option<V> {
        self.0.get(key).map(|value| value.clone())
    }

    fn set(&self, key: K, value: V) -> V {
        self.0.insert(key, value.clone());
        value
    }

    fn clear(&self) {
        self.0.clear();
    }
}

impl<K: Hash + Eq, T> Memo<K, Slow<T>> {
    fn once(&self, key: K, make: impl FnOnce() -> T) -> Arc<T> {
        let cell = self.0.entry(key).or_default().clone();
        cell.get_or_init(|| Arc::new(make())).clone()
    }
}

/// How far apart two paths are: the steps up from `from`, and then the steps down to `to`.
fn distance(from: &Path, to: &Path) -> (usize, usize) {
    let shared = from.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    (from.components().count() - shared, to.components().count() - shared)
}

/// Whether a build's option, such as `USE_CUDA`, says if `.cu` files are compiled at all, and so is on.
fn is_cuda_switch(name: &str) -> bool {
    let mut words =
        name.split('_').filter(|word| !matches!(*word, "USE" | "WITH" | "ENABLE" | "HAVE" | "FOUND"));
    matches!((words.next(), words.next()), (Some("CUDA" | "GPU"), None))
}

/// Ignores case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}
