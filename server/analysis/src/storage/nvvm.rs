//! The first stage: which local variables NVVM leaves in the frame.

use ir::{Binary, Function, FunctionId, Op, Space, Value, VariableId};
use opt::Rolled;
use opt::thresholds::{BY_VALUE_BYTES, LARGEST_IN_REGISTERS};
use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::{Obstacle, ObstacleKind, Survey, Usage};
use super::trace::{self, Explanation};
use super::{Cause, CauseKind, Cure};

/// The places in the source that are explained for one variable.
const MAX_EXPLAINED: usize = 24;

/// A variable that stays in the frame, or of which that is unknown.
pub(super) struct Resident {
    pub variable: VariableId,
    pub explanation: Explanation,
    /// The obstacles that NVVM does not get past.
    pub obstacles: Vec<Obstacle>,
    pub is_passed_out_of_line: bool,
    /// Something unknown that may hinder it too.
    pub doubt: Option<Cause>,
}

pub(super) fn residents(survey: &Survey) -> FxHashMap<VariableId, Resident> {
    let mut residents = FxHashMap::default();
    for (&variable, usage) in &survey.locals {
        residents.extend(resident(survey, variable, usage, &|_| false).map(|found| (variable, found)));
    }
    for note in &survey.subject.compiled.notes.out_of_line {
        let kind = CauseKind::PassedOutOfLine { callee: Some(note.callee), is_recursive: false };
        let explanation = Explanation::of(kind, note.call, Cure::Inline(note.callee));
        let blank = Resident {
            variable: note.variable,
            explanation: explanation.clone(),
            obstacles: Vec::new(),
            is_passed_out_of_line: false,
            doubt: None,
        };
        let found = residents.entry(note.variable).or_insert(blank);
        if !std::mem::replace(&mut found.is_passed_out_of_line, true) {
            found.explanation = explanation;
            found.explanation.cure = table_cure(survey, note.variable).unwrap_or(Cure::Inline(note.callee));
        }
    }
    // An address kept in a variable that stays in memory has escaped.
    let holders: FxHashSet<_> =
        residents.values().filter(|one| !one.explanation.is_unknown()).map(|one| one.variable).collect();
    for (&variable, usage) in &survey.locals {
        let is_held = usage.obstacles.iter().any(|one| matches!(one.kind, ObstacleKind::Stored(Some(_))));
        if is_held && !holders.contains(&variable) {
            let found = resident(survey, variable, usage, &|holder| holders.contains(&holder));
            residents.extend(found.map(|found| (variable, found)));
        }
    }
    residents
}

fn resident(
    survey: &Survey,
    variable: VariableId,
    usage: &Usage,
    is_in_memory: &dyn Fn(VariableId) -> bool,
) -> Option<Resident> {
    let size = survey.program().type_of(variable).size;
    let is_read_in_place =
        usage.is_copy_of_parameter && !usage.is_written && size.is_some_and(|size| size > BY_VALUE_BYTES);
    let obstacles: Vec<Obstacle> = (usage.obstacles.iter().copied())
        .filter(|obstacle| match obstacle.kind {
            ObstacleKind::Offset { address, size: bytes, count } => {
                let is_whole = survey.origins.of(address).len() == 1
                    && size == Some(u64::from(bytes) * u64::from(count));
                let is_blank = !usage.is_written && !usage.is_copy_of_parameter;
                !is_read_in_place && !is_blank && !is_whole && !folds_later(survey, obstacle.inst, address)
            }
            ObstacleKind::Stored(Some(holder)) => is_in_memory(holder),
            ObstacleKind::Call(Some(callee)) => {
                survey.subject.target.arch.has_newer_nvvm || !is_tail_recursive(survey.program(), callee)
            }
            _ => true,
        })
        .collect();

    let mut places = FxHashSet::default();
    let distinct = obstacles.iter().filter(|obstacle| places.insert(survey.function[obstacle.inst].span));
    let (unknown, known): (Vec<_>, Vec<_>) = distinct
        .take(MAX_EXPLAINED)
        .map(|obstacle| explain(survey, obstacle))
        .partition(Explanation::is_unknown);
    let doubt = unknown.first().and_then(|explanation| explanation.causes.last().cloned());
    let mut explanation = combine(known).or(unknown.into_iter().next())?;
    if size.is_none() && !explanation.is_unknown() {
        let reason = format!("the size of `{}` is not known", survey.program().type_of(variable).name);
        explanation.causes =
            vec![trace::unknown("type of unknown size", reason, survey.program().variables[variable].span)];
    }
    if size.is_some_and(|size| size > LARGEST_IN_REGISTERS) {
        explanation.cure = Cure::Restructure;
    }
    explanation.cure = table_cure(survey, variable).unwrap_or(explanation.cure);
    let explanation = in_library(survey, &explanation).unwrap_or(explanation);
    Some(Resident { variable, explanation, obstacles, is_passed_out_of_line: false, doubt })
}

