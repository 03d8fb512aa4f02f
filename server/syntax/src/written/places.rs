//! Where declarations, statements and their comments begin and end.

use std::ops::Range;

use tree_sitter::Node;

use super::Written;
use super::roles::parts;

fn is_loop(node: &Node) -> bool {
    matches!(node.kind(), "for_statement" | "for_range_loop" | "while_statement" | "do_statement")
}

impl Written {
    /// The loop whose `for` or `while` is at `keyword`. None among a macro's arguments, where no directive can go.
    fn loop_at(&self, keyword: usize) -> Option<Node<'_>> {
        let nodes = self.nodes_at(keyword);
        let mut around = nodes.iter().skip(2).take_while(|node| node.kind() != "function_definition");
        let is_argument = around.any(|node| node.kind() == "argument_list" || node.is_error());
        nodes.get(1).copied().filter(|node| is_loop(node) && !is_argument)
    }

    pub fn loop_start(&self, keyword: usize) -> Option<usize> {
        Some(self.loop_at(keyword)?.start_byte())
    }

    /// What is between the braces of a loop's body.
    pub fn loop_body(&self, keyword: usize) -> Option<Range<usize>> {
        let body = self.loop_at(keyword)?.child_by_field_name("body")?;
        (body.kind() == "compound_statement").then(|| body.start_byte() + 1..body.end_byte() - 1)
    }

    /// The conditions that decide whether the word at `at` runs, the innermost first. Text that could not be read
    /// counts as one. None if the file is too much work.
    pub fn conditions_around(&self, at: usize) -> Option<Vec<Range<usize>>> {
        let condition = |node: Node| {
            let operator = node.child_by_field_name("operator").map(|it| it.kind());
            let test = match operator {
                _ if node.is_error() => Some(node),
                Some("&&" | "||") => node.child_by_field_name("left"),
                _ => node.child_by_field_name("condition"),
            };
            test.map(|test| test.byte_range())
        };
        self.tree().map(|_| self.nodes_at(at).into_iter().filter_map(condition).collect())
    }

    /// Where the text ends that can run before the word at `at`: with the outermost loop around it, or else there.
    pub fn end_of_earlier(&self, at: usize) -> usize {
        self.nodes_at(at).into_iter().rfind(is_loop).map_or(at, |outermost| outermost.end_byte())
    }

    /// Where the outermost statement starts that holds `at`, in the innermost braces or after a label there.
    pub fn statement_start(&self, at: usize) -> Option<usize> {
        let nodes = self.nodes_at(at);
        let is_listed = |pair: &&[Node]| matches!(pair[1].kind(), "compound_statement" | "case_statement");
        let statement = nodes.windows(2).find(is_listed)?[0];
        let previous = statement.prev_sibling().map_or(0, |previous| previous.end_byte());
        // CUDA's own words are blanks in the tree, and may come first.
        Some(self.words(previous..at + 1).next()?.span.range().start)
    }

    /// Where a specifier can go in the statement that declares the variable at `name`, if it declares no other.
    pub fn specifier_place(&self, name: usize) -> Option<usize> {
        let nodes = self.nodes_at(name);
        let pair = nodes.windows(2).find(|pair| pair[0].kind() == "declaration")?;
        let declarators = pair[0].children_by_field_name("declarator", &mut pair[0].walk()).count();
        let first = parts(pair[0]).into_iter().find(|part| part.kind() != "attribute_declaration")?;
        let is_statement = matches!(pair[1].kind(), "compound_statement" | "case_statement");
        (declarators == 1 && is_statement).then(|| first.start_byte())
    }

    /// What follows the `=` in the declaration of the variable at `name`.
    pub fn initialiser(&self, name: usize) -> Option<Range<usize>> {
        let declarator =
            *self.nodes_at(name).get(1).filter(|it| it.kind() == "init_declarator" && !it.has_error())?;
        declarator
            .child_by_field_name("value")
            .filter(|_| self.neighbours(name)[1] == "=")
            .map(|it| it.byte_range())
    }

    /// Where the function or class at namespace scope starts that holds `at`, with the comments right above it.
    pub fn item_start(&self, at: usize) -> Option<usize> {
        let nodes = self.nodes_at(at);
        let is_listed = |pair: &&[Node]| matches!(pair[1].kind(), "translation_unit" | "declaration_list");
        let item = nodes.windows(2).find(is_listed)?[0];
        let is_whole = matches!(
            item.kind(),
            "function_definition" | "template_declaration" | "linkage_specification" | "struct_specifier"
        );
        let before = || std::iter::successors(item.prev_sibling(), Node::prev_sibling);
        let previous = before().find(|node| node.kind() != "comment");
        if !is_whole || previous.is_some_and(|previous| previous.is_error()) {
            return None;
        }
        let first = self.words(previous.map_or(0, |previous| previous.end_byte())..at + 1).next()?;
        let mut start = first.span.range().start;
        for comment in before().take_while(|node| node.kind() == "comment") {
            let gap = self.text(comment.end_byte()..start);
            let has_own_line = self.text(0..comment.start_byte()).rsplit('\n').next()?.trim().is_empty();
            if !gap.trim().is_empty() || gap.matches('\n').count() > 1 || !has_own_line {
                break;
            }
            start = start.min(comment.start_byte());
        }
        Some(start)
    }

    /// What stands before the name at `at` since the last `;` or brace. A declaration's own tokens may start later:
    /// a macro before them can be empty in one build and a specifier in another.
    pub fn before_name(&self, at: usize) -> Range<usize> {
        let previous = self.words(0..at).rfind(|word| matches!(word.name.as_str(), ";" | "{" | "}"));
        previous.map_or(0, |word| word.span.range().end)..at
    }

    /// The directives between the word at `at` and the one before it.
    pub fn directives_before(&self, at: usize) -> &[super::Directive] {
        let previous = self.words(0..at).next_back().map_or(0, |word| word.span.range().end);
        self.directives_in(previous..at)
    }

    pub fn directives_in(&self, range: Range<usize>) -> &[super::Directive] {
        let index = |at: usize| self.directives.partition_point(|directive| directive.extent.start < at);
        self.directives.get(index(range.start)..index(range.end)).unwrap_or_default()
    }
}
