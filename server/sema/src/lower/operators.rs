//! Operators: an overload if one fits, else the built-in meaning.

use ir::{Op, Scalar};
use syntax::Name;
use syntax::ast::{BinaryOp, Expr, UnaryOp};

use super::{Form, Val};
use crate::context::{OverloadId, Sema};
use crate::names::Entity;
use crate::overloads::{Choice, OverloadSet};
use crate::types::{Kind, Ty};

impl<'a> Sema<'a> {
    /// None if the built-in operator is to be tried.
    pub fn overloaded(&mut self, symbol: &[&str], operands: &[Val]) -> Option<Val> {
        let has_class = operands.iter().any(|operand| self.class_of(operand.ty).is_some());
        if !has_class && !operands.iter().any(|operand| matches!(self.kind(operand.ty), Kind::Enum(_))) {
            return None;
        }
        let name = Name::new(&["operator", &symbol.concat()].concat());
        let mut set = OverloadSet::of(Default::default());
        if let Some(class) = self.class_of(operands[0].ty)
            && let Some(Entity::Functions(members)) = self.class_member(class, name, false)
        {
            set = members;
        }
        if !matches!(symbol, ["[]" | "->" | "="]) {
            let free = self.free_operators(name, operands);
            set.add(&free);
        }
        if !has_class {
            set.overloads = set.overloads.iter().copied().filter(|&id| self.takes_enum(id)).collect();
        }
        let choice = self.choose_operator(&set.overloads, operands);
        if !choice.is_viable()
            && !set.overloads.is_empty()
            && let Some(operands) = self.as_on_windows(operands)
        {
            return self.overloaded(symbol, &operands);
        }
        match choice {
            Choice::One(instance) if self.is_implicit(instance) => None,
            Choice::One(instance) if self[self[instance].overload].class.is_some() => {
                Some(self.call_instance(instance, Some(operands[0].clone()), operands[1..].to_vec(), true))
            }
            Choice::One(instance) => Some(self.call_instance(instance, None, operands.to_vec(), false)),
            Choice::Unknown(why) => Some(self.unknown_call(why, operands)),
            Choice::NoneFits | Choice::Ambiguous => None,
        }
    }

    fn free_operators(&mut self, name: Name, operands: &[Val]) -> Vec<OverloadId> {
        let mut outside = self.scope;
        while let Some(class) = self.enclosing_class(outside) {
            outside = self[self[class].scope].parent.unwrap_or_default();
        }
        let mut found = match self.within(outside, |sema| sema.lookup(name, false)) {
            Some(Entity::Functions(set)) => set.overloads.to_vec(),
            _ => Vec::new(),
        };
        operands.iter().for_each(|operand| found.extend(self.associated_functions(operand.ty, name)));
        found
    }

    pub fn binary(&mut self, op: BinaryOp, left: Val, right: impl FnOnce(&mut Self) -> Val) -> Val {
        match op {
            BinaryOp::Comma => right(self),
            BinaryOp::And | BinaryOp::Or => self.short_circuit(op == BinaryOp::And, left, right),
            _ => {
                let operands = [self.loaded(left), right(self)];
                self.overloaded(&[op.symbol()], &operands).unwrap_or_else(|| self.arithmetic(op, operands))
            }
        }
    }

    pub fn assignment(&mut self, op: Option<BinaryOp>, target: &'a Expr, value: &'a Expr) -> Val {
        let value = self.expr(value);
        let value = self.loaded(value);
        let operands = [self.expr(target), value];
        let overloaded = match op {
            Some(op) => self.overloaded(&[op.symbol(), "="], &operands),
            None if self.class_of(operands[0].ty).is_some() => self.overloaded(&["="], &operands),
            None => None,
        };
        overloaded.unwrap_or_else(|| self.assign(op, operands))
    }

    fn assign(&mut self, op: Option<BinaryOp>, [mut target, mut value]: [Val; 2]) -> Val {
        if let Some(why) = self.why_opaque(target.ty) {
            let value = self.loaded(value);
            return self.unknown_call(why, &[target, value]);
        }
        if op.is_some() {
            target = self.unwrap_class(target);
        }
        if target.place().is_none() || matches!(self.kind(target.ty), Kind::Array(..)) {
            return self.reject("invalid expression", "this can't be assigned to".into(), &[target, value]);
        }
        if let Some(op) = op {
            let old = self.load(&target);
            let result = self.arithmetic(op, [self.scalar_val(target.ty, old), value]);
            value = self.convert_explicitly(result, target.ty);
        }
        let value = self.convert(value, target.ty);
        if self.is_aggregate(target.ty) {
            self.copy_bytes(&target, value);
            return target;
        }
        let stored = self.rvalue(value);
        self.store(&target, stored);
        if let Form::Place(place) = &mut target.form {
            place.stored = place.bits.is_none().then_some(stored);
        }
        target
    }

