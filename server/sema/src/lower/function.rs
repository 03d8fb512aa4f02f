//! Whole functions, each lowered when something first needs it.

use std::collections::VecDeque;

use ir::{Builder, Constant, Function, FunctionId, FunctionKind, Inline, Op, Scalar, Space};
use rustc_hash::FxHashSet;
use syntax::ast::{self, Expr};

use super::{Body, Category, Mode};
use crate::context::{InstanceId, OverloadId, ScopeId, Sema, VarId};
use crate::names::Entity;
use crate::overloads::{Code, Parameter, Progress, Text};
use crate::types::{Kind, Ty};

/// Stands for the hidden result argument until it is known whether there is one.
const RESULT_ARGUMENT: u32 = u32::MAX;

impl<'a> Sema<'a> {
    /// Names it in the program, with no body yet.
    pub fn function_of(&mut self, instance: InstanceId) -> FunctionId {
        if let Some(function) = self[instance].function {
            return function;
        }
        let text = self.definition_of(instance).0;
        let args = self[instance].args.clone();
        let overload = &self[self[instance].overload];
        let has =
            |specifier: fn(&ast::Specifiers) -> bool| overload.has(specifier) || specifier(text.specifiers);
        let is_lambda = matches!(text.code, Code::Lambda(_));
        let kind = match () {
            _ if has(|s| s.is_global) => FunctionKind::Kernel,
            _ if has(|s| s.is_device || s.is_constexpr) || text.extent.is_builtin() => FunctionKind::Device,
            _ if is_lambda && overload.is_in_device_code => FunctionKind::Device,
            _ => FunctionKind::Host,
        };
        let inline = match () {
            _ if has(|s| s.is_noinline) => Inline::Never,
            _ if has(|s| s.is_forceinline) || text.extent.is_builtin() => Inline::Always,
            _ => Inline::Auto,
        };
        let function = Function {
            name: if is_lambda { "lambda".into() } else { text.name.to_string() },
            template_args: if args.is_empty() { String::new() } else { self.spell_args(&args) },
            span: text.name_span,
            extent: text.extent,
            kind,
            inline,
            ..Function::default()
        };
        let function = self.program.functions.alloc(function);
        self[instance].function = Some(function);
        self.instance_of.insert(function, instance);
        function
    }

    /// Lowers a function and all that it can call; the kernels that it names are only noted. False if one
    /// of them is still being lowered.
    pub fn complete(&mut self, root: FunctionId) -> bool {
        let (mut pending, mut seen) = (VecDeque::from([root]), FxHashSet::from_iter([root]));
        let mut visited = Vec::new();
        let mut is_whole = true;
        while let Some(function) = pending.pop_front() {
            if let Some(&instance) = self.instance_of.get(&function) {
                if function != root && self.program.functions[function].kind == FunctionKind::Kernel {
                    self.note_kernel(instance);
                    continue;
                }
                if self.program.functions[root].kind == FunctionKind::Kernel {
                    self.claim_for_device(instance, function);
                }
                self.lower_function(instance);
                is_whole &= self[instance].progress != Progress::Lowering;
                if self[instance].progress == Progress::Complete {
                    continue;
                }
                visited.push(instance);
            }
            pending.extend(self.named_functions(function).into_iter().filter(|&callee| seen.insert(callee)));
        }
        if !is_whole {
            self.note_cycle();
            return false;
        }
        for instance in visited.into_iter().rev() {
            self[instance].progress = Progress::Complete;
            if !self.library_files.is_empty() {
                self.remove_idle_calls(instance);
            }
        }
        true
    }

    /// What a kernel calls is device code, even if the macro that says so is in a missing header.
    fn claim_for_device(&mut self, instance: InstanceId, id: FunctionId) {
        let function = &mut self.program.functions[id];
        if function.kind == FunctionKind::Host {
            let Function { name, template_args, span, extent, inline, .. } = std::mem::take(function);
            *function = Function { name, template_args, span, extent, inline, ..Function::default() };
            self.program.host_accesses.retain(|access| !extent.contains(access.1));
            (self[instance].progress, self[instance].footprint) = (Progress::Declared, None);
        }
    }

