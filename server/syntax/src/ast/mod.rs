//! The owned syntax tree. Casts, template uses and declarations are already told apart by name lookup.
//!
//! No tree is deeper than [`crate::limits::NESTING`] plus [`crate::limits::OPERATOR_CHAIN`].

mod decl;
mod expr;
mod names;
mod stmt;
mod ty;

pub use decl::*;
pub use expr::*;
pub use names::NameWalk;
pub use stmt::*;
pub use ty::*;

use source::Span;

pub use crate::name::Name;

#[derive(Clone, Copy, Debug)]
pub struct Ident {
    pub name: Name,
    pub span: Span,
}

/// `a`, `::a::b<int>::c`, `decltype(x)::type`. The words `typename` and `template` are dropped.
#[derive(Clone, Debug)]
pub struct Path {
    pub root: PathRoot,
    pub qualifiers: Vec<Segment>,
    pub last: Segment,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PathRoot {
    Relative,
    Global,
    Decltype(Box<Expr>),
}

/// Special names are spelled `operator+`, `operator()`, `operator new`, `operator""_x` and `~T`; every
/// conversion function is named `operator`.
#[derive(Clone, Debug)]
pub struct Segment {
    pub name: Name,
    /// `Some` of nothing for `f<>`.
    pub args: Option<Vec<TemplateArg>>,
    /// Of the name alone.
    pub span: Span,
}

impl Path {
    /// The name, if the path is nothing more.
    pub fn as_name(&self) -> Option<Name> {
        (!self.is_qualified() && self.last.args.is_none()).then_some(self.last.name)
    }

    #[inline]
    pub fn is_qualified(&self) -> bool {
        !self.qualifiers.is_empty() || !matches!(self.root, PathRoot::Relative)
    }
}

/// An argument that is only a path (`N`, `A::b`, `X<1>`) may come as either variant, since only full name
/// resolution can tell: see [`TemplateArg::as_path`]. `Ts...` is a `Pack` type or expression.
#[derive(Clone, Debug)]
pub enum TemplateArg {
    Type(Type),
    Expr(Expr),
}

impl TemplateArg {
    pub fn as_path(&self) -> Option<&Path> {
        match self {
            TemplateArg::Type(Type {
                kind: TypeKind::Named(path),
                is_const: false,
                is_volatile: false,
                ..
            })
            | TemplateArg::Expr(Expr { kind: ExprKind::Path(path), .. }) => Some(path),
            _ => None,
        }
    }
}

/// Code that could not be read. The message is fit for users: "expected `;`".
#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    /// The code may be valid, but is past one of [`crate::limits`].
    pub is_limit: bool,
}
