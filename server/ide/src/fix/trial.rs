//! Applies fixes in memory and analyses the result. Each must cure its finding, pay, and cause no other.
//!
//! The edits go into a fork of the sources, so neither the disk nor an editor's buffer changes. Each instance
//! that they change is paired with its earlier self, and the two are compared. A trial costs an analysis, so
//! the latest ones are kept, and fixes in different kernels can share one.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use analysis::Facts;
use analysis::access::{Access, Object};
use lint::fixes::{Edit, Gain, Proposal, User, moved};
use lint::{Diagnostic, Level};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::{Fix, apply_edits, effect};
use crate::{Analysed, Instance, Workspace};

/// The findings of one array share their edits, so this many results are kept.
const KEPT: usize = 16;

pub struct Tried {
    pub fix: Fix,
    /// Whether a lesser conflict is left in the array.
    pub leaves_some: bool,
    pub costs_a_block: bool,
}

/// The edits that made an instance worse or did not pay. They stay with the instance, so that neither its other
/// findings nor a later round of `--fix` try them again.
#[derive(Default)]
pub struct Failures(Mutex<FxHashSet<Vec<(u32, String)>>>);

impl Instance {
    /// Its edits, each by its distance from the instance's name, which edits elsewhere do not change.
    fn key_of(&self, proposal: &Proposal) -> Vec<(u32, String)> {
        let name = self.now(self.function().span).start;
        proposal.edits.iter().map(|edit| (edit.span.start.wrapping_sub(name), edit.text.clone())).collect()
    }

    pub(super) fn has_failed(&self, proposal: &Proposal) -> bool {
        self.failed_fixes.0.lock().is_ok_and(|failed| failed.contains(&self.key_of(proposal)))
    }

    fn note_failure(&self, proposal: &Proposal) {
        _ = self.failed_fixes.0.lock().map(|mut failed| failed.insert(self.key_of(proposal)));
    }
}

pub struct Trials<'a> {
    workspace: &'a Workspace,
    analysed: &'a Analysed,
    latest: RefCell<Vec<Rc<Edited>>>,
}

/// A file with the edits of one fix, or of several in different kernels.
pub struct Edited {
    workspace: Workspace,
    /// All of them, in order.
    edits: Vec<Edit>,
    /// Those of each fix, with the kernel that they keep to if there are several fixes.
    members: FxHashMap<Vec<Edit>, Option<Span>>,
    /// None if less of the file is understood.
    own: Option<Changes>,
    /// In the other files and instances that the edits reach.
    others: OnceCell<Option<Vec<Changes>>>,
}

struct Changes {
    after: Analysed,
    pairs: Vec<Pair>,
}

/// An instance that the edits change.
pub struct Pair {
    pub old: Instance,
    pub new: Instance,
    /// The findings of `new`, or None if it is worse off.
    findings: OnceCell<Option<Vec<Diagnostic>>>,
}

