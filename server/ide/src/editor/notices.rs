//! What was not analysed, so that a file without findings is not taken for a clean one.

use source::Span;

use super::View;
use super::glossary::gap_and_remedy;
use crate::ProblemKind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub span: Span,
    pub message: String,
    pub cause: Option<Span>,
    /// Whether a limit kept a part of the file from being read at all.
    pub is_severe: bool,
}

impl View {
    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        let kernels = self.kernels();
        for kernel in &kernels {
            let Some(gap) = kernel.gaps().next() else { continue };
            let message = format!(
                "`{}` is understood only in part, because {}",
                kernel.name.name,
                gap_and_remedy(&gap)
            );
            notices.push(Notice { span: kernel.span, message, cause: Some(gap.span), is_severe: false });
        }
        for analysis in self.analyses().filter(|analysis| analysis.analysed.file.id == self.file.id) {
            // A kernel that has no instance has had no notice yet.
            let unread = analysis.checked.kernels.iter().filter(|kernel| kernel.instances == 0);
            let gaps = analysis.checked.gaps.iter().chain(unread.filter_map(|kernel| kernel.gaps.first()));
            for gap in gaps.filter(|gap| gap.span.file == self.file.id) {
                let message = format!("not analysed: {}", gap_and_remedy(gap));
                notices.push(Notice { span: gap.span, message, cause: None, is_severe: false });
            }
            for problem in &analysis.checked.problems {
                let is_here = problem.span.file == self.file.id;
                let message = problem.message.clone();
                match problem.kind {
                    ProblemKind::Limit => {
                        let span =
                            if is_here { problem.span } else { self.file.line_span(1).unwrap_or_default() };
                        notices.push(Notice {
                            span,
                            message,
                            cause: Some(problem.span).filter(|_| !is_here),
                            is_severe: true,
                        });
                    }
                    // Within a kernel, the kernel's own notice says it.
                    ProblemKind::Syntax
                        if is_here && !kernels.iter().any(|kernel| kernel.extent.contains(problem.span)) =>
                    {
                        let message = format!("not analysed: {message}");
                        notices.push(Notice { span: problem.span, message, cause: None, is_severe: false });
                    }
                    ProblemKind::Syntax | ProblemKind::MissingInclude(_) => {}
                }
            }
        }
        notices
    }
}
