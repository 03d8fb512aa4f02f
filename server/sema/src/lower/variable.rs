//! Variables: where each is declared to live, and what its name gives.

use std::rc::Rc;

use ir::{Datum, Op, Scalar, Space, VariableId};
use source::Span;
use syntax::ast::{self, Decl, Initializer, Path, Specifiers};

use super::{Category, Form, Mode, Place, Val};
use crate::context::{ScopeId, Sema, VarId};
use crate::names::{Entity, ScopeKind};
use crate::templates::Arg;
use crate::types::{Kind, Length, Number, Ty, has_auto};
use crate::unknown::{Known, words};

pub struct Var<'a> {
    pub variable: VariableId,
    /// As declared: it may be a reference.
    pub ty: Ty,
    /// What `decltype` gives for a structured binding, which is a reference only to us.
    pub declared: Option<Ty>,
    /// The body that it is automatic in.
    pub body: Option<u32>,
    /// A `__grid_constant__` parameter is used where it is.
    pub argument: Option<u32>,
    /// It is marked `__device__`, `__constant__` or `__shared__`.
    pub is_on_device: bool,
    pub initial: Initial<'a>,
    /// A copy of a local constant, for code outside its function.
    pub twin: Option<VariableId>,
}

/// What a constant or a static variable starts with.
#[derive(Clone)]
pub enum Initial<'a> {
    None,
    Pending(Option<&'a Initializer>, ScopeId),
    Done(Known<Rc<[Datum]>>),
}

impl<'a> Sema<'a> {
    pub fn new_variable(&mut self, name: &str, span: Span, ty: Ty, align: u32, space: Space) -> VariableId {
        let is_thrown_away = space == Space::Local && self.body.is_read_for_type();
        let key = (span, align, ty.is_const);
        if let Some(&known) = is_thrown_away.then(|| self.unused_variables.get(&key)).flatten()
            && self.program.variables[known].name == name
        {
            return known;
        }
        let variable = ir::Variable {
            name: name.into(),
            span,
            declaration: span,
            scope: Span::default(),
            ty: self.export(if is_thrown_away { Ty::VOID } else { ty }),
            align,
            space,
            owner: self.body.function,
            is_const: ty.is_const,
            is_dynamic: false,
            is_managed: false,
            initial: None,
        };
        let variable = self.program.variables.alloc(variable);
        match is_thrown_away {
            true => _ = self.unused_variables.insert(key, variable),
            false => self.body.builder.function.variables.push(variable),
        }
        variable
    }

    pub fn new_var(&mut self, variable: VariableId, ty: Ty) -> VarId {
        let body = (self.program.variables[variable].space == Space::Local).then_some(self.body.id);
        self.add(Var {
            variable,
            ty,
            body,
            declared: None,
            argument: None,
            is_on_device: false,
            initial: Initial::None,
            twin: None,
        })
    }

    /// Makes the variable of a declaration, without declaring its name or initialising it.
    pub fn define_variable(
        &mut self,
        decl: &Decl,
        variable: &'a ast::Variable,
        mut ty: Ty,
        space: Space,
    ) -> VarId {
        let specifiers = &variable.specifiers;
        if specifiers.is_constexpr && !self.is_reference(ty) {
            ty.is_const = true;
        }
        let align = self.align_of(ty).max(self.declared_alignment(variable, ty).unwrap_or(1));
        let id =
            self.new_variable(variable.name.last.name.as_str(), variable.name.last.span, ty, align, space);
        let exported = &mut self.program.variables[id];
        exported.declaration = decl.span;
        exported.scope = if space == Space::Local { self.body.enclosing } else { Span::default() };
        exported.is_dynamic = specifiers.is_shared && specifiers.is_extern;
        exported.is_managed = specifiers.is_managed;
        let var = self.new_var(id, ty);
        self[var].is_on_device = specifiers.is_device || specifiers.is_constant || specifiers.is_shared;
        let is_made_by_default =
            !ty.is_const || specifiers.is_constexpr && self.class_of(ty).is_some() || self.is_hollow(ty);
        let is_defined = variable.init.is_some() || !specifiers.is_extern && is_made_by_default;
        let is_static = !matches!(space, Space::Local | Space::Shared);
        if is_defined && (is_static || ty.is_const && !ty.is_volatile) {
            self[var].initial = Initial::Pending(variable.init.as_ref(), self.scope);
        }
        var
    }

