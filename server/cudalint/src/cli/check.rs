//! `cudalint check`: the findings of some files, and whether they fail the gate.
//!
//! Fixes are applied first, if they are asked for. Then the files are analysed, the baseline hides the places
//! that it accepts, and what is left is grouped by cause and printed. The exit status is worked out last,
//! from that same `Run`, so it never disagrees with the output.

use std::path::{Path, PathBuf};

use ide::settings::{self, Settings};
use ide::{Checked, Reuse, Workspace};
use lint::rules::unused_allow;
use lint::{Check, Level};

use super::baseline::{self, Baseline};
use super::common::Common;
use super::fix::Fixed;
use super::walk::Visited;
use super::{Outcome, Status, fail, fix, passed_over, rule, walk};
use crate::output::{self, Format, Run, summary, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders, or `-` for standard input [default: the current folder]
    paths: Vec<PathBuf>,
    /// How findings are written
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The order of the findings
    #[arg(long, value_enum, default_value_t)]
    sort: Order,
    /// Report each place on its own, and not one finding for each cause
    #[arg(long)]
    ungrouped: bool,
    /// Run only these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule::Name, hide_possible_values = true)]
    select: Vec<&'static str>,
    /// Do not run these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule::Name, hide_possible_values = true)]
    ignore: Vec<&'static str>,
    /// Count the findings by rule, and the reasons why code was not understood
    #[arg(long)]
    statistics: bool,
    /// The path that standard input stands for, which decides its headers and settings
    #[arg(long, value_name = "PATH", default_value = "stdin.cu")]
    stdin_filename: PathBuf,
    /// Skip excluded files even if they are named, as a commit hook names them
    #[arg(long)]
    force_exclude: bool,
    #[command(flatten)]
    fixes: fix::Args,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Order {
    /// By file and line
    #[default]
    Place,
    /// Errors first, and then by what there is to gain
    Impact,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What fails the check")]
struct Gate {
    /// The lowest level that exits 1: info, warning, error, or off for none [default: warning]
    #[arg(long, value_name = "LEVEL", value_parser = settings::level_named)]
    fail_on: Option<Level>,
    /// Exit 1 if fewer than this percentage of kernels were understood fully
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_understood: Option<f64>,
    /// Report only the findings that are not in this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept all of today's findings, by writing them to this file
    #[arg(long, value_name = "FILE", conflicts_with = "baseline", value_parser = walk::destination)]
    write_baseline: Option<PathBuf>,
}

fn percentage(text: &str) -> Result<f64, String> {
    settings::percentage(text.trim_end_matches('%').parse().unwrap_or(f64::NAN))
}

pub fn run(mut args: Args) -> Outcome {
    if args.statistics && !matches!(args.format, Format::Text | Format::Concise) {
        return Err("`--statistics` goes only with `--format text` and `--format concise`".into());
    }
    args.fixes.validate()?;
    let workspace = workspace(&args);
    let accepted = args.gate.baseline.as_deref().map(Baseline::read).transpose()?;
    if args.paths.is_empty() {
        args.paths.push(".".into());
    }
    read_standard_input(&mut args, &workspace)?;
    args.paths.sort();
    let settings = gate_settings(&workspace, &args.paths)?;
    if args.force_exclude {
        args.paths.retain(|path| !is_excluded(&workspace, path));
    }

    let advises = args.format == Format::Text && !args.statistics;
    let mut earlier = Visited::default();
    let mut paths = args.paths.clone();
    if args.fixes.is_asked_for() && !paths.is_empty() {
        match fix::run(&args.fixes, &workspace, &paths, accepted.as_ref(), advises)? {
            Fixed::Shown(status) => return Ok(status),
            Fixed::Applied { untouched, stale } => (earlier, paths) = (untouched, stale),
        }
    }

    let mut run = check(&workspace, &paths, advises, earlier)?;
    run.notes.extend(passed_over::gaps(&workspace, &args.paths, &run.read));
    // A commit hook names only the files that have changed, which need not have the template.
    if !args.force_exclude {
        let idle = Vec::from_iter(idle_instances(&run, &args.common.instantiate));
        run.errors.extend(idle);
    }
    if let Some(path) = &args.gate.write_baseline {
        return write_baseline(path, run);
    }
    let is_on = |name: &str| lint::rules::find(name).is_some_and(|rule| settings.is_on(rule));
    let hidden = accepted.map(|accepted| accepted.apply(&mut run, is_on));
    if args.ungrouped {
        run.diagnostics = run.diagnostics.drain(..).flat_map(|found| lint::by_cause(vec![found])).collect();
    } else {
        run.group();
    }
    if args.sort == Order::Impact {
        run.diagnostics.sort_by(lint::Diagnostic::by_urgency);
    }
    terminal::print(&output::render(&run, args.format, args.statistics))?;
    summary::complain(&run, args.format);
    let notes = hidden.into_iter().chain(idle_settings(&run, &settings, &args.paths));
    notes.for_each(|note| terminal::complain("note", &note));
    if matches!(args.format, Format::Sarif | Format::Gitlab) {
        // These go to a file, and the job's log should still say what was checked.
        anstream::eprint!("{}", summary::totals(&run));
    }
    Ok(status(&run, &settings, args.paths.iter().any(|path| path.is_dir())))
}

fn workspace(args: &Args) -> Workspace {
    let mut workspace = args.common.workspace();
    workspace.overrides.selected = args.select.clone();
    workspace.overrides.ignored = args.ignore.clone();
    workspace.overrides.fail_on = args.gate.fail_on;
    workspace.overrides.min_understood = args.gate.min_understood;
    // A fix changes one kernel, so the others need not be analysed again.
    workspace.reusing(if args.fixes.is_asked_for() { Reuse::Everything } else { Reuse::Nothing })
}

/// One run has one gate: the strictest of those of its paths.
fn gate_settings(workspace: &Workspace, paths: &[PathBuf]) -> Outcome<Settings> {
    let mut gate = workspace.settings(&paths[0])?;
    let strictness = |level: &Option<Level>| (*level == Some(Level::Off), level.unwrap_or(Level::Warning));
    // A path whose settings are faulty is reported when it is analysed.
    for other in paths[1..].iter().filter_map(|path| workspace.settings(path).ok()) {
        gate.fail_on = std::cmp::min_by_key(gate.fail_on, other.fail_on, strictness);
        gate.min_understood = gate.min_understood.into_iter().chain(other.min_understood).reduce(f64::max);
    }
    Ok(gate)
}

fn read_standard_input(args: &mut Args, workspace: &Workspace) -> Outcome<()> {
    if let Some(path) = args.paths.iter_mut().find(|path| path.as_os_str() == "-") {
        if args.fixes.is_asked_for() {
            return Err("standard input cannot be fixed; name the file".into());
        }
        path.clone_from(&args.stdin_filename);
        let loaded = workspace.sources.load_from(path, std::io::stdin());
        loaded.map_err(|cause| format!("cannot read standard input: {cause}"))?;
    }
    Ok(())
}

/// A file with faulty settings is kept, so that its analysis reports them.
fn is_excluded(workspace: &Workspace, path: &Path) -> bool {
    workspace.settings(path).is_ok_and(|settings| settings.excludes(&source::normalize(path)))
}

/// Adds the results of `paths` to those that are there.
fn check<'a>(
    workspace: &'a Workspace,
    paths: &[PathBuf],
    advises: bool,
    mut all: Visited<Checked>,
) -> Outcome<Run<'a>> {
    if !paths.is_empty() {
        let visited = walk::each_file(workspace, paths, |analysed| {
            if advises { fix::advise(workspace, analysed, analysed.check()) } else { analysed.check() }
        })?;
        all.results.extend(visited.results);
        all.errors.extend(visited.errors);
    }
    Ok(Run::new(&workspace.sources, all.results, all.errors))
}

