//! Checks kernels in which warps, copy engines and tensor cores wait for each other.
//!
//! The intervals between barriers, which `hazards` works with, cannot express a pipeline. Here a kernel
//! is first unfolded into a list of events for each warp role (`unfold`, `scene`). Arrivals are then
//! matched to waits, which gives what surely comes before what (`matching`, `order`). Last, accesses to
//! the same bytes are held against that order (`conflicts`).
//!
//! That needs a number for each size. This module chooses those that no launch gives, and reports a
//! fault only if it is there under a second choice too. What cannot be followed is a gap.

mod conflicts;
mod dead;
mod events;
mod facts;
mod layout;
mod matching;
mod modes;
mod order;
mod plan;
mod scene;
mod swizzles;
mod trial;
mod unfold;
mod values;
mod ways;

use ir::fault::{Fault, Misuse};
use ir::{Intrinsic, Op, Value};
use rustc_hash::FxHashSet;
use source::{Gap, Skipped, Span, Unfollowed};

pub use self::facts::*;
use self::layout::Layout;
use self::plan::Plan;
pub(crate) use self::plan::orders_roles;
use self::trial::{Kernel, Trial, Unfolded, Verdict, key, repeats};
use crate::Subject;
use crate::access::shapes::{self, Scenario};
use crate::access::{Assumption, Evidence, Shape};
use crate::hazards::{Hazard, HazardKind};
use crate::lanes::Slice;
use crate::storage::Storage;

/// What is tried for unknown sizes, in this order. Each is a multiple of the usual tiles below it.
const SIZES: [u64; 5] = [64, 1024, 4096, 65_536, 16];
/// A ring is well tried when it has gone round this often, which is twice the stages of most.
const ENOUGH_ROUNDS: u32 = 10;
/// What is tried for the threads of a block that no launch gives, after the likeliest.
const BLOCKS: [u32; 8] = [128, 256, 384, 160, 288, 64, 96, 512];
const MOST_LAUNCHES: usize = 8;
const MOST_BLOCKS: u64 = 16;
const MOST_GUESSED_BLOCKS: usize = 8;

#[derive(Default)]
struct Report {
    pipeline: Pipeline,
    hazards: Vec<Hazard>,
    gaps: Vec<Gap>,
}

/// The verdict on one launch, or on one assumed shape.
struct Outcome<'a> {
    trial: Trial<'a>,
    chosen: Vec<Chosen>,
    /// How many of the pipeline's operations ran.
    reached: usize,
    is_plausible: bool,
    unknown_map: Option<Span>,
    verdict: Verdict,
}

/// Takes from `hazards` the races that it can say more about, and from `gaps` what it has judged.
pub(crate) fn analyse(
    subject: &Subject,
    storage: &Storage,
    quiet_calls: &FxHashSet<Value>,
    hazards: &mut Vec<Hazard>,
    gaps: &mut Vec<Gap>,
) -> Pipeline {
    let (function, origins) = (&subject.compiled.expanded, &subject.compiled.expanded_origins);
    let Some(plan) = subject.kernel.and_then(|_| Plan::new(subject.program, function, origins)) else {
        return Pipeline::default();
    };
    let operations = || plan.operations.iter().map(|&inst| &function[inst]);
    let is_left_to_us = |gap: &Gap| {
        matches!(gap.reason, Skipped::OtherSync { .. }) && operations().any(|inst| inst.span == gap.span)
    };
    // Barriers for several blocks matter only if something in one block seems to race without them.
    let is_for_blocks =
        |op: &Op| matches!(op, Op::Intrinsic(Intrinsic::Arrive { .. } | Intrinsic::Wait(_), _));
    if operations().all(|inst| is_for_blocks(&inst.op)) && !gaps.iter().any(is_left_to_us) {
        return Pipeline::default();
    }
    gaps.retain(|gap| !(is_left_to_us(gap) || plan.has_peers && gap.reason == Skipped::Pointer));
    let has_unseen_writes =
        plan.has_peers || operations().any(|inst| matches!(inst.op, Op::Intrinsic(Intrinsic::Bulk(_), _)));

    let mut report = report(&Kernel {
        subject,
        plan,
        layout: Layout::new(subject, storage),
        work: Default::default(),
        quiet_calls,
    });
    let is_told = |span: Span| report.pipeline.findings.iter().any(|finding| has_end(&finding.fault, span));
    hazards.retain(|hazard| match &hazard.kind {
        HazardKind::Race(race) => !is_told(hazard.span) || !is_told(race.other_span),
        HazardKind::Uninitialized { .. } => !is_told(hazard.span) && !has_unseen_writes,
        _ => true,
    });
    report.hazards.retain(|new| {
        !is_told(new.span) && hazards.iter().all(|old| old.span != new.span && !is_same_launch(old, new))
    });
    hazards.extend(report.hazards);
    gaps.extend(report.gaps);
    report.pipeline
}

