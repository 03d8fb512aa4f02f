//! Accesses and their costs in words: the sentences of `explain` and hover, and what rules share.
//!
//! One place in the source may compile to several instructions, and a [`Place`] gathers them. The rules on
//! banks, sectors and constant memory all pick their costly places here, and take the same phrases for an
//! access, its step between lanes and its block shape, so they agree with each other and with hover.

use analysis::access::{
    Access, Assumption, Cost, Evidence, Factor, Object, Operation, Outcome, Reason, Request, Shape, Stride,
    Unknown,
};
use ir::{Builtin, Space, Type, TypeKind};
use source::Span;

use crate::{Context, Diagnostic, Impact, words};

/// What an access costs, or why that is not known, in one sentence with no full stop.
pub fn describe_access(cx: &Context, access: &Access) -> String {
    let cost = match &access.outcome {
        Outcome::Costs(cost) => cost,
        Outcome::Merged(into) => return format!("merged into the access on line {}", cx.line(*into)),
        Outcome::Removed => return "removed: the compiler has the value at hand, or never needs it".into(),
        Outcome::Unreached => return "no thread runs it with this block shape and these arguments".into(),
        Outcome::Unknown(unknown) => return format!("cost unknown, because {}", why_unknown(cx, unknown)),
    };
    let ways = match (cost.ways.min, cost.ways.max) {
        (least, most) if least == most => most.to_string(),
        (least, most) => format!("{least} to {most}"),
    };
    let per_request = |total: u64| decimal(total as f64 / cost.requests.max(1) as f64);
    let actual = match (per_request(cost.actual.min), per_request(cost.actual.max)) {
        (least, most) if least == most => most,
        (least, most) => format!("{least} to {most}"),
    };
    let (ideal, plural) = (per_request(cost.ideal), if actual == "1" { "" } else { "s" });
    let mut sentence = match access.space {
        Space::Shared if cost.ways.max <= 1 => {
            format!("no bank conflict: {actual} wavefront{plural} a request")
        }
        Space::Shared => {
            format!("{ways}-way bank conflict: {actual} wavefront{plural} a request where {ideal} would do")
        }
        Space::Global if cost.actual.max <= cost.ideal => {
            format!("coalesced: {actual} sector{plural} a request")
        }
        Space::Global => format!("{actual} sector{plural} a request where {ideal} would do"),
        _ if cost.ways.max <= 1 => "uniform: a warp reads one address".into(),
        _ => format!("a warp reads {ways} addresses, one after the other"),
    };
    if let Some(apart) = lanes_apart(cx, access, cost).filter(|_| cost.actual.max > cost.ideal) {
        sentence += &format!("; {apart}");
    }
    if access.space == Space::Shared && cost.ways.max <= 1 && shares_a_word(&cost.worst) {
        sentence += if access.operation.writes() {
            "; lanes on one word write it together"
        } else {
            "; a word that several lanes read is broadcast"
        };
    }
    if !cost.merged.is_empty() {
        sentence += &format!("; merged with {}", words::count(cost.merged.len() as u64, "other access"));
    }
    sentence
}

/// Whether two lanes are on one 4-byte word.
pub(crate) fn shares_a_word(request: &Request) -> bool {
    let words: Vec<u64> = request.addresses().into_iter().flatten().map(|address| address / 4).collect();
    words.iter().enumerate().any(|(lane, word)| words[..lane].contains(word))
}

