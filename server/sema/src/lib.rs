//! Lowers the AST to the IR.

pub mod prelude;
pub mod ptx;

use std::sync::Arc;

use source::{File, FileId, Sources};

pub struct Lowered {
    pub program: ir::Program,
    pub files: Vec<FileId>,
    pub problems: Vec<syntax::Problem>,
    pub allows: Vec<syntax::Allow>,
}

pub fn lower(_: &Sources, file: &Arc<File>, _: &syntax::Options, _: &syntax::Cache) -> Lowered {
    Lowered {
        program: ir::Program::default(),
        files: vec![file.id],
        problems: Vec::new(),
        allows: Vec::new(),
    }
}
