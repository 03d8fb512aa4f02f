//! Pack expansion: a pattern is read once for each element, in a scope where each of its packs names that
//! element.

use std::rc::Rc;

use smallvec::SmallVec;
use source::Span;
use syntax::Name;
use syntax::ast::{Expr, NameWalk, Type};

use crate::context::Sema;
use crate::limits;
use crate::names::{Entity, ScopeKind};

pub type Walk<'w> = NameWalk<&'w mut dyn FnMut(Name)>;

/// The packs that one `...` expands.
pub struct Packs {
    named: SmallVec<[(Name, Rc<[Entity]>); 2]>,
    /// 1 if the pattern names no pack that is known.
    pub length: usize,
}

impl Packs {
    pub fn is_empty(&self) -> bool {
        self.named.is_empty()
    }

    /// Whether the element stands for any number of them, as in the pattern of a template.
    pub fn is_open(&self, at: usize) -> bool {
        self.is_empty() || self.named.iter().any(|pack| matches!(pack.1.get(at), Some(Entity::Pack(_))))
    }
}

impl Sema<'_> {
    pub fn packs_in(&mut self, span: Span, pattern: impl FnOnce(&mut Walk)) -> Packs {
        let mut named: SmallVec<[(Name, Rc<[Entity]>); 2]> = SmallVec::new();
        let visit = &mut |name| {
            if named.iter().all(|pack| pack.0 != name) {
                named.extend(self.pack_named(name).map(|elements| (name, elements)));
            }
        };
        pattern(&mut NameWalk { enters_expansions: false, visit });
        let mut packs = Packs { length: named.first().map_or(1, |pack| pack.1.len()), named };
        let is_open = |pack: &(Name, Rc<[Entity]>)| pack.1.iter().any(|each| matches!(each, Entity::Pack(_)));
        if packs.length > limits::PACK {
            self.limit(span, "parameter pack", limits::PACK);
            packs = Packs { named: SmallVec::new(), length: 1 };
        } else if packs.named.iter().any(|pack| pack.1.len() != packs.length) {
            match packs.named.iter().find(|pack| is_open(pack)) {
                Some(open) => packs.length = open.1.len(),
                None => _ = self.invalid("template arguments", span, "packs differ in length".into()),
            }
        }
        packs
    }

    pub fn packs_of_type(&mut self, pattern: &Type) -> Packs {
        self.packs_in(pattern.span, |walk| walk.ty(pattern))
    }

    pub fn packs_of_expr(&mut self, pattern: &Expr) -> Packs {
        self.packs_in(pattern.span, |walk| walk.expr(pattern))
    }

    pub fn pack_element(&self, elements: &[Entity], at: usize) -> Entity {
        match elements.get(at) {
            Some(Entity::Pack(open)) => self.pack_element(open, 0),
            Some(element) => element.clone(),
            None => Entity::Unknown(self.dependent),
        }
    }

    pub fn at_element<T>(&mut self, packs: &Packs, at: usize, pattern: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.add_scope(Some(self.scope), ScopeKind::Element);
        for (name, elements) in &packs.named {
            self.declare_in(scope, *name, self.pack_element(elements, at));
        }
        let result = self.within(scope, pattern);
        self.release_scope(scope);
        result
    }

    pub fn expand<T>(&mut self, packs: &Packs, mut pattern: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..packs.length).map(|at| self.at_element(packs, at, &mut pattern)).collect()
    }
}
