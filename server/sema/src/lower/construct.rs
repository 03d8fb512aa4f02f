//! Making and destroying objects of class type.

use ir::{Intrinsic, Op, Scalar};
use smallvec::smallvec;
use syntax::Name;
use syntax::ast::{self, CastKind, Expr, FunctionKind, Initializer, TypeKind};

use super::{Category, Form, Val};
use crate::context::{ClassId, InstanceId, Sema, TemplateId};
use crate::names::Entity;
use crate::overloads::{Choice, Code, OverloadSet, Text, as_function};
use crate::templates::Arg;
use crate::types::{Kind, Length, Ty};

impl<'a> Sema<'a> {
    /// `T(a, b)` and `T{a, b}`.
    pub fn construct_expr(&mut self, written: &'a ast::Type, init: &'a Initializer) -> Val {
        let resolved = self.bare_template(written).is_none().then(|| self.resolve_type(written));
        let values = self.initializer_values(init);
        let ty = self.complete_type(written, resolved, &values);
        self.functional_cast(ty, values)
    }

    pub fn functional_cast(&mut self, ty: Ty, mut args: Vec<Val>) -> Val {
        if self.is_aggregate(ty) {
            if args.is_empty() {
                args.push(self.list(&[]));
            }
            return self.construct_temporary(ty.plain(), args, true);
        }
        match (self.why_opaque(ty), args.pop()) {
            (Some(why), last) => {
                args.extend(last);
                self.unknown(why, &args)
            }
            (None, Some(value)) => self.cast(CastKind::CStyle, value, ty),
            (None, None) => {
                let nothing = self.list(&[]);
                self.convert(nothing, ty)
            }
        }
    }

    pub fn construct_temporary(&mut self, ty: Ty, args: Vec<Val>, is_direct: bool) -> Val {
        if let [only] = &args[..]
            && only.ty.plain() == ty
            && only.place().is_some_and(|place| place.category == Category::Temporary)
        {
            return only.clone();
        }
        let temporary = self.temporary(ty);
        self.initialize_from(&temporary, args, is_direct);
        self.destroy_later(&temporary);
        temporary
    }

    pub fn construct(&mut self, target: &Val, class: ClassId, args: Vec<Val>, is_direct: bool) {
        let mut target = target.clone().with_category(Category::Lvalue);
        target.ty.is_const = false;
        if let Err(why) =
            self.deeper(target.span, |sema| sema.construct_object(&target, class, args, is_direct))
        {
            self.unknown_call(why, &[target]);
        }
    }

    fn construct_object(&mut self, target: &Val, class: ClassId, mut args: Vec<Val>, is_direct: bool) {
        if let [Val { form: Form::List(items), .. }] = &args[..] {
            let items = items.clone();
            let is_copy = matches!(&items[..], [(None, only)] if self.class_of(only.ty).is_some() && self.relation(only.ty, target.ty).is_some());
            if let Some(element) = self.list_element(class).filter(|_| !is_copy) {
                return self.construct_list(target, element, &items);
            }
            if !is_copy && self.is_plain_aggregate(class) {
                return self.initialize_aggregate(target, &items);
            }
            if items.is_empty() && !self.has_provided_default_constructor(class) {
                self.zero(target);
            }
            if items.is_empty() || !self.takes_list(class) {
                args = items.iter().map(|item| item.1.clone()).collect();
            }
            return self.call_constructor(target, class, args, true);
        }
        self.call_constructor(target, class, args, is_direct);
    }

