//! Templates. Nothing is substituted in the tree: an instance is the same tree, read in a scope that
//! gives each parameter its argument. A pattern is the tree read with placeholders for arguments, and is
//! what deduction matches types against. What a pattern can't tell, such as `typename T::type`, is
//! "dependent" there, and is compared once the deduced arguments have been substituted.

mod arguments;
mod constraints;
mod deduce;
mod guides;
mod matching;
mod packs;
mod shortcuts;
mod specializations;
mod substitution;
mod written;

use std::rc::Rc;

use ir::{Constant, Scalar};
use rustc_hash::FxHashMap;
use source::Span;
use syntax::Name;
use syntax::ast::{self, Decl, DeclKind, TemplateParam};

pub use arguments::{Arg, Args, Header, Slots};
pub use constraints::Constraints;
pub use matching::Deduction;
pub use packs::Packs;
pub use substitution::{Outcome, Substitution};

use crate::context::{ClassId, OverloadId, ScopeId, Sema, TemplateId};
use crate::limits;
use crate::names::Entity;
use crate::types::{Kind, Ty};
use crate::unknown::{Known, words};
use shortcuts::Shortcut;
use specializations::{Specialization, specialized_for};

/// Of a class, an alias, a variable or a concept.
pub struct Template<'a> {
    pub name: Name,
    pub decl: &'a Decl,
    pub header: Header<'a>,
    shortcut: Option<Shortcut>,
    /// Partial and explicit.
    specializations: Vec<Specialization<'a>>,
    /// The deduction guides that are written.
    written_guides: Vec<&'a Decl>,
    /// Those, and the ones that the constructors give. None until they are needed.
    guides: Option<[Rc<[OverloadId]>; 2]>,
    /// By the arguments as they were written.
    uses: FxHashMap<Rc<[Arg]>, Outcome<Entity>>,
    /// By the full list of arguments.
    instances: FxHashMap<Rc<[Arg]>, Entity>,
}

/// The parameters of the innermost `template <..>`.
pub fn own_parameters(decl: &Decl) -> &[TemplateParam] {
    decl.templates.last().map_or(&[], Vec::as_slice)
}

