//! The part that one mention of a name plays in the code around it.

use std::ops::Range;

use tree_sitter::Node;

use super::Written;
use super::plain::group_length;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Only its value, or that of an element or a field, is taken.
    Read,
    /// It stands under `sizeof`.
    Measured,
    /// It may be declared, written or lent here.
    Other,
}

pub struct Subscript {
    /// Without the brackets, and without the blanks and comments just inside them.
    pub index: Range<usize>,
    /// The offset after its `]`.
    pub end: usize,
}

/// `kernel<template arguments><<<grid, block, shared bytes>>>`
pub struct Launch {
    pub kernel: Range<usize>,
    /// The grid, the block and so on.
    pub configuration: Vec<Range<usize>>,
}

fn is_field(parent: Node, field: &str, child: Node) -> bool {
    parent.child_by_field_name(field) == Some(child)
}

pub(super) fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|part| part.kind() != "comment").collect()
}

impl Written {
    /// Those that follow the name at `at`, in a declaration or in an expression.
    pub fn subscripts(&self, at: usize) -> Vec<Subscript> {
        let subscript = |node: Node| {
            let index = match node.kind() {
                "array_declarator" => node.child_by_field_name("size")?,
                "subscript_expression" => match parts(node.child_by_field_name("indices")?)[..] {
                    [only] => only,
                    _ => return None,
                },
                _ => return None,
            };
            let is_sound = node.start_byte() == at && !node.has_error();
            is_sound.then(|| Subscript { index: index.byte_range(), end: node.end_byte() })
        };
        self.nodes_at(at).into_iter().skip(1).map_while(subscript).collect()
    }

    pub fn role(&self, at: usize) -> Role {
        for pair in self.nodes_at(at).windows(2) {
            let (inner, outer) = (pair[0], pair[1]);
            return match outer.kind() {
                "parenthesized_expression" | "subscript_expression" | "field_expression" => continue,
                "sizeof_expression" => Role::Measured,
                "binary_expression" | "unary_expression" | "subscript_argument_list" | "condition_clause" => {
                    Role::Read
                }
                "assignment_expression" if is_field(outer, "right", inner) => Role::Read,
                "argument_list" if self.callee_around(inner.start_byte()) == Some("printf") => Role::Read,
                "argument_list" if self.is_of_launch(outer) => Role::Read,
                _ => Role::Other,
            };
        }
        Role::Other
    }

    /// Whether a list is a launch's configuration or its arguments, which are all copied.
    fn is_of_launch(&self, list: Node) -> bool {
        let earlier = list.prev_named_sibling().and_then(|call| call.child_by_field_name("arguments"));
        let mut lists = earlier.filter(|it| it.kind() == "argument_list").into_iter().chain([list]);
        lists.any(|it| self.text(it.byte_range()).starts_with('<'))
    }

    /// The name of the innermost function that the word at `at` is an argument of.
    pub fn callee_around(&self, at: usize) -> Option<&str> {
        let arguments = self.nodes_at(at).into_iter().find(|node| node.kind() == "argument_list")?;
        Some(self.text(arguments.parent()?.child_by_field_name("function")?.byte_range()))
    }

    /// The functions that the word at `at` is passed through, and the types that it is cast to.
    pub fn wrappers(&self, at: usize) -> Vec<Range<usize>> {
        let wrapper = |node: Node| match node.kind() {
            "call_expression" => Some(node.child_by_field_name("function")?.byte_range()),
            "cast_expression" => Some(node.child_by_field_name("type")?.byte_range()),
            _ => None,
        };
        self.nodes_at(at).into_iter().filter_map(wrapper).collect()
    }

    /// The word at `at`, and the parentheses after it if there are any.
    pub fn with_arguments(&self, at: usize) -> Range<usize> {
        let tokens = self.tokens_in(at..self.file.text.len());
        let has_arguments = tokens.get(1).is_some_and(|open| open.text() == "(");
        let last = if has_arguments { group_length(&tokens[1..]) } else { 0 };
        at..tokens.get(last).map_or(at, |last| last.span.range().end)
    }

    /// The word at `at` with its template arguments and its arguments, or with the declarator that they end.
    pub fn whole_use(&self, at: usize) -> Range<usize> {
        let is_part = |node: &Node| {
            matches!(
                node.kind(),
                "template_function" | "template_type" | "qualified_identifier" | "call_expression"
            )
        };
        let outermost = self.nodes_at(at).into_iter().skip(1).take_while(is_part).last();
        outermost.map_or(self.with_arguments(at), |node| node.byte_range())
    }

    /// The launch of the kernel that is named at `at`.
    pub fn launch(&self, at: usize) -> Option<Launch> {
        let call = self.nodes_at(at).into_iter().find(|node| node.kind() == "call_expression")?;
        let (kernel, arguments) =
            (call.child_by_field_name("function")?, call.child_by_field_name("arguments")?);
        let is_launch = self.text(arguments.byte_range()).starts_with('<') && !call.has_error();
        (is_launch && kernel.byte_range().contains(&at)).then(|| Launch {
            kernel: kernel.byte_range(),
            configuration: parts(arguments).iter().map(Node::byte_range).collect(),
        })
    }

    /// Whether a kernel of this name is declared with `ending` after its parameters: `;`, or the `{` of a body.
    pub fn declares(&self, kernel: &str, ending: &str) -> bool {
        let mentions = self.names(0..self.file.text.len()).filter(|word| word.name == kernel);
        mentions.map(|word| word.span.range().start).any(|at| {
            let follows_type =
                self.words(0..at).next_back().is_some_and(|it| matches!(it.name.as_str(), "void" | ")"));
            let next = || self.words(self.with_arguments(at).end..self.file.text.len()).next();
            follows_type && next().is_some_and(|word| word.name == ending)
        })
    }

    /// Whether the word at `at` is in an expression of a function's body, and so declares nothing.
    pub fn is_in_expression(&self, at: usize) -> bool {
        let nodes = self.nodes_at(at);
        let is_name = |node: &&Node| matches!(node.kind(), "template_function" | "qualified_identifier");
        let is_declarator = |node: &Node| node.kind() == "function_declarator" || node.is_error();
        nodes.iter().any(|node| node.kind() == "compound_statement")
            && !nodes.iter().skip(1).find(|node| !is_name(node)).is_some_and(is_declarator)
    }
}
