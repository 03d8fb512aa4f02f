//! What `compare` prints.
//!
//! Each pair of kernels becomes a row with one overall verdict. The rows are sorted so that what got worse
//! comes first, and are written as text, as JSON, or as a Markdown table for a pull request.

use ide::compare::{Change, Figure, Pair, Reading, Snapshot, Verdict};
use ide::editor::markdown;
use lint::words::{bytes, count};
use serde_json::{Value, json};

use super::terminal::{BOLD, DIM, GREEN, RED, YELLOW, paint};
use super::{json, shown};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    /// For scripts, with the kernels that did not change too
    Json,
    /// For a comment on a pull request
    Markdown,
}

/// What became of a kernel, in the order in which kernels are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Worse,
    Mixed,
    Better,
    Different,
    Added,
    Removed,
    Unchanged,
}

struct Row<'a> {
    fate: Fate,
    pair: &'a Pair,
    kernel: &'a Snapshot,
    changes: Vec<Change>,
}

pub fn render(pairs: &[Pair], format: Format) -> String {
    let mut rows: Vec<Row> = pairs.iter().filter_map(Row::of).collect();
    rows.sort_by_key(|row| (row.fate, &row.kernel.path, row.kernel.line));
    let changed = rows.iter().filter(|row| row.fate != Fate::Unchanged);
    match format {
        Format::Text => changed.map(|row| text(row, &rows)).collect::<String>() + &totals(&rows) + "\n",
        Format::Markdown => {
            let lines: Vec<_> = changed.flat_map(|row| table_lines(row, &rows)).collect();
            let table = markdown::table(["Kernel", "Figure", "Old", "New", "Verdict"], &lines);
            markdown::paragraphs(["### CUDA memory use".to_owned(), totals(&rows), table]) + "\n"
        }
        Format::Json => {
            let kernels: Value = rows.iter().map(as_json).collect();
            format!("{:#}\n", json!({"version": json::VERSION, "kernels": kernels}))
        }
    }
}

impl<'a> Row<'a> {
    fn of(pair: &'a Pair) -> Option<Row<'a>> {
        let changes = pair.changes();
        let has = |verdict| changes.iter().any(|change| change.verdict == verdict);
        let fate = match (has(Verdict::Better), has(Verdict::Worse)) {
            _ if pair.old.is_none() => Fate::Added,
            _ if pair.new.is_none() => Fate::Removed,
            (true, true) => Fate::Mixed,
            (true, false) => Fate::Better,
            (false, true) => Fate::Worse,
            (false, false) if changes.is_empty() => Fate::Unchanged,
            (false, false) => Fate::Different,
        };
        Some(Row { fate, pair, kernel: pair.kernel()?, changes })
    }

    /// With the old name if that differs, and the architecture if there are several.
    fn title(&self, all: &[Row]) -> String {
        let old = self.pair.old.iter().filter(|old| old.title != self.kernel.title);
        let mut title = old.map(|old| format!("{} -> ", old.title)).collect::<String>() + &self.kernel.title;
        if all.iter().any(|other| other.kernel.arch != self.kernel.arch) {
            title += &format!(" for {}", self.kernel.arch);
        }
        title
    }

    fn place(&self) -> String {
        format!("{}:{}", shown(&self.kernel.path), self.kernel.line)
    }
}

impl Fate {
    fn name(self) -> &'static str {
        match self {
            Fate::Worse => "worse",
            Fate::Mixed => "mixed",
            Fate::Better => "better",
            Fate::Different => "different",
            Fate::Added => "added",
            Fate::Removed => "removed",
            Fate::Unchanged => "unchanged",
        }
    }

    fn of(verdict: Verdict) -> Fate {
        match verdict {
            Verdict::Better => Fate::Better,
            Verdict::Worse => Fate::Worse,
            Verdict::Different => Fate::Different,
        }
    }

    fn painted(self) -> String {
        let style = match self {
            Fate::Worse => RED,
            Fate::Better => GREEN,
            _ => YELLOW,
        };
        paint(style, self.name())
    }
}

fn heading(figure: Figure) -> &'static str {
    match figure {
        Figure::Wavefronts => "shared wavefronts",
        Figure::Sectors => "global sectors",
        Figure::Local => "local memory",
        Figure::Shared => "shared memory",
        Figure::Registers => "registers, estimated",
        Figure::Occupancy => "occupancy",
        Figure::Understood => "understood",
    }
}

