//! What the page shows beyond the findings, taken from each analysis before its IR is dropped.

use std::collections::BTreeMap;

use analysis::access::{Access, Outcome};
use analysis::budget::Budget;
use analysis::storage::{Place, Placement};
use gpu::Arch;
use ide::{Analysed, Checked, Fix, Instance, Workspace};
use ir::{Op, Space};
use lint::Diagnostic;
use lint::rules::bank_conflict;
use source::Span;

/// Each fix is tried by analysing its file again. A file gets this many trials, and this many IR
/// instructions for them.
const MOST_TRIALS: usize = 32;
const TRIAL_INSTRUCTIONS: usize = 200_000;

#[derive(Default)]
pub struct Details {
    pub kernels: Vec<Kernel>,
    /// By the name in their declaration.
    pub variables: BTreeMap<Span, Variable>,
    /// From each place that names a variable to its declaration.
    pub uses: BTreeMap<Span, Span>,
    /// By a finding's place, rule and message, which tell one file's view of a header from another's.
    cures: BTreeMap<(Span, &'static str, String), Cure>,
}

/// One instance on one architecture.
pub struct Kernel {
    pub title: String,
    pub span: Span,
    /// Its own findings, before `allow` comments apply, the worst first.
    pub raised: Vec<Diagnostic>,
    pub arch: &'static Arch,
    pub budget: Budget,
    /// The worst conflict that is certain. None if there is none, but not all accesses are known.
    pub ways: Option<u32>,
    /// The same for the sectors of a global access, over those that it needs.
    pub sectors: Option<u32>,
    /// The first reason why it was understood only in part.
    pub gap: Option<String>,
}

pub struct Variable {
    pub place: Place,
    pub bytes: Option<u64>,
    pub reason: String,
    /// The instance that this is true of.
    pub instance: String,
    /// Whether another instance keeps it elsewhere.
    pub varies: bool,
}

pub struct Cure {
    /// The access that a `bank-conflict` is about.
    pub conflict: Option<(&'static Arch, Access)>,
    pub fixes: Vec<Fix>,
    /// Whether there may be a fix that the work limit left untried.
    pub is_untried: bool,
}

impl Details {
    pub fn of(workspace: &Workspace, analysed: &Analysed, checked: &Checked) -> Details {
        let mut details = Details::default();
        for instance in analysed.instances() {
            details.add_variables(analysed, instance);
        }
        let kernels = analysed.kernels().filter_map(|instance| kernel(analysed, instance));
        details.kernels = kernels.filter(|kernel| analysed.is_wanted(kernel.span)).collect();
        let mut trials_left = MOST_TRIALS.min(TRIAL_INSTRUCTIONS / analysed.trial_size().max(1));
        let (fixer, mut findings) = (workspace.fixer(analysed), Vec::from_iter(&checked.diagnostics));
        findings.sort_by(|a, b| a.by_urgency(b));
        for found in findings {
            let has_proposal = fixer.has_proposal(found);
            let is_tried = has_proposal && trials_left > 0;
            trials_left -= usize::from(is_tried);
            let search = || fixer.search(std::slice::from_ref(found), |search| search.fixes(0));
            let fixes = if is_tried { search() } else { Vec::new() };
            let cure =
                Cure { conflict: conflict(analysed, found), fixes, is_untried: has_proposal && !is_tried };
            details.cures.insert(key(found), cure);
        }
        details
    }

    /// What several files say of one header stands once.
    pub fn merged(parts: Vec<Details>) -> Details {
        let mut all = Details::default();
        let mut places = BTreeMap::new();
        for part in parts {
            for kernel in part.kernels {
                let key = (kernel.span, kernel.title.clone(), kernel.arch.rank());
                let place = *places.entry(key).or_insert(all.kernels.len());
                match all.kernels.get_mut(place) {
                    Some(known) => known.add(kernel.raised),
                    None => all.kernels.push(kernel),
                }
            }
            part.variables.into_iter().for_each(|(span, variable)| all.add_variable(span, variable));
            all.uses.extend(part.uses);
            all.cures.extend(part.cures);
        }
        all
    }

    /// The message of a finding that heads a group has grown at its end.
    pub fn cure(&self, found: &Diagnostic) -> Option<&Cure> {
        let mut here = self.cures.range((found.span, found.rule, String::new())..=key(found));
        here.rfind(|((.., message), _)| found.message.starts_with(message)).map(|(_, cure)| cure)
    }

