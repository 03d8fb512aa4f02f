//! The block shapes under which a kernel is evaluated: a directive's, its launches', or assumed ones.

use ir::{Argument, Builtin, Function, Intrinsic, Launch, Op, Program, Space, TypeKind, Value, VariableId};
use rustc_hash::FxHashSet;

use source::{Gap, Skipped};

use super::{Assumption, Evidence, Shape};
use crate::Subject;
use crate::lanes::{MAX_THREADS, Slice};

/// Of one kernel's launches that differ in what matters, more than this are not evaluated.
const MAX_LAUNCHES: usize = 32;
const USUAL_THREADS: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub struct Scenario<'a> {
    pub shape: Shape,
    pub launch: Option<&'a Launch>,
}

/// The ways in which a kernel runs. There is at least one.
#[derive(Default)]
pub struct Scenarios<'a> {
    pub known: Vec<Scenario<'a>>,
    /// For each launch whose shape is not known, or for a kernel with no launch: the shapes that it
    /// may have, the likeliest first.
    pub assumed: Vec<Vec<Scenario<'a>>>,
    pub left_out: Option<Gap>,
}

/// Launches that differ only in what `slice` does not read count once.
pub fn scenarios<'a>(subject: &Subject<'a>, slice: &Slice) -> Scenarios<'a> {
    let directive =
        subject.kernel.and_then(|kernel| kernel.block_directive).filter(|&(block, _)| is_valid(block));
    let fits = |launch: &&Launch| {
        directive.is_none_or(|(block, _)| {
            launch.block.iter().zip(block).all(|(size, own)| size.is_none_or(|size| size == own))
        })
    };
    let mut launches: Vec<&Launch> =
        subject.kernel.iter().flat_map(|kernel| &kernel.launches).filter(fits).collect();
    let mut seen = FxHashSet::default();
    launches.retain(|launch| seen.insert(what_matters(launch, slice)));
    let left_out = launches
        .get(MAX_LAUNCHES)
        .map(|first| Gap::in_code(first.span, Skipped::Launches { count: launches.len() - MAX_LAUNCHES }));

    let mut all = Scenarios { left_out, ..Scenarios::default() };
    let none = launches.is_empty().then_some(None);
    for launch in launches.into_iter().take(MAX_LAUNCHES).map(Some).chain(none) {
        let directed = directive.map(|(block, span)| Shape { block, evidence: Evidence::Directive(span) });
        let launched = launch.and_then(|launch| {
            let block = launch.block_shape().filter(|&block| is_valid(block))?;
            Some(Shape { block, evidence: Evidence::Launch(launch.span) })
        });
        match directed.or(launched) {
            Some(shape) => all.known.push(Scenario { shape, launch }),
            None => all.assumed.push(assumed(subject, launch)),
        }
    }
    all
}

pub fn is_valid(block: [u32; 3]) -> bool {
    (1..=u64::from(MAX_THREADS)).contains(&gpu::volume(block))
}

fn what_matters(launch: &Launch, slice: &Slice) -> Launch {
    let mut launch = launch.constants();
    for (n, argument) in launch.arguments.iter_mut().enumerate() {
        if !slice.arguments.contains(&n) {
            *argument = Argument::Unknown;
        }
    }
    Launch { grid: if slice.reads_grid { launch.grid } else { [None; 3] }, ..launch }
}

fn assumed<'a>(subject: &Subject, launch: Option<&'a Launch>) -> Vec<Scenario<'a>> {
    let function = &subject.compiled.expanded;
    let bounds = subject
        .kernel
        .and_then(|kernel| kernel.launch_bounds)
        .filter(|b| b.max_threads.is_some_and(|n| is_valid([n, 1, 1])));
    let bound = bounds.and_then(|bounds| bounds.max_threads);
    let mut given = launch
        .map_or([None; 3], |launch| launch.block)
        .map(|size| size.filter(|&size| is_valid([size, 1, 1])));
    let mut assumption = match (launch, bounds) {
        (Some(launch), _) if given.iter().flatten().any(|&size| size > 1) => {
            Assumption::PartOfLaunch(launch.span)
        }
        (_, Some(bounds)) => Assumption::LaunchBounds(bounds.span),
        _ => Assumption::Usual,
    };
    let axes = axes(function);
    for (size, is_used) in given.iter_mut().zip(axes).skip(1) {
        *size = size.or((!is_used).then_some(1));
    }
    let is_flat = given[1..] == [Some(1); 2];
    if given[0].is_none()
        && (!is_flat || bound.is_none())
        && let Some((array, extent)) = subscripted_by_x(subject.program, function, is_flat)
        && extent <= bound.unwrap_or(MAX_THREADS)
    {
        (given[0], assumption) = (Some(extent), Assumption::Array(array));
    }
    let mut blocks = Vec::from([32, 16].map(|width| complete(given, width, bound.unwrap_or(USUAL_THREADS))));
    blocks.dedup();
    blocks
        .into_iter()
        .map(|block| Scenario { shape: Shape { block, evidence: Evidence::Assumed(assumption) }, launch })
        .collect()
}

/// One more guess for a kernel whose lanes exchange values: that its warps run along `threadIdx.y`.
pub fn column<'a>(subject: &Subject, likeliest: Scenario<'a>) -> Option<Scenario<'a>> {
    let function = &subject.compiled.expanded;
    let is_open = matches!(
        likeliest.shape.evidence,
        Evidence::Assumed(Assumption::Usual | Assumption::LaunchBounds(_))
    );
    if !is_open || likeliest.shape.block[1] == 1 {
        return None;
    }
    let mut exchanges = false;
    function.walk(&function.body, &mut |_, inst| {
        exchanges |= matches!(
            inst.op,
            Op::Intrinsic(Intrinsic::Shuffle(_) | Intrinsic::WarpVote(_) | Intrinsic::WarpReduce(_), _)
        );
    });
    exchanges.then_some(Scenario { shape: Shape { block: [1, 32, 1], ..likeliest.shape }, ..likeliest })
}