    /// One at namespace scope, a static member, or an instance of a variable template.
    pub fn static_variable(&mut self, decl: &'a Decl, mut variable: &'a ast::Variable) -> Entity {
        let scope = self.scope;
        if let ScopeKind::Class(class) = self[scope].kind
            && variable.init.is_none()
        {
            for outside in self.defined_outside(class, variable.name.last.name) {
                if let ast::DeclKind::Variable(definition) = &outside.kind
                    && let Some(inner) = self.member_scope(class, outside, &definition.name)
                {
                    (variable, self.scope) = (definition, self.new_scope(inner));
                    let (here, position) = (self.scope, self.position_of(outside.span));
                    self[here].position = position;
                }
            }
        }
        let var = self.unevaluated(|sema| {
            let ty = sema.declared_type(variable);
            let is_const = ty.is_const || variable.specifiers.is_constexpr;
            sema.define_variable(decl, variable, ty, static_space(&variable.specifiers, !is_const))
        });
        self.scope = scope;
        Entity::Variable(var)
    }

    /// With `auto`, or the length of an array, taken from the initialiser.
    pub fn declared_type(&mut self, variable: &'a ast::Variable) -> Ty {
        let written = self.written_type(variable);
        if let Some(Kind::Array(element, Length::Omitted)) = written.map(|ty| self.kind(ty))
            && let Some(numbers) = variable.init.as_ref().and_then(|init| self.number_table(element, init))
        {
            return self.array_of(element, Length::Known(numbers.len() as u64));
        }
        match (written, &variable.init) {
            (Some(ty), Some(_)) if !matches!(self.kind(ty), Kind::Array(_, Length::Omitted)) => ty,
            (_, Some(init)) => self.unevaluated(|sema| {
                let values = sema.initializer_values(init);
                sema.complete_type(&variable.ty, written, &values)
            }),
            (_, None) => self.complete_type(&variable.ty, written, &[]),
        }
    }

    /// None if it is to be deduced.
    pub fn written_type(&mut self, variable: &'a ast::Variable) -> Option<Ty> {
        let is_deduced = has_auto(&variable.ty) || self.bare_template(&variable.ty).is_some();
        (!is_deduced).then(|| self.resolve_type(&variable.ty))
    }

    pub fn complete_type(&mut self, written: &'a ast::Type, resolved: Option<Ty>, values: &[Val]) -> Ty {
        if let Some(template) = resolved.is_none().then(|| self.bare_template(written)).flatten() {
            let ty = self.deduce_class_arguments(template, values, self.span());
            return if written.is_const { ty.constant() } else { ty };
        }
        match (resolved.map(|ty| (ty, self.kind(ty))), values) {
            (Some((_, Kind::Array(element, Length::Omitted))), [value]) => {
                let length = self.initialized_length(element, value);
                self.array_of(element, length)
            }
            (Some((ty, _)), _) => ty,
            (None, [Val { form: Form::List(items), .. }]) if items.len() == 1 => {
                self.deduce_auto(written, &items[0].1)
            }
            (None, [value]) => self.deduce_auto(written, value),
            (None, _) => self.resolve_type(written),
        }
    }

    pub fn path_value(&mut self, path: &'a Path) -> Val {
        match self.resolve_path(path, false) {
            Some(entity) => self.entity_value(entity, path),
            None if ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"]
                .contains(&path.last.name.as_str()) =>
            {
                self.string_literal(&self.body.builder.function.name.clone())
            }
            None => {
                let why = self.undeclared("undeclared name", path);
                self.unknown(why, &[])
            }
        }
    }

