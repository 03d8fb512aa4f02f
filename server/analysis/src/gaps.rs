//! What a function reaches that is not understood.

use ir::{Function, Op, Space, UnknownKind};
use rustc_hash::FxHashSet;
use source::Span;

use crate::Subject;
use crate::storage::callees::targets;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub span: Span,
    /// The sort of thing, for statistics.
    pub category: &'static str,
    /// Completes "unknown, because ...".
    pub reason: String,
}

/// In the order in which they are reached, each reason once. Code that folding removes is no gap.
pub fn find(subject: &Subject) -> Vec<Gap> {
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
        let reason = "it is too large to inline and unroll within the work limit".to_owned();
        gaps.push(Gap { span: home, category: "work limit", reason });
    }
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
            gaps.push(Gap { span, category: unknown.category, reason: unknown.reason.clone() });
        }
        Op::Address(id) => {
            let (variable, ty) = (&program.variables[*id], program.type_of(*id));
            if variable.space == Space::Shared && !variable.is_dynamic && ty.size.is_none() {
                let reason = format!("the size of `{}` is not known", ty.name);
                gaps.push(Gap { span: variable.span, category: "shared variable of unknown size", reason });
            }
        }
        Op::Call { callee, .. } | Op::FunctionAddress(callee) => callees.push(*callee),
        Op::CallIndirect { .. } if places.insert(inst.span) => {
            callees.extend(targets(program, function, value))
        }
        _ => {}
    });
}
