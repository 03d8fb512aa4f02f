//! Where each variable lives, what each access costs, and why.
//!
//! An [`Explanation`] is the facts of one instance as rows, each with its figures and a sentence from `lint`.
//! It covers what is fine as well as what is wrong, and marks the rows that a short listing may leave out.
//! With a place to focus on, it has only the rows at that place.

use analysis::access::{Access, Estimate, Outcome, Work, request_cost};
use analysis::budget::Budget;
use analysis::storage::{Certainty, Place, Placement, Reason};
use gpu::Arch;
use ir::{Op, Space, VariableId};
use lint::{Context, Diagnostic, words};
use source::{Gap, Span};

use crate::{Analysed, Instance};

/// Up to this many times the ideal is what a start that is not aligned costs.
const WASTEFUL: f64 = 1.25;

/// One kernel instance, or one device function that no kernel calls. Spans are in today's text.
pub struct Explanation {
    pub name: String,
    pub template_args: String,
    /// The name with its template arguments, abridged.
    pub title: String,
    pub span: Span,
    pub arch: &'static Arch,
    /// None if it is not a kernel.
    pub budget: Option<Budget>,
    /// The block shape and the budgets, as headings and phrases.
    pub summary: Vec<(&'static str, String)>,
    /// What `check` says of it, one for each cause and the gravest first. None with a focus.
    pub findings: Vec<Diagnostic>,
    /// All that one block of its first launch does.
    pub work: Option<Work>,
    pub variables: Vec<VariableRow>,
    pub accesses: Vec<AccessRow>,
    /// Each cast of an address to an integer, with what the number means.
    pub addresses: Vec<(Span, String)>,
    /// Each 32-bit offset that open sizes decide, with the size from which it wraps.
    pub offsets: Vec<(Span, String)>,
    pub gaps: Vec<Gap>,
}

pub struct VariableRow {
    /// For a temporary, the expression that makes it.
    pub name: String,
    pub span: Span,
    pub type_name: String,
    pub bytes: Option<u64>,
    pub place: Place,
    pub certainty: Certainty,
    pub reason: String,
    /// For a pointer or a reference, the spaces that it may point into; None is one that is not known.
    pub points_into: Vec<Option<Space>>,
    /// The callee that declares it.
    pub callee: Option<String>,
    /// A scalar of which there is nothing more to say than its place, or a kernel's pointer parameter.
    pub is_plain: bool,
    /// It is where anyone would expect it, in registers or among the parameters, or is unused.
    pub is_routine: bool,
    pub is_scalar: bool,
}

pub struct AccessRow {
    pub span: Span,
    pub space: Space,
    pub operation: &'static str,
    pub width: u32,
    /// The least and greatest conflict degree; outside shared memory, cost over ideal.
    pub ways: Option<[u32; 2]>,
    pub description: String,
    /// Its part of the kernel's memory work. None with a focus, and where it has no instruction of its own.
    pub share: Option<Estimate>,
    pub is_wasteful: bool,
    pub is_unknown: bool,
}

impl Analysed {
    /// With a `focus`, only what is declared, used or accessed there; a function whose name is in
    /// focus is explained whole.
    pub fn explain(&self, focus: Option<Span>) -> Vec<Explanation> {
        let checked = std::cell::LazyCell::new(|| self.check().diagnostics);
        let explained = self.instances().filter_map(|instance| {
            let focus = focus.filter(|&focus| !touches(focus, instance.now(instance.function().span)));
            let mut explanation =
                self.with_context(instance, |cx| explain(cx, instance, focus, self.gaps_of(instance)));
            if focus.is_none() && !checked.is_empty() {
                explanation.findings = self.shown_findings(instance, &checked);
            }
            let is_empty = explanation.variables.is_empty()
                && explanation.accesses.is_empty()
                && explanation.addresses.is_empty()
                && explanation.offsets.is_empty();
            (focus.is_none() || !is_empty).then_some(explanation)
        });
        explained.collect()
    }

