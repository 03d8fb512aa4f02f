//! Which names are types, templates and values at the place being parsed.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Parser;
use crate::Name;
use crate::ast::{Path, PathRoot, Type, TypeKind};
use crate::split::{Item, Meaning};

/// Where an item stands.
#[derive(Clone, Default)]
pub struct Site {
    pub namespace: Arc<[Name]>,
    /// Its first token.
    pub token: usize,
}

impl Site {
    pub fn of(item: &Item) -> Site {
        Site { namespace: item.namespace.clone(), token: item.tokens.start }
    }
}

/// The names declared at namespace scope, up to and including one item.
pub trait Globals {
    fn meaning(&self, site: &Site, qualifier: Option<Name>, name: Name) -> Meaning;

    /// What each member of the class with this name means. Empty if there is no such class.
    fn class_members(&self, site: &Site, class: Name) -> FxHashMap<Name, Meaning>;
}

/// Scopes that no longer change, kept by the bodies that are yet to be parsed in them.
pub struct Frozen {
    names: FxHashMap<Name, Meaning>,
    outer: Option<Arc<Frozen>>,
}

impl Frozen {
    pub fn inside(outer: Option<Arc<Frozen>>, names: FxHashMap<Name, Meaning>) -> Option<Arc<Frozen>> {
        Some(Arc::new(Frozen { names, outer }))
    }
}

pub struct Scopes<'a> {
    pub globals: Option<(&'a dyn Globals, Site)>,
    pub frozen: Option<Arc<Frozen>>,
    locals: FxHashMap<Name, Meaning>,
    /// What each local name hid.
    hidden: Vec<(Name, Option<Meaning>)>,
    /// The members of the class that a function is defined outside of. They hide only globals.
    pub members: FxHashMap<Name, Meaning>,
}

impl<'a> Scopes<'a> {
    pub fn new(globals: Option<(&'a dyn Globals, Site)>) -> Self {
        Scopes {
            globals,
            frozen: None,
            locals: FxHashMap::default(),
            hidden: Vec::new(),
            members: FxHashMap::default(),
        }
    }

    pub fn declare(&mut self, name: Name, meaning: Meaning) {
        self.hidden.push((name, self.locals.insert(name, meaning)));
    }

    /// All that is in scope now, and `inner` within that.
    pub fn freeze(&self, inner: impl IntoIterator<Item = (Name, Meaning)>) -> Option<Arc<Frozen>> {
        let mut names = self.locals.clone();
        names.extend(inner);
        Frozen::inside(self.frozen.clone(), names)
    }

    pub fn site(&self) -> Site {
        self.globals.as_ref().map(|(_, site)| site.clone()).unwrap_or_default()
    }

    pub fn local_count(&self) -> usize {
        self.locals.len()
    }

    pub fn meaning(&self, qualifier: Option<Name>, name: Name) -> Meaning {
        let frozen = std::iter::successors(self.frozen.as_deref(), |scope| scope.outer.as_deref());
        let tables =
            [&self.locals].into_iter().chain(frozen.map(|scope| &scope.names)).chain([&self.members]);
        let near = tables.take_while(|_| qualifier.is_none()).find_map(|table| table.get(&name).copied());
        let global = || self.globals.as_ref().map(|(globals, site)| globals.meaning(site, qualifier, name));
        near.or_else(global).unwrap_or(Meaning::Unknown)
    }
}

impl Parser<'_> {
    /// The names that `parse` declares are forgotten after it.
    pub(super) fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scopes.hidden.len();
        let result = parse(self);
        for (name, hidden) in self.scopes.hidden.drain(mark..).rev() {
            match hidden {
                Some(meaning) => self.scopes.locals.insert(name, meaning),
                None => self.scopes.locals.remove(&name),
            };
        }
        result
    }

    pub(super) fn path_meaning(&self, path: &Path) -> Meaning {
        match path.root {
            PathRoot::Decltype(_) => Meaning::Unknown,
            _ => self.scopes.meaning(path.qualifiers.last().map(|segment| segment.name), path.last.name),
        }
    }

    /// Whether the next token is, with certainty, the name of a variable or a function.
    pub(super) fn is_at_value(&self) -> bool {
        self.is_value_at(self.at)
    }

    pub(super) fn is_value_at(&self, at: usize) -> bool {
        let stream = self.stream;
        at < self.end
            && stream.is_identifier(at)
            && stream.text(at + 1) != "::"
            && !stream.is_identifier(at + 1)
            && self.scopes.meaning(None, stream.tokens[at].name).is_value()
    }

    /// Whether tokens that were read as this type could not be an expression.
    pub(super) fn is_surely_type(&self, ty: &Type) -> bool {
        match &ty.kind {
            _ if ty.is_const || ty.is_volatile => true,
            TypeKind::Named(path) => self.path_meaning(path).is_type(),
            TypeKind::Array(element, _) | TypeKind::Pack(element) => self.is_surely_type(element),
            TypeKind::Function(signature) => self.is_surely_type(&signature.result),
            _ => true,
        }
    }
}
