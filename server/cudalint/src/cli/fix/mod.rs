//! `check --fix` and `check --diff`.
//!
//! Fixing goes in rounds. Each analyses its files side by side and plans fixes for them, and those are applied in
//! memory. The next round takes only the files that read something which changed. Nothing is written until the end.

mod changes;
mod plan;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use ide::{Checked, Workspace};
use lint::words;
use source::FileId;

pub use plan::advise;

use super::baseline::Baseline;
use super::walk::{self, Visited};
use super::{Outcome, Status};
use crate::output::{shown, terminal};
use changes::{Bounds, Changes};
use plan::{Plan, Planner};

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
    /// Also use fixes that are not shown to be safe, such as a new barrier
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

pub enum Fixed {
    /// The patch is printed, and the command is over.
    Shown(Status),
    /// The files are written.
    Applied {
        /// What is left in the files that are as they were last analysed.
        untouched: Visited<Checked>,
        /// The others, which have to be checked again.
        stale: Vec<PathBuf>,
    },
}

/// Fixes the findings that the baseline does not accept.
pub fn run(
    args: &Args,
    workspace: &Workspace,
    paths: &[PathBuf],
    accepted: Option<&Baseline>,
    advises: bool,
) -> Outcome<Fixed> {
    let mut workspace = workspace.clone();
    workspace.folders = changes::named_folders(paths);
    let bounds = Bounds::new(&workspace, paths);
    let planner = Planner {
        workspace: &workspace,
        accepted,
        bounds: &bounds,
        takes_unsafe: args.unsafe_fixes,
        advises,
    };
    let (mut changes, mut plans, mut errors) = (Changes::default(), BTreeMap::new(), Vec::new());
    let mut pending = paths.to_vec();
    // It ends, since each fix removes a finding and adds none.
    while !pending.is_empty() {
        let visited = walk::each_file(&workspace, &pending, |analysed| planner.plan(analysed))?;
        errors.extend(visited.errors);
        let mut changed = BTreeSet::new();
        for plan in visited.results {
            if !plan.reads_any(&changed) {
                changed.extend(changes.apply(&workspace.sources, &plan.steps));
            }
            plans.insert(plan.path.clone(), plan);
        }
        pending = take_stale(&mut plans, &changed);
    }

    let notes: BTreeSet<String> = plans.values().flat_map(notes).collect();
    if args.diff {
        terminal::print(&changes.patch())?;
        changes.messages().for_each(|message| terminal::complain("fix", message));
        notes.iter().for_each(|note| terminal::complain("note", note));
        let failed = errors.iter().map(|error| super::fail(error)).max();
        return Ok(Fixed::Shown(failed.unwrap_or(if changes.is_empty() {
            Status::Clean
        } else {
            Status::Findings
        })));
    }
    let differing = changes.write(&workspace.sources, &mut errors);
    notes.iter().for_each(|note| terminal::complain("note", note));
    let stale = take_stale(&mut plans, &differing);
    let results = plans.into_values().map(|plan| plan.checked).collect();
    Ok(Fixed::Applied { untouched: Visited { results, errors }, stale })
}

fn take_stale(plans: &mut BTreeMap<PathBuf, Plan>, changed: &BTreeSet<FileId>) -> Vec<PathBuf> {
    let stale: Vec<PathBuf> =
        plans.values().filter(|plan| plan.reads_any(changed)).map(|it| it.path.clone()).collect();
    stale.iter().for_each(|path| drop(plans.remove(path)));
    stale
}

/// What was not fixed, and why.
fn notes(plan: &Plan) -> Vec<String> {
    let withheld = plan.doubts.first().map(|first| {
        let more = words::count(plan.doubts.len() as u64, "more finding");
        let which = if plan.doubts.len() == 1 { "that" } else { "the first" };
        format!(
            "{}: `--unsafe-fixes` would fix {more}; {which} needs review, because {first}",
            shown(&plan.path)
        )
    });
    plan.refusals.iter().cloned().chain(withheld).collect()
}
