//! Scopes, and what the names in them stand for.

mod declare;
mod lookup;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use syntax::Name;
use syntax::ast::DeclKind;

pub use declare::declares;

use crate::context::{ClassId, ReasonId, ScopeId, Sema, TemplateId, VarId};
use crate::overloads::OverloadSet;
use crate::templates::Arg;
use crate::types::Ty;

#[derive(Clone)]
pub enum Entity {
    Namespace(ScopeId),
    Type(Ty),
    /// Of a class, an alias or a variable.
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
    Pack(Rc<[Entity]>),
    Unknown(ReasonId),
}

impl Entity {
    fn is_value(&self) -> bool {
        match self {
            Entity::Namespace(_) | Entity::Type(_) | Entity::Template(_) | Entity::Unknown(_) => false,
            // `Concept T` reads as a value parameter until it is used as a type.
            Entity::Constant(Arg::Placeholder(_)) => false,
            Entity::Pack(all) => all.first().is_some_and(Entity::is_value),
            _ => true,
        }
    }
}

pub struct Scope {
    pub parent: Option<ScopeId>,
    pub kind: ScopeKind,
    /// By name, and by whether only a type will do: a variable may hide a class. A namespace or a class
    /// has only the names asked for so far, with None for those that it lacks.
    names: FxHashMap<(Name, bool), Option<Entity>>,
    /// Its `using namespace` directives.
    usings: Vec<ScopeId>,
}

pub enum ScopeKind {
    Namespace(Rc<[Name]>),
    Class(ClassId),
    /// Also the parameters of a template or a function, and an enum.
    Block,
}

#[derive(Default)]
pub struct Namespaces(FxHashMap<Rc<[Name]>, ScopeId>);

impl Sema<'_> {
    pub fn open_global_namespace(&mut self) {
        self.namespace(&[]);
        let unit = self.unit;
        if unit.problems().iter().any(lacks_vector_math) {
            let stand_in = self.namespace(&[Name::new("__vector_math")]);
            self[ScopeId::GLOBAL].usings.push(stand_in);
        }
        for item in unit.using_directives() {
            let scope = self.namespace(&unit.item(item).namespace);
            for decl in unit.declarations(item) {
                if let DeclKind::UsingNamespace(path) = &decl.kind {
                    self.within(scope, |sema| sema.use_namespace(path));
                }
            }
        }
    }

    pub fn namespace(&mut self, path: &[Name]) -> ScopeId {
        if let Some(&scope) = self.namespaces.0.get(path) {
            return scope;
        }
        let parent = path.split_last().map(|(_, outer)| self.namespace(outer));
        let path: Rc<[Name]> = path.into();
        let scope = self.add_scope(parent, ScopeKind::Namespace(path.clone()));
        self.namespaces.0.insert(path, scope);
        scope
    }

    pub fn new_scope(&mut self, parent: ScopeId) -> ScopeId {
        self.add_scope(Some(parent), ScopeKind::Block)
    }

    fn add_scope(&mut self, parent: Option<ScopeId>, kind: ScopeKind) -> ScopeId {
        self.add(Scope { parent, kind, names: FxHashMap::default(), usings: Vec::new() })
    }

    pub fn declare_in(&mut self, scope: ScopeId, name: Name, entity: Entity) {
        if !entity.is_value() {
            self[scope].names.insert((name, true), Some(entity.clone()));
        }
        self[scope].names.insert((name, false), Some(entity));
    }

    pub fn declare(&mut self, name: Name, entity: Entity) {
        self.declare_in(self.scope, name, entity);
    }

    /// A scope and those around it.
    pub fn outward(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self[scope].parent)
    }
}

/// Many programs take these headers from a copy of NVIDIA's samples, outside their own folders.
fn lacks_vector_math(problem: &syntax::Problem) -> bool {
    let is_it = |header: &str| ["helper_math.h", "cutil_math.h"].iter().any(|name| header.ends_with(name));
    problem.missing_header().is_some_and(is_it)
}