/// The library's own reasons all stand at the place that calls it.
fn in_library(survey: &Survey, explanation: &Explanation) -> Option<Explanation> {
    let span = match explanation.causes[..] {
        [Cause { kind: CauseKind::AddressInAsm, span }] => span,
        [Cause { kind: CauseKind::Subscript, span }, Cause { kind: CauseKind::Computed, span: source }]
            if span == source =>
        {
            span
        }
        _ => return None,
    };
    let functions = &survey.program().functions;
    let around = survey.subject.compiled.notes.inlined.iter().map(|&id| &functions[id]);
    let mut insts = around.filter(|it| it.extent.contains(span)).flat_map(|it| it.insts.values());
    let callee = insts.find_map(|inst| match inst.op {
        Op::Call { callee, .. } if inst.span == span => Some(callee),
        _ => None,
    });
    let callee = callee.filter(|&callee| functions[callee].span.is_builtin())?;
    Some(Explanation::of(CauseKind::Library(callee), span, Cure::Restructure))
}

/// The explanation that is hardest to cure, or one that names every loop to unroll.
fn combine(explanations: Vec<Explanation>) -> Option<Explanation> {
    let rank = |explanation: &Explanation| match (&explanation.cure, &explanation.causes[0].kind) {
        (_, CauseKind::AddressInAsm) => 0,
        (Cure::Unroll(_), _) => 4 + u8::from(explanation.is_close),
        (Cure::ConstantBound(_), _) => 3,
        (Cure::SelectValues, _) => 2,
        _ => 1,
    };
    let mut chosen = explanations.iter().min_by_key(|explanation| rank(explanation))?.clone();
    if let Cure::Unroll(all) = &mut chosen.cure {
        for explanation in &explanations {
            if let Cure::Unroll(heads) = &explanation.cure {
                all.extend(heads);
            }
        }
        all.sort_unstable();
        all.dedup();
    }
    Some(chosen)
}

/// For data that is only read, the cure is not to copy it.
fn table_cure(survey: &Survey, id: VariableId) -> Option<Cure> {
    let (variable, usage) = (&survey.program().variables[id], survey.locals.get(&id));
    let is_parameter = survey.function.parameters.iter().any(|parameter| parameter.variable == Some(id));
    if is_parameter {
        let is_only_read = usage.map_or(variable.is_const, |usage| !usage.is_written);
        let is_aggregate = survey.program().type_of(id).scalar().is_none();
        let is_supported = survey.subject.kernel.is_some() && survey.subject.target.arch.has_grid_constant;
        return (is_only_read && is_aggregate && is_supported).then_some(Cure::GridConstant);
    }
    let is_table =
        variable.is_const && usage.is_some_and(|usage| !usage.varies && !usage.is_copy_of_parameter);
    is_table.then_some(Cure::MakeStatic)
}

fn explain(survey: &Survey, obstacle: &Obstacle) -> Explanation {
    let inst = &survey.function[obstacle.inst];
    let plain = |kind| Explanation::of(kind, inst.span, Cure::Restructure);
    let because = |kind, value| {
        let mut explanation = trace::explain(survey, value);
        explanation.causes.insert(0, Cause { kind, span: inst.span });
        explanation
    };
    if let Some(condition) = obstacle.guard {
        return trace::explain(survey, condition);
    }
    match obstacle.kind {
        ObstacleKind::Offset { address, .. } if survey.origins.of(address).len() > 1 => {
            let whole = because(CauseKind::ChosenPointer, address);
            if whole.is_unknown() || matches!(whole.cure, Cure::Unroll(_)) {
                return whole;
            }
            let mut causes = vec![whole.causes[0].clone()];
            causes
                .extend(trace::chooser(survey, address).map(|span| Cause { kind: CauseKind::Branch, span }));
            Explanation { causes, cure: Cure::SelectValues, ..whole }
        }
        ObstacleKind::Offset { address, .. } => {
            let mut explanation = because(CauseKind::Subscript, address);
            if explanation.cure == Cure::Restructure && is_choice_of_constants(survey.function, address, 4) {
                explanation.cure = Cure::SelectValues;
            }
            explanation
        }
        ObstacleKind::Length(bytes) => because(CauseKind::RunTimeLength, bytes),
        ObstacleKind::Integer => plain(CauseKind::AddressAsInteger),
        ObstacleKind::Asm => plain(CauseKind::AddressInAsm),
        ObstacleKind::Stored(_) => plain(CauseKind::AddressStored),
        ObstacleKind::Call(Some(_)) if survey.subject.compiled.notes.is_over_budget => {
            plain(CauseKind::OverBudget)
        }
        ObstacleKind::Call(callee) => {
            plain(CauseKind::PassedOutOfLine { callee, is_recursive: callee.is_some() })
        }
        ObstacleKind::Opaque => trace::explain(survey, obstacle.inst),
    }
}

