//! Calls that the expander leaves as calls: those through a pointer or a virtual table, and recursion.
//!
//! The compiler keeps an indirect call, so storage must see one. Costs and hazards must see what the
//! callee does, so they get a second form of the kernel, in which the call is a chain of branches:
//! `if (p == f) f(x); else g(x);`.

use ir::{
    Compare, Constant, Function, FunctionId, Inst, Op, Program, Scalar, Space, Sync, Value, VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Gap, Skipped, Span};

use crate::Subject;
use crate::storage::callees::targets;

/// The callees of all the indirect calls of one kernel.
const MOST_TARGETS: usize = 64;
/// How many indirect calls within each other are followed.
const MOST_LEVELS: usize = 3;

/// A kernel whose indirect calls are branches.
pub struct Resolved {
    program: Program,
    compiled: opt::Compiled,
    /// The code of the functions that only their signature ties to a call, each with that call.
    guessed: Vec<(Span, Span)>,
}

impl Resolved {
    /// None if it has no indirect call whose callees are known.
    pub fn new(subject: &Subject) -> Option<Resolved> {
        let (mut resolved, mut all) = (None::<Resolved>, 0);
        let mut callees: FxHashMap<Span, Vec<FunctionId>> = FxHashMap::default();
        let mut guessed = Vec::new();
        for _ in 0..MOST_LEVELS {
            let function = &resolved.as_ref().map_or(subject.compiled, |it| &it.compiled).expanded;
            let before = all;
            function.walk(&function.body, &mut |call, inst| {
                let Op::CallIndirect { callee, .. } = inst.op else { return };
                let mut found = targets(subject.program, function, call);
                let held = held_by(subject.program, function, callee, 4);
                found.retain(|id| held.as_ref().is_none_or(|held| held.contains(id)));
                let (is_guess, known) =
                    (held.is_none() && found.len() > 1, callees.entry(inst.span).or_default());
                found.retain(|id| !known.contains(id));
                if all + found.len() <= MOST_TARGETS {
                    let code =
                        found.iter().filter(|_| is_guess).flat_map(|&id| subject.program.reachable(id));
                    guessed.extend(code.map(|id| (subject.program.functions[id].extent, inst.span)));
                    all += found.len();
                    known.extend(found);
                }
            });
            if all == before {
                break;
            }
            let mut program = subject.program.clone();
            program.functions.values_mut().for_each(|function| branch_on_pointers(function, &callees));
            let compiled = opt::compile(&program, subject.function, subject.target);
            resolved = Some(Resolved { program, compiled, guessed: guessed.clone() });
        }
        resolved
    }

    pub fn subject<'a>(&'a self, written: &Subject<'a>) -> Subject<'a> {
        Subject { program: &self.program, compiled: &self.compiled, ..*written }
    }

    /// The call that leads to some code, if it may as well lead elsewhere every time.
    pub fn guess_behind(&self, code: Span) -> Option<Span> {
        self.guessed.iter().find(|(extent, _)| extent.contains(code)).map(|&(_, call)| call)
    }
}

/// The functions that a pointer can hold, where the way that it is made tells.
fn held_by(program: &Program, function: &Function, pointer: Value, depth: u32) -> Option<Vec<FunctionId>> {
    let entries = |table: VariableId, offset: Option<u64>| {
        let data = program.variables[table].initial.iter().flatten();
        data.filter(move |datum| offset.is_none_or(|offset| offset == datum.offset))
            .filter_map(|datum| if let Constant::Function(id) = datum.value { Some(id) } else { None })
    };
    let all = |pointers: &[Value]| {
        let each = pointers.iter().map(|&it| held_by(program, function, it, depth.checked_sub(1)?));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    };
    let held: Vec<_> = match function[pointer].op {
        Op::FunctionAddress(id) => vec![id],
        Op::Select { then, otherwise, .. } => all(&[then, otherwise])?,
        Op::Get(register) => {
            let mut stored = Vec::new();
            function.walk(&function.body, &mut |_, inst| match inst.op {
                Op::Set(target, value) if target == register => stored.push(value),
                _ => {}
            });
            all(&stored)?
        }
        Op::Load { address, .. } => match (&function[function.root(address)].op, &function[address].op) {
            (&Op::Address(table), _) => entries(table, None).collect(),
            // A virtual call reads one slot of a table, and only such tables have no name.
            (Op::Load { .. } | Op::Select { .. } | Op::Get(_), entry) => {
                let offset = match *entry {
                    Op::Element { index, stride, .. } => {
                        function.constant(index)?.wrapping_mul(stride as u64)
                    }
                    _ => 0,
                };
                let tables = program.variables.iter().filter(|(_, it)| it.name.is_empty());
                tables.flat_map(|(table, _)| entries(table, Some(offset))).collect()
            }
            _ => return None,
        },
        _ => return None,
    };
    (!held.is_empty()).then_some(held)
}

