//! Lines that start with `#`, other than conditionals and includes.

use std::sync::Arc;

use source::{FileId, Span};

use super::Preprocessor;
use super::macros::Macro;
use crate::token::{Kind, Token, UNROLL};
use crate::{Name, ProblemKind, literal};

/// `#pragma once` defines a macro of this name, so that the cache sees which headers depend on it.
pub(super) fn once_marker(file: FileId) -> Name {
    Name::new(&format!("__cudalint_once_{file:?}"))
}

impl Preprocessor<'_> {
    pub(super) fn directive(&mut self, hash: Span) {
        let line = self.rest_of_line();
        let Some((name, operands)) = line.split_first() else { return };
        let span = hash.to(operands.last().unwrap_or(name).span);
        if self.macro_depth == 0 {
            self.outermost_use = (span, self.tokens_spent);
        }
        match name.text() {
            "define" => self.define(operands, span),
            "undef" => operands.iter().take(1).for_each(|name| self.macros.set(name.name, None)),
            "include" | "include_next" if self.macro_depth == 0 => self.include(operands, span),
            "if" | "ifdef" | "ifndef" => self.begin_conditional(name.text(), operands, span),
            "elif" | "elifdef" | "elifndef" | "else" | "endif" => self.end_taken_branch(name.text(), span),
            "pragma" => self.pragma(operands, span),
            // `#error` mostly complains of a macro that a missing header or the build would have set.
            _ => {}
        }
    }

    pub(super) fn rest_of_line(&mut self) -> Vec<Token> {
        let mut line = Vec::new();
        while let Some(token) = self.input.lexer.next_on_line().filter(|_| !self.is_stopped) {
            self.spend(1, token.span);
            if token.kind != Kind::Comment {
                line.push(token);
            }
        }
        line
    }

    pub(super) fn define(&mut self, line: &[Token], span: Span) {
        match Macro::parse(line) {
            // Code meant for plain C++ too defines these away when it can't see CUDA's own definitions.
            Some(definition) if is_cuda_keyword(definition.name) => {}
            Some(definition) => self.macros.set(definition.name, Some(Arc::new(definition))),
            None => self.report(ProblemKind::Syntax, span, "expected a macro's name and parameters".into()),
        }
    }

    pub(super) fn pragma(&mut self, line: &[Token], span: Span) {
        let Some((name, operands)) = line.split_first() else { return };
        match name.text() {
            "once" => {
                let marker = once_marker(self.input.lexer.file.id);
                self.macros.set(marker, Macro::from_text("once"));
            }
            "unroll" => {
                self.unroll(operands.split(|token| token.text() == ";").next().unwrap_or_default(), span)
            }
            "pack" => self.pack(operands, span),
            "push_macro" | "pop_macro" => {
                let Some(quoted) = operands.get(1) else { return };
                let current = Name::new(&literal::string(quoted.text()));
                let saved = Name::new(&format!("__cudalint_saved_{current}"));
                let (from, to) =
                    if name.text() == "push_macro" { (current, saved) } else { (saved, current) };
                let definition = self.macros.get(from).cloned();
                self.macros.set(to, definition);
            }
            _ => {}
        }
    }

    fn unroll(&mut self, count: &[Token], span: Span) {
        self.pending.push(Token::new(Kind::Punct, ")", span));
        self.push_back(count);
        self.push_back(&[Token::new(Kind::Word, UNROLL, span), Token::new(Kind::Punct, "(", span)]);
    }

    fn pack(&mut self, operands: &[Token], span: Span) {
        let operands = self.expand_all(operands, span);
        let has = |word: &str| operands.iter().any(|token| token.text() == word);
        let mut value = operands.iter().find_map(|token| token.text().parse().ok());
        if has("push") {
            value = value.or(self.packs.last().copied().flatten());
        } else {
            self.packs.pop();
        }
        if !has("pop") {
            self.packs.push(value);
        }
        self.stream.set_pack(self.packs.last().copied().flatten());
    }
}

pub(super) fn is_cuda_keyword(name: Name) -> bool {
    matches!(
        name.as_str(),
        "__global__"
            | "__device__"
            | "__host__"
            | "__shared__"
            | "__constant__"
            | "__managed__"
            | "__forceinline__"
            | "__launch_bounds__"
            | "__align__"
    )
}
