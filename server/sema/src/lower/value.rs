//! What an expression gives, and how it is read and written.

use std::rc::Rc;

use ir::{Access, Binary, Op, Scalar, Space, Value};
use smallvec::smallvec;
use source::Span;
use syntax::Name;

use super::Mode;
use crate::context::{Sema, VarId};
use crate::overloads::OverloadSet;
use crate::types::{Bits, Kind, Ty};

/// The widest that one instruction moves.
const SMALL_COPY_BYTES: u64 = 16;

/// The address of the objects that need no memory, since nothing is ever read from them.
pub const NOWHERE: u64 = 1 << 12;

#[derive(Clone)]
pub struct Val {
    /// Never a reference.
    pub ty: Ty,
    pub form: Form,
    pub span: Span,
}

#[derive(Clone)]
pub enum Form {
    Void,
    /// Also a function, as its address, and a value of an opaque type.
    Scalar(Value),
    Place(Place),
    /// A braced list, with the designator of each element.
    List(Rc<[(Option<Name>, Val)]>),
    /// Overloads that no type has chosen between yet.
    Functions(OverloadSet),
}

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub align: u32,
    pub category: Category,
    /// It is an element or a field.
    pub is_inner: bool,
    pub bits: Option<Bits>,
    /// The last of the subscripts that lead to it.
    pub subscript: Option<usize>,
    /// The variable that it is part of, and the offset if that is constant.
    pub origin: Option<(VarId, Option<u64>)>,
    /// What an assignment has just put there.
    pub stored: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Category {
    Lvalue,
    Xvalue,
    /// A whole object that was made for this expression.
    Temporary,
    /// The same, but several instructions give its address, so it can't be built in another's place.
    Merged,
}

/// An `Op::Subscript` that is emitted only if the place is accessed.
pub struct Subscript {
    pub op: Op,
    pub span: Span,
    pub outer: Option<usize>,
}

impl Place {
    pub fn new(address: Value, align: u32, category: Category) -> Place {
        Place {
            address,
            align,
            category,
            is_inner: false,
            bits: None,
            subscript: None,
            origin: None,
            stored: None,
        }
    }

    /// A part that lies a multiple of `step` bytes in, and exactly `offset` if that is known.
    pub fn part(self, address: Value, step: u64, offset: Option<u64>) -> Place {
        let aligned = 1u32.checked_shl(offset.unwrap_or(step).trailing_zeros()).unwrap_or(u32::MAX);
        let add = |base: Option<u64>| base?.checked_add(offset?);
        Place {
            subscript: self.subscript,
            origin: self.origin.map(|(var, base)| (var, add(base))),
            is_inner: true,
            ..Place::new(
                address,
                self.align.min(aligned),
                if self.category == Category::Lvalue { self.category } else { Category::Xvalue },
            )
        }
    }
}

impl Val {
    pub fn place(&self) -> Option<Place> {
        if let Form::Place(place) = self.form { Some(place) } else { None }
    }

    pub fn is_lvalue(&self) -> bool {
        self.place().is_some_and(|place| place.category == Category::Lvalue)
    }

    /// One that an `int` can hold, and is therefore promoted to.
    pub fn is_narrow_bit_field(&self) -> bool {
        self.place().and_then(|place| place.bits).is_some_and(|bits| bits.width < 32)
    }

    pub fn with_category(mut self, category: Category) -> Val {
        if let Form::Place(place) = &mut self.form {
            place.category = category;
        }
        self
    }
}

