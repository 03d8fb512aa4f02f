//! What comes before a declarator: specifiers, attributes and the base type.

use super::decl::Place;
use super::path::Context;
use super::{PARENS, Parser, Res};
use crate::ast::{Builtin, Expr, ExprKind, Path, Specifiers, TemplateArg, Type, TypeKind};
use crate::split::{Meaning, continues_head, is_macro_like};
use crate::token::{Kind, Word};

#[derive(Default)]
pub struct Head {
    pub specifiers: Specifiers,
    pub is_typedef: bool,
    /// `None` before a constructor, a destructor or a conversion function.
    pub ty: Option<Type>,
    /// The `C` of `C auto`.
    pub concept: Option<Box<Path>>,
    /// Where a name was passed over as a macro of a missing header.
    pub unknown_macro: Option<usize>,
}

/// The words of a built-in type, which may come in any order.
#[derive(Default)]
struct TypeWords {
    base: Option<&'static str>,
    sign: Option<&'static str>,
    longs: usize,
    is_short: bool,
    is_any: bool,
}

impl TypeWords {
    fn add(&mut self, word: &'static str) {
        self.is_any = true;
        match word {
            "signed" | "unsigned" => self.sign = Some(word),
            "long" => self.longs += 1,
            "short" => self.is_short = true,
            _ => self.base = Some(word),
        }
    }

    fn kind(&self) -> TypeKind {
        let by_sign = |signed, unsigned| if self.sign == Some("unsigned") { unsigned } else { signed };
        TypeKind::Builtin(match self.base.unwrap_or("int") {
            "auto" => return TypeKind::Auto,
            "void" => Builtin::Void,
            "bool" => Builtin::Bool,
            "float" => Builtin::Float,
            "double" if self.longs > 0 => Builtin::LongDouble,
            "double" => Builtin::Double,
            "char" if self.sign.is_none() => Builtin::Char,
            "char" => by_sign(Builtin::SignedChar, Builtin::UnsignedChar),
            "char8_t" => Builtin::UnsignedChar,
            "char16_t" => Builtin::Char16,
            "char32_t" => Builtin::Char32,
            "wchar_t" => Builtin::WideChar,
            "__int128" => by_sign(Builtin::Int128, Builtin::UnsignedInt128),
            _ if self.is_short => by_sign(Builtin::Short, Builtin::UnsignedShort),
            _ if self.longs == 0 => by_sign(Builtin::Int, Builtin::UnsignedInt),
            _ if self.longs == 1 => by_sign(Builtin::Long, Builtin::UnsignedLong),
            _ => by_sign(Builtin::LongLong, Builtin::UnsignedLongLong),
        })
    }
}

