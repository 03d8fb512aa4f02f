//! Statements.

use source::Span;

use super::{Decl, Expr, Ident, SyntaxError};

#[derive(Clone, Debug)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Empty,
    Expr(Expr),
    /// One for each declarator.
    Decl(Vec<Decl>),
    /// Also a `try` block, without its handlers.
    Block(Block),
    If(Box<If>),
    Switch(Box<Switch>),
    /// A label stands alone in its block's list, before the statement that it marks. `last` is for GNU's
    /// `case 1 ... 4:`.
    Case {
        value: Expr,
        last: Option<Expr>,
    },
    Default,
    Label(Ident),
    Loop(Box<Loop>),
    Break,
    Continue,
    Return(Option<Expr>),
    Goto(Ident),
    Asm(Box<Asm>),
    /// It may do anything, and declare anything.
    Error(SyntaxError),
}

/// A condition that declares a variable, `if (T x = e)`, comes as that declaration in `init` and the
/// condition `x`. The same holds for `switch`.
#[derive(Clone, Debug)]
pub struct If {
    pub is_constexpr: bool,
    pub init: Vec<Stmt>,
    pub condition: Expr,
    pub then: Stmt,
    pub otherwise: Option<Stmt>,
}

#[derive(Clone, Debug)]
pub struct Switch {
    pub init: Vec<Stmt>,
    pub value: Expr,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub kind: LoopKind,
    pub body: Stmt,
    pub unroll: Option<Unroll>,
    /// From the keyword to the closing parenthesis; for `do`, the final `while (..)`.
    pub header: Span,
}

#[derive(Clone, Debug)]
pub enum LoopKind {
    /// Also `while`. `while (T x = e) s` comes as `for (;;) { T x = e; if (x) s else break; }`.
    For {
        init: Option<Box<Stmt>>,
        condition: Option<Expr>,
        step: Option<Expr>,
    },
    DoWhile(Expr),
    /// The declaration is a variable or a structured binding, with no initialiser.
    Range {
        decl: Box<Decl>,
        range: Expr,
    },
}

/// `#pragma unroll` or `#pragma unroll count`. nvcc ignores `#pragma nounroll`.
#[derive(Clone, Debug)]
pub struct Unroll {
    pub count: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Asm {
    pub is_volatile: bool,
    pub template: String,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct AsmOperand {
    pub constraint: String,
    pub value: Expr,
}
