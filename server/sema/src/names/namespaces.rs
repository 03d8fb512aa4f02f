//! The members of namespaces, as one place in the file sees them.

use ir::Builtin;
use smallvec::{SmallVec, smallvec};
use syntax::Name;

use super::{Entity, Member, Position, ScopeKind, is_visible};
use crate::context::{ScopeId, Sema};
use crate::overloads::OverloadSet;
use crate::types::{Number, Ty};

/// The namespaces that `using` directives have named on the way out from some code.
pub type Used = SmallVec<[ScopeId; 8]>;

/// What is looked for, and from where.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Query {
    pub name: Name,
    pub types_only: bool,
    pub from: Position,
}

/// Where a lookup goes from its namespace.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Search {
    Outward,
    Within,
}

/// Functions of one name add up. Of anything else the first is kept.
fn gather(found: &mut Option<Entity>, more: Option<Entity>) {
    match (&mut *found, more) {
        (Some(Entity::Functions(set)), Some(Entity::Functions(more))) => set.add(&more.overloads),
        // A program with both would be ambiguous, so the namespace is one of the prelude's that it never included.
        (Some(Entity::Namespace(_)), more @ Some(Entity::Functions(_))) | (None, more) => *found = more,
        _ => {}
    }
}

impl Sema<'_> {
    /// Adds those that the directives of a scope name, and those that theirs do.
    pub(super) fn add_used(&self, scope: ScopeId, from: Position, used: &mut Used) {
        for &(other, position) in self[scope].usings() {
            if is_visible(position, from) && !used.contains(&other) {
                used.push(other);
                self.add_used(other, from, used);
            }
        }
    }

    /// One step of an unqualified lookup. The names that a directive brings count as members of the
    /// nearest namespace that holds both it and them.
    pub(super) fn in_namespace_and_used(
        &mut self,
        scope: ScopeId,
        used: &Used,
        query: Query,
    ) -> Option<Entity> {
        let mut found = self.visible_member(scope, query);
        for &other in used.iter().filter(|&&other| other != scope) {
            if self.outward(other).any(|outer| outer == scope) {
                gather(&mut found, self.visible_member(other, query));
            }
        }
        found
    }

    /// The rest of an unqualified lookup, once it has come to a namespace.
    pub(super) fn outward_member(
        &mut self,
        innermost: ScopeId,
        mut used: Used,
        query: Query,
    ) -> Option<Entity> {
        let mut next = Some(innermost);
        while let Some(scope) = next {
            self.add_used(scope, query.from, &mut used);
            let found = self.in_namespace_and_used(scope, &used, query);
            if found.is_some() {
                return found;
            }
            next = self[scope].parent;
        }
        None
    }

    /// A lookup that no directive in a block bears on, and so always has the same answer.
    pub(super) fn search_namespace(
        &mut self,
        scope: ScopeId,
        search: Search,
        query: Query,
    ) -> Option<Entity> {
        if let Some(known) = self.scopes.answers.get(&(scope, search, query)) {
            return known.clone();
        }
        let cuts = self.cuts();
        let found = match search {
            Search::Outward => self.outward_member(scope, Used::new(), query),
            Search::Within => self.qualified_member(scope, query),
        };
        if self.cuts() == cuts {
            self.scopes.answers.insert((scope, search, query), found.clone());
        }
        found
    }

    /// `scope::name`. Directives count only in a namespace that lacks the name itself.
    fn qualified_member(&mut self, scope: ScopeId, query: Query) -> Option<Entity> {
        let (mut pending, mut next, mut found): (Used, _, _) = (smallvec![scope], 0, None);
        while let Some(&scope) = pending.get(next) {
            next += 1;
            match self.visible_member(scope, query) {
                None => {
                    for &(other, position) in self[scope].usings() {
                        pending.extend(
                            (is_visible(position, query.from) && !pending.contains(&other)).then_some(other),
                        );
                    }
                }
                member => gather(&mut found, member),
            }
        }
        found
    }

    fn visible_member(&mut self, scope: ScopeId, Query { name, types_only, from }: Query) -> Option<Entity> {
        match self.positioned_member(scope, name, types_only).filter(|found| is_visible(found.1, from))?.0 {
            Entity::Functions(set)
                if set.overloads.iter().any(|&id| !is_visible(self[id].position, from)) =>
            {
                let earlier = set.overloads.iter().copied().filter(|&id| is_visible(self[id].position, from));
                Some(OverloadSet::of(earlier.collect()))
                    .filter(|set| !set.overloads.is_empty())
                    .map(Entity::Functions)
            }
            entity => Some(entity),
        }
    }

    /// Wherever in the file it is declared.
    pub fn namespace_member(&mut self, scope: ScopeId, name: Name, types_only: bool) -> Option<Entity> {
        Some(self.positioned_member(scope, name, types_only)?.0)
    }

    fn positioned_member(
        &mut self,
        scope: ScopeId,
        name: Name,
        types_only: bool,
    ) -> Option<(Entity, Position)> {
        self.cached_member(scope, name, types_only, |sema| {
            if let Some(entity) = built_in(name).filter(|_| scope == ScopeId::GLOBAL) {
                return Some((entity, None));
            }
            let ScopeKind::Namespace(path) = &sema[scope].kind else { return None };
            let unit = sema.unit;
            let mut items = unit.lookup(name);
            items.retain(|&id| {
                let item = unit.item(id);
                match (item.owner, path.last()) {
                    (None, _) => *item.namespace == **path,
                    (Some(owner), last) => Some(&owner) == last && path.starts_with(&item.namespace),
                }
            });
            // nvcc lets no one define these again, so a copy is one meant for builds without CUDA.
            if scope == ScopeId::GLOBAL && is_vector_type(name) {
                items.truncate(1);
            }
            let mut decls = Vec::new();
            for &id in &items {
                for decl in unit.declarations(id).iter().filter(|decl| decl.declares(name)) {
                    sema.note_position(decl, id);
                    decls.push(decl);
                }
            }
            let position = items.first().copied().filter(|&id| !unit.item(id).span.is_builtin());
            let own = sema.entity_of(scope, name, &decls, types_only).map(|entity| (entity, position));
            own.or_else(|| (!types_only).then(|| sema.enumerator_in_namespace(scope, name))?)
        })
    }

    /// One that a `using enum` has brought there.
    fn enumerator_in_namespace(&mut self, scope: ScopeId, name: Name) -> Option<(Entity, Position)> {
        let mut usings = self.scopes.enum_usings.clone().into_iter().filter(|using| using.0 == scope);
        usings.find_map(|(_, item)| {
            let (here, decl) = (self.scope_at(scope, Some(item)), self.unit.declarations(item).first()?);
            Some((self.used_enumerator(here, decl, name)?, Some(item)))
        })
    }

    /// Works a member out once. While that goes on, the scope seems to lack it, as it does to a compiler
    /// that is still reading the declaration.
    pub fn cached_member(
        &mut self,
        scope: ScopeId,
        name: Name,
        types_only: bool,
        find: impl FnOnce(&mut Self) -> Option<(Entity, Position)>,
    ) -> Option<(Entity, Position)> {
        let key = (name, types_only);
        match self[scope].member(name, types_only) {
            Some(Member::Found(entity, position)) => return Some((entity.clone(), *position)),
            Some(Member::Absent) => return None,
            Some(Member::Pending) => {
                self.note_cycle();
                return None;
            }
            None => self[scope].members_mut().insert(key, Member::Pending),
        };
        let cuts = self.cuts();
        let found = find(self);
        let is_failure = match found {
            None | Some((Entity::Unknown(_), _)) => true,
            Some((Entity::Type(ty), _)) => self.why_opaque(ty).is_some(),
            _ => false,
        };
        match found.clone() {
            _ if is_failure && self.cuts() != cuts => self[scope].members_mut().remove(&key),
            Some((entity, position)) => {
                self[scope].members_mut().insert(key, Member::Found(entity, position))
            }
            None => self[scope].members_mut().insert(key, Member::Absent),
        };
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
