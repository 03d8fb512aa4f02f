//! Constant expressions. Each is lowered like any other; what the builder can't fold, `opt` runs.

use std::rc::Rc;

use ir::{Constant, Datum, Function, FunctionId, Op, Scalar, Value};
use source::Span;
use syntax::ast::{Expr, ExprKind, Initializer, Path, UnaryOp};

use super::variable::Initial;
use super::{Form, Mode, Place, Val};
use crate::context::{ReasonId, Sema, VarId};
use crate::names::Entity;
use crate::templates::Arg;
use crate::types::{Kind, Length, Ty};
use crate::unknown::Known;

impl<'a> Sema<'a> {
    /// A `Value`, an `Object`, or an `Unknown`.
    pub fn constant(&mut self, work: impl FnOnce(&mut Self) -> Val) -> Arg {
        self.scratch(Mode::Constant, |sema| {
            let value = work(sema);
            if sema.class_of(value.ty).is_some() {
                return sema.object_constant(value);
            }
            let ty = sema.decayed(value.ty);
            let scalar = sema.rvalue(value);
            match sema.evaluate(scalar) {
                Ok(constant) => Arg::Value(ty, constant),
                Err(why) => Arg::Unknown(ty, why),
            }
        })
    }

    /// Most template arguments that are no names are plain numbers, which need no code.
    pub fn constant_of(&mut self, expr: &'a Expr) -> Arg {
        match &expr.kind {
            ExprKind::Int(literal) if self.substitution_failure().is_none() => {
                let number = super::expr::integer_type(literal);
                Arg::Value(Ty::of(number), Constant::Bits(number.scalar(), literal.value))
            }
            _ => self.constant(|sema| sema.expr(expr)),
        }
    }

    fn object_constant(&mut self, value: Val) -> Arg {
        let ty = value.ty.plain();
        if self.is_hollow(ty) {
            return Arg::Object(ty, Rc::default());
        }
        match self.evaluate_aggregate(ty, |sema, target| sema.copy_bytes(target, value)) {
            Ok(data) => Arg::Object(
                ty,
                data.iter().copied().filter(|datum| !matches!(datum.value, Constant::Bits(_, 0))).collect(),
            ),
            Err(why) => Arg::Unknown(ty, why),
        }
    }

    /// Most template arguments that are names are those of constant numbers, which need no code.
    pub fn entity_constant(&mut self, entity: Entity, path: &'a Path) -> Arg {
        if let Entity::Variable(var) = entity
            && self.is_compile_time(var)
            && self.number(self[var].ty).is_some()
            && let Some(Ok(data)) = self.initial_data(var)
            && let [Datum { value: value @ Constant::Bits(scalar, _), .. }] = data[..]
            && scalar == self.scalar(self[var].ty)
        {
            return Arg::Value(self[var].ty.plain(), value);
        }
        self.constant(|sema| sema.entity_value(entity, path))
    }

    pub fn integer(&mut self, expr: &'a Expr) -> Known<i64> {
        let arg = self.constant(|sema| {
            let value = sema.expr(expr);
            sema.unwrap_class(value)
        });
        self.bits_of(arg, expr.span).map(|bits| bits as i64)
    }

    pub fn truth(&mut self, expr: &'a Expr) -> Known<bool> {
        let arg = self.constant(|sema| {
            let value = sema.condition(expr);
            sema.scalar_val(Ty::BOOL, value)
        });
        self.bits_of(arg, expr.span).map(|bits| bits != 0)
    }

    pub fn bits_of(&mut self, arg: Arg, span: Span) -> Known<u64> {
        match arg {
            Arg::Value(_, Constant::Bits(scalar, bits)) if scalar.is_integer() => Ok(bits),
            Arg::Unknown(_, why) => Err(why),
            _ => Err(self.invalid("not a constant", span, "a whole number is needed here".into())),
        }
    }

    pub fn constant_value(&mut self, ty: Ty, constant: Constant, span: Span) -> Val {
        let mut value = self.emit_constant(constant);
        if let Some(number) = self.number(ty) {
            value = self.body.builder.convert(value, number.scalar());
        }
        Val { span, ..self.result_value(ty, value) }
    }

    fn emit_constant(&mut self, constant: Constant) -> Value {
        match constant {
            Constant::Bits(scalar, bits) => self.body.builder.constant(scalar, bits),
            Constant::Function(function) => self.push(Op::FunctionAddress(function), Scalar::Ptr),
            Constant::Address(variable, offset) => {
                let base = self.push(Op::Address(variable), Scalar::Ptr);
                self.body.builder.offset(base, offset)
            }
        }
    }

