//! How much of a file was looked at: the gaps of every stage, each counted against its kernel or its file.

use std::collections::{BTreeMap, BTreeSet};

use source::{Gap, Owner, Skipped, Span};

use crate::check::extend_unique;
use crate::{Analysed, Instance, Unit};

/// One kernel as it is written, however many instances it has.
#[derive(Clone, Debug)]
pub struct Coverage {
    pub name: String,
    pub span: Span,
    /// What was not looked at in any of the instances that were analysed. Empty means understood fully.
    pub gaps: Vec<Gap>,
    /// Whether this file has no instance of it.
    pub is_generic: bool,
    /// How many of its instances were analysed, and how many more the file has.
    pub instances: usize,
    pub left_out: usize,
}

impl Coverage {
    fn new(name: &str, span: Span, is_generic: bool) -> Coverage {
        Coverage { name: name.to_owned(), span, gaps: Vec::new(), is_generic, instances: 0, left_out: 0 }
    }

    /// Of several files' views of one header's kernel, the lowest counts: a real instance before a
    /// generic one, that before none, and then the least understood.
    pub fn rank(&self) -> (bool, bool, bool) {
        (self.is_generic, self.instances == 0, self.gaps.is_empty())
    }
}

impl Unit {
    /// The gaps of the front end, in today's text.
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        let (program, shift) = self.with_gaps();
        let all = program.gaps.iter().map(move |gap| gap.moved(|span| shift.now(span)));
        all.filter(|gap| !self.is_settled_by_directive(gap))
    }

    /// A kernel with a `block` directive is checked for that block, whatever its launches are.
    fn is_settled_by_directive(&self, gap: &Gap) -> bool {
        let (Skipped::Launch(_), Owner::Kernel { span, .. }) = (&gap.reason, &gap.owner) else {
            return false;
        };
        self.instances.iter().any(|instance| {
            instance.kernel.as_ref().is_some_and(|kernel| kernel.block_directive.is_some())
                && instance.now(instance.function().span) == *span
        })
    }
}

impl Analysed {
    /// All that keeps an instance from being understood fully, in today's text.
    pub fn gaps_of(&self, instance: &Instance) -> Vec<Gap> {
        let units = self.units.iter().filter(|unit| unit.target == instance.target);
        let early = units.flat_map(Unit::gaps).filter(|gap| counts_against(gap, instance));
        let late = instance.facts.gaps.iter().map(|gap| gap.moved(|span| instance.now(span)));
        early.chain(late).collect()
    }

    pub(crate) fn file_gaps(&self) -> Vec<Gap> {
        let mut all = Vec::new();
        for unit in &self.units {
            let own = unit.gaps().filter(|gap| gap.owner == Owner::File && self.is_wanted(gap.span));
            extend_unique(&mut all, &own.collect::<Vec<_>>());
        }
        for instance in self.kernels() {
            let copy = instance.facts.pipeline.unknown_map.map(|span| instance.now(span));
            let note = copy.filter(|&span| !span.is_builtin() && self.is_wanted(span));
            extend_unique(
                &mut all,
                note.map(|span| Gap::in_file(span, source::Skipped::TensorMap)).as_slice(),
            );
        }
        all
    }

    pub(crate) fn coverage(&self) -> Vec<Coverage> {
        let (mut kernels, mut read) = (BTreeMap::new(), BTreeSet::new());
        for instance in self.kernels() {
            let (name, span) = (&instance.function().name, instance.now(instance.function().span));
            let is_generic = instance.kernel.as_ref().is_some_and(|kernel| kernel.is_generic);
            let coverage =
                kernels.entry((span, name.clone())).or_insert_with(|| Coverage::new(name, span, is_generic));
            let gaps = self.gaps_of(instance);
            read.extend(gaps.iter().all(|gap| gap.reason != Skipped::Branch).then_some(span));
            extend_unique(&mut coverage.gaps, &gaps);
            coverage.instances += 1;
        }
        // A body that `#if` keeps for some of the targets has been read under those.
        for kernel in kernels.values_mut().filter(|kernel| read.contains(&kernel.span)) {
            kernel.gaps.retain(|gap| gap.reason != Skipped::Branch);
        }
        for gap in self.units.iter().flat_map(Unit::gaps) {
            let Owner::Kernel { name, span } = &gap.owner else { continue };
            let kernel = kernels.entry((*span, name.clone()));
            match gap.instances_left_out() {
                Some(count) => _ = kernel.and_modify(|kernel| kernel.left_out += count),
                None => {
                    let kernel = kernel.or_insert_with(|| Coverage::new(name, *span, true));
                    extend_unique(&mut kernel.gaps, std::slice::from_ref(&gap));
                }
            }
        }
        kernels.into_values().filter(|kernel| self.is_wanted(kernel.span)).collect()
    }
}

fn counts_against(gap: &Gap, instance: &Instance) -> bool {
    let (program, function) = (&instance.program, instance.function());
    match &gap.owner {
        Owner::Callers => (program.reachable(instance.function).iter())
            .any(|&id| instance.now(program.functions[id].extent).contains(gap.span)),
        Owner::Kernel { name, span } => {
            gap.instances_left_out().is_none()
                && (name, *span) == (&function.name, instance.now(function.span))
        }
        Owner::File => false,
    }
}