/// `blocks of 32x8, from the launch on line 12`
pub fn describe_shape(cx: &Context, shape: &Shape) -> String {
    let origin = match shape.evidence {
        Evidence::Directive(span) => format!("from the directive on line {}", cx.line(span)),
        Evidence::Launch(span) => format!("from the launch {}", place(cx, span)),
        Evidence::Assumed(Assumption::PartOfLaunch(span)) => {
            format!("assumed where the launch {} leaves it open", place(cx, span))
        }
        Evidence::Assumed(Assumption::LaunchBounds(_)) => "assumed from `__launch_bounds__`".into(),
        Evidence::Assumed(Assumption::Array(array)) => format!("assumed from the size of {}", cx.name(array)),
        Evidence::Assumed(Assumption::Usual) => {
            match cx.subject.kernel.and_then(|kernel| kernel.launches.first()) {
                Some(launch) => {
                    format!("assumed, as the launch {} has no constant shape", place(cx, launch.span))
                }
                None => "assumed, as no launch gives the shape".into(),
            }
        }
    };
    format!("{}, {origin}", blocks_of(shape))
}

pub(crate) fn blocks_of(shape: &Shape) -> String {
    format!(
        "blocks of {} {}",
        words::shape(shape.block),
        if shape.threads() == 1 { "thread" } else { "threads" }
    )
}

fn place(cx: &Context, span: Span) -> String {
    format!("on line {}", cx.line(span))
}

pub(crate) fn why_unknown(cx: &Context, unknown: &Unknown) -> String {
    let cause = || if unknown.cause.is_builtin() { "a value".into() } else { cx.quote(unknown.cause) };
    match unknown.reason {
        Reason::Data => format!("the address depends on {}, which each thread reads at run time", cause()),
        Reason::Caller => {
            "the address depends on the arguments, and no kernel here calls this function".into()
        }
        Reason::Opaque => format!("the address depends on {}, which is not understood", cause()),
        Reason::Arithmetic => format!("{} mixes the thread's index with run-time values", cause()),
        Reason::Bulk => "it is a long copy or a library routine, whose instructions are not known".into(),
        Reason::Space => "it is not known which kind of memory the pointer leads to".into(),
        Reason::Budget => "the kernel is too large to evaluate in full".into(),
    }
}

/// `2`, `2.5`
pub(crate) fn decimal(value: f64) -> String {
    format!("{value:.1}").trim_end_matches(".0").to_owned()
}

/// ``lanes are `n` floats apart``
pub(crate) fn lanes_apart(cx: &Context, access: &Access, cost: &Cost) -> Option<String> {
    let distance = match cost.stride.as_ref()? {
        // Neighbouring lanes that are side by side are not what makes an access costly.
        Stride::Bytes(bytes) if bytes.unsigned_abs() <= access.width.into() => return None,
        Stride::Bytes(bytes) => words::bytes(bytes.unsigned_abs()),
        Stride::Scaled { bytes, factors } => {
            let bytes = bytes.unsigned_abs();
            let element = element_type(cx, access.object)
                .and_then(|ty| Some((ty, ty.size.filter(|&size| size > 0 && bytes % size == 0)?)));
            let (count, unit) = match element {
                Some((ty, size)) if matches!(&*ty.name, "float" | "double" | "int") => {
                    (bytes / size, format!("{}s", ty.name))
                }
                Some((_, size)) if size > 1 => (bytes / size, "elements".into()),
                _ => (bytes, "bytes".into()),
            };
            let names = factors.iter().map(|factor| factor_name(cx, factor));
            let product: Vec<_> = (count != 1).then(|| count.to_string()).into_iter().chain(names).collect();
            format!("{} {unit}", words::code(&product.join(" * ")))
        }
    };
    Some(format!("lanes are {distance} apart"))
}

pub(crate) fn factor_name(cx: &Context, factor: &Factor) -> String {
    let axis = |axis: u8| ["x", "y", "z"][usize::from(axis).min(2)];
    match *factor {
        Factor::Argument(n) => parameter_name(cx, n).unwrap_or("an argument").to_owned(),
        Factor::Builtin(Builtin::BlockIdx(at)) => format!("blockIdx.{}", axis(at)),
        Factor::Builtin(Builtin::GridDim(at)) => format!("gridDim.{}", axis(at)),
        Factor::Builtin(other) => format!("{other:?}"),
        Factor::Expression(span) => match cx.text(span) {
            text if text.contains(' ') => format!("({text})"),
            text => text,
        },
    }
}