fn report(kernel: &Kernel) -> Report {
    let scenarios = shapes::scenarios(kernel.subject, &Slice::whole(&kernel.subject.compiled.expanded));
    let mut report = Report::default();
    for &scenario in scenarios.known.iter().take(MOST_LAUNCHES) {
        let first = trial(kernel, scenario);
        report.add(explored(kernel, examine(kernel, first)));
        if let Some(last) = last_cluster(kernel, first) {
            // Blocks at the edge may well have nothing to do.
            let mut outcome = examine(kernel, last);
            outcome.verdict.gaps.retain(|&(_, why)| why != Unfollowed::Unreached);
            report.add(outcome);
        }
    }
    for shapes in scenarios.assumed.iter().take(MOST_LAUNCHES).filter(|shapes| !shapes.is_empty()) {
        report.add(explored(kernel, under_any_shape(kernel, shapes)));
    }
    let count = [scenarios.known.len(), scenarios.assumed.len()]
        .iter()
        .map(|all| all.saturating_sub(MOST_LAUNCHES))
        .sum();
    let home = kernel.subject.compiled.expanded.span;
    report.gaps.extend((count > 0).then(|| Gap::in_code(home, Skipped::Launches { count })));
    report
}

/// Where all that is wrong is that no one size suits the kernel, tries numbers for single unknowns.
fn explored<'a>(kernel: &Kernel, mut outcome: Outcome<'a>) -> Outcome<'a> {
    let verdict = &mut outcome.verdict;
    if matches!(verdict.gaps[..], [(_, Unfollowed::Sizes | Unfollowed::Unreached)])
        && let Some(gaps) = modes::explore(kernel, outcome.trial, &verdict.faults)
    {
        verdict.gaps = gaps;
    }
    outcome
}

/// Whether both say that one launch gives too little dynamic shared memory.
fn is_same_launch(a: &Hazard, b: &Hazard) -> bool {
    use HazardKind::DynamicOverrun;
    matches!((&a.kind, &b.kind), (DynamicOverrun { launch: a, .. }, DynamicOverrun { launch: b, .. }) if a == b)
}

fn has_end(fault: &Fault, span: Span) -> bool {
    matches!(fault, Fault::Race(race) if race.first.step.span == span || race.second.step.span == span)
}

impl Report {
    fn add(&mut self, Outcome { trial, chosen, unknown_map, verdict, .. }: Outcome) {
        let pipeline = &mut self.pipeline;
        pipeline.unknown_map = pipeline.unknown_map.or(unknown_map);
        for fault in verdict.faults {
            if !pipeline.findings.iter().any(|earlier| repeats(&fault, &earlier.fault)) {
                pipeline.findings.push(Finding {
                    fault,
                    shape: trial.shape,
                    chosen: chosen.clone(),
                    size: trial.size,
                });
            }
        }
        if pipeline.guards.is_empty() {
            (pipeline.guards, pipeline.tile_uses) = (verdict.guards, verdict.tile_uses);
        }
        if self.hazards.is_empty() {
            self.hazards = verdict.hazards;
        }
        pipeline.fixed_layouts.extend(verdict.fixed_layouts);
        for (span, why) in verdict.gaps {
            let gap = Gap::in_code(span, Skipped::Pipeline(why));
            self.gaps.extend(self.gaps.iter().all(|other| other.reason != gap.reason).then_some(gap));
        }
    }
}

/// The shape of the kernel's clusters, if its definition or its launch gives one.
fn cluster(kernel: &Kernel, launch: Option<&ir::Launch>) -> Option<[u32; 3]> {
    kernel.subject.kernel?.cluster_under(launch)
}

fn trial<'a>(kernel: &Kernel, Scenario { shape, launch }: Scenario<'a>) -> Trial<'a> {
    let given = cluster(kernel, launch).filter(|&cluster| (1..=MOST_BLOCKS).contains(&gpu::volume(cluster)));
    let cluster = given.unwrap_or([if kernel.plan.has_peers { 2 } else { 1 }, 1, 1]);
    let blocks = if kernel.plan.has_peers { gpu::volume(cluster) as usize } else { 1 };
    Trial {
        shape,
        launch,
        cluster,
        first_block: [0; 3],
        blocks,
        size: SIZES[0],
        pins: Default::default(),
        answers: None,
    }
}

/// The last blocks of a grid often have ragged tiles.
fn last_cluster<'a>(kernel: &Kernel, first: Trial<'a>) -> Option<Trial<'a>> {
    let grid = first.launch?.grid_shape().filter(|_| kernel.plan.reads_block_index)?;
    let first_block = std::array::from_fn(|axis| grid[axis].saturating_sub(first.cluster[axis]));
    (first_block != [0; 3]).then_some(Trial { first_block, ..first })
}

