//! The places that a finding leads to: its causes, and the calls through which its kernel reaches it.

use lint::{Diagnostic, Related};
use source::Span;

use super::actions::touches;
use super::{View, glossary};

/// Where an editor lists a finding's places in its hover, more than these would push the cure out of view.
const BRIEF_PLACES: usize = 2;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Places {
    /// First the one to change, if that is known, and then the nearest.
    pub causes: Vec<Related>,
    /// The innermost first, and last the kernel.
    pub calls: Vec<Related>,
}

impl Places {
    pub fn of(found: &Diagnostic) -> Places {
        let last_at = |&call: &Span| found.related.iter().rfind(|related| related.span == call).cloned();
        let calls: Vec<Related> = found.calls.iter().filter_map(last_at).collect();
        let mut causes =
            Vec::from_iter(found.related.iter().filter(|related| !calls.contains(related)).cloned());
        let root = found.cause.as_ref().and_then(|cause| cause.place);
        causes.sort_by_key(|related| Some(related.span) != root);
        Places { causes, calls }
    }

    /// The nearest cause and the innermost call, or two of one kind.
    pub fn brief(mut self) -> Vec<Related> {
        self.causes.dedup_by(|a, b| a.message == b.message);
        let causes = self.causes.into_iter().take(BRIEF_PLACES - self.calls.len().min(1));
        causes.chain(self.calls).take(BRIEF_PLACES).collect()
    }
}

impl View {
    /// Of the findings at the cursor, or else of those on its line.
    pub fn places(&self, offset: u32) -> Places {
        let mut findings: Vec<_> = self.findings().into_iter().map(|finding| finding.diagnostic).collect();
        findings.retain(|found| touches(found.span, self.line_at(offset)));
        let cursor = Span::new(self.file.id, offset, offset);
        if findings.iter().any(|found| found.span.contains(cursor)) {
            findings.retain(|found| found.span.contains(cursor));
        }
        let mut all = Places::default();
        let is_kernel = |place: &Related| self.instances().any(|seen| seen.name_span() == place.span);
        for Places { causes, mut calls } in findings.into_iter().map(Places::of) {
            // The kernel's name is no call, and would turn the jump to a single call into a list.
            if calls.len() > 1 {
                calls.pop_if(|last| is_kernel(last));
            }
            crate::check::extend_unique(&mut all.causes, &causes);
            crate::check::extend_unique(&mut all.calls, &calls);
        }
        all
    }
}

/// A finding as an editor lists it. Its other notes and its help are in the hover, which they would crowd out.
pub fn message_of(found: &Diagnostic) -> String {
    let caveats = found.notes.iter().filter(|note| note.contains("assumed") || *note == super::held::NOTE);
    caveats.fold(glossary::explained(&found.message), |message, note| format!("{message}\n{note}"))
}
