//! Pointers that outlive their variable. Inlining hides where a lifetime ends, so each function is
//! read as it is written.

use ir::{
    Function, FunctionKind, Inst, Op, Program, Register, Scalar, Space, TypeKind, UnknownKind, Value,
    VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dangling {
    pub way: Way,
    pub span: Span,
    pub variable: VariableId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Returned,
    /// Left in memory that outlives the function.
    Stored,
    /// Used after the variable's block has ended.
    Used,
}

pub fn find(program: &Program) -> Vec<Dangling> {
    let mut found = Vec::new();
    for function in program.functions.values() {
        if function.kind != FunctionKind::Host
            && !function.span.is_builtin()
            && hands_on_an_address(program, function)
        {
            Tracer::new(program, function).find(&mut found);
        }
    }
    found
}

/// A quick test that most functions fail.
fn hands_on_an_address(program: &Program, function: &Function) -> bool {
    let is_of_local = |value: Value| match function[function.root(value)].op {
        Op::Address(id) => program.variables[id].space == Space::Local,
        _ => false,
    };
    function.insts.values().any(|inst| match inst.op {
        Op::Store { ref values, .. } => values.iter().any(|&value| is_of_local(value)),
        Op::Return(Some(value)) | Op::Set(_, value) => is_of_local(value),
        _ => false,
    })
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Variable(VariableId),
    Register(Register),
}

/// Follows a pointer only where all its sources are in sight, since a finding must be certain.
struct Tracer<'a> {
    program: &'a Program,
    function: &'a Function,
    order: Vec<&'a Inst>,
    /// All that is ever put in each holder.
    assigned: FxHashMap<Holder, Vec<Value>>,
    /// The variables that may be written through an address.
    exposed: FxHashSet<VariableId>,
}

impl<'a> Tracer<'a> {
    fn new(program: &'a Program, function: &'a Function) -> Tracer<'a> {
        let mut tracer = Tracer {
            program,
            function,
            order: Vec::new(),
            assigned: FxHashMap::default(),
            exposed: FxHashSet::default(),
        };
        function.walk(&function.body, &mut |value, _| tracer.survey(&function[value]));
        tracer
    }

    fn survey(&mut self, inst: &'a Inst) {
        self.order.push(inst);
        let function = self.function;
        let variable = |value: Value| if let Op::Address(id) = function[value].op { Some(id) } else { None };
        match inst.op {
            Op::Load { .. } => {}
            Op::Store { address, ref values, .. } => {
                self.exposed.extend(values.iter().filter_map(|&value| variable(value)));
                if let Some(id) = variable(address) {
                    self.assigned.entry(Holder::Variable(id)).or_default().extend(values);
                }
            }
            ref op => op.for_each_operand(|operand| self.exposed.extend(variable(operand))),
        }
        if let Op::Set(register, value) = inst.op {
            self.assigned.entry(Holder::Register(register)).or_default().push(value);
        }
    }

    fn find(&self, found: &mut Vec<Dangling>) {
        for (at, inst) in self.order.iter().enumerate() {
            let mut report = |way, variable: Option<VariableId>| {
                let variable = variable.filter(|&variable| self.is_surely_an_object(variable));
                found.extend(variable.map(|variable| Dangling { way, span: inst.span, variable }));
            };
            match inst.op {
                Op::Return(Some(value)) => report(Way::Returned, self.local(value, |_| true)),
                Op::Store { address, ref values, .. } => {
                    let stored = values.iter().find_map(|&value| self.local(value, |_| true));
                    report(
                        Way::Stored,
                        stored.filter(|_| self.outlives(address) && !self.may_be_used_after(at)),
                    );
                }
                _ => {}
            }
            if let Op::Load { address, .. } | Op::Store { address, .. } = inst.op {
                let is_over = |scope: Span| scope.file == inst.span.file && scope.end <= inst.span.start;
                report(Way::Used, self.local(address, |variable| is_over(variable.scope)));
            }
        }
    }

    /// A variable of a type that is not understood may be a reference. Where a function has such code,
    /// a temporary may only be there because a reference was taken for a value.
    fn is_surely_an_object(&self, id: VariableId) -> bool {
        let is_unknown =
            |inst: &&Inst| matches!(&inst.op, Op::Unknown(it, _) if it.kind != UnknownKind::Computation);
        self.program.type_of(id).kind != TypeKind::Opaque
            && (!self.program.variables[id].name.is_empty() || !self.order.iter().any(is_unknown))
    }

    /// One of a pointer's targets, if all are local variables that pass a test.
    fn local(&self, pointer: Value, test: impl Fn(&ir::Variable) -> bool) -> Option<VariableId> {
        let variables = self.roots(pointer)?.into_iter().map(|root| match self.function[root].op {
            Op::Address(id)
                if self.program.variables[id].space == Space::Local && test(&self.program.variables[id]) =>
            {
                Some(id)
            }
            _ => None,
        });
        variables.collect::<Option<Vec<_>>>()?.first().copied()
    }

    fn outlives(&self, address: Value) -> bool {
        let is_outside = |&root: &Value| match self.function[root].op {
            Op::Address(id) => self.program.variables[id].space == Space::Global,
            _ => true,
        };
        self.roots(address).is_some_and(|roots| !roots.is_empty() && roots.iter().all(is_outside))
    }

    /// A pointer that is lent while its variable lives, or taken back in time, is no mistake.
    fn may_be_used_after(&self, at: usize) -> bool {
        let is_elsewhere = |address: Value| !matches!(self.function[address].op, Op::Address(id) if self.program.variables[id].space == Space::Local);
        self.order[at + 1..].iter().any(|inst| match inst.op {
            Op::Call { callee, .. } => !self.program.functions[callee].span.is_builtin(),
            Op::CallIndirect { .. } | Op::Unknown(..) => true,
            Op::Load { address, .. } => inst.ty == Scalar::Ptr && is_elsewhere(address),
            Op::Store { address, ref values, .. } => {
                let is_other_pointer = |&value: &Value| {
                    self.function[value].ty == Scalar::Ptr && self.local(value, |_| true).is_none()
                };
                is_elsewhere(address) && values.iter().any(is_other_pointer)
            }
            _ => false,
        })
    }

    /// The addresses of variables and the arguments that a pointer may come from. None if it may
    /// come from anything else but null.
    fn roots(&self, pointer: Value) -> Option<Vec<Value>> {
        let (mut roots, mut pending, mut seen) = (Vec::new(), vec![pointer], FxHashSet::default());
        while let Some(value) = pending.pop() {
            let inst = &self.function[value];
            match inst.op {
                _ if inst.ty != Scalar::Ptr => return None,
                _ if !seen.insert(value) => {}
                Op::Const(0) => {}
                Op::Address(_) | Op::Argument(_) => roots.push(value),
                Op::Element { base, .. } => pending.push(base),
                Op::Select { then, otherwise, .. } => pending.extend([then, otherwise]),
                Op::Get(register) => pending.extend(self.assigned.get(&Holder::Register(register))?),
                Op::Load { address, .. } => match self.function[address].op {
                    Op::Address(id)
                        if self.program.variables[id].space == Space::Local
                            && !self.exposed.contains(&id) =>
                    {
                        pending.extend(self.assigned.get(&Holder::Variable(id))?);
                    }
                    _ => return None,
                },
                _ => return None,
            }
        }
        Some(roots)
    }
}
