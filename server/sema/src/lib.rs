//! Lowers the AST to the IR.
//!
//! There is one pass, and it is lazy: a name is resolved, a class laid out and a function lowered only when
//! a kernel or a launch reaches it. What is not understood becomes an opaque type or an `Op::Unknown` with
//! its reason, and spoils only what depends on it.

mod context;
mod launches;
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

use source::{File, FileId, Sources};

pub struct Lowered {
    pub program: ir::Program,
    /// The file itself first, then all that it includes.
    pub files: Vec<FileId>,
    pub problems: Vec<syntax::Problem>,
    pub allows: Vec<syntax::Allow>,
}

/// Recurses as deep as the code nests, so it needs a large stack.
pub fn lower(
    sources: &Sources,
    file: &Arc<File>,
    options: &syntax::Options,
    cache: &syntax::Cache,
) -> Lowered {
    syntax::read(sources, file, options, cache, &prelude::PRELUDE).with_read_ahead(|unit| {
        let mut sema = context::Sema::new(unit);
        sema.lower_unit(if options.all_instances {
            limits::ALL_KERNEL_INSTRUCTIONS
        } else {
            limits::KERNEL_INSTRUCTIONS
        });
        let problems = unit.problems().into_iter().chain(sema.problems).collect();
        Lowered { program: sema.program, files: unit.files.clone(), problems, allows: unit.allows.clone() }
    })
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
    context::Sema::new(&unit).lend_launches(program);
}
