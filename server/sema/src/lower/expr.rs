//! Expressions, by their kind.

use ir::{Scalar, eval};
use syntax::ast::{Expr, ExprKind, IntLiteral};

use super::{Form, Val};
use crate::context::Sema;
use crate::types::{Number, Ty};

/// How far into an array `[index] = value` may reach.
const PLACED_ELEMENTS: usize = 1 << 16;

impl<'a> Sema<'a> {
    pub fn expr(&mut self, expr: &'a Expr) -> Val {
        let outer = std::mem::replace(&mut self.body.builder.span, expr.span);
        let value = match self.substitution_failure().map_or_else(|| self.spend_step(expr.span), Err) {
            Ok(()) => self.expr_kind(expr),
            Err(why) => self.unknown(why, &[]),
        };
        self.body.builder.span = outer;
        Val { span: expr.span, ..value }
    }

    fn expr_kind(&mut self, expr: &'a Expr) -> Val {
        match &expr.kind {
            ExprKind::Int(literal) => self.literal(Ty::of(integer_type(literal)), literal.value),
            ExprKind::Float { value, is_single } => {
                let number = if *is_single { Number::Float } else { Number::Double };
                self.literal(Ty::of(number), eval::from_f64(number.scalar(), *value))
            }
            ExprKind::Char(code) => {
                self.literal(Ty::of(if *code < 256 { Number::Char } else { Number::Int }), (*code).into())
            }
            ExprKind::String(text) => self.string_literal(text),
            ExprKind::Bool(value) => self.literal(Ty::BOOL, (*value).into()),
            ExprKind::Nullptr => self.literal(Ty::NULL, 0),
            ExprKind::This => self.this_pointer(),
            ExprKind::Path(path) => self.path_value(path),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(..) => {
                self.note_product(expr);
                self.binary_chain(expr)
            }
            ExprKind::Assign(op, target, value) => self.assignment(*op, target, value),
            ExprKind::Conditional(condition, then, otherwise) => self.conditional(condition, then, otherwise),
            ExprKind::Call(callee, args) => self.call(callee, args),
            ExprKind::Construct(ty, init) => self.construct_expr(ty, init),
            ExprKind::Index(array, index) => self.index(array, index),
            ExprKind::Member { object, member, is_arrow } => self.named_member(object, member, *is_arrow).0,
            ExprKind::MemberPointer { object, pointer, is_arrow } => {
                let operands = [self.object(object, *is_arrow), self.expr(pointer)];
                self.pointed_field(operands)
            }
            ExprKind::Cast(kind, ty, operand) => {
                let (ty, operand) = (self.resolve_type(ty), self.expr(operand));
                self.cast(*kind, operand, ty)
            }
            ExprKind::Sizeof(operand) => self.size_query(operand),
            ExprKind::Alignof(operand) => self.alignment_query(operand),
            ExprKind::SizeofPack(pack) => self.pack_size_query(*pack),
            ExprKind::TypeTrait(name, args) => self.type_trait(*name, args),
            ExprKind::List(items) => self.list(items),
            ExprKind::Requires(requires) => {
                let truth = self.requires_expression(requires);
                self.answer(Ty::BOOL, truth.map(u64::from))
            }
            ExprKind::Designated(_, inner)
            | ExprKind::Placed(_, inner)
            | ExprKind::Pack(inner)
            | ExprKind::Parenthesised(inner) => self.expr(inner),
            ExprKind::Fold { op, left, right } => self.fold(*op, left.as_deref(), right.as_deref()),
            ExprKind::Lambda(lambda) => self.lambda(lambda),
            ExprKind::New(new) => self.new_expr(new),
            ExprKind::Delete(pointer) => self.delete_expr(pointer),
            ExprKind::Throw(_) => {
                self.effect(ir::Op::Intrinsic(ir::Intrinsic::Trap, Default::default()));
                self.void()
            }
            ExprKind::Launch(launch) => self.launch(launch),
            ExprKind::Block(block) => self.statement_expr(block),
        }
    }

