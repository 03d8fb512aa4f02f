//! `check --fix` and `check --diff`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ide::{Analysed, Checked, Fix, Reuse, Workspace};
use lint::words;

use super::baseline::Baseline;
use super::walk::{self, Visited};
use super::{Outcome, Status};
use crate::output::identity::{Identity, repository};
use crate::output::terminal::{self, BLUE, BOLD, GREEN, RED, inert, paint};
use crate::output::{Run, file, place, shown};

/// Each fix is tried by analysing its file again, so advice is limited to the first few findings of
/// files below this many IR instructions.
const ADVISED_FINDINGS: usize = 8;
const ADVISED_INSTRUCTIONS: usize = 20_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Fixes")]
#[group(id = "fixes")]
pub struct Args {
    /// Apply the safe fixes, then report what is left
    #[arg(long, conflicts_with_all = ["diff", "write_baseline"])]
    fix: bool,
    /// Print the fixes as a patch and change nothing; exits 1 if there are any
    #[arg(long, conflicts_with = "write_baseline")]
    diff: bool,
    /// Also use fixes that may change what the program computes, such as a new barrier
    #[arg(long)]
    unsafe_fixes: bool,
}

impl Args {
    pub fn is_asked_for(&self) -> bool {
        self.fix || self.diff
    }

    pub fn validate(&self) -> Result<(), &'static str> {
        if self.unsafe_fixes && !self.is_asked_for() {
            Err("`--unsafe-fixes` needs `--fix` or `--diff`")
        } else {
            Ok(())
        }
    }
}

/// A file's bytes as they were saved, and with the fixes so far.
struct Change {
    before: Vec<u8>,
    after: Vec<u8>,
}

pub enum Fixed {
    /// The patch is printed, and the command is over.
    Shown(Status),
    /// The files are written.
    Applied {
        /// What was found in the files that no fix concerns.
        untouched: Visited<Checked>,
        /// The others, which have to be checked again.
        stale: Vec<PathBuf>,
    },
}

/// One file before any fix.
struct Survey {
    path: PathBuf,
    checked: Checked,
    has_proposal: bool,
}

struct Fixer<'a> {
    args: &'a Args,
    workspace: &'a Workspace,
    accepted: Option<&'a Baseline>,
    changes: BTreeMap<PathBuf, Change>,
}

/// Fixes the findings that the baseline does not accept.
pub fn run(
    args: &Args,
    workspace: &Workspace,
    paths: &[PathBuf],
    accepted: Option<&Baseline>,
) -> Outcome<Fixed> {
    let Visited { results, errors } = walk::each_file(workspace, paths, |analysed| {
        let checked = analysed.check();
        let has_proposal = checked.diagnostics.iter().any(|found| analysed.has_proposal(found));
        Survey { path: analysed.file.path.clone(), checked, has_proposal }
    })?;
    let mut fixer = Fixer { args, workspace, accepted, changes: BTreeMap::new() };
    // One at a time, since files may share a header.
    for survey in results.iter().filter(|survey| survey.has_proposal) {
        fixer.fix_file(&survey.path)?;
    }
    let changes = fixer.changes;
    if args.diff {
        terminal::print(&changes.iter().map(|(path, change)| patch(path, change)).collect::<String>())?;
        let failed = errors.iter().map(|error| super::fail(error)).max();
        let found = if changes.is_empty() { Status::Clean } else { Status::Findings };
        return Ok(Fixed::Shown(failed.unwrap_or(found)));
    }
    for (path, change) in &changes {
        file::replace(path, &change.after)?;
    }
    let is_changed = |&id: &source::FileId| changes.contains_key(&workspace.sources.file(id).path);
    let (stale, untouched): (Vec<_>, Vec<_>) = results
        .into_iter()
        .partition(|survey| survey.has_proposal || survey.checked.files.iter().any(is_changed));
    Ok(Fixed::Applied {
        untouched: Visited { results: untouched.into_iter().map(|survey| survey.checked).collect(), errors },
        stale: stale.into_iter().map(|survey| survey.path).collect(),
    })
}

