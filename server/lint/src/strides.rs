//! Why the lanes of a global access are apart, which names its cause and its cure.

use analysis::access::lineage::{Lineage, Partition};
use analysis::access::{Access, Cost, Stride};
use ir::{Space, Type, TypeKind};

use crate::accesses::{Place, element_type, factor_name, name_of};
use crate::{Context, words};

/// The most bytes that one instruction moves for a lane.
const WIDEST: u64 = 16;
/// A thread's run of elements up to this size is better moved whole than laid out anew.
const SHORT_RUN: u64 = 64;

/// Accesses with equal patterns in one kernel have one cause.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pattern<'a> {
    /// Neighbouring elements go to neighbours along `y`, and not along `x`.
    Crossed,
    /// Neighbouring lanes are on neighbouring structs of this type.
    Fields(&'a Type),
    /// Lanes are this many elements apart: a number, or code.
    Step(String),
    /// The lanes of each row of the block are side by side, but the rows are short.
    ShortRows,
    /// Nothing regular, in the buffer of this name.
    Other(String),
}

/// One for each of a kernel's costly places.
pub(crate) fn patterns<'a>(cx: &Context<'a>, places: &[Place]) -> Vec<Pattern<'a>> {
    let is_crossed = |place: &Place| is_crossed(place.access, place.cost);
    // A swap of the axes also cures an access that does not move along `y` at all.
    let swaps = places.iter().any(is_crossed);
    let of = |place: &Place| match is_crossed(place) || (swaps && place.cost.step_along_y == Some(0)) {
        true => Pattern::Crossed,
        false => pattern(cx, place.access, place.cost),
    };
    places.iter().map(of).collect()
}

fn is_crossed(access: &Access, cost: &Cost) -> bool {
    let width = u64::from(access.width);
    cost.step_along_y == Some(width)
        && !matches!(cost.stride, Some(Stride::Bytes(bytes)) if bytes.unsigned_abs() <= width)
}

/// An access that a swap of the axes would make the strided one, if such accesses run at least half as
/// often as those that it would cure.
fn spoilt_by_swap<'a>(cx: &Context<'a>) -> Option<&'a Access> {
    let work = cx.facts.work(&cx.subject).first();
    let (mut cured, mut spoilt, mut first) = (0.0, 0.0, None);
    for (at, access) in cx.facts.accesses.accesses.iter().enumerate() {
        let Some(cost) = access.cost().filter(|_| access.space == Space::Global) else { continue };
        let runs = work.map_or(cost.requests as f64, |work| work.requests[at].likely());
        let width = u64::from(access.width);
        let is_strided = cost.presumed >= 2 * cost.ideal;
        let runs_along_x = matches!(cost.stride, Some(Stride::Bytes(bytes)) if bytes.unsigned_abs() == width);
        if is_crossed(access, cost) || (is_strided && cost.step_along_y == Some(0)) {
            cured += runs;
        } else if !is_strided && cost.step_along_y.map_or(runs_along_x, |step| step > width) {
            spoilt += runs;
            first = first.or(Some(access));
        }
    }
    first.filter(|_| 2.0 * spoilt >= cured)
}

fn pattern<'a>(cx: &Context<'a>, access: &Access, cost: &Cost) -> Pattern<'a> {
    let element = element_type(cx, access.object).or_else(|| struct_of_member(cx, access, cost));
    let size = element.and_then(|ty| ty.size).filter(|&size| size > 0).unwrap_or(access.width.max(1).into());
    let elements =
        |bytes: i64| bytes.unsigned_abs().is_multiple_of(size).then(|| bytes.unsigned_abs() / size);
    let step = match &cost.stride {
        &Some(Stride::Bytes(bytes)) => match element {
            _ if bytes.unsigned_abs() == access.width.into() && cost.shape.block[0] < 32 => {
                return Pattern::ShortRows;
            }
            _ if bytes.unsigned_abs() <= access.width.into() => None,
            Some(ty) if matches!(ty.kind, TypeKind::Record { .. }) && elements(bytes) == Some(1) => {
                return Pattern::Fields(ty);
            }
            _ => elements(bytes).map(words::number),
        },
        Some(Stride::Scaled { bytes, factors }) => elements(*bytes).map(|count| {
            let names = factors.iter().map(|factor| factor_name(cx, factor));
            let product: Vec<_> = (count != 1).then(|| count.to_string()).into_iter().chain(names).collect();
            words::code(&product.join(" * "))
        }),
        None => None,
    };
    step.map_or_else(|| Pattern::Other(buffer_name(cx, access)), Pattern::Step)
}

