//! Making objects of class type.

use std::rc::Rc;

use ir::{Op, Scalar};
use syntax::Name;
use syntax::ast::{self, CastKind, Initializer};

use super::{Category, Form, Mode, Val};
use crate::context::{ClassId, InstanceId, OverloadId, Sema};
use crate::names::Entity;
use crate::overloads::{Choice, Code, OverloadSet};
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
        if self.body.mode == Mode::Constant && self.is_hollow(target.ty)
            || self.is_static_construction(target, class, &args)
        {
            return;
        }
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
            let is_copy = matches!(&items[..], [(None, only)] if self.is_copy(only, target));
            if let Some(element) = self.list_element(class).filter(|_| !is_copy) {
                return self.construct_list(target, element, &items);
            }
            if !is_copy && self.is_plain_aggregate(class) {
                return self.initialize_aggregate(target, &items);
            }
            if items.is_empty() && !self.has_provided_default_constructor(class) {
                self.zero(target);
            }
            if items.is_empty() || is_copy || !self.takes_list(class, &args[0]) {
                args = items.iter().map(|item| item.1.clone()).collect();
            }
            return self.call_constructor(target, class, args, true);
        }
        self.call_constructor(target, class, args, is_direct);
    }

    fn is_copy(&mut self, source: &Val, target: &Val) -> bool {
        self.class_of(source.ty).is_some() && self.relation(source.ty, target.ty).is_some()
    }

    fn call_constructor(&mut self, target: &Val, class: ClassId, args: Vec<Val>, is_direct: bool) {
        let is_copy = matches!(&args[..], [only] if self.is_copy(only, target));
        if is_copy && self.build_in_place(target, &args[0]) {
            return;
        }
        let mut set = OverloadSet::of(self.constructors(class));
        if !is_direct {
            set.overloads =
                set.overloads.iter().copied().filter(|&id| !self[id].has(|s| s.is_explicit)).collect();
        }
        let choice = if is_copy && !self.declares_copy_constructor(class) {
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
            (Choice::NoneFits, []) if self.is_substituting() && self.layout(class).has_constructor => {
                self.why_no_choice(&choice, self[class].name, &set, &args);
            }
            (_, []) => self.construct_members(target, class, &[]),
            (_, [source]) if is_copy => {
                let source = self.convert(source.clone(), target.ty);
                self.copy_implicitly(target, source);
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

    /// What the compiler's own copy constructor does: member by member, if one has a constructor for it.
    fn copy_implicitly(&mut self, target: &Val, source: Val) {
        let Some(class) = self.class_of(target.ty).filter(|&class| self.has_copying_member(class)) else {
            return self.copy_bytes(target, source);
        };
        for field in &self.layout(class).fields {
            let (to, from) = (self.part_of(target.clone(), field), self.part_of(source.clone(), field));
            self.copy_part(&to, from);
        }
        self.store_virtual_table(target, class);
    }

    fn copy_part(&mut self, to: &Val, from: Val) {
        match self.kind(to.ty) {
            Kind::Array(element, Length::Known(length)) if self.is_copied_by_code(element) => {
                let end = self.body.builder.constant(Scalar::I64, length);
                self.counted_loop(0, end, |sema, index| {
                    let (to, from) = (sema.element(to.clone(), index.clone()), sema.element(from, index));
                    sema.copy_part(&to, from);
                });
            }
            _ => {
                let from = self.through_reference(from);
                self.initialize_from(to, vec![from], true);
            }
        }
    }

    fn has_copying_member(&mut self, class: ClassId) -> bool {
        let layout = self.layout(class);
        layout.size.is_ok()
            && !layout.is_union
            && layout.fields.iter().any(|field| self.is_copied_by_code(field.ty))
    }

    fn is_copied_by_code(&mut self, ty: Ty) -> bool {
        match self.kind(ty) {
            Kind::Array(element, _) => self.is_copied_by_code(element),
            Kind::Class(class) => self.has_copy_constructor(class),
            _ => false,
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
        if from.category == Category::Temporary && self.known(from.address) == Some(super::value::NOWHERE) {
            return source.ty.plain() == target.ty.plain();
        }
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
        let is_provided = |sema: &Self, id: &OverloadId| {
            matches!(sema[*id].text.code, Code::Body(_) | Code::Missing) && !sema[*id].is_template()
        };
        let provided: Vec<_> = constructors.iter().copied().filter(|id| is_provided(self, id)).collect();
        provided.into_iter().filter_map(|id| self.instance(id, &[])).collect()
    }

    /// Whether a copy runs a constructor that was written: the class's own, or a member's.
    pub fn has_copy_constructor(&mut self, class: ClassId) -> bool {
        if let Some(known) = self[class].has_copy_constructor {
            return known;
        }
        self[class].has_copy_constructor = Some(false);
        let has_one = self.declares_copy_constructor(class) || self.has_copying_member(class);
        self[class].has_copy_constructor = Some(has_one);
        has_one
    }

    fn declares_copy_constructor(&mut self, class: ClassId) -> bool {
        let copies = |sema: &Self, instance: InstanceId| match sema[instance].parameters[..] {
            [only] => sema.is_reference(only.ty) && sema.class_of(sema.referent(only.ty)) == Some(class),
            _ => false,
        };
        self.layout(class).has_constructor
            && self.provided_constructors(class).into_iter().any(|instance| copies(self, instance))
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

    /// Whether a constructor takes these braces as one `std::initializer_list`.
    fn takes_list(&mut self, class: ClassId, list: &Val) -> bool {
        self.provided_constructors(class).iter().any(|&instance| {
            let Some(first) = self[instance].parameters.first().map(|first| first.ty) else { return false };
            self.class_of(self.referent(first)).is_some_and(|first| self.list_element(first).is_some())
                && self.rank(list, first, true).is_some()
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
        // Each initialiser, with the element of its packs that it is for, and the class that it names.
        let mut inits = Vec::new();
        for init in written {
            let packs = Rc::new(self.packs_in(init.span, |walk| {
                if init.is_pack {
                    walk.path(&init.name);
                    walk.initializer(&init.init);
                }
            }));
            for at in 0..packs.length {
                let named = self.at_element(&packs, at, |sema| sema.resolve_path(&init.name, true));
                let ty = if let Some(Entity::Type(ty)) = named { Some(ty.plain()) } else { None };
                let is_field = self.field(class, init.name.last.name).is_some();
                inits.push((init, packs.clone(), at, ty.filter(|_| !is_field)));
            }
        }
        if let Some((init, ..)) =
            inits.iter().find(|init| init.3.is_some_and(|ty| self.class_of(ty) == Some(class)))
        {
            return self.at(init.span, |sema| sema.initialize(object, &init.init));
        }
        let bases = layout.fields.iter().take_while(|field| field.is_base).count();
        for (at, field) in layout.fields.iter().enumerate() {
            if at == bases {
                self.store_virtual_table(object, class);
            }
            let own = inits.iter().find(|(init, .., ty)| match field.name {
                Some(name) => init.name.last.name == name,
                None => field.is_base && *ty == Some(field.ty.plain()),
            });
            match (own, self.class_of(field.ty)) {
                (Some((init, packs, at, _)), _) => self.at(init.span, |sema| {
                    let part = sema.part_of(object.clone(), field);
                    sema.at_element(packs, *at, |sema| sema.initialize(&part, &init.init));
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
}
