//! Declarations inside a function.

use ir::{Datum, Scalar, Space};
use smallvec::smallvec;
use syntax::Name;
use syntax::ast::{self, Decl, DeclKind, Ident, Initializer, TypeKind};

use super::Val;
use super::variable::{Initial, static_space};
use crate::context::{ClassId, Sema, VarId};
use crate::names::Entity;
use crate::types::{Kind, Length, Ty};

impl<'a> Sema<'a> {
    pub fn local_declaration(&mut self, decl: &'a Decl) {
        match &decl.kind {
            DeclKind::Variable(variable) => self.local_variable(decl, variable),
            DeclKind::Binding(binding) => {
                let mut values =
                    binding.init.as_ref().map(|init| self.initializer_values(init)).unwrap_or_default();
                let mut value = values.pop().unwrap_or(self.void());
                if let super::Form::List(items) = &value.form
                    && let [(_, only)] = &items[..]
                {
                    value = only.clone();
                }
                self.structured_binding(binding, value);
            }
            DeclKind::Class(class) => self.local_class(class),
            DeclKind::Enum(definition) => {
                let ty = self.enum_type(definition);
                definition.name.into_iter().for_each(|ident| self.declare(ident.name, Entity::Type(ty)));
                for enumerator in definition.enumerators.iter().flatten().filter(|_| !definition.is_scoped) {
                    let name = enumerator.name.name;
                    self.enumerator(definition, name)
                        .into_iter()
                        .for_each(|entity| self.declare(name, entity));
                }
            }
            DeclKind::Alias(alias) => {
                let entity = self.alias(alias);
                self.declare(alias.name.name, entity);
            }
            DeclKind::Using(path) => self.declare_as(path.last.name, path),
            DeclKind::NamespaceAlias(ident, path) => self.declare_as(ident.name, path),
            DeclKind::UsingNamespace(path) => self.use_namespace(path),
            DeclKind::UsingEnum(path) => self.use_enum(path),
            DeclKind::Error(error) => {
                let why = self.unreadable(error);
                self.unknown_statement(why);
            }
            DeclKind::StaticAssert(condition) => self.audit_assertion(condition),
            DeclKind::Function(_) | DeclKind::Namespace(_) | DeclKind::Concept(..) | DeclKind::Guide(_) => {}
        }
    }

    fn declare_as(&mut self, name: Name, path: &'a ast::Path) {
        if let Some(mut entity) = self.resolve_path(path, false) {
            if let (Entity::Functions(set), Some(Entity::Functions(earlier))) =
                (&mut entity, self.declared_here(name))
            {
                set.add(&earlier.overloads);
            }
            self.declare(name, entity);
        }
    }

    fn local_class(&mut self, definition: &'a ast::Class) {
        let ty = self.class_type(definition);
        match (&definition.name, self.class_of(ty)) {
            (Some(path), _) => self.declare(path.last.name, Entity::Type(ty)),
            (None, Some(class)) if definition.is_anonymous => {
                let align = self.align_of(ty);
                let space = if definition.specifiers.is_shared { Space::Shared } else { Space::Local };
                let variable = self.new_variable("", definition.span, ty, align, space);
                let var = self.new_var(variable, ty);
                let object = self.storage_of(var, variable);
                self.expose_fields(&object, class);
            }
            _ => {}
        }
    }

    fn expose_fields(&mut self, object: &Val, class: ClassId) {
        for field in &self.layout(class).fields {
            let part = self.part_of(object.clone(), field);
            match (field.name, self.class_of(field.ty)) {
                (Some(name), _) => _ = self.declare_reference(Ident { name, span: object.span }, part),
                (None, Some(inner)) => self.expose_fields(&part, inner),
                (None, None) => {}
            }
        }
    }

    /// Gives a name to an object that is already there.
    pub fn declare_reference(&mut self, ident: Ident, object: Val) -> VarId {
        let ty = self.reference_to(object.ty);
        let variable = self.new_variable(ident.name.as_str(), ident.span, ty, 8, Space::Local);
        let var = self.new_var(variable, ty);
        let storage = self.storage_of(var, variable);
        self.initialize_from(&storage, vec![object], false);
        self.declare(ident.name, Entity::Variable(var));
        var
    }