    pub fn named_functions(&self, function: FunctionId) -> Vec<FunctionId> {
        let mut named = Vec::new();
        let mut tables = Vec::new();
        for inst in self.program.functions[function].insts.values() {
            match inst.op {
                Op::Call { callee, .. } | Op::FunctionAddress(callee) => named.push(callee),
                Op::Address(id) if self.program.variables[id].initial.is_some() && !tables.contains(&id) => {
                    tables.push(id)
                }
                _ => {}
            }
        }
        let data = tables.iter().flat_map(|&table| self.program.variables[table].initial.iter().flatten());
        named.extend(data.filter_map(|datum| {
            if let Constant::Function(callee) = datum.value { Some(callee) } else { None }
        }));
        named
    }

    pub fn lower_function(&mut self, instance: InstanceId) {
        if self[instance].progress != Progress::Declared {
            return;
        }
        self[instance].progress = Progress::Lowering;
        let function = self.function_of(instance);
        let (text, outer) = self.definition_of(instance);
        let head = self.program.functions[function].clone();
        let body = Body { function: Some(function), ..self.new_body(instance, head) };
        let scope = self.body_scope(text, outer, &body);
        let kept = self[instance].result;
        let ((), body) = self.in_function(body, |sema| {
            sema.within(scope, |sema| sema.receive_arguments(instance, text));
            let lower =
                |sema: &mut Self| sema.audit_function(instance, |sema| sema.function_body(instance, text));
            if let Err(why) = sema.elsewhere(scope, text.name_span, lower) {
                let unknown = sema.unknown(why, &[]);
                sema[instance].result = kept.or(Some(unknown.ty));
            }
            let result = *sema[instance].result.get_or_insert(Ty::VOID);
            sema.add_result(result);
        });
        self[instance].first_unknown = body.first_unknown;
        self[instance].progress = Progress::Lowered;
        let mut lowered = body.builder.finish();
        lowered.expect_valid("lowering");
        self.forget_library_places(&mut lowered);
        self.program.functions[function] = lowered;
    }

    /// Reads a body only to learn what it returns, which is far cheaper than lowering it. The result is
    /// kept if it cannot hold one of the body's lambdas or classes, which a later reading makes anew, or if
    /// it is empty, so that there is no later reading.
    pub fn deduce_without_code(&mut self, instance: InstanceId) {
        if self[instance].progress != Progress::Declared || self.why_not_read(instance).is_some() {
            return;
        }
        self[instance].progress = Progress::Lowering;
        let (text, outer) = self.definition_of(instance);
        let body = Body { mode: Mode::Unevaluated, ..self.new_body(instance, Function::default()) };
        let scope = self.body_scope(text, outer, &body);
        let parameters = self[instance].parameters.clone();
        let (read, _) = self.in_function(body, |sema| {
            sema.elsewhere(scope, text.name_span, |sema| {
                sema.declare_parameters(&text.signature.params, &parameters);
                sema.audit_function(instance, |sema| sema.function_body(instance, text))
            })
        });
        self.release_scope(scope);
        let deduced = self[instance].result;
        let is_final = |&result: &Ty| {
            read.is_ok() && (self.is_hollow(result) || matches!(self.kind(result), Kind::Number(_)))
        };
        let result = deduced.filter(is_final);
        (self[instance].result, self[instance].progress) = (result, Progress::Declared);
    }

    fn in_function<T>(&mut self, body: Body, work: impl FnOnce(&mut Self) -> T) -> (T, Body) {
        self.outside_substitution(|sema| sema.in_body(body, work))
    }

    fn new_body(&mut self, instance: InstanceId, head: Function) -> Body {
        let (text, outer) = self.definition_of(instance);
        let overload = self[instance].overload;
        Body {
            is_host: head.kind == FunctionKind::Host,
            builder: Builder::new(head),
            instance: Some(instance),
            mode: Mode::Run,
            this: self.type_of_this(overload, text, outer),
            closure: self[overload].class.filter(|&class| self[class].captures.is_some()),
            enclosing: text.extent,
            ..Body::default()
        }
    }