/// A pointer that was loaded from memory has no declared type here. Its elements are structs if the code picks a
/// member of one whose size is the step between lanes.
fn struct_of_member<'a>(cx: &Context<'a>, access: &Access, cost: &Cost) -> Option<&'a Type> {
    let Some(Stride::Bytes(step)) = cost.stride else { return None };
    let text = cx.text(access.span).replace("->", ".");
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let members =
        text.split('.').skip(1).filter_map(|rest| rest.trim_start().split(|it| !is_in_name(it)).next());
    let members = Vec::from_iter(members.filter(|name| !name.is_empty()));
    cx.program().types.values().find(|ty| match &ty.kind {
        TypeKind::Record { fields, .. } if ty.size == Some(step.unsigned_abs()) && !ty.is_builtin => {
            fields.iter().any(|field| members.contains(&&*field.name))
        }
        _ => false,
    })
}

/// A buffer that comes as a `void*`, or within a struct, is better known by the tensor that is made of it.
pub(crate) fn buffer_or_tensor(cx: &Context, access: &Access) -> Option<String> {
    name_of(cx, access.object).or_else(|| {
        let roots = Lineage::new(&cx.subject).roots(access.span, &access.cost()?.calls, access.space);
        if let [tensor] = roots[..] { Some(cx.name(tensor)) } else { None }
    })
}

/// The name of the buffer, or else the start of the code that reaches it, between backticks.
pub(crate) fn buffer_name(cx: &Context, access: &Access) -> String {
    buffer_or_tensor(cx, access).unwrap_or_else(|| {
        let text = cx.text(access.span);
        words::code(text.split('[').next().filter(|start| !start.is_empty()).unwrap_or(&text))
    })
}

/// `buffers` are all those of the kernel that have the pattern.
pub(crate) fn title(pattern: &Pattern, buffers: &[String]) -> String {
    let buffers = words::some_of(buffers, "other buffer");
    match pattern {
        Pattern::Crossed => format!("the way that `threadIdx.x` runs across the rows of {buffers}"),
        Pattern::Fields(ty) => format!("the array of {} structs", words::code(&ty.name)),
        Pattern::Step(step) => format!("the step of {step} elements between lanes in {buffers}"),
        Pattern::ShortRows => format!("the block's short rows in {buffers}"),
        Pattern::Other(_) => format!("the order of lanes in {buffers}"),
    }
}

