//! Statements, from tree-sitter's tree of a block's outline.

use std::ops::Range;

use source::Span;
use tree_sitter::Node;

use super::decl::Place;
use super::outline::{Outline, statement_end};
use super::path::Context;
use super::{Cause, Failure, PARENS, Parser, Res, plain};
use crate::ast::{Block, DeclKind, Expr, ExprKind, If, Loop, LoopKind, Stmt, StmtKind, Switch, Unroll};
use crate::split::{Meaning, is_macro_like};
use crate::token::{UNROLL, Word};

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn last_child(node: Node) -> Option<Node> {
    node.named_child(u32::try_from(node.named_child_count().checked_sub(1)?).ok()?)
}

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Res<Block> {
        let start = self.at;
        let inner = self.braced()?;
        let (span, errors) = (self.span_from(start), self.errors.len());
        let mut stmts = Vec::new();
        let is_simple = !matches!(self.stream.text(inner.start), "{" | "[" | ";")
            && self.stream.text(inner.start + 1) != ":"
            && (self.stream.word(inner.start) != Word::Statement
                || self.stream.text(inner.start) == "return");
        if is_simple && statement_end(self.stream, inner.clone()) == inner.end {
            // Most small functions are one statement, which leaves the grammar nothing to find.
            stmts.extend(
                (!inner.is_empty()).then(|| self.scoped(|parser| parser.simple(inner.clone(), false))),
            );
        } else {
            self.burn(inner.len() / 8)?;
            let Some(outline) = Outline::new(self.stream, start..inner.end + 1) else {
                return self.expected("a statement");
            };
            let root = outline.tree.root_node();
            let top = root
                .named_child(0)
                .filter(|node| node.kind() == "compound_statement" && root.child_count() == 1);
            stmts = self.statements(&outline, children(top.unwrap_or(root)));
            if root.has_error() && self.errors.len() == errors {
                let failure = Failure { at: inner.end, cause: Cause::Expected("a statement") };
                stmts.insert(0, self.error_statement(failure, span));
            }
        }
        self.at = inner.end + 1;
        Ok(Block { stmts, span })
    }

    pub(super) fn error_statement(&mut self, failure: Failure, span: Span) -> Stmt {
        Stmt { kind: StmtKind::Error(self.error(failure)), span }
    }

    /// In a scope of their own. The grammar puts what follows a label inside it; here it stands beside it.
    fn statements(&mut self, outline: &Outline, mut nodes: Vec<Node>) -> Vec<Stmt> {
        nodes.reverse();
        self.scoped(|parser| {
            let mut stmts = Vec::with_capacity(nodes.len());
            while let Some(node) = nodes.pop() {
                let mut tokens = outline.tokens(node);
                let start = tokens.start;
                stmts.extend(std::iter::from_fn(|| parser.bare_macro(&mut tokens)));
                if tokens.start == start {
                    stmts.push(parser.statement(outline, node));
                } else if !tokens.is_empty() {
                    stmts.push(parser.simple(tokens, false));
                }
                if matches!(node.kind(), "case_statement" | "labeled_statement") {
                    let is_marked =
                        |child: &Node| !matches!(child.kind(), "number_literal" | "statement_identifier");
                    nodes.extend(children(node).into_iter().rev().filter(is_marked));
                }
            }
            stmts
        })
    }

    /// Takes off the front a macro of a missing header that needs no `;`, as `CHECK(x)` before a statement.
    fn bare_macro(&mut self, tokens: &mut Range<usize>) -> Option<Stmt> {
        let (stream, start) = (self.stream, tokens.start);
        if start >= tokens.end || !stream.is_identifier(start) || !is_macro_like(stream.text(start)) {
            return None;
        }
        let has_args = stream.text(start + 1) == "(";
        let end = if has_args { stream.after(start + 1) } else { start + 1 };
        let is_before_statement = has_args
            && end < tokens.end
            && stream.text(tokens.end - 1) == ";"
            && (stream.is_identifier(end) || stream.word(end).begins_declaration());
        if self.scopes.meaning(None, stream.tokens[start].name) != Meaning::Unknown
            || end != tokens.end && !is_before_statement
        {
            return None;
        }
        let call = self.whole(start..end, Self::expression).ok()?;
        tokens.start = end;
        Some(Stmt { span: call.span, kind: StmtKind::Expr(call) })
    }

    /// The body of an `if` or a loop.
    fn substatement(&mut self, outline: &Outline, node: Option<Node>) -> Res<Stmt> {
        let Some(node) = node else { return self.expected("a statement") };
        let mut stmts = self.nested(|parser| Ok(parser.statements(outline, vec![node])))?;
        let span = self.stream.span(outline.tokens(node));
        Ok(if stmts.len() == 1 {
            stmts.remove(0)
        } else {
            Stmt { kind: StmtKind::Block(Block { stmts, span }), span }
        })
    }

    fn statement(&mut self, outline: &Outline, node: Node) -> Stmt {
        let tokens = outline.tokens(node);
        let (span, chain) = (self.stream.span(tokens.clone()), self.chain);
        self.at = tokens.start;
        let result = match node.kind() {
            "ERROR" => self.expected("a statement"),
            "compound_statement" => self.nested(|parser| {
                Ok(StmtKind::Block(Block { stmts: parser.statements(outline, children(node)), span }))
            }),
            "try_statement" => self.substatement(outline, node.named_child(0)).map(|stmt| stmt.kind),
            "if_statement" => self.scoped(|parser| parser.if_statement(outline, node)),
            "switch_statement" => self.scoped(|parser| parser.switch(outline, node)),
            "for_statement" | "while_statement" | "do_statement" => {
                self.scoped(|parser| parser.any_loop(outline, node))
            }
            "case_statement" | "labeled_statement" => return self.label(),
            kind => return self.simple(tokens, kind == "declaration"),
        };
        self.chain = chain;
        result.map_or_else(|failure| self.error_statement(failure, span), |kind| Stmt { kind, span })
    }

    fn label(&mut self) -> Stmt {
        let start = self.at;
        let mut read = || {
            let kind = if self.eat("case") {
                let value = self.assignment()?;
                StmtKind::Case { value, last: self.eat("...").then(|| self.assignment()).transpose()? }
            } else if self.eat("default") {
                StmtKind::Default
            } else {
                StmtKind::Label(self.identifier()?)
            };
            self.expect(":").map(|()| kind)
        };
        let (result, span) = (read(), self.span_from(start));
        result.map_or_else(|failure| self.error_statement(failure, span), |kind| Stmt { kind, span })
    }

    /// A statement that ends in `;`. `looks_declared` is the grammar's guess.
    fn simple(&mut self, tokens: Range<usize>, looks_declared: bool) -> Stmt {
        let span = self.stream.span(tokens.clone());
        let result = self.whole(tokens, |parser| parser.simple_kind(looks_declared));
        result.map_or_else(|failure| self.error_statement(failure, span), |kind| Stmt { kind, span })
    }

    fn simple_kind(&mut self, looks_declared: bool) -> Res<StmtKind> {
        let kind = if self.text() == ";" {
            StmtKind::Empty
        } else if self.eat("break") {
            StmtKind::Break
        } else if self.eat("continue") {
            StmtKind::Continue
        } else if self.eat("goto") {
            StmtKind::Goto(self.identifier()?)
        } else if self.eat("return") {
            StmtKind::Return((self.text() != ";").then(|| self.expression()).transpose()?)
        } else if matches!(self.text(), "asm" | "__asm__" | "__asm") {
            StmtKind::Asm(Box::new(self.asm()?))
        } else if self.is_at_declaration(looks_declared)? {
            return self.declaration(Place::Block).map(StmtKind::Decl);
        } else {
            StmtKind::Expr(self.expression()?)
        };
        self.expect(";").map(|()| kind)
    }

    /// Names decide. Only for `a * b` and `a & b` with an unknown `a` does `looks_declared`.
    fn is_at_declaration(&mut self, looks_declared: bool) -> Res<bool> {
        let start = self.at;
        let is_type = match self.word() {
            _ if matches!(self.text(), "using" | "namespace" | "static_assert") => return Ok(true),
            _ if self.text() == "__extension__" => return Ok(self.ahead(1) != "("),
            Word::Type => {
                self.at += 1;
                true
            }
            _ if matches!(self.text(), "typename" | "decltype") => self.attempt(Self::base_type)?.is_some(),
            Word::Identifier | Word::Other if self.may_be_at_type() => {
                let Some(path) = self.attempt(|parser| parser.path(Context::Declaration))? else {
                    return Ok(false);
                };
                let meaning = self.path_meaning(&path);
                if meaning.is_value() && !self.is_identifier() {
                    self.at = start;
                    return Ok(false);
                }
                meaning.is_type()
            }
            word => return Ok(word.begins_declaration()),
        };
        let is_declared = match self.text() {
            "*" | "&" | "&&" => is_type || looks_declared || self.is_before_initialised_name(),
            "[" => self.stream.text(start) == "auto",
            "(" => {
                let after = self.stream.text(self.stream.after(self.at));
                is_type && self.is_at_pointer_group() && matches!(after, "[" | "(" | "=")
            }
            _ => self.is_identifier() || self.word().begins_declaration(),
        };
        self.at = start;
        Ok(is_declared)
    }

    /// As at `*p = ` and `&x : `. A product can't be assigned to.
    fn is_before_initialised_name(&self) -> bool {
        let is_operator = |at: usize| {
            matches!(self.stream.text(at), "*" | "&" | "&&") || self.stream.word(at) == Word::Qualifier
        };
        let name = (self.at..self.end).find(|&at| !is_operator(at));
        name.is_some_and(|at| self.stream.is_identifier(at) && matches!(self.stream.text(at + 1), "=" | ":"))
    }

    /// Declarations or an expression, without a `;`.
    fn clause(&mut self) -> Res<Stmt> {
        let start = self.at;
        let kind = if self.text() == ";" {
            StmtKind::Empty
        } else if self.is_at_declaration(false)? {
            let kinds = self.declarators(Place::Block, false)?;
            StmtKind::Decl(kinds.into_iter().map(|kind| plain(kind, self.span_from(start))).collect())
        } else {
            StmtKind::Expr(self.expression()?)
        };
        Ok(Stmt { kind, span: self.span_from(start) })
    }

    /// `(init; condition)`, where the condition may declare a variable.
    fn condition(&mut self) -> Res<(Vec<Stmt>, Expr)> {
        self.bracketed(PARENS, |parser| {
            let mut init = Vec::new();
            loop {
                let stream = parser.stream;
                let mut clause =
                    stream.top_level(parser.at..parser.end).take_while(|&at| stream.text(at) != ")");
                if !clause.any(|at| matches!(stream.text(at), "=" | ";" | "{")) {
                    return Ok((init, parser.expression()?));
                }
                let stmt = parser.clause()?;
                if parser.eat(";") {
                    init.push(stmt);
                    continue;
                }
                let name = match &stmt.kind {
                    StmtKind::Expr(value) => return Ok((init, value.clone())),
                    StmtKind::Decl(decls) => decls.last().and_then(|decl| match &decl.kind {
                        DeclKind::Variable(variable) => Some(variable.name.clone()),
                        _ => None,
                    }),
                    _ => None,
                };
                let Some(name) = name else { return parser.expected("a condition") };
                init.push(stmt);
                return Ok((init, Expr { span: name.span, kind: ExprKind::Path(Box::new(name)) }));
            }
        })
    }

    fn if_statement(&mut self, outline: &Outline, node: Node) -> Res<StmtKind> {
        self.at += 1;
        let (is_constexpr, chain) = (self.eat("constexpr"), self.chain);
        let (init, condition) = self.condition()?;
        self.chain = chain;
        let then = self.substatement(outline, node.child_by_field_name("consequence"))?;
        let otherwise = match node.child_by_field_name("alternative").map(last_child) {
            Some(Some(next)) if next.kind() == "if_statement" => {
                self.lengthen_chain()?;
                Some(self.statement(outline, next))
            }
            Some(next) => Some(self.substatement(outline, next)?),
            None => None,
        };
        Ok(StmtKind::If(Box::new(If { is_constexpr, init, condition, then, otherwise })))
    }

    fn switch(&mut self, outline: &Outline, node: Node) -> Res<StmtKind> {
        self.at += 1;
        let (init, value) = self.condition()?;
        let body = match self.substatement(outline, last_child(node))? {
            Stmt { kind: StmtKind::Block(block), .. } => block,
            stmt => Block { span: stmt.span, stmts: vec![stmt] },
        };
        Ok(StmtKind::Switch(Box::new(Switch { init, value, body })))
    }

    fn any_loop(&mut self, outline: &Outline, node: Node) -> Res<StmtKind> {
        let (mut start, keyword) = (self.at, self.text());
        let unroll = self.unroll_before(start)?;
        let body_node = node.child_by_field_name("body");
        let mut body = None;
        if keyword == "do" {
            body = Some(self.substatement(outline, body_node)?);
            start = body_node.map_or(start, |body| outline.tokens(body).end);
        }
        self.at = start + 1;
        let mut declared = Vec::new();
        let mut kind = match keyword {
            "do" => LoopKind::DoWhile(self.bracketed(PARENS, Self::expression)?),
            "for" => self.bracketed(PARENS, Self::for_header)?,
            _ => {
                let (init, condition) = self.condition()?;
                declared = init;
                LoopKind::For { init: None, condition: Some(condition), step: None }
            }
        };
        let header = self.span_from(start);
        let mut body = body.map_or_else(|| self.substatement(outline, body_node), Ok)?;
        if let LoopKind::For { condition, .. } = &mut kind
            && let Some(condition) = condition.take_if(|_| !declared.is_empty())
        {
            let (span, otherwise) = (body.span, Some(Stmt { kind: StmtKind::Break, span: header }));
            let test = If { is_constexpr: false, init: declared, condition, then: body, otherwise };
            body = Stmt { kind: StmtKind::If(Box::new(test)), span };
        }
        Ok(StmtKind::Loop(Box::new(Loop { kind, body, unroll, header })))
    }

    fn for_header(&mut self) -> Res<LoopKind> {
        let init = self.clause()?;
        if let StmtKind::Decl(decls) = &init.kind
            && let [decl] = &decls[..]
            && self.eat(":")
        {
            return Ok(LoopKind::Range { decl: Box::new(decl.clone()), range: self.expression()? });
        }
        self.expect(";")?;
        let condition = (self.text() != ";").then(|| self.expression()).transpose()?;
        self.expect(";")?;
        let step = (self.text() != ")").then(|| self.expression()).transpose()?;
        Ok(LoopKind::For {
            init: (!matches!(init.kind, StmtKind::Empty)).then(|| Box::new(init)),
            condition,
            step,
        })
    }

    fn unroll_before(&mut self, keyword: usize) -> Res<Option<Unroll>> {
        /// No pragma is longer.
        const REACH: usize = 128;
        let stream = self.stream;
        let is_pragma = |&at: &usize| stream.text(at) == UNROLL && stream.after(at + 1) == keyword;
        let mut nearby =
            (keyword.saturating_sub(REACH)..keyword).rev().take_while(|&at| stream.text(at) != ";");
        let Some(pragma) = nearby.find(is_pragma) else { return Ok(None) };
        let count = pragma + 2..keyword - 1;
        let count = (!count.is_empty()).then(|| self.whole(count, Self::expression)).transpose()?;
        Ok(Some(Unroll { count, span: stream.tokens[pragma].span }))
    }
}
