//! Structured bindings: of an array, of a class that follows the protocol of `std::tuple`, or of a struct.

use ir::{Constant, Scalar};
use syntax::Name;
use syntax::ast::{self, TypeKind};

use super::{Category, Val};
use crate::context::{ClassId, Sema};
use crate::names::Entity;
use crate::overloads::OverloadSet;
use crate::templates::{Arg, Outcome};
use crate::types::{Kind, Ty};

impl<'a> Sema<'a> {
    pub fn structured_binding(&mut self, binding: &'a ast::Binding, value: Val) {
        let is_copy = matches!(binding.ty.kind, TypeKind::Auto) && self.is_aggregate(value.ty);
        let is_lvalue = !is_copy && (value.is_lvalue() || matches!(binding.ty.kind, TypeKind::Reference(_)));
        let mut whole =
            if is_copy { self.construct_temporary(value.ty.plain(), vec![value], false) } else { value };
        whole.ty.is_const |= match &binding.ty.kind {
            TypeKind::Reference(inner) | TypeKind::RvalueReference(inner) => inner.is_const,
            _ => binding.ty.is_const,
        };
        let whole = whole.with_category(if is_lvalue { Category::Lvalue } else { Category::Xvalue });
        for (at, &ident) in binding.names.iter().enumerate() {
            let (part, declared) = self.at(ident.span, |sema| sema.binding_part(&whole, at));
            let declared = declared.unwrap_or(part.ty);
            let var = self.declare_reference(ident, part);
            self[var].declared = Some(declared);
        }
    }

    /// With the type that `decltype` gives for it, where that is another.
    fn binding_part(&mut self, whole: &Val, at: usize) -> (Val, Option<Ty>) {
        let operands = std::slice::from_ref(whole);
        let class = match self.kind(whole.ty) {
            Kind::Class(class) => class,
            Kind::Array(..) => {
                let index = self.literal(Ty::SIZE, at as u64);
                return (self.element(whole.clone(), index), None);
            }
            _ => {
                return (
                    self.reject("invalid expression", "this can't be taken apart".into(), operands),
                    None,
                );
            }
        };
        let index = Arg::Value(Ty::SIZE, Constant::Bits(Scalar::U64, at as u64));
        if self.standard_member("tuple_size", vec![Arg::Type(whole.ty.plain())], "value").is_some() {
            let declared =
                match self.standard_member("tuple_element", vec![index.clone(), Arg::Type(whole.ty)], "type")
                {
                    Some(Entity::Type(ty)) => Some(ty),
                    _ => None,
                };
            return (self.call_get(whole, class, index), declared);
        }
        let ancestry = self.ancestry(class);
        let found = ancestry.iter().find_map(|&owner| {
            Some((owner, *self.layout(owner).fields.iter().filter(|field| !field.is_base).nth(at)?))
        });
        let Some((owner, field)) = found else {
            return (self.not_supported("this structured binding", operands), None);
        };
        let object = self.as_base(whole.clone(), class, owner);
        let storage = self.part_of(object, &field);
        let declared = storage.ty;
        (self.through_reference(storage), Some(declared))
    }

    fn call_get(&mut self, whole: &Val, class: ClassId, index: Arg) -> Val {
        let (name, args) = (Name::new("get"), Some([index].into()));
        if let Some(Entity::Functions(set)) = self.class_member(class, name, false)
            && set.overloads.iter().any(|&overload| self[overload].is_template())
        {
            return self.call_set(&OverloadSet { args, ..set }, Some(whole.clone()), Vec::new(), false);
        }
        match self.associated_functions(whole.ty, name) {
            set if set.overloads.is_empty() => {
                self.not_supported("this structured binding", std::slice::from_ref(whole))
            }
            set => self.call_set(&OverloadSet { args, ..set }, None, vec![whole.clone()], false),
        }
    }

    /// `std::template<args>::member`, if there is such a thing.
    fn standard_member(&mut self, template: &str, args: Vec<Arg>, member: &str) -> Option<Entity> {
        let Entity::Template(template) = self.standard_entity(template)? else { return None };
        let found = self.substitute(|sema| {
            let class = sema.instantiate(template, &args, sema.span());
            sema.member_of(&class, Name::new(member), false)
        });
        if let Outcome::Fits(found) | Outcome::Unknown(found, _) = found { found } else { None }
    }

    pub fn standard_entity(&mut self, name: &str) -> Option<Entity> {
        let std = self.namespace(&[Name::new("std")]);
        self.namespace_member(std, Name::new(name), false)
    }
}
