//! `// cudalint: allow(...)` comments.

use lint::Diagnostic;
use lint::rules::unused_allow;
use source::Span;
use syntax::Allow;

use crate::Analysed;
use crate::settings::rule_named;

/// Drops the findings that a comment silences, and adds one for each comment that silences none.
pub fn apply(analysed: &Analysed, mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut allows: Vec<&Allow> = analysed.units.iter().flat_map(|unit| &unit.allows).collect();
    allows.sort_by_key(|allow| allow.comment);
    allows.dedup_by_key(|allow| allow.comment);

    // What a header's comment silences depends on who includes it, so only the file's own are judged.
    let own = allows.iter().filter(|allow| allow.comment.file == analysed.file.id);
    let unused: Vec<Diagnostic> = own.flat_map(|allow| unused(analysed, allow, &diagnostics)).collect();
    diagnostics.extend(unused);
    diagnostics.retain(|found| {
        !allows.iter().any(|allow| allow.rules.iter().any(|name| silences(allow, name, found)))
    });
    diagnostics
}

fn silences(allow: &Allow, name: &str, found: &Diagnostic) -> bool {
    let start = Span { end: found.span.start, ..found.span };
    found.rule == name && (allow.covers.contains(start) || allow.comment == found.span)
}

fn unused(analysed: &Analysed, allow: &Allow, found: &[Diagnostic]) -> Vec<Diagnostic> {
    let judge = |name: &String| match rule_named(name) {
        Err(problem) => Some(unused_allow::names_no_rule(allow.comment, problem)),
        Ok(rule) => {
            let could_fire = analysed.settings.is_on(rule) && !matches!(rule.check, lint::Check::Elsewhere);
            let is_used = found.iter().any(|found| silences(allow, name, found));
            (could_fire && !is_used && is_understood(analysed, allow.covers))
                .then(|| unused_allow::silences_nothing(allow.comment, name))
        }
    };
    allow.rules.iter().filter_map(judge).collect()
}

/// Whether some kernel runs the code at `span`, and all that do were understood fully.
fn is_understood(analysed: &Analysed, span: Span) -> bool {
    let overlaps = |other: Span| other.file == span.file && other.start < span.end && span.start < other.end;
    let mut users = analysed.kernels().filter(|instance| {
        let functions = instance.program.reachable(instance.function);
        functions.iter().any(|&function| overlaps(instance.now(instance.program.functions[function].extent)))
    });
    let is_complete = |instance: &crate::Instance| instance.facts.gaps.is_empty();
    users.next().is_some_and(is_complete) && users.all(is_complete)
}