impl Fixer<'_> {
    /// It ends, since each fix removes a finding and adds none.
    fn fix_file(&mut self, path: &Path) -> Outcome<()> {
        // A finding with no fix is not tried again until the others have had their turn.
        let mut put_off = BTreeSet::new();
        loop {
            let analysed = self.workspace.analyse(path)?;
            let mut run = Run::new(&self.workspace.sources, vec![analysed.check()], Vec::new());
            if let Some(mut accepted) = self.accepted.cloned() {
                accepted.hide(&mut run);
            }
            let mut queue: Vec<_> = run
                .diagnostics
                .iter()
                .map(|found| (Identity::of(&run, found, repository()), found))
                .collect();
            queue.sort_by_key(|(identity, _)| put_off.contains(identity));

            let mut withheld = 0;
            let next = queue.into_iter().find_map(|(identity, found)| {
                let fixes = self.workspace.fixes(&analysed, found);
                withheld += u64::from(!fixes.is_empty());
                let fix = fixes.into_iter().find(|fix| fix.is_safe || self.args.unsafe_fixes);
                put_off.extend(fix.is_none().then_some(identity));
                Some((found.span, fix?))
            });
            let Some((span, fix)) = next else {
                if withheld > 0 {
                    let more = words::count(withheld, "more finding");
                    terminal::complain(
                        "note",
                        &format!("{}: `--unsafe-fixes` would fix {more}", shown(path)),
                    );
                }
                return Ok(());
            };
            let message = format!("{}: {} ({})", place(&self.workspace.sources, span), fix.title, fix.effect);
            apply(self.workspace, &fix, &mut self.changes)?;
            terminal::complain(if self.args.fix { "fixed" } else { "fix" }, &message);
        }
    }
}

fn apply(workspace: &Workspace, fix: &Fix, changes: &mut BTreeMap<PathBuf, Change>) -> Outcome<()> {
    let file = workspace.sources.file(fix.edits.first().ok_or("a fix has no edit")?.span.file);
    let mut change = match changes.remove(&file.path) {
        Some(change) => change,
        None => {
            let before = std::fs::read(&file.path)
                .map_err(|error| format!("cannot fix {}: {error}", shown(&file.path)))?;
            Change { after: before.clone(), before }
        }
    };
    if source::decode(&change.after) != file.text {
        return Err(format!("cannot fix {}: it is not on disk as it was read", shown(&file.path)).into());
    }
    change.after =
        source::splice(&change.after, fix.edits.iter().map(|edit| (edit.span.range(), edit.text.as_str())));
    workspace.sources.load_from(&file.path, &change.after[..])?;
    changes.insert(file.path.clone(), change);
    Ok(())
}

fn patch(path: &Path, change: &Change) -> String {
    let (before, after, name) = (source::decode(&change.before), source::decode(&change.after), shown(path));
    let diff = similar::TextDiff::from_lines(&*before, &*after)
        .unified_diff()
        .header(&format!("a/{name}"), &format!("b/{name}"))
        .to_string();
    // Tabs and line ends have to survive, for the patch to apply.
    let line = |(number, line): (usize, &str)| {
        let text = line.trim_end_matches(['\r', '\n']);
        let parts = text.split('\t').map(|part| match text.chars().next() {
            _ if number < 2 => paint(BOLD, part),
            Some('+') => paint(GREEN, part),
            Some('-') => paint(RED, part),
            Some('@') => paint(BLUE, part),
            _ => inert(part),
        });
        parts.collect::<Vec<_>>().join("\t") + &line[text.len()..]
    };
    diff.split_inclusive('\n').enumerate().map(line).collect()
}

/// Adds to each finding the fix that was tried for it.
pub fn advise(workspace: &Workspace, analysed: &Analysed, mut checked: Checked) -> Checked {
    let count = if analysed.trial_size() <= ADVISED_INSTRUCTIONS { ADVISED_FINDINGS } else { 0 };
    let workspace = workspace.reusing(Reuse::Everything);
    for found in checked.diagnostics.iter_mut().take(count) {
        if let Some(fix) = workspace.fixes(analysed, found).first() {
            let flags = if fix.is_safe { "--fix" } else { "--fix --unsafe-fixes" };
            let (verb, rest) = fix.title.split_once(' ').unwrap_or_default();
            found.help.push(format!("`{flags}` will {} {rest}: {}", verb.to_lowercase(), fix.effect));
        }
    }
    checked
}
