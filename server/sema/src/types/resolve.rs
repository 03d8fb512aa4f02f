//! From a type as it is written to the type that it names.

use source::Span;
use syntax::ast::{self, Builtin, Expr, ExprKind, TypeKind};

use super::{Kind, Length, Number, Ty};
use crate::context::Sema;
use crate::names::Entity;
use crate::templates::Arg;
use crate::unknown::words;

impl<'a> Sema<'a> {
    pub fn resolve_type(&mut self, ty: &'a ast::Type) -> Ty {
        self.resolve_with_auto(ty, None)
    }

    /// `auto` is what stands for the keyword.
    pub fn resolve_with_auto(&mut self, ty: &'a ast::Type, auto: Option<Ty>) -> Ty {
        let mut resolved = match &ty.kind {
            TypeKind::Builtin(builtin) => self.builtin_type(*builtin),
            TypeKind::Named(path) => self.named_type(path),
            TypeKind::Auto | TypeKind::DecltypeAuto => match auto {
                Some(auto) => auto,
                None => self.unsupported_type(ty.span, "`auto` with no initialiser"),
            },
            TypeKind::Decltype(expr) => self.decltype(expr),
            TypeKind::Pointer(inner) => {
                let inner = self.resolve_with_auto(inner, auto);
                if self.is_reference(inner) && self.is_substituting() {
                    self.invalid("invalid type", ty.span, "a pointer to a reference".into());
                }
                self.pointer_to(inner)
            }
            TypeKind::Reference(inner) | TypeKind::RvalueReference(inner) => {
                let inner = self.resolve_with_auto(inner, auto);
                match ty.kind {
                    _ if inner.plain() == Ty::VOID => {
                        let why = self.invalid("invalid type", ty.span, "a reference to `void`".into());
                        self.opaque(why)
                    }
                    TypeKind::Reference(_) => self.reference_to(inner),
                    _ => self.rvalue_reference_to(inner),
                }
            }
            TypeKind::MemberPointer { class, pointee } => {
                let class = self.named_type(class);
                if self.class_of(class).is_none() && self.gaps(class).is_none() {
                    self.invalid("invalid type", ty.span, words!("`{}` is not a class", class));
                }
                let kind = Kind::MemberPointer(class, self.resolve_with_auto(pointee, auto));
                self.intern(kind)
            }
            TypeKind::Array(element, length) => {
                let element = self.resolve_with_auto(element, auto);
                let length = length.as_ref().map_or(Length::Omitted, |length| self.array_length(length));
                self.array_of(element, length)
            }
            TypeKind::Function(signature) => {
                let result = self.resolve_with_auto(&signature.result, auto);
                let parameters = self.resolve_parameters(&signature.params, &[]);
                self.function_type(result, parameters.iter().map(|p| p.ty.plain()).collect())
            }
            TypeKind::Class(class) => self.class_type(class),
            TypeKind::Enum(definition) => self.enum_type(definition),
            TypeKind::Pack(inner) => self.resolve_with_auto(inner, auto),
        };
        if !self.is_reference(resolved) {
            resolved.is_const |= ty.is_const;
            resolved.is_volatile |= ty.is_volatile;
        }
        resolved
    }

    pub fn unsupported_type(&mut self, span: Span, what: &str) -> Ty {
        let why = self.unsupported("unsupported type", span, format!("{what} is not supported"));
        self.opaque(why)
    }

    pub fn named_type(&mut self, path: &'a ast::Path) -> Ty {
        let why = match self.resolve_path(path, true) {
            Some(Entity::Type(ty)) => return ty,
            Some(Entity::Constant(Arg::Placeholder(at))) => return self.intern(Kind::Placeholder(at)),
            Some(Entity::Unknown(why)) => why,
            Some(_) => self.invalid("invalid type", path.span, words!("`{}` is not a type", path.last.name)),
            None => self.undeclared("undeclared type", path),
        };
        self.opaque(why)
    }

    fn builtin_type(&mut self, builtin: Builtin) -> Ty {
        Ty::of(match builtin {
            Builtin::Void => return Ty::VOID,
            Builtin::Int128 => return self.library_type("__int128_t"),
            Builtin::UnsignedInt128 => return self.library_type("__uint128_t"),
            Builtin::Bool => Number::Bool,
            Builtin::Char => Number::Char,
            Builtin::SignedChar => Number::SignedChar,
            Builtin::UnsignedChar => Number::UnsignedChar,
            Builtin::Short => Number::Short,
            Builtin::UnsignedShort | Builtin::Char16 => Number::UnsignedShort,
            Builtin::Int | Builtin::WideChar => Number::Int,
            Builtin::UnsignedInt | Builtin::Char32 => Number::Unsigned,
            Builtin::Long => Number::Long,
            Builtin::UnsignedLong => Number::UnsignedLong,
            Builtin::LongLong => Number::LongLong,
            Builtin::UnsignedLongLong => Number::UnsignedLongLong,
            Builtin::Float => Number::Float,
            Builtin::Double => Number::Double,
            Builtin::LongDouble => Number::LongDouble,
        })
    }

    fn array_length(&mut self, length: &'a Expr) -> Length {
        if let ExprKind::Path(path) = &length.kind
            && let Some(name) = path.as_name()
            && let Some(Entity::Constant(Arg::Placeholder(at))) = self.lookup(name, false)
        {
            return Length::Placeholder(at);
        }
        match self.integer(length) {
            Ok(value) if value > 0 || value == 0 && !self.is_substituting() => Length::Known(value as u64),
            Ok(_) => {
                Length::Unknown(self.invalid("invalid type", length.span, "a length is not above 0".into()))
            }
            Err(why) => Length::Unknown(why),
        }
    }
}

/// Whether `auto` stands in it, to be deduced.
pub fn has_auto(ty: &ast::Type) -> bool {
    match &ty.kind {
        TypeKind::Auto | TypeKind::DecltypeAuto => true,
        TypeKind::Pointer(inner) | TypeKind::Reference(inner) | TypeKind::RvalueReference(inner) => {
            has_auto(inner)
        }
        _ => false,
    }
}