    pub fn as_constant(&self, value: Value) -> Option<Constant> {
        let function = &self.body.builder.function;
        match function[value].op {
            Op::Const(bits) => Some(Constant::Bits(function[value].ty, bits)),
            Op::FunctionAddress(function) => Some(Constant::Function(function)),
            _ => opt::constant_address(function, value)
                .filter(|&(variable, _)| self.program.variables[variable].space != ir::Space::Local)
                .map(|(variable, offset)| Constant::Address(variable, offset)),
        }
    }

    fn evaluate(&mut self, value: Value) -> Known<Constant> {
        if let Some(constant) = self.as_constant(value) {
            return Ok(constant);
        }
        let scalar = self.body.builder.ty(value);
        self.effect(Op::Return(Some(value)));
        self.body.builder.function.result = Some(scalar);
        self.run_scratch(|program, memo, function| opt::evaluate(program, memo, function, &[]))
            .map(|bits| Constant::Bits(scalar, bits))
    }

    /// Ends the scratch body and hands it to `opt`.
    fn run_scratch<T>(
        &mut self,
        run: impl FnOnce(&ir::Program, &mut opt::Memo, FunctionId) -> Option<T>,
    ) -> Known<T> {
        if let Some(why) = self.body.first_unknown {
            return Err(why);
        }
        let span = self.span();
        let builder = std::mem::replace(&mut self.body.builder, ir::Builder::new(Function::default()));
        let function = self.program.functions.alloc(builder.finish());
        let result = self.complete(function).then(|| run(&self.program, &mut self.memo, function)).flatten();
        let result = result.ok_or_else(|| self.why_not_constant(function, span));
        self.program.functions[function] = Function::default();
        result
    }

    fn why_not_constant(&mut self, function: FunctionId, span: Span) -> ReasonId {
        let reached = self.program.reachable(function);
        let known = reached.iter().find_map(|function| self[*self.instance_of.get(function)?].first_unknown);
        known.unwrap_or_else(|| {
            self.unsupported("not a constant", span, "a constant expression could not be worked out".into())
        })
    }

    /// The result of a call in a constant expression, if its arguments are known.
    pub fn fold_call(&mut self, callee: FunctionId, arguments: &[Value]) -> Option<u64> {
        let bits = arguments.iter().map(|&argument| self.known(argument)).collect::<Option<Vec<_>>>()?;
        let key = (callee, bits);
        if let Some(&known) = self.evaluated.get(&key) {
            return known;
        }
        self.complete(callee).then_some(())?;
        let result = opt::evaluate(&self.program, &mut self.memo, callee, &key.1);
        self.evaluated.insert(key, result);
        result
    }

    /// None for a variable that has no such thing: one that is automatic and not `const`, or `extern`.
    pub fn initial_data(&mut self, var: VarId) -> Option<Known<Rc<[Datum]>>> {
        let (init, scope) = match &self[var].initial {
            Initial::None => return None,
            Initial::Done(data) => return Some(data.clone()),
            Initial::Pending(init, scope) => (*init, *scope),
        };
        self[var].initial = Initial::None;
        let (variable, ty, cuts) = (self[var].variable, self[var].ty, self.cuts());
        let span = self.program.variables[variable].span;
        let data = self.elsewhere(scope, span, |sema| {
            sema.scratch(Mode::Constant, |sema| sema.at(span, |sema| sema.evaluate_object(ty, init)))
        });
        let data = data.flatten();
        if self[var].body.is_none() {
            self.program.variables[variable].initial = data.as_deref().ok().map(<[Datum]>::to_vec);
        }
        // What a spent budget cut short, the next kernel may try again.
        let may_retry = data.is_err() && self.limit_since(cuts).is_some();
        self[var].initial =
            if may_retry { Initial::Pending(init, scope) } else { Initial::Done(data.clone()) };
        Some(data)
    }

    /// Those that a static variable starts with or, if it is no constant, that its initialiser names.
    pub fn functions_in_initializer(
        &mut self,
        var: VarId,
        variable: &'a syntax::ast::Variable,
    ) -> Vec<FunctionId> {
        if let Some(Ok(data)) = self.initial_data(var) {
            let function =
                |datum: &Datum| if let Constant::Function(id) = datum.value { Some(id) } else { None };
            return data.iter().filter_map(function).collect();
        }
        self.scratch(Mode::Constant, |sema| {
            variable.init.iter().for_each(|init| drop(sema.initializer_values(init)));
            let named = sema.body.builder.function.insts.values().filter_map(|inst| match inst.op {
                Op::Call { callee, .. } | Op::FunctionAddress(callee) => Some(callee),
                _ => None,
            });
            named.collect()
        })
    }

