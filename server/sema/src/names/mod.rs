//! Scopes, and what the names in them stand for.
//!
//! A block holds what has been declared in it so far. A namespace or a class starts empty, and finds each
//! member among its declarations when it is first asked for it. So that code still sees only what was
//! declared before it, a scope may say at which item of the file it stands.

mod associated;
mod declare;
mod lookup;
mod namespaces;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use source::Span;
use syntax::ast::{Decl, DeclKind};
use syntax::{ItemId, Name};

pub use associated::Associated;

use namespaces::{Query, Search};

use crate::context::{ClassId, ReasonId, ScopeId, Sema, TemplateId, VarId};
use crate::overloads::OverloadSet;
use crate::templates::Arg;
use crate::types::Ty;

/// A block with more names than this puts the others in a hash table.
const LISTED_NAMES: usize = 32;

#[derive(Clone)]
pub enum Entity {
    Namespace(ScopeId),
    Type(Ty),
    /// Of a class, an alias, a variable or a concept.
    Template(TemplateId),
    Functions(OverloadSet),
    /// An enumerator, or the value of a template parameter.
    Constant(Arg),
    Variable(VarId),
    /// With the class that declares it.
    Field(ClassId, Name),
    /// `threadIdx` and its kin, by axis.
    Coordinates(fn(u8) -> ir::Builtin),
    WarpSize,
    /// An element that is itself a pack stands for any number of elements, as in a pattern.
    Pack(Rc<[Entity]>),
    Unknown(ReasonId),
}

impl Entity {
    fn is_value(&self) -> bool {
        match self {
            Entity::Namespace(_) | Entity::Type(_) | Entity::Template(_) | Entity::Unknown(_) => false,
            // It may stand for a template, or for a type whose concept the parser did not know.
            Entity::Constant(Arg::Placeholder(_)) => false,
            Entity::Pack(all) => all.first().is_some_and(Entity::is_value),
            _ => true,
        }
    }
}

/// Where in the file something stands. None for what sees everything, or is seen by everything.
pub type Position = Option<ItemId>;

fn is_visible(declared: Position, from: Position) -> bool {
    from.is_none() || declared <= from
}

pub struct Scope {
    pub parent: Option<ScopeId>,
    pub kind: ScopeKind,
    /// None if it is that of the scope around it.
    pub position: Position,
    /// The first names of a block.
    listed: Vec<(Name, Entity)>,
    /// The [`Name::bit`] of each name that a block has.
    name_bits: u64,
    /// Most scopes have none of it.
    tables: Option<Box<ScopeTables>>,
    children: u32,
}

#[derive(Default)]
struct ScopeTables {
    /// By name, and by whether only a type will do: a variable may hide a class.
    members: FxHashMap<(Name, bool), Member>,
    /// Its `using namespace` directives.
    usings: Vec<(ScopeId, Position)>,
}

#[derive(Clone)]
enum Member {
    /// It is being worked out.
    Pending,
    Absent,
    Found(Entity, Position),
}

pub enum ScopeKind {
    Namespace(Rc<[Name]>),
    Class(ClassId),
    /// Also the parameters of a template or a function, and an enum.
    Block,
    /// Gives the packs of one expansion the meaning of one of their elements.
    Element,
}

#[derive(Default)]
pub struct Scopes {
    namespaces: FxHashMap<Rc<[Name]>, ScopeId>,
    /// Of each declaration at namespace scope that has been looked at, by its span.
    positions: FxHashMap<Span, ItemId>,
    of_items: FxHashMap<(ScopeId, ItemId), ScopeId>,
    released: Vec<ScopeId>,
    /// Each `using enum` at namespace scope, with its namespace.
    enum_usings: Vec<(ScopeId, ItemId)>,
    /// What lookups have found from a namespace outwards, or within it. Each instance of a template asks again.
    answers: FxHashMap<(ScopeId, Search, Query), Option<Entity>>,
    /// Whether a name that is not declared may be one of a header that was not found.
    pub lacks_header: bool,
}

impl Scope {
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    /// The scope of a template's parameters lasts, and has only a few of them.
    pub fn make_room(&mut self, names: usize) {
        self.listed.reserve_exact(names.min(LISTED_NAMES));
    }

    fn member(&self, name: Name, types_only: bool) -> Option<&Member> {
        self.tables.as_ref()?.members.get(&(name, types_only))
    }

    fn members_mut(&mut self) -> &mut FxHashMap<(Name, bool), Member> {
        &mut self.tables.get_or_insert_default().members
    }

    fn usings(&self) -> &[(ScopeId, Position)] {
        self.tables.as_ref().map_or(&[], |tables| &tables.usings)
    }

    fn local(&self, name: Name, types_only: bool) -> Option<&Entity> {
        if self.name_bits & name.bit() == 0 {
            return None;
        } else if let Some(Member::Found(entity, _)) = self.member(name, types_only) {
            return Some(entity);
        }
        let mut listed = self.listed.iter().rev();
        Some(&listed.find(|(own, entity)| *own == name && !(types_only && entity.is_value()))?.1)
    }
}

