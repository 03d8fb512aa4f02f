//! Finding what a name or a path stands for.

use ir::Builtin;
use smallvec::{SmallVec, smallvec};
use syntax::Name;
use syntax::ast::{Path, PathRoot, Segment};

use super::{Entity, ScopeKind, declares};
use crate::context::{OverloadId, ReasonId, ScopeId, Sema};
use crate::overloads::OverloadSet;
use crate::templates::Arg;
use crate::types::{Kind, Number, Ty};

impl<'a> Sema<'a> {
    /// An unqualified name. A pack gives the element that is being expanded.
    pub fn lookup(&mut self, name: Name, types_only: bool) -> Option<Entity> {
        match self.lookup_whole(name, types_only)? {
            Entity::Pack(elements) => Some(self.pack_element(&elements)),
            entity => Some(entity),
        }
    }

    pub fn lookup_whole(&mut self, name: Name, types_only: bool) -> Option<Entity> {
        let mut next = Some(self.scope);
        let mut doubt = None;
        let mut used: SmallVec<[ScopeId; 4]> = SmallVec::new();
        while let Some(scope) = next {
            used.extend_from_slice(&self[scope].usings);
            let found = match self[scope].kind {
                ScopeKind::Block => self.local(scope, name, types_only),
                ScopeKind::Class(class) => match self.class_member(class, name, types_only) {
                    // A base that is not understood seldom hides a name that is declared outside.
                    Some(Entity::Unknown(why)) if self.local(scope, name, types_only).is_none() => {
                        doubt = Some(Entity::Unknown(why));
                        None
                    }
                    found => found,
                },
                ScopeKind::Namespace(_) => self.in_namespaces(scope, &used, name, types_only),
            };
            if found.is_some() {
                return found;
            }
            next = self[scope].parent;
        }
        doubt
    }

    fn local(&self, scope: ScopeId, name: Name, types_only: bool) -> Option<Entity> {
        self[scope].names.get(&(name, types_only))?.clone()
    }

    /// Looks in a namespace and in all that `using` directives add to it. Functions are gathered.
    fn in_namespaces(
        &mut self,
        scope: ScopeId,
        used: &[ScopeId],
        name: Name,
        types_only: bool,
    ) -> Option<Entity> {
        if used.is_empty() && self[scope].usings.is_empty() {
            return self.namespace_member(scope, name, types_only);
        }
        let mut scopes: SmallVec<[ScopeId; 8]> = smallvec![scope];
        scopes.extend(used.iter().copied().filter(|&other| other != scope));
        let mut found: Option<Entity> = None;
        let mut next = 0;
        while let Some(&scope) = scopes.get(next) {
            next += 1;
            match (&mut found, self.namespace_member(scope, name, types_only)) {
                (Some(Entity::Functions(set)), Some(Entity::Functions(more))) => set.add(&more.overloads),
                (None, Some(functions @ Entity::Functions(_))) => found = Some(functions),
                (None, Some(entity)) => return Some(entity),
                _ => {}
            }
            for &more in &self[scope].usings {
                if !scopes.contains(&more) {
                    scopes.push(more);
                }
            }
        }
        found
    }

    pub fn namespace_member(&mut self, scope: ScopeId, name: Name, types_only: bool) -> Option<Entity> {
        self.cached_member(scope, name, types_only, |sema| {
            let ScopeKind::Namespace(path) = &sema[scope].kind else { return None };
            let unit = sema.unit;
            let items = unit.lookup(name).into_iter().filter(|&id| {
                let item = unit.item(id);
                match (item.owner, path.last()) {
                    (None, _) => *item.namespace == **path,
                    (Some(owner), last) => Some(&owner) == last && path.starts_with(&item.namespace),
                }
            });
            // nvcc lets no one define these again, so a copy is one meant for builds without CUDA.
            let count = if scope == ScopeId::GLOBAL && is_vector_type(name) { 1 } else { usize::MAX };
            let decls: Vec<_> = items
                .take(count)
                .flat_map(|id| unit.declarations(id))
                .filter(|d| declares(d, name))
                .collect();
            let built_in = built_in(name).filter(|_| scope == ScopeId::GLOBAL);
            built_in.or_else(|| sema.entity_of(scope, name, &decls, types_only))
        })
    }

    /// Works a member out once. While that goes on, the scope seems to lack it.
    pub fn cached_member(
        &mut self,
        scope: ScopeId,
        name: Name,
        types_only: bool,
        find: impl FnOnce(&mut Self) -> Option<Entity>,
    ) -> Option<Entity> {
        if let Some(known) = self[scope].names.get(&(name, types_only)) {
            return known.clone();
        }
        self[scope].names.insert((name, types_only), None);
        let found = find(self);
        self[scope].names.insert((name, types_only), found.clone());
        found
    }

