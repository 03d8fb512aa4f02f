use analysis::access::{Object, Operation, Request, Stride};
use gpu::banks::{Collision, Kind};
use ir::{Space, TypeKind};

use crate::accesses::{self, Place, decimal};
use crate::describe_pipeline::{FIXED_LAYOUT, describe_mismatch, tile_help, tile_use};
use crate::rule::rule;
use crate::{Cause, Check, Context, Degree, Diagnostic, describe_cure, impact, strides};

rule! {
    /// An access to shared memory in which lanes of a warp want different words of one bank.
    ///
    /// ## Why
    /// Shared memory has 32 banks, and each serves one word at a time. Lanes that meet in a bank take
    /// turns, so a 32-way conflict is 32 times as slow as the same access without one. Lanes that
    /// want the same word share it at no cost.
    ///
    /// The count is of the instructions that the compiler emits: four neighbouring `float` reads that
    /// become one 16-byte read are judged as that.
    ///
    /// An access is reported if conflicts at least double its cost, summed over its warps and iterations.
    /// Half as much again is enough if the array wastes much of its kernel's memory work. All the accesses
    /// to one array make one finding, which is only info if they waste little.
    ///
    /// For a tensor of CuTe's, and for a tile that `ldmatrix` reads, swizzles and paddings are tried on
    /// all accesses to the tile, and the finding names those that cure it.
    ///
    /// ## Example
    /// ```cuda
    /// // cudalint: block(32, 32)
    /// __global__ void transpose(const float *in, float *out) {
    ///     __shared__ float tile[32][32];
    ///     tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
    ///     __syncthreads();
    ///     out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    /// }
    /// ```
    ///
    /// ## Instead
    /// Pad each row, so that a column runs through all the banks.
    /// ```cuda
    /// // cudalint: block(32, 32)
    /// __global__ void transpose(const float *in, float *out) {
    ///     __shared__ float tile[32][33];
    ///     tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
    ///     __syncthreads();
    ///     out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
    /// }
    /// ```
    "bank-conflict", Warning, Check::Function(check)
}

const MERGED_SHOWN: usize = 3;

/// The ratios from which the rule speaks: of a cause that weighs much, and of any.
const RATIOS: [f64; 2] = [1.5, 2.0];

fn check(cx: &Context) -> Vec<Diagnostic> {
    let threshold = cx.thresholds.bank_conflict;
    let costly = accesses::costly(cx, Space::Shared, threshold, RATIOS);
    let found =
        costly.filter_map(|(place, is_marginal)| Some(Diagnostic { is_marginal, ..report(cx, &place)? }));
    impact::settle(accesses::one_for_each_span(found), threshold.is_some())
}

/// An array is one cause. A pool or a struct may hold several, which their tensors or else their steps tell apart.
fn cause(cx: &Context, &Place { access, cost, .. }: &Place) -> Cause {
    let name = strides::buffer_name(cx, access);
    let Object::Variable(id) = access.object else {
        return cx.cause_at(cx.function().span, format!("the layout of {name}"));
    };
    let holds_several =
        is_pool(cx, access.object) || matches!(cx.program().type_of(id).kind, TypeKind::Record { .. });
    if let Some(tensor) = describe_cure::tensor_of(cx, access).filter(|_| holds_several) {
        return cx
            .cause_at(cx.program().variables[tensor].span, format!("the layout of {}", cx.name(tensor)));
    }
    let apart = accesses::lanes_apart(cx, access, cost).filter(|_| holds_several);
    let part = apart.map_or(String::new(), |apart| format!(" where {apart}"));
    cx.cause_at(cx.program().variables[id].span, format!("the layout of {name}{part}"))
}

pub(super) fn is_reported(cx: &Context, span: source::Span) -> bool {
    check(cx).iter().any(|finding| finding.span == span)
}

