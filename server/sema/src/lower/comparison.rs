//! The comparisons that C++20 makes of others: `<=>`, `!=` from `==`, and those that are `= default`.

use syntax::ast::{BinaryOp, UnaryOp};

use super::Val;
use crate::context::Sema;
use crate::names::Entity;
use crate::types::{Kind, Length, Ty};

/// A defaulted comparison of a longer array is not written out.
const COMPARED_ELEMENTS: u64 = 256;

impl Sema<'_> {
    /// For operands that no operator of that very name takes. None if no other will do either.
    pub fn rewritten_comparison(&mut self, op: BinaryOp, operands: &[Val; 2]) -> Option<Val> {
        use BinaryOp::*;
        let reversed = [operands[1].clone(), operands[0].clone()];
        match op {
            Eq | Ne => {
                let equal =
                    self.overloaded(&["=="], operands).or_else(|| self.overloaded(&["=="], &reversed));
                let equal = equal.or_else(|| {
                    self.has_defaulted_order(operands).then(|| self.compare_members(Eq, operands))
                })?;
                Some(if op == Eq { equal } else { self.unary_on(UnaryOp::Not, equal) })
            }
            Lt | Le | Gt | Ge => {
                let zero = self.literal(Ty::INT, 0);
                if let Some(order) = self.overloaded(&["<=>"], operands) {
                    return Some(self.binary(op, order, |_| zero.clone()));
                }
                let order = self.overloaded(&["<=>"], &reversed)?;
                Some(self.binary(op, zero, |_| order.clone()))
            }
            _ => None,
        }
    }

    /// `==` or `<=>` of each member in turn, up to the first that differs.
    pub fn compare_members(&mut self, op: BinaryOp, [a, b]: &[Val; 2]) -> Val {
        let pairs: Vec<[Val; 2]> = match self.kind(a.ty) {
            Kind::Class(class) if self.layout(class).size.is_ok() => {
                let layout = self.layout(class);
                layout
                    .fields
                    .iter()
                    .map(|field| [a, b].map(|side| self.part_of(side.clone(), field)))
                    .collect()
            }
            Kind::Array(_, Length::Known(length)) if length <= COMPARED_ELEMENTS => {
                let element = |at| {
                    let index = self.literal(Ty::LONG, at);
                    [a, b].map(|side| self.element(side.clone(), index.clone()))
                };
                (0..length).map(element).collect()
            }
            _ => return self.not_supported("this comparison", &[a.clone(), b.clone()]),
        };
        let zero = self.literal(Ty::INT, 0);
        let start = self.binary(op, zero.clone(), |_| zero.clone());
        pairs.into_iter().fold(start, |so_far, pair| {
            let next = |sema: &mut Self| match sema.kind(pair[0].ty) {
                Kind::Array(..) => sema.compare_members(op, &pair),
                _ => sema.binary(op, pair[0].clone(), |_| pair[1].clone()),
            };
            if op == BinaryOp::Eq {
                return self.binary(BinaryOp::And, so_far, next);
            }
            let next = next(self);
            self.call_standard("__first_difference", vec![so_far, next])
        })
    }

    pub fn call_standard(&mut self, name: &str, args: Vec<Val>) -> Val {
        match self.standard_entity(name) {
            Some(Entity::Functions(set)) => self.call_set(&set, None, args, false),
            _ => self.not_supported(&format!("`std::{name}`"), &args),
        }
    }
}