fn write_baseline(path: &Path, mut run: Run) -> Outcome {
    summary::complain(&run, Format::Text);
    // A file that passes a limit gives the same findings each time, so those can be accepted.
    if !run.errors.is_empty() {
        return Err(format!("{} was not written, because not every file was checked", path.display()).into());
    }
    baseline::write(path, &run)?;
    let written = baseline::counted(run.diagnostics.clone());
    run.group();
    anstream::eprint!("{}", summary::totals(&run));
    terminal::complain("note", &format!("wrote {written} to {}", path.display()));
    Ok(if run.is_incomplete() { Status::Failed } else { Status::Clean })
}

/// What was asked for and could not apply, which would otherwise pass for a clean result.
fn idle_settings(run: &Run, settings: &Settings, paths: &[PathBuf]) -> Vec<String> {
    let simulators = settings.selected.iter().filter(|&&name| {
        name != unused_allow::RULE.name
            && lint::rules::find(name).is_some_and(|rule| matches!(rule.check, Check::Elsewhere))
    });
    let mut notes: Vec<String> =
        simulators.map(|name| format!("only `cudalint sim` finds `{name}`")).collect();
    let is_whole_project =
        |root: &PathBuf| paths.iter().any(|path| root.starts_with(source::normalize(path)));
    if settings.root.as_ref().is_some_and(is_whole_project) {
        let patterns = settings.kernels.iter().map(|entry| &entry.name);
        let idle =
            patterns.filter(|pattern| !run.kernels.iter().any(|kernel| pattern.is_match(&kernel.name)));
        notes.extend(
            idle.map(|pattern| format!("no kernel matches `{}` in {}", pattern.glob(), settings::FILE_NAME)),
        );
    }
    if settings.root.as_ref().is_none_or(is_whole_project) {
        notes.extend(idle_instances(run, &settings.instances).filter(|note| !run.errors.contains(note)));
    }
    notes
}

fn idle_instances<'a>(run: &'a Run, instances: &'a [String]) -> impl Iterator<Item = String> + 'a {
    let is_idle = |instance: &&String| {
        let name = instance.split('<').next().and_then(|path| path.rsplit("::").next()).map(str::trim);
        !run.kernels.iter().any(|kernel| Some(&*kernel.name) == name)
    };
    let idle = instances.iter().filter(is_idle);
    idle.map(|instance| format!("there is no kernel template to make `{instance}` from"))
}

fn status(run: &Run, settings: &Settings, searched_folder: bool) -> Status {
    if run.is_incomplete() {
        return Status::Failed;
    }
    if let Some(shortfall) = settings.min_understood.and_then(|least| shortfall(run, least, searched_folder))
    {
        fail(&shortfall);
        return Status::Findings;
    }
    let gate = settings.fail_on.unwrap_or(Level::Warning);
    let fails = gate != Level::Off && run.diagnostics.iter().any(|found| found.level >= gate);
    if fails { Status::Findings } else { Status::Clean }
}

/// A named file may well hold no kernel. A folder with none is more likely the wrong folder.
fn shortfall(run: &Run, least: f64, searched_folder: bool) -> Option<String> {
    if run.kernels.is_empty() && searched_folder && least > 0.0 {
        return Some(format!("no kernel was found, and {least}% must be understood fully"));
    }
    let understood = run.understood_percent();
    (understood < least)
        .then(|| format!("{understood:.1}% of the kernels were understood fully, and {least}% are required"))
}
