//! The directives of a file. tree-sitter leaves a macro's body unread, and is lost where an `#if` cuts through
//! a statement, so these come from the lexer.

use std::ops::Range;
use std::sync::Arc;

use source::File;

use crate::Name;
use crate::ast::Ident;
use crate::lexer::Lexer;
use crate::token::{Kind, Spacing, Token};

pub struct Directive {
    /// From the `#` to the end of its last token.
    pub extent: Range<usize>,
    /// Its tokens after the `#`.
    pub words: Vec<Ident>,
}

pub struct Define {
    pub name: Ident,
    pub takes_arguments: bool,
    /// Its tokens, without those that name a parameter or a member.
    pub body: Vec<Name>,
}

impl Directive {
    /// Empty past the end.
    pub fn word(&self, index: usize) -> &'static str {
        self.words.get(index).map_or("", |word| word.name.as_str())
    }
}

pub fn read(file: &Arc<File>) -> (Vec<Directive>, Vec<Define>) {
    let (mut lexer, mut directives, mut defines) = (Lexer::new(file.clone(), None), Vec::new(), Vec::new());
    while lexer.skip_to_directive() {
        let after_hash = lexer.line_so_far().range().end;
        let line = std::iter::from_fn(|| lexer.next_on_line()).filter(|token| token.kind != Kind::Comment);
        let tokens: Vec<Token> = line.collect();
        if let [keyword, name, rest @ ..] = &tokens[..]
            && keyword.text() == "define"
        {
            defines.push(define(name, rest));
        }
        let extent = after_hash - 1..tokens.last().map_or(after_hash, |last| last.span.range().end);
        directives.push(Directive { extent, words: tokens.iter().map(Token::ident).collect() });
    }
    (directives, defines)
}

fn define(name: &Token, rest: &[Token]) -> Define {
    let takes_arguments =
        rest.first().is_some_and(|open| open.text() == "(" && open.spacing == Spacing::Joined);
    let close = rest.iter().position(|token| token.text() == ")").filter(|_| takes_arguments);
    let (parameters, body) = rest.split_at(close.map_or(0, |close| close + 1));
    let is_parameter =
        |token: &Token| token.is_identifier() && parameters.iter().any(|it| it.name == token.name);
    let is_member = |at: usize| at > 0 && matches!(body[at - 1].text(), "." | "->");
    let kept = body.iter().enumerate().filter(|&(at, token)| !is_parameter(token) && !is_member(at));
    let body = kept.map(|(_, token)| token.name).collect();
    Define { name: name.ident(), takes_arguments, body }
}

pub fn branches(file: &File, directives: &[Directive]) -> Vec<Range<usize>> {
    let (mut branches, mut open) = (Vec::new(), Vec::new());
    for (index, directive) in directives.iter().enumerate() {
        let keyword = directive.word(0);
        let goes_on = keyword.starts_with("elif") || keyword == "else";
        if (goes_on || keyword == "endif")
            && let Some(first) = open.pop()
            && (goes_on || !is_guard(&directives[first..=index]))
        {
            branches.push(directives[first].extent.end..directive.extent.start);
        }
        open.extend((goes_on || keyword.starts_with("if")).then_some(index));
    }
    branches.extend(open.into_iter().map(|first| directives[first].extent.end..file.text.len()));
    branches
}

/// `#ifndef X`, `#define X`, and so on up to the `#endif`. With `#define X 32` it is a default instead.
fn is_guard(directives: &[Directive]) -> bool {
    let [test, define, ..] = directives else { return false };
    let words: Vec<&str> = test.words.iter().map(|word| word.name.as_str()).collect();
    let (["ifndef", name] | ["if", "!", "defined", name] | ["if", "!", "defined", "(", name, ")"]) =
        words[..]
    else {
        return false;
    };
    let is_mark = define.words.len() == 2 || define.word(2) == "1" && name.contains("_H");
    (define.word(0), define.word(1)) == ("define", name) && is_mark
}