fn unreached<'a>(kernel: &'a Kernel, unfolded: &'a Unfolded) -> impl Iterator<Item = Value> + 'a {
    let is_unreached =
        |inst: &Value| kernel.plan.need(*inst).runs && !unfolded.remarks.reached.contains(inst);
    kernel.plan.operations.iter().copied().filter(is_unreached)
}

/// Unfolds a kernel with the first size that takes it through all its operations and often enough round
/// its loops, or else with the size that comes nearest.
fn unfold_well<'a>(kernel: &Kernel, mut trial: Trial<'a>) -> Unfolded<'a> {
    let merit = |unfolded: &Unfolded| {
        let remarks = &unfolded.remarks;
        // With no loop to fill, a size should at least fill a block.
        let rounds = remarks.rounds.unwrap_or(unfolded.trial.size as u32 / 100).min(ENOUGH_ROUNDS);
        (
            !remarks.is_implausible(),
            std::cmp::Reverse(unreached(kernel, unfolded).count()),
            !remarks.is_cut_short && !unfolded.has_absentees(),
            rounds,
        )
    };
    let mut best = trial.unfold(kernel);
    trial.pins = modes::named(kernel, &best);
    if trial.pins != best.trial.pins {
        best = trial.unfold(kernel);
    }
    // Where the cluster's shape is a guess, it grows to have each block that the kernel names.
    while kernel.plan.has_peers
        && cluster(kernel, trial.launch).is_none()
        && (trial.blocks..MOST_GUESSED_BLOCKS).contains(&best.remarks.last_rank)
    {
        let blocks = (best.remarks.last_rank + 1).next_power_of_two();
        best = Trial { blocks, cluster: [blocks as u32, 1, 1], ..trial }.unfold(kernel);
        trial = best.trial;
    }
    for &size in &SIZES[1..] {
        let has_choice = best.remarks.chosen.iter().any(|&chosen| chosen != Chosen::Grid);
        if !has_choice
            || kernel.is_spent()
            || merit(&best) == (true, std::cmp::Reverse(0), true, ENOUGH_ROUNDS)
        {
            break;
        }
        if best.remarks.is_over_budget && !best.remarks.is_implausible() && size > best.trial.size {
            continue;
        }
        let other = Trial { size, ..trial }.unfold(kernel);
        if merit(&other) > merit(&best) {
            best = other;
        }
    }
    best
}

fn examine<'a>(kernel: &Kernel, trial: Trial<'a>) -> Outcome<'a> {
    let function = &kernel.subject.compiled.expanded;
    let mut unfolded = unfold_well(kernel, trial);
    let mut verdict = ways::judge(kernel, &mut unfolded, &[]);
    if let Some(narrower) = verdict.spill.and_then(|access| modes::narrowed(kernel, &unfolded, access)) {
        unfolded = narrower;
        verdict = ways::judge(kernel, &mut unfolded, &[]);
    }
    let (trial, remarks) = (unfolded.trial, &unfolded.remarks);
    let mut chosen = remarks.chosen.clone();
    chosen.extend(
        (kernel.plan.has_peers && cluster(kernel, trial.launch).is_none()).then_some(Chosen::Cluster),
    );
    let is_plausible = !remarks.is_implausible() || chosen.is_empty() && !trial.shape.is_assumed();
    if !is_plausible {
        let gaps = vec![(function.span, Unfollowed::Sizes)];
        verdict = Verdict { gaps, fixed_layouts: verdict.fixed_layouts, ..Verdict::default() };
    } else if let Some(inst) =
        unreached(kernel, &unfolded).next().filter(|_| verdict.gaps.is_empty() && !remarks.has_unseen_code)
    {
        let has_choice = !chosen.is_empty() || trial.shape.is_assumed();
        let why = match remarks.is_over_budget {
            false if remarks.is_implausible() => Some(Unfollowed::Sizes),
            _ if has_choice => Some(Unfollowed::Unreached),
            is_over_budget => is_over_budget.then_some(Unfollowed::Budget),
        };
        verdict.gaps.extend(why.map(|why| (kernel.site(inst), why)));
    }
    if chosen.iter().any(|chosen| matches!(chosen, Chosen::Parameter(_) | Chosen::Loaded(_)))
        && has_findings(&verdict)
    {
        let others = [trial.size * 3 / 2, trial.size * 2, trial.size / 2].map(|size| Trial { size, ..trial });
        let other = others
            .into_iter()
            .map(|other| other.unfold(kernel))
            .find(|other| !other.remarks.is_implausible());
        keep_common(&mut verdict, &other.map(|other| other.judge(kernel)).unwrap_or_default());
    }
    // Threads that a chosen size leaves without work would be there, and would write, under a real one.
    if !chosen.is_empty() && has_findings(&verdict) && unfolded.has_absentees() {
        drop_faults(&mut verdict, |fault| matches!(fault, Fault::AbsentPeer { may_have_exited: true, .. }));
        let doubted = verdict.hazards.drain(..).map(|hazard| (hazard.span, Unfollowed::Undecided));
        verdict.gaps.extend(doubted);
    }
    if chosen.contains(&Chosen::Cluster) {
        drop_faults(&mut verdict, |fault| matches!(fault, Fault::Misuse(_)));
    }
    let reached = kernel.plan.operations.len() - unreached(kernel, &unfolded).count();
    Outcome {
        trial,
        chosen,
        reached,
        is_plausible,
        unknown_map: remarks.unknown_map.map(|inst| kernel.site(inst)),
        verdict,
    }
}

