//! Each file in `tests/language` checks itself with `assert` and `static_assert`, and passes under g++ or nvcc as well.

use std::path::Path;

use source::Sources;

use crate::support::{audit_in, gaps};

fn run(name: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/language/{name}.cu"));
    let sources = Sources::default();
    let (lowered, audit) = audit_in(&sources, &std::fs::read_to_string(path).unwrap());
    let problems = lowered
        .problems
        .iter()
        .filter(|problem| !matches!(problem.kind, syntax::ProblemKind::MissingInclude(_)));
    let mut faults: Vec<_> = problems.map(|problem| (problem.span, problem.message.clone())).collect();
    let kernel = &lowered.program.kernels[0];
    faults.extend(gaps(&lowered, kernel));
    faults.extend(audit.faults.into_iter().flatten().filter(|(span, _)| !span.is_builtin()));

    let launch = sim::Launch { grid: [1; 3], block: [1; 3], ..Default::default() };
    let function = &lowered.program.functions[kernel.function];
    let outcome =
        sim::run(&lowered.program, function, &launch, &Default::default(), &mut sim::Strict, &|_| true);
    faults.extend(outcome.stop.map(|stop| (stop.span, format!("{:?}", stop.reason))));
    faults.dedup_by(|a, b| a.1 == b.1);
    let faults: Vec<_> =
        faults.iter().map(|(span, text)| format!("{}: {text}", sources.position(*span).line)).collect();
    assert!(faults.is_empty(), "{name}.cu: {faults:#?}");
    assert_eq!(outcome.blocks, 1);
}

macro_rules! files {
    ($($name:ident)*) => { $(#[test] fn $name() { run(stringify!($name)) })* };
}

files!(classes concepts constants conversions folds frameworks generated idioms lambdas libraries statements templates views);