    fn add_variables(&mut self, analysed: &Analysed, instance: &Instance) {
        let program = &instance.program;
        // Where a macro declares or uses a variable, the span is the macro's and not a name.
        let named = |span: Span, id: ir::VariableId| {
            let (span, name) = (instance.now(span), &program.variables[id].name);
            (!name.is_empty() && analysed.sources.text(span) == *name && analysed.is_wanted(span))
                .then_some(span)
        };
        let declaration = |id: ir::VariableId| named(program.variables[id].span, id);
        for placement in &instance.facts.storage.variables {
            if let Some(span) = declaration(placement.variable) {
                self.add_variable(span, variable(analysed, instance, placement));
                self.uses.insert(span, span);
            }
        }
        for function in program.reachable(instance.function) {
            for inst in program.functions[function].insts.values() {
                if let Op::Address(id) = inst.op {
                    self.uses.extend(named(inst.span, id).zip(declaration(id)));
                }
            }
        }
    }

    /// Of several instances' verdicts, the one that matters most is kept.
    fn add_variable(&mut self, span: Span, new: Variable) {
        let rank = |place| (place == Place::Local, !matches!(place, Place::Removed | Place::Unknown));
        let merged = match self.variables.remove(&span) {
            Some(old) => {
                let varies = old.varies || new.varies || old.place != new.place;
                Variable { varies, ..if rank(new.place) > rank(old.place) { new } else { old } }
            }
            None => new,
        };
        self.variables.insert(span, merged);
    }
}

impl Kernel {
    /// Another file may launch it in another way.
    fn add(&mut self, raised: Vec<Diagnostic>) {
        for found in raised {
            if self.raised.iter().all(|known| (known.span, known.rule) != (found.span, found.rule)) {
                self.raised.push(found);
            }
        }
    }
}

fn key(found: &Diagnostic) -> (Span, &'static str, String) {
    (found.span, found.rule, found.message.clone())
}

fn variable(analysed: &Analysed, instance: &Instance, placement: &Placement) -> Variable {
    Variable {
        place: placement.place,
        bytes: placement.bytes,
        reason: analysed.with_context(instance, |context| lint::describe_variable(context, placement)),
        instance: format!("`{}` on {}", instance.function().short_title(), instance.target.arch),
        varies: false,
    }
}

fn kernel(analysed: &Analysed, instance: &Instance) -> Option<Kernel> {
    let gaps = analysed.gaps_of(instance);
    let worst_in = |space: Space| {
        let accesses = || instance.facts.accesses.accesses.iter().filter(move |access| access.space == space);
        let worst = accesses().filter_map(|access| Some(access.cost()?.ways.min)).max().unwrap_or(1);
        let is_open = |access: &Access| {
            matches!(access.outcome, Outcome::Unknown(_))
                || access.cost().is_some_and(|cost| cost.ways.max > 1)
        };
        (worst > 1 || (gaps.is_empty() && !accesses().any(is_open))).then_some(worst)
    };
    let mut raised = analysed.findings_of(instance);
    raised.sort_by(Diagnostic::by_urgency);
    Some(Kernel {
        title: instance.function().short_title(),
        span: instance.now(instance.function().span),
        raised,
        arch: instance.target.arch,
        budget: instance.facts.budget.clone()?,
        ways: worst_in(Space::Shared),
        sectors: worst_in(Space::Global),
        gap: gaps.first().map(|gap| lint::describe_gap(gap).message),
    })
}

fn shared(instance: &Instance) -> impl Iterator<Item = &Access> {
    instance.facts.accesses.accesses.iter().filter(|access| access.space == Space::Shared)
}

/// The worst of the accesses at a `bank-conflict`'s place, as the finding itself is.
fn conflict(analysed: &Analysed, found: &Diagnostic) -> Option<(&'static Arch, Access)> {
    if found.rule != bank_conflict::RULE.name {
        return None;
    }
    let here = analysed.instances().filter_map(|instance| {
        let accesses = shared(instance).filter(|access| instance.now(access.span) == found.span);
        let access = accesses.max_by_key(|access| ide::extra_passes(access))?;
        Some((access.cost()?.worst.ways, instance.target.arch, access))
    });
    let (_, arch, access) = here.min_by_key(|&(ways, ..)| std::cmp::Reverse(ways))?;
    Some((arch, access.clone()))
}
