//! What can be done at a place: fixes, going to a cause, `allow` comments, and pinning a block shape.

use std::sync::atomic::{AtomicBool, Ordering};

use lint::rules::local_memory;
use lint::{Diagnostic, words};
use source::Span;

use super::kernels::Written;
use super::view::place;
use super::{Finding, Places, View};
use crate::Edit;

#[derive(Clone, Debug)]
pub struct Action<'a> {
    pub title: String,
    pub kind: ActionKind,
    pub edits: Vec<Edit>,
    /// What it answers.
    pub finding: Option<&'a Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ActionKind {
    SafeFix,
    UnsafeFix,
    PinBlock,
    GoTo(Span),
    Allow,
    ShowRule(&'static str),
}

/// Each fix is tried, so a selection of the whole file gets those of its first findings only.
const MOST_FINDINGS: usize = 8;

pub(super) fn touches(span: Span, range: Span) -> bool {
    span.start <= range.end && range.start <= span.end
}

impl View {
    /// The best first. A finding anywhere on the lines of `range` counts.
    pub fn actions(&self, range: Span, cancelled: &AtomicBool) -> Vec<Action<'_>> {
        let lines = self.line_at(range.start).to(self.line_at(range.end));
        let mut findings = self.findings();
        findings.retain(|finding| touches(finding.diagnostic.span, lines));
        findings.sort_by_key(|finding| !touches(finding.diagnostic.span, range));
        findings.truncate(MOST_FINDINGS);

        let wanted = findings.iter().take_while(|_| !cancelled.load(Ordering::Relaxed));
        let mut actions: Vec<Action> = wanted.flat_map(|&finding| self.answers(finding)).collect();
        let rests_on_shape =
            findings.iter().any(|finding| finding.diagnostic.rule != local_memory::RULE.name);
        for kernel in self.kernels() {
            let head = Span { end: kernel.span.end, ..kernel.extent };
            if touches(head, lines) || (kernel.extent.contains(range) && rests_on_shape) {
                actions.extend(self.pin_block(&kernel));
            }
        }
        actions.sort_by_key(|action| action.kind);
        let mut known = Vec::new();
        actions.retain(|action| {
            let identity = (action.title.clone(), action.edits.first().map(|edit| edit.span));
            !known.contains(&identity) && {
                known.push(identity);
                true
            }
        });
        actions
    }

    fn answers<'a>(&self, finding: Finding<'a>) -> Vec<Action<'a>> {
        let found = finding.diagnostic;
        let action = |title, kind, edits| Action { title, kind, edits, finding: Some(found) };
        let fixes = finding.fixes().iter().map(|fix| {
            let kind = if fix.is_safe() { ActionKind::SafeFix } else { ActionKind::UnsafeFix };
            // A menu cuts a long title short, so the warning stands before the details.
            let title = match &fix.doubt {
                Some(doubt) => format!("{} (may change behaviour): {}; {doubt}", fix.title, fix.effect),
                None => format!("{}: {}", fix.title, fix.effect),
            };
            action(title, kind, fix.edits.clone())
        });
        let allow = self
            .allow(found)
            .map(|edit| action(format!("Allow {} here", found.rule), ActionKind::Allow, vec![edit]));
        let rule = action(format!("Explain {}", found.rule), ActionKind::ShowRule(found.rule), Vec::new());
        let Places { causes, calls } = Places::of(found);
        let nearest = [("cause", causes.first()), ("call site", calls.first())];
        let places = nearest.into_iter().filter_map(|(what, related)| {
            let lint::Related { span, message } = related?;
            let place = place(&finding.analysis.analysed.sources, *span, self.file.id);
            Some(action(format!("Go to the {what}, {place}: {message}"), ActionKind::GoTo(*span), Vec::new()))
        });
        let places: Vec<_> = places.collect();
        fixes.chain(places).chain(allow).chain([rule]).collect()
    }

    /// At the end of the finding's line, or else above it.
    fn allow(&self, found: &Diagnostic) -> Option<Edit> {
        if found.rule == lint::rules::unused_allow::RULE.name {
            return None;
        }
        let line = self.line_at(found.span.start);
        let text = self.file.slice(line);
        let comment = format!("// cudalint: allow({})", found.rule);
        if let Some((_, rules)) = text.split_once("cudalint: allow(") {
            Some(self.insertion(line.end - rules.len() as u32, format!("{}, ", found.rule)))
        } else if text.contains("//") || text.contains("/*") || !self.takes_comments(line) {
            self.above(line, &comment)
        } else {
            Some(self.insertion(line.start + text.trim_end().len() as u32, format!(" {comment}")))
        }
    }

    fn pin_block(&self, kernel: &Written) -> Option<Action<'static>> {
        let mut shapes =
            kernel.instances.iter().filter_map(|seen| seen.instance.facts.accesses.shapes.first());
        let block = shapes.clone().next().filter(|_| shapes.all(|shape| shape.is_assumed()))?.block;
        let comment = format!("// cudalint: block({})", words::shape(block).replace('x', ", "));
        let edit = self.above(self.line_at(kernel.extent.start), &comment)?;
        let title = format!(
            "Pin the block shape of `{}`, now assumed to be {}",
            kernel.name.name,
            words::shape(block)
        );
        Some(Action { title, kind: ActionKind::PinBlock, edits: vec![edit], finding: None })
    }

    /// A comment on a line of its own, with the indent and the line end of `line`.
    fn above(&self, line: Span, comment: &str) -> Option<Edit> {
        let before = self.file.slice(Span { start: 0, end: line.start, ..line });
        if before.trim_end_matches(['\r', '\n']).ends_with('\\') || self.has_python_quotes(line) {
            return None;
        }
        let text = self.file.slice(line);
        let indent = &text[..text.len() - text.trim_start().len()];
        let line_end = if self.file.text.contains("\r\n") { "\r\n" } else { "\n" };
        Some(self.insertion(line.start, format!("{indent}{comment}{line_end}")))
    }

    fn takes_comments(&self, line: Span) -> bool {
        !self.file.slice(line).trim_end().ends_with('\\') && !self.has_python_quotes(line)
    }

    /// On such a line, a comment could land outside the string that holds the kernel.
    fn has_python_quotes(&self, line: Span) -> bool {
        self.file.path.extension().is_some_and(|extension| extension == "py")
            && self.file.slice(line).contains(['"', '\''])
    }

    pub(super) fn line_at(&self, offset: u32) -> Span {
        self.file.line_span(self.file.position(offset).line).unwrap_or(Span::new(
            self.file.id,
            offset,
            offset,
        ))
    }

    fn insertion(&self, at: u32, text: String) -> Edit {
        Edit { span: Span::new(self.file.id, at, at), text }
    }
}
