//! Finds why a value is not a constant.

use std::collections::VecDeque;

use ir::{Op, Register, Space, Unknown, UnknownKind, Unroll, Value, VariableId};
use opt::thresholds::{UnrollLimits, is_near};
use opt::{Rolled, index};
use rustc_hash::FxHashSet;
use source::Span;

use super::survey::{ObstacleKind, Survey};
use super::{Cause, CauseKind, Cure};

/// The values that one search may visit.
const MAX_VISITS: usize = 4000;

#[derive(Clone)]
pub(super) struct Explanation {
    pub causes: Vec<Cause>,
    pub cure: Cure,
    pub is_close: bool,
}

impl Explanation {
    pub fn of(kind: CauseKind, span: Span, cure: Cure) -> Explanation {
        Explanation { causes: vec![Cause { kind, span }], cure, is_close: false }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.causes.last(), Some(Cause { kind: CauseKind::Unknown(_) | CauseKind::OverBudget, .. }))
    }
}

/// All that a value depends on, other than through the bounds of loops.
#[derive(Default)]
struct Slice {
    /// The nearest run-time source, and the condition through which it acts, if any.
    source: Option<(Option<Span>, Cause)>,
    unknown: Option<Cause>,
    loops: Vec<Value>,
}

struct Search<'s, 'a> {
    survey: &'s Survey<'a>,
    seen: FxHashSet<Value>,
    seen_locals: FxHashSet<VariableId>,
    queue: VecDeque<(Value, Option<Span>)>,
    slice: Slice,
}

pub(super) fn explain(survey: &Survey, value: Value) -> Explanation {
    let mut search = Search {
        survey,
        seen: FxHashSet::default(),
        seen_locals: FxHashSet::default(),
        queue: VecDeque::new(),
        slice: Slice::default(),
    };
    let direct = search.run([value]);
    search.seen.clear();
    let (mut loops, mut unknown) = (direct.loops, direct.unknown);
    let mut bounded = None;
    let mut next = 0;
    while let Some(&head) = loops.get(next) {
        next += 1;
        if matches!(survey.rolled(head), Rolled::RunTimeBound | Rolled::Equality) {
            let bound = search.run(exit_conditions(survey, head));
            let outer: Vec<_> = bound.loops.into_iter().filter(|outer| !loops.contains(outer)).collect();
            loops.extend(outer);
            unknown = unknown.or(bound.unknown);
            bounded = bounded.or(bound.source.map(|(_, source)| (head, source)));
        }
    }
    let over_budget = loops.iter().find(|&&head| survey.rolled(head) == Rolled::OverBudget);
    let unknown = unknown
        .or(over_budget.map(|&head| Cause { kind: CauseKind::OverBudget, span: survey.function[head].span }));
    // In `for (i = 0; i < n; ++i) a[n - 1 - i]`, a constant bound cures the subscript too.
    let is_bound = |source: &Cause| {
        matches!(source.kind, CauseKind::Argument(_))
            && bounded.as_ref().is_some_and(|(_, bound)| bound == source)
    };
    let source = direct.source.filter(|(_, source)| !is_bound(source));
    let (causes, cure) = match (unknown, source, bounded) {
        (Some(unknown), ..) => (vec![unknown], Cure::Restructure),
        (_, Some((Some(span), source)), _) => {
            (vec![Cause { kind: CauseKind::Branch, span }, source], Cure::Restructure)
        }
        (_, Some((None, source)), _) => (vec![source], Cure::Restructure),
        (_, _, Some((head, source))) if survey.rolled(head) == Rolled::RunTimeBound => {
            let span = survey.function[head].span;
            (vec![Cause { kind: CauseKind::RunTimeLoop, span }, source], Cure::ConstantBound(span))
        }
        _ => return by_loops(survey, &loops, value),
    };
    Explanation { causes, cure, is_close: false }
}

