use std::collections::BTreeSet;

use analysis::access::{self, Access, Object, Operation, Outcome, Reason, Stride};
use ir::Space;
use rustc_hash::FxHashMap;
use source::Span;

use crate::accesses::{self, Place, decimal};
use crate::rule::rule;
use crate::strides::{self, Pattern};
use crate::{Cause, Check, Context, Degree, Diagnostic, Impact, impact, words};

rule! {
    /// An access to global memory whose lanes are so far apart that most of what moves is not used.
    ///
    /// ## Why
    /// Global memory moves in sectors of 32 bytes. A warp that reads 32 neighbouring `float`s needs 4
    /// sectors; one whose lanes are a row apart needs 32, and throws seven eighths of them away.
    ///
    /// An access is reported if it touches four times the sectors that it needs, or twice if that wastes
    /// much of the kernel's memory work. Each compiled instruction counts alone, as in Nsight Compute.
    /// Accesses with the same step, or to the fields of one struct, make one finding.
    ///
    /// An unknown step counts as large only if it is the pitch of a row, as `n` is in `a[i * n + k]`,
    /// and the finding then says "up to". The `n` of `x[i * n]` may well be 1. An array of cuRAND's
    /// states is left alone, since the library fixes its layout.
    ///
    /// ## Example
    /// ```cuda
    /// // cudalint: block(32, 8)
    /// __global__ void negate(float *matrix, int n) {
    ///     int row = blockIdx.x * blockDim.x + threadIdx.x;
    ///     int column = blockIdx.y * blockDim.y + threadIdx.y;
    ///     matrix[row * n + column] *= -1.0f;
    /// }
    /// ```
    ///
    /// ## Instead
    /// Let `threadIdx.x` run along the row.
    /// ```cuda
    /// // cudalint: block(32, 8)
    /// __global__ void negate(float *matrix, int n) {
    ///     int column = blockIdx.x * blockDim.x + threadIdx.x;
    ///     int row = blockIdx.y * blockDim.y + threadIdx.y;
    ///     matrix[row * n + column] *= -1.0f;
    /// }
    /// ```
    "uncoalesced-access", Warning, Check::Function(check)
}

/// The ratios from which the rule speaks: of a cause that weighs much, and of any.
const RATIOS: [f64; 2] = [2.0, 4.0];
/// Of more places than this that step through one buffer alike, the first stands for all in an `allow`
/// comment, and in a baseline that has no figures.
const MOST_APART: usize = 6;

fn check(cx: &Context) -> Vec<Diagnostic> {
    let threshold = cx.thresholds.uncoalesced_access;
    let costly: Vec<(Place, bool)> = accesses::costly(cx, Space::Global, threshold, RATIOS)
        .filter(|(place, _)| !has_prescribed_layout(cx, place.access.object))
        // One more sector is what any start that is not aligned costs.
        .filter(|&(Place { cost, .. }, is_marginal)| !is_marginal || cost.worst.actual > cost.worst.ideal + 1)
        .collect();
    let patterns = strides::patterns(cx, &Vec::from_iter(costly.iter().map(|&(place, _)| place)));
    let names: Vec<String> = costly.iter().map(|(place, _)| strides::buffer_name(cx, place.access)).collect();
    let (causes, leaders) = (causes(cx, &patterns, &names), leaders(&costly));
    let found = costly.iter().zip(&patterns).zip(causes).map(|((&(place, is_marginal), own), cause)| {
        let follows = steps(&place).and_then(|steps| leaders.get(&steps).copied());
        Diagnostic { cause: Some(cause), is_marginal, follows, ..report(cx, &place, own) }
    });
    let searches = threshold.is_none().then(|| searches(cx)).into_iter().flatten();
    impact::settle(accesses::one_for_each_span(found.chain(searches)), threshold.is_some())
}

/// One for each place, given its pattern and the name of its buffer.
fn causes(cx: &Context, patterns: &[Pattern], names: &[String]) -> Vec<Cause> {
    let mut buffers: FxHashMap<&Pattern, BTreeSet<String>> = FxHashMap::default();
    let mut regular: FxHashMap<&str, &Pattern> = FxHashMap::default();
    for (pattern, name) in patterns.iter().zip(names) {
        buffers.entry(pattern).or_default().insert(name.clone());
        if !matches!(pattern, Pattern::Other(_)) {
            regular.entry(name).or_insert(pattern);
        }
    }
    let cause = |(pattern, names)| {
        let title = strides::title(pattern, &Vec::from_iter(names));
        let cause = match *pattern {
            Pattern::Fields(_) => cx.cause_in_folder(title),
            Pattern::Step(_) => cx.cause_in_file(title),
            _ => cx.cause_at(cx.function().span, title),
        };
        (pattern, cause)
    };
    let causes: FxHashMap<&Pattern, Cause> = buffers.into_iter().map(cause).collect();
    // Lanes with no regular step suffer from the same layout as those that have one in their buffer.
    let decisive = patterns.iter().map(|own| match own {
        Pattern::Other(name) => regular.get(name.as_str()).copied().unwrap_or(own),
        _ => own,
    });
    decisive.map(|pattern| causes[pattern].clone()).collect()
}

