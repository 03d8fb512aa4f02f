//! Declarations.

use std::ops::Range;
use std::sync::Arc;

use super::declarator::{Declarator, Form};
use super::path::Context;
use super::specifiers::Head;
use super::{PARENS, Parser, Res, SQUARE, plain};
use crate::Name;
use crate::ast::{
    Alias, Binding, Builtin, Decl, DeclKind, Definition, Function, FunctionKind, Ident, Initializer, Path,
    PathRoot, Segment, Signature, Specifiers, Type, TypeKind, Variable,
};
use crate::split::{Meaning, is_macro_like};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Namespace,
    /// In the class of this name.
    Class(Option<Name>),
    Block,
}

impl Parser<'_> {
    /// Reads an item or a member. If that fails, it gives an error node.
    pub(super) fn declaration_in(&mut self, tokens: Range<usize>, place: Place) -> Vec<Decl> {
        let result = self.scoped(|parser| parser.whole(tokens.clone(), |parser| parser.declaration(place)));
        result.unwrap_or_else(|failure| {
            vec![plain(DeclKind::Error(self.error(failure)), self.stream.span(tokens))]
        })
    }

    /// With its `;` or its body.
    pub(super) fn declaration(&mut self, place: Place) -> Res<Vec<Decl>> {
        let start = self.at;
        self.eat("__extension__");
        let is_extern = self.text() == "extern" && self.ahead(1) == "template";
        self.at += usize::from(is_extern);
        let (mut templates, mut requires, mut is_instantiation) = (Vec::new(), None, false);
        while self.eat("template") {
            match self.text() {
                "<" => templates.push(self.template_params()?),
                _ => is_instantiation = true,
            }
            requires = self.requires_clause()?.map(Box::new);
        }
        let mut kinds = match self.text() {
            "using" => vec![self.using()?],
            "namespace" => vec![self.namespace_alias()?],
            "static_assert" => vec![self.static_assert()?],
            _ if self.is_at_concept() => vec![self.concept()?],
            _ if place == Place::Namespace && self.is_at_macro_with_body() => vec![self.macro_with_body()?],
            _ => self.declarators(place, is_extern)?,
        };
        let has_body = matches!(kinds.last(), Some(DeclKind::Function(function)) if matches!(function.definition, Definition::Body(_)));
        if !has_body {
            self.expect(";")?;
        }
        let (span, last) = (self.span_from(start), kinds.pop());
        let mut decls: Vec<Decl> = kinds.into_iter().map(|kind| plain(kind, span)).collect();
        decls.extend(last.map(|kind| Decl { kind, templates, requires, is_instantiation, span }));
        Ok(decls)
    }

    /// As at `TEST(suite, name) {`, where the macro's header is missing.
    fn is_at_macro_with_body(&self) -> bool {
        self.is_identifier()
            && is_macro_like(self.text())
            && self.ahead(1) == "("
            && self.stream.text(self.stream.after(self.at + 1)) == "{"
    }

    /// Takes it for a function without parameters, so that its launches are seen.
    fn macro_with_body(&mut self) -> Res<DeclKind> {
        let (name, mut specifiers) = (self.path(Context::Declaration)?, Specifiers::default());
        self.skip();
        let signature = self.function_suffix(Default::default(), &mut specifiers)?;
        self.function(name, FunctionKind::Ordinary, signature, specifiers)
    }

    fn using(&mut self) -> Res<DeclKind> {
        self.at += 1;
        if self.eat("namespace") {
            return self.path(Context::Declaration).map(DeclKind::UsingNamespace);
        }
        if self.eat("enum") {
            return self.path(Context::Declaration).map(DeclKind::UsingEnum);
        }
        let is_type = self.eat("typename");
        let path = self.path(Context::Declaration)?;
        let mut specifiers = Specifiers::default();
        while self.attribute(&mut specifiers)? {}
        if !self.eat("=") {
            self.scopes
                .declare(path.last.name, if is_type { Meaning::Type } else { self.path_meaning(&path) });
            self.eat("...");
            return Ok(DeclKind::Using(path));
        }
        let ty = self.type_id()?;
        Ok(self.alias(&path, ty, specifiers))
    }

    fn alias(&mut self, path: &Path, ty: Type, specifiers: Specifiers) -> DeclKind {
        let name = Ident { name: path.last.name, span: path.last.span };
        self.scopes.declare(name.name, Meaning::Type);
        DeclKind::Alias(Box::new(Alias { name, ty, alignments: specifiers.alignments }))
    }

    fn namespace_alias(&mut self) -> Res<DeclKind> {
        self.at += 1;
        let name = self.identifier()?;
        self.expect("=")?;
        Ok(DeclKind::NamespaceAlias(name, self.path(Context::Declaration)?))
    }

    fn static_assert(&mut self) -> Res<DeclKind> {
        self.at += 1;
        let first = self.list(PARENS, Self::element)?.into_iter().next();
        first.map_or_else(|| self.expected("a condition"), |condition| Ok(DeclKind::StaticAssert(condition)))
    }

    /// A type and the names declared with it, without the `;`.
    pub(super) fn declarators(&mut self, place: Place, is_extern: bool) -> Res<Vec<DeclKind>> {
        let mut head = self.head(place)?;
        head.specifiers.is_extern |= is_extern;
        if let Some(Type { kind: TypeKind::Class(class), .. }) = &mut head.ty
            && let Some(class) = Arc::get_mut(class).filter(|class| class.is_anonymous)
        {
            // No declarator follows to take them.
            let (own, leading) = (&mut class.specifiers, &head.specifiers);
            (own.is_shared, own.is_static) = (leading.is_shared, leading.is_static);
            own.alignments.extend_from_slice(&leading.alignments);
        }
        let Some(base) = head.ty.take() else {
            return self.special_member(head.specifiers).map(|function| vec![function]);
        };
        let mut kinds = match &base.kind {
            _ if head.specifiers.is_friend && self.text() == ";" => return Ok(Vec::new()),
            TypeKind::Class(class) => vec![DeclKind::Class(class.clone())],
            TypeKind::Enum(enumeration) => vec![DeclKind::Enum(enumeration.clone())],
            TypeKind::Named(name) if self.is_at_deduction_guide() => {
                return Ok(vec![self.deduction_guide((**name).clone(), head.specifiers)?]);
            }
            _ => Vec::new(),
        };
        if !kinds.is_empty() && self.text() == ";" {
            return Ok(kinds);
        }
        loop {
            let chain = self.chain;
            kinds.push(self.declared(&head, base.clone(), place)?);
            self.chain = chain;
            if !self.eat(",") {
                return Ok(kinds);
            }
            self.burn(1 + base.span.range().len() / 64)?;
        }
    }

    fn is_at_deduction_guide(&self) -> bool {
        self.text() == "(" && self.stream.text(self.stream.after(self.at)) == "->" && self.depth == 0
    }

    fn deduction_guide(&mut self, name: Path, mut specifiers: Specifiers) -> Res<DeclKind> {
        let params = self.params()?;
        let signature = self.function_suffix(params, &mut specifiers)?;
        let (kind, definition, directives) = (FunctionKind::Ordinary, Definition::None, Vec::new());
        Ok(DeclKind::Guide(Box::new(Function { name, kind, signature, specifiers, definition, directives })))
    }

    /// One declarator, with its initialiser or its body.
    fn declared(&mut self, head: &Head, base: Type, place: Place) -> Res<DeclKind> {
        let mut specifiers = head.specifiers.clone();
        if matches!(base.kind, TypeKind::Auto)
            && self.ahead(usize::from(matches!(self.text(), "&" | "&&"))) == "["
        {
            return self.binding(base);
        }
        let Declarator { name, ty, .. } = match self.text() {
            ":" if matches!(place, Place::Class(_)) => {
                Declarator { name: Some(self.empty_name()), ty: base, is_pack: false }
            }
            _ => {
                let is_function = head.is_typedef
                    || specifiers.is_global
                    || matches!(place, Place::Class(_))
                    || matches!(base.kind, TypeKind::Builtin(Builtin::Void)) && self.text() != "*";
                self.declarator(
                    base,
                    if is_function { Form::Function } else { Form::Variable(place) },
                    &mut specifiers,
                )?
            }
        };
        let Some(name) = name else { return self.expected("a name") };
        if let (Some(at), false) = (head.unknown_macro, matches!(ty.kind, TypeKind::Function(_))) {
            // It may have said where a variable lives, or how it is aligned.
            self.at = at;
            return self.expected("a type, not the name of a macro that is not defined");
        }
        if head.is_typedef {
            return Ok(self.alias(&name, ty, specifiers));
        }
        if let TypeKind::Function(signature) = ty.kind {
            return self.function(name, FunctionKind::Ordinary, *signature, specifiers);
        }
        if place == Place::Block {
            self.scopes.declare(name.last.name, Meaning::Value);
        }
        let bit_width =
            (matches!(place, Place::Class(_)) && self.eat(":")).then(|| self.binary(1)).transpose()?;
        let init = self.initializer()?;
        Ok(DeclKind::Variable(Box::new(Variable { name, ty, specifiers, init, bit_width })))
    }

    fn empty_name(&self) -> Path {
        let span = self.span_from(self.at);
        let last = Segment { name: Name::new(""), args: None, span };
        Path { root: PathRoot::Relative, qualifiers: Vec::new(), last, span }
    }

    fn initializer(&mut self) -> Res<Option<Initializer>> {
        if self.eat("=") && self.text() != "{" {
            return self.assignment().map(|value| Some(Initializer::Assign(value)));
        }
        matches!(self.text(), "(" | "{").then(|| self.arguments()).transpose()
    }

    fn binding(&mut self, base: Type) -> Res<DeclKind> {
        let span = base.span;
        let ty = if self.eat("&") {
            Type::new(TypeKind::Reference(Box::new(base)), span)
        } else if self.eat("&&") {
            Type::new(TypeKind::RvalueReference(Box::new(base)), span)
        } else {
            base
        };
        let names = self.list(SQUARE, Self::identifier)?;
        for name in &names {
            self.scopes.declare(name.name, Meaning::Value);
        }
        Ok(DeclKind::Binding(Box::new(Binding { names, ty, init: self.initializer()? })))
    }

    /// A constructor, a destructor or a conversion function.
    fn special_member(&mut self, mut specifiers: Specifiers) -> Res<DeclKind> {
        if !self.is_identifier() && !matches!(self.text(), "~" | "operator" | "::") {
            return self.expected("a declaration");
        }
        let name = self.path(Context::Declaration)?;
        let void = Type::new(TypeKind::Builtin(Builtin::Void), name.span);
        let (kind, result) = match name.last.name.as_str() {
            "operator" => (FunctionKind::Conversion, self.type_without_parens()?),
            text if text.starts_with('~') => (FunctionKind::Destructor, void),
            _ => (FunctionKind::Constructor, void),
        };
        let params = self.params()?;
        let signature = Signature { result, ..self.function_suffix(params, &mut specifiers)? };
        self.function(name, kind, signature, specifiers)
    }

    fn function(
        &mut self,
        name: Path,
        kind: FunctionKind,
        signature: Signature,
        specifiers: Specifiers,
    ) -> Res<DeclKind> {
        let definition = match (self.text(), self.ahead(1)) {
            ("{" | ":", _) => Definition::Body(self.defer_body(&name, &signature)?),
            ("=", "default") => Definition::Default,
            ("=", "delete") => Definition::Delete,
            ("=", "0") => Definition::Pure,
            _ => Definition::None,
        };
        if !matches!(definition, Definition::Body(_) | Definition::None) {
            self.at += 2;
        }
        let directives = self.directives();
        Ok(DeclKind::Function(Box::new(Function {
            name,
            kind,
            signature,
            specifiers,
            definition,
            directives,
        })))
    }
}
