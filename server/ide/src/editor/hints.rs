//! Inlay hints: a few characters, and only where there is something to know.

use std::collections::BTreeMap;

use analysis::access::Access;
use analysis::storage::{Place, Placement};
use ir::{Space, TypeKind};
use lint::words;
use source::Span;

use super::View;
use super::view::Seen;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    /// It stands at the end of this.
    pub after: Span,
    pub label: String,
}

/// One instance's hint. Of those at one place, the one of most weight is shown.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Label {
    weight: (u8, u64),
    place: &'static str,
    figure: String,
    /// Whether the figure is the greatest of several.
    varies: bool,
}

impl View {
    pub fn hints(&self, range: Span) -> Vec<Hint> {
        let mut labels: BTreeMap<u32, Vec<Label>> = BTreeMap::new();
        let is_shown =
            |span: Span| span.file == range.file && span.start <= range.end && range.start <= span.end;
        for seen in self.instances() {
            for placement in &seen.instance.facts.storage.variables {
                let variable = &seen.instance.program.variables[placement.variable];
                let span = seen.now(variable.span);
                // A name that a macro makes has no place of its own.
                if is_shown(span) && self.file.slice(span) == variable.name {
                    labels
                        .entry(self.past_extents(span.end))
                        .or_default()
                        .extend(of_variable(seen, placement));
                }
            }
            for access in &seen.instance.facts.accesses.accesses {
                let span = seen.now(access.span);
                if is_shown(span) {
                    labels.entry(span.end).or_default().extend(of_access(seen, access));
                }
            }
        }
        let hint = |(end, labels): (u32, Vec<Label>)| {
            Some(Hint { after: Span::new(range.file, end, end), label: merged(&labels)? })
        };
        labels.into_iter().filter_map(hint).collect()
    }

    /// Skips the `[32][33]` after an array's name.
    fn past_extents(&self, name_end: u32) -> u32 {
        let mut depth = 0u32;
        let mut end = name_end;
        for (at, byte) in (name_end..).zip(self.file.text.bytes().skip(name_end as usize)) {
            match byte {
                b'[' => depth += 1,
                b']' if depth > 0 => (depth, end) = (depth - 1, at + 1),
                b';' => break,
                _ if depth > 0 || byte == b' ' => {}
                _ => break,
            }
        }
        end
    }
}

fn merged(labels: &[Label]) -> Option<String> {
    let worst = labels.iter().max()?;
    let varies =
        !worst.figure.is_empty() && labels.iter().any(|label| label.varies || label.weight != worst.weight);
    let parts = [worst.place, if varies { "up to" } else { "" }, &worst.figure];
    Some(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" "))
        .filter(|label| !label.is_empty())
}

fn of_variable(seen: Seen, placement: &Placement) -> Option<Label> {
    let program = &seen.instance.program;
    let figure = placement.bytes.map(short_bytes).unwrap_or_default();
    let label = |rank, place, figure| Label {
        weight: (rank, placement.bytes.unwrap_or(0)),
        place,
        figure,
        varies: false,
    };
    match placement.place {
        Place::Local => Some(label(2, "local", figure)),
        Place::Shared if program.type_of(placement.variable).scalar().is_none() => Some(label(1, "", figure)),
        Place::Register if matches!(program.type_of(placement.variable).kind, TypeKind::Array { .. }) => {
            Some(label(0, "registers", String::new()))
        }
        _ => None,
    }
}

fn of_access(seen: Seen, access: &Access) -> Option<Label> {
    let cost = access.cost()?;
    let worst = &cost.worst;
    let is_reported = || {
        let span = seen.now(access.span);
        let rules = ["uncoalesced-access", "constant-divergence"];
        seen.analysis
            .checked
            .diagnostics
            .iter()
            .any(|found| found.span == span && rules.contains(&found.rule))
    };
    let (weight, figure) = match access.space {
        Space::Shared if worst.ways > 1 => (worst.ways, format!("{}-way", worst.ways)),
        Space::Global if is_reported() => (worst.actual, words::count(worst.actual.into(), "sector")),
        Space::Constant if is_reported() => (worst.actual, words::count(worst.actual.into(), "address")),
        Space::Shared => (0, String::new()),
        _ => return None,
    };
    Some(Label { weight: (0, weight.into()), place: "", figure, varies: cost.ways.min < worst.ways })
}

/// `40 B`, `4,224 B`, `48 KiB`
pub(super) fn short_bytes(bytes: u64) -> String {
    match bytes {
        1024.. if bytes.is_multiple_of(1024) => format!("{} KiB", words::number(bytes / 1024)),
        _ => format!("{} B", words::number(bytes)),
    }
}