    /// The arguments of a call, with packs expanded.
    pub fn exprs(&mut self, exprs: &'a [Expr]) -> Vec<Val> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            match &expr.kind {
                ExprKind::Pack(pattern) => values.extend(self.expanded(pattern)),
                _ => values.push(self.expr(expr)),
            }
        }
        values
    }

    fn expanded(&mut self, pattern: &'a Expr) -> Vec<Val> {
        let packs = self.packs_of_expr(pattern);
        match (0..packs.length).any(|at| packs.is_open(at)) && !packs.is_empty() {
            true => vec![self.unknown(self.dependent, &[])],
            false => self.expand(&packs, |sema| sema.expr(pattern)),
        }
    }

    pub fn list(&mut self, exprs: &'a [Expr]) -> Val {
        if exprs.iter().any(|expr| matches!(expr.kind, ExprKind::Placed(..))) {
            return self.placed_list(exprs);
        }
        let mut items = Vec::with_capacity(exprs.len());
        for expr in exprs {
            match &expr.kind {
                ExprKind::Pack(pattern) => {
                    items.extend(self.expanded(pattern).into_iter().map(|item| (None, item)))
                }
                ExprKind::Designated(field, value) => items.push((Some(field.name), self.expr(value))),
                _ => items.push((None, self.expr(expr))),
            }
        }
        self.val(Ty::VOID, Form::List(items.into()))
    }

    /// `{[2] = a, b}` is `{{}, {}, a, b}`.
    fn placed_list(&mut self, exprs: &'a [Expr]) -> Val {
        let (mut items, mut next) = (Vec::new(), 0);
        for expr in exprs {
            if let ExprKind::Placed(index, _) = &expr.kind {
                next = match self.integer(index).map(usize::try_from) {
                    Ok(Ok(index)) if index < PLACED_ELEMENTS => index,
                    Ok(_) => return self.not_supported("an initialiser for an element this far out", &[]),
                    Err(why) => return self.unknown(why, &[]),
                };
            }
            items.resize(items.len().max(next + 1), (None, self.list(&[])));
            items[next].1 = self.expr(expr);
            next += 1;
        }
        self.val(Ty::VOID, Form::List(items.into()))
    }

    pub fn condition(&mut self, expr: &'a Expr) -> ir::Value {
        let value = self.expr(expr);
        self.truth_of(value)
    }

    pub fn truth_of(&mut self, value: Val) -> ir::Value {
        let value = self.at(value.span, |sema| sema.convert_explicitly(value, Ty::BOOL));
        let value = self.rvalue(value);
        self.body.builder.convert(value, Scalar::Bool)
    }

    /// `a + b + c + ...` leans left, and may be too long to recurse down.
    fn binary_chain(&mut self, mut expr: &'a Expr) -> Val {
        let mut steps = smallvec::SmallVec::<[_; 4]>::new();
        while let ExprKind::Binary(op, left, right) = &expr.kind {
            steps.push((*op, right, expr.span));
            expr = left;
        }
        let first = self.expr(expr);
        steps.into_iter().rev().fold(first, |left, (op, right, span)| Val {
            span,
            ..self.at(span, |sema| sema.binary(op, left, |sema| sema.expr(right)))
        })
    }
}

pub fn integer_type(literal: &IntLiteral) -> Number {
    let fits = |number: &Number| {
        let scalar = number.scalar();
        let is_allowed = if scalar.is_signed() {
            !literal.is_unsigned
        } else {
            literal.is_unsigned || !literal.is_decimal
        };
        is_allowed && literal.value <= u64::MAX >> (64 - scalar.size() * 8 + u32::from(scalar.is_signed()))
    };
    use Number::*;
    let all = [Int, Unsigned, Long, UnsignedLong, LongLong, UnsignedLongLong];
    all.into_iter().skip(2 * usize::from(literal.longs)).find(fits).unwrap_or(UnsignedLongLong)
}
