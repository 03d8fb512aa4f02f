//! `#if` and its relatives.

use std::sync::Arc;

use source::Span;

use super::directive::is_cuda_keyword;
use super::{Branches, Preprocessor, toolkit};
use crate::ast::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::stream::Stream;
use crate::token::{Kind, Token};
use crate::{Name, ProblemKind, parse};

/// An `#if` one of whose branches is being read.
pub(super) struct Conditional {
    pub span: Span,
    /// The name after an `#ifndef`, which may be an include guard.
    pub guard: Option<Name>,
    /// Its latest condition is a plain number, so what it leaves out is as good as a comment.
    pub is_disabled: bool,
    pub skipped: Branches,
}

impl Preprocessor<'_> {
    pub(super) fn begin_conditional(&mut self, directive: &str, operands: &[Token], span: Span) {
        let guard = operands.first().filter(|_| directive == "ifndef").map(|name| name.name);
        self.input.conditionals.push(Conditional {
            span,
            guard,
            is_disabled: false,
            skipped: Branches::default(),
        });
        if !self.holds(directive, operands, span) {
            self.skip_branches(true);
        }
    }

    pub(super) fn end_taken_branch(&mut self, directive: &str, span: Span) {
        if self.input.conditionals.is_empty() {
            self.report(ProblemKind::Syntax, span, format!("this `#{directive}` has no `#if`"));
        } else if directive == "endif" {
            self.end_conditional(span);
        } else {
            self.skip_branches(false);
        }
    }

    /// Skips past the `#endif`, or if one may still be taken, into the first branch that holds.
    fn skip_branches(&mut self, may_take: bool) {
        let (mut depth, mut start) = (0, self.input.lexer.clone());
        while !self.is_stopped && self.input.lexer.skip_to_directive() {
            let Some(name) = self.input.lexer.next_on_line() else { continue };
            self.spend(1, name.span);
            match name.text() {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                "endif" => {
                    self.note_skipped(start);
                    self.rest_of_line();
                    return self.end_conditional(name.span);
                }
                "elif" | "elifdef" | "elifndef" | "else" if depth == 0 && may_take => {
                    self.note_skipped(start);
                    let operands = self.rest_of_line();
                    start = self.input.lexer.clone();
                    if self.holds(name.text().trim_start_matches("el"), &operands, name.span) {
                        return;
                    }
                }
                _ => {}
            }
        }
    }

    fn holds(&mut self, test: &str, operands: &[Token], span: Span) -> bool {
        if let Some(open) = self.input.conditionals.last_mut() {
            open.is_disabled = matches!(operands, [only] if only.kind == Kind::Number);
        }
        match test {
            "if" => self.evaluate(operands, span),
            "ifdef" => operands.first().is_some_and(|token| self.is_defined(token.name)),
            "ifndef" => !operands.first().is_some_and(|token| self.is_defined(token.name)),
            _ => true,
        }
    }

    fn is_defined(&mut self, name: Name) -> bool {
        let is_known = self.is_known(name);
        if !is_known {
            self.note_undefined(name);
        }
        is_known
    }

    fn note_undefined(&mut self, name: Name) {
        if let Some(open) = self.input.conditionals.last_mut() {
            open.skipped.undefined.push(name);
        }
    }

    fn is_known(&mut self, name: Name) -> bool {
        self.macros.get(name).is_some()
            || is_cuda_keyword(name)
            || toolkit::QUESTIONS.contains(&name.as_str())
            || matches!(name.as_str(), "__has_include" | "__LINE__" | "__FILE__" | "__COUNTER__")
    }

    fn evaluate(&mut self, operands: &[Token], span: Span) -> bool {
        let tokens =
            self.isolated(operands, span, |this| std::iter::from_fn(|| this.next_operand()).collect());
        let value = parse::condition(&Arc::new(Stream::of(tokens))).as_ref().and_then(value_of);
        if value.is_none() && !self.is_stopped {
            self.report(ProblemKind::Syntax, span, "cannot evaluate this condition; taken as false".into());
            self.input
                .conditionals
                .last_mut()
                .into_iter()
                .for_each(|open| open.skipped.is_unevaluated = true);
        }
        value.is_some_and(|value| value.bits != 0)
    }

    /// The next token of a condition, with a number in place of each name.
    fn next_operand(&mut self) -> Option<Token> {
        let token = self.next_expanded()?;
        // A hole in a Python string is no number, so the condition is reported.
        if !token.is_identifier() || token.text().starts_with('$') {
            return Some(token);
        }
        let operand = self.parenthesised(token);
        let inner = operand.as_deref().and_then(|call| call.get(1..call.len().checked_sub(1)?));
        let value = match (token.text(), inner) {
            ("defined", Some(inner)) => self.is_defined(inner.first()?.name),
            ("defined", None) => {
                let name = self.next_unexpanded()?.name;
                self.is_defined(name)
            }
            ("__has_include", Some(inner)) => self.has_include(inner, token.span),
            (question, Some(inner)) if toolkit::QUESTIONS.contains(&question) => {
                let name: String = inner.iter().map(|token| token.text()).collect();
                return Some(Token::new(Kind::Number, toolkit::answer(question, &name), token.span));
            }
            // A function-like macro of a missing header counts as 0, as any other unknown name does.
            _ => {
                self.note_undefined(token.name);
                false
            }
        };
        Some(Token::new(Kind::Number, if value { "1" } else { "0" }, token.span))
    }
}