pub(crate) fn cure(cx: &Context, pattern: &Pattern, access: &Access, cost: &Cost) -> String {
    let buffer = buffer_name(cx, access);
    if let Some(cure) = partition_cure(cx, access, cost, &buffer) {
        return cure;
    }
    let bytes = match cost.stride {
        Some(Stride::Bytes(bytes)) => Some(bytes.unsigned_abs()),
        _ => None,
    };
    match pattern {
        Pattern::Crossed => match spoilt_by_swap(cx) {
            Some(other) => format!(
                "a warp goes down a column of {buffer} but along a row of {}, so no order of threads suits both: \
                 turn a tile around in shared memory",
                buffer_name(cx, other)
            ),
            None => format!(
                "a warp runs along `threadIdx.x`, which picks the row of {buffer}: swap the roles of `threadIdx.x` \
                 and `threadIdx.y`"
            ),
        },
        Pattern::Fields(ty) => fields_cure(ty, cost),
        Pattern::ShortRows => format!(
            "a warp covers {} rows of {buffer}, and only {} of each: make the block wider in `x`",
            32_u32.div_ceil(cost.shape.block[0]),
            words::bytes(u64::from(cost.shape.block[0] * access.width))
        ),
        Pattern::Step(step) if cost.has_neighbours && bytes <= Some(SHORT_RUN) => {
            let run = bytes.unwrap_or(0);
            let vector = match 1 << run.trailing_zeros().min(WIDEST.ilog2()) {
                width if width > access.width => {
                    format!("move them {width} bytes at a time with a vector type, or ")
                }
                _ => String::new(),
            };
            format!(
                "each thread takes {step} elements of {buffer} in a row: {vector}let it take elements that are \
                 `blockDim.x` apart"
            )
        }
        Pattern::Step(step) if cost.has_neighbours || cost.walks => format!(
            "each thread walks its own row of {step} elements: store {buffer} transposed, so that the threads' \
             first elements lie side by side, or let a whole warp work on each row"
        ),
        Pattern::Step(step) if bytes.is_some_and(|bytes| bytes <= SHORT_RUN) => format!(
            "only one in {step} elements of {buffer} is used here: keep those in an array of their own"
        ),
        Pattern::Step(step) => format!(
            "a warp goes down a column of {buffer}, whose rows have {step} elements: let `threadIdx.x` run along \
             the row, or turn a tile around in shared memory"
        ),
        Pattern::Other(_) => format!(
            "let neighbouring lanes take neighbouring elements of {buffer}, through shared memory if they need \
             another order"
        ),
    }
}

/// In CuTe's terms, where its layouts and not the user's subscripts give each thread its elements.
fn partition_cure(cx: &Context, access: &Access, cost: &Cost, buffer: &str) -> Option<String> {
    let lineage = Lineage::new(&cx.subject);
    let tensors = lineage.tensors(access.span, &cost.calls, Space::Global);
    let tensor = cx.program().type_of(*tensors.first()?).layout.as_deref()?.tensor.as_ref()?;
    let vector = match tensor.element_bytes.and_then(|bytes| WIDEST.checked_div(bytes)) {
        Some(elements @ 1..) => words::count(elements, "element"),
        _ => words::bytes(WIDEST),
    };
    let along = format!("along the mode of {buffer} whose stride is 1");
    let tiled_copy = format!(
        "a tiled copy whose thread layout runs {along}, and whose value layout and atom take {vector} of that mode"
    );
    match tensors.iter().find_map(|&tensor| lineage.partition_of(tensor)) {
        Some(Partition::TiledCopy) => Some(format!(
            "let the tiled copy's thread layout run {along}, and let its value layout take only as much of that \
             mode as its atom moves at once, at best {vector}"
        )),
        Some(Partition::TiledMma) => Some(format!(
            "the tiled MMA's partition gives each thread only a little of each row: move the tile through shared \
             memory, with {tiled_copy}"
        )),
        Some(Partition::ThreadLayout) => {
            Some(format!("let the thread layout of `local_partition` run {along}"))
        }
        None => lineage.has_call(access.span, &["copy", "copy_if"]).then(|| format!("use {tiled_copy}")),
    }
}

fn fields_cure(ty: &Type, cost: &Cost) -> String {
    let (name, size) = (words::code(&ty.name), ty.size.unwrap_or(0));
    match size {
        _ if !cost.has_neighbours => {
            format!("only a part of each {name} is used here: keep that part in an array of its own")
        }
        4 | 8 | WIDEST if u64::from(ty.align) < size => format!(
            "declare {name} with `alignas({size})` and copy each element whole, so that one instruction moves it"
        ),
        4 | 8 | WIDEST => format!("copy each {name} whole, so that one instruction moves it"),
        _ => format!("give each field of {name} an array of its own: a struct of arrays"),
    }
}
