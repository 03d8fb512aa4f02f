//! Types, with declarators already applied: `int *a[3]` is an array of pointers.

use std::sync::Arc;

use source::Span;

use super::{Class, Enum, Expr, Ident, Path};

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: TypeKind,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TypeKind {
    Builtin(Builtin),
    /// Also `struct S` and `typename T::U`.
    Named(Box<Path>),
    Auto,
    DecltypeAuto,
    /// Also `__typeof__`.
    Decltype(Box<Expr>),
    Pointer(Box<Type>),
    Reference(Box<Type>),
    RvalueReference(Box<Type>),
    MemberPointer {
        class: Box<Path>,
        pointee: Box<Type>,
    },
    Array(Box<Type>, Option<Box<Expr>>),
    Function(Box<Signature>),
    /// Defined in place, as in `struct { .. } a, b;`. The same `Arc` comes first as a declaration of its own.
    Class(Arc<Class>),
    Enum(Arc<Enum>),
    /// `T...` in a list of template arguments or bases.
    Pack(Box<Type>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    Void,
    Bool,
    Char,
    SignedChar,
    UnsignedChar,
    WideChar,
    Char16,
    Char32,
    Short,
    UnsignedShort,
    Int,
    UnsignedInt,
    Long,
    UnsignedLong,
    LongLong,
    UnsignedLongLong,
    Int128,
    UnsignedInt128,
    Float,
    Double,
    LongDouble,
}

#[derive(Clone, Debug)]
pub struct Signature {
    /// A trailing return type is put here. `void` for a constructor or a destructor, the target type for a
    /// conversion function, `auto` for a lambda that names none.
    pub result: Type,
    /// Empty for `(void)`.
    pub params: Vec<Param>,
    /// Ends in C's `...`.
    pub is_variadic: bool,
    pub is_const: bool,
    pub is_volatile: bool,
    /// A method marked `&&`.
    pub is_rvalue: bool,
    /// A method marked `&`.
    pub is_lvalue: bool,
    /// The condition of `noexcept`, which is `true` if none is written.
    pub noexcept: Option<Box<Expr>>,
    /// The `requires` clause after the parameters. A lambda has that of its template parameters here too.
    pub requires: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Option<Ident>,
    /// As written: arrays have not decayed. For a pack, the pattern without the `...`.
    pub ty: Type,
    /// The `C` of `C auto x`.
    pub concept: Option<Box<Path>>,
    pub default: Option<Expr>,
    pub is_pack: bool,
    pub is_grid_constant: bool,
    pub span: Span,
}

impl Type {
    pub fn new(kind: TypeKind, span: Span) -> Type {
        Type { kind, is_const: false, is_volatile: false, is_restrict: false, span }
    }
}
