//! `check --fix` and `check --diff`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ide::{Analysed, Checked, Fix, Reuse, Workspace};
use lint::words;

use super::{Outcome, Status, walk};
use crate::output::terminal::{self, BLUE, BOLD, GREEN, RED, inert, paint};
use crate::output::{file, place, shown};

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
}

/// A file's bytes as they were saved, and with the fixes so far.
struct Change {
    before: Vec<u8>,
    after: Vec<u8>,
}

/// Does what the flags ask. With a status, the command is over; without, the check goes on.
pub fn run(args: &Args, workspace: &Workspace, paths: &[PathBuf]) -> Outcome<Option<Status>> {
    if !args.is_asked_for() || paths.is_empty() {
        return if args.unsafe_fixes && !args.is_asked_for() {
            Err("`--unsafe-fixes` needs `--fix` or `--diff`".into())
        } else {
            Ok(None)
        };
    }
    let has_findings =
        |analysed: &Analysed| (!analysed.check().diagnostics.is_empty()).then(|| analysed.file.path.clone());
    let visited = walk::each_file(workspace, paths, has_findings)?;
    let mut changes = BTreeMap::new();
    // A trial changes one kernel, so the others need not be analysed again.
    let workspace = &workspace.reusing(Reuse::Everything);
    // One at a time, since files may share a header.
    for path in visited.results.iter().flatten() {
        fix_file(args, workspace, path, &mut changes)?;
    }
    if args.fix {
        for (path, change) in &changes {
            file::replace(path, &change.after)?;
        }
        return Ok(None);
    }
    terminal::print(&changes.iter().map(|(path, change)| patch(path, change)).collect::<String>())?;
    let failed = visited.errors.iter().map(|error| super::fail(error)).max();
    Ok(Some(failed.unwrap_or(if changes.is_empty() { Status::Clean } else { Status::Findings })))
}

/// It ends, since each fix removes a finding and adds none.
fn fix_file(
    args: &Args,
    workspace: &Workspace,
    path: &Path,
    changes: &mut BTreeMap<PathBuf, Change>,
) -> Outcome<()> {
    loop {
        let analysed = workspace.analyse(path)?;
        let mut withheld = 0;
        let next = analysed.check().diagnostics.into_iter().find_map(|found| {
            let fixes = workspace.fixes(&analysed, &found);
            withheld += u64::from(!fixes.is_empty());
            Some((found.span, fixes.into_iter().find(|fix| fix.is_safe || args.unsafe_fixes)?))
        });
        let Some((span, fix)) = next else {
            if withheld > 0 {
                terminal::complain(
                    "note",
                    &format!(
                        "{}: `--unsafe-fixes` would fix {}",
                        shown(path),
                        words::count(withheld, "more finding")
                    ),
                );
            }
            return Ok(());
        };
        let message = format!("{}: {} ({})", place(&workspace.sources, span), fix.title, fix.effect);
        apply(workspace, &fix, changes)?;
        terminal::complain(if args.fix { "fixed" } else { "fix" }, &message);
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
    let size: usize = analysed.instances().map(|instance| instance.compiled.expanded.insts.len()).sum();
    let workspace = workspace.reusing(Reuse::Everything);
    for found in
        checked.diagnostics.iter_mut().take(if size <= ADVISED_INSTRUCTIONS { ADVISED_FINDINGS } else { 0 })
    {
        if let Some(fix) = workspace.fixes(analysed, found).first() {
            let flags = if fix.is_safe { "--fix" } else { "--fix --unsafe-fixes" };
            let (verb, rest) = fix.title.split_once(' ').unwrap_or_default();
            found.help.push(format!("`{flags}` will {} {rest}: {}", verb.to_lowercase(), fix.effect));
        }
    }
    checked
}