    pub fn entity_value(&mut self, entity: Entity, path: &'a Path) -> Val {
        match entity {
            Entity::Variable(var) => self.variable_value(var),
            Entity::Constant(arg) => self.argument_value(&arg),
            Entity::Field(class, name) => {
                let object = self.implicit_object(class);
                self.field_of(object, class, name)
            }
            Entity::Functions(set) => self.function_value(set),
            Entity::Coordinates(builtin) => self.coordinates(builtin),
            Entity::WarpSize => {
                let value = self.push(Op::Builtin(ir::Builtin::WarpSize), Scalar::I32);
                self.scalar_val(Ty::INT, value)
            }
            Entity::Unknown(why) => self.unknown(why, &[]),
            other => {
                let opaque = if let Entity::Type(ty) = other { self.why_opaque(ty) } else { None };
                let words = words!("`{}` is not a value", path.last.name);
                let why = opaque.unwrap_or_else(|| self.invalid("invalid expression", path.span, words));
                self.unknown(why, &[])
            }
        }
    }

    pub fn argument_value(&mut self, arg: &Arg) -> Val {
        match *arg {
            Arg::Value(ty, value) => self.constant_value(ty, value, self.span()),
            Arg::Unknown(ty, why) => self.unknown_of(ty, why, Default::default()),
            Arg::Object(ty, _) if self.is_hollow(ty) => self.nowhere(ty.constant()),
            Arg::Object(ty, ref data) => {
                let var =
                    self.argument_objects.get(arg).copied().unwrap_or_else(|| self.constant_object(ty, data));
                self.argument_objects.insert(arg.clone(), var);
                self.stored_value(var, self[var].variable)
            }
            _ => self.unknown(self.dependent, &[]),
        }
    }

    fn constant_object(&mut self, ty: Ty, data: &Rc<[Datum]>) -> VarId {
        let (ty, align) = (ty.constant(), self.align_of(ty));
        let variable =
            self.unevaluated(|sema| sema.new_variable("", Span::default(), ty, align, Space::Global));
        self.program.variables[variable].initial = Some(data.to_vec());
        let var = self.new_var(variable, ty);
        self[var].initial = Initial::Done(Ok(data.clone()));
        var
    }

    pub fn variable_value(&mut self, var: VarId) -> Val {
        let Var { variable, ty, body, .. } = self[var];
        if body == Some(self.body.id) {
            return self.stored_value(var, variable);
        }
        if let Some(captured) = self.captured(Some(var)) {
            return captured;
        }
        if self.body.mode == Mode::Unevaluated {
            return self.stored_value(var, variable);
        }
        if (body.is_some() || !self.body.is_run()) && self.is_hollow(self.referent(ty)) {
            return self.nowhere(self.referent(ty));
        }
        let is_constant = ty.is_const || self.is_reference(ty);
        let is_plain = body.is_some()
            || self.program.variables[variable].space == Space::Global && self.is_compile_time(var);
        let initial = (is_constant || !self.body.is_host).then(|| self.initial_data(var)).flatten();
        match initial {
            Some(Ok(data)) if is_constant && !self.is_aggregate(ty) && (is_plain || !self.body.is_run()) => {
                let zero = ir::Constant::Bits(self.scalar(ty), 0);
                self.constant_value(ty, data.first().map_or(zero, |datum| datum.value), self.span())
            }
            Some(Ok(data)) if body.is_some() => {
                let twin = self.twin(var, &data);
                self.stored_value(var, twin)
            }
            // Its type alone may give a constant, as in `array.size()`; a read of it fails.
            _ if body.is_some() && !self.body.is_run() && self.class_of(self.referent(ty)).is_some() => {
                self.nowhere(self.referent(ty))
            }
            Some(Err(why)) if is_plain && (body.is_some() || !self.is_aggregate(ty)) => {
                self.unknown_of(ty.plain(), why, Default::default())
            }
            _ if body.is_some() => {
                let text = format!("`{}` is not a constant", self.program.variables[variable].name);
                let why = self.unsupported("not a constant", self.span(), text);
                let value = self.unknown_of(ty.plain(), why, Default::default());
                // A lambda that only a type is wanted of has captured nothing, and must still deduce as it would.
                if self.body.closure.is_none() || self.is_reference(ty) || self.why_opaque(ty).is_some() {
                    return value;
                }
                let address = self.address_of(value);
                self.at_address(ty, address)
            }
            _ => self.stored_value(var, variable),
        }
    }