    pub fn unary(&mut self, op: UnaryOp, operand: &'a Expr) -> Val {
        if op == UnaryOp::AddressOf
            && let Some(pointer) = self.member_pointer(operand)
        {
            return pointer;
        }
        let value = self.expr(operand);
        self.unary_on(op, value)
    }

    pub fn unary_on(&mut self, op: UnaryOp, value: Val) -> Val {
        let is_postfix = matches!(op, UnaryOp::PostIncrement | UnaryOp::PostDecrement);
        if matches!(self.kind(value.ty), Kind::Class(_) | Kind::Enum(_)) {
            let marker = is_postfix.then(|| self.literal(Ty::INT, 0));
            let operands: Vec<_> = [value.clone()].into_iter().chain(marker).collect();
            if let Some(result) = self.overloaded(&[op.symbol()], &operands) {
                return result;
            }
        }
        match op {
            UnaryOp::AddressOf => self.take_address(value),
            UnaryOp::Deref => self.dereference(value),
            UnaryOp::Not => {
                let truth = self.truth_of(value);
                let negated = self.push(Op::Unary(ir::Unary::Not, truth), Scalar::Bool);
                self.scalar_val(Ty::BOOL, negated)
            }
            UnaryOp::Plus | UnaryOp::Minus | UnaryOp::Complement => self.sign(op, value),
            UnaryOp::PreIncrement | UnaryOp::PostIncrement => self.step(BinaryOp::Add, value, is_postfix),
            UnaryOp::PreDecrement | UnaryOp::PostDecrement => self.step(BinaryOp::Sub, value, is_postfix),
        }
    }

    fn step(&mut self, op: BinaryOp, mut target: Val, is_postfix: bool) -> Val {
        let one = self.literal(Ty::INT, 1);
        if !is_postfix || self.why_opaque(target.ty).is_some() || self.is_aggregate(target.ty) {
            return self.assign(Some(op), [target, one]);
        }
        let old = self.load(&target);
        if let Form::Place(place) = &mut target.form {
            place.stored = Some(old);
        }
        let ty = target.ty;
        self.assign(Some(op), [target, one]);
        self.scalar_val(ty, old)
    }

    fn take_address(&mut self, value: Val) -> Val {
        match value.form {
            Form::Functions(_) => value,
            Form::Scalar(_) if self.why_opaque(value.ty).is_some() => value,
            _ => {
                let ty = self.pointer_to(value.ty);
                let address = self.address_of(value);
                self.scalar_val(ty, address)
            }
        }
    }

    pub fn dereference(&mut self, value: Val) -> Val {
        let value = self.unwrap_class(value);
        if let (Kind::Array(..), Some(_)) = (self.kind(value.ty), value.place()) {
            let zero = self.literal(Ty::INT, 0);
            return self.element(value, zero);
        }
        let pointer = self.decayed(value.ty);
        match self.pointee(pointer) {
            Some(pointee) => {
                let address = self.rvalue(value);
                self.at_address(pointee, address)
            }
            None => {
                let text = format!("`{}` is not a pointer", self.type_name(value.ty));
                self.reject("invalid expression", text, &[value])
            }
        }
    }

    pub fn index(&mut self, array: &'a Expr, index: &'a Expr) -> Val {
        let array = self.expr(array);
        let operands = [self.loaded(array), self.expr(index)];
        if self.class_of(operands[0].ty).is_some()
            && let Some(result) = self.overloaded(&["[]"], &operands)
        {
            return result;
        }
        let [mut array, mut index] = operands.map(|operand| self.unwrap_class(operand));
        if self.number(array.ty).is_some() {
            (array, index) = (index, array);
        }
        match self.kind(array.ty) {
            Kind::Array(..) => self.element(array, index),
            Kind::Pointer(_) => {
                let pointer = self.move_pointer(array, index, 1);
                self.dereference(pointer)
            }
            _ => {
                let text = format!("`{}` can't be subscripted", self.type_name(array.ty));
                self.reject("invalid expression", text, &[array, index])
            }
        }
    }
}
