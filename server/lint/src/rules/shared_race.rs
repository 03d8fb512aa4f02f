use analysis::hazards::{Hazard, HazardKind, Race};

use crate::rule::rule;
use crate::{Check, Context, Diagnostic, witnesses, words};

rule! {
    /// Two threads touch the same shared memory, one of them writes, and no barrier lies between.
    ///
    /// ## Why
    /// Warps run in any order, so the result changes from run to run, and often only under load or on
    /// another GPU. The finding names two threads and the element on which they meet, across a loop's
    /// iterations and repeated calls too.
    ///
    /// Threads that all write the same value are not reported, nor is a read whose value is never
    /// used. Where a lock or a flag in shared memory may order the two accesses, there is no finding,
    /// and the kernel counts as understood in part.
    ///
    /// ## Example
    /// ```cuda
    /// // cudalint: block(128)
    /// __global__ void reverse(int *data) {
    ///     __shared__ int staged[128];
    ///     staged[threadIdx.x] = data[threadIdx.x];
    ///     data[threadIdx.x] = staged[127 - threadIdx.x];
    /// }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// // cudalint: block(128)
    /// __global__ void reverse(int *data) {
    ///     __shared__ int staged[128];
    ///     staged[threadIdx.x] = data[threadIdx.x];
    ///     __syncthreads();
    ///     data[threadIdx.x] = staged[127 - threadIdx.x];
    /// }
    /// ```
    "shared-race", Error, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    let report = |hazard: &Hazard| {
        let finding = match hazard.kind {
            HazardKind::Race(ref race) if !race.is_within_warp => {
                witnesses::race(cx, &RULE, hazard, race, &format!("race on {}", cx.name(race.touch.variable)))
                    .help(help(cx, hazard, race))
            }
            HazardKind::Crowded { variable, writers, elements } => {
                let meeting = match u64::from(writers) > elements {
                    true => format!(
                        "update {} at once, so some two update the same one",
                        words::count(elements, "element")
                    ),
                    false => "count into it at once, so two that have the same index count as one".into(),
                };
                let message = format!("race on {}: {writers} threads {meeting}", cx.name(variable));
                Diagnostic::new(&RULE, hazard.span, message)
                    .label("reads and then writes, so updates are lost")
                    .help("use an atomic such as `atomicAdd`")
            }
            _ => return None,
        };
        Some(witnesses::with_shape(cx, finding, hazard))
    };
    cx.facts.hazards.iter().filter_map(report).chain(crate::describe_pipeline::findings(cx, &RULE)).collect()
}

fn help(cx: &Context, hazard: &Hazard, race: &Race) -> String {
    let both_write = race.touch.operation.writes() && race.other_operation.writes();
    match race.barrier_before {
        _ if hazard.span == race.other_span && race.across_loop.is_none() => match both_write {
            true => {
                "the values differ: give each thread an element of its own, or let only one of them write"
                    .into()
            }
            false => "use an atomic such as `atomicAdd`, or give each thread an element of its own".into(),
        },
        _ if cx.line(hazard.span) == cx.line(race.other_span)
            && race.across_loop.is_none()
            && !both_write =>
        {
            "read into a variable, call `__syncthreads()`, and then write; or alternate between two buffers"
                .into()
        }
        Some(_) if race.across_loop.is_some() => {
            "call `__syncthreads()` at the end of the loop's body".into()
        }
        Some(place) => format!("call `__syncthreads()` before line {}", cx.line(place)),
        None => "call `__syncthreads()` between the two, at a place that every thread reaches".into(),
    }
}
