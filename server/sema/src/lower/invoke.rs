//! The call of a function that has been chosen. An aggregate is passed as its address, and comes back through a
//! hidden first argument.

use ir::{Op, Operands, Value};
use syntax::ast::{Expr, ExprKind};

use super::value::is_local;
use super::{Mode, Val};
use crate::context::{InstanceId, Sema};
use crate::overloads::{Code, Instance};
use crate::types::Ty;
use crate::unknown::words;

impl<'a> Sema<'a> {
    pub fn call_instance(
        &mut self,
        instance: InstanceId,
        object: Option<Val>,
        mut args: Vec<Val>,
        may_dispatch: bool,
    ) -> Val {
        let overload = self[instance].overload;
        let text = self[overload].text;
        self[instance].doubt.into_iter().for_each(|why| self.doubt_substitution(why));
        if matches!(text.code, Code::Deleted) {
            let why = self.invalid("no matching function", self.span(), words!("`{}` is deleted", text.name));
            return self.unknown_call(why, &args);
        }
        if self.body.throws == Some(false) {
            self.body.throws = Some(!self.is_noexcept(instance));
        }
        if self.is_static_call(instance, object.as_ref(), &args) || !self.body.is_run() {
            let result = self.result_type(instance);
            self.why_opaque(self.referent(result)).into_iter().for_each(|why| self.note_unknown(why));
            // The type of an empty result tells all that there is to it.
            if self.body.mode == Mode::Unevaluated || self.is_hollow(result) {
                return self.emit_call(result, Operands::new(), |_| Op::Undefined);
            }
        }
        let object = self[overload].class.map(|class| {
            let object = object.unwrap_or_else(|| self.implicit_object(class));
            self.class_of(object.ty).map_or(object.clone(), |own| self.as_base(object, own, class))
        });
        let slot = object.as_ref().filter(|_| may_dispatch).and_then(|_| self.virtual_slot(instance));
        if slot.is_none()
            && let Some(why) = self.why_not_called(instance, &args)
        {
            return self.call_outside(instance, why, object, &args);
        }
        self.add_default_arguments(instance, &mut args);
        let mut arguments: Operands = object.map(|object| self.address_of(object)).into_iter().collect();
        let parameters = self[instance].parameters.clone();
        arguments.extend(
            args.into_iter().zip(parameters.iter()).map(|(arg, parameter)| self.pass(arg, parameter.ty)),
        );
        let result = self.result_type(instance);
        if let Some(why) = self.why_opaque(result).filter(|_| self[instance].result.is_none()) {
            return self.unknown_of(result, why, arguments);
        }
        if let Some(slot) = slot {
            let callee = self.load_virtual(arguments[0], slot);
            return self.emit_call(result, arguments, |arguments| Op::CallIndirect { callee, arguments });
        }
        let callee = self.function_of(instance);
        if (self.body.mode == Mode::Constant || text.specifiers.is_consteval)
            && self.number(result).is_some()
            && let Some(bits) = self.fold_call(callee, &arguments)
        {
            return self.literal(result, bits);
        }
        self.emit_call(result, arguments, |arguments| Op::Call { callee, arguments })
    }

    pub fn add_default_arguments(&mut self, instance: InstanceId, args: &mut Vec<Val>) {
        let span = self.span();
        for parameter in self[instance].parameters.clone().iter().skip(args.len()) {
            let Some(default) = self[self[instance].overload].default_argument(parameter.written) else {
                break;
            };
            let value =
                self.deeper(span, |sema| sema.within(sema[instance].scope, |sema| sema.expr(default)));
            args.push(value.unwrap_or_else(|why| self.unknown(why, &[])));
        }
    }

    pub fn pass(&mut self, arg: Val, ty: Ty) -> Value {
        if let Some(why) = self.why_opaque(self.referent(ty)) {
            self.run_callback(why, &arg);
        }
        if !self.is_aggregate(ty) {
            return self.pass_scalar(arg, ty);
        }
        let mut value = self.convert(arg, ty);
        if self.class_of(ty).is_some_and(|class| self.has_copy_constructor(class)) {
            value = self.at(value.span, |sema| sema.construct_temporary(ty.plain(), vec![value], false));
        } else if value.place().is_some_and(|place| !is_local(self, place)) {
            // The read belongs to the caller's line.
            value = self.copy_to_temporary(value);
        }
        self.address_of(value)
    }

    pub fn emit_call(&mut self, result: Ty, mut arguments: Operands, op: impl FnOnce(Operands) -> Op) -> Val {
        if !self.is_aggregate(result) {
            let value = self.push(op(arguments), self.scalar(result));
            return self.result_value(result, value);
        }
        let temporary = self.temporary(result.plain());
        arguments.insert_many(0, temporary.place().map(|place| place.address));
        self.effect(op(arguments));
        self.destroy_later(&temporary);
        temporary
    }

    fn is_noexcept(&mut self, instance: InstanceId) -> bool {
        let Instance { overload, scope, .. } = self[instance];
        let (text, parameters) = (self[overload].text, self[instance].parameters.clone());
        match &text.signature.noexcept {
            Some(condition) => {
                let truth =
                    |sema: &mut Self| sema.in_signature(overload, &parameters, |sema| sema.truth(condition));
                self.elsewhere(scope, condition.span, truth) == Ok(Ok(true))
            }
            None => text.extent.is_builtin() || text.kind == syntax::ast::FunctionKind::Destructor,
        }
    }

    /// `noexcept(expr)`, negated.
    pub fn may_throw(&mut self, expr: &'a Expr) -> bool {
        self.unevaluated(|sema| {
            sema.body.throws = Some(matches!(expr.kind, ExprKind::Throw(_)));
            sema.expr(expr);
            sema.body.throws == Some(true)
        })
    }
}
