//! The commands. Each has a file with its `Args` and its `run`.
//!
//! A command turns its options into settings (`common`), has `ide` analyse the files that its paths name
//! (`walk`), and hands the results to `crate::output`. It ends with status 0 for a clean result, 1 for
//! findings and 2 if it could not do the whole job. A file that fails costs only its own result.

mod banks;
mod baseline;
mod check;
mod common;
mod compare;
mod completions;
mod dump;
mod explain;
mod fix;
mod nvcc;
mod passed_over;
mod report;
mod rule;
pub mod sim;
mod verify;
mod walk;

use std::ffi::OsString;

use clap::{Args, FromArgMatches, Parser, Subcommand};

use crate::output::terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Clean = 0,
    Findings = 1,
    /// It could not do the job.
    Failed = 2,
}

/// An error is printed, and the process exits with [`Status::Failed`].
pub type Outcome<T = Status> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Finds out, from source alone, where CUDA variables live and what memory accesses cost.
#[derive(Parser)]
#[command(name = "cudalint", version, arg_required_else_help = true, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "`cudalint PATH` means `cudalint check PATH`.\n\
    Exit status: 0 no findings at warning level or above, 1 findings, 2 it could not do the job.";

#[derive(Subcommand)]
enum Command {
    /// Report findings in files and folders
    Check(Box<check::Args>),
    /// Say where each variable lives, what each access costs, and why
    Explain(Box<explain::Args>),
    /// Run a kernel on the CPU, count its memory traffic and catch its hazards
    Sim(Box<sim::Args>),
    /// Hold the analysis against the simulator
    Verify(Box<verify::Args>),
    /// Draw how an index such as `2*tid` falls on the banks of shared memory
    Banks(Box<banks::Args>),
    /// Write one HTML page of kernels, findings and source
    Report(Box<report::Args>),
    /// Say what got better or worse in each kernel, between two files, folders or git revisions
    Compare(Box<compare::Args>),
    /// Show a rule's documentation, or list the rules
    Rule(rule::Args),
    /// Print the intermediate form that the analysis reads, whose format may change
    Dump(Box<dump::Args>),
    /// Run the language server, on standard input and output
    Lsp(crate::lsp::Args),
    /// Print the completion script for a shell
    Completions(completions::Args),
}

pub fn main(running: crate::memory::Running) -> Status {
    let outcome = match parse(with_default_command(std::env::args_os().collect())) {
        Command::Check(args) => check::run(*args),
        Command::Explain(args) => explain::run(*args),
        Command::Sim(args) => sim::run(*args),
        Command::Verify(args) => verify::run(*args),
        Command::Banks(args) => banks::run(*args),
        Command::Report(args) => report::run(*args),
        Command::Compare(args) => compare::run(*args),
        Command::Rule(args) => rule::run(args),
        Command::Dump(args) => dump::run(*args),
        Command::Lsp(args) => {
            // A server stays for hours, and gives small pages back sooner.
            drop(running);
            crate::lsp::run(args)
        }
        Command::Completions(args) => completions::run(args),
    };
    outcome.unwrap_or_else(|error| fail(&error.to_string()))
}

/// Describing every command to clap takes a noticeable part of checking a small file, so `check` is
/// first tried alone. Help and errors come from the whole parser.
fn parse(arguments: Vec<OsString>) -> Command {
    let check_alone = || {
        let rest = arguments.get(1..).filter(|rest| rest.first().is_some_and(|word| word == "check"))?;
        let mut matches =
            check::Args::augment_args(clap::Command::new("check")).try_get_matches_from(rest).ok()?;
        check::Args::from_arg_matches_mut(&mut matches).ok()
    };
    check_alone().map_or_else(|| Cli::parse_from(&arguments).command, |args| Command::Check(Box::new(args)))
}

pub fn fail(message: &str) -> Status {
    terminal::complain("error", message);
    Status::Failed
}

/// Puts `check` before a path or an option. A bare word that names nothing is left for clap, which
/// suggests the command that was meant.
fn with_default_command(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let Some(first) = arguments.get(1) else { return arguments };
    let word = first.to_string_lossy();
    let is_own =
        Command::has_subcommand(&word) || ["help", "-h", "--help", "-V", "--version"].contains(&&*word);
    let is_bare_word = word.chars().all(char::is_alphabetic) && !std::path::Path::new(first).exists();
    if !is_own && !is_bare_word {
        arguments.insert(1, "check".into());
    }
    arguments
}