impl<'a> Sema<'a> {
    /// `all` are the declarations of its name in `scope`.
    pub fn declare_template(
        &mut self,
        scope: ScopeId,
        name: Name,
        decl: &'a Decl,
        all: &[&'a Decl],
    ) -> TemplateId {
        let is_guide = |other: &&Decl| matches!(other.kind, DeclKind::Guide(_));
        let has_defaults = |other: &&Decl| {
            other.span.is_builtin() == decl.span.is_builtin()
                && specialized_for(other).is_none()
                && !is_guide(other)
                && own_parameters(other).iter().any(|parameter| parameter.default.is_some())
        };
        let earlier = all.iter().copied().find(has_defaults).map_or(&[][..], own_parameters);
        let header = Header { earlier, ..Header::of(decl, self.scope_of(decl, scope)) };
        let is_special = |other: &&Decl| {
            specialized_for(other).is_some() && (decl.span.is_builtin() || !other.span.is_builtin())
        };
        let special = all.iter().copied().filter(is_special);
        let specializations =
            special.map(|decl| Specialization::new(decl, self.scope_of(decl, scope))).collect();
        self.add(Template {
            name,
            decl,
            header,
            shortcut: decl.span.is_builtin().then(|| Shortcut::of(name)).flatten(),
            specializations,
            written_guides: all.iter().copied().filter(is_guide).collect(),
            guides: None,
            uses: FxHashMap::default(),
            instances: FxHashMap::default(),
        })
    }

    pub fn instantiate(&mut self, template: TemplateId, given: &[Arg], span: Span) -> Entity {
        if let Some(entity) = self[template].shortcut.and_then(|short| self.take_shortcut(short, given)) {
            return entity;
        }
        let outcome = self[template].uses.get(given).cloned().unwrap_or_else(|| {
            let cuts = self.cuts();
            let outcome = self.substitute(|sema| {
                let made = sema.deeper(span, |sema| sema.make_instance(template, given, span));
                made.flatten().unwrap_or_else(Entity::Unknown)
            });
            let is_class = matches!(outcome, Outcome::Fits(Entity::Type(ty)) if self.class_of(ty).is_some());
            if is_class || self.cuts() == cuts {
                self[template].uses.insert(given.into(), outcome.clone());
            }
            outcome
        });
        self.adopt(outcome).unwrap_or_else(Entity::Unknown)
    }

    fn make_instance(&mut self, template: TemplateId, given: &[Arg], span: Span) -> Known<Entity> {
        let Template { name, decl, header, .. } = self[template];
        if self[template].uses.len() >= limits::INSTANCES {
            return Err(self.limit(span, "template instance", limits::INSTANCES));
        }
        let is_pattern = self.is_dependent(self.gaps_in(given));
        let Some((scope, args)) = header.assign(given).and_then(|slots| self.bind(header, slots)) else {
            return match decl.kind {
                // As in `Pair<T...>`: which parameter gets what is known only once the pack is.
                DeclKind::Class(_) if is_pattern => {
                    Ok(self.class_instance(template, given.into(), header.scope))
                }
                _ if is_pattern => Err(self.dependent),
                _ => Err(self.invalid(
                    "template arguments",
                    span,
                    words!("the arguments do not fit `{}`", name),
                )),
            };
        };
        let constraints = Constraints::of(header, &[], &args);
        let entity = match (self[template].instances.get(&args).cloned(), &decl.kind) {
            (Some(entity), _) => Ok(entity),
            (_, DeclKind::Variable(_) | DeclKind::Concept(..)) if is_pattern => Err(self.dependent),
            _ if !is_pattern && !self.within(scope, |sema| sema.require(&constraints)) => Err(self.dependent),
            (_, DeclKind::Alias(alias)) => {
                // As `void_t` does, it may drop an argument that some types make invalid.
                if is_pattern {
                    self.doubt_substitution(self.dependent);
                }
                match decl.span.is_builtin().then(|| self.built_in_alias(name, &args)).flatten() {
                    Some(ty) => ty.map(Entity::Type),
                    None => Ok(Entity::Type(self.within(scope, |sema| sema.resolve_type(&alias.ty)))),
                }
            }
            (_, DeclKind::Concept(_, condition)) => {
                Ok(Entity::Constant(match self.within(scope, |sema| sema.is_satisfied(condition)) {
                    Ok(truth) => Arg::Value(Ty::BOOL, Constant::Bits(Scalar::Bool, truth.into())),
                    Err(why) => Arg::Unknown(Ty::BOOL, why),
                }))
            }
            (_, DeclKind::Variable(_)) => return self.variable_instance(template, args, scope),
            _ => Ok(self.class_instance(template, args, scope)),
        };
        self.release_scope(scope);
        entity
    }

    /// Those of the prelude that C++ can't express, or only slowly.
    fn built_in_alias(&self, name: Name, args: &[Arg]) -> Option<Known<Ty>> {
        let open = self.gaps_in(args).unknown.unwrap_or(self.dependent);
        Some(match (name.as_str(), &Arg::flatten(args)[..]) {
            ("__type_pack_element" | "__underlying_type", _) if self.gaps_in(args).has_placeholder => {
                Err(open)
            }
            ("__type_pack_element", [Arg::Value(_, Constant::Bits(_, at)), all @ ..]) => {
                match all.get(*at as usize) {
                    Some(&Arg::Type(element)) => Ok(element),
                    _ => Ok(Ty::VOID),
                }
            }
            ("__underlying_type", &[Arg::Type(ty)]) => self.number(ty).map(Ty::of).ok_or(open),
            ("__type_pack_element", _) => Err(open),
            _ => return None,
        })
    }

    fn class_instance(&mut self, template: TemplateId, args: Rc<[Arg]>, scope: ScopeId) -> Entity {
        let class = self.new_class(self[template].name, self[template].decl.span, scope);
        self[class].origin = Some((template, args.clone()));
        let entity = Entity::Type(self.intern(Kind::Class(class)));
        self[template].instances.insert(args, entity.clone());
        entity
    }

    fn variable_instance(&mut self, template: TemplateId, args: Rc<[Arg]>, scope: ScopeId) -> Known<Entity> {
        let (decl, scope) =
            self.choose_specialization(template, &args)?.unwrap_or((self[template].decl, scope));
        let DeclKind::Variable(variable) = &decl.kind else { return Err(self.dependent) };
        let entity = self.elsewhere(scope, decl.span, |sema| sema.static_variable(decl, variable))?;
        self[template].instances.insert(args, entity.clone());
        Ok(entity)
    }

    /// Picks the definition of a class template's instance, the first time that it is looked into.
    pub fn instantiate_class(&mut self, class: ClassId) -> Known<&'a ast::Class> {
        let Some((template, args)) =
            self[class].origin.clone().filter(|origin| !self.is_dependent(self.gaps_in(&origin.1)))
        else {
            return Err(self.dependent);
        };
        let mut decl = self[template].decl;
        if let Some((special, scope)) = self.choose_specialization(template, &args)? {
            self.move_scope(self[class].scope, scope);
            decl = special;
        }
        match &decl.kind {
            DeclKind::Class(definition) if definition.body.is_some() => Ok(definition),
            _ => {
                let words = words!("`{}` is not defined for these arguments", self[class].name);
                // It fails only the substitutions that look into the class.
                self.elsewhere(self.scope, decl.span, |sema| {
                    Err(sema.invalid("undefined class", decl.span, words))
                })?
            }
        }
    }
}
