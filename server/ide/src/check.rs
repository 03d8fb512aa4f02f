//! The findings of one file: every rule on every instance, merged by place.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use lint::{Diagnostic, Level, words};
use source::{FileId, Gap, Span};

use crate::{Analysed, Coverage, Instance, Unit, allow};

/// What is left of an analysis once the IR is dropped.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    /// By place, each at the level that the settings give it.
    pub diagnostics: Vec<Diagnostic>,
    /// One for each kernel as it is written, however many instances it has.
    pub kernels: Vec<Coverage>,
    /// What was skipped outside those kernels.
    pub gaps: Vec<Gap>,
    pub problems: Vec<syntax::Problem>,
    /// The name of the function around each finding that is in one.
    pub functions: BTreeMap<Span, String>,
    /// Every file that was read.
    pub files: Vec<FileId>,
}

/// One instance's finding; a finding about the whole file has no instance.
type Raised<'a> = (Diagnostic, Option<&'a Instance>);

impl Analysed {
    pub fn check(&self) -> Checked {
        let mut by_place: BTreeMap<_, Vec<Raised>> = BTreeMap::new();
        for (diagnostic, instance) in self.raised() {
            by_place.entry((diagnostic.span, diagnostic.rule)).or_default().push((diagnostic, instance));
        }
        let merged = by_place.into_values().filter_map(|same| self.merge(same)).collect();
        let mut diagnostics = allow::apply(self, merged);
        for diagnostic in &mut diagnostics {
            diagnostic.level = self.settings.level(diagnostic.rule, diagnostic.level);
        }
        diagnostics.retain(|diagnostic| diagnostic.level != Level::Off && self.is_wanted(diagnostic.span));
        diagnostics.sort_by_key(|found| (found.span, found.rule));

        let functions = diagnostics
            .iter()
            .filter_map(|found| Some((found.span, self.function_at(found.span)?)))
            .collect();
        let (kernels, gaps) = (self.coverage(), self.file_gaps());
        let mut checked = Checked { diagnostics, functions, kernels, gaps, ..Checked::default() };
        for unit in &self.units {
            extend_unique(&mut checked.problems, &unit.problems);
            extend_unique(&mut checked.files, &unit.files);
        }
        checked
    }

    /// One instance's findings in today's text, before `allow` comments and levels apply.
    pub fn findings_of(&self, instance: &Instance) -> Vec<Diagnostic> {
        let rules = lint::rules::ALL.iter().filter(|rule| self.settings.is_on(rule));
        let mut found: Vec<Diagnostic> =
            self.with_context(instance, |context| rules.flat_map(|rule| rule.in_function(context)).collect());
        found.retain(|diagnostic| !diagnostic.span.is_builtin());
        found.iter_mut().for_each(|diagnostic| diagnostic.relocate(|span| instance.now(span)));
        found
    }

    /// An excluded header is still read, but nothing in it is reported.
    pub fn is_wanted(&self, span: Span) -> bool {
        span.file == self.file.id || !self.settings.excludes(&self.sources.file(span.file).path)
    }

    /// The outermost, since a lambda has no name of its own.
    fn function_at(&self, span: Span) -> Option<String> {
        let around = self.units.iter().flat_map(Unit::functions).filter(|(_, extent)| extent.contains(span));
        around.map(|(function, extent)| (extent.start, &function.name)).min().map(|(_, name)| name.clone())
    }

    fn raised(&self) -> Vec<Raised<'_>> {
        let mut raised = Vec::new();
        for unit in &self.units {
            let library = LazyCell::new(|| sema::library_files(&self.sources, &unit.files));
            for instance in &unit.instances {
                let found = self.findings_of(instance).into_iter().map(|found| {
                    let is_in_library = found.span.file != self.file.id && library.contains(&found.span.file);
                    if is_in_library { at_launch(found, instance) } else { found }
                });
                raised.extend(found.map(|found| (found, Some(instance))));
            }
        }
        raised.extend(self.units.iter().flat_map(Unit::file_findings).map(|found| (found, None)));
        raised
    }

    /// The worst of one place's findings, saying which instances and architectures have it.
    fn merge(&self, same: Vec<Raised>) -> Option<Diagnostic> {
        let (worst, instance) = same.iter().rev().max_by_key(|(found, _)| found.gravity())?;
        let mut merged = worst.clone();
        let Some(instance) = instance else { return Some(merged) };
        merged = self.with_context(instance, |cx| lint::with_callers(cx, merged));
        merged.notes.extend(other_kernels(instance, &same));
        let has_it =
            |other: &&Instance| same.iter().any(|(_, by)| by.is_some_and(|by| std::ptr::eq(by, *other)));

        let place = |instance: &Instance| (instance.now(instance.function().span), instance.target.arch);
        let siblings = || self.instances().filter(|other| place(other) == place(instance));
        let (affected, all) = (siblings().filter(has_it).count(), siblings().count());
        if affected < all {
            merged.message += &format!(", in {affected} of {all} instances");
        }
        if all > 1 {
            merged.notes.push(format!("shown for `{}`", instance.function().short_title()));
        }
        let units = self.units.iter().filter(|unit| unit.instances.iter().any(|other| has_it(&other)));
        let architectures: Vec<String> = units.map(|unit| unit.target.arch.to_string()).collect();
        if architectures.len() < self.units.len() {
            merged.message += &format!(", on {}", words::list(&architectures, "and"));
        }
        Some(merged)
    }
}

/// A library's own kernel, such as a GEMM of CUTLASS's, has no line of the user's but the one that launches it.
fn at_launch(found: Diagnostic, instance: &Instance) -> Diagnostic {
    let mut launches = instance.kernel.iter().flat_map(|kernel| &kernel.launches);
    let Some(launch) = launches.find(|launch| !launch.span.is_builtin()) else { return found };
    let (inside, name) = (found.span, words::code(&instance.function().name));
    Diagnostic { span: instance.now(launch.span), ..found }
        .related(inside, format!("in the library's kernel {name}, which that line launches"))
}

/// A finding in a helper is shown for one kernel, and this names the others that have it.
fn other_kernels(shown: &Instance, same: &[Raised]) -> Option<String> {
    const NAMED: usize = 4;
    let kernels = same.iter().filter_map(|(_, by)| *by).filter(|by| by.kernel.is_some());
    let others = kernels.map(|by| &by.function().name).filter(|&name| *name != shown.function().name);
    let mut names: Vec<String> =
        BTreeSet::from_iter(others).into_iter().map(|name| words::code(name)).collect();
    if names.len() > NAMED {
        let more = names.split_off(NAMED - 1).len();
        names.push(words::count(more as u64, "other kernel"));
    }
    (!names.is_empty()).then(|| format!("it is also found in {}", words::list(&names, "and")))
}

pub(crate) fn extend_unique<T: Clone + PartialEq>(all: &mut Vec<T>, more: &[T]) {
    let known = all.len();
    for item in more {
        if !all[..known].contains(item) {
            all.push(item.clone());
        }
    }
}