    /// `None` if the first name is not declared, or a namespace lacks a later one.
    pub fn resolve_path(&mut self, path: &'a Path, types_only: bool) -> Option<Entity> {
        let entity = if path.is_qualified() {
            let outer = self.resolve_qualifier(path)?;
            self.required_member(&outer, &path.last, types_only)?
        } else {
            self.lookup(path.last.name, types_only)?
        };
        Some(self.with_arguments(entity, &path.last))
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
            (Some(Entity::Unknown(why)), _) => {
                self.repeat(why);
                Some(Entity::Unknown(why))
            }
            (found, _) => found,
        }
    }

    pub fn no_member(&mut self, ty: Ty, segment: &Segment) -> ReasonId {
        let text = format!("`{}` has no member `{}`", self.type_name(ty.plain()), segment.name);
        self.invalid("missing member", segment.span, text)
    }

    pub fn member_of(&mut self, outer: &Entity, name: Name, types_only: bool) -> Option<Entity> {
        match *outer {
            Entity::Namespace(scope) => self.in_namespaces(scope, &[], name, types_only),
            Entity::Unknown(why) => Some(Entity::Unknown(why)),
            Entity::Type(ty) if self.gaps(ty).has_placeholder => Some(Entity::Unknown(self.dependent())),
            Entity::Type(ty) => match self.kind(ty) {
                Kind::Class(class) => self.class_member(class, name, types_only),
                Kind::Enum(id) => self.local(self[id].scope, name, types_only),
                Kind::Opaque(why) => Some(Entity::Unknown(why)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Applies the template arguments that follow a name.
    pub fn with_arguments(&mut self, entity: Entity, segment: &'a Segment) -> Entity {
        let Some(written) = &segment.args else { return entity };
        let template = match entity {
            Entity::Functions(set) => {
                return Entity::Functions(OverloadSet {
                    args: Some(self.resolve_args(written).into()),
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
                let args = [vec![parameter], self.resolve_args(written)].concat();
                let class = self.new_class(segment.name, segment.span, self.scope);
                self[class].origin = Some((Default::default(), args.into()));
                self[class].has_open_template = true;
                return Entity::Type(self.intern(Kind::Class(class)));
            }
            _ => return entity,
        };
        let args = self.resolve_args(written);
        self.instantiate(template, args, segment.span)
    }

    pub fn use_namespace(&mut self, path: &'a Path) {
        if let Some(Entity::Namespace(used)) = self.resolve_path(path, true) {
            let scope = self.scope;
            self[scope].usings.push(used);
        }
    }

    /// The functions that argument-dependent lookup finds for an argument of this type.
    pub fn associated_functions(&mut self, ty: Ty, name: Name) -> Vec<OverloadId> {
        let mut found = Vec::new();
        let scopes: SmallVec<[ScopeId; 4]> = match self.kind(self.pointee(ty).unwrap_or(ty)) {
            Kind::Enum(id) => smallvec![self[id].scope],
            Kind::Class(class) => {
                let ancestry = self.ancestry(class);
                ancestry.iter().for_each(|&class| found.extend(self.friends(class, name).iter()));
                ancestry.iter().map(|&class| self[class].scope).collect()
            }
            _ => return found,
        };
        for scope in scopes {
            let namespace = self.outward(scope).find(|&s| matches!(self[s].kind, ScopeKind::Namespace(_)));
            if let Some(Entity::Functions(set)) =
                namespace.and_then(|s| self.namespace_member(s, name, false))
            {
                found.extend(set.overloads.iter());
            }
        }
        found
    }
}

fn built_in(name: Name) -> Option<Entity> {
    Some(match name.as_str() {
        "__half" => Entity::Type(Ty::of(Number::Half)),
        "__nv_bfloat16" => Entity::Type(Ty::of(Number::Bfloat16)),
        "threadIdx" => Entity::Coordinates(Builtin::ThreadIdx),
        "blockIdx" => Entity::Coordinates(Builtin::BlockIdx),
        "blockDim" => Entity::Coordinates(Builtin::BlockDim),
        "gridDim" => Entity::Coordinates(Builtin::GridDim),
        "warpSize" => Entity::WarpSize,
        _ => return None,
    })
}

fn is_vector_type(name: Name) -> bool {
    let element = name.as_str().strip_suffix(['1', '2', '3', '4']).unwrap_or_default();
    matches!(element, "float" | "double")
        || matches!(
            element.strip_prefix('u').unwrap_or(element),
            "char" | "short" | "int" | "long" | "longlong"
        )
}