impl<'a> Trials<'a> {
    pub fn new(workspace: &'a Workspace, analysed: &'a Analysed) -> Trials<'a> {
        Trials { workspace, analysed, latest: RefCell::default() }
    }

    /// What an earlier trial of these edits gave, if that is still at hand.
    pub fn known(&self, edits: &[Edit]) -> Option<Option<Rc<Edited>>> {
        let mut latest = self.latest.borrow_mut();
        let at = latest.iter().position(|edited| edited.members.contains_key(edits))?;
        latest[..=at].rotate_right(1);
        Some(latest[0].own.is_some().then(|| latest[0].clone()))
    }

    pub fn alone(&self, edits: &[Edit]) -> Option<Rc<Edited>> {
        self.keep(self.apply(edits.to_vec(), FxHashMap::from_iter([(edits.to_vec(), None)]))?)
    }

    /// Each fix comes with the extent of its kernel.
    pub fn together(&self, fixes: Vec<(Span, Vec<Edit>)>) -> Option<Rc<Edited>> {
        let mut edits: Vec<Edit> = fixes.iter().flat_map(|(_, edits)| edits).cloned().collect();
        edits.sort_by_key(|edit| edit.span);
        let members = fixes.into_iter().map(|(kernel, edits)| (edits, Some(kernel))).collect();
        self.keep(self.apply(edits, members).filter(|edited| edited.own.is_some())?)
    }

    fn keep(&self, edited: Edited) -> Option<Rc<Edited>> {
        let (edited, mut latest) = (Rc::new(edited), self.latest.borrow_mut());
        latest.insert(0, edited.clone());
        latest.truncate(KEPT);
        edited.own.is_some().then_some(edited)
    }

    fn apply(&self, edits: Vec<Edit>, members: FxHashMap<Vec<Edit>, Option<Span>>) -> Option<Edited> {
        let before = self.analysed;
        let workspace = Workspace { sources: Arc::new(before.sources.fork()), ..self.workspace.clone() };
        let file = workspace.sources.file(edits.first()?.span.file);
        workspace.sources.set_buffer(&file.path, apply_edits(&file.text, &edits)?);
        let in_part =
            || crate::surviving(&file.path, || Ok(workspace.analyse_edit(before, &AtomicBool::new(false))));
        let may_be_part = members.len() == 1 && before.is_whole() && file.id == before.file.id;
        let after = may_be_part.then(in_part).and_then(|it| it.ok()?);
        let after = after.or_else(|| workspace.analyse(&before.file.path).ok());
        let own = after.and_then(|after| Changes::between(before, after, &edits));
        Some(Edited { workspace, edits, members, own, others: OnceCell::new() })
    }

    /// `old` is the instance that has the finding worst. The fix is yet to get its doubt and its files.
    pub fn run(
        &self,
        edited: &Edited,
        old: &Instance,
        found: &Diagnostic,
        proposal: &Proposal,
        others: &[Analysed],
    ) -> Option<Tried> {
        let (own, edits, method) = (edited.own.as_ref()?, &edited.edits, &proposal.method);
        let gain = |before: &Analysed, changes: &Changes, pair: &Pair| {
            before.with_context(&pair.old, |old| {
                changes.after.with_context(&pair.new, |new| Gain::of(old, new))
            })
        };
        let pair =
            edited.pairs(own, &proposal.edits).find(|pair| Arc::ptr_eq(&pair.old.facts, &old.facts))?;
        let own_gain = gain(self.analysed, own, pair);
        let Some(findings) =
            own_gain.pays(method).then(|| pair.findings(self.analysed, &own.after, edits)).flatten()
        else {
            old.note_failure(proposal);
            return None;
        };
        let tried = effect::Cure { pair, findings, edits, found, gain: own_gain }.tried(proposal)?;

        let is_spared = |before: &Analysed, changes: &Changes| {
            edited.pairs(changes, &proposal.edits).all(|pair| {
                pair.findings(before, &changes.after, edits).is_some()
                    && (!method.is_for_speed() || gain(before, changes, pair).is_harmless())
            })
        };
        let are_others_spared = || {
            edited
                .others(others)
                .is_some_and(|all| others.iter().zip(all).all(|(it, changes)| is_spared(it, changes)))
        };
        (is_spared(self.analysed, own) && are_others_spared()).then_some(tried)
    }
}

impl Edited {
    /// Those that one of its fixes changes.
    fn pairs<'a>(&self, changes: &'a Changes, fix: &[Edit]) -> impl Iterator<Item = &'a Pair> + use<'a> {
        let kernel = self.members.get(fix).copied().flatten();
        let pairs = changes.pairs.iter();
        pairs
            .filter(move |it| kernel.is_none_or(|kernel| kernel.contains(it.old.now(it.old.function().span))))
    }

    fn others(&self, before: &[Analysed]) -> Option<&[Changes]> {
        let changes = |before: &Analysed| {
            let mut workspace = self.workspace.clone();
            workspace.overrides.all_instances = Some(true);
            Changes::between(before, workspace.analyse(&before.file.path).ok()?, &self.edits)
        };
        if before.is_empty() {
            Some(&[])
        } else {
            self.others.get_or_init(|| before.iter().map(changes).collect()).as_deref()
        }
    }

    /// All that one of its fixes changes, each by its facts from before.
    pub fn changed(&self, fix: &[Edit], others: &[Analysed]) -> Option<Vec<(&Facts, User<'_>)>> {
        let all = self.own.iter().chain(self.others(others)?);
        Some(all.flat_map(|it| self.pairs(it, fix)).map(|pair| (&*pair.old.facts, pair.new.user())).collect())
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }
}