fn in_words(figure: Figure, reading: Reading) -> String {
    match (figure, reading) {
        (_, Reading::Unknown) => "unknown".to_owned(),
        (_, Reading::Traffic(traffic)) => {
            let known = if traffic.ideal == 0 {
                "none".to_owned()
            } else {
                format!("{:.2}x the ideal", traffic.ratio())
            };
            if traffic.unknown == 0 {
                known
            } else {
                format!("{known}, and {} of unknown cost", count(traffic.unknown as u64, "access"))
            }
        }
        (Figure::Local | Figure::Shared, Reading::Count(size)) => bytes(size),
        (Figure::Occupancy, Reading::Count(percent)) => format!("{percent}%"),
        (Figure::Understood, Reading::Count(fully)) => {
            if fully == 1 { "fully" } else { "in part" }.to_owned()
        }
        (_, Reading::Count(number)) => number.to_string(),
    }
}

fn text(row: &Row, all: &[Row]) -> String {
    let head = format!(
        "{} {}: {}\n",
        paint(BOLD, &row.title(all)),
        paint(DIM, &format!("at {}", row.place())),
        row.fate.painted()
    );
    let lines = row.changes.iter().map(|&Change { figure, old, new, verdict }| {
        let (old, new) = (in_words(figure, old), in_words(figure, new));
        format!("  {:21} {old} -> {new}: {}\n", heading(figure), Fate::of(verdict).painted())
    });
    head + &lines.collect::<String>() + "\n"
}

fn table_lines(row: &Row, all: &[Row]) -> Vec<[String; 5]> {
    let line = |&Change { figure, old, new, verdict }: &Change| {
        let name = Fate::of(verdict).name();
        let verdict = if verdict == Verdict::Worse { format!("**{name}**") } else { name.to_owned() };
        [String::new(), heading(figure).to_owned(), in_words(figure, old), in_words(figure, new), verdict]
    };
    let mut lines: Vec<_> = row.changes.iter().map(line).collect();
    if lines.is_empty() {
        lines.push(["", "", "", "", row.fate.name()].map(str::to_owned));
    }
    lines[0][0] = format!("{} at {}", markdown::code(&row.title(all)), markdown::code(&row.place()));
    lines
}

/// `rows` are sorted by their fates.
fn totals(rows: &[Row]) -> String {
    if rows.is_empty() {
        return "No kernel was found on either side.".to_owned();
    }
    let groups = rows.chunk_by(|a, b| a.fate == b.fate);
    let fates: Vec<_> = groups.map(|group| format!("{} {}", group.len(), group[0].fate.name())).collect();
    let mut totals = format!("{}: {}.", count(rows.len() as u64, "kernel"), fates.join(", "));
    let is_partial = |row: &&Row| row.pair.old.iter().chain(&row.pair.new).any(|side| !side.is_complete());
    if let partial @ 1.. = rows.iter().filter(is_partial).count() {
        totals += &format!(
            " A change may be missed in {} understood only in part.",
            count(partial as u64, "kernel")
        );
    }
    totals
}

fn as_json(row: &Row) -> Value {
    let change =
        |change: &Change| json!({"figure": change.figure.name(), "verdict": Fate::of(change.verdict).name()});
    json!({
        "verdict": row.fate.name(),
        "changes": row.changes.iter().map(change).collect::<Value>(),
        "old": row.pair.old.as_ref().map(side),
        "new": row.pair.new.as_ref().map(side),
    })
}

fn side(kernel: &Snapshot) -> Value {
    let mut value = json!({
        "name": kernel.name, "template_args": kernel.template_args, "file": shown(&kernel.path), "line": kernel.line,
        "arch": kernel.arch.to_string(),
    });
    for figure in Figure::ALL {
        value[figure.name()] = match kernel.reading(figure) {
            _ if figure == Figure::Understood => kernel.is_complete().into(),
            Reading::Unknown => Value::Null,
            Reading::Count(count) => count.into(),
            Reading::Traffic(it) => {
                json!({"actual": it.actual, "ideal": it.ideal, "unknown_accesses": it.unknown})
            }
        };
    }
    value
}
