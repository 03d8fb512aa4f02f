//! Tokens to syntax trees.
//!
//! The parser knows which names are types, templates and values. A grammar alone would take `(i) + (j) * N`
//! for a cast, and `dim3 b(X, Y);` for a function.

mod asm;
mod body;
mod class;
mod decl;
mod declarator;
mod expr;
mod extent;
mod lambda;
mod members;
mod path;
mod primary;
mod scope;
mod specifiers;
mod stmt;
mod template;
mod versions;

use std::ops::Range;
use std::sync::Arc;

use source::Span;

pub use body::Body;
pub use members::{ClassBody, Members, member_meanings};
pub use scope::{Globals, Site};
pub use versions::{Reader, Versions};

use crate::ast::{Decl, DeclKind, Expr, Ident, SyntaxError};
use crate::limits;
use crate::split::{Item, Meaning};
use crate::stream::Stream;
use crate::token::{Token, Word};
use decl::Place;
use scope::Scopes;

/// A tree, and the errors in it.
pub struct Parsed<T> {
    pub value: T,
    pub errors: Vec<SyntaxError>,
}

pub fn item(stream: &Arc<Stream>, item: &Item, globals: &dyn Globals) -> Parsed<Vec<Decl>> {
    let mut parser = Parser::new(stream, item.tokens.clone(), Some((globals, Site::of(item))));
    parser.directives = item.directives.clone();
    let value = match (&item.names[..], &item.meanings[..]) {
        (&[name], [Meaning::Namespace]) if stream.text(item.tokens.start) != "namespace" => {
            vec![plain(DeclKind::Namespace(name), name.span)]
        }
        _ => parser.declaration_in(item.tokens.clone(), Place::Namespace),
    };
    Parsed { value, errors: parser.errors }
}

/// The expression of an `#if`.
pub fn condition(stream: &Arc<Stream>) -> Option<Expr> {
    let all = 0..stream.tokens.len();
    Parser::new(stream, all.clone(), None).whole(all, Parser::expression).ok()
}

fn plain(kind: DeclKind, span: Span) -> Decl {
    Decl { kind, templates: Vec::new(), requires: None, is_instantiation: false, span }
}

/// Cheap to make, as most are thrown away with the reading that was tried.
#[derive(Clone, Copy)]
struct Failure {
    at: usize,
    cause: Cause,
}

#[derive(Clone, Copy)]
enum Cause {
    Token(&'static str),
    Expected(&'static str),
    Limit(&'static str, usize),
}

type Res<T> = Result<T, Failure>;

struct Parser<'a> {
    stream: &'a Arc<Stream>,
    at: usize,
    end: usize,
    scopes: Scopes<'a>,
    /// A `>` would close a list of template arguments.
    in_angles: bool,
    depth: usize,
    /// Operators that lie above or to the left of the current place in the tree.
    chain: usize,
    fuel: usize,
    /// Those of the stream's directives that belong to the function being read.
    directives: Range<usize>,
    errors: Vec<SyntaxError>,
}

impl<'a> Parser<'a> {
    fn new(stream: &'a Arc<Stream>, tokens: Range<usize>, globals: Option<(&'a dyn Globals, Site)>) -> Self {
        Parser {
            stream,
            at: tokens.start,
            end: tokens.end,
            scopes: Scopes::new(globals),
            in_angles: false,
            depth: 0,
            chain: 0,
            fuel: (tokens.len() + 256) * 4 + tokens.len().min(16 << 10) * limits::READINGS_PER_TOKEN,
            directives: 0..0,
            errors: Vec::new(),
        }
    }

    fn token(&self) -> Option<&'a Token> {
        self.stream.tokens.get(self.at).filter(|_| self.at < self.end)
    }

    /// Empty at the end.
    fn text(&self) -> &'static str {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> &'static str {
        if self.at + distance < self.end { self.stream.text(self.at + distance) } else { "" }
    }

    fn word(&self) -> Word {
        if self.at < self.end { self.stream.word(self.at) } else { Word::Other }
    }

    fn is_identifier(&self) -> bool {
        self.word() == Word::Identifier
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_there = self.text() == text;
        self.at += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, text: &'static str) -> Res<()> {
        if self.eat(text) { Ok(()) } else { Err(Failure { at: self.at, cause: Cause::Token(text) }) }
    }

    fn expected<T>(&self, what: &'static str) -> Res<T> {
        Err(Failure { at: self.at, cause: Cause::Expected(what) })
    }

    fn past_limit<T>(&self, what: &'static str, limit: usize) -> Res<T> {
        Err(Failure { at: self.at, cause: Cause::Limit(what, limit) })
    }

    fn identifier(&mut self) -> Res<Ident> {
        let Some(token) = self.token().filter(|token| token.is_identifier()) else {
            return self.expected("a name");
        };
        self.at += 1;
        Ok(token.ident())
    }

