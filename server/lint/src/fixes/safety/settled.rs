//! Which instructions are the same in every build. The bounds on a subscript may rest only on those.

use std::cell::RefCell;
use std::rc::Rc;

use ir::{Function, FunctionId, Op, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;
use syntax::written::Role;

use super::{Judge, User, starts_one};
use crate::fixes::texts::span_in;

pub struct Settled<'a, 'j> {
    judge: &'j Judge<'a>,
    user: &'a User<'a>,
    /// The declaration of the array. What is under the same `#if` as that comes and goes with it.
    anchor: Span,
    open_parts: RefCell<FxHashMap<FunctionId, Rc<[Span]>>>,
    variables: RefCell<FxHashMap<VariableId, bool>>,
}

impl<'a, 'j> Settled<'a, 'j> {
    pub fn new(judge: &'j Judge<'a>, user: &'a User<'a>, anchor: Span) -> Self {
        Settled { judge, user, anchor, open_parts: RefCell::default(), variables: RefCell::default() }
    }

    pub fn holds(&self, id: FunctionId, value: Value) -> bool {
        let (program, builds) = (self.user.program(), &self.judge.builds);
        let function = &program.functions[id];
        let span = self.user.now(function[value].span);
        if span.is_builtin() {
            return true;
        }
        if self.open_parts(id).iter().any(|part| part.contains(span)) {
            return false;
        }
        match function[value].op {
            Op::Const(_) => {
                // The 1 of `i++` has the span of all of that.
                let variables = || function.variables.iter().map(|&id| &program.variables[id]);
                let is_variable = |name| variables().any(|it| !it.is_const && name == it.name.as_str());
                builds.open_name(span, |name: syntax::Name| !is_variable(name)).is_none()
            }
            Op::Load { address, .. } => match function[address].op {
                Op::Address(variable) => self.sees_every_write(function, variable),
                _ => true,
            },
            Op::Call { callee, .. } => {
                let extent = self.user.now(program.functions[callee].extent);
                !builds.varies(extent, span) && !self.open_parts(callee).contains(&extent)
            }
            _ => true,
        }
    }

    /// The parts of a function that another build may replace: branches of an `#if`, and uses of open macros.
    fn open_parts(&self, id: FunctionId) -> Rc<[Span]> {
        let (texts, builds) = (self.judge.evidence.texts, &self.judge.builds);
        let extent = self.user.now(self.user.program().functions[id].extent);
        let find = || {
            let Some(written) = texts.file(extent.file) else { return Rc::default() };
            let branches = written.branches.iter().map(|branch| span_in(extent.file, branch.clone()));
            let mut parts: Vec<Span> =
                branches.filter(|branch| extent.contains(*branch) && !branch.contains(self.anchor)).collect();
            for word in written.words(extent.range()) {
                let with_arguments = || span_in(extent.file, written.with_arguments(word.span.range().start));
                if texts.is_macro(word.name) && builds.open_name(word.span, |_| true).is_some() {
                    parts.push(with_arguments());
                }
                // What `if constexpr` drops leaves no trace.
                if word.name == "constexpr" && builds.open_name(with_arguments(), |_| true).is_some() {
                    parts.push(extent);
                }
            }
            parts.into()
        };
        self.open_parts.borrow_mut().entry(id).or_insert_with(find).clone()
    }

    fn sees_every_write(&self, function: &Function, id: VariableId) -> bool {
        let (program, texts) = (self.user.program(), self.judge.evidence.texts);
        let variable = &program.variables[id];
        let find = || {
            let is_namesake = |id: VariableId| program.variables[id].name == variable.name;
            let uses =
                function.insts.values().filter(|it| matches!(it.op, Op::Address(id) if is_namesake(id)));
            let declared = function.variables.iter().filter(|&&id| is_namesake(id));
            let seen = uses.map(|inst| inst.span).chain(declared.map(|&id| program.variables[id].span));
            let seen: FxHashSet<Span> = seen.chain([function.span]).map(|span| self.user.now(span)).collect();
            let is_read = |span: Span| {
                texts.file(span.file).is_some_and(|written| written.role(span.range().start) != Role::Other)
            };
            texts.local_mentions(&variable.name, self.user.now(function.extent)).iter().all(|mention| {
                let is_seen = starts_one(mention.span, &seen);
                match mention.is_hidden {
                    true => is_seen && self.judge.builds.open_name(mention.span, |_| true).is_none(),
                    false => is_seen || is_read(mention.span),
                }
            })
        };
        variable.is_const
            || variable.name.is_empty()
            || *self.variables.borrow_mut().entry(id).or_insert_with(find)
    }
}
