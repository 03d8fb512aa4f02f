//! Finding what a name or a path stands for.

use std::rc::Rc;

use syntax::Name;
use syntax::ast::{Path, PathRoot, Segment};

use super::namespaces::{Query, Search, Used};
use super::{Entity, ScopeKind};
use crate::context::{ReasonId, ScopeId, Sema};
use crate::overloads::OverloadSet;
use crate::templates::Arg;
use crate::types::{Kind, Ty};
use crate::unknown::{ReasonKind, words};

impl<'a> Sema<'a> {
    /// An unqualified name. A pack that nothing expands gives its first element.
    pub fn lookup(&mut self, name: Name, types_only: bool) -> Option<Entity> {
        match self.lookup_whole(name, types_only)? {
            Entity::Pack(elements) => Some(self.pack_element(&elements, 0)),
            entity => Some(entity),
        }
    }

    pub fn lookup_whole(&mut self, name: Name, types_only: bool) -> Option<Entity> {
        let query = Query { name, types_only, from: None };
        self.lookup_from(self.scope, query, true).or_else(|| self.lookup_leniently(query))
    }

    /// An operator that is not a member, for an expression here.
    pub fn lookup_operator(&mut self, name: Name) -> Option<Entity> {
        self.lookup_from(self.scope, Query { name, types_only: false, from: None }, false)
    }

    fn lookup_from(&mut self, innermost: ScopeId, mut query: Query, in_classes: bool) -> Option<Entity> {
        let (mut next, mut used) = (Some(innermost), Used::new());
        while let Some(scope) = next {
            let here = &self[scope];
            query.from = query.from.or(here.position);
            let found = match here.kind {
                ScopeKind::Namespace(_) if used.is_empty() => {
                    return self.search_namespace(scope, Search::Outward, query);
                }
                ScopeKind::Namespace(_) => return self.outward_member(scope, used, query),
                ScopeKind::Block | ScopeKind::Element => {
                    if !here.usings().is_empty() {
                        self.add_used(scope, query.from, &mut used);
                    }
                    here.local(query.name, query.types_only).cloned()
                }
                ScopeKind::Class(class) if in_classes => {
                    self.member_in_scope(class, query.name, query.types_only)
                }
                ScopeKind::Class(_) => None,
            };
            if found.is_some() {
                return found;
            }
            next = self[scope].parent;
        }
        None
    }

    /// Where the standard finds nothing: in bases that depend on a template's parameters, as MSVC does, and
    /// in what is declared later, since a declaration in a block or as a friend may have announced it.
    fn lookup_leniently(&mut self, query: Query) -> Option<Entity> {
        let (mut next, mut used, mut doubt) = (Some(self.scope), Used::new(), None);
        while let Some(scope) = next {
            self.add_used(scope, None, &mut used);
            let found = match self[scope].kind {
                ScopeKind::Class(class) => self.class_member(class, query.name, query.types_only),
                ScopeKind::Namespace(_) => self.in_namespace_and_used(scope, &used, query),
                ScopeKind::Block | ScopeKind::Element => None,
            };
            match found {
                // A base that is not understood seldom hides a name that is declared outside.
                Some(Entity::Unknown(_)) => doubt = doubt.or(found),
                Some(_) => return found,
                None => {}
            }
            next = self[scope].parent;
        }
        doubt
    }

    /// The whole of a pack, also where it is being expanded.
    pub fn pack_named(&self, name: Name) -> Option<Rc<[Entity]>> {
        let mut blocks =
            self.outward(self.scope).filter(|&scope| matches!(self[scope].kind, ScopeKind::Block));
        match blocks.find_map(|scope| self[scope].local(name, false))? {
            Entity::Pack(elements) => Some(elements.clone()),
            _ => None,
        }
    }

    /// Whether a name is that of a template's parameter, or of something that may be made of one.
    pub fn may_depend_on_template(&mut self, scope: ScopeId, name: Name) -> bool {
        let (mut next, mut is_member) = (Some(scope), false);
        while let Some(scope) = next {
            if let ScopeKind::Class(class) = self[scope].kind {
                is_member |= self.members(class).iter().any(|member| member.declares(name));
                if is_member && self[class].origin.is_some() {
                    return true;
                }
            } else if matches!(self[scope].kind, ScopeKind::Block) && self[scope].local(name, false).is_some()
            {
                return true;
            }
            next = self[scope].parent;
        }
        false
    }

    /// `None` if the first name is not declared, or a namespace lacks a later one.
    pub fn resolve_path(&mut self, path: &'a Path, types_only: bool) -> Option<Entity> {
        let entity = self.resolve_name(path, types_only)?;
        Some(self.with_arguments(entity, &path.last))
    }

