//! Fold expressions, such as `(0 + ... + xs)`: one operator between the elements of a pack.

use syntax::ast::{BinaryOp, Expr, FoldOp};

use super::Val;
use crate::context::Sema;
use crate::templates::Packs;
use crate::types::Ty;

/// One side of the `...`, read for one element of its packs.
type Term<'a, 'p> = (&'a Expr, &'p Packs, usize);

impl<'a> Sema<'a> {
    pub fn fold(&mut self, op: FoldOp, left: Option<&'a Expr>, right: Option<&'a Expr>) -> Val {
        let sides = [left, right].map(|side| side.map(|side| (side, self.packs_of_expr(side))));
        let terms: Vec<Term> = sides
            .iter()
            .flatten()
            .flat_map(|(side, packs)| (0..packs.length).map(move |at| (*side, packs, at)))
            .collect();
        let leans_left = sides[0].as_ref().is_none_or(|side| side.1.is_empty());
        let folded = match op {
            FoldOp::Binary(op) => self.fold_binary(op, &terms, leans_left),
            FoldOp::Assign(op) => self.fold_assignment(op, &terms, leans_left),
            FoldOp::MemberPointer { is_arrow } => {
                self.fold_values(&terms, leans_left, |sema, [object, pointer]| {
                    let object = if is_arrow { sema.dereference(object) } else { object };
                    sema.pointed_field([object, pointer])
                })
            }
        };
        folded.unwrap_or_else(|| match op {
            FoldOp::Binary(BinaryOp::Comma) => self.void(),
            _ => self.literal(Ty::BOOL, (op == FoldOp::Binary(BinaryOp::And)).into()),
        })
    }

    fn term(&mut self, (expr, packs, at): Term<'a, '_>) -> Val {
        self.at_element(packs, at, |sema| sema.expr(expr))
    }

    fn fold_binary(&mut self, op: BinaryOp, terms: &[Term<'a, '_>], leans_left: bool) -> Option<Val> {
        if !leans_left && !matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Comma) {
            return self.fold_values(terms, false, |sema, [a, b]| sema.binary(op, a, |_| b.clone()));
        }
        let (&first, rest) = terms.split_first()?;
        let first = self.term(first);
        Some(rest.iter().fold(first, |left, &next| self.binary(op, left, |sema| sema.term(next))))
    }

    /// Reads all the terms from left to right, and then combines them.
    fn fold_values(
        &mut self,
        terms: &[Term<'a, '_>],
        leans_left: bool,
        combine: impl Fn(&mut Self, [Val; 2]) -> Val,
    ) -> Option<Val> {
        let values = Vec::from_iter(terms.iter().map(|&term| self.term(term))).into_iter();
        match leans_left {
            true => values.reduce(|left, right| combine(self, [left, right])),
            false => values.rev().reduce(|right, left| combine(self, [left, right])),
        }
    }

    /// An assignment reads its right side before its left, so the terms go from the last to the first.
    fn fold_assignment(
        &mut self,
        op: Option<BinaryOp>,
        terms: &[Term<'a, '_>],
        leans_left: bool,
    ) -> Option<Val> {
        if !leans_left {
            let (&last, targets) = terms.split_last()?;
            let last = self.term(last);
            return Some(targets.iter().rev().fold(last, |value, &target| {
                let value = self.loaded(value);
                let target = self.term(target);
                self.assign_or_call(op, [target, value])
            }));
        }
        let (&target, sources) = terms.split_first()?;
        let read = |&source: &Term<'a, '_>| {
            let value = self.term(source);
            self.loaded(value)
        };
        let values: Vec<Val> = sources.iter().rev().map(read).collect();
        let target = self.term(target);
        Some(values.into_iter().rev().fold(target, |target, value| self.assign_or_call(op, [target, value])))
    }
}
