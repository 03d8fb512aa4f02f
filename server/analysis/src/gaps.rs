//! What a function reaches that is not understood.

use ir::{Function, Op, Space, UnknownKind};
use rustc_hash::FxHashSet;
use source::{Gap, Skipped};

use crate::Subject;
use crate::storage::callees::targets;

/// In the order in which they are reached, each reason once. Code that folding removes is no gap.
/// `skipped` are the gaps of the analyses, which come last: most often the others are their cause.
pub fn find(subject: &Subject, skipped: Vec<Gap>) -> Vec<Gap> {
    let program = subject.program;
    let home = program.functions[subject.function].span;
    let mut gaps = Vec::new();
    let mut callees = Vec::new();
    collect(subject, &subject.compiled.expanded, &mut gaps, &mut callees);

    let mut seen = FxHashSet::default();
    while let Some(callee) = callees.pop() {
        if seen.insert(callee) {
            collect(subject, &program.functions[callee], &mut gaps, &mut callees);
        }
    }
    if subject.compiled.notes.is_over_budget {
        gaps.push(Gap::in_code(home, Skipped::TooLarge));
    }
    gaps.extend(skipped);
    let mut reasons = FxHashSet::default();
    gaps.retain(|gap| reasons.insert(gap.reason.clone()));
    gaps.iter_mut().for_each(|gap| gap.span = gap.span.or(home));
    gaps
}

fn collect(subject: &Subject, function: &Function, gaps: &mut Vec<Gap>, callees: &mut Vec<ir::FunctionId>) {
    let program = subject.program;
    let mut places = FxHashSet::default();
    function.walk(&function.body, &mut |value, inst| match &inst.op {
        Op::Unknown(unknown, _) if unknown.kind != UnknownKind::Computation => {
            let span = unknown.cause.unwrap_or(inst.span).or(inst.span);
            let reason = Skipped::NotUnderstood { category: unknown.category, text: unknown.reason.clone() };
            gaps.push(Gap::in_code(span, reason));
        }
        Op::Address(id) => {
            let (variable, ty) = (&program.variables[*id], program.type_of(*id));
            if variable.space == Space::Shared && !variable.is_dynamic && ty.size.is_none() {
                gaps.push(Gap::in_code(variable.span, Skipped::SharedSize { type_name: ty.name.clone() }));
            }
        }
        Op::Call { callee, .. } | Op::FunctionAddress(callee) => callees.push(*callee),
        Op::CallIndirect { .. } if places.insert(inst.span) => {
            callees.extend(targets(program, function, value))
        }
        _ => {}
    });
}