/// Whether NVVM makes constant offsets of an access that the expander did not.
fn folds_later(survey: &Survey, access: Value, address: Value) -> bool {
    let function = survey.function;
    let is_load = matches!(function[access].op, Op::Load { .. });
    let is_all_local = survey.origins.space(survey.program(), address) == Some(Space::Local);
    let is_newer = survey.subject.target.arch.has_newer_nvvm;
    is_newer && is_all_local && is_choice_of_constants(function, address, 4)
        || is_load && is_merged_constants(survey, address)
        || is_periodic(survey, address)
}

/// `a[c ? 3 : 1]`, or `*(c ? &x : &y)`.
fn is_choice_of_constants(function: &Function, value: Value, depth: u32) -> bool {
    let inner = |operand| depth > 0 && is_choice_of_constants(function, operand, depth - 1);
    match function[value].op {
        Op::Const(_) | Op::Address(_) => true,
        Op::Convert(a) => inner(a),
        Op::Element { base: a, index: b, .. } | Op::Select { then: a, otherwise: b, .. } => {
            inner(a) && inner(b)
        }
        _ => false,
    }
}

/// A pointer that each branch sets to a variable of its own: the load moves into the branches.
fn is_merged_constants(survey: &Survey, address: Value) -> bool {
    let Op::Get(register) = survey.function[address].op else { return false };
    let is_constant = |&set: &Value| match survey.function[set].op {
        Op::Set(_, pointer) => {
            let is_local = survey.origins.space(survey.program(), pointer) == Some(Space::Local);
            !is_local || opt::constant_address(survey.function, pointer).is_some()
        }
        _ => false,
    };
    trace::carrier(survey, address).is_none() && survey.sets[opt::index(register)].iter().all(is_constant)
}

/// `a[i & 3]` in a loop of constant trips that is unrolled by a multiple of 4.
fn is_periodic(survey: &Survey, mut address: Value) -> bool {
    let function = survey.function;
    while let Op::Element { base, index, .. } = function[address].op {
        if function.constant(index).is_none() && !repeats_with_copies(survey, index) {
            return false;
        }
        address = base;
    }
    matches!(function[address].op, Op::Address(_))
}

fn repeats_with_copies(survey: &Survey, subscript: Value) -> bool {
    let function = survey.function;
    let (mut counter, period) = match function[subscript].op {
        Op::Binary(Binary::And, a, b) => (a, function.constant(b).map(|mask| mask.saturating_add(1))),
        Op::Binary(Binary::Remainder, a, b) => (a, function.constant(b)),
        _ => return false,
    };
    if let Op::Binary(Binary::Add, a, b) = function[counter].op
        && function.constant(b).is_some()
    {
        counter = a;
    }
    let Some((head, period)) = trace::carrier(survey, counter).zip(period) else { return false };
    matches!(survey.rolled(head), Rolled::TooLarge { .. } | Rolled::Pragma { .. })
        && period.is_power_of_two()
        && u64::from(opt::partial_factor(function, head)).is_multiple_of(period)
}

/// Whether a function calls itself only as the last thing it does, which NVVM turns into a loop.
pub(super) fn is_tail_recursive(program: &ir::Program, id: FunctionId) -> bool {
    let function = &program.functions[id];
    let is_own_call = |inst: &&ir::Inst| matches!(inst.op, Op::Call { callee, .. } if callee == id);
    let calls = function.insts.values().filter(is_own_call).count();
    calls > 0 && calls == tail_calls(function, id, &function.body, true)
}

fn tail_calls(function: &Function, id: FunctionId, block: &[Value], is_last: bool) -> usize {
    let count = |(at, &value): (usize, &Value)| {
        let is_tail = match block.get(at + 1).map(|&next| &function[next].op) {
            None => is_last,
            Some(Op::Return(result)) => result.is_none_or(|result| result == value),
            Some(_) => false,
        };
        match &function[value].op {
            Op::Call { callee, .. } => usize::from(*callee == id && is_tail),
            op @ Op::Loop { .. } => op.blocks().map(|inner| tail_calls(function, id, inner, false)).sum(),
            op => op.blocks().map(|inner| tail_calls(function, id, inner, is_tail)).sum(),
        }
    };
    block.iter().enumerate().map(count).sum()
}