    /// Whether it is a plain `const`, which has no place on the device unless its address is taken.
    pub fn is_compile_time(&self, var: VarId) -> bool {
        self[var].ty.is_const && !self[var].is_on_device
    }

    fn twin(&mut self, var: VarId, data: &[Datum]) -> VariableId {
        let twin = self[var].twin.unwrap_or_else(|| {
            let ty = self.export(self[var].ty);
            let original = &self.program.variables[self[var].variable];
            let copy = ir::Variable {
                ty,
                space: Space::Global,
                owner: None,
                initial: Some(data.to_vec()),
                ..original.clone()
            };
            self.program.variables.alloc(copy)
        });
        self[var].twin = Some(twin);
        twin
    }

    /// The variable itself, even if it is a reference.
    pub fn storage_of(&mut self, var: VarId, variable: VariableId) -> Val {
        let op = self[var].argument.map_or(Op::Address(variable), Op::Argument);
        let address = self.push(op, Scalar::Ptr);
        let align = self.program.variables[variable].align;
        let place = Place { origin: Some((var, Some(0))), ..Place::new(address, align, Category::Lvalue) };
        self.val(self[var].ty, Form::Place(place))
    }

    fn stored_value(&mut self, var: VarId, variable: VariableId) -> Val {
        let storage = self.storage_of(var, variable);
        self.through_reference(storage)
    }

    pub fn through_reference(&mut self, storage: Val) -> Val {
        if !self.is_reference(storage.ty) {
            return storage;
        }
        let address = self.load(&storage);
        self.at_address(self.referent(storage.ty), address)
    }

    pub fn string_literal(&mut self, text: &str) -> Val {
        let character = Ty::of(Number::Char).constant();
        let ty = self.array_of(character, Length::Known(text.len() as u64 + 1));
        let span = self.span();
        let variable = self.unevaluated(|sema| sema.new_variable("", span, ty, 1, Space::Global));
        let datum =
            |(offset, byte)| Datum { offset, value: ir::Constant::Bits(Scalar::I8, byte as i8 as u64) };
        self.program.variables[variable].initial = Some((0..).zip(text.bytes()).map(datum).collect());
        let address = self.push(Op::Address(variable), Scalar::Ptr);
        self.at_address(ty, address)
    }

    pub fn note_host_access(&mut self, var: VarId) {
        let variable = &self.program.variables[self[var].variable];
        if self[var].is_on_device && !variable.is_managed && !variable.is_const {
            let access = (self[var].variable, self.span());
            if !self.program.host_accesses.contains(&access) {
                self.program.host_accesses.push(access);
            }
        }
    }
}

/// The space of a variable that is not automatic. `is_host` settles one that no specifier places.
pub fn static_space(specifiers: &Specifiers, is_host: bool) -> Space {
    match specifiers {
        Specifiers { is_shared: true, .. } => Space::Shared,
        Specifiers { is_constant: true, .. } => Space::Constant,
        Specifiers { is_device: true, .. } | Specifiers { is_managed: true, .. } => Space::Global,
        _ if is_host => Space::Host,
        _ => Space::Global,
    }
}