fn has_findings(verdict: &Verdict) -> bool {
    !verdict.faults.is_empty() || !verdict.hazards.is_empty()
}

/// Takes out faults that may come from a choice, and leaves a gap in their place.
fn drop_faults(verdict: &mut Verdict, is_doubtful: impl Fn(&Fault) -> bool) {
    let count = verdict.faults.len();
    verdict.faults.retain(|fault| !is_doubtful(fault));
    if verdict.faults.is_empty() && count > 0 {
        verdict.gaps.push((Default::default(), Unfollowed::Undecided));
    }
}

fn keep_common(verdict: &mut Verdict, other: &Verdict) {
    drop_faults(verdict, |fault| !other.faults.iter().any(|theirs| key(theirs) == key(fault)));
    verdict.hazards.retain(|hazard| other.hazards.iter().any(|theirs| theirs.span == hazard.span));
}

/// With no launch in sight, the block is taken to have a shape under which its barriers add up. A fault
/// must then be there under a second such shape, unless launch bounds give the first.
fn under_any_shape<'a>(kernel: &Kernel, scenarios: &[Scenario<'a>]) -> Outcome<'a> {
    let likeliest = scenarios[0];
    let is_bounded = matches!(likeliest.shape.evidence, Evidence::Assumed(Assumption::LaunchBounds(_)));
    let bound =
        kernel.subject.kernel.and_then(|kernel| kernel.launch_bounds?.max_threads).unwrap_or(u32::MAX);
    let is_open = match likeliest.launch {
        Some(launch) => launch.block[0].is_none() && likeliest.shape.block[1..] == [1, 1],
        None => likeliest.shape.block[1..] == [1, 1] || !is_bounded,
    };
    let flat = BLOCKS
        .iter()
        .filter(|&&threads| is_open && threads <= bound && [threads, 1, 1] != likeliest.shape.block);
    let flat = flat
        .map(|&threads| Scenario { shape: Shape { block: [threads, 1, 1], ..likeliest.shape }, ..likeliest });

    let has_misuse =
        |outcome: &Outcome| outcome.verdict.faults.iter().any(|fault| matches!(fault, Fault::Misuse(_)));
    let merit = |outcome: &Outcome| (outcome.is_plausible, outcome.reached, !has_misuse(outcome));
    let mut best = examine(kernel, trial(kernel, likeliest));
    let mut is_confirmed = is_bounded;
    for scenario in scenarios[1..].iter().copied().chain(flat) {
        let adds_up = best.is_plausible && !has_misuse(&best);
        let is_whole = best.reached == kernel.plan.operations.len() || is_bounded;
        if adds_up && is_whole && (is_confirmed || !has_findings(&best.verdict)) {
            break;
        }
        if kernel.is_spent() {
            if !is_confirmed || !adds_up {
                keep_common(&mut best.verdict, &Verdict::default());
            }
            break;
        }
        let other = examine(kernel, trial(kernel, scenario));
        if merit(&other) > merit(&best) {
            (best, is_confirmed) = (other, false);
        } else if merit(&other) == merit(&best) && !is_bounded {
            keep_common(&mut best.verdict, &other.verdict);
            is_confirmed = true;
        }
    }
    // How many threads arrive is just what is not known, and with a wrong count a phase ends too soon.
    let is_of_count = |misuse: &Misuse| matches!(misuse, Misuse::Arrivals { .. } | Misuse::BadOperand { .. });
    let miscounts = |fault: &Fault| matches!(fault, Fault::Misuse(misuse) if is_of_count(misuse));
    if !is_bounded && best.verdict.faults.iter().any(miscounts) {
        drop_faults(&mut best.verdict, |_| true);
    }
    best
}