    fn body_scope(&mut self, text: Text, outer: ScopeId, body: &Body) -> ScopeId {
        let scope = self.new_scope(outer);
        self[scope].position =
            self.position_of(text.extent).filter(|_| !text.specifiers.is_friend && body.closure.is_none());
        scope
    }

    pub fn hidden_parameter(&mut self, ty: Ty) -> ir::Parameter {
        ir::Parameter { variable: None, ty: self.export(ty), is_restrict: false, is_grid_constant: false }
    }

    /// Where the parameters can be named for their types, as in a `requires` expression.
    pub fn with_parameters_declared<T>(
        &mut self,
        written: &'a [ast::Param],
        parameters: &[Parameter],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let scope = self.new_scope(self.scope);
        let result = self.within(scope, |sema| {
            sema.unevaluated(|sema| {
                sema.declare_parameters(written, parameters);
                work(sema)
            })
        });
        self.release_scope(scope);
        result
    }

    /// The same with `this`, for what follows the parameters of a function.
    pub fn in_signature<T>(
        &mut self,
        overload: OverloadId,
        parameters: &[Parameter],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (text, scope) = (self[overload].text, self[overload].header.scope);
        self.with_parameters_declared(&text.signature.params, parameters, |sema| {
            sema.body.this = sema.type_of_this(overload, text, scope);
            work(sema)
        })
    }

    fn type_of_this(&mut self, overload: OverloadId, text: Text, scope: ScopeId) -> Option<Ty> {
        let is_lambda = self[self[overload].class?].captures.is_some();
        let mut ty = self.intern(Kind::Class(self.enclosing_class(scope)?));
        (ty.is_const, ty.is_volatile) = (text.signature.is_const && !is_lambda, text.signature.is_volatile);
        Some(ty)
    }

    fn declare_parameters(&mut self, written: &'a [ast::Param], parameters: &[Parameter]) -> Vec<VarId> {
        let mut vars = Vec::with_capacity(parameters.len());
        for (at, param) in written.iter().enumerate() {
            let first = vars.len();
            for parameter in parameters[first..].iter().take_while(|parameter| parameter.written == at) {
                let (name, span) =
                    param.name.map_or(("", param.span), |ident| (ident.name.as_str(), ident.span));
                let align = self.align_of(parameter.ty);
                let space = if param.is_grid_constant { Space::Param } else { Space::Local };
                let variable = self.new_variable(name, span, parameter.ty, align, space);
                self.program.variables[variable].declaration = param.span;
                let var = self.new_var(variable, parameter.ty);
                self[var].body = Some(self.body.id);
                vars.push(var);
            }
            let own = vars[first..].iter().map(|&var| Entity::Variable(var));
            let entity =
                if param.is_pack { Some(Entity::Pack(own.collect())) } else { own.into_iter().next() };
            param.name.zip(entity).into_iter().for_each(|(ident, entity)| self.declare(ident.name, entity));
        }
        vars
    }

    fn receive_arguments(&mut self, instance: InstanceId, text: Text<'a>) {
        if let Some(class) = self[self[instance].overload].class {
            let ty = self.intern(Kind::Class(class));
            let ty = self.pointer_to(ty);
            let this = self.hidden_parameter(ty);
            self.body.builder.function.parameters.push(this);
        }
        let parameters = self[instance].parameters.clone();
        for (var, parameter) in
            self.declare_parameters(&text.signature.params, &parameters).into_iter().zip(parameters.iter())
        {
            let param = &text.signature.params[parameter.written];
            let (variable, ty) = (self[var].variable, parameter.ty);
            let is_grid_constant = param.is_grid_constant && self.is_aggregate(ty);
            let at = self.body.builder.function.parameters.len() as u32;
            let exported = ir::Parameter {
                variable: Some(variable),
                is_restrict: param.ty.is_restrict,
                is_grid_constant,
                ..self.hidden_parameter(ty)
            };
            self.body.builder.function.parameters.push(exported);
            if is_grid_constant {
                self[var].argument = Some(at);
                continue;
            }
            self.program.variables[variable].space = Space::Local;
            self.at(self.program.variables[variable].span, |sema| {
                let argument = sema.push(Op::Argument(at), sema.scalar(ty));
                let storage = sema.storage_of(var, variable);
                if sema.is_aggregate(ty) {
                    let source = sema.at_address(ty, argument);
                    sema.copy_bytes(&storage, source);
                } else {
                    sema.store(&storage, argument);
                }
            });
        }
    }

