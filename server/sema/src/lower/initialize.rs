//! Initialisation of scalars, references, arrays and aggregates.

use ir::{Op, Scalar, Unroll};
use syntax::Name;
use syntax::ast::Initializer;

use super::{Form, Val};
use crate::context::{ClassId, Sema};
use crate::types::{Field, Kind, Length, Ty};

/// The elements of a braced list that have not been given to anything yet.
struct Items<'v> {
    rest: &'v [(Option<Name>, Val)],
    /// Some part has had no element, and must be zero.
    has_gap: bool,
}

impl<'a> Sema<'a> {
    /// A braced list comes as one value.
    pub fn initializer_values(&mut self, init: &'a Initializer) -> Vec<Val> {
        match init {
            Initializer::Assign(value) => vec![self.expr(value)],
            Initializer::Parens(args) => self.exprs(args),
            Initializer::Braces(items) => vec![self.list(items)],
        }
    }

    /// `target` is storage, so its type may be a reference.
    pub fn initialize_from(&mut self, target: &Val, mut values: Vec<Val>, is_direct: bool) {
        if values.is_empty() {
            values.push(self.list(&[]));
        }
        match (self.kind(target.ty), values.pop()) {
            (Kind::Class(class), last) => {
                values.extend(last);
                self.construct(target, class, values, is_direct);
            }
            (Kind::Array(..), Some(value)) => self.initialize_array(target, value),
            (Kind::Opaque(why), last) => {
                values.extend(last);
                let mut operands = target.place().map(|place| place.address).into_iter().collect();
                values.iter().for_each(|value| self.hand_over(value, is_direct, &mut operands));
                self.unknown_op(why, operands, Scalar::Void);
            }
            (_, Some(mut value)) => {
                if let Form::List(items) = &value.form
                    && let [(_, only)] = &items[..]
                    && self.is_reference(target.ty)
                {
                    value = only.clone();
                }
                if is_direct && !self.is_reference(target.ty) {
                    value = self.convert_explicitly(value, target.ty);
                }
                let value = self.pass_scalar(value, target.ty);
                self.store(target, value);
            }
            (_, None) => {}
        }
    }

    pub fn initialize(&mut self, target: &Val, init: &'a Initializer) {
        let values = self.initializer_values(init);
        self.initialize_from(target, values, !matches!(init, Initializer::Assign(_)));
    }

    pub fn default_initialize(&mut self, target: &Val) {
        if self.element_layout(target.ty).is_none_or(|layout| !layout.needs_construction) {
            return;
        }
        match self.kind(target.ty) {
            Kind::Class(class) => self.construct(target, class, Vec::new(), true),
            _ => self.for_each_element(target, 0, |sema, element| sema.default_initialize(&element)),
        }
    }

    pub fn for_each_element(&mut self, array: &Val, start: u64, visit: impl FnOnce(&mut Self, Val)) {
        let Kind::Array(_, Length::Known(length)) = self.kind(array.ty) else { return };
        if start < length {
            let end = self.body.builder.constant(Scalar::I64, length);
            self.counted_loop(start, end, |sema, index| {
                let element = sema.element(array.clone(), index);
                visit(sema, element);
            });
        }
    }

    pub fn counted_loop(&mut self, start: u64, end: ir::Value, body: impl FnOnce(&mut Self, Val)) {
        let builder = &mut self.body.builder;
        let counter = builder.function.registers.alloc(Scalar::I64);
        let start = builder.constant(Scalar::I64, start);
        builder.effect(Op::Set(counter, start));
        self.repeat_block(Unroll::Auto, |sema, label| {
            let index = sema.push(Op::Get(counter), Scalar::I64);
            let more = sema.body.builder.compare(ir::Compare::Less, index, end);
            sema.break_unless(more, label);
            body(sema, sema.scalar_val(Ty::LONG, index));
            let one = sema.body.builder.constant(Scalar::I64, 1);
            let next = sema.body.builder.binary(ir::Binary::Add, index, one);
            sema.effect(Op::Set(counter, next));
        });
    }

    fn initialize_array(&mut self, target: &Val, value: Val) {
        match (&value.form, self.kind(value.ty)) {
            (Form::List(items), _) => match &items[..] {
                [(_, text)] if self.is_whole(target.ty, text) => self.initialize_array(target, text.clone()),
                _ => self.initialize_aggregate(target, items),
            },
            (Form::Place(place), Kind::Array(..)) => match *self.op(place.address) {
                Op::Address(text) if self.program.variables[text].name.is_empty() && value.ty.is_const => {
                    let size = self.size_of(target.ty).unwrap_or(0);
                    let data = self.program.variables[text].initial.clone().unwrap_or_default();
                    self.store_data(target, &data[..data.partition_point(|datum| datum.offset < size)]);
                }
                _ => self.copy_bytes(target, value),
            },
            _ => {
                let value = self.convert(value, target.ty);
                self.copy_bytes(target, value);
            }
        }
    }

    pub fn initialize_aggregate(&mut self, target: &Val, items: &[(Option<Name>, Val)]) {
        let mut items = Items { rest: items, has_gap: false };
        let ((), stores) = self.block(|sema| sema.fill(target, &mut items));
        if items.has_gap {
            self.zero(target);
        }
        self.body.builder.splice(stores);
    }

