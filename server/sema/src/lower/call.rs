//! Calls as they are written: what the callee names, and which of its overloads is meant.

use ir::{Op, Operands, Scalar};
use syntax::Name;
use syntax::ast::{Expr, ExprKind, Path};

use super::{Category, Form, Val};
use crate::context::{InstanceId, OverloadId, ReasonId, Sema};
use crate::names::{Entity, ScopeKind};
use crate::overloads::{Choice, Code, OverloadSet};
use crate::prelude::intrinsic;
use crate::templates::Arg;
use crate::types::{Kind, Number, Ty};
use crate::unknown::{Part, words};

impl<'a> Sema<'a> {
    pub fn call(&mut self, callee: &'a Expr, args: &'a [Expr]) -> Val {
        match &callee.kind {
            ExprKind::Path(path) => self.call_path(path, args),
            ExprKind::Member { object, member, is_arrow } => {
                let object = self.object(object, *is_arrow);
                if member.last.name.as_str().starts_with('~') {
                    self.destroy(&object);
                    return self.void();
                }
                let entity = self.member_entity(&object, member);
                let mut args = self.exprs(args);
                match entity {
                    Entity::Functions(set) => self.call_set(&set, Some(object), args, !member.is_qualified()),
                    Entity::Unknown(why) => {
                        args.insert(0, object);
                        self.unknown_method(why, member, &args)
                    }
                    entity => {
                        let callee = self.at(callee.span, |sema| sema.member_value(object, entity, member));
                        self.call_value(callee, args)
                    }
                }
            }
            ExprKind::MemberPointer { object, pointer, is_arrow } => {
                let operands = [self.object(object, *is_arrow), self.expr(pointer)];
                let args = self.exprs(args);
                self.call_pointed(operands, args)
            }
            _ => {
                let callee = self.expr(callee);
                let args = self.exprs(args);
                self.call_value(callee, args)
            }
        }
    }

    fn call_path(&mut self, path: &'a Path, written: &'a [Expr]) -> Val {
        let name = path.last.name;
        if let Some(name) = name.as_str().strip_prefix(intrinsic::PREFIX) {
            return self.intrinsic(name, written);
        }
        let entity = self.resolve_path(path, false);
        if entity.is_none()
            && let Some(result) = self.launch_by_name(name, written)
        {
            return result;
        }
        let args = self.exprs(written);
        let Some(call) = self.runtime_call_named(name, entity.as_ref()) else {
            return self.call_entity(entity, path, args);
        };
        let result = self.call_entity(entity, path, args.clone());
        self.note_runtime_call(call, written, &args, &result);
        result
    }

    fn call_entity(&mut self, entity: Option<Entity>, path: &'a Path, args: Vec<Val>) -> Val {
        let name = path.last.name;
        match self.with_associated(entity, path, &args) {
            Some(Entity::Functions(set)) if name.as_str().starts_with("operator\"\"") => {
                self.call_literal(set, args)
            }
            Some(Entity::Functions(set)) => {
                let class = set.overloads.iter().find_map(|&overload| self[overload].class);
                let object =
                    class.filter(|&class| self.has_object_of(class)).map(|class| self.implicit_object(class));
                self.call_set(&set, object, args, !path.is_qualified())
            }
            Some(Entity::Type(ty)) => self.functional_cast(ty, args),
            Some(Entity::Template(template)) => {
                let ty = self.deduce_class_arguments(template, &args, self.span());
                self.functional_cast(ty, args)
            }
            Some(Entity::Unknown(why)) => self.unknown_call(why, &args),
            Some(entity) => {
                let callee = self.at(path.span, |sema| sema.entity_value(entity, path));
                self.call_value(callee, args)
            }
            None => {
                let why = self.undeclared("undeclared function", path);
                if self.is_surely_undeclared(path, &args) {
                    self.fail_substitution(why);
                }
                self.call_undeclared(name.as_str(), why, &args)
            }
        }
    }

    /// Whether a compiler, which has the headers that we lack or only stand in for, finds no such function.
    fn is_surely_undeclared(&self, path: &Path, args: &[Val]) -> bool {
        let is_users = |arg: &Val| {
            let class = self.class_of(self.pointee(arg.ty).unwrap_or(arg.ty));
            self.why_not_known(arg.ty).is_none() && class.is_none_or(|class| !self[class].span.is_builtin())
        };
        let is_reserved = path.last.name.as_str().starts_with('_');
        !self.scopes.lacks_header && !path.is_qualified() && !is_reserved && args.iter().all(is_users)
    }

