//! `cudalint check`

use std::path::{Path, PathBuf};

use ide::Workspace;
use ide::settings::{self, Settings};
use lint::Level;

use super::common::Common;
use super::{Outcome, Status, fail, walk};
use crate::output::{self, Format, Run, summary, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Files and folders, or `-` for standard input [default: the current folder]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Run only these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_name)]
    select: Vec<&'static str>,
    /// Do not run these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule_name)]
    ignore: Vec<&'static str>,
    /// The lowest level that exits 1: info, warning, error, or off for none [default: warning]
    #[arg(long, value_name = "LEVEL", value_parser = settings::level_named)]
    fail_on: Option<Level>,
    /// Exit 1 if fewer than this percentage of kernels were understood fully
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_understood: Option<f64>,
    /// Count the findings by rule, and the reasons why code was not understood
    #[arg(long)]
    statistics: bool,
    /// The path that standard input stands for, which decides its headers and settings
    #[arg(long, value_name = "PATH", default_value = "stdin.cu")]
    stdin_filename: PathBuf,
    #[command(flatten)]
    common: Common,
}

fn rule_name(name: &str) -> Result<&'static str, String> {
    settings::rule_named(name).map(|rule| rule.name)
}

fn percentage(text: &str) -> Result<f64, String> {
    settings::percentage(text.trim_end_matches('%').parse().unwrap_or(f64::NAN))
}

pub fn run(mut args: Args) -> Outcome {
    let mut workspace = args.common.workspace();
    workspace.overrides.selected = args.select.clone();
    workspace.overrides.ignored = args.ignore.clone();
    workspace.overrides.fail_on = args.fail_on;
    workspace.overrides.min_understood = args.min_understood;
    read_standard_input(&mut args, &workspace)?;

    let visited = walk::each_file(&workspace, &args.paths, |analysed| analysed.check())?;
    let run = Run::new(&workspace.sources, visited.results, visited.errors);
    terminal::print(&output::render(&run, args.format, args.statistics))?;
    summary::complain(&run, args.format);
    Ok(status(&run, &workspace.settings(gate_folder(&args.paths))?))
}

fn read_standard_input(args: &mut Args, workspace: &Workspace) -> Outcome<()> {
    if let Some(path) = args.paths.iter_mut().find(|path| path.as_os_str() == "-") {
        path.clone_from(&args.stdin_filename);
        let loaded = workspace.sources.load_from(path, std::io::stdin());
        loaded.map_err(|cause| format!("cannot read standard input: {cause}"))?;
    }
    Ok(())
}

/// One run has one gate, so `fail-on` and `min-understood` are those that apply to its first path.
fn gate_folder(paths: &[PathBuf]) -> &Path {
    paths.first().map_or(Path::new("."), PathBuf::as_path)
}

fn status(run: &Run, settings: &Settings) -> Status {
    if !run.errors.is_empty() || run.hit_limit() {
        return Status::Failed;
    }
    let understood = run.understood_percent();
    if let Some(least) = settings.min_understood.filter(|&least| understood < least) {
        fail(&format!("{understood:.1}% of the kernels were understood fully, and {least}% are required"));
        return Status::Findings;
    }
    let gate = settings.fail_on.unwrap_or(Level::Warning);
    let fails = gate != Level::Off && run.diagnostics.iter().any(|found| found.level >= gate);
    if fails { Status::Findings } else { Status::Clean }
}