/// The smallest shape that a kernel is likely to have, and the smallest that it can have. Both keep
/// the sizes that the launch gives.
pub fn smallest(assumed: Scenario) -> [Scenario; 2] {
    let given = assumed.launch.map_or([None; 3], |launch| launch.block);
    let is_flat = assumed.shape.block[1..] == [1, 1];
    [if is_flat { [32, 1, 1] } else { [8, 8, 2] }, [1; 3]].map(|most| {
        let size = |axis: usize| assumed.shape.block[axis].min(given[axis].unwrap_or(most[axis]).max(1));
        Scenario { shape: Shape { block: std::array::from_fn(size), ..assumed.shape }, ..assumed }
    })
}

/// A kernel that reads `threadIdx.z` is often launched with one layer. None if the launch gives more.
pub fn one_layer(assumed: Scenario) -> Option<Scenario> {
    let ([x, y, z], given) = (assumed.shape.block, assumed.launch.map_or([None; 3], |launch| launch.block));
    let shape = Shape { block: [x, given[1].unwrap_or(y * z), 1], ..assumed.shape };
    (z > 1 && given[2].is_none()).then_some(Scenario { shape, ..assumed })
}

/// The shapes to try where none of the likely ones suits a kernel. They keep the sizes that the launch gives.
pub fn unlikely(assumed: Scenario) -> Vec<Scenario> {
    let (given, [_, _, z]) = (assumed.launch.map_or([None; 3], |launch| launch.block), assumed.shape.block);
    let blocks = match assumed.shape.block[1..] == [1, 1] {
        true => [64, 128, 512, 1024, 16].map(|x| [x, 1, 1]),
        false => [[32, 32, z], [16, 16, z], [32, 4, z], [32, 1, z], [4, 4, z]],
    };
    let fits = |block: &[u32; 3]| {
        is_valid(*block) && given.iter().zip(block).all(|(size, own)| size.is_none_or(|size| size == *own))
    };
    blocks
        .into_iter()
        .filter(fits)
        .map(|block| Scenario { shape: Shape { block, ..assumed.shape }, ..assumed })
        .collect()
}

/// Fills in the missing sizes so that there are about this many threads, in rows of `width`.
fn complete(given: [Option<u32>; 3], width: u32, threads: u32) -> [u32; 3] {
    let left = |sizes: [u32; 2]| (threads / sizes[0] / sizes[1]).max(1);
    let x = match given {
        [Some(x), ..] => x,
        [None, Some(y), Some(z)] => left([y, z]).max(width.min(threads)),
        _ => width.min(threads),
    };
    let z = given[2].unwrap_or_else(|| given[1].map_or(2, |y| left([x, y])));
    let block = [x, given[1].unwrap_or_else(|| left([x, z])), z];
    if is_valid(block) { block } else { [x, 1, 1] }
}

/// The axes along which a function tells threads apart.
pub fn axes(function: &Function) -> [bool; 3] {
    let mut axes = [false; 3];
    function.walk(&function.body, &mut |_, inst| {
        inst.op.for_each_operand(|operand| {
            if let Op::Builtin(Builtin::ThreadIdx(axis)) = function[operand].op {
                axes[usize::from(axis).min(2)] = true;
            }
        })
    });
    axes
}

/// The shared array with the shortest extent that `threadIdx.x` subscripts in a store, less padding.
fn subscripted_by_x(program: &Program, function: &Function, is_flat: bool) -> Option<(VariableId, u32)> {
    let mut found = Vec::new();
    function.walk(&function.body, &mut |_, inst| {
        let Op::Store { mut address, .. } = inst.op else { return };
        let mut step = None;
        while let Op::Element { base, index, stride } = function[address].op {
            step = step.or(is_thread_x(function, index).then_some(stride as u64));
            address = base;
        }
        if let (Op::Address(array), Some(step)) = (&function[address].op, step) {
            found.extend(extent(program, *array, step, is_flat).map(|extent| (*array, extent)));
        }
    });
    found.into_iter().min_by_key(|&(_, extent)| extent)
}

fn is_thread_x(function: &Function, mut index: Value) -> bool {
    while let Op::Convert(inner) = function[index].op {
        index = inner;
    }
    function[index].op == Op::Builtin(Builtin::ThreadIdx(0))
}

/// The length of the dimension whose elements have `step` bytes, if a block might be that wide.
fn extent(program: &Program, array: VariableId, step: u64, is_flat: bool) -> Option<u32> {
    let (mut ty, mut rank) = (program.type_of(array), 0);
    let mut found = None;
    while let TypeKind::Array { element, length } = ty.kind {
        (ty, rank) = (&program.types[element], rank + 1);
        found = found.or(length.filter(|_| ty.size == Some(step)));
    }
    let is_shared = program.variables[array].space == Space::Shared;
    // A short flat array is one that a few threads fill, and a block with rows may share out any flat one.
    let least = if rank > 1 { 8 } else { is_flat.then_some(64)? };
    found
        .filter(|length| is_shared && (least..=u64::from(MAX_THREADS)).contains(length))
        .map(|length| length as u32 & !7)
}
