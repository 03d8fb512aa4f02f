//! `cudalint dump`

use std::path::PathBuf;

use super::common::Common;
use super::{Outcome, Status};
use crate::output::terminal;

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    form: Form,
    /// Only the kernels with this name, or the instance with this name and template arguments
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Form {
    /// As written, with each function that it calls
    Raw,
    /// Inlined, folded and unrolled
    Expanded,
    /// With accesses as the machine would make them
    #[default]
    Optimised,
}

pub fn run(args: Args) -> Outcome {
    let analysed = args.common.workspace().analyse(&args.file)?;
    let is_wanted = |instance: &&ide::Instance| {
        args.kernel.as_ref().is_none_or(|name| *name == instance.function().name || *name == instance.title())
    };
    let text: String =
        analysed.instances().filter(is_wanted).map(|instance| listing(instance, args.form)).collect();
    if text.is_empty() {
        return Err("no such kernel or device function is in the file".into());
    }
    terminal::print(&text.lines().map(|line| terminal::inert(line) + "\n").collect::<String>())?;
    Ok(Status::Clean)
}

fn listing(instance: &ide::Instance, form: Form) -> String {
    let program = &instance.program;
    match form {
        Form::Raw => {
            let functions = program.reachable(instance.function).into_iter();
            functions.map(|function| program.print(&program.functions[function])).collect()
        }
        Form::Expanded => program.print(&instance.compiled.expanded),
        Form::Optimised => program.print(&instance.compiled.optimised),
    }
}