    fn call_constructor(&mut self, target: &Val, class: ClassId, args: Vec<Val>, is_direct: bool) {
        let is_copy = matches!(&args[..], [only] if self.class_of(only.ty).is_some() && self.relation(only.ty, target.ty).is_some());
        if is_copy && self.build_in_place(target, &args[0]) {
            return;
        }
        let mut set = OverloadSet::of(self.constructors(class));
        if !is_direct {
            set.overloads =
                set.overloads.iter().copied().filter(|&id| !self[id].has(|s| s.is_explicit)).collect();
        }
        let choice = if is_copy && !self.has_copy_constructor(class) {
            Choice::NoneFits
        } else {
            self.choose(&set, None, &args)
        };
        match (choice, &args[..]) {
            (Choice::One(instance), _) if !self.is_implicit(instance) => {
                self.call_instance(instance, Some(target.clone()), args, false);
                if let Some(base) = self[self[instance].overload].class.filter(|&base| base != class) {
                    self.construct_beside(target, class, base);
                }
            }
            (_, []) => self.construct_members(target, class, &[]),
            (_, [source]) if is_copy => {
                let source = self.convert(source.clone(), target.ty);
                self.copy_bytes(target, source);
            }
            (Choice::NoneFits, [source])
                if self.conversion_function(source, target.ty, is_direct).is_some() =>
            {
                if let Some((instance, _)) = self.conversion_function(source, target.ty, is_direct) {
                    let converted = self.call_instance(instance, Some(source.clone()), Vec::new(), true);
                    self.construct(target, class, vec![converted], true);
                }
            }
            (Choice::NoneFits, _) if args.len() > 1 && self.is_plain_aggregate(class) => self
                .initialize_aggregate(target, &args.into_iter().map(|arg| (None, arg)).collect::<Vec<_>>()),
            (choice, _) => {
                let why = self
                    .layout(class)
                    .size
                    .err()
                    .unwrap_or_else(|| self.why_no_choice(&choice, self[class].name, &set, &args));
                let mut operands = target.place().map(|place| place.address).into_iter().collect();
                args.iter().for_each(|arg| self.hand_over(arg, false, &mut operands));
                self.unknown_op(why, operands, Scalar::Void);
            }
        }
    }

    /// All but the base whose inherited constructor has run.
    fn construct_beside(&mut self, object: &Val, class: ClassId, base: ClassId) {
        for field in &self.layout(class).fields {
            if !(field.is_base && self.class_of(field.ty).is_some_and(|own| self.derives_from(own, base))) {
                self.initialize_by_default(object, class, field);
            }
        }
        self.store_virtual_table(object, class);
    }

    /// Copy elision: the instruction that gave the temporary's address gives the target's instead.
    fn build_in_place(&mut self, target: &Val, source: &Val) -> bool {
        let (Some(to), Some(from)) = (target.place(), source.place()) else { return false };
        let (&Op::Address(temporary), address) = (self.op(from.address), self.op(to.address).clone()) else {
            return false;
        };
        let is_ready = matches!(address, Op::Address(_) | Op::Argument(_))
            || matches!(address, Op::Element { .. }) && to.address < from.address;
        if from.category != Category::Temporary || source.ty.plain() != target.ty.plain() || !is_ready {
            return false;
        }
        let function = &mut self.body.builder.function;
        function[from.address].op = address;
        if let Some(at) = function.variables.iter().rposition(|&variable| variable == temporary) {
            function.variables.remove(at);
        }
        self.body.cleanups.retain(|cleanup| cleanup.0 != temporary);
        true
    }

    fn provided_constructors(&mut self, class: ClassId) -> Vec<InstanceId> {
        let constructors = self.constructors(class);
        let is_provided = |sema: &Self, id: &crate::context::OverloadId| {
            matches!(sema[*id].text.code, Code::Body(_) | Code::Missing) && !sema[*id].is_template()
        };
        let provided: Vec<_> = constructors.iter().copied().filter(|id| is_provided(self, id)).collect();
        provided.into_iter().filter_map(|id| self.instance(id, Vec::new())).collect()
    }

    pub fn has_copy_constructor(&mut self, class: ClassId) -> bool {
        self.layout(class).has_constructor
            && self.provided_constructors(class).iter().any(|&instance| {
                matches!(self[instance].parameters[..], [only] if self.is_reference(only.ty) && self.class_of(self.referent(only.ty)) == Some(class))
            })
    }

    fn has_provided_default_constructor(&mut self, class: ClassId) -> bool {
        let set = OverloadSet::of(self.constructors(class));
        matches!(self.choose(&set, None, &[]), Choice::One(instance) if !self.is_implicit(instance))
    }

    /// The `T` of `std::initializer_list<T>`.
    pub fn list_element(&self, class: ClassId) -> Option<Ty> {
        match self[class].origin.as_ref().filter(|_| self[class].name == "initializer_list")?.1[..] {
            [Arg::Type(element)] => Some(element),
            _ => None,
        }
    }

    fn takes_list(&mut self, class: ClassId) -> bool {
        self.provided_constructors(class).iter().any(|&instance| {
            let first =
                self[instance].parameters.first().and_then(|first| self.class_of(self.referent(first.ty)));
            first.is_some_and(|first| self.list_element(first).is_some())
        })
    }

