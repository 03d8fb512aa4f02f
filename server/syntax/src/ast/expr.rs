//! Expressions.

use source::Span;

use super::{Block, Ident, Name, Param, Path, Signature, Specifiers, TemplateParam, Type};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    /// Parentheses around an expression leave no node, and are not in its span.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(IntLiteral),
    /// `is_single` with the suffix `f`; the value is then already rounded to `float`.
    Float {
        value: f64,
        is_single: bool,
    },
    Char(u32),
    /// Adjacent literals joined, escapes decoded, without the final NUL.
    String(String),
    Bool(bool),
    Nullptr,
    This,
    Path(Box<Path>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `a = b`, or with an operator `a += b`.
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// `T(x)` and `T{x}` with a named `T` may come as a call of a path or as `Construct`; a `Call`'s path
    /// may therefore name a type.
    Call(Box<Expr>, Vec<Expr>),
    /// `float(x)`, `typename T::U(x)`, `T{a, b}` and the compound literal `(T){a, b}`.
    Construct(Box<Type>, Box<Initializer>),
    Index(Box<Expr>, Box<Expr>),
    Member {
        object: Box<Expr>,
        member: Box<Path>,
        is_arrow: bool,
    },
    /// `a.*b` and `a->*b`.
    MemberPointer {
        object: Box<Expr>,
        pointer: Box<Expr>,
        is_arrow: bool,
    },
    Cast(CastKind, Box<Type>, Box<Expr>),
    /// The operand of `sizeof` or `alignof` is a template argument in all but name: a lone path may come
    /// as either a type or an expression.
    Sizeof(Box<super::TemplateArg>),
    Alignof(Box<super::TemplateArg>),
    /// `sizeof...(Ts)`.
    SizeofPack(Ident),
    /// A compiler built-in that takes types: `__is_same(A, B)`, `__builtin_offsetof(S, m)`,
    /// `__builtin_bit_cast(T, x)`, `noexcept(e)`, `typeid(T)`.
    TypeTrait(Name, Vec<super::TemplateArg>),
    /// `{a, b}`.
    List(Vec<Expr>),
    /// `.x = value`, only as an element of a list.
    Designated(Ident, Box<Expr>),
    /// GNU's `[index] = value`, only as an element of a list.
    Placed(Box<Expr>, Box<Expr>),
    /// `e...`, only as an element of a list of arguments or initialisers.
    Pack(Box<Expr>),
    /// `(left op ... op right)`, where one side may be missing.
    Fold {
        op: FoldOp,
        left: Option<Box<Expr>>,
        right: Option<Box<Expr>>,
    },
    Lambda(Box<Lambda>),
    New(Box<New>),
    Delete(Box<Expr>),
    Throw(Option<Box<Expr>>),
    Launch(Box<Launch>),
    /// GNU's `({ ..; value; })`.
    Block(Box<Block>),
    Requires(Box<Requires>),
    /// Only around a name or a member that is the operand of `decltype`, whose meaning they change.
    Parenthesised(Box<Expr>),
}

/// The operator of a fold, as [`ExprKind`] has it between two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldOp {
    Binary(BinaryOp),
    Assign(Option<BinaryOp>),
    MemberPointer { is_arrow: bool },
}

/// `requires (T a) { .. }`
#[derive(Clone, Debug)]
pub struct Requires {
    pub params: Vec<Param>,
    pub requirements: Vec<Requirement>,
}

#[derive(Clone, Debug)]
pub enum Requirement {
    /// `expr;` or `{ expr } noexcept -> concept;`
    Valid { expr: Expr, is_noexcept: bool, concept: Option<Box<Path>> },
    /// `typename T::U;`
    Type(Type),
    /// `requires condition;`
    Holds(Expr),
}

#[derive(Clone, Copy, Debug)]
pub struct IntLiteral {
    pub value: u64,
    pub is_unsigned: bool,
    /// How many `l`s the suffix has.
    pub longs: u8,
    /// A decimal literal without `u` never gets an unsigned type.
    pub is_decimal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Minus,
    Not,
    Complement,
    Deref,
    AddressOf,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    /// `<=>`
    Order,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Comma,
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            UnaryOp::Plus => "+",
            UnaryOp::Minus => "-",
            UnaryOp::Not => "!",
            UnaryOp::Complement => "~",
            UnaryOp::Deref => "*",
            UnaryOp::AddressOf => "&",
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => "++",
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => "--",
        }
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Mul => "*",
            BinaryOp::Div => "/",
            BinaryOp::Rem => "%",
            BinaryOp::Add => "+",
            BinaryOp::Sub => "-",
            BinaryOp::Shl => "<<",
            BinaryOp::Shr => ">>",
            BinaryOp::Order => "<=>",
            BinaryOp::Lt => "<",
            BinaryOp::Le => "<=",
            BinaryOp::Gt => ">",
            BinaryOp::Ge => ">=",
            BinaryOp::Eq => "==",
            BinaryOp::Ne => "!=",
            BinaryOp::BitAnd => "&",
            BinaryOp::BitXor => "^",
            BinaryOp::BitOr => "|",
            BinaryOp::And => "&&",
            BinaryOp::Or => "||",
            BinaryOp::Comma => ",",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CastKind {
    CStyle,
    Static,
    Reinterpret,
    Const,
    Dynamic,
}

#[derive(Clone, Debug)]
pub enum Initializer {
    /// `= value`, where the value is not a list.
    Assign(Expr),
    /// `(a, b)`.
    Parens(Vec<Expr>),
    /// `{a, b}` or `= {a, b}`.
    Braces(Vec<Expr>),
}

#[derive(Clone, Debug)]
pub struct Lambda {
    pub default_capture: Option<CaptureMode>,
    pub captures: Vec<Capture>,
    /// Those written as `[]<class T>`; an `auto` parameter adds none.
    pub template_params: Vec<TemplateParam>,
    /// `is_const` unless the lambda is `mutable`.
    pub signature: Signature,
    pub specifiers: Specifiers,
    pub body: Block,
    /// The identifiers in its body, each once, and `this` if it is written there.
    pub mentions: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaptureMode {
    Value,
    Reference,
}

/// `this` is a capture by reference of the name `this`, and `*this` one by value.
#[derive(Clone, Debug)]
pub struct Capture {
    pub name: Ident,
    pub mode: CaptureMode,
    pub init: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct New {
    pub placement: Vec<Expr>,
    /// An array type for `new T[n]`.
    pub ty: Type,
    pub init: Option<Initializer>,
}

/// `kernel<<<grid, block, shared, stream>>>(args)`.
#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: Expr,
    pub config: Vec<Expr>,
    pub args: Vec<Expr>,
}