fn parameter_name<'a>(cx: &Context<'a>, n: u32) -> Option<&'a str> {
    let name = &cx.program().variables[cx.function().parameters.get(n as usize)?.variable?].name;
    (!name.is_empty()).then_some(name)
}

/// The type of what an array holds or a pointer points to.
pub fn element_type<'a>(cx: &Context<'a>, object: Object) -> Option<&'a Type> {
    let types = &cx.program().types;
    let mut ty = match object {
        Object::Variable(variable) => cx.program().type_of(variable),
        Object::Argument(n) => match types[cx.function().parameters.get(n as usize)?.ty].kind {
            TypeKind::Pointer(pointee) => &types[pointee?],
            _ => return None,
        },
        Object::Other => return None,
    };
    while let TypeKind::Array { element, .. } = ty.kind {
        ty = &types[element];
    }
    Some(ty)
}

/// Between backticks.
pub(crate) fn name_of(cx: &Context, object: Object) -> Option<String> {
    match object {
        Object::Variable(variable) => Some(cx.name(variable)),
        Object::Argument(n) => element_type(cx, object).and(parameter_name(cx, n)).map(words::code),
        Object::Other => None,
    }
}

/// ``read of `tile` ``, or of the source at `span` where the object has no name.
pub(crate) fn action_on(cx: &Context, operation: Operation, object: Object, span: Span) -> String {
    action(operation, &name_of(cx, object).unwrap_or_else(|| cx.quote(span)))
}

pub(crate) fn action(operation: Operation, name: &str) -> String {
    match operation {
        Operation::Load => format!("read of {name}"),
        Operation::Store => format!("write to {name}"),
        Operation::Atomic => format!("atomic on {name}"),
        Operation::LoadMatrix => format!("`ldmatrix` from {name}"),
        Operation::StoreMatrix => format!("`stmatrix` to {name}"),
    }
}

pub(crate) fn verb(operation: Operation) -> &'static str {
    match operation {
        Operation::Load | Operation::LoadMatrix => "reads",
        Operation::Store | Operation::StoreMatrix => "writes",
        Operation::Atomic => "updates",
    }
}

/// One place in the source, with all the widths that it compiles to.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    /// The width that adds most to the cost.
    pub access: &'a Access,
    pub cost: &'a Cost,
    /// The least cost of all its widths over their ideal.
    pub ratio: f64,
    /// The same, if data lets all lanes through the branches around it.
    pub presumed: f64,
}

impl Place<'_> {
    /// Whether its cost rests on data that lets most lanes through.
    pub fn rests_on_data(&self) -> bool {
        self.presumed > self.ratio
    }
}

/// The places whose cost may be worth a finding, each with whether it is only marginal: under the `usual`
/// ratio but from the `least` on, or above it only if data allows. A user's threshold stands for both.
pub(crate) fn costly<'a>(
    cx: &Context<'a>,
    space: Space,
    threshold: Option<f64>,
    [least, usual]: [f64; 2],
) -> impl Iterator<Item = (Place<'a>, bool)> {
    places(cx, space)
        .filter(move |place| place.presumed >= threshold.unwrap_or(least))
        .map(move |place| (place, place.ratio < threshold.unwrap_or(usual)))
}

const IF_DATA_ALLOWS: &str =
    "values at run time decide which lanes get here; it is counted with all that may, and fewer cost less";