impl Parser<'_> {
    pub(super) fn head(&mut self, place: Place) -> Res<Head> {
        let (mut head, mut words, mut kind) = (Head::default(), TypeWords::default(), None);
        let mut qualified = Type::new(TypeKind::Auto, Default::default());
        // The first and the last token that are part of the type.
        let mut extent = None;
        loop {
            let (start, has_type) = (self.at, words.is_any || kind.is_some());
            match self.word() {
                Word::Qualifier => self.qualifier(&mut qualified),
                Word::Type if kind.is_none() => {
                    words.add(self.text());
                    self.at += 1;
                }
                Word::Identifier if place != Place::Block && self.skip_unknown_macro(has_type, place) => {
                    head.unknown_macro = Some(start);
                    continue;
                }
                Word::Identifier if self.text() == "__underlying_type" => {
                    kind = Some(self.underlying_type()?)
                }
                Word::TypeIntroducer if !has_type => kind = Some(self.nested(Self::introduced_type)?),
                word if !has_type && (word == Word::Identifier || self.text() == "::") => {
                    let path = self.path(Context::Declaration)?;
                    if self.names_special_member(&path, place) {
                        self.at = start;
                        break;
                    }
                    if self.text() == "auto" {
                        head.concept = Some(Box::new(path));
                        continue;
                    }
                    kind = Some(TypeKind::Named(Box::new(path)));
                }
                _ => {
                    head.is_typedef |= self.text() == "typedef";
                    if self.specifier(&mut head.specifiers)? {
                        continue;
                    }
                    break;
                }
            }
            extent = Some(extent.map_or(start, |extent: std::ops::Range<usize>| extent.start)..self.at);
        }
        let kind = kind.or_else(|| words.is_any.then(|| words.kind()));
        head.ty =
            kind.zip(extent).map(|(kind, extent)| Type { kind, span: self.stream.span(extent), ..qualified });
        Ok(head)
    }

    /// A type with no declarator.
    pub(super) fn base_type(&mut self) -> Res<Type> {
        self.head(Place::Block)?.ty.map_or_else(|| self.expected("a type"), Ok)
    }

    pub(super) fn qualifier(&mut self, ty: &mut Type) {
        match self.text() {
            "const" => ty.is_const = true,
            "volatile" | "__volatile__" => ty.is_volatile = true,
            _ => ty.is_restrict = true,
        }
        self.at += 1;
    }

    fn names_special_member(&self, path: &Path, place: Place) -> bool {
        let class = match (path.qualifiers.last(), place) {
            (Some(qualifier), Place::Namespace) => Some(qualifier.name),
            (None, Place::Class(class)) => class,
            _ => None,
        };
        let name = path.last.name.as_str();
        name.starts_with('~')
            || name == "operator"
            || (class == Some(path.last.name) && self.text() == "(" && !matches!(self.ahead(1), "*" | "&"))
    }

    /// Passes over a name, with or without arguments, that stands where only a specifier could.
    fn skip_unknown_macro(&mut self, has_type: bool, place: Place) -> bool {
        let stream = self.stream;
        let has_args = self.ahead(1) == "(";
        let after = if has_args { stream.after(self.at + 1) } else { self.at + 1 };
        let is_specifier = match stream.word(after) {
            _ if after >= self.end => false,
            _ if !has_type && is_macro_like(self.text()) && self.is_special_member_at(after, place) => true,
            _ if has_args => is_macro_like(self.text()) && continues_head(stream, after),
            Word::Type | Word::TypeIntroducer => true,
            Word::Identifier if has_type => is_macro_like(self.text()) && continues_head(stream, after),
            Word::Identifier | Word::Specifier | Word::Qualifier => {
                is_macro_like(self.text()) && self.has_type_and_name_from(after)
            }
            _ => false,
        };
        let name = stream.tokens[self.at].name;
        let is_skipped = is_specifier && self.scopes.meaning(None, name) == Meaning::Unknown;
        self.at = if is_skipped { after } else { self.at };
        is_skipped
    }

    fn is_special_member_at(&self, start: usize, place: Place) -> bool {
        let stream = self.stream;
        let Some(at) = (start..self.end).find(|&at| stream.word(at) != Word::Specifier) else { return false };
        match stream.text(at) {
            "~" => true,
            "operator" => stream.word(at + 1) != Word::Other,
            _ => place == Place::Class(Some(stream.tokens[at].name)) && stream.text(at + 1) == "(",
        }
    }

    fn has_type_and_name_from(&self, start: usize) -> bool {
        let stream = self.stream;
        let is_filler = |&at: &usize| matches!(stream.word(at), Word::Specifier | Word::Qualifier);
        (start..self.end).find(|at| !is_filler(at)).is_some_and(|at| match stream.word(at) {
            Word::Type | Word::TypeIntroducer => true,
            Word::Identifier => {
                continues_head(stream, at + 1)
                    || matches!(stream.text(at + 1), "*" | "&" | "<" | "::" | "operator")
            }
            _ => false,
        })
    }

    /// `__underlying_type(E)` comes as if it were written `__underlying_type<E>`.
    fn underlying_type(&mut self) -> Res<TypeKind> {
        let mut path = self.path(Context::Declaration)?;
        path.last.args = Some(self.list(PARENS, Self::type_or_expression)?);
        Ok(TypeKind::Named(Box::new(path)))
    }

    fn introduced_type(&mut self) -> Res<TypeKind> {
        match self.text() {
            "struct" | "class" | "union" => self.class(),
            "enum" => self.enumeration(),
            "decltype" if self.ahead(2) == "auto" => {
                self.at += 1;
                self.bracketed(PARENS, |parser| parser.expect("auto")).map(|()| TypeKind::DecltypeAuto)
            }
            text if text == "typename" || self.stream.text(self.stream.after(self.at + 1)) == "::" => {
                self.eat("typename");
                Ok(TypeKind::Named(Box::new(self.path(Context::Declaration)?)))
            }
            _ => {
                self.at += 1;
                self.decltype_operand().map(TypeKind::Decltype)
            }
        }
    }

    /// Reads a specifier or an attribute, if one is here.
    pub(super) fn specifier(&mut self, into: &mut Specifiers) -> Res<bool> {
        if self.word() != Word::Specifier {
            return self.attribute(into);
        }
        let text = self.text();
        self.at += 1;
        match text {
            "extern" if self.token().is_some_and(|token| token.kind == Kind::String) => self.at += 1,
            "explicit" if self.text() == "(" => self.skip(),
            "explicit" => into.is_explicit = true,
            "static" => into.is_static = true,
            "extern" => into.is_extern = true,
            "inline" | "__inline__" | "__inline" => into.is_inline = true,
            "constexpr" => into.is_constexpr = true,
            "consteval" => (into.is_constexpr, into.is_consteval) = (true, true),
            "virtual" => into.is_virtual = true,
            "friend" => into.is_friend = true,
            "mutable" => into.is_mutable = true,
            "__global__" => into.is_global = true,
            "__device__" => into.is_device = true,
            "__host__" => into.is_host = true,
            "__shared__" => into.is_shared = true,
            "__constant__" => into.is_constant = true,
            "__managed__" => into.is_managed = true,
            "__grid_constant__" => into.is_grid_constant = true,
            "__forceinline__" | "__forceinline" => into.is_forceinline = true,
            "__noinline__" => into.is_noinline = true,
            _ => {}
        }
        Ok(true)
    }

    /// Reads an attribute, if one is here.
    pub(super) fn attribute(&mut self, into: &mut Specifiers) -> Res<bool> {
        let brackets = match self.text() {
            "[" if self.ahead(1) == "[" => super::SQUARE,
            "__attribute__" | "__attribute" => PARENS,
            "__declspec" => {
                self.at += 1;
                return self.list(PARENS, |parser| parser.named_attribute(into)).map(|_| true);
            }
            _ if self.word() == Word::Attribute => return self.named_attribute(into).map(|()| true),
            _ => return Ok(false),
        };
        self.at += usize::from(brackets == PARENS);
        self.bracketed(brackets, |parser| parser.list(brackets, |parser| parser.named_attribute(into)))?;
        Ok(true)
    }

    fn named_attribute(&mut self, into: &mut Specifiers) -> Res<()> {
        if self.ahead(1) == "::" {
            self.at += 2;
        }
        let (start, name) = (self.at, self.text().trim_matches('_'));
        self.skip();
        let has_args = self.text() == "(";
        match name {
            "alignas" | "align" | "aligned" | "builtin_align" if has_args => {
                let alignment = match self.bracketed(PARENS, Self::type_or_expression)? {
                    TemplateArg::Expr(value) => value,
                    TemplateArg::Type(ty) => self.alignment_of(ty, start),
                };
                into.alignments.push(alignment);
            }
            "launch_bounds" => into.launch_bounds = self.list(PARENS, Self::element)?,
            "cluster_dims" => into.cluster_dims = self.list(PARENS, Self::element)?,
            "maxnreg" => into.max_registers = Some(Box::new(self.bracketed(PARENS, Self::expression)?)),
            "always_inline" => into.is_forceinline = true,
            "noinline" => into.is_noinline = true,
            "noreturn" => into.is_noreturn = true,
            "packed" => into.is_packed = true,
            "no_unique_address" => into.may_overlap = true,
            "global" => into.is_global = true,
            "device" => into.is_device = true,
            "shared" => into.is_shared = true,
            "constant" => into.is_constant = true,
            "vector_size" | "ext_vector_type" => {
                return self.expected("a type that device code can use, not a GNU vector");
            }
            _ if has_args => self.skip(),
            _ => {}
        }
        Ok(())
    }

    /// A name that is not known to be a type, such as `Traits::alignment`, is far more often a number.
    fn alignment_of(&self, ty: Type, start: usize) -> Expr {
        let is_type = self.is_surely_type(&ty);
        match ty.kind {
            TypeKind::Named(path) if !is_type => Expr { span: path.span, kind: ExprKind::Path(path) },
            _ => self.finish(start, ExprKind::Alignof(Box::new(TemplateArg::Type(ty)))),
        }
    }
}