    fn function_body(&mut self, instance: InstanceId, text: Text<'a>) {
        let body = match text.code {
            Code::Body(body) => self.read_body(body),
            Code::Lambda(lambda) => return self.statements_in_scope(&lambda.body.stmts),
            _ => {
                let why = self.unsupported(
                    "undefined function",
                    text.name_span,
                    format!("`{}` has no definition in this file", text.name),
                );
                return self.unknown_statement(why);
            }
        };
        let class = self[self[instance].overload].class;
        if let Some(class) = class.filter(|_| text.kind == ast::FunctionKind::Constructor) {
            let object = self.implicit_object(class);
            self.construct_members(&object, class, &body.initializers);
        }
        self.statements_in_scope(&body.stmts);
        if let Some(class) = class.filter(|_| text.kind == ast::FunctionKind::Destructor) {
            let object = self.implicit_object(class);
            self.destroy_members(&object, class);
        }
    }

    fn add_result(&mut self, result: Ty) {
        if !self.is_aggregate(result) {
            self.body.builder.function.result = (result.plain() != Ty::VOID).then(|| self.scalar(result));
            return;
        }
        let pointer = self.pointer_to(result);
        let parameter = self.hidden_parameter(pointer);
        let function = &mut self.body.builder.function;
        if self.body.is_host {
            super::in_place::build_result_in_place(&self.program, function, RESULT_ARGUMENT);
        }
        function.parameters.insert(0, parameter);
        for inst in function.insts.values_mut() {
            if let Op::Argument(at) = &mut inst.op {
                *at = at.wrapping_add(1);
            }
        }
    }

    pub fn return_statement(&mut self, expr: Option<&'a Expr>) {
        let Some(instance) = self.body.instance else {
            return expr.into_iter().for_each(|expr| _ = self.expr(expr));
        };
        let written = &self.definition_of(instance).0.signature.result;
        let (value, declared) = match expr {
            Some(expr) if matches!(written.kind, ast::TypeKind::DecltypeAuto) => {
                let (value, ty) = self.expr_with_decltype(expr);
                (Some(value), Some(ty))
            }
            _ => (expr.map(|expr| self.expr(expr)), None),
        };
        let result = match (self[instance].result.or(declared), &value) {
            (Some(result), _) => result,
            (None, Some(value)) if value.ty != Ty::VOID => self.deduce_auto(written, value),
            (None, _) => Ty::VOID,
        };
        self[instance].result = Some(result);
        if self.body.is_read_for_type() {
            return;
        }
        let returned = match value {
            Some(value) if self.is_aggregate(result) => {
                let address = self.push(Op::Argument(RESULT_ARGUMENT), Scalar::Ptr);
                let target = self.at_address(result.plain(), address);
                let is_own = value
                    .place()
                    .and_then(|place| place.origin)
                    .is_some_and(|(var, _)| self[var].body.is_some());
                let value = if is_own && self.can_move(result) {
                    value.with_category(Category::Xvalue)
                } else {
                    value
                };
                self.initialize_from(&target, vec![value], false);
                None
            }
            Some(value) if result.plain() != Ty::VOID => Some(self.pass_scalar(value, result)),
            _ => None,
        };
        self.run_cleanups(0);
        self.effect(Op::Return(returned));
    }

    fn can_move(&mut self, ty: Ty) -> bool {
        self.class_of(ty).is_some_and(|class| self.has_copy_constructor(class))
    }
}