/// The value would be a constant if these loops unrolled.
fn by_loops(survey: &Survey, loops: &[Value], value: Value) -> Explanation {
    let largest = UnrollLimits::of(survey.subject.target.arch).with_pragma;
    let (mut causes, mut heads, mut is_close, mut can_unroll) = (Vec::new(), Vec::new(), false, true);
    for &head in loops {
        let (Op::Loop { unroll, .. }, span) = (&survey.function[head].op, survey.function[head].span) else {
            continue;
        };
        let kind = match (survey.rolled(head), *unroll) {
            (Rolled::TooLarge { trips, size, limit }, unroll) => {
                is_close |= is_near(size, limit);
                can_unroll &= size <= largest;
                CauseKind::LargeLoop { trips, unroll }
            }
            (Rolled::Pragma { .. }, Unroll::By(factor)) => CauseKind::PartlyUnrolledLoop { factor },
            (Rolled::Equality, unroll) => {
                can_unroll &= unroll == Unroll::Auto;
                // With the pragma, a long loop is sometimes unrolled first.
                is_close |= unroll != Unroll::Auto;
                CauseKind::EqualityLoop { has_pragma: unroll != Unroll::Auto }
            }
            _ => continue,
        };
        causes.push(Cause { kind, span });
        heads.push(span);
    }
    if causes.is_empty() {
        let span = survey.function[loops.first().copied().unwrap_or(value)].span;
        let cause =
            unknown("subscript", "it is not clear whether nvcc can work out the subscript".into(), span);
        return Explanation::of(cause.kind, span, Cure::Restructure);
    }
    Explanation { causes, cure: if can_unroll { Cure::Unroll(heads) } else { Cure::Restructure }, is_close }
}

pub(super) fn unknown(category: &'static str, reason: String, span: Span) -> Cause {
    Cause {
        kind: CauseKind::Unknown(Unknown { kind: UnknownKind::Opaque, category, reason, cause: None }),
        span,
    }
}

/// The condition of the branch nearest to each exit of a loop.
fn exit_conditions(survey: &Survey, head: Value) -> Vec<Value> {
    let exits = survey.exits.get(&head).into_iter().flatten();
    exits.filter_map(|&exit| guard(survey, exit)).map(|(condition, _)| condition).collect()
}

fn guard(survey: &Survey, value: Value) -> Option<(Value, Span)> {
    let mut within_loop =
        survey.ancestors(value).take_while(|&outer| !matches!(survey.function[outer].op, Op::Loop { .. }));
    within_loop.find_map(|outer| match survey.function[outer].op {
        Op::If { condition, .. } => Some((condition, survey.function[outer].span)),
        _ => None,
    })
}

/// The condition that picks which variable a pointer is in.
pub(super) fn chooser(survey: &Survey, pointer: Value) -> Option<Span> {
    let root = survey.function.root(pointer);
    match survey.function[root].op {
        Op::Select { .. } => Some(survey.function[root].span),
        Op::Get(register) if carrier(survey, root).is_none() => {
            survey.sets[index(register)].iter().find_map(|&set| Some(guard(survey, set)?.1))
        }
        _ => None,
    }
}

/// The loop that carries a register from one trip to the next.
pub(super) fn carrier(survey: &Survey, get: Value) -> Option<Value> {
    let Op::Get(register) = survey.function[get].op else { return None };
    let head =
        survey.parents[index(get)].filter(|&head| matches!(survey.function[head].op, Op::Loop { .. }))?;
    let sets = &survey.sets[index(register)];
    sets.iter().any(|&set| survey.ancestors(set).all(|outer| outer != head)).then_some(head)
}

impl Search<'_, '_> {
    fn run(&mut self, values: impl IntoIterator<Item = Value>) -> Slice {
        self.queue.extend(values.into_iter().map(|value| (value, None)));
        while let Some((value, via)) = self.queue.pop_front() {
            if self.seen.len() < MAX_VISITS && self.seen.insert(value) {
                self.visit(value, via);
            }
        }
        std::mem::take(&mut self.slice)
    }

