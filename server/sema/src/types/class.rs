//! Classes: which definition each has, its bases and its members.

use std::rc::Rc;

use source::Span;
use syntax::Name;
use syntax::ast::{self, Decl, DeclKind, Definition, FunctionKind, TypeKind};

use super::{Kind, Layout, Ty};
use crate::context::{ClassId, OverloadId, ScopeId, Sema, TemplateId, VarId};
use crate::names::{Associated, Entity, ScopeKind};
use crate::overloads::as_function;
use crate::templates::Arg;
use crate::unknown::{Known, words};

/// Something about a class that is worked out once.
#[derive(Clone, Default)]
pub enum Lazy<T> {
    #[default]
    Unasked,
    Pending,
    Done(T),
}

pub struct Class<'a> {
    pub name: Name,
    pub span: Span,
    /// None until it is first asked for.
    pub(super) ty: Option<Ty>,
    pub origin: Option<(TemplateId, Rc<[Arg]>)>,
    /// In a pattern, `C<T>` with a template parameter `C`, which stands first among the arguments.
    pub has_open_template: bool,
    /// Holds the members.
    pub scope: ScopeId,
    /// That of a template's instance is chosen when it is first looked into.
    definition: Lazy<Known<&'a ast::Class>>,
    /// Those of the definition, once they are parsed.
    members: Option<&'a ast::Members>,
    bases: Lazy<Rc<[Ty]>>,
    /// The bases that depend on no template parameter, which are those that unqualified names are found in.
    plain_bases: Lazy<Rc<[ClassId]>>,
    ancestry: Option<Rc<[ClassId]>>,
    pub associated: Option<Rc<Associated>>,
    pub layout: Option<Rc<Layout<'a>>>,
    pub constructors: Option<Rc<[OverloadId]>>,
    /// None until it is asked for.
    pub has_copy_constructor: Option<bool>,
    pub virtual_table: Option<ir::VariableId>,
    /// Given by an attribute on the `typedef` that defines it.
    pub extra_alignments: &'a [ast::Expr],
    /// For a lambda, what each field of its layout holds. None stands for `this`.
    pub captures: Option<Rc<[Option<VarId>]>>,
}

impl<'a> Sema<'a> {
    pub fn new_class(&mut self, name: Name, span: Span, parent: ScopeId) -> ClassId {
        let scope = self.new_scope(parent);
        let class = self.add(Class {
            name,
            span,
            ty: None,
            origin: None,
            has_open_template: false,
            scope,
            definition: Lazy::Unasked,
            members: None,
            bases: Lazy::Unasked,
            plain_bases: Lazy::Unasked,
            ancestry: None,
            associated: None,
            layout: None,
            constructors: None,
            has_copy_constructor: None,
            virtual_table: None,
            extra_alignments: &[],
            captures: None,
        });
        self[scope].kind = ScopeKind::Class(class);
        class
    }

    pub fn class_type(&mut self, definition: &'a ast::Class) -> Ty {
        let key = (std::ptr::from_ref(definition).addr(), self.scope);
        if let Some(&ty) = self.types.defined.get(&key) {
            return ty;
        }
        let name = definition.name.as_ref().map_or(Name::new(""), |path| path.last.name);
        let class = self.new_class(name, definition.span, self.scope);
        self[class].definition = Lazy::Done(self.defined(definition, name));
        let ty = self.intern(Kind::Class(class));
        self.types.defined.insert(key, ty);
        ty
    }

    /// The class of a lambda has no text, and no member but its `operator()`.
    pub fn define_closure(&mut self, class: ClassId, layout: Layout<'a>, captures: Rc<[Option<VarId>]>) {
        let why =
            self.not_understood("missing member", self[class].span, "a lambda has no such member".into());
        self[class].definition = Lazy::Done(Err(why));
        self[class].layout = Some(Rc::new(layout));
        self[class].captures = Some(captures);
    }

    fn defined(&mut self, class: &'a ast::Class, name: Name) -> Known<&'a ast::Class> {
        match class.body {
            Some(_) => Ok(class),
            None => {
                Err(self.unsupported("undefined class", class.span, format!("`{name}` has no definition")))
            }
        }
    }

    pub fn definition(&mut self, class: ClassId) -> Known<&'a ast::Class> {
        match self[class].definition {
            Lazy::Done(definition) => return definition,
            Lazy::Pending => {
                self.note_cycle();
                let words = words!("`{}` is needed to choose its own definition", self[class].name);
                return Err(self.not_understood("unsupported type", self[class].span, words));
            }
            Lazy::Unasked => self[class].definition = Lazy::Pending,
        }
        let cuts = self.cuts();
        let definition = self.instantiate_class(class);
        let is_lasting = definition.is_ok() || self.cuts() == cuts;
        self[class].definition = if is_lasting { Lazy::Done(definition) } else { Lazy::Unasked };
        definition
    }

