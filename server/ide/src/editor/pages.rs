//! Whole pages of Markdown: a rule and a kernel.

use analysis::storage::Place;
use lint::{Diagnostic, Rule};

use super::hover::{access, kernel, variable};
use super::kernels::Written;
use super::markdown::{bullets, code, paragraphs, prose, section, table};
use super::view::{Seen, place};
use super::{KernelName, View};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    /// For its file.
    pub name: String,
    /// One plain sentence, for an editor that cannot show the page.
    pub summary: String,
    pub markdown: String,
}

pub fn rule_page(rule: &Rule) -> String {
    // Editors colour C++, but not all know CUDA by that name.
    let doc = rule.doc().replace("```cuda", "```cpp");
    format!("# {}\n\nDefault level: {}.\n\n{doc}", rule.name, rule.level.name())
}

impl View {
    /// A kernel's hover, with its findings and the variables and accesses of its first instance.
    pub fn describe(&self, name: &KernelName) -> Option<Page> {
        let written = self.kernel(name)?;
        let seen = written.instances[0];
        let (program, facts) = (&seen.instance.program, &seen.instance.facts);
        let place = |span| prose(&seen.place(span, self.file.id));

        let variables = facts.storage.variables.iter().filter_map(|placement| {
            let declared = &program.variables[placement.variable];
            let is_plain = matches!(placement.place, Place::Register | Place::Removed | Place::Param)
                && program.type_of(placement.variable).scalar().is_some();
            let name = seen.read(|cx| prose(&cx.name(placement.variable)));
            (!is_plain && !declared.span.is_builtin())
                .then(|| [place(declared.span), name, variable::headline(seen, placement).replace("**", "")])
        });
        let accesses = facts.accesses.accesses.iter().map(|found| {
            let what = format!("{} {}", found.space.name(), found.operation.name());
            [
                place(found.span),
                seen.read(|cx| prose(&cx.quote(found.span))),
                what,
                access::verdict_and_figures(seen, found).0,
            ]
        });
        let markdown = paragraphs([
            format!("# {}", code(&name.name)),
            kernel::hover(&written),
            section("Findings", self.listed(seen, written.findings())),
            section(
                &format!("Variables of {}", seen.label()),
                table(["Where", "Variable", "Storage"], &variables.collect::<Vec<_>>()),
            ),
            section(
                &format!("Accesses of {}", seen.label()),
                table(["Where", "Access", "Kind", "Cost"], &accesses.collect::<Vec<_>>()),
            ),
        ]);
        Some(Page {
            name: format!("kernel-{}", name.name),
            summary: format!("{}: {}.", name.name, written.summary()),
            markdown,
        })
    }

    pub(super) fn listed<'a>(
        &self,
        seen: Seen,
        findings: impl IntoIterator<Item = &'a Diagnostic>,
    ) -> String {
        bullets(findings.into_iter().map(|found| {
            let place = place(&seen.analysis.analysed.sources, found.span, self.file.id);
            prose(&format!("{place}: {} ({})", found.message, found.rule))
        }))
    }

    pub(super) fn kernel(&self, name: &KernelName) -> Option<Written<'_>> {
        self.kernels().into_iter().find(|kernel| kernel.name == *name)
    }
}