    /// Moves past a token, or past the whole group that it opens.
    fn skip(&mut self) {
        self.at = self.stream.after(self.at).min(self.end);
    }

    fn span_from(&self, start: usize) -> Span {
        self.stream.span(start..self.at)
    }

    /// Every recursion passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        if self.depth >= limits::NESTING {
            return self.past_limit("nesting", limits::NESTING);
        }
        self.burn(1)?;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn burn(&mut self, steps: usize) -> Res<()> {
        self.fuel = self.fuel.saturating_sub(steps);
        if self.fuel == 0 {
            self.past_limit("readings per token", limits::READINGS_PER_TOKEN)
        } else {
            Ok(())
        }
    }

    /// Every loop that makes the tree deeper passes through here.
    fn lengthen_chain(&mut self) -> Res<()> {
        self.chain += 1;
        match self.chain > limits::OPERATOR_CHAIN {
            true => self.past_limit("operator chain", limits::OPERATOR_CHAIN),
            false => Ok(()),
        }
    }

    /// Tries one reading. If it does not fit, nothing has been read; only a limit is an error.
    fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Res<T>) -> Res<Option<T>> {
        let (at, chain, errors) = (self.at, self.chain, self.errors.len());
        match parse(self) {
            Ok(value) => Ok(Some(value)),
            Err(failure @ Failure { cause: Cause::Limit(..), .. }) => Err(failure),
            Err(_) => {
                self.burn(self.at.saturating_sub(at))?;
                (self.at, self.chain) = (at, chain);
                self.errors.truncate(errors);
                Ok(None)
            }
        }
    }

    /// Reads exactly these tokens, and goes on after them even if that fails.
    fn whole<T>(&mut self, tokens: Range<usize>, parse: impl FnOnce(&mut Self) -> Res<T>) -> Res<T> {
        let outer = (self.end, self.in_angles, self.chain);
        (self.at, self.end, self.in_angles) = (tokens.start, tokens.end, false);
        let result = parse(self).and_then(|value| match self.at < self.end {
            true => self.expected("no more here"),
            false => Ok(value),
        });
        (self.end, self.in_angles, self.chain) = outer;
        self.at = tokens.end;
        result
    }

    /// Reads `open`, what `parse` reads, and `close`.
    fn bracketed<T>(
        &mut self,
        [open, close]: [&'static str; 2],
        parse: impl FnOnce(&mut Self) -> Res<T>,
    ) -> Res<T> {
        self.expect(open)?;
        let outer = std::mem::replace(&mut self.in_angles, open == "<");
        let result = self.nested(parse);
        self.in_angles = outer;
        let value = result?;
        self.expect(close)?;
        Ok(value)
    }

    /// A bracketed list with commas, which may end in one.
    fn list<T>(
        &mut self,
        brackets: [&'static str; 2],
        mut element: impl FnMut(&mut Self) -> Res<T>,
    ) -> Res<Vec<T>> {
        self.bracketed(brackets, |parser| {
            let (mut elements, base, mut longest) = (Vec::new(), parser.chain, parser.chain);
            while parser.text() != brackets[1] {
                if elements.len() == limits::LIST_ELEMENTS {
                    return parser.past_limit("list length", limits::LIST_ELEMENTS);
                }
                elements.push(element(parser)?);
                longest = longest.max(std::mem::replace(&mut parser.chain, base));
                if !parser.eat(",") {
                    break;
                }
            }
            parser.chain = longest;
            Ok(elements)
        })
    }

    /// Records a failure that will stay in the tree.
    fn error(&mut self, Failure { at, cause }: Failure) -> SyntaxError {
        let message = match cause {
            Cause::Token(text) => format!("expected `{text}`"),
            Cause::Expected(what) => format!("expected {what}"),
            Cause::Limit(what, limit) => limits::passed(what, limit),
        };
        // What is missing belongs after the last token, not before the next, which may be lines away.
        let is_on_new_line = self.stream.tokens.get(at).is_none_or(Token::starts_line);
        let at = if is_on_new_line && matches!(cause, Cause::Token(_)) { at.saturating_sub(1) } else { at };
        let error = SyntaxError {
            span: self.stream.span(at..at + 1),
            message,
            is_limit: matches!(cause, Cause::Limit(..)),
        };
        // A spent budget fails everything after it too.
        if !(error.is_limit && self.errors.last().is_some_and(|last| last.message == error.message)) {
            self.errors.push(error.clone());
        }
        error
    }
}

const PARENS: [&str; 2] = ["(", ")"];
const SQUARE: [&str; 2] = ["[", "]"];
const BRACES: [&str; 2] = ["{", "}"];
const ANGLES: [&str; 2] = ["<", ">"];