    fn visit(&mut self, value: Value, via: Option<Span>) {
        let survey = self.survey;
        let inst = &survey.function[value];
        let (kind, span) = match inst.op {
            Op::Argument(n) => match self.parameter(n) {
                Some(cause) => (cause.kind, cause.span),
                None => (CauseKind::Computed, inst.span),
            },
            Op::Builtin(builtin) => (CauseKind::Builtin(builtin), Span::default()),
            Op::Get(register) => return self.register(value, register, via),
            Op::Select { condition, then, otherwise } => {
                let via_condition = via.or(Some(survey.function[condition].span));
                return self.queue.extend([(then, via), (otherwise, via), (condition, via_condition)]);
            }
            Op::Load { address, .. } => match self.load(value, address, via) {
                Some(cause) => (cause.kind, cause.span),
                None => return,
            },
            Op::Unknown(ref unknown, _) if unknown.kind != UnknownKind::Computation => {
                let span = unknown.cause.unwrap_or(inst.span).or(inst.span);
                self.slice
                    .unknown
                    .get_or_insert(Cause { kind: CauseKind::Unknown((**unknown).clone()), span });
                return;
            }
            Op::Call { .. } if survey.subject.compiled.notes.is_over_budget => {
                self.slice.unknown.get_or_insert(Cause { kind: CauseKind::OverBudget, span: inst.span });
                return;
            }
            ref op if op.is_pure() => {
                return op.for_each_operand(|operand| self.queue.push_back((operand, via)));
            }
            _ => (CauseKind::Computed, inst.span),
        };
        self.slice.source.get_or_insert((via, Cause { kind, span }));
    }

    fn parameter(&self, n: u32) -> Option<Cause> {
        let variable = self.survey.function.parameters.get(n as usize)?.variable?;
        Some(Cause {
            kind: CauseKind::Argument(variable),
            span: self.survey.program().variables[variable].span,
        })
    }

    fn register(&mut self, get: Value, register: Register, via: Option<Span>) {
        let survey = self.survey;
        let head = carrier(survey, get);
        if let Some(head) = head.filter(|head| !self.slice.loops.contains(head)) {
            self.slice.loops.push(head);
        }
        for &set in &survey.sets[index(register)] {
            survey.function[set].op.for_each_operand(|value| self.queue.push_back((value, via)));
            if let Some((condition, span)) = guard(survey, set).filter(|_| head.is_none()) {
                self.queue.push_back((condition, via.or(Some(span))));
            }
        }
    }

    /// None if the compiler would know what is read, given what we go on to look at.
    fn load(&mut self, load: Value, address: Value, via: Option<Span>) -> Option<Cause> {
        let survey = self.survey;
        let span = survey.function[load].span;
        let loaded = Cause { kind: CauseKind::Loaded(survey.origins.space(survey.program(), address)), span };
        let id = match *survey.origins.of(address) {
            [opt::Origin::Parameter(n)] => return self.parameter(n).or(Some(loaded)),
            [opt::Origin::Variable(id)] => id,
            _ => return Some(loaded),
        };
        let variable = &survey.program().variables[id];
        if variable.space == Space::Local {
            return self.local(id, address, via).then_some(loaded);
        }
        if !variable.is_const || variable.space == Space::Constant && variable.initial.is_none() {
            return Some(loaded);
        }
        if variable.initial.is_none() {
            let reason = format!("the value of `{}` is not known", variable.name);
            self.slice.unknown.get_or_insert(unknown("constant of unknown value", reason, variable.span));
        }
        self.queue.push_back((address, via));
        None
    }

    /// What is read from a local variable is lost for the same reasons that keep it in memory. Gives
    /// whether it would be a run-time value even without them.
    fn local(&mut self, id: VariableId, address: Value, via: Option<Span>) -> bool {
        let survey = self.survey;
        let Some(usage) = survey.locals.get(&id) else { return false };
        self.queue.push_back((address, via));
        if self.seen_locals.insert(id) {
            for obstacle in &usage.obstacles {
                match obstacle.kind {
                    ObstacleKind::Offset { address, .. } => self.queue.push_back((address, via)),
                    ObstacleKind::Opaque => self.queue.push_back((obstacle.inst, via)),
                    _ => {}
                }
            }
        }
        !usage.obstacles.is_empty() && (usage.varies || usage.is_copy_of_parameter)
    }
}
