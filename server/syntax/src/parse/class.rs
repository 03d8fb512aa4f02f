//! Classes and enums.

use std::ops::Range;
use std::sync::Arc;

use super::path::Context;
use super::{BRACES, Parser, Res};
use crate::ast::{Base, Class, ClassKey, Enum, Enumerator, Ident, Specifiers, Type, TypeKind};
use crate::split::Meaning;

impl Parser<'_> {
    /// A class's definition or declaration, or just a mention such as `struct S`.
    pub(super) fn class(&mut self) -> Res<TypeKind> {
        let start = self.at;
        let key = match self.text() {
            "struct" => ClassKey::Struct,
            "class" => ClassKey::Class,
            _ => ClassKey::Union,
        };
        let is_first = !matches!(self.stream.text(start.wrapping_sub(1)), "=" | "typedef");
        self.at += 1;
        let mut specifiers = Specifiers::default();
        while self.attribute(&mut specifiers)? {}
        // An export macro from a missing header.
        if self.stream.is_identifier(self.at + 1)
            && self.ahead(1) != "final"
            && matches!(self.ahead(2), "{" | ":" | "<" | "final")
        {
            self.at += usize::from(self.is_identifier() && crate::split::is_macro_like(self.text()));
        }
        let name = (self.is_identifier() || self.text() == "::")
            .then(|| self.path(Context::Declaration))
            .transpose()?;
        self.eat("final");
        let is_defined = matches!(self.text(), "{" | ":");
        if !is_defined && (self.text() != ";" || !is_first) {
            return name.map_or_else(|| self.expected("a name"), |name| Ok(TypeKind::Named(Box::new(name))));
        }
        let own_name = name.as_ref().map(|path| path.last.name);
        if let Some(name) = own_name {
            self.scopes.declare(name, Meaning::Type);
        }
        let bases = self.bases()?;
        let body = is_defined.then(|| self.defer_members(own_name)).transpose()?;
        while self.attribute(&mut specifiers)? {}
        Ok(TypeKind::Class(Arc::new(Class {
            key,
            is_anonymous: name.is_none() && self.text() == ";",
            name,
            specifiers,
            pack: self.stream.pack_at(start),
            bases,
            body,
            span: self.span_from(start),
        })))
    }

    fn bases(&mut self) -> Res<Vec<Base>> {
        let mut bases = Vec::new();
        while self.eat(if bases.is_empty() { ":" } else { "," }) {
            let mut is_virtual = false;
            while let text @ ("virtual" | "public" | "private" | "protected") = self.text() {
                is_virtual |= text == "virtual";
                self.at += 1;
            }
            let mut ty = self.base_type()?;
            if self.eat("...") {
                ty = Type::new(TypeKind::Pack(Box::new(ty.clone())), ty.span);
            }
            bases.push(Base { ty, is_virtual });
        }
        Ok(bases)
    }

    /// The tokens between the `{` here and its `}`.
    pub(super) fn braced(&mut self) -> Res<Range<usize>> {
        let after = self.stream.after(self.at);
        self.expect("{")?;
        let inner = self.at..after - 1;
        self.at = inner.end.min(self.end);
        self.expect("}").map(|()| inner)
    }

    pub(super) fn enumeration(&mut self) -> Res<TypeKind> {
        let start = self.at;
        self.at += 1;
        let is_scoped = self.eat("class") || self.eat("struct");
        let mut specifiers = Specifiers::default();
        while self.attribute(&mut specifiers)? {}
        let path = self.is_identifier().then(|| self.path(Context::Declaration)).transpose()?;
        if !matches!(self.text(), "{" | ":" | ";") {
            return path.map_or_else(|| self.expected("a name"), |path| Ok(TypeKind::Named(Box::new(path))));
        }
        let name = path.map(|path| Ident { name: path.last.name, span: path.last.span });
        if let Some(name) = name {
            self.scopes.declare(name.name, Meaning::Type);
        }
        let underlying = self.eat(":").then(|| self.base_type()).transpose()?;
        let enumerators = match (self.text(), is_scoped) {
            ("{", true) => Some(self.scoped(|parser| parser.list(BRACES, Self::enumerator))?),
            ("{", false) => Some(self.list(BRACES, Self::enumerator)?),
            _ => None,
        };
        Ok(TypeKind::Enum(Arc::new(Enum {
            name,
            is_scoped,
            underlying,
            enumerators,
            span: self.span_from(start),
        })))
    }

    fn enumerator(&mut self) -> Res<Enumerator> {
        let name = self.identifier()?;
        while self.attribute(&mut Specifiers::default())? {}
        let value = self.eat("=").then(|| self.assignment()).transpose()?;
        self.scopes.declare(name.name, Meaning::Value);
        Ok(Enumerator { name, value })
    }
}
