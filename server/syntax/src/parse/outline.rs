//! A block as tree-sitter gets it: plain C++, without CUDA's words, pragmas and launches, and with a stand-in
//! for each initialiser, condition and argument list, as those are read from the tokens anyway.

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tree_sitter::{Node, Tree};

use crate::stream::Stream;
use crate::token::{UNROLL, Word};

thread_local! {
    static GRAMMAR: RefCell<Grammar> = RefCell::default();
}

/// Remembers its trees: an edit leaves most outlines as they were, and small functions share theirs.
#[derive(Default)]
struct Grammar {
    parser: tree_sitter::Parser,
    trees: FxHashMap<String, Tree>,
    bytes_kept: usize,
}

impl Grammar {
    /// Of text. A tree takes about a hundred times as much.
    const MOST_BYTES_KEPT: usize = 128 << 10;

    fn parse(&mut self, text: String) -> Option<Tree> {
        if let Some(tree) = self.trees.get(&text) {
            return Some(tree.clone());
        }
        if self.parser.language().is_none() {
            self.parser.set_language(&tree_sitter_cpp::LANGUAGE.into()).ok()?;
        }
        let tree = self.parser.parse(&text, None)?;
        self.bytes_kept += text.len();
        if self.bytes_kept > Self::MOST_BYTES_KEPT {
            self.trees.clear();
            self.bytes_kept = text.len();
        }
        self.trees.insert(text, tree.clone());
        Some(tree)
    }
}

/// How much of a simple statement is written out.
#[derive(Clone, Copy, PartialEq)]
enum Detail {
    /// As far as its initialiser, which lets the grammar tell a declaration from an expression.
    Head,
    /// Nothing, so that a statement that the grammar rejects can't take its neighbours with it.
    Masked,
}

pub struct Outline {
    pub tree: Tree,
    /// Where each piece of the text starts, and the tokens that it stands for.
    pieces: Vec<(usize, Range<usize>)>,
}

impl Outline {
    /// `tokens` includes the braces.
    pub fn new(stream: &Stream, tokens: Range<usize>) -> Option<Outline> {
        let with = |detail| {
            let (text, pieces) = write(stream, tokens.clone(), detail);
            Some(Outline { tree: GRAMMAR.with_borrow_mut(|grammar| grammar.parse(text))?, pieces })
        };
        with(Detail::Head)
            .filter(|outline| !outline.tree.root_node().has_error())
            .or_else(|| with(Detail::Masked))
    }

    pub fn tokens(&self, node: Node) -> Range<usize> {
        let piece = |byte: usize| {
            let index = self.pieces.partition_point(|(start, _)| *start <= byte).saturating_sub(1);
            self.pieces.get(index).map_or(0..0, |(_, tokens)| tokens.clone())
        };
        let start = piece(node.start_byte()).start;
        start..piece(node.end_byte().saturating_sub(1)).end.max(start)
    }
}

fn write(stream: &Stream, tokens: Range<usize>, detail: Detail) -> (String, Vec<(usize, Range<usize>)>) {
    let (mut text, mut pieces, mut at) = (String::new(), Vec::new(), tokens.start);
    while at < tokens.end {
        let start = text.len();
        let header_end = || {
            let open = at + 1 + usize::from(stream.text(at + 1) == "constexpr");
            if stream.text(open) == "(" { stream.after(open) } else { open }
        };
        let (piece, end) = match stream.text(at) {
            word @ ("{" | "}" | "else" | "do" | "try" | ";") => (word, at + 1),
            "if" => ("if(x)", header_end()),
            "while" => ("while(x)", header_end()),
            "switch" => ("switch(x)", header_end()),
            "for" => ("for(;;)", header_end()),
            "catch" => ("catch(...)", header_end()),
            "case" => ("case 0:", label_end(stream, at..tokens.end)),
            "default" => ("default:", at + 2),
            UNROLL => ("", header_end()),
            "[" if stream.text(at + 1) == "[" => ("", stream.after(at)),
            _ if stream.is_identifier(at) && stream.text(at + 1) == ":" => ("x:", at + 2),
            _ => {
                let end = statement_end(stream, at..tokens.end);
                if detail == Detail::Masked || !write_head(stream, at..end, &mut text) {
                    text.truncate(start);
                    text.push('0');
                }
                (";", end)
            }
        };
        if !piece.is_empty() {
            text.extend([piece, " "]);
            pieces.push((start, at..end.min(tokens.end)));
        }
        at = end;
    }
    (text, pieces)
}

/// False if the statement has no head that could be a declaration's.
fn write_head(stream: &Stream, tokens: Range<usize>, text: &mut String) -> bool {
    /// The grammar's time grows quickly with the ambiguity of a long head.
    const LONGEST: usize = 16;
    let start = text.len();
    for (count, at) in stream.top_level(tokens).enumerate() {
        let piece = match (stream.word(at), stream.text(at)) {
            _ if count == LONGEST => return false,
            (Word::Specifier, _) => continue,
            (Word::Identifier | Word::Type | Word::Qualifier, word) => word,
            (_, symbol @ ("::" | "*" | "&" | "&&" | "<" | ">" | ",")) => symbol,
            (_, "=" | "(" | "[" | "{" | ";") => break,
            _ => return false,
        };
        text.extend([piece, " "]);
    }
    text.len() > start
}

/// The index after the `:` of a `case`.
fn label_end(stream: &Stream, tokens: Range<usize>) -> usize {
    let (start, mut open_conditionals) = (tokens.start, 0);
    for at in stream.top_level(start + 1..tokens.end) {
        match stream.text(at) {
            "?" => open_conditionals += 1,
            ":" if open_conditionals == 0 => return at + 1,
            ":" => open_conditionals -= 1,
            ";" | "}" | "case" => return at,
            _ => {}
        }
    }
    start + 1
}

/// The index after the `;` of the simple statement that `tokens` starts with, or where that `;` is missing.
pub fn statement_end(stream: &Stream, tokens: Range<usize>) -> usize {
    let ends = |at: usize| match stream.text(at) {
        ";" => Some(at + 1),
        text => (text == "}" || stream.word(at) == Word::Statement).then_some(at),
    };
    stream.top_level(stream.after(tokens.start)..tokens.end).find_map(ends).unwrap_or(tokens.end)
}
