//! The members of a class, which wait with their scope until they are asked for.
//!
//! Most classes of a library are only named, as in the thousands of specialisations of a traits class.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::decl::Place;
use super::scope::{Frozen, Site};
use super::{Parsed, Parser, Reader, Res, Versions};
use crate::Name;
use crate::ast::{Decl, DeclKind};
use crate::split::{Meaning, Survey, members};
use crate::stream::Stream;

/// What stands between a class's braces, not yet parsed.
pub struct ClassBody {
    pub(crate) stream: Arc<Stream>,
    tokens: Range<usize>,
    class: Option<Name>,
    site: Site,
    scope: Option<Arc<Frozen>>,
    /// The rest of the parser's state at the opening brace.
    outer_members: FxHashMap<Name, Meaning>,
    depth: usize,
    chain: usize,
    parsed: Versions<Members>,
}

#[derive(Default)]
pub struct Members {
    /// Access specifiers are dropped.
    pub decls: Vec<Decl>,
    /// None if there are more than the declarations show: an anonymous union's, or those of a `using enum`.
    names: Option<FxHashSet<Name>>,
}

impl Members {
    fn of(decls: Vec<Decl>) -> Members {
        let brings_names = |decl: &Decl| match &decl.kind {
            DeclKind::Class(class) => class.is_anonymous,
            kind => matches!(kind, DeclKind::UsingEnum(_)),
        };
        let names = (!decls.iter().any(brings_names)).then(|| decls.iter().flat_map(Decl::names).collect());
        Members { decls, names }
    }

    #[inline]
    pub fn may_have(&self, name: Name) -> bool {
        self.names.as_ref().is_none_or(|names| names.contains(&name))
    }
}

impl fmt::Debug for ClassBody {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} tokens", self.tokens.len())
    }
}

impl ClassBody {
    pub(crate) fn parse(&self, reader: &Reader) -> &Parsed<Members> {
        let site = || self.site.clone();
        self.parsed.get_or_parse(reader, site, |globals| {
            let mut parser = Parser::new(&self.stream, self.tokens.clone(), Some((globals, site())));
            let members = members(&self.stream, self.tokens.clone());
            parser.scopes.frozen = Frozen::inside(self.scope.clone(), member_meanings(&members, self.class));
            parser.scopes.members = self.outer_members.clone();
            (parser.depth, parser.chain) = (self.depth, self.chain);
            let mut decls = Vec::with_capacity(members.len());
            for (tokens, _) in members {
                decls.extend(parser.declaration_in(tokens, Place::Class(self.class)));
            }
            Parsed { value: Members::of(decls), errors: parser.errors }
        })
    }
}

/// What each member's name means. Constructors leave the class's own name alone.
pub fn member_meanings(members: &[(Range<usize>, Survey)], class: Option<Name>) -> FxHashMap<Name, Meaning> {
    let mut meanings = FxHashMap::default();
    for &(ident, meaning) in members.iter().flat_map(|(_, survey)| &survey.names) {
        let known = meanings.entry(ident.name).or_insert(meaning);
        *known = meaning.max(*known);
    }
    meanings.extend(class.map(|name| (name, Meaning::Type)));
    meanings
}

impl Parser<'_> {
    /// Takes the braces here and all between them.
    pub(super) fn defer_members(&mut self, class: Option<Name>) -> Res<Arc<ClassBody>> {
        let tokens = self.braced()?;
        self.burn(self.scopes.local_count() + self.scopes.members.len())?;
        Ok(Arc::new(ClassBody {
            stream: self.stream.clone(),
            tokens,
            class,
            site: self.scopes.site(),
            scope: self.scopes.freeze([]),
            outer_members: self.scopes.members.clone(),
            depth: self.depth,
            chain: self.chain,
            parsed: Versions::default(),
        }))
    }
}
