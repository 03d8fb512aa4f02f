//! Analyses again only what an edit can have changed, and keeps the rest of an earlier analysis.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ir::{Function, Program};
use lint::{Diagnostic, FileContext};
use rustc_hash::FxHashSet;
use source::{File, Shift, Span};

use crate::check::extend_unique;
use crate::{Analysed, Instance, Problem, Unit, Workspace, project};

/// What a unit has of the code that was not lowered again.
pub(crate) struct Earlier {
    program: Arc<Program>,
    shift: Shift,
    redone: sema::Redone,
}

impl Earlier {
    fn is_redone(&self, now: Span) -> bool {
        self.redone.code.iter().any(|item| item.contains(now))
    }
}

impl Workspace {
    /// `before` is of the whole file, and since then only that file's text may have changed. None if
    /// it has to be analysed as a whole again, as it has unless the edit is in the body of one
    /// function that is called by its name, or changes no token.
    pub fn analyse_edit(&self, before: &Analysed, cancelled: &AtomicBool) -> Option<Analysed> {
        let file = self.load(&before.file.path).ok()?;
        let units = before.units.iter().map(|unit| self.edited_unit(&file, before, unit, cancelled));
        let units = units.collect::<Option<_>>()?;
        Some(Analysed { sources: self.sources.clone(), file, settings: before.settings.clone(), units })
    }

    fn edited_unit(
        &self,
        file: &Arc<File>,
        before: &Analysed,
        old: &Unit,
        cancelled: &AtomicBool,
    ) -> Option<Unit> {
        let shift = Shift::between(&before.file, file);
        if changes_host_method(&before.file, file, old, shift) {
            return None;
        }
        let was = sema::Before {
            program: &old.program,
            kept: old.kept.as_deref(),
            sketches: &old.reading.sketches,
            shift,
        };
        let (mut lowered, redone) =
            sema::lower_edit(&self.sources, file, &old.options, &self.preambles, was)?;
        if old.options.includer.is_some() {
            project::narrow_to(file.id, &mut lowered);
        } else if redone.has_host_code {
            self.projects.add_launches(&self.sources, file, &old.options, &self.preambles, &mut lowered);
        }
        let options = old.options.clone();
        let mut unit =
            self.analyse_lowered(file.id, &before.settings, lowered, options, old.target, cancelled).ok()?;
        let earlier = Earlier { program: old.program.clone(), shift, redone };

        unit.instances = merged(old, &unit, &earlier);
        let read = std::mem::replace(&mut unit.files, old.files.clone());
        extend_unique(&mut unit.files, &read);
        // Those of preprocessing have just been looked for again.
        let early: FxHashSet<_> = old.reading.problems.iter().collect();
        let kept: Vec<_> = (old.problems.iter().filter(|problem| !early.contains(problem)))
            .map(|problem| Problem { span: shift.now(problem.span), ..problem.clone() })
            .filter(|problem| !earlier.is_redone(problem.span) && !unit.problems.contains(problem))
            .collect();
        unit.problems.extend(kept);
        Some(Unit { earlier: Some(earlier), ..unit })
    }
}

/// Spares reading the file only to learn that. Near a comment it cannot be told at a glance.
fn changes_host_method(old: &File, file: &File, before: &Unit, shift: Shift) -> bool {
    let line = file.line_span(file.position(shift.new.start).line).unwrap_or(shift.new).to(shift.new);
    let is_around = |it: &&Function| it.kind == ir::FunctionKind::Host && it.extent.contains(shift.old);
    let outermost = before.program.functions.values().filter(is_around).min_by_key(|it| it.extent.start);
    let (taken, typed) = (old.slice(shift.old), file.slice(shift.new));
    taken.trim() != typed.trim()
        && !["//", "/*"].iter().any(|mark| file.slice(line).contains(mark) || taken.contains(mark))
        && outermost.is_some_and(|it| !before.reading.has_item(it.extent))
}

/// The new instances in the places of those that they replace.
fn merged(old: &Unit, new: &Unit, earlier: &Earlier) -> Vec<Instance> {
    let (kernels, uncalled) = new.instances.split_at(new.program.kernels.len());
    let called = new.program.kernels.iter().flat_map(|kernel| new.program.reachable(kernel.function));
    let called: FxHashSet<Span> = called.map(|id| new.program.functions[id].span).collect();
    let moved = |instance: &Instance| {
        let mut instance = instance.clone();
        instance.moves.then = earlier.shift;
        instance
    };
    let mut kernels = kernels.iter().cloned();
    let kernel =
        |kept: &Option<usize>| kept.map_or_else(|| kernels.next(), |at| old.instances.get(at).map(moved));
    let mut all: Vec<Instance> = earlier.redone.kernels.iter().filter_map(kernel).collect();
    let is_still_uncalled = |instance: &Instance| {
        let name = instance.now(instance.function().span);
        !earlier.is_redone(name) && !called.contains(&name)
    };
    all.extend(old.instances.iter().filter(|it| it.kernel.is_none()).map(moved).filter(is_still_uncalled));
    all.extend_from_slice(uncalled);
    let first_uncalled = all.partition_point(|instance| instance.kernel.is_some());
    all[first_uncalled..].sort_by_key(|instance| instance.now(instance.function().span));
    all
}

impl Analysed {
    pub fn is_whole(&self) -> bool {
        self.units.iter().all(|unit| unit.earlier.is_none())
    }
}

impl Unit {
    /// The last program that had all of the file, and what has moved since.
    pub(crate) fn whole(&self) -> (&Program, Shift) {
        self.earlier
            .as_ref()
            .map_or((&self.program, Shift::default()), |earlier| (&earlier.program, earlier.shift))
    }

    /// The program that has all the gaps of the front end, and what has moved since.
    pub(crate) fn with_gaps(&self) -> (&Program, Shift) {
        match &self.earlier {
            Some(earlier) if !earlier.redone.has_host_code => self.whole(),
            _ => (&self.program, Shift::default()),
        }
    }

    /// Each with its extent in today's text.
    pub(crate) fn functions(&self) -> impl Iterator<Item = (&Function, Span)> {
        let earlier = self.earlier.iter().map(|earlier| (&earlier.program, earlier.shift));
        earlier.chain([(&self.program, Shift::default())]).flat_map(|(program, shift)| {
            program.functions.values().map(move |function| (function, shift.now(function.extent)))
        })
    }

    /// Those of the rules that look at the file as a whole.
    pub(crate) fn file_findings(&self) -> Vec<Diagnostic> {
        let of = |program| -> Vec<_> {
            lint::rules::ALL.iter().flat_map(|rule| rule.in_file(&FileContext { program })).collect()
        };
        let mut findings = Vec::new();
        if let Some(earlier) = &self.earlier {
            findings = of(&earlier.program);
            findings.iter_mut().for_each(|found| found.relocate(|span| earlier.shift.now(span)));
            findings.retain(|found| !earlier.is_redone(found.span));
        }
        findings.extend(of(&self.program));
        findings
    }
}