impl Changes {
    /// None if a kernel is lost or new, or there are more problems.
    fn between(before: &Analysed, after: Analysed, edits: &[Edit]) -> Option<Changes> {
        let key =
            |instance: &Instance, name: Span| (name.file, name.start, instance.title(), instance.target);
        let name = |instance: &Instance| instance.now(instance.function().span);
        let mut new: FxHashMap<_, Vec<&Instance>> = FxHashMap::default();
        after.instances().for_each(|it| new.entry(key(it, name(it))).or_default().insert(0, it));
        let mut pairs = Vec::new();
        for old in before.instances() {
            let new = new.get_mut(&key(old, moved(name(old), edits)))?.pop()?;
            if !Arc::ptr_eq(&old.facts, &new.facts) {
                pairs.push(Pair { old: old.clone(), new: new.clone(), findings: OnceCell::new() });
            }
        }
        let problems = |analysed: &Analysed| analysed.units.iter().map(|it| it.problems.len()).sum::<usize>();
        (problems(&after) <= problems(before)).then_some(Changes { after, pairs })
    }
}

impl Pair {
    /// By the rules' own levels: a fix must not cause a warning that the user has hidden.
    fn findings(&self, before: &Analysed, after: &Analysed, edits: &[Edit]) -> Option<&[Diagnostic]> {
        let raised = |analysed: &Analysed, instance: &Instance| -> Vec<Diagnostic> {
            let all = |cx: &lint::Context| {
                Vec::from_iter(lint::rules::ALL.iter().flat_map(|it| it.in_function(cx)))
            };
            let all = analysed.with_context(instance, all).into_iter();
            all.map(|found| Diagnostic { span: instance.now(found.span), ..found }).collect()
        };
        let find = || {
            let (old, new) =
                (std::cell::LazyCell::new(|| raised(before, &self.old)), raised(after, &self.new));
            // Once the largest waste is gone, a smaller one that was always there may weigh enough for a warning.
            let is_old = |found: &Diagnostic| match found.rule {
                "bank-conflict" | "uncoalesced-access" => {
                    self.is_no_costlier(found.span, edits) || self.has_moved(found, &old)
                }
                _ => old.iter().any(|old| effect::is_same(old, found, edits)),
            };
            let is_no_worse = new.iter().filter(|found| found.level >= Level::Warning).all(is_old);
            (is_no_worse && self.new.facts.gaps.len() <= self.old.facts.gaps.len()).then_some(new)
        };
        self.findings.get_or_init(find).as_deref()
    }

    fn is_no_costlier(&self, place: Span, edits: &[Edit]) -> bool {
        worst(effect::accesses_at(&self.new, place, &[]))
            <= worst(effect::accesses_at(&self.old, place, edits))
    }

    /// Whether its array had such a warning at another place, and no better one. To the user that is one finding.
    fn has_moved(&self, found: &Diagnostic, old: &[Diagnostic]) -> bool {
        let there = || effect::accesses_at(&self.new, found.span, &[]);
        let is_same_array = |was: &&Access| {
            there().all(|is| match (was.object, is.object) {
                (Object::Variable(a), Object::Variable(b)) => {
                    self.old.program.variables[a].name == self.new.program.variables[b].name
                }
                (a, b) => a == b && a != Object::Other,
            })
        };
        let warned = old.iter().filter(|it| it.rule == found.rule && it.level >= Level::Warning);
        let accesses = warned.flat_map(|it| effect::accesses_at(&self.old, it.span, &[]));
        worst(there()) <= worst(accesses.filter(is_same_array))
    }
}

/// The most times its ideal that one of them may cost.
fn worst<'a>(accesses: impl Iterator<Item = &'a Access>) -> f64 {
    let costs = accesses.filter_map(Access::cost);
    costs.map(|cost| cost.actual.max as f64 / cost.ideal.max(1) as f64).fold(0.0, f64::max)
}
