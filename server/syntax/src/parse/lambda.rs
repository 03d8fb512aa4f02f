//! Lambdas.

use super::{Parser, Res, SQUARE};
use crate::ast::{Capture, CaptureMode, Lambda, Specifiers};
use crate::split::Meaning;

impl Parser<'_> {
    pub(super) fn lambda(&mut self) -> Res<Lambda> {
        let mut default_capture = None;
        let captures = self.list(SQUARE, |parser| {
            if !matches!((parser.text(), parser.ahead(1)), ("=" | "&", "," | "]")) {
                return parser.capture().map(Some);
            }
            default_capture =
                Some(if parser.text() == "&" { CaptureMode::Reference } else { CaptureMode::Value });
            parser.at += 1;
            Ok(None)
        })?;
        let template_params = if self.text() == "<" { self.template_params()? } else { Vec::new() };
        let requires = self.requires_clause()?;
        let mut specifiers = Specifiers::default();
        while self.specifier(&mut specifiers)? {}
        let params = if self.text() == "(" { self.params()? } else { Default::default() };
        let mut signature = self.function_suffix(params, &mut specifiers)?;
        signature.is_const = !specifiers.is_mutable;
        signature.requires.splice(..0, requires);
        self.declare_params(&signature.params);
        let start = self.at;
        let body = self.nested(Self::block)?;
        let mentions = self.stream.mentions(start..self.at);
        self.burn((self.at - start) / 8)?;
        let captures = captures.into_iter().flatten().collect();
        Ok(Lambda { default_capture, captures, template_params, signature, specifiers, body, mentions })
    }

    fn capture(&mut self) -> Res<Capture> {
        let is_reference = self.eat("&") || self.text() == "this";
        let mode = if is_reference { CaptureMode::Reference } else { CaptureMode::Value };
        self.eat("*");
        self.eat("...");
        let name = match self.token().filter(|token| token.text() == "this") {
            Some(this) => {
                self.at += 1;
                this.ident()
            }
            None => self.identifier()?,
        };
        self.eat("...");
        let init = self.eat("=").then(|| self.assignment()).transpose()?;
        self.scopes.declare(name.name, Meaning::Value);
        Ok(Capture { name, mode, init })
    }
}
