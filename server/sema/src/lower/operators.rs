//! Operators: an overload if one fits, else the built-in meaning.

use ir::{Op, Scalar};
use syntax::Name;
use syntax::ast::{BinaryOp, Expr, UnaryOp};

use super::{Form, Val};
use crate::context::{InstanceId, Sema};
use crate::names::Entity;
use crate::overloads::{Choice, OverloadSet};
use crate::types::{Kind, Ty};
use crate::unknown::words;

impl<'a> Sema<'a> {
    /// None if the built-in operator is to be tried.
    pub fn overloaded(&mut self, symbol: &[&str], operands: &[Val]) -> Option<Val> {
        match self.operator_for(symbol, operands) {
            Choice::One(instance) if self.is_implicit(instance) => match (symbol, operands) {
                (["=="], [a, b]) => Some(self.compare_members(BinaryOp::Eq, &[a.clone(), b.clone()])),
                (["<=>"], [a, b]) => Some(self.compare_members(BinaryOp::Order, &[a.clone(), b.clone()])),
                _ => None,
            },
            Choice::One(instance) if self[self[instance].overload].class.is_some() => {
                Some(self.call_instance(instance, Some(operands[0].clone()), operands[1..].to_vec(), true))
            }
            Choice::One(instance) => Some(self.call_instance(instance, None, operands.to_vec(), false)),
            Choice::Unknown(why) => Some(self.unknown_call(why, operands)),
            Choice::NoneFits => {
                self.as_on_windows(operands).and_then(|operands| self.overloaded(symbol, &operands))
            }
            Choice::Ambiguous => None,
        }
    }

    pub fn has_operator(&mut self, symbol: &'static str, operands: &[Val]) -> bool {
        matches!(self.operator_for(&[symbol], operands), Choice::One(_) | Choice::Unknown(_))
    }

    pub fn has_defaulted_order(&mut self, operands: &[Val]) -> bool {
        matches!(self.operator_for(&["<=>"], operands), Choice::One(instance) if self.is_implicit(instance))
    }

    fn operator_for(&mut self, symbol: &[&str], operands: &[Val]) -> Choice {
        let has_class = operands.iter().any(|operand| self.class_of(operand.ty).is_some());
        if !has_class && !operands.iter().any(|operand| matches!(self.kind(operand.ty), Kind::Enum(_))) {
            return Choice::NoneFits;
        }
        let name = Name::new(&["operator", &symbol.concat()].concat());
        let mut set = OverloadSet::of(Default::default());
        if !matches!(symbol, ["[]" | "->" | "="]) {
            if let Some(Entity::Functions(free)) = self.lookup_operator(name) {
                set = free;
            }
            self.add_associated(&mut set, name, operands.iter().map(|operand| operand.ty));
        }
        if let Some(class) = self.class_of(operands[0].ty) {
            // Every class has an assignment of its own, which hides those of its bases.
            let members = match symbol {
                ["="] => self.own_member(class, name, false),
                _ => self.class_member(class, name, false),
            };
            if let Some(Entity::Functions(members)) = members {
                set.add(&members.overloads);
            }
        }
        if !has_class {
            set.overloads = set.overloads.iter().copied().filter(|&id| self.takes_enum(id)).collect();
        }
        match self.choose_operator(&set, operands) {
            Choice::One(instance) if self.loses_to_built_in(instance, symbol, operands) => Choice::NoneFits,
            choice => choice,
        }
    }

    /// To the compiler's own assignment of a class, or to an operator on numbers that the operands convert to.
    fn loses_to_built_in(&mut self, instance: InstanceId, symbol: &[&str], operands: &[Val]) -> bool {
        let parameters = self[instance].parameters.clone();
        if let (["="], [target, source], [parameter]) = (symbol, operands, &parameters[..]) {
            let is_own = |ty: Ty| ty.plain() == target.ty.plain();
            let taken = self.referent(parameter.ty);
            let is_closer =
                !self[self[instance].overload].is_template() || !taken.is_const && taken != parameter.ty;
            return is_own(source.ty) && !(is_own(taken) && is_closer);
        }
        parameters.len() == operands.len()
            && operands.iter().any(|operand| self.class_of(operand.ty).is_some())
            && operands.iter().zip(parameters.iter()).all(|(operand, parameter)| {
                self.rank(operand, parameter.ty, true).is_some_and(|rank| rank.is_by_user())
                    && self.rank(operand, Ty::INT, true).is_some()
            })
    }

    pub fn binary(&mut self, op: BinaryOp, left: Val, right: impl Fn(&mut Self) -> Val) -> Val {
        match op {
            BinaryOp::Comma => right(self),
            BinaryOp::And | BinaryOp::Or => self.logical(op, left, right),
            _ => {
                let operands = [self.loaded(left), right(self)];
                if operands.iter().all(|operand| matches!(self.kind(operand.ty), Kind::Number(_))) {
                    return self.arithmetic(op, operands);
                }
                let overloaded = self.overloaded(&[op.symbol()], &operands);
                overloaded
                    .or_else(|| self.rewritten_comparison(op, &operands))
                    .unwrap_or_else(|| self.arithmetic(op, operands))
            }
        }
    }

    pub fn assignment(&mut self, op: Option<BinaryOp>, target: &'a Expr, value: &'a Expr) -> Val {
        let value = self.expr(value);
        let value = self.loaded(value);
        let operands = [self.expr(target), value];
        self.assign_or_call(op, operands)
    }

    pub fn assign_or_call(&mut self, op: Option<BinaryOp>, operands: [Val; 2]) -> Val {
        let overloaded = match op {
            Some(op) => self.overloaded(&[op.symbol(), "="], &operands),
            None if self.class_of(operands[0].ty).is_some() => self.overloaded(&["="], &operands),
            None => None,
        };
        overloaded.unwrap_or_else(|| self.assign(op, operands))
    }

    pub fn assign(&mut self, op: Option<BinaryOp>, [mut target, mut value]: [Val; 2]) -> Val {
        if let Some(why) = self.why_opaque(target.ty) {
            let value = self.loaded(value);
            return self.unknown_call(why, &[target, value]);
        }
        if op.is_some() {
            target = self.unwrap_class(target);
        }
        let is_fixed = self.is_substituting()
            && (target.ty.is_const || !target.is_lvalue() && !self.is_aggregate(target.ty));
        if target.place().is_none() || is_fixed || matches!(self.kind(target.ty), Kind::Array(..)) {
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
            Some(pointee) if pointee.plain() != Ty::VOID || !self.is_substituting() => {
                let address = self.rvalue(value);
                self.at_address(pointee, address)
            }
            _ => {
                let text = words!("`{}` is not a pointer", value.ty);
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
                let text = words!("`{}` can't be subscripted", array.ty);
                self.reject("invalid expression", text, &[array, index])
            }
        }
    }
}
