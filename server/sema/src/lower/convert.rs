//! Conversions and casts.

use ir::{Scalar, Value};
use smallvec::smallvec;
use syntax::ast::CastKind;

use super::{Category, Form, Val};
use crate::context::{ClassId, InstanceId, Sema};
use crate::types::{Kind, Ty};
use crate::unknown::words;

impl Sema<'_> {
    /// To a type that is not a reference. An object of that class is left where it is.
    pub fn convert(&mut self, value: Val, to: Ty) -> Val {
        self.conversion(value, to.plain(), false)
    }

    pub fn convert_explicitly(&mut self, value: Val, to: Ty) -> Val {
        self.conversion(value, to.plain(), true)
    }

    fn conversion(&mut self, value: Val, to: Ty, is_explicit: bool) -> Val {
        match (&value.form, self.kind(value.ty), self.kind(to)) {
            (_, _, Kind::Void) => self.void(),
            (_, _, Kind::Opaque(_)) if value.ty.plain() == to => value,
            (_, _, Kind::Opaque(why)) => self.unknown(why, &[value]),
            (_, Kind::Placeholder(_), _) => self.unknown_of(to, self.dependent, smallvec![]),
            (_, Kind::Opaque(why), _) => {
                let mut operands = smallvec![];
                self.hand_over(&value, false, &mut operands);
                self.unknown_of(to, why, operands)
            }
            (Form::List(_), _, Kind::Class(_) | Kind::Array(..)) => {
                self.construct_temporary(to, vec![value], is_explicit)
            }
            (Form::List(items), ..) => match &items[..] {
                [] => self.literal(to, 0),
                [(_, only)] => self.conversion(only.clone(), to, is_explicit),
                _ => self.no_conversion(value, to),
            },
            (Form::Functions(set), ..) => match self.select_by_type(set, Some(to)) {
                Some(instance) => Val { ty: to, ..self.instance_value(instance) },
                None => self.no_conversion(value, to),
            },
            (_, Kind::Class(from), Kind::Class(class)) if self.relation(value.ty, to).is_some() => {
                self.as_base(value, from, class)
            }
            (_, _, Kind::Class(_)) => self.construct_temporary(to, vec![value], is_explicit),
            (_, Kind::Class(class), _) if self[class].captures.is_some() && self.pointee(to).is_some() => {
                self.lambda_pointer(value, to)
            }
            (_, Kind::Class(_), _) => match self.conversion_function(&value, to, is_explicit) {
                Some((instance, _)) => {
                    let result = self.call_instance(instance, Some(value), Vec::new(), true);
                    if self.class_of(result.ty).is_some() {
                        self.no_conversion(result, to)
                    } else {
                        self.conversion(result, to, is_explicit)
                    }
                }
                None => self.no_conversion(value, to),
            },
            (_, Kind::Array(..), Kind::Array(..)) => value,
            (Form::Void, ..) | (_, _, Kind::Array(..) | Kind::Placeholder(_)) => {
                self.no_conversion(value, to)
            }
            _ => self.convert_scalar(value, to),
        }
    }

    fn no_conversion(&mut self, value: Val, to: Ty) -> Val {
        let text = words!("`{}` does not convert to `{}`", value.ty, to);
        let doubt = self.class_of(value.ty).and_then(|class| self.layout(class).size.err());
        let why = doubt
            .or(self.why_not_known(value.ty))
            .or(self.gaps(to).has_placeholder.then_some(self.dependent))
            .unwrap_or_else(|| self.invalid("no conversion", value.span, text));
        let mut operands = smallvec![];
        self.hand_over(&value, false, &mut operands);
        self.unknown_of(to, why, operands)
    }

    fn convert_scalar(&mut self, value: Val, to: Ty) -> Val {
        let (span, from) = (value.span, self.decayed(value.ty));
        if let (Kind::MemberPointer(a, _), Kind::MemberPointer(b, _)) = (self.kind(from), self.kind(to))
            && a != b
        {
            return self.no_conversion(value, to);
        }
        let mut scalar = self.rvalue(value);
        if to == Ty::BOOL && matches!(self.op(scalar), ir::Op::FunctionAddress(_)) {
            return Val { span, ..self.literal(to, 1) };
        }
        if let (Some(from), Some(to)) = (self.pointee(from), self.pointee(to)) {
            scalar = self.adjust_address(scalar, from, to);
        }
        let target = self.scalar(to);
        Val { ty: to, form: Form::Scalar(self.body.builder.convert(scalar, target)), span }
    }

    /// From a class to its base or back; any other address stays as it is.
    fn adjust_address(&mut self, address: Value, from: Ty, to: Ty) -> Value {
        let (Some(from), Some(to)) = (self.class_of(from), self.class_of(to)) else { return address };
        let upward = self.base_field(from, to).map(|base| (base.offset, 1));
        match upward.or_else(|| self.base_field(to, from).map(|base| (base.offset, -1))) {
            Some((Ok(offset), direction)) => self.body.builder.offset(address, direction * offset as i64),
            Some((Err(why), _)) => self.unknown_op(why, smallvec![address], Scalar::Ptr),
            None => address,
        }
    }

    pub fn as_base(&mut self, object: Val, from: ClassId, to: ClassId) -> Val {
        match (from != to).then(|| self.base_field(from, to)).flatten() {
            Some(base) => Val { span: object.span, ..self.part_of(object, &base) },
            None => object,
        }
    }

    /// Calls the conversion function of a class that stands where only a built-in operand can.
    pub fn unwrap_class(&mut self, value: Val) -> Val {
        if self.class_of(value.ty).is_none() {
            return value;
        }
        let functions = self.conversion_functions(&value, None, false);
        let results: Vec<_> =
            functions.into_iter().map(|instance| (self.result_type(instance), instance)).collect();
        let scalars = results.into_iter().filter(|&(ty, _)| self.class_of(self.referent(ty)).is_none());
        let is_const =
            |sema: &Self, instance: InstanceId| sema[sema[instance].overload].text.signature.is_const;
        match scalars.min_by_key(|&(_, instance)| is_const(self, instance)) {
            Some((_, instance)) => self.call_instance(instance, Some(value), Vec::new(), true),
            None => value,
        }
    }

    /// The address that a reference to `target` holds.
    pub fn bind_reference(&mut self, mut value: Val, target: Ty) -> Value {
        if self.class_of(value.ty).is_some()
            && self.relation(value.ty, target).is_none()
            && let Some((instance, _)) = self.conversion_function(&value, target, false)
        {
            value = self.call_instance(instance, Some(value), Vec::new(), true);
        }
        let is_opaque = self.why_opaque(value.ty).or(self.why_opaque(target)).is_some();
        let is_related = self.relation(value.ty, target).is_some() && self.class_of(target).is_none();
        let is_direct = match value.form {
            Form::Place(place) => (is_related || is_opaque) && place.bits.is_none(),
            _ => matches!(self.kind(value.ty), Kind::Function(..)),
        };
        if !is_direct {
            value = self.convert(value, target);
        }
        self.address_of(value)
    }

    /// What is stored or passed for a reference or a scalar of this declared type.
    pub fn pass_scalar(&mut self, value: Val, ty: Ty) -> Value {
        if self.is_reference(ty) {
            return self.bind_reference(value, self.referent(ty));
        }
        let value = self.convert(value, ty);
        self.rvalue(value)
    }

    pub fn cast(&mut self, kind: CastKind, value: Val, to: Ty) -> Val {
        if kind == CastKind::Dynamic {
            return self.not_supported("`dynamic_cast`", &[value]);
        }
        if self.is_reference(to) {
            return self.cast_to_reference(kind, value, to);
        }
        let from = self.decayed(value.ty);
        if kind == CastKind::Reinterpret && self.pointee(from).is_some() && self.pointee(to).is_some() {
            let address = self.rvalue(value);
            return self.scalar_val(to, address);
        }
        match self.class_of(to) {
            Some(_) => self.construct_temporary(to.plain(), vec![value], true),
            None => self.convert_explicitly(value, to),
        }
    }

    fn cast_to_reference(&mut self, kind: CastKind, value: Val, to: Ty) -> Val {
        let target = self.referent(to);
        let category =
            if matches!(self.kind(to), Kind::Reference(_)) { Category::Lvalue } else { Category::Xvalue };
        if value.place().is_some() && value.ty.plain() == target.plain() {
            return Val { ty: target, ..value }.with_category(category);
        }
        let from = value.ty;
        let are_related = kind != CastKind::Static
            || self.relation(from, target).or_else(|| self.relation(target, from)).is_some();
        let both_classes = self.class_of(from).is_some() && self.class_of(target).is_some() && are_related;
        let converts =
            kind == CastKind::Static || kind == CastKind::CStyle && target.is_const && !value.is_lvalue();
        let address = match kind {
            CastKind::Reinterpret => self.address_of(value),
            _ if converts && !both_classes => self.bind_reference(value, target),
            _ => {
                let address = self.address_of(value);
                self.adjust_address(address, from, target)
            }
        };
        self.at_address(target, address).with_category(category)
    }
}
