//! Lowers the AST to the IR.
//!
//! There is one pass, and it is lazy: a name is resolved, a class laid out and a function lowered only when
//! a kernel or a launch reaches it. What is not understood becomes an opaque type or an `Op::Unknown` with
//! its reason, and spoils only what depends on it.
//!
//! `names`, `types`, `templates` and `overloads` answer questions about declarations. They are handed the places
//! that they report, and leave the function that is being lowered to `lower`, which they ask for the type or the
//! value of an expression.

mod audit;
mod budget;
mod context;
mod kept;
mod launches;
mod libraries;
mod limits;
mod lower;
mod names;
mod overloads;
pub mod prelude;
pub mod ptx;
mod table;
mod templates;
mod types;
mod unknown;

use std::sync::Arc;

use source::{File, FileId, Shift, Sources, Span};

pub use audit::{Audit, Remark};
use context::Sema;
pub use kept::Kept;
pub use libraries::library_files;

pub struct Lowered {
    pub program: ir::Program,
    /// The file itself first, then all that it includes.
    pub files: Vec<FileId>,
    pub problems: Vec<syntax::Problem>,
    pub allows: Vec<syntax::Allow>,
    pub reading: syntax::Reading,
    /// From [`lower_and_keep`].
    pub kept: Option<Arc<Kept>>,
}

impl Lowered {
    fn of(unit: &syntax::Unit, program: ir::Program, problems: Vec<syntax::Problem>) -> Lowered {
        let problems = unit.problems().into_iter().chain(problems).collect();
        let (files, allows) = (unit.files.clone(), unit.allows.clone());
        Lowered { program, files, problems, allows, reading: unit.reading(), kept: None }
    }
}

/// Recurses as deep as the code nests, so it needs a large stack.
pub fn lower(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
) -> Lowered {
    lower_read(sources, syntax::read(sources, file, options, cache, &prelude::PRELUDE), options)
}

fn lower_read(sources: &Sources, unit: syntax::Unit, options: &syntax::Options) -> Lowered {
    unit.with_read_ahead(|unit| {
        let mut sema = Sema::new(sources, unit);
        sema.lower_unit(budget(options));
        finish(sema)
    })
}

/// The same for a file that is being edited. If it uses a template library, the work is kept for [`lower_edit`].
pub fn lower_and_keep(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
) -> Lowered {
    let unit = syntax::read(sources, file, options, cache, &prelude::PRELUDE);
    if libraries::library_files(sources, &unit.files).is_empty() {
        return lower_read(sources, unit, options);
    }
    Kept::start(sources.fork(), unit.into(), budget(options))
        .unwrap_or_else(|| lower(sources, file, options, cache))
}

/// The same, and also tells where we disagree with a compiler: see the module `audit`.
pub fn audit(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
) -> (Lowered, Audit) {
    let unit = syntax::read(sources, file, options, cache, &prelude::PRELUDE);
    let mut sema = Sema::new(sources, &unit);
    sema.audit = Some(Audit::default());
    sema.lower_unit(budget(options));
    sema.finish_audit();
    let audit = sema.audit.take().unwrap_or_default();
    (finish(sema), audit)
}

/// A file as it was lowered before an edit.
#[derive(Clone, Copy)]
pub struct Before<'a> {
    pub program: &'a Arc<ir::Program>,
    pub kept: Option<&'a Kept>,
    pub sketches: &'a [syntax::Sketch],
    pub shift: Shift,
}

/// What was lowered again after an edit.
pub struct Redone {
    /// The code of which nothing earlier holds, in today's text.
    pub code: Vec<Span>,
    /// For each kernel of the file, its index among the earlier ones. None for the next of those that were lowered.
    pub kernels: Vec<Option<usize>>,
    /// Whether all the host's code was lowered, so that the program has all the file's gaps.
    pub has_host_code: bool,
}

/// Only what an edit in one function can have changed: see `launches::edit` and `launches::host_edit`. None if it
/// may have changed more.
pub fn lower_edit(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
    before: Before,
) -> Option<(Lowered, Redone)> {
    let unit = Arc::new(syntax::read(sources, file, options, cache, &prelude::PRELUDE));
    let edited = unit.edited_items(before.sketches, before.shift)?;
    if let Some(lowered) = before.kept.and_then(|kept| kept.lower_edit(unit.clone(), edited.clone(), &before))
    {
        return Some(lowered);
    }
    let mut sema = Sema::new(sources, &unit);
    let redone = match sema.is_only_for_host(&edited) {
        // With an includer, the earlier program has been narrowed to one file's part.
        true if options.includer.is_some() => return None,
        true => sema.lower_host_edit(&edited, before.program, before.shift, budget(options)),
        false => sema.lower_edit(edited, before.program, before.shift, budget(options))?,
    };
    Some((finish(sema), redone))
}

fn budget(options: &syntax::Options) -> usize {
    if options.all_instances { limits::ALL_KERNEL_INSTRUCTIONS } else { limits::KERNEL_INSTRUCTIONS }
}

fn finish(Sema { unit, program, problems, .. }: Sema) -> Lowered {
    Lowered::of(unit, program, problems)
}

/// Adds to `program` the launches that `file` makes of its kernels.
pub fn add_launches(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
    program: &mut ir::Program,
) {
    let unit = syntax::read(sources, file, options, cache, &prelude::PRELUDE);
    Sema::new(sources, &unit).lend_launches(program);
}
