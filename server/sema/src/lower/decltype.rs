//! The types of expressions, which are learnt by lowering them into a body that is thrown away.

use syntax::ast::{Expr, ExprKind};

use super::{Category, Val};
use crate::context::Sema;
use crate::names::Entity;
use crate::types::{Kind, Ty};

impl<'a> Sema<'a> {
    pub fn decltype(&mut self, expr: &'a Expr) -> Ty {
        self.unevaluated(|sema| sema.expr_with_decltype(expr).1)
    }

    /// A name or a member gives the type that it was declared with.
    pub fn expr_with_decltype(&mut self, expr: &'a Expr) -> (Val, Ty) {
        let (value, entity) = match &expr.kind {
            ExprKind::Path(path) => (self.expr(expr), self.resolve_path(path, false)),
            ExprKind::Member { object, member, is_arrow } => {
                self.at(expr.span, |sema| sema.named_member(object, member, *is_arrow))
            }
            _ => {
                let value = self.expr(expr);
                return (value.clone(), self.type_with_category(&value));
            }
        };
        let declared = match entity {
            Some(Entity::Variable(var)) => Some(self[var].declared.unwrap_or(self[var].ty)),
            Some(Entity::Field(class, name)) => self.field(class, name).map(|field| field.ty),
            _ => None,
        };
        let ty = declared.unwrap_or(value.ty);
        self.why_opaque(ty).into_iter().for_each(|why| self.note_unknown(why));
        (value, ty)
    }

    /// `decltype((expr))`
    pub fn type_of_expression(&mut self, expr: &'a Expr) -> Ty {
        let value = self.unevaluated(|sema| sema.expr(expr));
        self.type_with_category(&value)
    }

    /// A reference, unless the value is a temporary.
    pub fn type_with_category(&mut self, value: &Val) -> Ty {
        match value.place().map(|place| place.category) {
            _ if matches!(self.kind(value.ty), Kind::Opaque(_)) => value.ty,
            Some(Category::Lvalue) => self.reference_to(value.ty),
            Some(Category::Xvalue) => self.rvalue_reference_to(value.ty),
            _ => value.ty,
        }
    }
}
