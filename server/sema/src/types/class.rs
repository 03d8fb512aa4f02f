//! Classes: which definition each has, its bases and its members.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};
use source::Span;
use syntax::Name;
use syntax::ast::{self, Decl, DeclKind, Definition, FunctionKind, TypeKind};

use super::{Kind, Layout, Ty};
use crate::context::{ClassId, OverloadId, ScopeId, Sema, TemplateId, VarId};
use crate::names::{Entity, ScopeKind, declares};
use crate::overloads::as_function;
use crate::templates::Arg;
use crate::unknown::Known;

pub struct Class<'a> {
    pub name: Name,
    pub span: Span,
    pub origin: Option<(TemplateId, Rc<[Arg]>)>,
    /// In a pattern, `C<T>` with a template parameter `C`, which stands first among the arguments.
    pub has_open_template: bool,
    /// Holds the members.
    pub scope: ScopeId,
    /// None until a template's instance is looked into.
    pub definition: Option<Known<&'a ast::Class>>,
    pub bases: Option<Rc<[Ty]>>,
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
            origin: None,
            has_open_template: false,
            scope,
            definition: None,
            bases: None,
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
        self[class].definition = Some(self.defined(definition, name));
        let ty = self.intern(Kind::Class(class));
        self.types.defined.insert(key, ty);
        ty
    }

    /// The class of a lambda has no text, and no member but its `operator()`.
    pub fn define_closure(&mut self, class: ClassId, layout: Layout<'a>, captures: Rc<[Option<VarId>]>) {
        let why = self.unsupported("missing member", self[class].span, "a lambda has no such member".into());
        self[class].definition = Some(Err(why));
        self[class].layout = Some(Rc::new(layout));
        self[class].captures = Some(captures);
    }

    fn defined(&mut self, class: &'a ast::Class, name: Name) -> Known<&'a ast::Class> {
        match class.members {
            Some(_) => Ok(class),
            None => {
                Err(self.unsupported("undefined class", class.span, format!("`{name}` has no definition")))
            }
        }
    }

    pub fn definition(&mut self, class: ClassId) -> Known<&'a ast::Class> {
        if let Some(definition) = self[class].definition {
            return definition;
        }
        let definition = self.instantiate_class(class);
        self[class].definition = Some(definition);
        definition
    }

    pub fn members(&mut self, class: ClassId) -> &'a [Decl] {
        self.definition(class).ok().and_then(|class| class.members.as_deref()).unwrap_or_default()
    }

    /// The direct ones: classes, or opaque types.
    pub fn bases(&mut self, class: ClassId) -> Rc<[Ty]> {
        if let Some(bases) = &self[class].bases {
            return bases.clone();
        }
        let written = self.definition(class).map_or(&[][..], |definition| &definition.bases);
        self[class].bases = Some(Rc::default());
        let outside = self[self[class].scope].parent.unwrap_or(ScopeId::GLOBAL);
        let resolved = self.elsewhere(outside, self[class].span, |sema| {
            let mut bases = Vec::new();
            for base in written {
                match base.ty.kind {
                    TypeKind::Pack(_) => bases.extend(sema.expand(|sema| sema.resolve_type(&base.ty))),
                    _ => bases.push(sema.resolve_type(&base.ty)),
                }
            }
            // Knowing the bases of each base first keeps a class from deriving from itself.
            bases.retain(|&base| sema.class_of(base).is_none_or(|base| !sema.derives_from(base, class)));
            bases
        });
        let bases: Rc<[Ty]> = resolved.unwrap_or_else(|why| vec![self.opaque(why)]).into();
        self[class].bases = Some(bases.clone());
        bases
    }

    /// The class itself and all its bases, nearest first.
    pub fn ancestry(&mut self, class: ClassId) -> SmallVec<[ClassId; 4]> {
        let mut all: SmallVec<_> = smallvec![class];
        let mut next = 0;
        while let Some(&class) = all.get(next) {
            next += 1;
            for &base in self.bases(class).iter() {
                all.extend(self.class_of(base).filter(|base| !all.contains(base)));
            }
        }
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
        for class in self.ancestry(class) {
            if let Some(found) = self.own_member(class, name, types_only) {
                return Some(found);
            }
            let opaque_base = self.bases(class).iter().find_map(|&base| self.why_opaque(base));
            let undefined = self.definition(class).err().filter(|_| self[class].captures.is_none());
            doubt = doubt.or(undefined).or(opaque_base);
        }
        doubt.map(Entity::Unknown)
    }

    fn own_member(&mut self, class: ClassId, name: Name, types_only: bool) -> Option<Entity> {
        let scope = self[class].scope;
        let members = self.members(class);
        self.cached_member(scope, name, types_only, |sema| {
            if name == sema[class].name {
                return Some(Entity::Type(sema.intern(Kind::Class(class))));
            }
            if !types_only && has_field(members, name) {
                return Some(Entity::Field(class, name));
            }
            let mut decls: Vec<_> = members.iter().filter(|d| !is_friend(d) && declares(d, name)).collect();
            if decls.iter().any(|d| matches!(&d.kind, DeclKind::Class(_))) {
                decls.extend(sema.defined_outside(class, name));
            }
            sema.entity_of(scope, name, &decls, types_only)
        })
    }

    /// The declarations of a member that stand at namespace scope, for any class of this name.
    pub fn defined_outside(&self, class: ClassId, name: Name) -> Vec<&'a Decl> {
        let unit = self.unit;
        let items = unit.lookup(name).into_iter().filter(|&id| unit.item(id).owner == Some(self[class].name));
        items.flat_map(|id| unit.declarations(id)).filter(|decl| declares(decl, name)).collect()
    }

    /// The friends of this name that the class defines, which only their arguments can find.
    pub fn friends(&mut self, class: ClassId, name: Name) -> Rc<[OverloadId]> {
        let members = self.members(class);
        let is_defined =
            |decl| as_function(decl).is_some_and(|f| matches!(f.definition, Definition::Body(_)));
        let decls: Vec<_> =
            members.iter().filter(|d| is_friend(d) && is_defined(d) && declares(d, name)).collect();
        if decls.is_empty() {
            return Rc::default();
        }
        let scope = self[class].scope;
        let key = Name::new(&format!("friend {name}"));
        match self.cached_member(scope, key, false, |sema| sema.entity_of(scope, name, &decls, false)) {
            Some(Entity::Functions(set)) => set.overloads.clone(),
            _ => Rc::default(),
        }
    }

    /// Those that the class declares or inherits; none of the implicit ones.
    pub fn constructors(&mut self, class: ClassId) -> Rc<[OverloadId]> {
        if let Some(constructors) = &self[class].constructors {
            return constructors.clone();
        }
        self[class].constructors = Some(Rc::default());
        let members = self.members(class);
        let scope = self[class].scope;
        let decls: Vec<_> =
            members.iter().filter(|d| function_kind(d) == Some(FunctionKind::Constructor)).collect();
        let mut all = self.declare_overloads(scope, &decls);
        for member in members {
            if let DeclKind::Using(path) = &member.kind
                && path.qualifiers.last().is_some_and(|base| base.name == path.last.name)
                && let Some(Entity::Type(base)) = self.within(scope, |sema| sema.resolve_qualifier(path))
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

fn is_friend(decl: &Decl) -> bool {
    match &decl.kind {
        DeclKind::Function(function) => function.specifiers.is_friend,
        DeclKind::Class(class) => class.specifiers.is_friend,
        _ => false,
    }
}

fn has_field(members: &[Decl], name: Name) -> bool {
    members.iter().any(|member| match &member.kind {
        DeclKind::Variable(field) => !field.specifiers.is_static && field.name.last.name == name,
        DeclKind::Class(class) if class.is_anonymous => {
            has_field(class.members.as_deref().unwrap_or(&[]), name)
        }
        _ => false,
    })
}
