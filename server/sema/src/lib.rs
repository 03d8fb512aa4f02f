//! Lowers the AST to the IR.
//!
//! There is one pass, and it is lazy: a name is resolved, a class laid out and a function lowered only when
//! a kernel or a launch reaches it. What is not understood becomes an opaque type or an `Op::Unknown` with
//! its reason, and spoils only what depends on it.

mod audit;
mod budget;
mod context;
mod launches;
mod libraries;
mod limits;
mod lower;
mod names;
mod overloads;
pub mod prelude;
pub mod ptx;
mod templates;
mod types;
mod unknown;

use std::sync::Arc;

use source::{File, FileId, Shift, Sources, Span};

pub use audit::{Audit, Remark};
use context::Sema;

pub struct Lowered {
    pub program: ir::Program,
    /// The file itself first, then all that it includes.
    pub files: Vec<FileId>,
    pub problems: Vec<syntax::Problem>,
    pub allows: Vec<syntax::Allow>,
    pub reading: syntax::Reading,
}

/// Recurses as deep as the code nests, so it needs a large stack.
pub fn lower(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
) -> Lowered {
    syntax::read(sources, file, options, cache, &prelude::PRELUDE).with_read_ahead(|unit| {
        let mut sema = Sema::new(sources, unit);
        sema.lower_unit(budget(options));
        finish(sema)
    })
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
    pub program: &'a ir::Program,
    pub sketches: &'a [syntax::Sketch],
    pub shift: Shift,
}

/// Only the kernels and device functions that an edit can have changed, with the items that define
/// them. None if it may have changed more: see `launches::edit`.
pub fn lower_edit(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
    before: Before,
) -> Option<(Lowered, Vec<Span>)> {
    let unit = syntax::read(sources, file, options, cache, &prelude::PRELUDE);
    let edited = unit.edited_items(before.sketches, before.shift)?;
    let mut sema = Sema::new(sources, &unit);
    let items = sema.lower_edit(edited, before.program, before.shift, budget(options))?;
    Some((finish(sema), items))
}

fn budget(options: &syntax::Options) -> usize {
    if options.all_instances { limits::ALL_KERNEL_INSTRUCTIONS } else { limits::KERNEL_INSTRUCTIONS }
}

fn finish(Sema { unit, program, problems, .. }: Sema) -> Lowered {
    let problems = unit.problems().into_iter().chain(problems).collect();
    let (files, allows) = (unit.files.clone(), unit.allows.clone());
    Lowered { program, files, problems, allows, reading: unit.reading() }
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