    pub fn members(&mut self, class: ClassId) -> &'a [Decl] {
        self.member_list(class).map_or(&[], |members| &members.decls)
    }

    fn member_list(&mut self, class: ClassId) -> Option<&'a ast::Members> {
        if self[class].members.is_none() {
            self[class].members = self.definition(class).ok().and_then(|class| self.read_members(class));
        }
        self[class].members
    }

    /// The direct ones: classes, or opaque types.
    pub fn bases(&mut self, class: ClassId) -> Rc<[Ty]> {
        match &self[class].bases {
            Lazy::Done(bases) => return bases.clone(),
            Lazy::Pending => {
                self.note_cycle();
                return Rc::default();
            }
            Lazy::Unasked => {}
        }
        let Ok(definition) = self.definition(class) else { return Rc::default() };
        self[class].bases = Lazy::Pending;
        let outside = self[self[class].scope].parent.unwrap_or(ScopeId::GLOBAL);
        let resolved = self.elsewhere(outside, self[class].span, |sema| {
            let mut bases = Vec::new();
            for base in &definition.bases {
                match &base.ty.kind {
                    TypeKind::Pack(pattern) => {
                        let packs = sema.packs_of_type(pattern);
                        bases.extend(sema.expand(&packs, |sema| sema.resolve_type(pattern).plain()))
                    }
                    _ => bases.push(sema.resolve_type(&base.ty).plain()),
                }
            }
            // Knowing the bases of each base first keeps a class from deriving from itself.
            bases.retain(|&base| sema.class_of(base).is_none_or(|base| !sema.derives_from(base, class)));
            bases
        });
        let bases: Rc<[Ty]> = resolved.unwrap_or_else(|why| vec![self.opaque(why)]).into();
        self[class].bases = Lazy::Done(bases.clone());
        bases
    }

    fn plain_bases(&mut self, class: ClassId) -> Rc<[ClassId]> {
        match &self[class].plain_bases {
            Lazy::Done(bases) => return bases.clone(),
            Lazy::Pending => return Rc::default(),
            Lazy::Unasked => {}
        }
        let Ok(definition) = self.definition(class) else { return Rc::default() };
        self[class].plain_bases = Lazy::Pending;
        let (outside, mut plain) = (self[self[class].scope].parent.unwrap_or_default(), Vec::new());
        for base in &definition.bases {
            let mut is_dependent = false;
            let visit = |name| is_dependent = is_dependent || self.may_depend_on_template(outside, name);
            ast::NameWalk { enters_expansions: true, visit }.ty(&base.ty);
            if !is_dependent
                && let Ok(ty) = self.elsewhere(outside, base.ty.span, |sema| sema.resolve_type(&base.ty))
            {
                plain.extend(self.class_of(ty));
            }
        }
        let plain: Rc<[ClassId]> = plain.into();
        self[class].plain_bases = Lazy::Done(plain.clone());
        plain
    }

    /// The class itself and all its bases, nearest first.
    pub fn ancestry(&mut self, class: ClassId) -> Rc<[ClassId]> {
        if let Some(known) = &self[class].ancestry {
            return known.clone();
        }
        let (mut all, mut next, mut is_lasting) = (vec![class], 0, true);
        while let Some(&class) = all.get(next) {
            next += 1;
            for &base in self.bases(class).iter() {
                all.extend(self.class_of(base).filter(|base| !all.contains(base)));
            }
            is_lasting &= matches!(self[class].bases, Lazy::Done(_))
                || matches!(self[class].definition, Lazy::Done(Err(_)));
        }
        let all: Rc<[ClassId]> = all.into();
        self[class].ancestry = is_lasting.then(|| all.clone());
        all
    }

    pub fn derives_from(&mut self, class: ClassId, base: ClassId) -> bool {
        class == base || self.ancestry(class).contains(&base)
    }

    /// Looks in the bases too. `Unknown` if it may be in something that is not understood.
    pub fn class_member(&mut self, class: ClassId, name: Name, types_only: bool) -> Option<Entity> {
        let mut doubt = None;
        if let Some(found) = self.own_member(class, name, types_only) {
            return Some(found);
        }
        for &class in self.ancestry(class).iter() {
            if let Some(found) = self.own_member(class, name, types_only) {
                return Some(found);
            }
            let opaque_base = self.bases(class).iter().find_map(|&base| self.why_opaque(base));
            let undefined = self.definition(class).err().filter(|_| self[class].captures.is_none());
            doubt = doubt.or(undefined).or(opaque_base);
        }
        doubt.map(Entity::Unknown)
    }

    /// What an unqualified name inside the class finds in it.
    pub fn member_in_scope(&mut self, class: ClassId, name: Name, types_only: bool) -> Option<Entity> {
        self.own_member(class, name, types_only).or_else(|| {
            let bases = self.plain_bases(class);
            let is_sure = |entity: &Entity| !matches!(entity, Entity::Unknown(_));
            bases.iter().find_map(|&base| self.class_member(base, name, types_only).filter(is_sure))
        })
    }

    pub fn own_member(&mut self, class: ClassId, name: Name, types_only: bool) -> Option<Entity> {
        let (members, is_closure) = (self.member_list(class), self[class].captures.is_some());
        if name == self[class].name && !is_closure {
            return Some(Entity::Type(self.intern(Kind::Class(class))));
        } else if !is_closure && !members?.may_have(name) {
            return None;
        }
        let (scope, members) = (self[class].scope, self.members(class));
        let found = self.cached_member(scope, name, types_only, |sema| {
            if !types_only && sema.has_field(members, name) {
                return Some((Entity::Field(class, name), None));
            }
            let mut decls: Vec<_> = members.iter().filter(|d| d.declares(name) && !is_friend(d)).collect();
            if decls.iter().any(|d| matches!(&d.kind, DeclKind::Class(_))) {
                decls.extend(sema.defined_outside(class, name));
            }
            let own = sema.entity_of(scope, name, &decls, types_only);
            let used = || {
                members.iter().filter(|_| !types_only).find_map(|it| sema.used_enumerator(scope, it, name))
            };
            Some((own.or_else(used)?, None))
        });
        Some(found?.0)
    }

    fn has_field(&self, members: &'a [Decl], name: Name) -> bool {
        members.iter().any(|member| match &member.kind {
            DeclKind::Variable(field) => !field.specifiers.is_static && field.name.last.name == name,
            DeclKind::Class(class) if class.is_anonymous => self.has_field(self.written_members(class), name),
            _ => false,
        })
    }

    /// The declarations of a member that stand at namespace scope, for any class of this name.
    pub fn defined_outside(&mut self, class: ClassId, name: Name) -> Vec<&'a Decl> {
        let (unit, owner, mut found) = (self.unit, self[class].name, Vec::new());
        for id in unit.lookup(name).into_iter().filter(|&id| unit.item(id).owner == Some(owner)) {
            for decl in unit.declarations(id).iter().filter(|decl| decl.declares(name)) {
                self.note_position(decl, id);
                found.push(decl);
            }
        }
        found
    }

    pub fn defines_friends(&mut self, class: ClassId) -> bool {
        self.members(class).iter().any(defines_friend)
    }

    /// The friends of this name that the class defines, which only their arguments can find.
    pub fn friends(&mut self, class: ClassId, name: Name) -> Rc<[OverloadId]> {
        let decls: Vec<_> =
            self.members(class).iter().filter(|d| defines_friend(d) && d.declares(name)).collect();
        if decls.is_empty() {
            return Rc::default();
        }
        let scope = self[class].scope;
        let key = Name::new(&format!("friend {name}"));
        match self.cached_member(scope, key, false, |sema| {
            Some((sema.entity_of(scope, name, &decls, false)?, None))
        }) {
            Some((Entity::Functions(set), _)) => set.overloads,
            _ => Rc::default(),
        }
    }

    /// Those that the class declares or inherits; none of the implicit ones.
    pub fn constructors(&mut self, class: ClassId) -> Rc<[OverloadId]> {
        if let Some(constructors) = &self[class].constructors {
            return constructors.clone();
        }
        let Some(ast::Members { decls: members, .. }) = self.member_list(class) else { return Rc::default() };
        self[class].constructors = Some(Rc::default());
        let scope = self[class].scope;
        let decls: Vec<_> =
            members.iter().filter(|d| function_kind(d) == Some(FunctionKind::Constructor)).collect();
        let mut all = self.declare_overloads(scope, &decls);
        for member in members {
            if let DeclKind::Using(path) = &member.kind
                && path.qualifiers.last().is_some_and(|base| base.name == path.last.name)
                && let Ok(Some(Entity::Type(base))) =
                    self.elsewhere(scope, path.span, |sema| sema.resolve_qualifier(path))
                && let Some(base) = self.class_of(base)
            {
                all.extend(self.constructors(base).iter());
            }
        }
        let all: Rc<[OverloadId]> = all.into();
        self[class].constructors = Some(all.clone());
        all
    }

    /// The class in whose member, or member's lambda, this scope lies.
    pub fn enclosing_class(&self, scope: ScopeId) -> Option<ClassId> {
        self.outward(scope).find_map(|scope| match self[scope].kind {
            ScopeKind::Class(class) if self[class].captures.is_none() => Some(class),
            _ => None,
        })
    }
}

pub fn function_kind(decl: &Decl) -> Option<FunctionKind> {
    match &decl.kind {
        DeclKind::Function(function) if !function.specifiers.is_friend => Some(function.kind),
        _ => None,
    }
}

fn defines_friend(decl: &Decl) -> bool {
    as_function(decl).is_some_and(|function| {
        function.specifiers.is_friend
            && matches!(function.definition, Definition::Body(_) | Definition::Default)
    })
}

fn is_friend(decl: &Decl) -> bool {
    match &decl.kind {
        DeclKind::Function(function) => function.specifiers.is_friend,
        DeclKind::Class(class) => class.specifiers.is_friend,
        _ => false,
    }
}
