//! Removes the calls of a library that do nothing at run time, and has `opt` condense those that only compute.
//!
//! Most of CuTe's calls only compute a type: they take empty objects and give one. Each would be inlined
//! again in every trip of every unrolled loop, which costs more than all the rest of a kernel.

use ir::{Function, FunctionId, FunctionKind, Op, Space, Value};
use syntax::ast::{self, Definition};

use super::{Form, Val};
use crate::context::{ClassId, InstanceId, Sema};
use crate::overloads::{Code, as_function};

/// What a function may do, besides reading memory and giving its result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Footprint {
    /// It always returns this.
    Constant(u64),
    Nothing,
    /// It writes to `*this`, or to the place of its result.
    OwnObjects,
    Anything,
}

impl Sema<'_> {
    /// An empty object of a library's class or a standard one, such as a layout whose every number is in its type.
    fn is_static(&mut self, value: &Val) -> bool {
        match (&value.form, self.class_of(value.ty)) {
            (Form::List(items), _) => items.iter().all(|item| self.is_static(&item.1)),
            (_, Some(class)) => {
                let is_standard =
                    || matches!(self.namespace_path(self[class].scope), [only] if *only == "std");
                (self.is_in_library(self[class].span) || is_standard()) && self.is_hollow(value.ty)
            }
            _ => false,
        }
    }

    /// A `constexpr` function of a library that makes one such object of others has nothing to act on, so
    /// its body need not even be lowered. Outside code that runs, this matters only for an `auto` result.
    pub fn is_static_call(&mut self, callee: InstanceId, object: Option<&Val>, args: &[Val]) -> bool {
        let text = self[self[callee].overload].text;
        let is_deduced = self[callee].result.is_none();
        let is_pure =
            text.specifiers.is_constexpr || matches!(text.code, Code::Lambda(_)) && !self.body.is_run();
        if !(is_pure && self.is_in_library(text.extent) && (is_deduced || self.body.is_run()))
            || !object.into_iter().chain(args).all(|operand| self.is_static(operand))
        {
            return false;
        }
        if is_deduced {
            self.deduce_without_code(callee);
        }
        let result = self.result_type(callee);
        self.is_hollow(result)
    }

    /// The same for a constructor, which need not even be chosen.
    pub fn is_static_construction(&mut self, target: &Val, class: ClassId, args: &[Val]) -> bool {
        let may_act = |function: &ast::Function| {
            function.kind == ast::FunctionKind::Constructor
                && !function.specifiers.is_constexpr
                && !matches!(function.definition, Definition::Default)
        };
        !self.is_substituting()
            && self.is_in_library(self[class].span)
            && [target].into_iter().chain(args).all(|operand| self.is_static(operand))
            && !self.members(class).iter().filter_map(as_function).any(may_act)
    }

    /// For a function that is complete.
    pub fn remove_idle_calls(&mut self, instance: InstanceId) -> Footprint {
        if let Some(known) = self[instance].footprint {
            return known;
        }
        // That is the answer for a function that calls itself.
        self[instance].footprint = Some(Footprint::Anything);
        let Some(id) =
            self[instance].function.filter(|&id| self.program.functions[id].kind != FunctionKind::Host)
        else {
            return Footprint::Anything;
        };
        let calls = self.program.functions[id].insts.iter().filter_map(|(value, inst)| match inst.op {
            Op::Call { callee, .. } => Some((value, callee, *self.instance_of.get(&callee)?)),
            _ => None,
        });
        for (call, callee, instance) in Vec::from_iter(calls) {
            let replacement = match self.remove_idle_calls(instance) {
                _ if !self.is_in_library(self.program.functions[callee].extent) => continue,
                Footprint::Constant(bits) => Op::Const(bits),
                Footprint::Nothing if self.program.functions[callee].result.is_none() => Op::Undefined,
                _ => continue,
            };
            self.program.functions[id][call].op = replacement;
        }
        let function = &self.program.functions[id];
        let is_foreign = function.extent.is_builtin() || self.is_in_library(function.extent);
        let mut footprint = if is_foreign { self.footprint_of(function) } else { Footprint::Anything };
        let is_worth_condensing = matches!(footprint, Footprint::Nothing | Footprint::OwnObjects)
            && (function.result.is_some() || footprint == Footprint::OwnObjects)
            && function.inline != ir::Inline::Never
            && self.is_in_library(function.extent)
            && function.insts.values().any(|inst| matches!(inst.op, Op::Call { .. }));
        if let Some(condensed) = is_worth_condensing.then(|| opt::condense(&self.program, id)).flatten() {
            // Inlining may have shown that it always gives the same.
            footprint = footprint.min(self.footprint_of(&condensed));
            self.program.functions[id] = condensed;
        }
        self[instance].footprint = Some(footprint);
        footprint
    }

    fn footprint_of(&self, function: &Function) -> Footprint {
        let is_return = |&value: &Value| matches!(function[value].op, Op::Return(_));
        let end = function.body.iter().position(is_return).map_or(function.body.len(), |at| at + 1);
        let (mut footprint, mut returned) = (Footprint::Nothing, Vec::new());
        let mut pending = function.body[..end].to_vec();
        while let Some(value) = pending.pop().filter(|_| footprint != Footprint::Anything) {
            let op = &function[value].op;
            if let Op::Return(result) = op {
                returned.push(result.and_then(|result| function.constant(result)));
            }
            pending.extend(op.blocks().flatten());
            footprint = footprint.max(self.footprint_of_op(function, op));
        }
        match returned[..] {
            [Some(bits)] if footprint == Footprint::Nothing => Footprint::Constant(bits),
            _ => footprint,
        }
    }

    fn footprint_of_op(&self, function: &Function, op: &Op) -> Footprint {
        match op {
            Op::Load { access, .. } | Op::Store { access, .. } if !access.is_plain() => Footprint::Anything,
            Op::Store { address: to, .. } | Op::Copy { to, .. } | Op::Fill { to, .. } => {
                self.footprint_of_write(function, *to)
            }
            Op::Call { callee, arguments } => self.footprint_of_call(function, *callee, arguments),
            Op::Load { .. } | Op::Get(_) | Op::Set(..) | Op::Subscript { .. } => Footprint::Nothing,
            Op::If { .. } | Op::Scope(_) | Op::Break(_) | Op::Return(_) => Footprint::Nothing,
            _ if op.is_pure() => Footprint::Nothing,
            _ => Footprint::Anything,
        }
    }

    fn footprint_of_call(&self, function: &Function, callee: FunctionId, arguments: &[Value]) -> Footprint {
        match self.instance_of.get(&callee).and_then(|&instance| self[instance].footprint) {
            Some(Footprint::Constant(_) | Footprint::Nothing) => Footprint::Nothing,
            Some(Footprint::OwnObjects) => {
                let pairs = self.program.functions[callee].parameters.iter().zip(arguments);
                let hidden = pairs.filter(|(parameter, _)| parameter.variable.is_none());
                hidden
                    .map(|(_, &address)| self.footprint_of_write(function, address))
                    .fold(Footprint::Nothing, Ord::max)
            }
            _ => Footprint::Anything,
        }
    }

    fn footprint_of_write(&self, function: &Function, address: Value) -> Footprint {
        match function[function.root(address)].op {
            Op::Address(variable) if self.program.variables[variable].space == Space::Local => {
                Footprint::Nothing
            }
            Op::Const(super::value::NOWHERE) => Footprint::Nothing,
            Op::Argument(at)
                if function.parameters.get(at as usize).is_some_and(|p| p.variable.is_none()) =>
            {
                Footprint::OwnObjects
            }
            _ => Footprint::Anything,
        }
    }
}
