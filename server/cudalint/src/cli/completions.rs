//! `cudalint completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome, Status};
use crate::output::terminal;

#[derive(clap::Args)]
#[command(
    after_help = "For bash: cudalint completions bash > ~/.local/share/bash-completion/completions/cudalint"
)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "cudalint", &mut script);
    terminal::print(&String::from_utf8(script)?)?;
    Ok(Status::Clean)
}
