//! A file as it is written: with every branch of every `#if`, and with no macro expanded.
//!
//! The rest of this crate reads what one configuration compiles. An edit has to suit all of them, so its
//! questions come here. The lexer finds the directives and the words, and so misses none. tree-sitter says what
//! part each word plays, and where declarations and statements begin and end. It knows no macros and no types,
//! so each answer is one that is safe to get wrong: what it cannot read has no subscripts, and may be written to.
//!
//! All but the directives is worked out when it is first asked for.

mod definitions;
mod directives;
mod places;
mod plain;
mod roles;

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, OnceLock};

use source::File;
use tree_sitter::{Node, ParseOptions, ParseState, Tree};

pub use definitions::{Definition, DefinitionKind};
pub use directives::{Define, Directive};
pub use roles::{Launch, Role, Subscript};

use crate::ast::Ident;
use crate::lexer::Lexer;
use crate::token::{Kind, Token};

/// How often tree-sitter may report progress on one file, which it does every hundred steps.
const MOST_PROGRESS: usize = 50_000;

pub struct Written {
    pub file: Arc<File>,
    pub directives: Vec<Directive>,
    /// The text under each `#if`, `#elif` and `#else`, but not under an include guard.
    pub branches: Vec<Range<usize>>,
    pub defines: Vec<Define>,
    tokens: OnceLock<Vec<Token>>,
    tree: OnceLock<Option<Tree>>,
    definitions: OnceLock<Option<Vec<Definition>>>,
}

impl Written {
    pub fn new(file: Arc<File>) -> Written {
        let (directives, defines) = directives::read(&file);
        let branches = directives::branches(&file, &directives);
        let (tokens, tree, definitions) = Default::default();
        Written { file, directives, branches, defines, tokens, tree, definitions }
    }

    pub fn text(&self, range: Range<usize>) -> &str {
        self.file.text.get(range).unwrap_or("")
    }

    /// The identifiers that start in `range`, outside directives.
    pub fn names(&self, range: Range<usize>) -> impl Iterator<Item = Ident> {
        self.tokens_in(range).iter().filter(|token| token.is_identifier()).map(Token::ident)
    }

    /// The same for tokens of every kind.
    pub fn words(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Ident> {
        self.tokens_in(range).iter().map(Token::ident)
    }

    /// The tokens before and after the one at `at`, or nothing at either end of the file.
    pub fn neighbours(&self, at: usize) -> [&'static str; 2] {
        let words = [self.words(0..at).next_back(), self.words(at + 1..self.file.text.len()).next()];
        words.map(|word| word.map_or("", |word| word.name.as_str()))
    }

    /// Whether the word at `at` follows `.` or `->`.
    pub fn is_member(&self, at: usize) -> bool {
        matches!(self.neighbours(at), ["." | "->", _])
    }

    /// Whether some builds have the text at `anchor` and not that at `at`. None stands for another file.
    pub fn is_conditional(&self, at: usize, anchor: Option<usize>) -> bool {
        let parts =
            |branch: &Range<usize>| branch.contains(&at) && anchor.is_none_or(|it| !branch.contains(&it));
        self.branches.iter().any(parts)
    }

    fn tokens_in(&self, range: Range<usize>) -> &[Token] {
        let tokens = self.tokens.get_or_init(|| {
            let (mut lexer, mut tokens) = (Lexer::new(self.file.clone(), None), Vec::new());
            while let Some(token) = lexer.next_token() {
                if token.text() == "#" && token.starts_line() {
                    while lexer.next_on_line().is_some() {}
                } else if token.kind != Kind::Comment {
                    tokens.push(token);
                }
            }
            tokens
        });
        let index = |at: usize| tokens.partition_point(|token| (token.span.start as usize) < at);
        tokens.get(index(range.start)..index(range.end)).unwrap_or_default()
    }

    /// None if it takes too much work.
    fn tree(&self) -> Option<&Tree> {
        let parse = || {
            let text = plain::rewrite(self);
            let mut parser = tree_sitter::Parser::new();
            parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).ok()?;
            let mut reports = 0;
            let mut count = |_: &ParseState| {
                reports += 1;
                if reports > MOST_PROGRESS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            };
            let options = ParseOptions::new().progress_callback(&mut count);
            parser.parse_with_options(&mut |at, _| text.get(at..).unwrap_or_default(), None, Some(options))
        };
        self.tree.get_or_init(parse).as_ref()
    }

    /// The nodes that hold the byte at `at`, the innermost first.
    fn nodes_at(&self, at: usize) -> Vec<Node<'_>> {
        let Some(root) = self.tree().map(Tree::root_node) else { return Vec::new() };
        let Some(leaf) = root.descendant_for_byte_range(at, at + 1) else { return Vec::new() };
        let inwards = |node: &Node<'_>| *node != leaf;
        let step = std::iter::successors(Some(root), |node| {
            Some(*node).filter(inwards).and_then(|node| node.child_with_descendant(leaf))
        });
        let mut nodes: Vec<Node> = step.collect();
        nodes.reverse();
        nodes
    }
}
