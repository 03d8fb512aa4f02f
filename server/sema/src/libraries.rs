//! Which headers belong to a template library: CuTe, CUTLASS or ThunderKittens.
//!
//! Such a library is read as any other code is. But its users did not write it and will not change it, so
//! its instructions lose their places, as those of the prelude have none. What is found in them then
//! belongs to the innermost line of the user's that led there: the `copy(...)` or the `gemm(...)`.

use std::path::Path;

use ir::{Function, FunctionKind, Space};
use rustc_hash::FxHashSet;
use source::{FileId, Sources, Span};

use crate::context::Sema;

/// Each lies in the top folder of its library.
const LANDMARKS: [&str; 3] = ["cute/config.hpp", "cutlass/cutlass.h", "kittens.cuh"];

/// Those of `files` that lie in a library. Who checks a file of a library, the first, is its author.
pub fn library_files(sources: &Sources, files: &[FileId]) -> FxHashSet<FileId> {
    let files: Vec<_> = files.iter().map(|&id| sources.file(id)).collect();
    let is_landmark = |path: &&Path| LANDMARKS.iter().any(|landmark| path.ends_with(landmark));
    let folders = files.iter().map(|file| &*file.path).filter(is_landmark).filter_map(Path::parent);
    let folders: Vec<_> = folders.filter(|folder| !files[0].path.starts_with(folder)).collect();
    let inside = files.iter().filter(|file| folders.iter().any(|folder| file.path.starts_with(folder)));
    inside.map(|file| file.id).collect()
}

/// The offsets stay, since they tell `opt` which loop a variable is declared in.
fn as_built_in(span: Span) -> Span {
    Span { file: FileId::BUILTIN, ..span }
}

impl Sema<'_> {
    pub fn is_in_library(&self, span: Span) -> bool {
        self.library_files.contains(&span.file)
    }

    pub fn forget_library_places(&mut self, function: &mut Function) {
        // A kernel has no caller whose place it could take.
        let is_entry = function.kind == FunctionKind::Kernel && self.is_in_library(function.span);
        if self.library_files.is_empty() || is_entry {
            return;
        }
        if self.is_in_library(function.span) {
            function.span = as_built_in(function.span);
        }
        let home = Some(function.extent.file).filter(|_| self.is_in_library(function.extent));
        for inst in function.insts.values_mut() {
            if Some(inst.span.file) == home || self.is_in_library(inst.span) {
                inst.span = as_built_in(inst.span);
            }
        }
        for &id in &function.variables {
            let variable = &mut self.program.variables[id];
            if variable.space == Space::Local && self.library_files.contains(&variable.span.file) {
                [variable.span, variable.declaration, variable.scope] =
                    [variable.span, variable.declaration, variable.scope].map(as_built_in);
            }
        }
    }
}
