//! Declarations, the same at file scope, in a class and in a block.

use std::sync::Arc;

use source::Span;

use super::{Expr, Ident, Initializer, Name, Path, Signature, Stmt, SyntaxError, TemplateArg, Type};
pub use crate::parse::{Body, ClassBody, Members};

#[derive(Clone, Debug)]
pub struct Decl {
    pub kind: DeclKind,
    /// One list for each `template <..>`, outermost first: a member template defined outside its class
    /// template has two. An explicit specialisation has an empty list.
    pub templates: Vec<Vec<TemplateParam>>,
    /// The `requires` clause after the last of those lists.
    pub requires: Option<Box<Expr>>,
    /// `template void f<1>(int);`. With `extern` before it, `specifiers.is_extern` is set too.
    pub is_instantiation: bool,
    pub span: Span,
}

impl Decl {
    /// What it declares, unqualified: its own name, and the enumerators of an unscoped enum.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        let enumerators = match &self.kind {
            DeclKind::Enum(definition) if !definition.is_scoped => definition.enumerators.as_deref(),
            _ => None,
        };
        self.name().into_iter().chain(enumerators.unwrap_or_default().iter().map(|each| each.name.name))
    }

    pub fn declares(&self, name: Name) -> bool {
        self.name() == Some(name)
            || matches!(self.kind, DeclKind::Enum(_)) && self.names().any(|own| own == name)
    }

    fn name(&self) -> Option<Name> {
        Some(match &self.kind {
            DeclKind::Variable(variable) => variable.name.last.name,
            DeclKind::Function(function) | DeclKind::Guide(function) => function.name.last.name,
            DeclKind::Class(class) => class.name.as_ref()?.last.name,
            DeclKind::Enum(definition) => definition.name?.name,
            DeclKind::Alias(alias) => alias.name.name,
            DeclKind::Using(path) => path.last.name,
            DeclKind::Namespace(ident) | DeclKind::NamespaceAlias(ident, _) | DeclKind::Concept(ident, _) => {
                ident.name
            }
            DeclKind::Binding(_)
            | DeclKind::UsingNamespace(_)
            | DeclKind::UsingEnum(_)
            | DeclKind::StaticAssert(_)
            | DeclKind::Error(_) => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub enum DeclKind {
    /// Also a data member.
    Variable(Box<Variable>),
    Binding(Box<Binding>),
    Function(Box<Function>),
    /// With no name and no variable after it, an anonymous struct or union: see [`Class::is_anonymous`].
    Class(Arc<Class>),
    Enum(Arc<Enum>),
    /// `typedef` or `using name = type`.
    Alias(Box<Alias>),
    /// `using a::b;`
    Using(Path),
    UsingNamespace(Path),
    UsingEnum(Path),
    /// Says only that the namespace exists: its members are items of their own.
    Namespace(Ident),
    NamespaceAlias(Ident, Path),
    StaticAssert(Expr),
    Concept(Ident, Expr),
    /// A deduction guide, as a function that has the name of its class.
    Guide(Box<Function>),
    /// A member or an item that could not be read. A class that holds one has no known layout.
    Error(SyntaxError),
}

#[derive(Clone, Debug, Default)]
pub struct Specifiers {
    pub is_static: bool,
    pub is_extern: bool,
    pub is_inline: bool,
    /// Also `consteval`.
    pub is_constexpr: bool,
    /// Also set by `override` and `final`.
    pub is_virtual: bool,
    pub is_explicit: bool,
    pub is_friend: bool,
    pub is_mutable: bool,
    pub is_global: bool,
    pub is_device: bool,
    pub is_host: bool,
    pub is_shared: bool,
    pub is_constant: bool,
    pub is_managed: bool,
    pub is_grid_constant: bool,
    /// `__forceinline__` or the attribute `always_inline`.
    pub is_forceinline: bool,
    pub is_noinline: bool,
    pub is_noreturn: bool,
    pub is_packed: bool,
    /// `[[no_unique_address]]`.
    pub may_overlap: bool,
    pub is_consteval: bool,
    /// `alignas`, `__align__` and the attribute `aligned`. `alignas(T)` comes as `alignof(T)`.
    pub alignments: Vec<Expr>,
    /// The arguments of `__launch_bounds__`.
    pub launch_bounds: Vec<Expr>,
    /// The argument of `__maxnreg__`.
    pub max_registers: Option<Box<Expr>>,
    /// The arguments of `__cluster_dims__`.
    pub cluster_dims: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// Qualified for a static member defined outside its class; with arguments for a specialisation. An
    /// unnamed bit-field has the empty name.
    pub name: Path,
    pub ty: Type,
    pub specifiers: Specifiers,
    pub init: Option<Initializer>,
    pub bit_width: Option<Expr>,
}

/// `auto [a, b] = init;`
#[derive(Clone, Debug)]
pub struct Binding {
    pub names: Vec<Ident>,
    /// `auto`, `const auto&` and so on.
    pub ty: Type,
    pub init: Option<Initializer>,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Qualified for a member defined outside its class; with arguments for a specialisation.
    pub name: Path,
    pub kind: FunctionKind,
    pub signature: Signature,
    pub specifiers: Specifiers,
    pub definition: Definition,
    /// The `// cudalint:` comments before a kernel.
    pub directives: Vec<Directive>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    /// Operators too.
    Ordinary,
    Constructor,
    Destructor,
    Conversion,
}

#[derive(Clone, Debug)]
pub enum Definition {
    /// Only declared.
    None,
    /// Read it with [`crate::Unit::body`].
    Body(Arc<Body>),
    Default,
    Delete,
    /// `= 0`.
    Pure,
}

#[derive(Clone, Debug)]
pub struct FunctionBody {
    /// A constructor's `: a(1), Base{2}`.
    pub initializers: Vec<MemberInitializer>,
    pub stmts: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct MemberInitializer {
    pub name: Path,
    pub init: Initializer,
    /// `Bases(values)...`
    pub is_pack: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Directive {
    pub kind: DirectiveKind,
    /// Of the comment.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum DirectiveKind {
    /// One to three extents.
    Block(Vec<Expr>),
    Instantiate(Vec<TemplateArg>),
}

#[derive(Clone, Debug)]
pub struct Class {
    pub key: ClassKey,
    /// With arguments for a specialisation.
    pub name: Option<Path>,
    /// Unnamed, and declares no variable: its members belong to the scope around it.
    pub is_anonymous: bool,
    pub specifiers: Specifiers,
    /// The value of `#pragma pack` where it is defined.
    pub pack: Option<u32>,
    pub bases: Vec<Base>,
    /// `None` if it is only declared. Read it with [`crate::Unit::members`].
    pub body: Option<Arc<ClassBody>>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassKey {
    Struct,
    Class,
    Union,
}

#[derive(Clone, Debug)]
pub struct Base {
    pub ty: Type,
    pub is_virtual: bool,
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Option<Ident>,
    pub is_scoped: bool,
    pub underlying: Option<Type>,
    /// `None` if it is only declared.
    pub enumerators: Option<Vec<Enumerator>>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Enumerator {
    pub name: Ident,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub name: Ident,
    pub ty: Type,
    /// As in `typedef float __align__(16) T;`.
    pub alignments: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct TemplateParam {
    pub name: Option<Ident>,
    pub kind: TemplateParamKind,
    /// The concept that its type must satisfy, with all arguments but the first.
    pub concept: Option<Box<Path>>,
    pub default: Option<TemplateArg>,
    pub is_pack: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TemplateParamKind {
    Type,
    Value(Type),
    /// `template <..> class T`.
    Template,
}
