//! `cudalint compare`: what changed in each kernel between two versions.
//!
//! Each version is a [`Side`]: a path, perhaps in a git revision, with macros of its own. The two are
//! analysed apart, `ide::compare` pairs and judges their kernels, and this module turns the arguments into
//! sides and the verdicts into an exit status.

mod revision;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ide::compare::{self, Figure, Snapshot, Verdict};
use ide::{Checked, Workspace};

use super::common::{self, Common};
use super::{Outcome, Status, walk};
use crate::output::comparison::{self, Format};
use crate::output::{self, Run, summary, terminal};
use revision::Revision;

/// More shared bytes or registers are often the price of a gain, and matter where occupancy falls.
const GATED: [&str; 5] = ["wavefronts", "sectors", "local", "occupancy", "understood"];

#[derive(clap::Args)]
pub struct Args {
    /// A file, a folder, a git revision, REVISION:PATH, or a range such as `main..HEAD` for both sides
    old: PathBuf,
    /// The same [default: the working tree for a revision, and else OLD again]
    new: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit 1 if a kernel got worse in one of these figures [default: all but shared and registers]
    #[arg(long, value_name = "FIGURES", num_args = 0..=1, require_equals = true, value_delimiter = ',')]
    #[arg(default_missing_values = GATED, value_parser = Figure::ALL.map(Figure::name))]
    fail_on_regression: Vec<String>,
    /// Only this kernel, as `name`, or as `name<float, 32>` for one instance
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The same for the old side alone
    #[arg(long, value_name = "NAME")]
    old_kernel: Option<String>,
    /// The same for the new side alone
    #[arg(long, value_name = "NAME")]
    new_kernel: Option<String>,
    /// Define a macro on the old side alone
    #[arg(long, value_name = "NAME[=VALUE]")]
    old_define: Vec<String>,
    /// Define a macro on the new side alone
    #[arg(long, value_name = "NAME[=VALUE]")]
    new_define: Vec<String>,
    #[command(flatten)]
    common: Common,
}

/// One of the two versions.
struct Side<'a> {
    name: &'static str,
    /// None for the working tree.
    revision: Option<Revision>,
    /// A file or a folder.
    path: PathBuf,
    kernel: Option<&'a str>,
    defines: &'a [String],
}

pub fn run(args: Args) -> Outcome {
    let [(old_revision, old_path), (new_revision, new_path)] = versions(&args.old, args.new.as_deref())?;
    // A bare revision stands for the other side's path.
    let path = |own: &Option<PathBuf>, other: &Option<PathBuf>| {
        source::normalize(own.as_deref().or(other.as_deref()).unwrap_or(Path::new(".")))
    };
    let old = Side {
        name: "old",
        revision: old_revision,
        path: path(&old_path, &new_path),
        kernel: args.old_kernel.as_deref().or(args.kernel.as_deref()),
        defines: &args.old_define,
    };
    let new = Side {
        name: "new",
        revision: new_revision,
        path: path(&new_path, &old_path),
        kernel: args.new_kernel.as_deref().or(args.kernel.as_deref()),
        defines: &args.new_define,
    };
    if args.new.is_none() && old.revision.is_none() && (old.kernel, old.defines) == (new.kernel, new.defines)
    {
        return Err(
            "name a second version, or tell the two apart with `--new-define` or `--new-kernel`".into()
        );
    }

    let (before, after) = (old.read(&args.common)?, new.read(&args.common)?);
    let same_file = |a: &Snapshot, b: &Snapshot| {
        a.path == b.path || old.inside(a).is_some_and(|way| Some(way) == new.inside(b))
    };
    let pairs = compare::pair(before, after, same_file, old.kernel.is_some() && new.kernel.is_some());
    terminal::print(&comparison::render(&pairs, args.format))?;
    // No figure can be vouched for in a kernel that is no longer understood.
    let is_gated = |figure: Figure| {
        args.fail_on_regression.iter().any(|name| name == figure.name() || figure == Figure::Understood)
    };
    let mut changes = pairs.iter().flat_map(compare::Pair::changes);
    let fails = changes.any(|change| change.verdict == Verdict::Worse && is_gated(change.figure));
    Ok(if fails { Status::Findings } else { Status::Clean })
}

