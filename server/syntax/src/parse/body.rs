//! Function bodies, which wait with their scope until they are asked for.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use source::Span;

use super::path::Context;
use super::scope::{Frozen, Site};
use super::{PARENS, Parsed, Parser, Reader, Res, Versions};
use crate::Name;
use crate::ast::{Directive, DirectiveKind, FunctionBody, MemberInitializer, Path, Signature};
use crate::split::Meaning;
use crate::stream::Stream;

/// A function's body, not yet parsed.
pub struct Body {
    pub span: Span,
    pub(crate) stream: Arc<Stream>,
    tokens: Range<usize>,
    site: Site,
    scope: Option<Arc<Frozen>>,
    /// The class that the function is defined outside of.
    owner: Option<Name>,
    parsed: Versions<FunctionBody>,
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} tokens", self.token_count())
    }
}

impl Body {
    /// The identifiers in it, and `this` if it is written there, each once.
    pub fn mentions(&self) -> Vec<Name> {
        self.stream.mentions(self.tokens.clone())
    }

    pub fn token_count(&self) -> usize {
        self.tokens.len()
    }

    /// It holds `<<<`.
    pub fn has_launch(&self) -> bool {
        self.tokens.clone().any(|at| self.stream.is_launch(at))
    }

    pub(crate) fn parse(&self, reader: &Reader) -> &Parsed<FunctionBody> {
        let site = || self.site.clone();
        self.parsed.get_or_parse(reader, site, |globals| {
            let mut parser =
                Parser::new(&self.stream, self.tokens.clone(), Some((globals, self.site.clone())));
            parser.scopes.frozen = self.scope.clone();
            if let Some(class) = self.owner {
                parser.scopes.members = globals.class_members(&self.site, class);
            }
            let read = |parser: &mut Parser| Ok((parser.member_initializers()?, parser.block()?.stmts));
            let (initializers, stmts) = parser
                .whole(self.tokens.clone(), read)
                .unwrap_or_else(|failure| (Vec::new(), vec![parser.error_statement(failure, self.span)]));
            Parsed { value: FunctionBody { initializers, stmts, span: self.span }, errors: parser.errors }
        })
    }
}

impl Parser<'_> {
    /// Takes the rest of the declaration as a body.
    pub(super) fn defer_body(&mut self, name: &Path, signature: &Signature) -> Res<Arc<Body>> {
        self.burn(self.scopes.local_count())?;
        let tokens = self.at..self.end;
        self.at = self.end;
        let params = signature.params.iter().filter_map(|param| Some((param.name?.name, Meaning::Value)));
        Ok(Arc::new(Body {
            span: self.stream.span(tokens.clone()),
            stream: self.stream.clone(),
            tokens,
            site: self.scopes.site(),
            scope: self.scopes.freeze(params),
            owner: name.qualifiers.last().map(|segment| segment.name),
            parsed: Versions::default(),
        }))
    }

    fn member_initializers(&mut self) -> Res<Vec<MemberInitializer>> {
        let mut initializers = Vec::new();
        while self.eat(if initializers.is_empty() { ":" } else { "," }) {
            let start = self.at;
            let (name, init) = (self.path(Context::Declaration)?, self.arguments()?);
            let is_pack = self.eat("...");
            initializers.push(MemberInitializer { name, init, is_pack, span: self.span_from(start) });
        }
        Ok(initializers)
    }

    /// The `block` and `instantiate` comments of the kernel being read.
    pub(super) fn directives(&mut self) -> Vec<Directive> {
        let mut directives = Vec::new();
        for (_, tokens) in &self.stream.directives[std::mem::take(&mut self.directives)] {
            let stream = Arc::new(Stream::of(tokens.clone()));
            let all = 0..stream.tokens.len();
            let mut parser = Parser::new(&stream, all.clone(), self.scopes.globals.clone());
            parser.scopes.frozen = self.scopes.freeze([]);
            match parser.whole(all, Parser::directive) {
                Ok(kind) => directives.push(Directive { kind, span: tokens[0].span }),
                Err(failure) => {
                    let mut error = parser.error(failure);
                    error.message += " in this directive";
                    self.errors.push(error);
                }
            }
        }
        directives
    }

    fn directive(&mut self) -> Res<DirectiveKind> {
        if self.text() == "<" {
            return self.template_args().map(DirectiveKind::Instantiate);
        }
        let extents = self.list(PARENS, Self::assignment)?;
        if (1..=3).contains(&extents.len()) {
            Ok(DirectiveKind::Block(extents))
        } else {
            self.expected("one to three extents")
        }
    }
}