    fn construct_list(&mut self, target: &Val, element: Ty, items: &[(Option<Name>, Val)]) {
        let ty = self.array_of(element, Length::Known(items.len() as u64));
        let array = self.temporary(ty);
        self.initialize_aggregate(&array, items);
        let fields = [(None, array), (None, self.literal(Ty::SIZE, items.len() as u64))];
        self.initialize_aggregate(target, &fields);
    }

    /// What a constructor does before its body.
    pub fn construct_members(&mut self, object: &Val, class: ClassId, written: &'a [ast::MemberInitializer]) {
        let layout = self.layout(class);
        let types: Vec<_> = written
            .iter()
            .map(|init| match self.resolve_path(&init.name, false) {
                Some(Entity::Type(ty)) => Some(ty.plain()),
                _ => None,
            })
            .collect();
        if let Some(at) = types.iter().position(|ty| ty.is_some_and(|ty| self.class_of(ty) == Some(class))) {
            return self.at(written[at].span, |sema| sema.initialize(object, &written[at].init));
        }
        let bases = layout.fields.iter().take_while(|field| field.is_base).count();
        for (at, field) in layout.fields.iter().enumerate() {
            if at == bases {
                self.store_virtual_table(object, class);
            }
            let is_for = |(init, ty): &(&ast::MemberInitializer, &Option<Ty>)| match field.name {
                Some(name) => init.name.last.name == name,
                None => field.is_base && **ty == Some(field.ty.plain()),
            };
            match (written.iter().zip(&types).find(is_for), self.class_of(field.ty)) {
                (Some((init, _)), _) => self.at(init.span, |sema| {
                    let part = sema.part_of(object.clone(), field);
                    sema.initialize(&part, &init.init);
                }),
                (None, Some(anonymous)) if field.name.is_none() && !field.is_base => {
                    let part = self.part_of(object.clone(), field);
                    self.construct_members(&part, anonymous, written);
                }
                (None, _) if layout.is_union && field.init.is_none() => {}
                (None, _) => self.initialize_by_default(object, class, field),
            }
        }
        if bases == layout.fields.len() {
            self.store_virtual_table(object, class);
        }
    }

    /// At the end of the statement or the block.
    pub fn destroy_later(&mut self, object: &Val) {
        if !self.body.is_host
            && self.element_layout(object.ty).is_some_and(|layout| layout.needs_destruction)
            && let Some(&Op::Address(variable)) = object.place().map(|place| self.op(place.address))
        {
            self.body.cleanups.push((variable, object.ty.plain()));
        }
    }

    pub fn destroy(&mut self, object: &Val) {
        if self.element_layout(object.ty).is_none_or(|layout| !layout.needs_destruction) {
            return;
        }
        let Some(class) = self.class_of(object.ty) else {
            return self.for_each_element(object, 0, |sema, element| sema.destroy(&element));
        };
        match self.destructor(class) {
            Some(instance) => drop(self.call_instance(instance, Some(object.clone()), Vec::new(), false)),
            None => self.destroy_members(object, class),
        }
    }

    fn destructor(&mut self, class: ClassId) -> Option<InstanceId> {
        let mut functions = self.members(class).iter().filter_map(as_function);
        let name = functions.find(|function| function.kind == FunctionKind::Destructor)?.name.last.name;
        let Entity::Functions(set) = self.class_member(class, name, false)? else { return None };
        self.instance(set.overloads[0], Vec::new()).filter(|&instance| !self.is_implicit(instance))
    }

    pub fn destroy_members(&mut self, object: &Val, class: ClassId) {
        let layout = self.layout(class);
        for field in layout.fields.iter().rev().filter(|_| !layout.is_union) {
            if self.element_layout(field.ty).is_some_and(|layout| layout.needs_destruction) {
                let part = self.part_of(object.clone(), field);
                self.destroy(&part);
            }
        }
    }

