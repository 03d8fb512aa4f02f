//! Enumerations.

use ir::{Constant, eval};
use syntax::{Name, ast};

use super::{Kind, Number, Ty};
use crate::context::{ScopeId, Sema};
use crate::names::Entity;
use crate::templates::Arg;

pub struct Enum {
    pub name: Option<Name>,
    pub underlying: Number,
    pub is_scoped: bool,
    /// Holds the enumerators.
    pub scope: ScopeId,
    pub names: Vec<Name>,
    /// The enumerators whose value is known.
    pub values: Vec<(Name, u64)>,
}

impl<'a> Sema<'a> {
    pub fn enum_type(&mut self, definition: &'a ast::Enum) -> Ty {
        let key = (std::ptr::from_ref(definition).addr(), self.scope);
        if let Some(&ty) = self.types.defined.get(&key) {
            return ty;
        }
        let fixed = definition.underlying.as_ref().map(|ty| self.resolve_type(ty));
        let underlying = fixed.and_then(|ty| self.number(ty)).unwrap_or(Number::Int);
        let scope = self.new_scope(self.scope);
        let name = definition.name.map(|ident| ident.name);
        let names = definition.enumerators.iter().flatten().map(|each| each.name.name).collect();
        let id = self.add(Enum {
            name,
            underlying,
            is_scoped: definition.is_scoped,
            scope,
            names,
            values: Vec::new(),
        });
        let ty = self.intern(Kind::Enum(id));
        self.types.defined.insert(key, ty);

        let mut next = Ok(0);
        for enumerator in definition.enumerators.iter().flatten() {
            let value = match &enumerator.value {
                Some(value) => self.within(scope, |sema| sema.integer(value)),
                None => next,
            };
            next = value.map(|value: i64| value.wrapping_add(1));
            let arg = match value {
                Ok(value) => {
                    if fixed.is_none() {
                        self[id].underlying = self[id].underlying.max(narrowest_holding(value));
                    }
                    let scalar = self[id].underlying.scalar();
                    let bits = eval::normalize(scalar, value as u64);
                    self[id].values.push((enumerator.name.name, bits));
                    Arg::Value(ty, Constant::Bits(scalar, bits))
                }
                Err(why) => Arg::Unknown(ty, why),
            };
            self.declare_in(scope, enumerator.name.name, Entity::Constant(arg));
        }
        ty
    }

    pub fn enumerator(&mut self, definition: &'a ast::Enum, name: Name) -> Option<Entity> {
        let ty = self.enum_type(definition);
        self.member_of(&Entity::Type(ty), name, false)
    }

    /// `using enum` in a block.
    pub fn use_enum(&mut self, path: &'a ast::Path) {
        let ty = self.named_type(path);
        let Kind::Enum(id) = self.kind(ty) else { return };
        for name in self[id].names.clone() {
            self.member_of(&Entity::Type(ty), name, false).into_iter().for_each(|it| self.declare(name, it));
        }
    }

    /// What a declaration in a class or a namespace makes of a name, if it is a `using enum`.
    pub fn used_enumerator(&mut self, scope: ScopeId, decl: &'a ast::Decl, name: Name) -> Option<Entity> {
        let ast::DeclKind::UsingEnum(path) = &decl.kind else { return None };
        let ty = self.elsewhere(scope, path.span, |sema| sema.named_type(path)).ok()?;
        matches!(self.kind(ty), Kind::Enum(_)).then(|| self.member_of(&Entity::Type(ty), name, false))?
    }
}

fn narrowest_holding(value: i64) -> Number {
    match value {
        _ if i32::try_from(value).is_ok() => Number::Int,
        _ if u32::try_from(value).is_ok() => Number::Unsigned,
        _ => Number::Long,
    }
}
