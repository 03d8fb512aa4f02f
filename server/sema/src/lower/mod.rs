//! Function bodies to raw IR, as a compiler that does not optimise would make it.
//!
//! Every variable is in memory and every call is a call; `opt` does the rest. Each expression gives a
//! [`Val`]: a type with either a value or a place. Types are worked out in the same pass, so asking for the
//! type of an expression also lowers it. A construct that is not understood becomes an `Op::Unknown` with its
//! reason, and lowering goes on.

mod allocation;
mod arithmetic;
mod asm;
mod binding;
mod call;
mod comparison;
mod conditional;
mod constant;
mod construct;
mod convert;
mod declaration;
mod decltype;
mod dispatch;
mod expr;
mod fold;
mod function;
mod idle_calls;
mod in_place;
mod initialize;
mod invoke;
mod jumps;
mod lambda;
mod member;
mod member_pointer;
mod operators;
mod queries;
mod statement;
mod unseen;
mod value;
mod variable;

use ir::{Block, Builder, Function, FunctionId, Op, Operands, Scalar, UnknownKind, Value, VariableId};
use rustc_hash::FxHashMap;
use source::Span;

pub use idle_calls::Footprint;
pub use value::{Category, Form, Place, Val};
pub use variable::Var;

use crate::context::{ClassId, InstanceId, ReasonId, Sema};
use crate::types::{Kind, Ty};
use crate::unknown::{ReasonKind, Words};

/// One function while it is lowered, or an expression that is lowered only to learn about it.
pub struct Body {
    pub builder: Builder,
    /// Tells its own variables from those of the function around it.
    id: u32,
    pub function: Option<FunctionId>,
    instance: Option<InstanceId>,
    mode: Mode,
    pub is_host: bool,
    /// The class of `this`, with the method's qualifiers.
    this: Option<Ty>,
    /// The object whose default member initialiser is being lowered.
    initialized: Option<Val>,
    /// The lambda that this is the body of.
    closure: Option<ClassId>,
    /// The statement or the body at whose end a variable that is declared now dies.
    enclosing: Span,
    /// The first thing in it that was not understood.
    first_unknown: Option<ReasonId>,
    /// Whether it has called something that may throw. None unless `noexcept` asks.
    throws: Option<bool>,
    /// The objects to destroy, in the order in which they were made.
    cleanups: Vec<(VariableId, Ty)>,
    jumps: jumps::Jumps,
    asm_flags: crate::ptx::Flags,
    subscripts: Vec<value::Subscript>,
    /// The places that `?:` chose and that nothing has used yet, by their address.
    choices: FxHashMap<Value, conditional::Choice>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Run,
    /// Wanted for its value, at compile time.
    Constant,
    /// Wanted for its type.
    Unevaluated,
}

impl Default for Body {
    fn default() -> Body {
        Body {
            builder: Builder::new(Function::default()),
            id: 0,
            function: None,
            instance: None,
            mode: Mode::Unevaluated,
            is_host: false,
            this: None,
            initialized: None,
            closure: None,
            enclosing: Span::default(),
            first_unknown: None,
            throws: None,
            cleanups: Vec::new(),
            jumps: jumps::Jumps::default(),
            asm_flags: Default::default(),
            subscripts: Vec::new(),
            choices: FxHashMap::default(),
        }
    }
}

impl Body {
    pub fn is_run(&self) -> bool {
        self.mode == Mode::Run
    }

    /// A whole function, of which only the type of the result is wanted.
    fn is_read_for_type(&self) -> bool {
        self.mode == Mode::Unevaluated && self.instance.is_some()
    }
}