/// The first of the places that step alike, where those are more than [`MOST_APART`].
fn leaders<'a>(costly: &[(Place<'a>, bool)]) -> FxHashMap<(Object, &'a Stride), Span> {
    let mut alike: FxHashMap<_, Vec<Span>> = FxHashMap::default();
    for (place, _) in costly.iter().filter(|(_, is_marginal)| !is_marginal) {
        if let Some(steps) = steps(place) {
            alike.entry(steps).or_default().push(place.access.span);
        }
    }
    alike
        .into_iter()
        .filter(|(_, spans)| spans.len() > MOST_APART)
        .map(|(steps, spans)| (steps, spans[0]))
        .collect()
}

/// These have no ratio to hold against a threshold, and are reported only where they weigh much.
fn searches(cx: &Context) -> Vec<Diagnostic> {
    let is_by_data = |access: &&Access| {
        (access.space, access.operation) == (Space::Global, Operation::Load)
            && matches!(access.outcome, Outcome::Unknown(unknown) if unknown.reason == Reason::Data)
    };
    let candidates: Vec<&Access> = cx.facts.accesses.accesses.iter().filter(is_by_data).collect();
    let spans =
        if candidates.is_empty() { Vec::new() } else { access::searches(&cx.subject.compiled.optimised) };
    let report = |access: &Access| {
        let buffer = strides::buffer_name(cx, access);
        let message = format!(
            "uncoalesced search of {buffer}: each lane follows its own key, so a warp touches up to 32 sectors a step"
        );
        let finding = Diagnostic::new(&RULE, access.span, message)
            .label("lanes part ways here")
            .note("it costs less if neighbouring lanes have keys that are close, or if the array is short")
            .help(format!(
                "sort or bucket the keys first, or keep the top levels of {buffer} in shared memory"
            ));
        Diagnostic {
            impact: Impact::of_accesses(cx, |other| std::ptr::eq(other, access)),
            cause: Some(cx.cause_at(cx.function().span, format!("the search of {buffer}"))),
            is_marginal: true,
            ..finding
        }
    };
    candidates.into_iter().filter(|access| spans.contains(&access.span)).map(report).collect()
}

/// A library may prescribe an array of its own structs, as cuRAND does with one state for each thread, and then
/// there is nothing to change. Vectors and containers, such as `float3` and `std::array`, are the user's choice.
fn has_prescribed_layout(cx: &Context, object: Object) -> bool {
    const WIDEST_VECTOR: u64 = 32;
    accesses::element_type(cx, object)
        .is_some_and(|ty| ty.is_builtin && !ty.name.contains('<') && ty.size > Some(WIDEST_VECTOR))
}

/// The buffer that a place steps through, and how.
fn steps<'a>(place: &Place<'a>) -> Option<(Object, &'a Stride)> {
    Some((place.access.object, place.cost.stride.as_ref()?)).filter(|&(object, _)| object != Object::Other)
}

fn report(cx: &Context, place: &Place, pattern: &Pattern) -> Diagnostic {
    let &Place { access, cost, presumed: ratio, .. } = place;
    let buffer = strides::buffer_or_tensor(cx, access).unwrap_or_else(|| cx.quote(access.span));
    let action = accesses::action(access.operation, &buffer);
    let sectors = format!(
        "a warp touches {}{} where {} would do",
        if cost.presumes_pitch || place.rests_on_data() { "up to " } else { "" },
        words::count(cost.worst.actual.into(), "sector"),
        cost.worst.ideal
    );
    let apart = accesses::lanes_apart(cx, access, cost);
    let message = match &apart {
        Some(apart) => format!("uncoalesced {action}: {apart}, so {sectors}"),
        None => format!("uncoalesced {action}: {sectors}"),
    };
    let mut finding = Diagnostic::new(&RULE, access.span, message)
        .label(format!("moves {} times the bytes that it uses", decimal(ratio)))
        .degree(Degree::times(ratio))
        .note("global memory moves in sectors of 32 bytes, however few of them are used");
    if cost.presumes_pitch {
        finding = finding.note(
            "the step is not known, and is taken to be the length of a row; one under 32 bytes costs less",
        );
    }
    if cx.subject.target.arch.coalescing == gpu::sectors::Coalescing::InOrder {
        finding = finding.note(
            "compute capability 1.0 and 1.1 coalesce only where lane k takes word k of an aligned segment",
        );
    }
    if cost.has_neighbours {
        finding = finding.note(
            "neighbouring accesses use the rest of these sectors, so the cache may hide part of the cost",
        );
    }
    accesses::with_setting(cx, finding.help(strides::cure(cx, pattern, access, cost)), place)
}
