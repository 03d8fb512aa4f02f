//! The places that give each name its meaning or its value, from `queries/definitions.scm`.

use std::ops::Range;
use std::sync::LazyLock;

use tree_sitter::{Node, Query, QueryCursor, StreamingIterator};

use super::Written;
use crate::Name;

/// Compiling it takes longer than checking a small file does, so nothing asks for it lightly.
static QUERY: LazyLock<Option<Query>> = LazyLock::new(|| {
    Query::new(&tree_sitter_cpp::LANGUAGE.into(), include_str!("../../queries/definitions.scm")).ok()
});

pub struct Definition {
    pub name: Name,
    pub kind: DefinitionKind,
    /// All that it depends on.
    pub extent: Range<usize>,
    /// The function or template outside which the name means something else.
    pub scope: Option<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DefinitionKind {
    Declaration,
    Assignment,
    /// With the name of its function or class.
    Parameter(Name),
}

impl Written {
    /// None if the file is too much work.
    pub fn definitions(&self) -> Option<&[Definition]> {
        let find = || {
            let (query, root) = (QUERY.as_ref()?, self.tree()?.root_node());
            let (mut cursor, mut found) = (QueryCursor::new(), Vec::new());
            let mut matches = cursor.matches(query, root, self.file.text.as_bytes());
            while let Some(matched) = matches.next() {
                let node =
                    |capture| matched.nodes_for_capture_index(query.capture_index_for_name(capture)?).next();
                let whole = ["definition", "assignment", "parameter"]
                    .into_iter()
                    .find_map(|it| Some((it, node(it)?)));
                found.extend(
                    whole.zip(node("name")).and_then(|((kind, whole), name)| self.define(kind, whole, name)),
                );
            }
            Some(found)
        };
        self.definitions.get_or_init(find).as_deref()
    }

    /// Whether the name at `at` means a variable or a parameter of the function around it.
    pub fn is_local(&self, name: Name, at: usize) -> bool {
        let mut declarations =
            self.definitions().into_iter().flatten().filter(|it| it.kind != DefinitionKind::Assignment);
        declarations.any(|it| it.name == name && it.scope.as_ref().is_some_and(|scope| scope.contains(&at)))
    }

    fn define(&self, kind: &str, whole: Node, name: Node) -> Option<Definition> {
        let around = self.nodes_at(whole.start_byte());
        let mut around = around.iter().filter(|node| node.end_byte() >= whole.end_byte() && **node != whole);
        let (kind, scope) = if kind == "parameter" {
            let has_parameters = |node: &&Node| {
                matches!(node.kind(), "function_definition" | "template_declaration" | "declaration")
            };
            let owner = *around.find(has_parameters)?;
            (DefinitionKind::Parameter(self.name_in(owner)?), Some(owner))
        } else {
            let function = around.rfind(|node| node.kind() == "function_definition").copied();
            (
                if kind == "assignment" { DefinitionKind::Assignment } else { DefinitionKind::Declaration },
                function,
            )
        };
        let (extent, scope) = (whole.byte_range(), scope.map(|scope| scope.byte_range()));
        Some(Definition { name: self.name_in(name)?, kind, extent, scope })
    }

    /// The name that a declarator declares, or the variable that an assignment writes a part of.
    fn name_in(&self, mut node: Node) -> Option<Name> {
        while !node.kind().ends_with("identifier") || node.named_child_count() > 0 {
            let inner =
                ["declarator", "name", "argument"].into_iter().find_map(|it| node.child_by_field_name(it));
            node = inner.or_else(|| super::roles::parts(node).pop())?;
        }
        Some(Name::new(self.text(node.byte_range())))
    }
}