    /// `12_c`, whose operator takes the number, or its digits as template arguments.
    fn call_literal(&mut self, set: OverloadSet, args: Vec<Val>) -> Val {
        let number = match args[..] {
            [Val { form: Form::Scalar(value), ty, .. }] if self.scalar(ty).is_integer() => self.known(value),
            _ => None,
        };
        match number.filter(|_| self[set.overloads[0]].is_template()) {
            Some(number) => {
                let digit = |digit: u8| {
                    Arg::Value(Ty::of(Number::Char), ir::Constant::Bits(Scalar::I8, digit.into()))
                };
                let args = Some(number.to_string().bytes().map(digit).collect());
                self.call_set(&OverloadSet { args, ..set }, None, Vec::new(), false)
            }
            None => {
                let ty = Ty::of(if number.is_some() { Number::UnsignedLongLong } else { Number::LongDouble });
                let args = args
                    .into_iter()
                    .map(|arg| if self.number(arg.ty).is_some() { self.convert(arg, ty) } else { arg })
                    .collect();
                self.call_set(&set, None, args, false)
            }
        }
    }

    /// Adds what argument-dependent lookup finds.
    fn with_associated(&mut self, entity: Option<Entity>, path: &'a Path, args: &[Val]) -> Option<Entity> {
        let is_free = match &entity {
            Some(Entity::Functions(set)) => {
                !matches!(self[self[set.overloads[0]].header.scope].kind, ScopeKind::Class(_))
            }
            other => other.is_none(),
        };
        if !is_free || path.is_qualified() {
            return entity;
        }
        let mut set = match &entity {
            Some(Entity::Functions(set)) => set.clone(),
            _ => OverloadSet::of(Default::default()),
        };
        self.add_associated(&mut set, path.last.name, args.iter().map(|arg| arg.ty));
        match entity {
            _ if set.overloads.is_empty() => None,
            Some(_) => Some(Entity::Functions(set)),
            None => Some(self.with_arguments(Entity::Functions(set), &path.last)),
        }
    }

    fn intrinsic(&mut self, name: &str, written: &'a [Expr]) -> Val {
        let args = self.exprs(written);
        if let Some(why) = args.iter().find_map(|arg| self.why_opaque(arg.ty)) {
            return self.unknown_call(why, &args);
        }
        let values: Operands = args.iter().map(|arg| self.rvalue(arg.clone())).collect();
        let Some(result) = intrinsic::lower(&mut self.body.builder, name, &values, self.unit.cuda_arch)
        else {
            return self.not_supported(&format!("the intrinsic `{name}`"), &args);
        };
        let ty = match self.body.builder.ty(result) {
            Scalar::Ptr => self.pointer_to(Ty::VOID),
            scalar => Number::from_scalar(scalar).map_or(Ty::VOID, Ty::of),
        };
        self.result_value(ty, result)
    }

    pub fn call_set(
        &mut self,
        set: &OverloadSet,
        object: Option<Val>,
        mut args: Vec<Val>,
        may_dispatch: bool,
    ) -> Val {
        let choice = self.choose(set, object.as_ref(), &args);
        if let Choice::One(instance) = choice {
            return self.call_instance(instance, object, args, may_dispatch);
        }
        if !choice.is_viable()
            && let Some(args) = self.as_on_windows(&args)
            && let Choice::One(instance) = self.choose(set, object.as_ref(), &args)
        {
            return self.call_instance(instance, object, args, may_dispatch);
        }
        let why = self.why_no_choice(&choice, self[set.overloads[0]].text.name, set, &args);
        args.extend(object);
        self.unknown_call(why, &args)
    }

