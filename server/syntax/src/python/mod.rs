//! CUDA source in Python strings, as PyTorch's `load_inline`, CuPy and PyCUDA take it.
//!
//! A hole whose value is not known becomes the name `$hole`. Nothing declares that, so all that depends on it
//! is unknown.

mod foreign;
mod text;

use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};
use source::{File, Gap, Skipped, Span};
use tree_sitter::{Node, Query, QueryCursor, StreamingIterator};

use crate::Name;
use crate::lexer::Lexer;
use crate::preprocess::Preprocessor;
use crate::split::{Chunk, Meaning};
pub use foreign::has_python_kernels;
use text::{Holes, Text};

const KEYWORD: &str = "__global__";

static QUERY: LazyLock<Option<Query>> = LazyLock::new(|| {
    Query::new(&tree_sitter_python::LANGUAGE.into(), include_str!("../../queries/cuda-in-python.scm")).ok()
});

/// Strings without kernels are taken as headers of those after them. Strings with kernels are compiled apart
/// from each other, so their macros are forgotten, and one that repeats a name gets a namespace of its own.
pub fn read(preprocessor: &mut Preprocessor, file: &File) {
    /// More versions of one header than this replace each other.
    const DEEPEST: usize = 32;
    let (mut defined, mut shared) = (FxHashSet::default(), Arc::<[Name]>::default());
    let Some(tree) = parse(&file.text) else { return };
    foreign::gaps(file, tree.root_node()).into_iter().for_each(|gap| preprocessor.add_gap(gap));
    let (whole, others): (Vec<_>, Vec<_>) =
        strings(tree.root_node(), &file.text).into_iter().partition(|text| is_cuda(&text.text));
    for text in &others {
        if let Some(head) = head_without_body(&text.text) {
            let span = Span::new(file.id, text.origins[head], text.origins[head + KEYWORD.len()]);
            preprocessor.add_gap(Gap::in_file(span, Skipped::StringInPieces));
        }
    }
    for (index, text) in whole.into_iter().enumerate() {
        let has_kernel = text.text.contains(KEYWORD);
        let copy = Arc::new(File::new(file.id, file.path.clone(), text.text));
        let lexer = Lexer::new(copy, Some(text.origins.into()));
        if has_kernel {
            preprocessor.run_apart(lexer)
        } else {
            preprocessor.run(lexer)
        }
        let mut chunk = Chunk::new(preprocessor.take_stream(), shared.clone());
        let declared = chunk.items.iter().flat_map(|item| item.names.iter().zip(&item.meanings));
        let names: Vec<Name> = declared
            .filter(|(_, meaning)| **meaning > Meaning::Namespace)
            .map(|(name, _)| name.name)
            .collect();
        if names.iter().any(|name| defined.contains(name)) {
            let own: Arc<[Name]> =
                shared.iter().take(DEEPEST).copied().chain([Name::new(&format!("${index}"))]).collect();
            chunk = Chunk::new(chunk.stream, own.clone());
            shared = if has_kernel { shared } else { own };
        }
        defined.extend(names);
        preprocessor.add_chunk(chunk);
    }
}

/// What the query found.
#[derive(Default)]
struct Found<'a> {
    texts: Vec<Node<'a>>,
    /// By node id, as are `holes`.
    prose: FxHashSet<usize>,
    holes: FxHashMap<usize, Holes>,
    constants: FxHashMap<&'a str, &'a str>,
}

/// None for the many Python files that have nothing to do with kernels.
fn parse(source: &str) -> Option<tree_sitter::Tree> {
    if !source.contains(KEYWORD) && !source.contains("__device__") && !has_python_kernels(source) {
        return None;
    }
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).ok()?;
    parser.parse(source, None)
}

fn strings(root: Node, source: &str) -> Vec<Text> {
    let Some(query) = QUERY.as_ref() else { return Vec::new() };
    let found = search(query, root, source);
    let mut taken = found.prose.clone();
    found.texts.iter().map(|&node| join(node, source, &found, &mut taken)).collect()
}

/// Where a kernel starts whose body the program adds from another string.
fn head_without_body(text: &str) -> Option<usize> {
    let at = text.find(KEYWORD)?;
    let rest = &text[at + KEYWORD.len()..];
    (rest.contains("void") && !rest.contains([';', '\\'])).then_some(at)
}

fn search<'a>(query: &Query, root: Node<'a>, source: &'a str) -> Found<'a> {
    let (mut found, mut bindings) = (Found::default(), FxHashMap::<&str, usize>::default());
    let mut cursor = QueryCursor::new();
    cursor.set_max_start_depth(Some(crate::limits::NESTING as u32));
    let mut matches = cursor.matches(query, root, source.as_bytes());
    while let Some(matched) = matches.next() {
        let mut constant = "";
        for capture in matched.captures() {
            let (node, text) = (capture.node, source.get(capture.node.byte_range()).unwrap_or(""));
            match query.capture_names()[capture.index as usize] {
                "text" => found.texts.push(node),
                "prose" => drop(found.prose.insert(node.id())),
                "percent" => drop(found.holes.insert(node.id(), Holes::Percent)),
                "format" => drop(found.holes.insert(node.id(), Holes::Braces)),
                "constant" => constant = text,
                "value" => drop(found.constants.insert(constant, text)),
                "bound" => *bindings.entry(text).or_default() += 1,
                _ => {}
            }
        }
    }
    found.constants.retain(|name, _| bindings.get(name) == Some(&1));
    found.texts.sort_by_key(|node| (node.start_byte(), std::cmp::Reverse(node.end_byte())));
    found
}

/// The value of `root`, less the parts that are already `taken`.
fn join(root: Node, source: &str, found: &Found, taken: &mut FxHashSet<usize>) -> Text {
    let (mut text, mut pending, mut hole) = (Text::default(), vec![root], None);
    while let Some(node) = pending.pop() {
        let is_sum = node.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "+");
        match node.kind() {
            "comment" => {}
            _ if taken.contains(&node.id()) => {}
            "string" => {
                // What is added before the first string or after the last is mostly a header.
                if let Some(operand) = hole.take().filter(|_| !text.text.is_empty()) {
                    text.push_value(operand, source, &found.constants);
                }
                text.push_literal(node, source, &found.constants);
                taken.insert(node.id());
            }
            kind if is_sum || matches!(kind, "concatenated_string" | "parenthesized_expression") => {
                pending.extend(node.named_children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
                taken.insert(node.id());
            }
            _ => hole = Some(node),
        }
    }
    let holes = found.holes.get(&root.id()).copied().unwrap_or_else(|| Holes::guess(&text.text));
    text.with_holes_named(holes)
}

fn is_cuda(text: &str) -> bool {
    let defines_function = (text.contains("__global__") || text.contains("__device__")) && text.contains('{');
    let is_declaration = |line: &str| {
        line.starts_with("#define ")
            || (line.ends_with(';')
                && ["typedef ", "constexpr ", "__constant__ "].iter().any(|word| line.starts_with(word)))
    };
    defines_function || text.lines().map(str::trim).any(is_declaration)
}