    /// Those of an instance that are among `checked`, in its own words and at its own weight.
    fn shown_findings(&self, instance: &Instance, checked: &[Diagnostic]) -> Vec<Diagnostic> {
        let mut own = self.findings_of(instance);
        own.retain(|found| {
            checked.binary_search_by_key(&(found.span, found.rule), |it| (it.span, it.rule)).is_ok()
        });
        own.iter_mut().for_each(|found| found.level = self.settings.level(found.rule, found.level));
        let mut grouped = lint::by_cause(own);
        grouped.sort_by(Diagnostic::by_urgency);
        grouped
    }
}

fn touches(a: Span, b: Span) -> bool {
    a.file == b.file && a.start < b.end && b.start < a.end
}

fn explain(cx: &Context, instance: &Instance, focus: Option<Span>, gaps: Vec<Gap>) -> Explanation {
    let (function, facts) = (cx.function(), cx.facts);
    let is_shown =
        |span: Span| !span.is_builtin() && focus.is_none_or(|focus| touches(focus, instance.now(span)));
    let used = if focus.is_some() { variables_used(instance, is_shown) } else { Vec::new() };
    let variables = facts.storage.variables.iter().filter(|placement| {
        let declared = cx.program().variables[placement.variable].span;
        is_shown(declared) || (!declared.is_builtin() && used.contains(&placement.variable))
    });
    let mut summary = Vec::new();
    if let Some(budget) = facts.budget.as_ref().filter(|_| focus.is_none()) {
        summary.extend(budget.shape.map(|shape| ("block", lint::describe_shape(cx, &shape))));
        summary.extend(lint::describe_budget(cx, budget));
    }
    let work = focus.is_none().then(|| facts.work(&cx.subject).first()).flatten();
    summary.extend(work.map(|work| ("work", describe_work(work))));
    let accesses = facts.accesses.accesses.iter().enumerate().filter(|(_, access)| is_shown(access.span));
    let addresses = facts
        .spaces
        .integers
        .iter()
        .chain(&facts.spaces.shared_offsets)
        .filter(|pointer| is_shown(pointer.span));
    Explanation {
        name: function.name.clone(),
        template_args: function.template_args.clone(),
        title: function.short_title(),
        span: instance.now(function.span),
        arch: instance.target.arch,
        budget: facts.budget.clone(),
        summary,
        variables: variables.map(|placement| variable_row(cx, placement)).collect(),
        findings: Vec::new(),
        work: work.cloned(),
        accesses: accesses
            .map(|(at, access)| access_row(cx, access, work.map(|it| (it, it.requests[at]))))
            .collect(),
        addresses: addresses
            .map(|pointer| (instance.now(pointer.span), lint::describe_address(cx, pointer)))
            .collect(),
        offsets: (instance.limits().iter())
            .filter(|limit| is_shown(limit.span) || limit.accesses.iter().any(|&access| is_shown(access)))
            .map(|limit| (instance.now(limit.span), lint::describe_limit(limit)))
            .collect(),
        gaps,
    }
}

fn describe_work(work: &Work) -> String {
    let warps = f64::from(work.shape.threads().div_ceil(32));
    let [instructions, memory] =
        [work.instructions, work.memory].map(|it| words::roughly(it.likely() / warps));
    let is_open = work.instructions.most() > 2.0 * work.instructions.least();
    let how = if is_open { "a guess, as the trips of its loops are not known" } else { "an estimate" };
    format!("about {instructions} instructions a warp, and {memory} wavefronts and sectors ({how})")
}

fn variables_used(instance: &Instance, is_shown: impl Fn(Span) -> bool) -> Vec<VariableId> {
    let functions =
        instance.program.reachable(instance.function).into_iter().map(|id| &instance.program.functions[id]);
    let uses = functions.flat_map(|function| function.insts.values()).filter_map(|inst| match inst.op {
        Op::Address(variable) if is_shown(inst.span) => Some(variable),
        _ => None,
    });
    uses.collect()
}

fn variable_row(cx: &Context, placement: &Placement) -> VariableRow {
    let (program, id) = (cx.program(), placement.variable);
    let is_kernel = cx.subject.kernel.is_some();
    let spaces = placement.points_into.iter().map(|&origin| match origin {
        opt::Origin::Argument(_) | opt::Origin::Loaded if !is_kernel => None,
        _ => origin.space(program),
    });
    let mut points_into: Vec<Option<Space>> = spaces.collect();
    points_into.sort();
    points_into.dedup();
    let is_scalar = program.type_of(id).scalar().is_some();
    let is_pointed_to = || {
        cx.subject
            .compiled
            .notes
            .pointees
            .values()
            .flatten()
            .any(|&origin| origin == opt::Origin::Variable(id))
    };
    let is_plain = match placement.reason {
        Reason::Parameter => is_scalar && points_into.iter().all(|&space| space == Some(Space::Global)),
        Reason::Scalar => is_scalar && points_into.is_empty() && !is_pointed_to(),
        _ => false,
    };
    let callee = program.variables[id].owner.filter(|&owner| owner != cx.subject.function);
    VariableRow {
        name: cx.name(id).trim_matches('`').to_owned(),
        span: (cx.moved)(program.variables[id].span),
        type_name: program.type_of(id).name.clone(),
        bytes: placement.bytes,
        place: placement.place,
        certainty: placement.certainty,
        reason: lint::describe_variable(cx, placement),
        callee: callee.map(|owner| program.functions[owner].name.clone()),
        is_plain,
        is_routine: placement.certainty == Certainty::Certain
            && matches!(
                placement.reason,
                Reason::Parameter
                    | Reason::Scalar
                    | Reason::ConstantOffsets
                    | Reason::Folded
                    | Reason::NeverRead
            ),
        is_scalar,
        points_into,
    }
}

/// `weight` is the kernel's work, and how often a warp runs the access in it.
fn access_row(cx: &Context, access: &Access, weight: Option<(&Work, Estimate)>) -> AccessRow {
    let (actual, ideal) = request_cost(access);
    let whole = match access.outcome {
        Outcome::Merged(span) => cx.facts.accesses.accesses.iter().find(|other| {
            (other.span, other.operation) == (span, access.operation) && other.cost().is_some()
        }),
        _ => None,
    };
    let made = whole.unwrap_or(access);
    AccessRow {
        span: (cx.moved)(access.span),
        space: access.space,
        operation: access.operation.name(),
        width: made.width,
        ways: made.cost().map(|cost| [cost.ways.min, cost.ways.max]),
        description: lint::describe_access(cx, access),
        share: weight.map(|(work, runs)| runs.times(actual).over(work.memory)).filter(|it| it.most() > 0.0),
        is_wasteful: access.cost().is_some() && actual > ideal * WASTEFUL,
        is_unknown: matches!(access.outcome, Outcome::Unknown(_)),
    }
}
