//! Tries the proposals for a finding in memory, and offers those that work.

use std::sync::Arc;

use analysis::access::{Access, Object, Outcome};
use lint::fixes::{Edit, Method, Proposal};
use lint::{Diagnostic, Level, words};
use source::Span;

use crate::{Analysed, Instance, Workspace};

#[derive(Clone, Debug)]
pub struct Fix {
    /// "Pad each row of `tile` by 1 element"
    pub title: String,
    /// "32-way to none, +128 bytes, same occupancy"
    pub effect: String,
    /// Whether the analysis shows that what the program computes cannot change.
    pub is_safe: bool,
    /// In one file, in order, and not overlapping.
    pub edits: Vec<Edit>,
    /// For a bank conflict, the access as it is then.
    pub after: Option<Access>,
}

/// A proposal that cures its finding and causes no other.
struct Tried {
    fix: Fix,
    /// Whether a lesser conflict is left in the array.
    leaves_some: bool,
    costs_a_block: bool,
}

/// The finding in the instance that has it worst, with all that was found before any edit.
struct Case<'a> {
    analysed: &'a Analysed,
    instance: &'a Instance,
    found: &'a Diagnostic,
    before: Vec<Diagnostic>,
}

impl Analysed {
    /// Whether there is an edit to try for one of its findings. It costs no analysis.
    pub fn has_proposal(&self, found: &Diagnostic) -> bool {
        self.proposals(found).is_some()
    }

    /// About how many instructions it takes to try a fix.
    pub fn trial_size(&self) -> usize {
        let lowered: usize = self.units.iter().map(|unit| unit.whole().0.size()).sum();
        lowered + self.instances().map(|instance| instance.compiled.expanded.insts.len()).sum::<usize>()
    }

    /// At least one, from the instance that has the finding worst.
    fn proposals(&self, found: &Diagnostic) -> Option<(&Instance, Vec<Proposal>)> {
        let rule = lint::rules::find(found.rule)?;
        let weighed = self.instances().filter_map(|instance| {
            let raised = self.with_context(instance, |cx| rule.in_function(cx));
            Some((raised.iter().find(|other| instance.now(other.span) == found.span)?.weight, instance))
        });
        let (_, instance) = weighed.min_by_key(|&(weight, _)| std::cmp::Reverse(weight))?;
        let proposals = self.with_context(instance, |cx| lint::fixes::propose(cx, found));
        (!proposals.is_empty()).then_some((instance, proposals))
    }
}

impl Workspace {
    /// The fixes for one of `analysed`'s findings, the best first. Each costs an analysis or more.
    pub fn fixes(&self, analysed: &Analysed, found: &Diagnostic) -> Vec<Fix> {
        let Some((instance, proposals)) = analysed.proposals(found) else { return Vec::new() };
        let case = Case { analysed, instance, found, before: all_findings(analysed) };
        let (swizzles, others): (Vec<_>, Vec<_>) =
            proposals.into_iter().partition(|it| matches!(it.method, Method::Swizzle(_)));
        let mut tried = Vec::from_iter(self.best(&case, others));
        if tried.iter().all(|tried| tried.leaves_some || tried.costs_a_block) {
            tried.extend(self.best(&case, swizzles));
        }
        tried.sort_by_key(|tried| (!tried.fix.is_safe, tried.costs_a_block, tried.leaves_some));
        tried.into_iter().map(|tried| tried.fix).collect()
    }

    /// The first that leaves no conflict at all, or else the first that works.
    fn best(&self, case: &Case, proposals: Vec<Proposal>) -> Option<Tried> {
        let mut first = None;
        for tried in proposals.into_iter().filter_map(|proposal| self.try_out(case, proposal)) {
            if !tried.leaves_some {
                return Some(tried);
            }
            first.get_or_insert(tried);
        }
        first
    }