    pub fn new_expr(&mut self, new: &'a ast::New) -> Val {
        let (written, count) = match &new.ty.kind {
            TypeKind::Array(element, Some(count)) => (&**element, Some(count)),
            _ => (&new.ty, None),
        };
        let ty = self.resolve_type(written);
        let count = count.map(|count| {
            let count = self.expr(count);
            self.pass_scalar(count, Ty::LONG)
        });
        let address =
            match self.exprs(&new.placement).pop().filter(|place| self.scalar(place.ty) == Scalar::Ptr) {
                Some(place) => self.rvalue(place),
                None => self.allocate(ty, count),
            };
        let initialize = |sema: &mut Self, object: Val| match &new.init {
            Some(init) => sema.initialize(&object, init),
            None => sema.default_initialize(&object),
        };
        let pointer = self.pointer_to(ty);
        let pointer = self.scalar_val(pointer, address);
        match (count, &new.init) {
            (None, _) => {
                let object = self.at_address(ty, address);
                initialize(self, object);
            }
            (Some(_), Some(Initializer::Braces(items))) if !items.is_empty() => {
                self.not_supported("a list for an array made by `new`", std::slice::from_ref(&pointer));
            }
            (Some(_), None) if self.element_layout(ty).is_none_or(|layout| !layout.needs_construction) => {}
            (Some(count), _) => self.counted_loop(0, count, ir::Unroll::Auto, |sema, _, index| {
                let element = sema.move_pointer(pointer.clone(), index, 1);
                let element = sema.dereference(element);
                initialize(sema, element);
            }),
        }
        pointer
    }

    fn allocate(&mut self, ty: Ty, count: Option<ir::Value>) -> ir::Value {
        let mut bytes = match self.size_of(ty) {
            Ok(size) => self.body.builder.constant(Scalar::U64, size),
            Err(why) => self.unknown_op(why, smallvec![], Scalar::U64),
        };
        if let Some(count) = count {
            let count = self.body.builder.convert(count, Scalar::U64);
            bytes = self.body.builder.binary(ir::Binary::Multiply, count, bytes);
        }
        self.push(Op::Intrinsic(Intrinsic::Allocate, smallvec![bytes]), Scalar::Ptr)
    }

    pub fn delete_expr(&mut self, pointer: &'a Expr) -> Val {
        let pointer = self.expr(pointer);
        let Some(ty) = self.pointee(pointer.ty) else {
            return self.reject("invalid expression", "`delete` needs a pointer".into(), &[pointer]);
        };
        let address = self.rvalue(pointer);
        let object = self.at_address(ty, address);
        self.destroy(&object);
        self.effect(Op::Intrinsic(Intrinsic::Free, smallvec![address]));
        self.void()
    }

    /// A class template that is named without arguments.
    pub fn bare_template(&mut self, written: &'a ast::Type) -> Option<TemplateId> {
        match &written.kind {
            TypeKind::Named(path) if path.last.args.is_none() => match self.resolve_path(path, true)? {
                Entity::Template(template) => Some(template),
                _ => None,
            },
            _ => None,
        }
    }

    /// Class template argument deduction, from the constructors.
    pub fn deduce_class_arguments(&mut self, template: TemplateId, values: &[Val]) -> Ty {
        let args: Vec<_> = match values {
            [Val { form: Form::List(items), .. }] => items.iter().map(|item| item.1.clone()).collect(),
            _ => values.to_vec(),
        };
        let is_instance = |sema: &Self, ty| {
            sema.class_of(ty).and_then(|class| sema[class].origin.as_ref()).is_some_and(|o| o.0 == template)
        };
        if let [only] = &args[..]
            && is_instance(self, only.ty)
        {
            return only.ty.plain();
        }
        let (decl, header) = (self[template].decl, self[template].header);
        let members = match &decl.kind {
            ast::DeclKind::Class(class) => class.members.as_deref().unwrap_or_default(),
            _ => &[],
        };
        let mut guides = Vec::new();
        for member in members.iter().filter(|member| member.templates.is_empty()) {
            if let Some(function) =
                as_function(member).filter(|function| function.kind == FunctionKind::Constructor)
            {
                guides.push(self.add(crate::overloads::Overload::new(
                    Text::new(member, function),
                    header,
                    None,
                )));
            }
        }
        let given = match self.choose(&OverloadSet::of(guides.into()), None, &args) {
            Choice::One(guide) => Arg::flatten(&self[guide].args),
            _ => Vec::new(),
        };
        match self.instantiate(template, given, self.span()) {
            Entity::Type(ty) if matches!(self.kind(ty), Kind::Class(_)) => ty,
            _ => self.unsupported_type(
                self.span(),
                &format!("deducing the arguments of `{}` here", self[template].name),
            ),
        }
    }
}
