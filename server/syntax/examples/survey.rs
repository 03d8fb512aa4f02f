//! Parses every item and body of the given files, and prints what could not be read.
//!
//!     cargo run -p cudalint-syntax --example survey -- [-IDIR]... FILE...

use std::path::Path;

use cudalint_syntax::ast::{Decl, DeclKind, Definition};
use cudalint_syntax::{Cache, Options, Prelude, ProblemKind, Unit, read};
use source::Sources;

/// Gives the number of bodies.
fn parse_bodies(unit: &Unit, decls: &[Decl]) -> usize {
    let count = |decl: &Decl| match &decl.kind {
        DeclKind::Function(function) => match &function.definition {
            Definition::Body(body) => {
                unit.body(body);
                1
            }
            _ => 0,
        },
        DeclKind::Class(class) => {
            class.body.as_ref().map_or(0, |body| parse_bodies(unit, &unit.members(body).decls))
        }
        _ => 0,
    };
    decls.iter().map(count).sum()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (flags, paths): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|arg| arg.starts_with("-I"));
    let options =
        Options { include_dirs: flags.iter().map(|flag| flag[2..].into()).collect(), ..Options::default() };
    let prelude = Box::leak(Box::new(Prelude::new(Prelude::compile("")?.leak())));
    let (sources, cache, mut bodies) = (Sources::default(), Cache::default(), 0);
    for path in paths {
        let unit = read(&sources, &sources.load(Path::new(&path))?, &options, &cache, prelude);
        for id in unit.items() {
            bodies += parse_bodies(&unit, unit.declarations(id));
        }
        for problem in
            unit.problems().iter().filter(|problem| !matches!(problem.kind, ProblemKind::MissingInclude(_)))
        {
            let file = sources.file(problem.span.file);
            let at = file.position(problem.span.start);
            let line = file.line_span(at.line).map_or("", |line| file.slice(line).trim());
            println!("{}:{}:{}: {}: {line:.120}", file.path.display(), at.line, at.column, problem.message);
        }
    }
    eprintln!("{bodies} bodies");
    Ok(())
}
