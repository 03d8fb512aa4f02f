//! `?:`, `&&` and `||`: branches that hand their value on through a register.

use ir::{Block, Op, Scalar, Value};
use syntax::ast::{BinaryOp, Expr};

use super::{Category, Form, Place, Val};
use crate::context::Sema;
use crate::types::{Kind, Ty};

/// `c ? a : b` of two lvalues is first lowered as a choice of address. If it is then only read, the reads
/// move into the branches, as they do in the compiler.
pub struct Choice {
    branch: Value,
    arms: [Val; 2],
}

impl<'a> Sema<'a> {
    /// Lowers code that runs only sometimes, so that its temporaries are destroyed nowhere else.
    pub fn arm<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Block) {
        let cleanups = self.body.cleanups.len();
        let lowered = self.block(work);
        self.body.cleanups.truncate(cleanups);
        lowered
    }

    /// Only the type of the right side tells whether the operator is overloaded, and so whether that side
    /// always runs. So it is lowered aside, and put in its place afterwards.
    pub fn logical(&mut self, op: BinaryOp, left: Val, right: impl Fn(&mut Self) -> Val) -> Val {
        let (is_and, left) = (op == BinaryOp::And, self.loaded(left));
        let is_deciding = matches!(left.form, Form::Scalar(value)
            if self.scalar(left.ty).is_integer() && self.known(value).is_some_and(|bits| (bits != 0) != is_and));
        if is_deciding && self.unevaluated(|sema| right(sema).ty).plain() == Ty::BOOL {
            return self.literal(Ty::BOOL, (!is_and).into());
        }
        let (value, code) = self.arm(right);
        let operands = [left, value];
        if self.has_operator(op.symbol(), &operands) {
            self.body.builder.splice(code);
            return self.overloaded(&[op.symbol()], &operands).unwrap_or(self.void());
        }
        let [left, value] = operands;
        let span = left.span;
        let condition = self.truth_of(left);
        let rest = |sema: &mut Self| {
            sema.body.builder.splice(code);
            sema.truth_of(value)
        };
        let result = match self.known(condition) {
            Some(bits) if (bits != 0) == is_and => rest(self),
            Some(_) => condition,
            None => {
                let register = self.body.builder.function.registers.alloc(Scalar::Bool);
                let ((), more) = self.arm(|sema| {
                    let value = rest(sema);
                    sema.effect(Op::Set(register, value));
                });
                let ((), done) = self.block(|sema| {
                    let value = sema.body.builder.constant(Scalar::Bool, (!is_and).into());
                    sema.effect(Op::Set(register, value));
                });
                let (then, otherwise) = if is_and { (more, done) } else { (done, more) };
                self.at(span, |sema| sema.effect(Op::If { condition, then, otherwise }));
                self.push(Op::Get(register), Scalar::Bool)
            }
        };
        self.scalar_val(Ty::BOOL, result)
    }

    pub fn conditional(&mut self, condition: &'a Expr, then: &'a Expr, otherwise: &'a Expr) -> Val {
        let test = self.condition(condition);
        if let Some(bits) = self.known(test) {
            return self.decided(if bits != 0 { [then, otherwise] } else { [otherwise, then] });
        }
        let (a, then) = self.arm(|sema| sema.expr(then));
        let (b, otherwise) = self.arm(|sema| sema.expr(otherwise));
        let branch = self.at(condition.span, |sema| sema.effect(Op::If { condition: test, then, otherwise }));
        let ty = self.common_type(&a, &b);
        let is_addressable =
            |arm: &Val| arm.is_lvalue() && arm.place().is_some_and(|place| place.bits.is_none());
        if a.ty.plain() != b.ty.plain() || !is_addressable(&a) || !is_addressable(&b) {
            return self.merge(branch, [a, b], ty);
        }
        let (ty, align) =
            (a.ty.like(b.ty), a.place().iter().chain(&b.place()).map(|place| place.align).min());
        let register = self.body.builder.function.registers.alloc(Scalar::Ptr);
        let arms = [a, b];
        self.extend_arms(branch, |sema, at| {
            arms[at].place().into_iter().for_each(|place| _ = sema.effect(Op::Set(register, place.address)))
        });
        let address = self.push(Op::Get(register), Scalar::Ptr);
        self.body.choices.insert(address, Choice { branch, arms });
        self.val(ty, Form::Place(Place::new(address, align.unwrap_or(1), Category::Lvalue)))
    }

    fn decided(&mut self, [taken, other]: [&'a Expr; 2]) -> Val {
        let (ty, category) = self.unevaluated(|sema| {
            let other = sema.expr(other);
            (other.ty, other.place().map(|place| place.category))
        });
        let taken = self.expr(taken);
        let is_alike = category == Some(Category::Lvalue)
            || category == taken.place().map(|place| place.category) && category.is_some();
        if taken.ty.plain() == ty.plain() && (is_alike || self.is_aggregate(ty))
            || self.why_opaque(ty).is_some()
        {
            return taken;
        }
        let common = self.common_type(&taken, &self.val(ty, Form::Void));
        self.convert_explicitly(taken, common)
    }

    fn common_type(&mut self, a: &Val, b: &Val) -> Ty {
        let (first, second) = (self.decayed(a.ty), self.decayed(b.ty));
        match (self.kind(first), self.kind(second)) {
            _ if first == second => first,
            (Kind::Opaque(_), _) | (_, Kind::Void) => first,
            (_, Kind::Opaque(_)) | (Kind::Void, _) => second,
            (Kind::Pointer(x), Kind::Pointer(y)) => {
                let takes_second = y.plain() == Ty::VOID || self.relation(x, y).is_some();
                self.pointer_to(if takes_second { y.like(x) } else { x.like(y) })
            }
            (Kind::Class(_), _) | (_, Kind::Class(_)) => {
                match (self.rank(b, first, true), self.rank(a, second, true)) {
                    (Some(_), _) => first,
                    (None, Some(_)) => second,
                    // As for `Int<2>` and `Int<3>`, which meet as numbers.
                    (None, None) => match [a, b].map(|side| {
                        self.unevaluated(|sema| {
                            let side = if sema.class_of(side.ty).is_some() {
                                sema.nowhere(side.ty)
                            } else {
                                sema.val(side.ty, Form::Void)
                            };
                            let ty = sema.unwrap_class(side).ty;
                            sema.number(ty)
                        })
                    }) {
                        [Some(x), Some(y)] => Ty::of(if x == y { x } else { x.common(y) }),
                        _ => second,
                    },
                }
            }
            _ => match (self.number(first), self.number(second)) {
                (Some(x), Some(y)) => Ty::of(x.common(y)),
                (None, _) if first != Ty::NULL => first,
                _ => second,
            },
        }
    }

    /// Appends to each arm of a branch that has been emitted.
    fn extend_arms(&mut self, branch: Value, mut append: impl FnMut(&mut Self, usize)) {
        for at in 0..2 {
            let ((), more) = self.arm(|sema| append(sema, at));
            self.body.builder.function[branch]
                .op
                .blocks_mut()
                .nth(at)
                .into_iter()
                .for_each(|arm| arm.extend(&more));
        }
    }

    /// Makes each arm convert its value and hand it on.
    fn merge(&mut self, branch: Value, arms: [Val; 2], ty: Ty) -> Val {
        if ty == Ty::VOID {
            return self.void();
        }
        if self.is_aggregate(ty) {
            let result = self.temporary(ty);
            let address = result.place().map(|place| self.op(place.address).clone());
            self.extend_arms(branch, |sema, at| {
                let address = sema.push(address.clone().unwrap_or(Op::Undefined), Scalar::Ptr);
                let target = sema.at_address(ty, address);
                let value = sema.convert(arms[at].clone(), ty);
                sema.copy_bytes(&target, value);
            });
            return result.with_category(Category::Merged);
        }
        if let Some(why) = self.why_opaque(ty) {
            self.extend_arms(branch, |sema, at| drop(sema.unknown(why, &arms[at..=at])));
            return self.unknown(why, &[]);
        }
        let scalar = self.scalar(ty);
        let register = self.body.builder.function.registers.alloc(scalar);
        self.extend_arms(branch, |sema, at| {
            if !matches!(arms[at].form, Form::Void) {
                let value = sema.convert_explicitly(arms[at].clone(), ty);
                let value = sema.rvalue(value);
                sema.effect(Op::Set(register, value));
            }
        });
        let value = self.push(Op::Get(register), scalar);
        self.scalar_val(ty, value)
    }

    /// For a value that is about to be read and not used again.
    pub fn settle(&mut self, value: Val) -> Val {
        let Some((address, choice)) =
            value.place().and_then(|place| self.body.choices.remove_entry(&place.address))
        else {
            return value;
        };
        let function = &mut self.body.builder.function;
        let sets: Vec<_> = function[choice.branch].op.blocks_mut().filter_map(Vec::pop).collect();
        for unused in sets.into_iter().chain([address]) {
            function[unused].op = Op::Undefined;
        }
        Val { span: value.span, ..self.merge(choice.branch, choice.arms, value.ty.plain()) }
    }
}