/// What an argument names: a revision, a path, or both.
type Version = (Option<Revision>, Option<PathBuf>);

/// The old one and the new one. A range gives both revisions, and may be followed by a path, as for `git diff`.
fn versions(first: &Path, second: Option<&Path>) -> Outcome<[Version; 2]> {
    let text = first.to_string_lossy();
    let range = Revision::range(&text).filter(|_| !first.exists());
    let range =
        range.transpose().map_err(|cause| format!("`{text}` is no file, folder or git range: {cause}"))?;
    match range {
        Some(revisions) => Ok(revisions.map(|revision| (Some(revision), second.map(Path::to_owned)))),
        None => Ok([split(first)?, second.map(split).transpose()?.unwrap_or_default()]),
    }
}

/// What exists as a path is one. A bare revision has no path.
fn split(argument: &Path) -> Outcome<Version> {
    if argument.exists() {
        return Ok((None, Some(argument.to_owned())));
    }
    let text = argument.to_string_lossy();
    let (name, path) = text.split_once(':').map_or((&*text, None), |(name, path)| (name, Some(path.into())));
    let revision = Revision::find(name)
        .map_err(|cause| format!("`{text}` is no file, folder or git revision: {cause}"))?;
    Ok((Some(revision), path))
}

impl Side<'_> {
    /// Half a comparison would show kernels as added or removed, so any file that fails is an error.
    fn read(&self, common: &Common) -> Outcome<Vec<Snapshot>> {
        let workspace = self.workspace(common)?;
        let paths = match &self.revision {
            Some(revision) => revision.lay_over(&workspace.sources, &self.path)?,
            None => vec![self.path.clone()],
        };
        let visited = walk::each_file(&workspace, &paths, |analysed| {
            let problems = analysed.units.iter().flat_map(|unit| unit.problems.clone()).collect();
            (analysed.snapshots(), Checked { problems, ..Checked::default() })
        })?;
        let (snapshots, problems): (Vec<_>, Vec<_>) = visited.results.into_iter().unzip();
        let run = Run::new(&workspace.sources, problems, visited.errors);
        summary::complain(&run, output::Format::Text);
        if run.is_incomplete() {
            return Err(
                format!("nothing was compared, because the {} side was not read whole", self.name).into()
            );
        }
        // Several files may bring the same kernel of a header.
        let (mut snapshots, mut seen) = (snapshots.concat(), BTreeSet::new());
        snapshots.retain(|it| {
            seen.insert((it.path.clone(), it.line, it.name.clone(), it.template_args.clone(), it.arch.rank()))
        });
        if let Some(kernel) = self.kernel {
            common::keep_named(&mut snapshots, kernel, |it| (&it.name, &it.template_args));
            if snapshots.is_empty() {
                return Err(format!("the {} side has no kernel `{kernel}`", self.name).into());
            }
        }
        Ok(snapshots)
    }

    fn workspace(&self, common: &Common) -> Outcome<Workspace> {
        let mut workspace = common.workspace();
        workspace.overrides.defines.extend_from_slice(self.defines);
        let instance =
            self.kernel.filter(|kernel| kernel.contains('<')).map(ide::settings::instance).transpose()?;
        workspace.overrides.instances.extend(instance);
        Ok(workspace)
    }

    /// The way to a kernel's file from this side's folder. It is empty for the file that was named.
    fn inside<'k>(&self, kernel: &'k Snapshot) -> Option<&'k Path> {
        kernel
            .path
            .strip_prefix(&self.path)
            .ok()
            .or_else(|| kernel.path.strip_prefix(self.path.parent()?).ok())
    }
}