    fn evaluate_object(&mut self, ty: Ty, init: Option<&'a Initializer>) -> Known<Rc<[Datum]>> {
        if self.is_hollow(ty) {
            return Ok(Rc::default());
        }
        let Some(init) = init else {
            if self.element_layout(ty).is_none_or(|layout| !layout.needs_construction) {
                return Ok(Rc::default());
            }
            return self.evaluate_aggregate(ty, |sema, target| sema.default_initialize(target));
        };
        if let Kind::Array(element, Length::Known(length)) = self.kind(ty)
            && let Some(numbers) = self.number_table(element, init)
        {
            let size = self.size_of(element)?;
            let datum = |(at, number): (u64, &'a Expr)| {
                let value = self.expr(number);
                let value = self.pass_scalar(value, element);
                Ok(Datum { offset: at * size, value: self.evaluate(value)? })
            };
            return (0..length).zip(numbers).map(datum).collect();
        }
        let mut values = self.initializer_values(init);
        if self.is_aggregate(ty) {
            let is_direct = !matches!(init, Initializer::Assign(_));
            return self
                .evaluate_aggregate(ty, |sema, target| sema.initialize_from(target, values, is_direct));
        }
        let value = values.pop().unwrap_or_else(|| self.literal(Ty::INT, 0));
        let value = self.pass_scalar(value, ty);
        Ok([Datum { offset: 0, value: self.evaluate(value)? }].into())
    }

    /// The elements of an array's initialiser, if they are all plain numbers. Such a table may have
    /// millions, and needs no code that stores them.
    pub fn number_table(&mut self, element: Ty, init: &'a Initializer) -> Option<&'a [Expr]> {
        let Initializer::Braces(items) = init else { return None };
        let is_literal =
            |expr: &Expr| matches!(expr.kind, ExprKind::Int(_) | ExprKind::Float { .. } | ExprKind::Char(_));
        let is_number = |expr: &Expr| match &expr.kind {
            ExprKind::Unary(UnaryOp::Minus, operand) => is_literal(operand),
            _ => is_literal(expr),
        };
        (self.number(element).is_some() && items.iter().all(is_number)).then_some(items)
    }

    fn evaluate_aggregate(&mut self, ty: Ty, initialize: impl FnOnce(&mut Self, &Val)) -> Known<Rc<[Datum]>> {
        let object = self.push(Op::Argument(0), Scalar::Ptr);
        let target = self.at_address(ty.plain(), object);
        initialize(self, &target);
        if let Some(data) = self.plain_stores(object).filter(|_| self.body.first_unknown.is_none()) {
            return Ok(data.into());
        }
        let pointer = self.pointer_to(ty);
        let parameter = self.hidden_parameter(pointer);
        self.body.builder.function.parameters.push(parameter);
        self.run_scratch(opt::evaluate_object).map(Rc::from)
    }

    /// What the scratch body writes, if all that it does is to store constants in the object.
    fn plain_stores(&self, object: Value) -> Option<Vec<Datum>> {
        let function = &self.body.builder.function;
        let offset_of = |mut address| {
            let mut offset = 0u64;
            while let Op::Element { base, index, stride } = function[address].op {
                offset = offset.wrapping_add(function.constant(index)?.wrapping_mul(stride as u64));
                address = base;
            }
            (address == object).then_some(offset)
        };
        let mut data: Vec<Datum> = Vec::new();
        for inst in function.insts.values() {
            match &inst.op {
                Op::Store { address, values, .. } => {
                    let datum = Datum { offset: offset_of(*address)?, value: self.as_constant(values[0])? };
                    data.last().is_none_or(|last| last.offset < datum.offset).then(|| data.push(datum))?;
                }
                Op::Fill { to, .. } => _ = offset_of(*to)?,
                op if op.is_pure() => {}
                _ => return None,
            }
        }
        Some(data)
    }

    /// What a load gives, if the place is part of a constant whose data is known.
    pub fn constant_at(&mut self, place: Place, ty: Ty) -> Option<Value> {
        let (var, Some(offset)) = place.origin? else { return None };
        let declared = self[var].ty;
        if !declared.is_const
            || declared.is_volatile
            || place.bits.is_some()
            || self[var].is_on_device && self.body.is_run()
        {
            return None;
        }
        let Initial::Done(Ok(data)) = &self[var].initial else { return None };
        let scalar = self.scalar(ty);
        let constant = data[data.binary_search_by_key(&offset, |datum| datum.offset).ok()?].value;
        let fits = match constant {
            Constant::Bits(stored, _) => stored == scalar,
            _ => scalar == Scalar::Ptr,
        };
        fits.then(|| self.emit_constant(constant))
    }

    /// Writes a local constant from its data, so that nothing of how it was worked out is left.
    pub fn store_data(&mut self, target: &Val, data: &[Datum]) {
        let Form::Place(place) = target.form else { return };
        if self.is_aggregate(target.ty) {
            self.zero(target);
        }
        for datum in data {
            let value = self.emit_constant(datum.value);
            let address = self.body.builder.offset(place.address, datum.offset as i64);
            let align = place.part(address, 1, Some(datum.offset)).align;
            self.body.builder.store(address, value, ir::Access::aligned(align));
        }
    }
}
