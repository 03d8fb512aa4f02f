use std::path::Path;

use cudalint_sema::Lowered;
use ir::{Kernel, Op, UnknownKind};
use source::Sources;

pub fn lower_in(sources: &Sources, code: &str) -> Lowered {
    let file = sources.set_buffer(Path::new("/snippet/test.cu"), code.to_owned());
    let work = || cudalint_sema::lower(sources, &file, &Default::default(), &Default::default());
    syntax::limits::on_large_stack(work).unwrap()
}

/// Also evaluates each `static_assert`.
pub fn audit_in(sources: &Sources, code: &str) -> (Lowered, cudalint_sema::Audit) {
    let file = sources.set_buffer(Path::new("/snippet/test.cu"), code.to_owned());
    let work = || cudalint_sema::audit(sources, &file, &Default::default(), &Default::default());
    syntax::limits::on_large_stack(work).unwrap()
}

pub fn lower(code: &str) -> Lowered {
    lower_in(&Sources::default(), code)
}

/// Each thing that a kernel reaches and that was not understood, with its place.
pub fn gaps(lowered: &Lowered, kernel: &Kernel) -> Vec<(source::Span, String)> {
    let mut gaps = Vec::new();
    for id in lowered.program.reachable(kernel.function) {
        let function = &lowered.program.functions[id];
        function.walk(&function.body, &mut |_, inst| match &inst.op {
            Op::Unknown(unknown, _) if unknown.kind != UnknownKind::Computation => {
                gaps.push((inst.span, unknown.reason.clone()))
            }
            _ => {}
        });
    }
    gaps
}