fn report(cx: &Context, place: &Place) -> Option<Diagnostic> {
    let &Place { access, cost, presumed: ratio, .. } = place;
    let Collision { bank, lanes } = collision(cx, access.operation, access.width, &cost.worst)?;
    let action = accesses::action_on(cx, access.operation, access.object, access.span);
    let meeting = format!("{} meet in bank {bank}", accesses::lane_list(lanes));
    let hedge = if place.rests_on_data() && cost.worst.ways > 2 { "up to " } else { "" };
    let mut finding = Diagnostic::new(
        &RULE,
        access.span,
        format!("{hedge}{}-way bank conflict in this {action}: {meeting}", cost.worst.ways),
    )
    .label(accesses::lanes_apart(cx, access, cost).unwrap_or(meeting))
    .degree(Degree::times(ratio))
    .note(match cost.ways.min == cost.ways.max {
        true => format!(
            "a warp makes {} passes through the banks (wavefronts) where {} would do",
            cost.worst.actual, cost.worst.ideal
        ),
        false => format!(
            "over all warps and iterations, it makes {} times the passes through the banks that it needs",
            decimal(ratio)
        ),
    });
    finding.cause = Some(cause(cx, place));
    if cx.subject.target.arch.is_first_generation()
        && access.operation == Operation::Load
        && accesses::shares_a_word(&cost.worst)
    {
        finding = finding.note("compute capability 1.x broadcasts only one word in each pass");
    }
    let element = accesses::element_type(cx, access.object);
    if element.and_then(|ty| ty.size).is_some_and(|size| size < access.width.into())
        && access.operation <= Operation::Store
    {
        finding =
            finding.note(format!("it compiles to one access of {} bytes for several elements", access.width));
    }
    if access.object == Object::Other && !cost.merged.is_empty() {
        finding = finding.note(
            "the compiler joins the branches' accesses into one, which reaches all their arrays at once",
        );
    }
    for &span in cost.merged.iter().take(MERGED_SHOWN) {
        finding = finding.related(span, "part of the same instruction");
    }
    let is_wmma = accesses::calls_built_in(cx, access.span, &["load_matrix_sync", "store_matrix_sync"]);
    let help = match access.object {
        Object::Variable(variable) => {
            let (ty, declared) = (cx.program().type_of(variable), cx.program().variables[variable].span);
            finding = finding.related(declared, format!("declared as `{}`", ty.name));
            let has_rows = matches!(ty.kind, TypeKind::Array { element, .. } if matches!(cx.program().types[element].kind, TypeKind::Array { .. }));
            match element {
                _ if is_wmma => {
                    "`wmma` decides which lane takes which element, so pad each row by 16 or 32 bytes and pass the new stride"
                }
                _ if matches!(access.operation, Operation::LoadMatrix | Operation::StoreMatrix)
                    && !has_rows =>
                {
                    "pad so that rows are an odd multiple of 16 bytes apart, or XOR each row's 16-byte chunks with its number"
                }
                Some(ty)
                    if matches!(ty.kind, TypeKind::Record { .. }) && ty.size > Some(access.width.into()) =>
                {
                    "give each field an array of its own, or read and write whole elements"
                }
                _ if has_rows => {
                    "pad the rows, or XOR the column with the row, so that these lanes reach different banks"
                }
                _ => SPREAD,
            }
        }
        _ => SPREAD,
    };
    let is_fixed =
        matches!(access.object, Object::Variable(id) if cx.facts.pipeline.fixed_layouts.contains(&id));
    let tile = tile_use(cx, access.span);
    // An index that does not fit its tensor map reads wrong data, which no other layout would mend.
    let may_rearrange = tile.is_none_or(|tile| tile.mismatch.is_none());
    let is_advised = may_rearrange && describe_cure::advise(cx, access, cost.worst.ways, &mut finding);
    let finding = match tile {
        _ if is_advised => finding,
        Some(tile) => {
            finding.message.extend(describe_mismatch(cx, tile).map(|mismatch| format!("; {mismatch}")));
            finding.help(tile_help(tile))
        }
        None if is_fixed && !is_pool(cx, access.object) => finding.help(FIXED_LAYOUT),
        None if is_fixed => finding.help(IN_POOL),
        None if help == SPREAD => finding.help(spread(cx, place)),
        None => finding.help(help),
    };
    Some(accesses::with_setting(cx, finding, place))
}

/// For an array with no rows of its own.
fn spread(cx: &Context, &Place { access, cost, .. }: &Place) -> String {
    let size = accesses::element_type(cx, access.object).and_then(|ty| ty.size).filter(|&size| size > 0);
    let (name, unit) = (strides::buffer_name(cx, access), u64::from(access.width.max(4)));
    match (&cost.stride, size) {
        (&Some(Stride::Bytes(bytes)), Some(size))
            if cost.ways.min == cost.ways.max
                && bytes % (2 * unit) as i64 == 0
                && bytes != 0
                && unit % size == 0 =>
        {
            let (step, pad) = (bytes.unsigned_abs() / size, unit / size);
            format!(
                "lanes are {step} elements apart in {name}: make that {}, or let neighbouring lanes take \
                 neighbouring elements",
                step + pad
            )
        }
        _ if unit > 4 => format!(
            "let neighbouring lanes take neighbouring {unit}-byte chunks, or XOR each chunk's column with its \
             row; any padding must be a multiple of {unit} bytes"
        ),
        _ => SPREAD.to_owned(),
    }
}

/// Whether it is dynamic shared memory, of which tiles may be only a part.
fn is_pool(cx: &Context, object: Object) -> bool {
    matches!(object, Object::Variable(id) if cx.program().variables[id].is_dynamic)
}

const IN_POOL: &str = "let neighbouring lanes take neighbouring elements, or XOR the column with the row; \
     a tile of a tensor copy or of `wgmma` needs the same swizzle in its map or descriptor";

const SPREAD: &str =
    "let neighbouring lanes take neighbouring elements, or pad so that they are an odd number of words apart";

/// None for atomics that only wait for each other on one word: no layout would help them.
fn collision(cx: &Context, operation: Operation, width: u32, request: &Request) -> Option<Collision> {
    let kind = match operation {
        Operation::Load => Kind::Load,
        Operation::Store | Operation::Atomic => Kind::Store,
        Operation::LoadMatrix | Operation::StoreMatrix => Kind::Matrix,
    };
    let addresses = request.addresses();
    let mask = addresses.iter().rev().fold(0, |mask, address| mask << 1 | u32::from(address.is_some()));
    let addresses = &addresses.map(Option::unwrap_or_default);
    let Collision { bank, lanes } =
        cx.subject.target.arch.banks.collision(kind, gpu::Request { width, addresses, mask })?;
    // Lanes that share a word do not wait for each other, so one stands for them all.
    let is_first = |&lane: &usize| {
        gpu::lanes(lanes).find(|&other| addresses[other] / 4 == addresses[lane] / 4) == Some(lane)
    };
    Some(Collision { bank, lanes: gpu::lanes(lanes).filter(is_first).map(|lane| 1 << lane).sum() })
}