    fn local_variable(&mut self, decl: &'a Decl, variable: &'a ast::Variable) {
        let specifiers = &variable.specifiers;
        let name = variable.name.last.name;
        self.note_size(variable);
        if specifiers.is_extern
            && !specifiers.is_shared
            && matches!(self.lookup(name, false), Some(Entity::Variable(_)))
        {
            return;
        }
        if specifiers.is_static
            || specifiers.is_extern
            || specifiers.is_shared
            || specifiers.is_constant
            || specifiers.is_device
        {
            let ty = self.declared_type(variable);
            let is_host = self.body.is_host && !ty.is_const && !specifiers.is_constexpr;
            let var = self.define_variable(decl, variable, ty, static_space(specifiers, is_host));
            self.note_unknown_size(ty);
            return self.declare(name, Entity::Variable(var));
        }
        if specifiers.is_constexpr {
            return self.local_constant(decl, variable);
        }
        let written = self.written_type(variable);
        let is_whole = written.is_some_and(|ty| !matches!(self.kind(ty), Kind::Array(_, Length::Omitted)));
        match (written, &variable.init) {
            (Some(ty), init) if is_whole => {
                let storage = self.declare_local(decl, variable, ty);
                let values = init.as_ref().map(|init| self.initializer_values(init));
                self.initialize_local(&storage, variable, values);
            }
            (_, Some(Initializer::Assign(init))) if matches!(variable.ty.kind, TypeKind::DecltypeAuto) => {
                let (value, ty) = self.expr_with_decltype(init);
                let storage = self.declare_local(decl, variable, ty);
                self.initialize_local(&storage, variable, Some(vec![value]));
            }
            (_, init) => {
                let values = init.as_ref().map(|init| self.initializer_values(init));
                let ty = self.complete_type(&variable.ty, written, values.as_deref().unwrap_or_default());
                let storage = self.declare_local(decl, variable, ty);
                self.initialize_local(&storage, variable, values);
            }
        }
    }

    fn declare_local(&mut self, decl: &Decl, variable: &'a ast::Variable, ty: Ty) -> Val {
        let var = self.define_variable(decl, variable, ty, Space::Local);
        self.note_unknown_size(ty);
        self.declare(variable.name.last.name, Entity::Variable(var));
        self.at(variable.name.last.span, |sema| sema.storage_of(var, sema[var].variable))
    }

    /// So that a kernel which declares something of unknown size does not pass for understood.
    fn note_unknown_size(&mut self, ty: Ty) {
        let ty = match self.kind(ty) {
            Kind::Array(element, Length::Omitted) => element,
            _ => ty,
        };
        if !self.body.is_host
            && let Err(why) = self.size_of(ty)
        {
            self.unknown_op(why, smallvec![], Scalar::Void);
        }
    }

    fn initialize_local(&mut self, storage: &Val, variable: &ast::Variable, values: Option<Vec<Val>>) {
        let is_direct = !matches!(variable.init, Some(Initializer::Assign(_)));
        match values {
            Some(mut values)
                if values.len() == 1 && storage.ty.is_const && self.number(storage.ty).is_some() =>
            {
                let value = self.convert_explicitly(values.remove(0), storage.ty);
                let value = self.rvalue(value);
                self.store(storage, value);
                if let Some((value, (var, _))) =
                    self.as_constant(value).zip(storage.place().and_then(|place| place.origin))
                {
                    self[var].initial = Initial::Done(Ok([Datum { offset: 0, value }].into()));
                }
            }
            Some(values) => self.initialize_from(storage, values, is_direct),
            None => self.default_initialize(storage),
        }
        self.destroy_later(storage);
    }

    fn local_constant(&mut self, decl: &'a Decl, variable: &'a ast::Variable) {
        let ty = self.declared_type(variable);
        let storage = self.declare_local(decl, variable, ty);
        let data = storage.place().and_then(|place| place.origin).and_then(|(var, _)| self.initial_data(var));
        match data {
            Some(Ok(data)) => self.at(storage.span, |sema| sema.store_data(&storage, &data)),
            _ => {
                let values = variable.init.as_ref().map(|init| self.initializer_values(init));
                self.initialize_local(&storage, variable, values);
            }
        }
    }

    /// The variable of a range-based `for`, for one element.
    pub fn declare_element(&mut self, decl: &'a Decl, element: Val) {
        match &decl.kind {
            DeclKind::Variable(variable) => {
                let written = self.written_type(variable);
                let ty = self.complete_type(&variable.ty, written, std::slice::from_ref(&element));
                let storage = self.declare_local(decl, variable, ty);
                self.initialize_local(&storage, variable, Some(vec![element]));
            }
            DeclKind::Binding(binding) => self.structured_binding(binding, element),
            _ => self.local_declaration(decl),
        }
    }
}
