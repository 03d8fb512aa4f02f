use analysis::access::Operation;
use analysis::sharing::{GlobalRace, Party, Pattern, Proviso};

use crate::accesses::verb;
use crate::rule::rule;
use crate::witnesses::sharing::{element, when, with_shape};
use crate::{Check, Context, Diagnostic, words};

rule! {
    /// Two threads reach one byte of global memory, at least one writes it, and nothing orders them.
    ///
    /// ## Why
    /// The result depends on which thread comes first. `__syncthreads` orders the threads of one block
    /// only; different blocks need atomics, or separate launches. The usual causes are a total that is
    /// updated with no atomic, cleared inside the kernel or read before all blocks have added to it, a stencil
    /// that works in place, and an index that leaves out the thread or an axis of the grid.
    ///
    /// `check` needs a launch, and names two threads. If the launch leaves the grid's size open, the message
    /// names a size. Two pointers count as one buffer only if the launch passes the same one. Writes of one
    /// value, such as `*changed = true`, are not reported, nor is a read whose value is never used.
    ///
    /// `check` tries a few blocks, threads and iterations, so its silence is no proof. Where data decides,
    /// it knows two cases: `if (x > *best) *best = x`, and a histogram that only some blocks clear.
    ///
    /// `check` does not judge other addresses or guards that depend on data, or two different accesses by
    /// lanes of one warp. Nor does it judge a kernel that has a fence, a lock, a barrier wider than a
    /// block, or code that is not understood. `cudalint sim` judges races on data, locks and barriers too.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void total(const int *values, int *sum) {
    ///     *sum += values[blockIdx.x * blockDim.x + threadIdx.x];
    /// }
    /// void launch(const int *values, int *sum) { total<<<2, 64>>>(values, sum); }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __global__ void total(const int *values, int *sum) {
    ///     atomicAdd(sum, values[blockIdx.x * blockDim.x + threadIdx.x]);
    /// }
    /// void launch(const int *values, int *sum) { total<<<2, 64>>>(values, sum); }
    /// ```
    "global-race", Error, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    cx.facts.sharing.races.iter().map(|race| with_shape(cx, describe(cx, race), &race.occasion)).collect()
}

fn describe(cx: &Context, race: &GlobalRace) -> Diagnostic {
    let GlobalRace { plain, other, .. } = race;
    let is_between_blocks = plain.block != other.block;
    let who = |party: &Party| match is_between_blocks || party.block != [0; 3] {
        true => format!("thread {} of block {}", words::index(party.thread), words::index(party.block)),
        false => format!("thread {}", words::index(party.thread)),
    };
    let mine = format!("{} {} {}", who(plain), verb(plain.operation), element(cx, cx.function(), plain));
    let as_other = match other.object == plain.object {
        true => String::new(),
        false => format!(" as {}", element(cx, cx.function(), other)),
    };
    let how = if other.operation == Operation::Atomic { " atomically" } else { "" };
    let theirs = format!("{} {} it{as_other}{how}", who(other), verb(other.operation));
    let witness = match (cx.line(plain.span), cx.line(other.span)) {
        (line, other_line) if line == other_line => format!("{mine} while {theirs}"),
        (line, other_line) => format!("{mine} on line {line} while {theirs} on line {other_line}"),
    };
    let proviso = match other.proviso.or(plain.proviso) {
        Some(Proviso::BeatsOldValue) => ", if the old value lets both pass their test",
        Some(Proviso::IndexLeadsHere) => ", if its data leads there",
        None => "",
    };
    let message = format!("race in global memory: {witness}{proviso}{}", when(&race.occasion));
    let mut finding = Diagnostic::new(&RULE, plain.span, message).label(mine);
    if other.span != plain.span {
        finding = finding.related(other.span, theirs);
    }
    if race.crosses_barrier {
        finding = finding
            .note("`__syncthreads()` waits for the threads of one block only, and blocks run in any order");
    }
    if let Some(axis) = race.ignored_axis {
        let (name, blocks) = (["x", "y", "z"][axis], race.occasion.grid[axis].unwrap_or(2).into());
        let blocks = words::count(blocks, "block");
        finding = finding.help(format!(
            "the grid has {blocks} along {name}, but the kernel never reads `blockIdx.{name}`"
        ));
    }
    finding.help(match race.pattern {
        Pattern::Reset if is_between_blocks => {
            "set it before the launch, with `cudaMemsetAsync` or a kernel of its own"
        }
        Pattern::Update if plain.proviso.is_some() => {
            "a better value can be lost: use `atomicMax` or `atomicMin`, or a loop around `atomicCAS`"
        }
        Pattern::UnfinishedSum if is_between_blocks => {
            "the sum is not complete yet: read it in a later launch, or call `grid.sync()` in a cooperative launch"
        }
        Pattern::UnfinishedSum => "the sum is not complete yet: call `__syncthreads()` between the two",
        Pattern::Update => {
            "updates are lost: use an atomic such as `atomicAdd`, or give each thread an element of its own"
        }
        Pattern::Overwrite if is_between_blocks => {
            "the values differ: give each block an element of its own, or combine them with an atomic"
        }
        Pattern::Overwrite => {
            "the values differ: give each thread an element of its own, or let only one of them write"
        }
        Pattern::Read if race.crosses_barrier => {
            "do the second step in a launch of its own, or call `grid.sync()` in a cooperative launch"
        }
        Pattern::Read if is_between_blocks => "write to a second buffer, or read it in a later launch",
        Pattern::Reset | Pattern::Read => {
            "call `__syncthreads()` between the two, or write to a second buffer"
        }
    })
}
