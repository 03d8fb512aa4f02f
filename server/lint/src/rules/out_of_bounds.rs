use analysis::bounds::{BadAddress, BadAddressKind, Grounds, TargetKind};
use analysis::hazards::{Hazard, HazardKind, Touch};
use ir::VariableId;
use source::Span;

use crate::accesses::verb;
use crate::describe_bounds::{signed, target, thread, when, with_run};
use crate::rule::rule;
use crate::{Check, Context, Diagnostic, witnesses, words};

rule! {
    /// An access outside an array, a row, or the buffer or the dynamic shared memory that a launch gives.
    ///
    /// ## Why
    /// A small overrun rarely faults. It reads or damages a neighbouring variable or buffer, and one
    /// that stays inside a two-dimensional array escapes `compute-sanitizer` too.
    ///
    /// The finding names a thread that surely makes the access. A loop or a guard with an unknown
    /// bound never supports one, and a read whose value is never used is not reported.
    ///
    /// A buffer in global memory is checked if the call that makes it is in sight of the launch. Its size
    /// may be open, as `n * sizeof(float)` is. The finding then names a value of `n`. Since the caller may
    /// never pass that value, an overrun is reported in only three cases:
    ///
    /// - it happens at every size that was tried;
    /// - the host rounds the grid up, and the extra threads overrun;
    /// - a shared array overruns as soon as the grid has a second block.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void rotate(float *data) {
    ///     extern __shared__ float ring[];
    ///     ring[threadIdx.x] = data[threadIdx.x];
    ///     __syncthreads();
    ///     data[threadIdx.x] = ring[(threadIdx.x + 1) % blockDim.x];
    /// }
    ///
    /// void launch(float *data) { rotate<<<1, 256, 256>>>(data); }
    /// ```
    ///
    /// ## Instead
    /// The launch's third figure counts bytes.
    /// ```cuda
    /// __global__ void rotate(float *data) {
    ///     extern __shared__ float ring[];
    ///     ring[threadIdx.x] = data[threadIdx.x];
    ///     __syncthreads();
    ///     data[threadIdx.x] = ring[(threadIdx.x + 1) % blockDim.x];
    /// }
    ///
    /// void launch(float *data) { rotate<<<1, 256, 256 * sizeof(float)>>>(data); }
    /// ```
    "out-of-bounds", Error, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    let report = |hazard: &Hazard| {
        let finding = match hazard.kind {
            HazardKind::OutOfBounds { ref touch, size } => outside(cx, hazard, touch, size),
            HazardKind::DynamicOverrun { ref touch, size, needed, launch } => {
                past_launch(cx, hazard, touch, size, needed, launch)
            }
            HazardKind::RowOverrun { variable, index, length } => {
                past_row(cx, hazard, variable, index, length)
            }
            _ => return None,
        };
        Some(witnesses::with_shape(cx, finding, hazard))
    };
    let outside = cx.facts.bad_addresses.iter().filter(|bad| bad.kind == BadAddressKind::Outside);
    cx.facts.hazards.iter().filter_map(report).chain(outside.map(|bad| outside_launch(cx, bad))).collect()
}

fn outside_launch(cx: &Context, bad: &BadAddress) -> Diagnostic {
    let (name, width, bytes) = (target(cx, bad), i64::from(bad.width), bad.target.bytes.unwrap_or(0));
    let is_whole = bad.is_element && bad.offset % width == 0 && bytes % width == 0;
    let (place, size) = match is_whole {
        true => (format!("element {}", signed(bad.offset / width)), signed(bytes / width)),
        false => (
            format!("{} at byte {}", words::bytes(bad.width.into()), signed(bad.offset)),
            words::count(bytes.unsigned_abs(), "byte"),
        ),
    };
    let end = if bad.offset < 0 { "before its start".to_owned() } else { format!("which has only {size}") };
    let message =
        format!("{} {} {place} of {name}, {end}{}", thread(bad), verb(bad.operation), when(&bad.run));
    let mut finding = Diagnostic::new(&RULE, bad.span, message).label("out of bounds");
    finding = bad.others.iter().fold(finding, |finding, &other| finding.related(other, "out of bounds too"));
    let is_dynamic = match bad.target.kind {
        TargetKind::Buffer { made: Some(made), .. } => {
            finding = finding.related(made, format!("{name} is made here"));
            false
        }
        TargetKind::Buffer { made: None, .. } => false,
        TargetKind::Shared(variable) => {
            finding = declared(cx, finding, variable);
            cx.program().variables[variable].is_dynamic
        }
    };
    with_run(finding, &bad.run).help(match bad.run.grounds {
        Grounds::SecondBlock => "each block has its own shared memory: index it by `threadIdx` alone",
        _ if bad.offset < 0 => "guard the access, so that the first threads stay inside",
        Grounds::RoundedGrid => "hand the kernel the size, and let the threads beyond it do nothing",
        _ if is_dynamic => "the launch's third figure counts bytes: make it cover every thread's index",
        _ => "guard the access, or make the buffer large enough; its size counts bytes",
    })
}

fn outside(cx: &Context, hazard: &Hazard, touch: &Touch, size: Option<u64>) -> Diagnostic {
    let (action, name) = (witnesses::action(cx, hazard, touch), cx.name(touch.variable));
    let starts_inside = touch.offset.zip(size).is_some_and(|(offset, size)| offset.unsigned_abs() < size);
    let place = match touch.offset {
        Some(..0) => format!("before the start of {name}"),
        _ if starts_inside => {
            format!("and its {} run past the end of {name}", words::bytes(touch.width.into()))
        }
        _ => format!("past the end of {name}"),
    };
    let finding = Diagnostic::new(&RULE, hazard.span, format!("{action}, {place}")).label("out of bounds");
    declared(cx, finding, touch.variable)
        .help("guard the access, or make the array large enough for every thread's index")
}

fn past_launch(
    cx: &Context,
    hazard: &Hazard,
    touch: &Touch,
    size: u64,
    needed: u64,
    launch: Span,
) -> Diagnostic {
    let given = if size == 0 { "no".into() } else { format!("only {} of", words::bytes(size)) };
    let message = format!(
        "{}, but the launch gives {given} dynamic shared memory",
        witnesses::action(cx, hazard, touch)
    );
    let finding = Diagnostic::new(&RULE, hazard.span, message)
        .label("out of bounds")
        .related(launch, format!("gives {}", words::bytes(size)));
    finding.help(match needed > size {
        _ if cx.is_python_launch(launch) => {
            "give the size in bytes, as `shared_mem=` in CuPy or `shared=` in PyCUDA".into()
        }
        true => format!(
            "the launch's third figure counts bytes, and the block uses at least {}",
            words::number(needed)
        ),
        false => "give the size in bytes as the launch's third figure: `<<<grid, block, bytes>>>`".into(),
    })
}

fn past_row(cx: &Context, hazard: &Hazard, variable: VariableId, index: i64, length: u64) -> Diagnostic {
    let (thread, name) = (witnesses::thread(hazard), cx.name(variable));
    let message = format!(
        "{thread} uses index {index} in a part of {name} that has {}",
        words::count(length, "element")
    );
    let finding =
        Diagnostic::new(&RULE, hazard.span, message).label("reaches into the neighbouring row or field");
    declared(cx, finding, variable).help("guard the access, or widen the row")
}

fn declared(cx: &Context, finding: Diagnostic, variable: VariableId) -> Diagnostic {
    finding.related(
        cx.program().variables[variable].span,
        format!("declared as `{}`", cx.program().type_of(variable).name),
    )
}