    fn try_out(&self, case: &Case, proposal: Proposal) -> Option<Tried> {
        let trial = Workspace { sources: Arc::new(case.analysed.sources.fork()), ..self.clone() };
        let file = trial.sources.file(proposal.edits.first()?.span.file);
        trial.sources.set_buffer(&file.path, apply_edits(&file.text, &proposal.edits)?);
        let edited = trial.analyse(&case.analysed.file.path).ok()?;

        let place = |span: Span| (span.file, moved(span.start, span.file, &proposal.edits));
        let is_at = |other: &Diagnostic, old: &Diagnostic| {
            other.rule == old.rule && (other.span.file, other.span.start) == place(old.span)
        };
        let findings = all_findings(&edited);
        let is_new = |other: &Diagnostic| !case.before.iter().any(|old| is_at(other, old));
        if findings.iter().any(|other| is_at(other, case.found) || is_new(other))
            || gaps(&edited) > gaps(case.analysed)
        {
            return None;
        }
        let (old, function) = (case.instance, case.instance.now(case.instance.function().span));
        let new = edited.instances().find(|new| {
            let span = new.now(new.function().span);
            (span.file, span.start) == place(function)
                && new.title() == old.title()
                && new.target == old.target
        })?;

        let Proposal { title, edits, is_safe, method } = proposal.clone();
        let fix = Fix { title, effect: String::new(), is_safe, edits, after: None };
        let mut tried = Tried { fix, leaves_some: false, costs_a_block: blocks(new) < blocks(old) };
        tried.fix.effect = match method {
            Method::Pad(array) | Method::Swizzle(array) => {
                let name = &old.program.variables[array].name;
                let still_warns = |access: &Access| {
                    findings.iter().any(|it| it.rule == case.found.rule && it.span == new.now(access.span))
                };
                if accesses(new, name).any(still_warns) || unknown(new, name) > unknown(old, name) {
                    return None;
                }
                let is_there = |access: &&Access| {
                    (case.found.span.file, new.now(access.span).start) == place(case.found.span)
                };
                tried.fix.after =
                    accesses(new, name).filter(is_there).max_by_key(|access| ways(access)).cloned();
                tried.leaves_some = accesses(new, name).any(|access| ways(access) > 1);
                layout_effect(old, new, name)
            }
            Method::LeaveLocalMemory => {
                let [was, is] = [old, new].map(|instance| instance.facts.storage.frame.bytes);
                let (was, is) = was.zip(is).filter(|(was, is)| is < was)?;
                let is = if is == 0 { "none".to_owned() } else { words::number(is) };
                format!("{} of local memory to {is}, {}", words::bytes(was), occupancy_effect(old, new))
            }
            Method::Barrier => "the race is gone".to_owned(),
        };
        Some(tried)
    }
}

/// None if an edit is not in the text.
pub fn apply_edits(text: &str, edits: &[Edit]) -> Option<String> {
    let (mut result, mut copied) = (String::new(), 0);
    for edit in edits {
        result += text.get(copied..edit.span.start as usize)?;
        result += &edit.text;
        copied = edit.span.end as usize;
    }
    Some(result + text.get(copied..)?)
}

/// Where an offset is after some edits.
fn moved(offset: u32, file: source::FileId, edits: &[Edit]) -> u32 {
    let before = edits.iter().filter(|edit| edit.span.file == file && edit.span.end <= offset);
    before.fold(offset, |offset, edit| offset + edit.text.len() as u32 - (edit.span.end - edit.span.start))
}

/// Warnings and errors by their rules' own levels: a fix must not cause one that the user has hidden.
fn all_findings(analysed: &Analysed) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    for instance in analysed.instances() {
        let raised = analysed.with_context(instance, |cx| {
            lint::rules::ALL.iter().flat_map(|rule| rule.in_function(cx)).collect::<Vec<_>>()
        });
        let serious = raised.into_iter().filter(|found| found.level >= Level::Warning);
        all.extend(serious.map(|found| Diagnostic { span: instance.now(found.span), ..found }));
    }
    all
}

fn gaps(analysed: &Analysed) -> usize {
    let problems = analysed.units.iter().map(|unit| unit.problems.len());
    analysed.instances().map(|instance| instance.facts.gaps.len()).chain(problems).sum()
}

fn accesses<'a>(instance: &'a Instance, array: &'a str) -> impl Iterator<Item = &'a Access> {
    let is_of_array = move |access: &&Access| matches!(access.object, Object::Variable(id) if instance.program.variables[id].name == array);
    instance.facts.accesses.accesses.iter().filter(is_of_array)
}

fn unknown(instance: &Instance, array: &str) -> usize {
    accesses(instance, array).filter(|access| matches!(access.outcome, Outcome::Unknown(_))).count()
}

fn ways(access: &Access) -> u32 {
    access.cost().map_or(0, |cost| cost.ways.max)
}

fn layout_effect(old: &Instance, new: &Instance, array: &str) -> String {
    let [was, is] = [old, new].map(|instance| match accesses(instance, array).map(ways).max() {
        Some(worst @ 2..) => format!("{worst}-way"),
        _ => "none".to_owned(),
    });
    let [before, after] = [old, new].map(|instance| instance.facts.storage.shared.bytes.unwrap_or(0));
    let size =
        if after > before { format!("+{}", words::bytes(after - before)) } else { "same size".to_owned() };
    format!("{was} to {is}, {size}, {}", occupancy_effect(old, new))
}

fn blocks(instance: &Instance) -> Option<u32> {
    Some(instance.facts.budget.as_ref()?.occupancy?.blocks)
}

fn occupancy_effect(old: &Instance, new: &Instance) -> String {
    match blocks(old).zip(blocks(new)) {
        Some((was, is)) if was != is => format!("{was} resident blocks to {is}"),
        _ => "same occupancy".to_owned(),
    }
}
