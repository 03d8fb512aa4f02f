//! `// cudalint:` comments.

use source::Span;

use super::Preprocessor;
use crate::lexer::tokenize;
use crate::token::{Kind, Token};
use crate::{Allow, ProblemKind};

const USAGE: &str =
    "expected `allow(..)`, `allow-file(..)`, `block(..)` or `instantiate(..)` after `cudalint:`";

impl Preprocessor<'_> {
    /// A comment holds one or more directives, which free text may follow.
    pub(super) fn comment(&mut self, comment: Token) {
        let mut rest = comment.text();
        while let Some((name, args, after)) = split_call(rest) {
            match name {
                "allow" => {
                    let covers = self.covered_by(comment);
                    self.allow(args, comment.span, covers);
                }
                "allow-file" => self.allow(args, comment.span, self.input.lexer.whole()),
                "block" | "instantiate" => {
                    let brackets = if name == "block" { ["(", ")"] } else { ["<", ">"] };
                    let args = self.expand_all(&tokenize(args, comment.span), comment.span);
                    let [open, close] = brackets.map(|text| Token::new(Kind::Punct, text, comment.span));
                    self.stream.add_directive([&[open], &args[..], &[close]].concat());
                }
                _ => break,
            }
            rest = after.trim_start_matches([',', ';', ' ']);
        }
        if rest.len() == comment.text().len() {
            self.report(ProblemKind::Syntax, comment.span, USAGE.into());
        }
    }

    fn allow(&mut self, list: &str, comment: Span, covers: Span) {
        let rules =
            list.split(',').map(str::trim).filter(|rule| !rule.is_empty()).map(String::from).collect();
        self.output.allows.push(Allow { rules, comment, covers });
    }

    /// The comment's line if code comes before it, else the next statement or function.
    fn covered_by(&mut self, comment: Token) -> Span {
        if !comment.starts_line() {
            let line = self.input.lexer.line_so_far().to(comment.span);
            self.spend(line.range().len() / 16, comment.span);
            return line;
        }
        let mut lexer = self.input.lexer.clone();
        let (mut covers, mut depth, mut has_ended) = (comment.span, 0, false);
        while let Some(token) = lexer.next_token().filter(|_| !self.is_stopped) {
            self.spend(1, comment.span);
            match token.text() {
                _ if token.kind == Kind::Comment => continue,
                "#" if token.starts_line() => {
                    while lexer.next_on_line().is_some() {}
                    continue;
                }
                text if has_ended && text != "else" => break,
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth == 0 => break,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            has_ended = depth == 0 && matches!(token.text(), ";" | "}");
            covers = covers.to(token.span);
        }
        covers
    }
}

/// Splits `name(args) rest`.
fn split_call(text: &str) -> Option<(&str, &str, &str)> {
    let (name, after) = text.split_once('(')?;
    let mut depth = 1;
    let close = after.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    Some((name.trim(), &after[..close], &after[close + 1..]))
}
