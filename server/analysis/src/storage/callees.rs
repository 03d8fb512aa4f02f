//! Functions that are called and not inlined. Each has a frame of its own, above its caller's.

use ir::{Function, FunctionId, Inline, Op, Program, Scalar, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use crate::Subject;

/// The `__noinline__` functions that a subject reaches. The expander inlines them like any other.
#[derive(Default)]
pub(super) struct NotInlined {
    /// Each with the one that first calls it, which stands before it. None is the subject.
    pub calls: Vec<(FunctionId, Option<FunctionId>)>,
    /// For each function, the `__noinline__` one that its code ends up in.
    homes: FxHashMap<FunctionId, FunctionId>,
}

impl NotInlined {
    pub fn new(subject: &Subject) -> NotInlined {
        let functions = &subject.program.functions;
        let is_called = |id: FunctionId| functions[id].inline == Inline::Never && id != subject.function;
        let mut found = NotInlined::default();
        if !subject.compiled.notes.inlined.iter().copied().any(is_called) {
            return found;
        }
        let mut seen = FxHashSet::from_iter([subject.function]);
        let (mut inlined, mut home, mut next) = (vec![subject.function], None, 0);
        loop {
            while let Some(id) = inlined.pop() {
                found.homes.extend(home.map(|home| (id, home)));
                for inst in functions[id].insts.values() {
                    match inst.op {
                        Op::Call { callee, .. } if !seen.insert(callee) => {}
                        Op::Call { callee, .. } if is_called(callee) => found.calls.push((callee, home)),
                        Op::Call { callee, .. } => inlined.push(callee),
                        _ => {}
                    }
                }
            }
            let Some(&(callee, _)) = found.calls.get(next) else { return found };
            (inlined, home, next) = (vec![callee], Some(callee), next + 1);
        }
    }

    pub fn home_of(&self, program: &Program, variable: VariableId) -> Option<FunctionId> {
        self.homes.get(&program.variables[variable].owner?).copied()
    }

    pub fn holds(&self, program: &Program, code: Span) -> bool {
        self.homes.keys().any(|&id| program.functions[id].extent.contains(code))
    }
}

/// What a call through a pointer or a virtual table may reach. As for ptxas, that is each function
/// with the call's signature whose address the file takes.
pub(crate) fn targets(program: &Program, caller: &Function, call: Value) -> Vec<FunctionId> {
    let Op::CallIndirect { arguments, .. } = &caller[call].op else { return Vec::new() };
    let class = |ty: Scalar| (ty.size(), ty.is_float());
    let fits = |&id: &FunctionId| {
        let callee = &program.functions[id];
        let parameters = callee.parameters.iter().map(|parameter| {
            let scalar = parameter.variable.and(program.types[parameter.ty].scalar());
            class(scalar.unwrap_or(Scalar::Ptr))
        });
        class(callee.result.unwrap_or(Scalar::Void)) == class(caller[call].ty)
            && parameters.eq(arguments.iter().map(|&argument| class(caller[argument].ty)))
    };
    program.address_taken().into_iter().filter(fits).collect()
}