impl Sema<'_> {
    pub fn val(&self, ty: Ty, form: Form) -> Val {
        Val { ty, form, span: self.span() }
    }

    pub fn void(&self) -> Val {
        self.val(Ty::VOID, Form::Void)
    }

    pub fn scalar_val(&self, ty: Ty, value: Value) -> Val {
        self.val(ty.plain(), Form::Scalar(value))
    }

    pub fn literal(&mut self, ty: Ty, bits: u64) -> Val {
        let value = self.body.builder.constant(self.scalar(ty), bits);
        self.scalar_val(ty, value)
    }

    /// The object, or the function, at an address.
    pub fn at_address(&mut self, ty: Ty, address: Value) -> Val {
        if matches!(self.kind(ty), Kind::Function(..)) {
            return self.scalar_val(ty, address);
        }
        // A class that is only named in `decltype` need not be defined yet.
        let align = if self.body.mode == Mode::Unevaluated { 1 } else { self.align_of(ty) };
        self.val(ty, Form::Place(Place::new(address, align, Category::Lvalue)))
    }

    pub fn nowhere(&mut self, ty: Ty) -> Val {
        let address = self.body.builder.constant(Scalar::Ptr, NOWHERE);
        self.at_address(ty, address)
    }

    /// What a call or a reference of this declared type gives, if it is not an aggregate.
    pub fn result_value(&mut self, ty: Ty, value: Value) -> Val {
        match self.kind(ty) {
            Kind::Void => self.void(),
            Kind::Reference(inner) => self.at_address(inner, value),
            Kind::RvalueReference(inner) => self.at_address(inner, value).with_category(Category::Xvalue),
            _ => self.scalar_val(ty, value),
        }
    }

    pub fn temporary(&mut self, ty: Ty) -> Val {
        if self.body.mode == Mode::Unevaluated || self.is_hollow(ty) {
            return self.nowhere(ty).with_category(Category::Temporary);
        }
        let align = self.align_of(ty);
        let variable = self.new_variable("", self.span(), ty, align, Space::Local);
        let address = self.push(Op::Address(variable), Scalar::Ptr);
        self.val(ty, Form::Place(Place::new(address, align, Category::Temporary)))
    }

    /// Puts a value in memory if it is not there yet.
    pub fn materialize(&mut self, value: Val) -> Place {
        if let Form::Place(place) = value.form {
            return place;
        }
        let ty = self.decayed(value.ty);
        let (span, scalar) = (value.span, self.rvalue(value));
        let temporary = self.at(span, |sema| sema.temporary(ty));
        self.store(&temporary, scalar);
        self.materialize(temporary)
    }

    pub fn address_of(&mut self, value: Val) -> Value {
        match value.form {
            Form::Scalar(address) if matches!(self.kind(value.ty), Kind::Function(..)) => address,
            _ => {
                let address = self.materialize(value).address;
                self.body.choices.remove(&address);
                address
            }
        }
    }

    /// The value of a scalar, or the address of an aggregate.
    pub fn rvalue(&mut self, value: Val) -> Value {
        let value = if self.is_aggregate(value.ty) { value } else { self.settle(value) };
        match value.form {
            Form::Scalar(scalar) => scalar,
            Form::Place(_) if self.is_aggregate(value.ty) => self.address_of(value),
            Form::Place(_) => self.load(&value),
            Form::Void | Form::List(_) | Form::Functions(_) => {
                let why = self.invalid("invalid expression", value.span, "a value is needed here".into());
                self.unknown_op(why, smallvec![], Scalar::Void)
            }
        }
    }

    /// Reads a scalar now, so that later side effects don't change it.
    pub fn loaded(&mut self, value: Val) -> Val {
        match value.form {
            Form::Place(_) if !self.is_aggregate(value.ty) && self.why_opaque(value.ty).is_none() => {
                let is_promoted =
                    value.is_narrow_bit_field() && matches!(self.kind(value.ty), Kind::Number(_));
                let ty = if is_promoted { Ty::INT } else { value.ty };
                self.convert(value, ty)
            }
            _ => value,
        }
    }

    pub fn load(&mut self, value: &Val) -> Value {
        let Form::Place(place) = value.form else { return self.rvalue(value.clone()) };
        if let Some(known) = place.stored.or_else(|| self.constant_at(place, value.ty)) {
            return known;
        }
        self.at(value.span, |sema| {
            sema.note_access(place);
            if let Some(why) = sema.why_opaque(value.ty) {
                return sema.unknown_op(why, smallvec![place.address], Scalar::Void);
            }
            let ty = sema.scalar(value.ty);
            match place.bits {
                Some(bits) => sema.extract_bits(place, value.ty, bits),
                None => sema.body.builder.load(place.address, ty, access(place, value.ty)),
            }
        })
    }

    /// `value` has the target's type.
    pub fn store(&mut self, target: &Val, value: Value) {
        let Form::Place(place) = target.form else { return };
        self.at(target.span, |sema| {
            sema.note_access(place);
            if let Some(why) = sema.why_opaque(target.ty) {
                sema.unknown_op(why, smallvec![place.address, value], Scalar::Void);
                return;
            }
            let value = match place.bits {
                Some(bits) => sema.insert_bits(place, target.ty, bits, value),
                None => value,
            };
            sema.body.builder.store(place.address, value, access(place, target.ty));
        });
    }

    /// Copies the bytes of an aggregate.
    pub fn copy_bytes(&mut self, target: &Val, source: Val) {
        let source = self.settle(source);
        let (Some(to), Some(from)) = (target.place(), source.place()) else { return };
        if self.has_no_bytes_to_write(target.ty) {
            return;
        }
        let is_small = self.size_of(target.ty).is_ok_and(|size| size <= SMALL_COPY_BYTES);
        let is_hidden = |place: Place| matches!(self.op(place.address), Op::Argument(_));
        if is_small && [to, from].into_iter().all(|place| !is_local(self, place) && !is_hidden(place)) {
            // In two steps, so that the read and the write each have their own place in the source.
            let between = self.at(source.span, |sema| sema.temporary(target.ty.plain()));
            self.copy_bytes(&between, source);
            return self.copy_bytes(target, between);
        }
        self.note_access(from);
        self.note_access(to);
        let span = if is_local(self, to) || matches!(self.op(to.address), Op::Argument(_)) {
            source.span
        } else {
            target.span
        };
        self.at(span, |sema| match sema.size_of(target.ty) {
            Ok(size) => {
                let bytes = sema.body.builder.constant(Scalar::U64, size);
                let ty = Some(sema.export(target.ty));
                let align = to.align.min(from.align);
                sema.effect(Op::Copy { to: to.address, from: from.address, bytes, ty, align });
            }
            Err(why) => _ = sema.unknown_op(why, smallvec![to.address, from.address], Scalar::Void),
        });
    }

    fn has_no_bytes_to_write(&mut self, ty: Ty) -> bool {
        self.body.mode == Mode::Unevaluated
            || self.class_of(ty).is_some_and(|class| self.layout(class).is_empty)
    }

    pub fn copy_to_temporary(&mut self, value: Val) -> Val {
        let value = self.settle(value);
        if value.place().is_none_or(|place| place.category == Category::Temporary) {
            return value;
        }
        let copy = self.at(value.span, |sema| sema.temporary(value.ty.plain()));
        self.copy_bytes(&copy, value);
        copy
    }

    pub fn zero(&mut self, target: &Val) {
        let Some(place) = target.place() else { return };
        if self.has_no_bytes_to_write(target.ty) {
            return;
        }
        match self.size_of(target.ty) {
            Ok(size) => {
                let byte = self.body.builder.constant(Scalar::U8, 0);
                let bytes = self.body.builder.constant(Scalar::U64, size);
                let ty = Some(self.export(target.ty));
                self.effect(Op::Fill { to: place.address, byte, bytes, ty, align: place.align });
            }
            Err(why) => _ = self.unknown_op(why, smallvec![place.address], Scalar::Void),
        }
    }

    fn note_access(&mut self, place: Place) {
        self.body.choices.remove(&place.address);
        if self.body.is_host {
            return place.origin.into_iter().for_each(|(var, _)| self.note_host_access(var));
        }
        let mut next = place.subscript;
        while let Some(at) = next {
            let Subscript { ref op, span, outer } = self.body.subscripts[at];
            let op = op.clone();
            self.at(span, |sema| sema.effect(op));
            next = outer;
        }
    }

    fn extract_bits(&mut self, place: Place, ty: Ty, bits: Bits) -> Value {
        let scalar = self.scalar(ty);
        let whole = match self.kind(ty) {
            Kind::Number(_) if scalar != Scalar::Bool => scalar,
            _ => Scalar::unsigned(scalar.size()).unwrap_or(Scalar::U64),
        };
        let builder = &mut self.body.builder;
        let unit = builder.load(place.address, whole, access(place, ty));
        let spare = u64::from(whole.size() * 8 - u32::from(bits.width));
        let [left, right] =
            [spare - u64::from(bits.shift), spare].map(|count| builder.constant(Scalar::U32, count));
        let top = builder.binary(Binary::ShiftLeft, unit, left);
        let field = builder.binary(Binary::ShiftRight, top, right);
        builder.convert(field, scalar)
    }

    fn insert_bits(&mut self, place: Place, ty: Ty, bits: Bits, value: Value) -> Value {
        let whole = Scalar::unsigned(self.scalar(ty).size()).unwrap_or(Scalar::U64);
        let builder = &mut self.body.builder;
        let mask = u64::MAX.unbounded_shr(64 - u32::from(bits.width)) << bits.shift;
        let old = builder.load(place.address, whole, access(place, ty));
        let [keep, take] = [!mask, mask].map(|mask| builder.constant(whole, mask));
        let shift = builder.constant(Scalar::U32, bits.shift.into());
        let value = builder.convert(value, whole);
        let moved = builder.binary(Binary::ShiftLeft, value, shift);
        let (kept, taken) =
            (builder.binary(Binary::And, old, keep), builder.binary(Binary::And, moved, take));
        builder.binary(Binary::Or, kept, taken)
    }
}

fn access(place: Place, ty: Ty) -> Access {
    Access {
        align: place.align,
        manner: if ty.is_volatile { ir::Manner::Volatile } else { ir::Manner::Plain },
    }
}

/// Whether it is plainly in an automatic variable or a temporary.
pub fn is_local(sema: &Sema, place: Place) -> bool {
    let address = sema.body.builder.function.root(place.address);
    let Op::Address(variable) = *sema.op(address) else { return false };
    sema.program.variables[variable].space == Space::Local
}
