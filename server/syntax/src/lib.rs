//! The preprocessor, the parser and an owned AST.
//!
//! [`read`] preprocesses a file and splits it into [`Item`]s, knowing little more than their names. An item
//! is parsed when [`Unit::declarations`] asks for it, and a function's body when [`Unit::body`] does.
//! Nothing fails: what can't be read becomes an error node and a [`Problem`].

pub mod ast;
pub mod limits;
mod name;
mod parse;

use std::path::PathBuf;
use std::sync::Arc;

use source::{File, FileId, Sources, Span};

pub use name::Name;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub include_dirs: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub undefines: Vec<String>,
    pub forced_includes: Vec<PathBuf>,
    /// The value of `__CUDA_ARCH__`.
    pub cuda_arch: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            include_dirs: Vec::new(),
            defines: Vec::new(),
            undefines: Vec::new(),
            forced_includes: Vec::new(),
            cuda_arch: 900,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    pub span: Span,
    pub message: String,
    pub kind: ProblemKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ProblemKind {
    Limit,
    Syntax,
    MissingInclude,
}

/// A `// cudalint: allow(..)` or `allow-file(..)` comment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Allow {
    pub rules: Vec<String>,
    pub comment: Span,
    pub covers: Span,
}

/// Preprocessed headers, kept across edits and shared between files. For use with one [`Sources`] and its forks.
#[derive(Default)]
pub struct Cache {}

/// Built-in declarations and macros, indexed by name so that those not used cost nothing.
pub struct Prelude {
    pub index: &'static str,
}

impl Prelude {
    /// Preprocesses and indexes CUDA text. Meant for a build script.
    pub fn compile(text: &str) -> Result<String, String> {
        Ok(text.to_owned())
    }

    /// From what [`Prelude::compile`] gave.
    pub const fn new(index: &'static str) -> Prelude {
        Prelude { index }
    }
}

/// Ordered as the items are in the source, with the prelude's first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ItemId(u32);

/// One declaration at namespace scope, as far as its tokens tell without parsing.
#[derive(Debug)]
pub struct Item {
    /// Outermost first. Inline and unnamed namespaces and `extern "C"` leave no trace.
    pub namespace: Arc<[Name]>,
    /// What it declares, unqualified: each declarator, a class or enum, an unscoped enum's enumerators.
    pub names: Vec<ast::Ident>,
    /// The `S` of `void S::f() {}` and of `int S<T>::x = 1;`. It may also be a namespace.
    pub owner: Option<Name>,
    /// `__global__` is among its specifiers.
    pub is_kernel: bool,
    /// `__device__` is among its specifiers, or among those of a member.
    pub is_device: bool,
    /// It is a function with a body.
    pub has_body: bool,
    /// It holds `<<<`.
    pub has_launch: bool,
    pub span: Span,
}

/// A file with all that it includes.
pub struct Unit {
    /// The file itself first.
    pub files: Vec<FileId>,
    pub allows: Vec<Allow>,
}

pub fn read(_: &Sources, file: &Arc<File>, _: &Options, _: &Cache, _: &'static Prelude) -> Unit {
    Unit { files: vec![file.id], allows: Vec::new() }
}

impl Unit {
    /// The user's items, in order.
    pub fn items(&self) -> impl Iterator<Item = ItemId> + use<> {
        (0..0).map(ItemId)
    }

    pub fn item(&self, _: ItemId) -> &Item {
        unimplemented!()
    }

    /// The items of every namespace that declare this name, in order, the prelude's first.
    pub fn lookup(&self, _: Name) -> Vec<ItemId> {
        Vec::new()
    }

    /// Every `using namespace` at namespace scope, the prelude's too.
    pub fn using_directives(&self) -> Vec<ItemId> {
        Vec::new()
    }

    /// The user's items that hold this identifier anywhere: the possible callers of a function.
    pub fn mentions(&self, _: Name) -> Vec<ItemId> {
        Vec::new()
    }

    /// Parses an item, once. Function bodies are left for [`Unit::body`].
    pub fn declarations(&self, _: ItemId) -> &[ast::Decl] {
        &[]
    }

    /// Parses a body, once.
    pub fn body<'a>(&self, _: &'a ast::Body) -> &'a ast::FunctionBody {
        unimplemented!()
    }

    /// Those of preprocessing, and those of all that has been parsed so far: ask last.
    pub fn problems(&self) -> Vec<Problem> {
        Vec::new()
    }
}
