//! `new`, `delete` and destructors.

use ir::{Intrinsic, Memory, Op, Scalar};
use smallvec::smallvec;
use syntax::Name;
use syntax::ast::{self, Expr, FunctionKind, Initializer, TypeKind};

use super::Val;
use crate::context::{ClassId, InstanceId, Sema};
use crate::names::Entity;
use crate::overloads::as_function;
use crate::types::Ty;

impl<'a> Sema<'a> {
    pub fn new_expr(&mut self, new: &'a ast::New) -> Val {
        let (written, count) = match &new.ty.kind {
            TypeKind::Array(element, Some(count)) => (&**element, Some(count)),
            _ => (&new.ty, None),
        };
        let ty = self.resolve_type(written);
        let count = count.map(|count| {
            self.note_count(count);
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
            (Some(count), _) => self.counted_loop(0, count, |sema, index| {
                let element = sema.move_pointer(pointer.clone(), index, 1);
                let element = sema.dereference(element);
                initialize(sema, element);
            }),
        }
        pointer
    }

    fn allocate(&mut self, ty: Ty, count: Option<ir::Value>) -> ir::Value {
        // A class, or the program, may have an `operator new` that calls `cudaMallocManaged`.
        let is_replaced = ["operator new", "operator new[]"].iter().any(|&name| {
            let name = Name::new(name);
            !self.unit.lookup(name).is_empty()
                || self.class_of(ty).is_some_and(|class| self.class_member(class, name, false).is_some())
        });
        let is_plain = !is_replaced && self.why_opaque(ty).is_none();
        let mut bytes = match self.size_of(ty) {
            Ok(size) => self.body.builder.constant(Scalar::U64, size),
            Err(why) => self.unknown_op(why, smallvec![], Scalar::U64),
        };
        if let Some(count) = count {
            let count = self.body.builder.convert(count, Scalar::U64);
            bytes = self.body.builder.binary(ir::Binary::Multiply, count, bytes);
        }
        let address = self.push(Op::Intrinsic(Intrinsic::Allocate, smallvec![bytes]), Scalar::Ptr);
        if is_plain && self.body.is_host && self.body.is_run() {
            self.note_allocation(address, Memory::Pageable);
        }
        address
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
        self.instance(set.overloads[0], &[]).filter(|&instance| !self.is_implicit(instance))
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
}