    pub fn why_no_choice(
        &mut self,
        choice: &Choice,
        name: Name,
        set: &OverloadSet,
        args: &[Val],
    ) -> ReasonId {
        let explicit = self.gaps_in(set.args.as_deref().unwrap_or_default()).unknown;
        let doubt = explicit.or_else(|| args.iter().find_map(|arg| self.why_not_known(arg.ty)));
        let verb = match (choice, doubt) {
            (&Choice::Unknown(why), _) | (_, Some(why)) => return why,
            (Choice::Ambiguous, _) => "more than one",
            _ => "no",
        };
        let types = Part::Types(args.iter().map(|arg| arg.ty.plain()).collect());
        let why = self.invalid(
            "no matching function",
            self.span(),
            words!("{} `{}` takes ({})", verb, name, types),
        );
        self.audit_call(why, set);
        why
    }

    /// Through a pointer, or on an object that has `operator()`.
    pub fn call_value(&mut self, callee: Val, mut args: Vec<Val>) -> Val {
        if let Form::Functions(set) = &callee.form {
            return self.call_set(set, None, args, false);
        }
        if let Some(class) = self.class_of(callee.ty) {
            match self.class_member(class, Name::new("operator()"), false) {
                Some(Entity::Functions(set)) => return self.call_set(&set, Some(callee), args, true),
                Some(Entity::Unknown(why)) => {
                    return self.unknown_call(why, &[&args[..], &[callee]].concat());
                }
                _ => {}
            }
        }
        let callee = self.unwrap_class(callee);
        let Kind::Function(result, list) = self.kind(self.pointee(callee.ty).unwrap_or(callee.ty)) else {
            let text = words!("`{}` can't be called", callee.ty);
            let why = self
                .why_not_known(callee.ty)
                .unwrap_or_else(|| self.invalid("invalid expression", callee.span, text));
            args.push(callee);
            return self.unknown_call(why, &args);
        };
        let address = self.rvalue(callee);
        let parameters = self.parameters(list);
        if args.len() < parameters.len() {
            return self.reject("no matching function", "the call has too few arguments".into(), &args);
        }
        if let Op::FunctionAddress(function) = *self.op(address)
            && let Some(&instance) = self.instance_of.get(&function)
        {
            return self.call_instance(instance, None, args, false);
        }
        let arguments =
            args.into_iter().zip(parameters.iter()).map(|(arg, &ty)| self.pass(arg, ty)).collect();
        self.emit_call(result, arguments, |arguments| Op::CallIndirect { callee: address, arguments })
    }

    pub fn function_value(&mut self, set: OverloadSet) -> Val {
        match self.select_by_type(&set, None) {
            Some(instance) if set.overloads.len() == 1 || set.args.is_some() => self.instance_value(instance),
            _ => self.val(Ty::VOID, Form::Functions(set)),
        }
    }

    pub fn instance_value(&mut self, instance: InstanceId) -> Val {
        if self[self[instance].overload].class.is_some() {
            return self.reject("invalid expression", "a method is named but not called".into(), &[]);
        }
        let (ty, function) = (self.instance_type(instance), self.function_of(instance));
        let address = self.push(Op::FunctionAddress(function), Scalar::Ptr);
        self.scalar_val(ty, address)
    }

    /// Whether it does just what the compiler would do if it were not declared.
    pub fn is_implicit(&mut self, instance: InstanceId) -> bool {
        matches!(self.definition_of(instance).0.code, Code::Defaulted)
    }

    /// An enum's own operator, and not one that it merely converts for.
    pub fn takes_enum(&mut self, overload: OverloadId) -> bool {
        let plain = (!self[overload].is_template()).then(|| self.instance(overload, &[])).flatten();
        plain.is_some_and(|instance| {
            self[instance]
                .parameters
                .iter()
                .any(|parameter| matches!(self.kind(self.referent(parameter.ty)), Kind::Enum(_)))
        })
    }

    /// On Windows, nvcc lets a temporary struct bind to a reference that is not `const`. Gives the arguments
    /// for a second try by that rule, if it could make a difference.
    pub fn as_on_windows(&self, args: &[Val]) -> Option<Vec<Val>> {
        let is_temporary =
            |arg: &Val| self.class_of(arg.ty).is_some() && arg.place().is_some() && !arg.is_lvalue();
        let named = |arg: &Val| {
            if is_temporary(arg) { arg.clone().with_category(Category::Lvalue) } else { arg.clone() }
        };
        let may_differ =
            self.body.is_run() && args.iter().any(is_temporary) && !self.is_in_library(self.span());
        may_differ.then(|| args.iter().map(named).collect())
    }
}
