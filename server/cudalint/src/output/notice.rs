//! What the reader of a CI format must know besides the findings, or "none" would read as "clean".

use ide::ProblemKind;
use lint::Level;
use source::Span;

use super::Run;

pub struct Notice {
    /// An error where a file was not checked, or not all of it.
    pub level: Level,
    pub message: String,
    pub span: Option<Span>,
}

pub fn all(run: &Run) -> Vec<Notice> {
    let errors =
        run.errors.iter().map(|error| Notice { level: Level::Error, message: error.clone(), span: None });
    let problems = run.problems.iter().filter_map(|problem| {
        let level = match problem.kind {
            ProblemKind::Limit => Level::Error,
            ProblemKind::Syntax => Level::Info,
            // Normal with no toolkit. Where it matters, a kernel is understood in part.
            ProblemKind::MissingInclude => return None,
        };
        Some(Notice { level, message: problem.message.clone(), span: written(problem.span) })
    });
    let partial = run.kernels.iter().filter_map(|kernel| {
        let gap = kernel.gaps.first()?;
        let message = format!("`{}` was understood in part: {}", kernel.name, gap.reason);
        Some(Notice { level: Level::Info, message, span: written(gap.span) })
    });
    let sampled = run.sampled_kernels().map(|kernel| {
        let (name, all) = (&kernel.name, kernel.instances + kernel.left_out);
        let message = format!(
            "`{name}` was analysed in {} of its {all} instances; `--all-instances` raises the limit",
            kernel.instances
        );
        Notice { level: Level::Info, message, span: written(kernel.span) }
    });
    errors.chain(problems).chain(partial).chain(sampled).collect()
}

/// A mistake in a `-D` option has no place in a file.
fn written(span: Span) -> Option<Span> {
    (!span.is_builtin()).then_some(span)
}
