//! What a kernel's code says, before it runs, of how its threads signal to each other through memory.

use ir::{Function, FunctionId, Manner, Op, Program, Sync, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

#[derive(Default)]
pub struct Signals {
    /// Without a fence or a release, no flag orders anything, and none needs to be followed.
    pub has_fences: bool,
    /// The volatile loads that read a flag and not data: those that decide when a loop ends, or in a
    /// kernel with fences any branch.
    pub polls: FxHashSet<Span>,
}

impl Signals {
    /// `expanded` is the kernel with its calls inlined.
    pub fn of(program: &Program, kernel: FunctionId, expanded: &Function) -> Signals {
        let is_fence = |op: &Op| op.sync() == Sync::Fence;
        let has_fence =
            |&id: &FunctionId| program.functions[id].insts.values().any(|inst| is_fence(&inst.op));
        let has_fences = program.reachable(kernel).iter().any(has_fence);
        Signals { has_fences, polls: polls(expanded, has_fences) }
    }
}

fn polls(function: &Function, takes_any_branch: bool) -> FxHashSet<Span> {
    let (mut open, mut sources) = (Vec::new(), FxHashMap::<_, Vec<Value>>::default());
    let leaves_loop = |&value: &Value| match function[value].op {
        Op::Break(target) => matches!(function[target].op, Op::Loop { .. }),
        _ => false,
    };
    function.walk(&function.body, &mut |_, inst| match inst.op {
        Op::If { condition, .. } if takes_any_branch || inst.op.blocks().flatten().any(leaves_loop) => {
            open.push(condition)
        }
        Op::Set(register, value) => sources.entry(register).or_default().push(value),
        _ => {}
    });
    let (mut met, mut polls) = (FxHashSet::default(), FxHashSet::default());
    while let Some(value) = open.pop() {
        match function[value].op {
            _ if !met.insert(value) => {}
            Op::Load { access, .. } => {
                polls.extend((access.manner == Manner::Volatile).then_some(function[value].span))
            }
            Op::Get(register) => open.extend(sources.remove(&register).into_iter().flatten()),
            ref op => op.for_each_operand(|operand| open.push(operand)),
        }
    }
    polls
}
