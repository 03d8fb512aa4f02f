//! Finds macro uses and their arguments. An expansion is pushed back and read again, followed by a marker
//! that lets its macro be used once more.

use std::sync::Arc;

use source::{Gap, Skipped, Span};

use super::Preprocessor;
use super::macros::Macro;
use crate::lexer::tokenize;
use crate::token::{Kind, Token};
use crate::{ProblemKind, limits, literal};

/// What becomes of a long lambda that a macro's body names more than once. Macros that dispatch on types
/// and sizes do that, and nested they multiply it past the limit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    Written,
    /// The outermost use has just passed the limit.
    TooMany,
    /// For the rest of the outermost use, only the first copy is kept.
    LeftOut,
}

impl Preprocessor<'_> {
    /// `None` at the end of the file or at a barrier.
    pub(super) fn next_expanded(&mut self) -> Option<Token> {
        loop {
            let is_outermost = self.macro_depth == 0 && self.pending.is_empty();
            let token = self.next_unexpanded()?;
            if token.kind != Kind::Word || token.is_painted {
                return Some(token);
            }
            if is_outermost {
                self.outermost_use = (token.span, self.tokens_spent);
                self.repeats = Repeats::Written;
            }
            let was_used = match self.macros.get(token.name).cloned() {
                Some(definition) => self.use_macro(token, &definition),
                None => is_builtin(token.text()) && self.use_builtin(token),
            };
            if !was_used {
                return Some(token);
            }
        }
    }

    /// Obeys the directives on its way.
    pub(super) fn next_unexpanded(&mut self) -> Option<Token> {
        while !self.is_stopped {
            match self.pending.pop() {
                Some(token) if token.kind == Kind::MacroEnd => self.macros.set_expanding(token.name, false),
                Some(token) if token.kind == Kind::Barrier => {
                    self.pending.push(token);
                    return None;
                }
                Some(token) if token.kind == Kind::Punct && self.is_at_pragma(token) => {
                    self.expanded_pragma(token.span)
                }
                Some(mut token) => {
                    token.is_painted |= self.macros.is_expanding(token.name);
                    return Some(token);
                }
                None => {
                    let token = self.input.lexer.next_token()?;
                    self.spend(1, token.span);
                    match token.kind {
                        Kind::Comment => self.comment(token),
                        Kind::Punct if token.starts_line() && token.text() == "#" => {
                            self.directive(token.span)
                        }
                        _ => return Some(token),
                    }
                }
            }
        }
        None
    }

    fn is_at_pragma(&self, hash: Token) -> bool {
        hash.text() == "#" && self.pending.last().is_some_and(|next| next.text() == "pragma")
    }

    /// nvcc obeys a `#pragma` that a macro gives, as in `#define UNROLL #pragma unroll`.
    fn expanded_pragma(&mut self, span: Span) {
        let is_text = |token: &mut Token| !matches!(token.kind, Kind::MacroEnd | Kind::Barrier);
        let line: Vec<_> = std::iter::from_fn(|| self.pending.pop_if(is_text)).skip(1).collect();
        self.pragma(&line, span);
    }

    pub(super) fn push_back(&mut self, tokens: &[Token]) {
        self.pending.extend(tokens.iter().rev());
    }

    /// Runs `read` on these tokens alone.
    pub(super) fn isolated<T>(
        &mut self,
        tokens: &[Token],
        span: Span,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.spend(tokens.len(), span);
        let base = self.pending.len();
        self.pending.push(Token::new(Kind::Barrier, "", span));
        self.push_back(tokens);
        self.macro_depth += 1;
        if self.macro_depth > limits::MACRO_DEPTH {
            self.stop(span, "macro nesting", limits::MACRO_DEPTH);
        }
        let result = read(self);
        self.macro_depth -= 1;
        // A limit may have ended the reading within an expansion.
        for end in self.pending.drain(base..).filter(|token| token.kind == Kind::MacroEnd) {
            self.macros.set_expanding(end.name, false);
        }
        result
    }

    pub(super) fn expand_all(&mut self, tokens: &[Token], span: Span) -> Vec<Token> {
        self.isolated(tokens, span, |this| std::iter::from_fn(|| this.next_expanded()).collect())
    }

    fn use_macro(&mut self, name: Token, definition: &Arc<Macro>) -> bool {
        let mut expansion = if definition.is_plain {
            definition.body.iter().map(|token| Token { span: name.span, ..*token }).collect()
        } else if definition.params.is_none() {
            self.substitute(definition, &[], name.span)
        } else {
            let Some(call) = self.parenthesised(name) else { return false };
            let span = call.last().map_or(name.span, |close| name.span.to(close.span));
            self.substitute_within_limit(definition, &arguments(&call, definition), span)
        };
        if let Some(first) = expansion.first_mut() {
            first.spacing = name.spacing;
        }
        self.spend(expansion.len() + 1, name.span);
        self.check_expansion_size(0);
        self.macros.set_expanding(name.name, true);
        self.pending.push(Token { kind: Kind::MacroEnd, ..name });
        self.push_back(&expansion);
        true
    }

    /// Tries again without the repeats of long lambdas, if the expansion is too long with them.
    fn substitute_within_limit(&mut self, definition: &Macro, args: &[&[Token]], span: Span) -> Vec<Token> {
        let expansion = self.substitute(definition, args, span);
        self.check_expansion_size(expansion.len() + 1);
        let has_lambda = || args.iter().any(|arg| arg.first().is_some_and(|first| first.text() == "["));
        if self.repeats != Repeats::TooMany || self.macro_depth > 0 || !has_lambda() {
            return expansion;
        }
        self.output.problems.pop();
        (self.is_stopped, self.repeats, self.outermost_use.1) = (false, Repeats::LeftOut, self.tokens_spent);
        self.add_gap(Gap::in_file(self.outermost_use.0, Skipped::Dispatch));
        self.substitute(definition, args, span)
    }

    pub(super) fn check_expansion_size(&mut self, unspent: usize) {
        let (span, spent_before) = self.outermost_use;
        if self.tokens_spent + unspent - spent_before > limits::MACRO_TOKENS {
            if self.repeats == Repeats::Written && !self.is_stopped {
                self.repeats = Repeats::TooMany;
            }
            self.stop(span, "macro expansion", limits::MACRO_TOKENS);
        }
    }

    /// Takes the `( .. )` after `name`, if there is one and it is closed.
    pub(super) fn parenthesised(&mut self, name: Token) -> Option<Vec<Token>> {
        let is_open = match self.pending.iter().rfind(|token| token.kind != Kind::MacroEnd) {
            Some(next) => next.text() == "(",
            None => self.input.lexer.is_before(b'('),
        };
        if !is_open {
            return None;
        }
        let (mut tokens, mut depth) = (Vec::new(), 0);
        self.macro_depth += 1;
        while let Some(token) = self.next_unexpanded() {
            tokens.push(token);
            depth += i32::from(token.text() == "(") - i32::from(token.text() == ")");
            if depth == 0 {
                break;
            }
        }
        self.macro_depth -= 1;
        if depth == 0 {
            return Some(tokens);
        }
        if !self.is_stopped {
            self.report(ProblemKind::Syntax, name.span, format!("this use of `{}` has no `)`", name.name));
        }
        self.spend(tokens.len(), name.span);
        self.push_back(&tokens);
        // What was pushed back is no macro's product.
        self.outermost_use.1 = self.tokens_spent;
        None
    }

    fn use_builtin(&mut self, token: Token) -> bool {
        let text = match token.text() {
            "__LINE__" => self.sources.file(token.span.file).position(token.span.start).line.to_string(),
            "__FILE__" => format!("{:?}", self.input.lexer.file.path.file_name().unwrap_or_default()),
            "__COUNTER__" => self.count().to_string(),
            "_Pragma" => {
                let Some(call) = self.parenthesised(token) else { return false };
                let span = call.last().map_or(token.span, |close| token.span.to(close.span));
                if let [_, text, _] = self.expand_all(&call, span)[..] {
                    self.pragma(&tokenize(&literal::string(text.text()), span), span);
                }
                return true;
            }
            _ => return false,
        };
        self.push_back(&tokenize(&text, token.span));
        true
    }

    /// The count is kept as a macro, so that the cache sees which headers depend on it.
    fn count(&mut self) -> u64 {
        let name = crate::Name::new("__cudalint_counter");
        let count = self.macros.get(name).and_then(|kept| kept.body.first()?.text().parse().ok());
        let count: u64 = count.unwrap_or(0);
        self.macros.set(name, Macro::from_text(&format!("{name} {}", count.wrapping_add(1))));
        count
    }
}

#[inline]
pub(super) fn is_builtin(name: &str) -> bool {
    matches!(name, "__LINE__" | "__FILE__" | "__COUNTER__" | "_Pragma")
}

/// Splits `( .. )` at its commas.
fn arguments<'t>(call: &'t [Token], definition: &Macro) -> Vec<&'t [Token]> {
    let inner = call.get(1..call.len().saturating_sub(1)).unwrap_or_default();
    let count = definition.params.as_ref().filter(|_| definition.is_variadic).map_or(usize::MAX, Vec::len);
    let mut depth = 0;
    let is_separator = |token: &Token| {
        depth += i32::from(token.text() == "(") - i32::from(token.text() == ")");
        depth == 0 && token.text() == ","
    };
    inner.splitn(count, is_separator).collect()
}
