//! Kernels in Python that are not CUDA C++. They are not read, so they must be named.

use std::sync::LazyLock;

use source::{File, Gap, Skipped, Span};
use tree_sitter::{Node, Query, QueryCursor, StreamingIterator};

/// How a decorator or a constructor ends, and whose it is.
const MAKERS: &[(&str, &str)] = &[
    ("triton.jit", "Triton"),
    ("gluon.jit", "Triton"),
    ("cuda.jit", "Numba"),
    ("cute.kernel", "the CuTe DSL"),
    ("wp.kernel", "Warp"),
    ("warp.kernel", "Warp"),
    ("ti.kernel", "Taichi"),
    ("T.prim_func", "TileLang or TVM"),
    ("jit.rawkernel", "CuPy"),
    ("ElementwiseKernel", "CuPy or PyCUDA"),
    ("ReductionKernel", "CuPy or PyCUDA"),
];

/// After these, a bare `@jit` makes a kernel.
const IMPORTS: &[(&str, &str)] = &[("from triton import", "Triton"), ("from numba.cuda import", "Numba")];

static QUERY: LazyLock<Option<Query>> = LazyLock::new(|| {
    Query::new(&tree_sitter_python::LANGUAGE.into(), include_str!("../../queries/kernels-in-python.scm")).ok()
});

/// A quick test, which a comment can pass too.
pub fn has_python_kernels(source: &str) -> bool {
    MAKERS.iter().any(|(ending, _)| source.contains(ending)) || bare_maker(source).is_some()
}

fn bare_maker(source: &str) -> Option<&'static str> {
    IMPORTS.iter().find(|(import, _)| source.contains(import) && source.contains("@jit")).map(|entry| entry.1)
}

/// One for each library, at the first of its kernels.
pub fn gaps(file: &File, root: Node) -> Vec<Gap> {
    let Some(query) = QUERY.as_ref().filter(|_| has_python_kernels(&file.text)) else { return Vec::new() };
    let (mut cursor, bare) = (QueryCursor::new(), bare_maker(&file.text));
    cursor.set_max_start_depth(Some(crate::limits::NESTING as u32));
    let mut matches = cursor.matches(query, root, file.text.as_bytes());
    let mut found: Vec<(&'static str, Span, usize)> = Vec::new();
    while let Some(node) = matches.next().and_then(|matched| Some(matched.captures().first()?.node)) {
        let span = Span::new(file.id, node.start_byte() as u32, node.end_byte() as u32);
        let callee = file.slice(span);
        let is_it =
            |ending| callee.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        let named = MAKERS.iter().find(|(ending, _)| is_it(*ending)).map(|entry| entry.1);
        let Some(library) = named.or(bare.filter(|_| callee == "jit")) else { continue };
        match found.iter_mut().find(|entry| entry.0 == library) {
            Some(entry) => entry.2 += 1,
            None => found.push((library, span, 1)),
        }
    }
    found
        .into_iter()
        .map(|(library, span, count)| Gap::in_file(span, Skipped::PythonKernels { library, count }))
        .collect()
}
