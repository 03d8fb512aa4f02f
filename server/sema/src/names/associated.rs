//! Argument-dependent lookup: a call also finds the functions that are declared beside its arguments' types.

use std::rc::Rc;

use smallvec::SmallVec;
use syntax::Name;

use super::Entity;
use crate::context::{ClassId, ScopeId, Sema};
use crate::overloads::OverloadSet;
use crate::templates::Arg;
use crate::types::{Kind, Ty};

/// Where to look for some types.
#[derive(Default)]
pub struct Associated {
    namespaces: SmallVec<[ScopeId; 4]>,
    /// Only those that define a friend.
    classes: SmallVec<[ClassId; 4]>,
}

fn add_new<T: PartialEq + Copy>(all: &mut SmallVec<[T; 4]>, more: &[T])
where
    [T; 4]: smallvec::Array<Item = T>,
{
    more.iter().for_each(|each| all.extend((!all.contains(each)).then_some(*each)));
}

impl Sema<'_> {
    pub fn add_associated(&mut self, set: &mut OverloadSet, name: Name, types: impl IntoIterator<Item = Ty>) {
        let mut all = Associated::default();
        types.into_iter().for_each(|ty| self.associate(ty, &mut all));
        for namespace in all.namespaces {
            if let Some(Entity::Functions(more)) = self.namespace_member(namespace, name, false) {
                set.add(&more.overloads);
            }
        }
        for class in all.classes {
            set.add(&self.friends(class, name));
        }
    }

    pub fn associated_functions(&mut self, ty: Ty, name: Name) -> OverloadSet {
        let mut set = OverloadSet::of(Rc::default());
        self.add_associated(&mut set, name, [ty]);
        set
    }

    fn associate(&mut self, ty: Ty, all: &mut Associated) {
        match self.kind(ty) {
            Kind::Pointer(inner)
            | Kind::Reference(inner)
            | Kind::RvalueReference(inner)
            | Kind::Array(inner, _) => self.associate(inner, all),
            Kind::Function(result, list) => {
                self.parameters(list).iter().chain([&result]).for_each(|&ty| self.associate(ty, all))
            }
            Kind::Enum(id) => self.associate_surroundings(self[id].scope, all),
            Kind::Class(class) => {
                let own = self.associated_with(class);
                add_new(&mut all.namespaces, &own.namespaces);
                add_new(&mut all.classes, &own.classes);
            }
            _ => {}
        }
    }

    /// The namespace around a scope, and the class that it is or lies in.
    fn associate_surroundings(&mut self, scope: ScopeId, all: &mut Associated) {
        add_new(&mut all.namespaces, &[self.namespace_around(scope)]);
        if let Some(class) = self.enclosing_class(scope).filter(|&class| self.defines_friends(class)) {
            add_new(&mut all.classes, &[class]);
        }
    }

    fn associated_with(&mut self, class: ClassId) -> Rc<Associated> {
        if let Some(known) = &self[class].associated {
            return known.clone();
        }
        let (mut all, cuts) = (Associated::default(), self.cuts());
        for &each in self.ancestry(class).iter() {
            self.associate_surroundings(self[each].scope, &mut all);
        }
        self.associate_surroundings(self[self[class].scope].parent.unwrap_or_default(), &mut all);
        let args = self[class].origin.clone().map(|origin| origin.1).unwrap_or_default();
        for arg in Arg::flatten(&args).iter() {
            match *arg {
                Arg::Type(ty) => _ = self.deeper(self[class].span, |sema| sema.associate(ty, &mut all)),
                Arg::Template(template) => self.associate_surroundings(self[template].header.scope, &mut all),
                _ => {}
            }
        }
        let all = Rc::new(all);
        if self.cuts() == cuts {
            self[class].associated = Some(all.clone());
        }
        all
    }
}