impl Sema<'_> {
    fn in_body<T>(&mut self, mut body: Body, work: impl FnOnce(&mut Self) -> T) -> (T, Body) {
        self.bodies_started += 1;
        body.id = self.bodies_started;
        let outer = std::mem::replace(&mut self.body, body);
        let result = work(self);
        (result, std::mem::replace(&mut self.body, outer))
    }

    /// The instructions are thrown away, so no `Value` may leave.
    fn scratch<T>(&mut self, mode: Mode, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut body = Body { mode, this: self.body.this, ..Body::default() };
        body.builder.span = self.body.builder.span;
        self.in_body(body, work).0
    }

    pub fn unevaluated<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.scratch(Mode::Unevaluated, work)
    }

    pub fn at<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.body.builder.span, span);
        let result = work(self);
        self.body.builder.span = outer;
        result
    }

    pub fn span(&self) -> Span {
        self.body.builder.span
    }

    pub fn push(&mut self, op: Op, ty: Scalar) -> Value {
        self.body.builder.push(op, ty)
    }

    pub fn effect(&mut self, op: Op) -> Value {
        self.body.builder.effect(op)
    }

    pub fn op(&self, value: Value) -> &Op {
        &self.body.builder.function[value].op
    }

    pub fn known(&self, value: Value) -> Option<u64> {
        self.body.builder.function.constant(value)
    }

    pub fn block<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Block) {
        self.body.builder.open();
        let result = work(self);
        (result, self.body.builder.close())
    }

    pub fn unknown_op(&mut self, why: ReasonId, operands: Operands, ty: Scalar) -> Value {
        self.body.first_unknown.get_or_insert(why);
        self.note_unknown(why);
        let text = if self.is_substituting() { String::new() } else { self.reason_text(why) };
        let reason = &self[why];
        let is_apart = |span: &Span| !self.span().contains(*span) || self.is_in_library(*span);
        let is_constant = reason.kind == ReasonKind::Generic && operands.is_empty() && ty != Scalar::Void;
        let unknown = ir::Unknown {
            kind: if is_constant { UnknownKind::Constant } else { UnknownKind::Opaque },
            category: reason.category,
            reason: text,
            cause: Some(reason.span).filter(|span| !span.is_builtin() && is_apart(span)),
        };
        self.push(Op::Unknown(Box::new(unknown), operands), ty)
    }

    /// Something that leaves a kernel understood, though its value is not known.
    pub fn computation(
        &mut self,
        category: &'static str,
        reason: String,
        operands: Operands,
        ty: Scalar,
    ) -> Value {
        let unknown = ir::Unknown { kind: UnknownKind::Computation, category, reason, cause: None };
        self.push(Op::Unknown(Box::new(unknown), operands), ty)
    }

    /// A result of which only the type is known.
    pub fn unknown_of(&mut self, ty: Ty, why: ReasonId, mut operands: Operands) -> Val {
        match self.kind(ty) {
            Kind::Class(_) | Kind::Array(..) => {
                let result = self.temporary(ty);
                operands.extend(result.place().map(|place| place.address));
                self.unknown_op(why, operands, Scalar::Void);
                result
            }
            _ => {
                let value = self.unknown_op(why, operands, self.scalar(ty));
                self.result_value(ty, value)
            }
        }
    }

    /// A result of which nothing is known, from operands that it only reads.
    pub fn unknown(&mut self, why: ReasonId, operands: &[Val]) -> Val {
        let mut values = Operands::new();
        operands.iter().for_each(|operand| self.hand_over(operand, false, &mut values));
        let ty = self.opaque(why);
        self.unknown_of(ty, why, values)
    }

    /// Lists what unknown code can reach through an operand.
    pub fn hand_over(&mut self, operand: &Val, may_write: bool, values: &mut Operands) {
        match &operand.form {
            Form::Scalar(value) => values.push(*value),
            // The callee may take it as a symbol, as `cudaMemcpyToSymbol` does, which is no access.
            Form::Place(Place { origin: Some((var, _)), .. })
                if self.body.is_host && self[*var].is_on_device => {}
            Form::Place(place) if may_write && !operand.ty.is_const => values.push(place.address),
            Form::Place(place) => match self.kind(operand.ty) {
                Kind::Opaque(_) | Kind::Array(..) => values.push(place.address),
                Kind::Class(_) => {
                    let copy = self.copy_to_temporary(operand.clone());
                    values.extend(copy.place().map(|place| place.address));
                }
                _ => values.push(self.rvalue(operand.clone())),
            },
            Form::List(items) => items.iter().for_each(|item| self.hand_over(&item.1, may_write, values)),
            Form::Void | Form::Functions(_) => {}
        }
    }

    /// Fails an expression. An operand that is itself unknown is the better reason.
    pub fn reject(&mut self, category: &'static str, words: Words, operands: &[Val]) -> Val {
        let known = operands.iter().find_map(|operand| self.why_not_known(operand.ty));
        let why = known.unwrap_or_else(|| self.invalid(category, self.span(), words));
        self.unknown(why, operands)
    }

    /// Why code that fails for this type may be valid all the same.
    pub fn why_not_known(&self, ty: Ty) -> Option<ReasonId> {
        let gaps = self.gaps(ty);
        gaps.unknown.or(gaps.has_placeholder.then_some(self.dependent))
    }

    pub fn not_supported(&mut self, what: &str, operands: &[Val]) -> Val {
        let why = self.unsupported("unsupported construct", self.span(), format!("{what} is not supported"));
        self.unknown_call(why, operands)
    }

    /// The same for code that may write its operands.
    pub fn unknown_call(&mut self, why: ReasonId, operands: &[Val]) -> Val {
        let mut values = Operands::new();
        for operand in operands {
            self.run_callback(why, operand);
            self.hand_over(operand, true, &mut values);
        }
        let ty = self.opaque(why);
        self.unknown_of(ty, why, values)
    }
}
