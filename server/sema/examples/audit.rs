//! Shows where `sema` disagrees with a compiler: `cargo run --example audit -- FILE [-IFOLDER] [-DMACRO]...`

use std::path::Path;

use source::{Sources, Span};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut options, mut paths) = (syntax::Options::default(), Vec::new());
    for argument in std::env::args().skip(1) {
        match argument.split_at_checked(2) {
            Some(("-I", folder)) => options.include_dirs.push(std::path::absolute(folder)?),
            Some(("-D", definition)) => options.defines.push(definition.into()),
            _ => paths.push(std::path::absolute(argument)?),
        }
    }
    let (sources, cache) = (Sources::default(), syntax::Cache::default());
    let place = |span: Span| match span.is_builtin() {
        true => "(built in)".into(),
        false => format!("{}:{}", sources.file(span.file).path.display(), sources.position(span).line),
    };
    for path in paths.iter().map(Path::new) {
        let file = sources.load(path).map_err(|error| error.to_string())?;
        let work = || cudalint_sema::audit(&sources, &file, &options, &cache);
        let (lowered, audit) = syntax::limits::on_large_stack(work)?;
        lowered.problems.iter().for_each(|problem| println!("{}: {}", place(problem.span), problem.message));
        for (depth, (span, text)) in audit.faults.iter().flat_map(|fault| fault.iter().enumerate()) {
            println!("{}{}: {text}", if depth == 0 { "" } else { "    " }, place(*span));
        }
        let (kernels, faults) = (lowered.program.kernels.len(), audit.faults.len());
        println!("{}: {kernels} kernels, {} assertions hold, {faults} faults", path.display(), audit.passed);
    }
    Ok(())
}