    /// The same, without the template arguments of its last name.
    pub fn resolve_name(&mut self, path: &'a Path, types_only: bool) -> Option<Entity> {
        if !path.is_qualified() {
            return self.lookup(path.last.name, types_only);
        }
        let outer = self.resolve_qualifier(path)?;
        self.required_member(&outer, &path.last, types_only)
    }

    /// All of a qualified path but its last name.
    pub fn resolve_qualifier(&mut self, path: &'a Path) -> Option<Entity> {
        let mut entity = match &path.root {
            PathRoot::Relative => None,
            PathRoot::Global => Some(Entity::Namespace(ScopeId::GLOBAL)),
            PathRoot::Decltype(expr) => Some(Entity::Type(self.decltype(expr))),
        };
        for segment in &path.qualifiers {
            let found = match &entity {
                None => self.lookup(segment.name, true)?,
                Some(outer) => self.required_member(outer, segment, true)?,
            };
            entity = Some(self.with_arguments(found, segment));
        }
        entity
    }

    /// A namespace may have members in a header that is missing; a type has no others.
    fn required_member(&mut self, outer: &Entity, segment: &Segment, types_only: bool) -> Option<Entity> {
        match (self.member_of(outer, segment.name, types_only), outer) {
            (None, &Entity::Type(ty)) => Some(Entity::Unknown(self.no_member(ty, segment))),
            (found, _) => found,
        }
    }

    pub fn no_member(&mut self, ty: Ty, segment: &Segment) -> ReasonId {
        self.invalid(
            "missing member",
            segment.span,
            words!("`{}` has no member `{}`", ty.plain(), segment.name),
        )
    }

    pub fn member_of(&mut self, outer: &Entity, name: Name, types_only: bool) -> Option<Entity> {
        match *outer {
            Entity::Namespace(scope) => {
                let query = Query { name, types_only, from: self.current_position() };
                let found = self.search_namespace(scope, Search::Within, query);
                found.or_else(|| self.search_namespace(scope, Search::Within, Query { from: None, ..query }))
            }
            Entity::Unknown(why) => Some(Entity::Unknown(why)),
            Entity::Constant(Arg::Placeholder(_)) => Some(Entity::Unknown(self.dependent)),
            Entity::Type(ty) if self.is_dependent(self.gaps(ty)) => Some(Entity::Unknown(self.dependent)),
            Entity::Type(ty) => match self.kind(ty) {
                Kind::Class(class) => {
                    self.require_definition(ty);
                    self.class_member(class, name, types_only)
                }
                Kind::Enum(id) => self[self[id].scope].local(name, types_only).cloned(),
                Kind::Opaque(why) => Some(Entity::Unknown(why)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Fails the substitution in progress if this is a class that is surely not defined.
    pub fn require_definition(&mut self, ty: Ty) {
        if let Some(Err(why)) = self.class_of(ty).map(|class| self.definition(class))
            && self[why].category == "undefined class"
            && (self[why].kind == ReasonKind::Invalid || !self.scopes.lacks_header)
        {
            self.fail_substitution(why);
        }
    }

    /// Applies the template arguments that follow a name.
    pub fn with_arguments(&mut self, entity: Entity, segment: &'a Segment) -> Entity {
        let Some(written) = &segment.args else { return entity };
        let template = match entity {
            Entity::Functions(set) => {
                return Entity::Functions(OverloadSet {
                    args: Some(self.resolve_args(written)[..].into()),
                    ..set
                });
            }
            Entity::Template(template) => template,
            // Inside a class template its own name is a type, unless arguments follow.
            Entity::Type(ty) => match self.class_of(ty).and_then(|class| self[class].origin.as_ref()) {
                Some(origin) => origin.0,
                None => return entity,
            },
            Entity::Constant(parameter @ Arg::Placeholder(_)) => {
                let args = [&[parameter], &self.resolve_args(written)[..]].concat();
                let class = self.new_class(segment.name, segment.span, self.scope);
                self[class].origin = Some((Default::default(), args.into()));
                self[class].has_open_template = true;
                return Entity::Type(self.intern(Kind::Class(class)));
            }
            _ => return entity,
        };
        let args = self.resolve_args(written);
        match self.substitution_failure() {
            Some(why) => Entity::Unknown(why),
            None => self.instantiate(template, &args, segment.span),
        }
    }

    pub fn use_namespace(&mut self, path: &'a Path) {
        if let Some(Entity::Namespace(used)) = self.resolve_path(path, true) {
            self.add_using(self.scope, used, None);
        }
    }
}