fn branch_on_pointers(function: &mut Function, callees: &FxHashMap<Span, Vec<FunctionId>>) {
    let calls = function.insts.iter().filter(|(_, inst)| matches!(inst.op, Op::CallIndirect { .. }));
    let calls: Vec<(Value, Inst)> = calls.map(|(value, inst)| (value, inst.clone())).collect();
    let mut chains = FxHashMap::default();
    for (call, Inst { op, ty, span }) in calls {
        let Op::CallIndirect { callee: pointer, arguments } = op else { continue };
        let Some(callees) = callees.get(&span).filter(|all| !all.is_empty()) else { continue };
        let result = (ty != Scalar::Void).then(|| function.registers.alloc(ty));
        let mut add = |op, ty| function.insts.alloc(Inst { op, ty, span });
        let mut chain = Vec::new();
        for &callee in callees.iter().rev() {
            let mut then = vec![add(Op::Call { callee, arguments: arguments.clone() }, ty)];
            then.extend(result.map(|result| add(Op::Set(result, then[0]), Scalar::Void)));
            if chain.is_empty() {
                chain = then;
                continue;
            }
            let address = add(Op::FunctionAddress(callee), Scalar::Ptr);
            let condition = add(Op::Compare(Compare::Equal, pointer, address), Scalar::Bool);
            chain = vec![address, condition, add(Op::If { condition, then, otherwise: chain }, Scalar::Void)];
        }
        function[call].op = result.map_or(Op::Undefined, Op::Get);
        chains.insert(call, [chain, vec![call]].concat());
    }
    if chains.is_empty() {
        return;
    }
    let inner = function.insts.values_mut().flat_map(|inst| inst.op.blocks_mut());
    for block in inner.chain([&mut function.body]) {
        *block =
            block.iter().flat_map(|value| chains.remove(value).unwrap_or_else(|| vec![*value])).collect();
    }
}

/// The calls that are left, parted into those that can neither touch shared memory nor wait for
/// another thread, and a gap for each of the others.
pub fn left(subject: &Subject) -> (FxHashSet<Value>, Vec<Gap>) {
    let (program, function) = (subject.program, &subject.compiled.expanded);
    let (mut quiet, mut gaps) = (FxHashSet::default(), Vec::new());
    let mut is_loud = FxHashMap::default();
    let is_shared = |value: Value| {
        subject.compiled.expanded_origins.of(value).iter().any(|it| it.space(program) == Some(Space::Shared))
    };
    let mut stores_shared_pointer = false;
    function.walk(&function.body, &mut |value, inst| match inst.op {
        Op::Store { ref values, .. } => stores_shared_pointer |= values.iter().any(|&it| is_shared(it)),
        Op::CallIndirect { .. } => gaps.push(Gap::in_code(inst.span, Skipped::IndirectCall)),
        Op::Call { callee, ref arguments } => {
            let is_loud = *is_loud.entry(callee).or_insert_with(|| can_matter(program, callee));
            if !is_loud && !stores_shared_pointer && !arguments.iter().any(|&it| is_shared(it)) {
                quiet.insert(value);
            } else if !subject.compiled.notes.is_over_budget {
                let callee = program.functions[callee].name.clone();
                gaps.push(Gap::in_code(inst.span, Skipped::Recursion { callee }));
            }
        }
        _ => {}
    });
    (quiet, gaps)
}

fn can_matter(program: &Program, callee: FunctionId) -> bool {
    let mut insts = program.reachable(callee).into_iter().flat_map(|id| program.functions[id].insts.values());
    insts.any(|inst| match inst.op {
        Op::Address(variable) => program.variables[variable].space == Space::Shared,
        Op::Call { .. } => false,
        ref op => !matches!(op.sync(), Sync::Nobody | Sync::Exchange),
    })
}