    /// Whether a value is for the whole of an aggregate, and not for its first scalar with braces left out.
    fn is_whole(&mut self, ty: Ty, value: &Val) -> bool {
        match (self.kind(ty), self.kind(value.ty)) {
            (Kind::Array(element, _), Kind::Array(character, _)) => {
                self.number(element).is_some() && self.number(character).is_some()
            }
            (Kind::Array(..), _) => false,
            (Kind::Class(class), _) => {
                !self.is_plain_aggregate(class) || self.rank(value, ty, true).is_some()
            }
            _ => true,
        }
    }

    pub fn is_plain_aggregate(&mut self, class: ClassId) -> bool {
        let layout = self.layout(class);
        let inherits = self.constructors(class).iter().any(|&id| self[id].class != Some(class));
        !layout.has_constructor && !layout.is_polymorphic && !inherits
    }

    fn fill(&mut self, target: &Val, items: &mut Items) {
        match self.kind(target.ty) {
            Kind::Array(_, length) => {
                let length =
                    if let Length::Known(length) = length { length } else { items.rest.len() as u64 };
                let mut at = 0;
                while at < length && !items.rest.is_empty() {
                    let index = self.literal(Ty::LONG, at);
                    let element = self.element(target.clone(), index);
                    self.fill_part(&element, items);
                    at += 1;
                }
                items.has_gap |= at < length;
                if self.element_layout(target.ty).is_some_and(|layout| layout.needs_construction) {
                    self.for_each_element(target, at, |sema, element| sema.default_initialize(&element));
                }
            }
            Kind::Class(class) => self.fill_class(target, class, items),
            _ => {}
        }
    }

    fn fill_class(&mut self, target: &Val, class: ClassId, items: &mut Items) {
        let layout = self.layout(class);
        if let Err(why) = layout.size {
            self.unknown_call(why, std::slice::from_ref(target));
        }
        items.has_gap |= layout.is_union || layout.fields.iter().any(|field| field.bits.is_some());
        for field in &layout.fields {
            let is_next = match items.rest.first() {
                Some(&(Some(name), _)) if field.name.is_none() => {
                    self.class_of(field.ty).is_some_and(|inner| self.field(inner, name).is_some())
                }
                Some((designator, _)) => designator.is_none() || *designator == field.name,
                None => false,
            };
            if is_next {
                let part = self.part_of(target.clone(), field);
                match items.rest[0].0.filter(|_| field.name.is_none()) {
                    Some(_) => self.fill(&part, items),
                    None => self.fill_part(&part, items),
                }
                if layout.is_union {
                    break;
                }
            } else if !layout.is_union {
                items.has_gap |= field.init.is_none();
                self.initialize_by_default(target, class, field);
            }
        }
    }

    fn fill_part(&mut self, part: &Val, items: &mut Items) {
        let Some(((_, value), rest)) = items.rest.split_first() else { return };
        if matches!(value.form, Form::List(_)) || self.is_whole(part.ty, value) {
            items.rest = rest;
            return self.initialize_from(part, vec![value.clone()], false);
        }
        let before = items.rest.len();
        self.fill(part, items);
        if items.rest.len() == before {
            items.rest = rest;
        }
    }

    /// A field for which nothing is written: its default member initialiser, or its default constructor.
    pub fn initialize_by_default(&mut self, object: &Val, class: ClassId, field: &Field<'a>) {
        if field.init.is_none()
            && self.element_layout(field.ty).is_none_or(|layout| !layout.needs_construction)
        {
            return;
        }
        let part = self.part_of(object.clone(), field);
        let Some(init) = field.init else { return self.default_initialize(&part) };
        let outer = self.body.initialized.replace(object.clone());
        if let Err(why) =
            self.deeper(part.span, |sema| sema.within(sema[class].scope, |sema| sema.initialize(&part, init)))
        {
            self.unknown_call(why, &[part]);
        }
        self.body.initialized = outer;
    }

    /// The length that an initialiser gives an array which is declared without one.
    pub fn initialized_length(&mut self, element: Ty, value: &Val) -> Length {
        let items = match (&value.form, self.kind(value.ty)) {
            (Form::List(items), _) => items,
            (_, Kind::Array(_, length)) => return length,
            (_, Kind::Opaque(why)) => return Length::Unknown(why),
            _ => return Length::Omitted,
        };
        if let [(_, only)] = &items[..]
            && let (Kind::Array(_, length), Some(_)) = (self.kind(only.ty), self.number(element))
        {
            return length;
        }
        let (mut whole, mut loose) = (0, 0u64);
        for (_, item) in items.iter() {
            if matches!(item.form, Form::List(_)) || self.is_whole(element, item) {
                whole += 1
            } else {
                loose += 1
            }
        }
        let exported = self.export(element);
        let scalars = (loose > 0)
            .then(|| self.program.leaves(exported, items.len()))
            .flatten()
            .map_or(loose, |all| all.len() as u64);
        Length::Known(whole + loose.div_ceil(scalars.max(1)))
    }
}