impl Sema<'_> {
    pub fn open_global_namespace(&mut self) {
        self.namespace(&[]);
        let unit = self.unit;
        let mut missing = unit.problems();
        missing.retain(|problem| matches!(problem.kind, syntax::ProblemKind::MissingInclude(_)));
        self.scopes.lacks_header = !missing.is_empty();
        if missing.iter().any(lacks_vector_math) {
            let stand_in = self.namespace(&[Name::new("__vector_math")]);
            self.add_using(ScopeId::GLOBAL, stand_in, None);
        }
        for item in unit.using_directives() {
            let scope = self.namespace(&unit.item(item).namespace);
            for decl in unit.declarations(item) {
                if let DeclKind::UsingEnum(_) = decl.kind {
                    self.scopes.enum_usings.push((scope, item));
                } else if let DeclKind::UsingNamespace(path) = &decl.kind {
                    let position = Some(item).filter(|_| !decl.span.is_builtin());
                    let here = self.scope_at(scope, position);
                    if let Some(Entity::Namespace(used)) =
                        self.within(here, |sema| sema.resolve_path(path, true))
                    {
                        self.add_using(scope, used, position);
                    }
                }
            }
        }
    }

    pub fn add_using(&mut self, scope: ScopeId, used: ScopeId, position: Position) {
        if self[scope].usings().iter().all(|using| using.0 != used) {
            self[scope].tables.get_or_insert_default().usings.push((used, position));
        }
        if matches!(self[scope].kind, ScopeKind::Namespace(_)) {
            self.scopes.answers.clear();
        }
    }

    pub fn namespace(&mut self, path: &[Name]) -> ScopeId {
        if let Some(&scope) = self.scopes.namespaces.get(path) {
            return scope;
        }
        let parent = path.split_last().map(|(_, outer)| self.namespace(outer));
        let path: Rc<[Name]> = path.into();
        let scope = self.add_scope(parent, ScopeKind::Namespace(path.clone()));
        self.scopes.namespaces.insert(path, scope);
        scope
    }

    pub fn new_scope(&mut self, parent: ScopeId) -> ScopeId {
        self.add_scope(Some(parent), ScopeKind::Block)
    }

    pub fn add_scope(&mut self, parent: Option<ScopeId>, kind: ScopeKind) -> ScopeId {
        parent.into_iter().for_each(|parent| self[parent].children += 1);
        if let Some(scope) = self.scopes.released.pop() {
            (self[scope].parent, self[scope].kind) = (parent, kind);
            return scope;
        }
        self.add(Scope {
            parent,
            kind,
            position: None,
            listed: Vec::new(),
            name_bits: 0,
            tables: None,
            children: 0,
        })
    }

    /// Lets a scope that has done its work be used again, unless a class or a lambda was made in it.
    pub fn release_scope(&mut self, id: ScopeId) {
        let scope = &mut self[id];
        if let Some(parent) = scope.parent.take_if(|_| scope.children == 0) {
            scope.listed.clear();
            (scope.name_bits, scope.tables, scope.position) = (0, None, None);
            self[parent].children -= 1;
            self.scopes.released.push(id);
        }
    }

    pub fn move_scope(&mut self, scope: ScopeId, parent: ScopeId) {
        self[parent].children += 1;
        self[scope].parent = Some(parent);
    }

    /// A namespace as the item at this position sees it.
    pub fn scope_at(&mut self, scope: ScopeId, position: Position) -> ScopeId {
        let Some(item) = position.filter(|_| matches!(self[scope].kind, ScopeKind::Namespace(_))) else {
            return scope;
        };
        self.scopes.of_items.get(&(scope, item)).copied().unwrap_or_else(|| {
            let inner = self.new_scope(scope);
            self[inner].position = position;
            self.scopes.of_items.insert((scope, item), inner);
            inner
        })
    }

    /// The scope in which to read a declaration of a member of `scope`.
    pub fn scope_of(&mut self, decl: &Decl, scope: ScopeId) -> ScopeId {
        self.scope_at(scope, self.position_of(decl.span))
    }

    /// Of a declaration at namespace scope. Those that one macro gives all stand where the last does.
    pub fn position_of(&self, declaration: Span) -> Position {
        self.scopes.positions.get(&declaration).copied()
    }

    pub fn note_position(&mut self, decl: &Decl, item: ItemId) {
        if !decl.span.is_builtin() {
            let last = self.scopes.positions.entry(decl.span).or_insert(item);
            *last = item.max(*last);
        }
    }

    fn current_position(&self) -> Position {
        self.outward(self.scope).find_map(|scope| self[scope].position)
    }

    pub fn declare_in(&mut self, scope: ScopeId, name: Name, entity: Entity) {
        let scope = &mut self[scope];
        scope.name_bits |= name.bit();
        if matches!(scope.kind, ScopeKind::Block | ScopeKind::Element) && scope.listed.len() < LISTED_NAMES {
            return scope.listed.push((name, entity));
        }
        if !entity.is_value() {
            scope.members_mut().insert((name, true), Member::Found(entity.clone(), None));
        }
        scope.members_mut().insert((name, false), Member::Found(entity, None));
    }

    pub fn declare(&mut self, name: Name, entity: Entity) {
        self.declare_in(self.scope, name, entity);
    }

    /// In the current block itself.
    pub fn declared_here(&self, name: Name) -> Option<Entity> {
        self[self.scope].local(name, false).cloned()
    }

    /// A scope and those around it.
    pub fn outward(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self[scope].parent)
    }

    pub fn namespace_around(&self, scope: ScopeId) -> ScopeId {
        self.outward(scope)
            .find(|&scope| matches!(self[scope].kind, ScopeKind::Namespace(_)))
            .unwrap_or_default()
    }

    /// The names of the namespaces around a scope, outermost first.
    pub fn namespace_path(&self, scope: ScopeId) -> &[Name] {
        match &self[self.namespace_around(scope)].kind {
            ScopeKind::Namespace(path) => path,
            _ => &[],
        }
    }
}

/// Many programs take these headers from a copy of NVIDIA's samples, outside their own folders.
fn lacks_vector_math(problem: &syntax::Problem) -> bool {
    let is_it = |header: &str| ["helper_math.h", "cutil_math.h"].iter().any(|name| header.ends_with(name));
    problem.missing_header().is_some_and(is_it)
}