pub(crate) fn places<'a>(cx: &Context<'a>, space: Space) -> impl Iterator<Item = Place<'a>> {
    let same_place =
        |a: &Access, b: &Access| (a.span, a.operation, a.space) == (b.span, b.operation, b.space);
    let is_the_user_s =
        move |place: &Place| place.presumed <= 1.0 || !is_laid_out_by_library(cx, place.access.span);
    cx.facts
        .accesses
        .accesses
        .chunk_by(same_place)
        .filter(move |widths| widths[0].space == space)
        .filter_map(|widths| {
            let costs = widths.iter().filter_map(|access| Some((access, access.cost()?)));
            let total =
                |part: fn(&Cost) -> u64| costs.clone().map(|(_, cost)| part(cost)).sum::<u64>() as f64;
            let ideal = total(|cost| cost.ideal).max(1.0);
            let (ratio, presumed) =
                (total(|cost| cost.actual.min) / ideal, total(|cost| cost.presumed) / ideal);
            let (access, cost) = costs.max_by_key(|(_, cost)| cost.presumed.saturating_sub(cost.ideal))?;
            Some(Place { access, cost, ratio, presumed })
        })
        .filter(is_the_user_s)
}

/// Whether the code at `span` calls a library routine that chooses its own addresses, as CUB's exchanges
/// do. What those cost is not the caller's to mend.
fn is_laid_out_by_library(cx: &Context, span: Span) -> bool {
    calls_built_in(cx, span, &["__chooses_layout"])
}

/// Whether the code at `span` calls one of these functions of the prelude, itself or through a library.
pub(crate) fn calls_built_in(cx: &Context, span: Span, names: &[&str]) -> bool {
    let program = cx.program();
    let is_mark = |id: ir::FunctionId| {
        let function = &program.functions[id];
        function.span.is_builtin() && names.contains(&&*function.name)
    };
    let mut insts = program
        .functions
        .values()
        .filter(|function| function.extent.contains(span))
        .flat_map(|function| function.insts.values());
    insts.any(|inst| match inst.op {
        ir::Op::Call { callee, .. } if inst.span == span && program.functions[callee].span.is_builtin() => {
            program.reachable(callee).into_iter().any(is_mark)
        }
        _ => false,
    })
}

/// Keeps the worse finding where a place is both read and written, as in `a[i] += x`.
pub(crate) fn one_for_each_span(findings: impl Iterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| (finding.span, finding.is_marginal, std::cmp::Reverse(finding.degree)));
    findings.dedup_by_key(|finding| finding.span);
    findings
}

/// Adds what a place wastes, which calls and which block shape that rests on, and how to correct an
/// assumed shape.
pub(crate) fn with_setting(cx: &Context, mut finding: Diagnostic, place: &Place) -> Diagnostic {
    let &Place { access, cost: Cost { shape, calls, .. }, .. } = place;
    finding.notes.extend(place.rests_on_data().then(|| IF_DATA_ALLOWS.to_owned()));
    let impact = Impact::of_accesses(cx, |other| {
        (other.span, other.space) == (access.span, access.space) && other.cost().is_some()
    });
    let finding = Diagnostic { calls: calls.clone(), impact, ..finding };
    let finding = finding.note(format!("counted for {}", describe_shape(cx, shape)));
    if !shape.is_assumed() || cx.subject.kernel.is_none() {
        return finding;
    }
    finding.help("if the block has another shape, give it above the kernel: `// cudalint: block(X, Y)`")
}

/// `lanes 0, 16`, `lanes 0, 4, ..., 28`, `all 32 lanes`
pub(crate) fn lane_list(mask: u32) -> String {
    let lanes: Vec<usize> = gpu::lanes(mask).collect();
    let is_regular = lanes.windows(3).all(|three| three[1] - three[0] == three[2] - three[1]);
    let listed = |lanes: &[usize]| lanes.iter().map(usize::to_string).collect::<Vec<_>>();
    match lanes[..] {
        _ if lanes.len() == gpu::WARP_SIZE => "all 32 lanes".into(),
        [first, second, _, .., last] if is_regular && second == first + 1 => {
            format!("lanes {first} to {last}")
        }
        [first, second, _, _, .., last] if is_regular => format!("lanes {first}, {second}, ..., {last}"),
        _ if lanes.len() > 8 => {
            format!("lanes {} and {} more", listed(&lanes[..4]).join(", "), lanes.len() - 4)
        }
        _ => format!("lanes {}", words::list(&listed(&lanes), "and")),
    }
}