#[derive(Clone, Copy)]
struct Number {
    bits: u64,
    is_unsigned: bool,
}

impl From<bool> for Number {
    fn from(value: bool) -> Number {
        Number { bits: value.into(), is_unsigned: false }
    }
}

fn value_of(expr: &Expr) -> Option<Number> {
    Some(match &expr.kind {
        ExprKind::Int(literal) => Number {
            bits: literal.value,
            is_unsigned: literal.is_unsigned || literal.value > i64::MAX as u64,
        },
        ExprKind::Char(value) => Number { bits: (*value).into(), is_unsigned: false },
        ExprKind::Bool(value) => (*value).into(),
        ExprKind::Unary(op, operand) => {
            let value = value_of(operand)?;
            match op {
                UnaryOp::Plus => value,
                UnaryOp::Minus => Number { bits: value.bits.wrapping_neg(), ..value },
                UnaryOp::Complement => Number { bits: !value.bits, ..value },
                UnaryOp::Not => (value.bits == 0).into(),
                _ => return None,
            }
        }
        ExprKind::Conditional(test, then, otherwise) => {
            value_of(if value_of(test)?.bits != 0 { then } else { otherwise })?
        }
        ExprKind::Binary(op, left, right) => match (op, value_of(left)?) {
            (BinaryOp::And, Number { bits: 0, .. }) => false.into(),
            (BinaryOp::Or, Number { bits: 1.., .. }) => true.into(),
            (_, left) => apply(*op, left, value_of(right)?)?,
        },
        _ => return None,
    })
}

fn apply(op: BinaryOp, left: Number, right: Number) -> Option<Number> {
    let is_unsigned = left.is_unsigned || (right.is_unsigned && !matches!(op, BinaryOp::Shl | BinaryOp::Shr));
    let widen = |bits: u64| if is_unsigned { i128::from(bits) } else { i128::from(bits as i64) };
    let (a, b) = (widen(left.bits), widen(right.bits));
    let result = match op {
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::Div => a.checked_div(b)?,
        BinaryOp::Rem => a.checked_rem(b)?,
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Shl => a << b.clamp(0, 64),
        BinaryOp::Shr => a >> b.clamp(0, 64),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::BitOr => a | b,
        BinaryOp::Comma => b,
        BinaryOp::Lt => return Some((a < b).into()),
        BinaryOp::Le => return Some((a <= b).into()),
        BinaryOp::Gt => return Some((a > b).into()),
        BinaryOp::Ge => return Some((a >= b).into()),
        BinaryOp::Eq => return Some((a == b).into()),
        BinaryOp::Ne => return Some((a != b).into()),
        BinaryOp::Order => return None,
        BinaryOp::And | BinaryOp::Or => return Some((b != 0).into()),
    };
    Some(Number { bits: result as u64, is_unsigned })
}
