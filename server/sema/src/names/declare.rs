//! From the declarations of a name to what it stands for.

use syntax::Name;
use syntax::ast::{self, Decl, DeclKind, FunctionKind, TypeKind};

use super::{Entity, ScopeKind};
use crate::context::{ScopeId, Sema};
use crate::overloads::OverloadSet;

/// Of several declarations of one name, the one with the greatest weight says what it is.
fn weight(decl: &Decl, name: Name, types_only: bool, is_member: bool) -> Option<(bool, u8)> {
    let weight = match &decl.kind {
        _ if decl.is_instantiation => return None,
        DeclKind::Guide(_) => return None,
        // `using Base::Base` brings constructors, and leaves the name `Base` as it is.
        DeclKind::Using(path)
            if path.qualifiers.last().is_some_and(|base| base.name == name) && is_member =>
        {
            return None;
        }
        DeclKind::Variable(_) | DeclKind::Function(_) if types_only => return None,
        DeclKind::Variable(variable) if variable.name.last.args.is_some() => return None,
        DeclKind::Variable(variable) => {
            6 + u8::from(variable.init.is_some() || !variable.specifiers.is_extern)
        }
        DeclKind::Function(function) if function.kind == FunctionKind::Constructor => return None,
        DeclKind::Function(_) => 6,
        DeclKind::Class(class) if class.name.as_ref()?.last.args.is_some() => return None,
        DeclKind::Class(class) => 1 + 4 * u8::from(class.body.is_some()),
        DeclKind::Enum(definition) if types_only && definition.name?.name != name => return None,
        DeclKind::Enum(definition) => 1 + 4 * u8::from(definition.enumerators.is_some()),
        _ => 3,
    };
    // The user's own declarations hide the prelude's, unless they only announce a class.
    Some((!decl.span.is_builtin() && weight > 1, weight))
}

impl<'a> Sema<'a> {
    /// What the declarations of `name` in a namespace, a class or a block make of it.
    pub fn entity_of(
        &mut self,
        scope: ScopeId,
        name: Name,
        decls: &[&'a Decl],
        types_only: bool,
    ) -> Option<Entity> {
        let is_member = matches!(self[scope].kind, ScopeKind::Class(_));
        let weighed =
            decls.iter().rev().filter_map(|&decl| Some((weight(decl, name, types_only, is_member)?, decl)));
        let (_, chief) = weighed.max_by_key(|&(weight, _)| weight)?;
        if matches!(chief.kind, DeclKind::Class(_) | DeclKind::Alias(_) | DeclKind::Concept(..))
            && !types_only
        {
            // Both kinds of lookup must give the very same template.
            return match self[scope].kind {
                ScopeKind::Class(class) => self.own_member(class, name, true),
                _ => self.namespace_member(scope, name, true),
            };
        }
        let here =
            if matches!(chief.kind, DeclKind::Namespace(_)) { scope } else { self.scope_of(chief, scope) };
        let entity =
            self.elsewhere(here, chief.span, |sema| sema.entity_from(scope, chief, name, decls, types_only));
        entity.unwrap_or_else(|why| Some(Entity::Unknown(why)))
    }

    fn entity_from(
        &mut self,
        scope: ScopeId,
        chief: &'a Decl,
        name: Name,
        all: &[&'a Decl],
        types_only: bool,
    ) -> Option<Entity> {
        match &chief.kind {
            DeclKind::Function(_) | DeclKind::Using(_) => self.functions_or_using(scope, all, types_only),
            _ if chief.templates.len() > usize::from(is_qualified(chief)) => {
                Some(Entity::Template(self.declare_template(scope, name, chief, all)))
            }
            DeclKind::Variable(variable) => Some(self.static_variable(chief, variable)),
            DeclKind::Class(class) => Some(Entity::Type(self.class_type(class))),
            DeclKind::Enum(definition) if definition.name.is_some_and(|ident| ident.name == name) => {
                Some(Entity::Type(self.enum_type(definition)))
            }
            DeclKind::Enum(definition) => self.enumerator(definition, name),
            DeclKind::Alias(alias) => Some(self.alias(alias)),
            DeclKind::Namespace(_) => {
                let ScopeKind::Namespace(path) = &self[scope].kind else { return None };
                let path = [path, &[name][..]].concat();
                Some(Entity::Namespace(self.namespace(&path)))
            }
            DeclKind::NamespaceAlias(_, path) => self.resolve_path(path, true),
            _ => None,
        }
    }

    fn functions_or_using(&mut self, scope: ScopeId, decls: &[&'a Decl], types_only: bool) -> Option<Entity> {
        let own = if types_only { Vec::new() } else { self.declare_overloads(scope, decls) };
        let mut set = OverloadSet { overloads: own.into(), args: None };
        for decl in decls {
            let DeclKind::Using(path) = &decl.kind else { continue };
            let here = self.scope_of(decl, scope);
            let targets = self.within(here, |sema| {
                let packs = sema.packs_in(path.span, |walk| walk.path(path));
                sema.expand(&packs, |sema| sema.resolve_path(path, types_only))
            });
            for target in targets {
                match target {
                    Some(Entity::Functions(more)) => set.add(&more.overloads),
                    Some(other) if set.overloads.is_empty() => return Some(other),
                    _ => {}
                }
            }
        }
        (!set.overloads.is_empty()).then_some(Entity::Functions(set))
    }

    pub fn alias(&mut self, alias: &'a ast::Alias) -> Entity {
        let ty = self.resolve_type(&alias.ty);
        if matches!(alias.ty.kind, TypeKind::Class(_))
            && let Some(class) = self.class_of(ty)
        {
            if self[class].name == "" {
                self[class].name = alias.name.name;
            }
            self[class].extra_alignments = &alias.alignments;
        }
        if let Ok(align @ 2..) = self.requested_alignment(&alias.alignments) {
            self.types.aligned_aliases.insert((alias.name.name, ty.plain()), align);
        }
        self.note_cute_alias(alias.name, ty);
        Entity::Type(ty)
    }
}

fn is_qualified(decl: &Decl) -> bool {
    match &decl.kind {
        DeclKind::Class(class) => {
            class.name.as_ref().is_some_and(|path| path.qualifiers.iter().any(|q| q.args.is_some()))
        }
        _ => false,
    }
}
