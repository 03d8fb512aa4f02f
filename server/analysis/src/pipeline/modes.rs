//! Gives single unknowns numbers of their own, where one size for all does not suit a kernel.
//!
//! Not every unknown is a size. A flag switches a copy on, a count of buffers is 1 or 2, an index must be
//! less than a length. With one number for them all, an assertion fails or a part of the pipeline never
//! runs. Here the unknowns that such a place depends on are *pinned*, one at a time, until every operation
//! has run in some trial. A pin may make a launch that no caller would, so what such a trial shows is
//! never a finding: it either clears the operations that it reached, or leaves a gap.

use std::cell::Cell;
use std::collections::VecDeque;

use ir::fault::Fault;
use ir::{Builtin, Compare, Function, Intrinsic, Op, Register, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Span, Unfollowed};

use super::trial::{Kernel, Trial, Unfolded};
use super::unfold::Remarks;
use super::{dead, ways};
use crate::lanes::memory_operands;

const MOST_PINS: usize = 8;
/// How often a kernel is unfolded in one search, and the work after which that ends.
const MOST_TRIALS: usize = 64;
const MOST_WORK: u64 = 6_000_000;
/// Each is a few whole tiles of a usual size and a part of one more.
const RAGGED_SIZES: [u64; 2] = [120, 504];
/// A block that is small enough for a size that fits in shared memory to give each thread many elements.
const SMALL_BLOCK: u32 = 64;
const SMALL_BLOCK_SIZE: u64 = 4096;
/// What is tried for the length of a short array.
const LENGTHS: [u64; 8] = [256, 128, 64, 32, 16, 8, 4, 2];
/// An unknown that is tested for being one of these is a mode, and no size.
const MODES: std::ops::RangeInclusive<u64> = 2..=16;

/// Where an unknown comes from: the address of a parameter or of a field in it, or the start of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source(pub u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pins([Option<(Source, u64)>; MOST_PINS]);

impl Pins {
    pub fn get(&self, source: Source) -> Option<u64> {
        self.0.iter().flatten().find(|pin| pin.0 == source).map(|pin| pin.1)
    }

    /// None if there are too many.
    fn with(mut self, source: Source, number: u64) -> Option<Pins> {
        *self.0.iter_mut().find(|pin| pin.is_none_or(|pin| pin.0 == source))? = Some((source, number));
        Some(self)
    }
}

/// Pins each unknown that the kernel tests for being a small number to the greatest such number.
pub fn named(kernel: &Kernel, unfolded: &Unfolded) -> Pins {
    let function = &kernel.subject.compiled.expanded;
    let mut pins = unfolded.trial.pins;
    for (_, inst) in function.insts.iter().filter(|&(value, _)| kernel.plan.need(value).runs) {
        let Op::Compare(Compare::Equal | Compare::NotEqual, mut tested, other) = inst.op else { continue };
        while let Op::Convert(inner) = function[tested].op {
            tested = inner;
        }
        if let Some(number) = function.constant(other).filter(|number| MODES.contains(number))
            && let Some(&source) = unfolded.remarks.sources.get(&tested)
            && pins.get(source) < Some(number)
        {
            pins = pins.with(source, number).unwrap_or(pins);
        }
    }
    pins
}

/// The same trial with the unknown that bounds an access lowered until that stays in its array. All that
/// ran before must still run, and as often, so that only the threads past the array's end are lost.
pub fn narrowed<'t>(kernel: &Kernel, wide: &Unfolded<'t>, access: Value) -> Option<Unfolded<'t>> {
    let mut search = Search::new(kernel);
    let leaves = search.leaves(wide, search.conditions_around(access).take(1).collect());
    let counts = leaves.iter().filter(|&&(leaf, _)| search.function[leaf].ty.is_integer());
    let sources: Vec<Source> =
        counts.filter_map(|(leaf, _)| wide.remarks.sources.get(leaf).copied()).collect();
    let [source] = sources[..] else { return None };
    let does_as_much = |new: &Remarks| {
        let old = &wide.remarks;
        let is_taken = |(branch, &[first, second]): (&Value, &[bool; 2])| {
            new.ways.get(branch).is_some_and(|ways| ways[0] >= first && ways[1] >= second)
        };
        !new.is_implausible()
            && new.rounds >= old.rounds.min(Some(super::ENOUGH_ROUNDS))
            && new.reached.is_superset(&old.reached)
            && old.ways.iter().all(is_taken)
    };
    let pins = LENGTHS.into_iter().filter_map(|length| wide.trial.pins.with(source, length));
    let mut trials = pins.filter_map(|pins| search.attempt(Trial { pins, ..wide.trial }));
    trials.find(|new| new.stays_in_array(kernel, access)).filter(|new| does_as_much(&new.remarks))
}

/// The gaps that remain once a trial that does not fit, or does not reach everything, has been varied.
/// None if no variation mends that. `known` are the faults that the trial itself has shown.
pub fn explore<'t>(kernel: &Kernel, trial: Trial<'t>, known: &[Fault]) -> Option<Vec<(Span, Unfollowed)>> {
    let mut search = Search::new(kernel);
    let mut base = trial.unfold(kernel);
    let mut missing = kernel.plan.operations.clone();
    missing.retain(|&operation| kernel.plan.need(operation).runs);
    let is_judged = base.remarks.misfit.is_none();
    base = search.fit(base, |_| true)?;
    let is_judged = is_judged && !base.remarks.has_questions;
    let mut gaps = if is_judged { Vec::new() } else { ways::judge(kernel, &mut base, known).doubts(known) };
    missing.retain(|operation| !base.remarks.reached.contains(operation));

    // A trial that has come nearer to an operation without reaching it.
    let mut halfway: Option<Unfolded> = None;
    while let Some(&target) = missing.first().filter(|_| gaps.is_empty()) {
        let path = search.path_to(target);
        if dead::never_runs(search.function, &path) {
            missing.remove(0);
            continue;
        }
        let from = halfway.as_ref().unwrap_or(&base);
        let reaches =
            |new: &Unfolded| missing.iter().any(|operation| new.remarks.reached.contains(operation));
        // The first trial that gets there, but with numbers that do not fit what it finds there.
        let unfit = Cell::new(None);
        let is_better = |new: &Unfolded<'t>| {
            if new.remarks.is_implausible()
                && !new.remarks.is_cut_short
                && new.remarks.reached.contains(&target)
            {
                unfit.set(unfit.get().or(Some(new.trial)));
            }
            let is_whole = new.remarks.misfit.is_none() && !new.remarks.is_cut_short;
            is_whole && (reaches(new) || comes_nearer(kernel, from, new, &path))
        };
        let inputs = search.obstacles(from, &path);
        let resized = search.resize(from, |new| is_better(new) && reaches(new));
        let varied = resized.or_else(|| search.vary(from, inputs, is_better));
        let mended = varied.or_else(|| {
            let unfit = unfit.get().filter(|_| search.has_time())?.unfold(kernel);
            search.fit(unfit, |new| new.remarks.reached.contains(&target) && !new.remarks.is_cut_short)
        });
        let is_enough = |new: &Unfolded| !new.remarks.is_implausible() && reaches(new);
        match mended.or_else(|| search.attempt(in_small_block(from.trial)?).filter(is_enough)) {
            Some(mut new) if reaches(&new) => {
                gaps = ways::judge(kernel, &mut new, known).doubts(known);
                missing.retain(|operation| !new.remarks.reached.contains(operation));
                // What this trial has opened may be needed for the rest too.
                halfway = Some(new);
            }
            Some(new) => halfway = Some(new),
            None => _ = halfway.take()?,
        }
    }
    Some(gaps)
}

/// Whether some thread took the way of a branch that holds `inner`. None if it is no branch, or did not run.
fn is_entered(function: &Function, unfolded: &Unfolded, inner: Value, branch: Value) -> Option<bool> {
    let Op::If { then, .. } = &function[branch].op else { return None };
    Some(unfolded.remarks.ways.get(&branch)?[usize::from(!then.contains(&inner))])
}

/// Whether `new` enters the branches around an operation that `old` did, and comes to another before it.
fn comes_nearer(kernel: &Kernel, old: &Unfolded, new: &Unfolded, path: &[Value]) -> bool {
    let function = &kernel.subject.compiled.expanded;
    let depth = |unfolded| {
        path.windows(2).filter(|pair| is_entered(function, unfolded, pair[0], pair[1]) == Some(true)).count()
    };
    let (mut is_before, mut is_nearer) = (true, false);
    function.walk(&function.body, &mut |value, _| {
        is_before &= value != path[0];
        is_nearer |=
            is_before && new.remarks.ways.contains_key(&value) && !old.remarks.ways.contains_key(&value);
    });
    is_nearer && depth(new) >= depth(old)
}

/// What one trial of a search differs from another in: its pins, its first block, its threads and its size.
type Choices = (Pins, [u32; 3], u32, u64);

fn choices(trial: &Trial) -> Choices {
    (trial.pins, trial.first_block, trial.shape.block[0], trial.size)
}

struct Search<'a> {
    kernel: &'a Kernel<'a>,
    function: &'a Function,
    parents: FxHashMap<Value, Value>,
    sets: FxHashMap<Register, Vec<Value>>,
    /// The ways out of each loop.
    exits: FxHashMap<Value, Vec<Value>>,
    tried: FxHashSet<Choices>,
    work_limit: u64,
}

impl<'a> Search<'a> {
    fn new(kernel: &'a Kernel<'a>) -> Search<'a> {
        let function = &kernel.subject.compiled.expanded;
        let (parents, sets, exits, tried) = Default::default();
        let mut search = Search {
            kernel,
            function,
            parents,
            sets,
            exits,
            tried,
            work_limit: kernel.work.get() + MOST_WORK,
        };
        function.walk(&function.body, &mut |value, inst| {
            search.parents.extend(inst.op.blocks().flatten().map(|&inner| (inner, value)));
            match inst.op {
                Op::Set(register, _) => search.sets.entry(register).or_default().push(value),
                Op::Break(label) if matches!(function[label].op, Op::Loop { .. }) => {
                    search.exits.entry(label).or_default().push(value)
                }
                _ => {}
            }
        });
        search
    }

    /// The branches, scopes and loops around an instruction, innermost first.
    fn around(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self.parents.get(&value), |inner| self.parents.get(inner)).copied()
    }

    fn condition(&self, branch: Value) -> Option<Value> {
        if let Op::If { condition, .. } = self.function[branch].op { Some(condition) } else { None }
    }

    fn conditions_around(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        self.around(value).filter_map(|outer| self.condition(outer))
    }

    /// An instruction, and then all that is around it.
    fn path_to(&self, value: Value) -> Vec<Value> {
        std::iter::once(value).chain(self.around(value)).collect()
    }

    /// The conditions that may have kept every thread from an operation: the branch that none entered, or else
    /// the ways out that all took before it, the latest first.
    fn obstacles(&self, unfolded: &Unfolded, path: &[Value]) -> Vec<Value> {
        let (function, ways, target) = (self.function, &unfolded.remarks.ways, path[0]);
        let is_shut = |pair: &&[Value]| is_entered(function, unfolded, pair[0], pair[1]) == Some(false);
        if let Some(pair) = path.windows(2).find(is_shut) {
            return Vec::from_iter(self.condition(pair[1]));
        }
        let leaves = |&value: &Value| match function[value].op {
            Op::Break(label) => path.contains(&label),
            ref op => matches!(op, Op::Return(_) | Op::Intrinsic(Intrinsic::Exit, _)),
        };
        let (mut is_before, mut exits) = (true, Vec::new());
        function.walk(&function.body, &mut |value, _| {
            is_before &= value != target;
            if is_before && leaves(&value) {
                let mut inner = value;
                for outer in self.around(value).take_while(|outer| !path.contains(outer)) {
                    if let (Op::If { condition, then, .. }, Some(taken)) =
                        (&function[outer].op, ways.get(&outer))
                        && !taken[usize::from(then.contains(&inner))]
                    {
                        exits.push(*condition);
                    }
                    inner = outer;
                }
            }
        });
        exits.reverse();
        exits
    }

    /// What some values are made from, nearest first, each with the number that it was last compared with.
    fn leaves(&self, unfolded: &Unfolded, inputs: Vec<Value>) -> Vec<(Value, Option<u64>)> {
        let function = self.function;
        let mut pending: VecDeque<_> = inputs.into_iter().map(|value| (value, None)).collect();
        let (mut seen, mut leaves) = (FxHashSet::default(), Vec::new());
        while let Some((value, named)) = pending.pop_front() {
            match function[value].op {
                _ if !seen.insert(value) => {}
                _ if unfolded.remarks.sources.contains_key(&value) => leaves.push((value, named)),
                Op::Builtin(Builtin::BlockIdx(_)) => leaves.push((value, named)),
                Op::Compare(_, a, b) => {
                    pending.extend([(a, function.constant(b)), (b, function.constant(a))])
                }
                Op::Get(register) => {
                    for &set in self.sets.get(&register).into_iter().flatten() {
                        pending.push_back((set, named));
                        // How far a counter gets depends on what ends its loop.
                        let exits = self.around(set).find_map(|outer| self.exits.get(&outer));
                        let conditions = exits
                            .into_iter()
                            .flatten()
                            .chain([&set])
                            .flat_map(|&at| self.conditions_around(at));
                        pending.extend(conditions.map(|condition| (condition, None)));
                    }
                }
                ref op => op.for_each_operand(|operand| pending.push_back((operand, named))),
            }
        }
        leaves
    }

    fn has_time(&self) -> bool {
        self.tried.len() <= MOST_TRIALS && self.kernel.work.get() <= self.work_limit
    }

    /// Varies a trial until no assertion fails and no access leaves its array, through trials that `is_useful`.
    fn fit<'t>(
        &mut self,
        mut from: Unfolded<'t>,
        is_useful: impl Fn(&Unfolded) -> bool,
    ) -> Option<Unfolded<'t>> {
        while let Some(misfit) = from.remarks.misfit {
            let addresses = memory_operands(self.function, misfit).into_iter().map(|operand| operand.address);
            let index =
                if let Op::Subscript { index, .. } = self.function[misfit].op { Some(index) } else { None };
            let inputs = addresses.chain(index).chain(self.conditions_around(misfit)).collect();
            from = self.vary(&from, inputs, |new| new.remarks.misfit != Some(misfit) && is_useful(new))?;
        }
        Some(from)
    }

    /// None if it has been tried, or the search is over.
    fn attempt<'t>(&mut self, trial: Trial<'t>) -> Option<Unfolded<'t>> {
        (self.has_time() && self.tried.insert(choices(&trial))).then(|| trial.unfold(self.kernel))
    }

    /// The first trial with one of the [`RAGGED_SIZES`] for all that is better.
    fn resize<'t>(
        &mut self,
        from: &Unfolded<'t>,
        is_better: impl Fn(&Unfolded<'t>) -> bool,
    ) -> Option<Unfolded<'t>> {
        let trials = RAGGED_SIZES.into_iter().filter_map(|size| self.attempt(Trial { size, ..from.trial }));
        trials.take_while(|trial| !trial.remarks.is_cut_short).find(is_better)
    }

    /// The first trial that differs from `from` in one of the unknowns behind `inputs`, and is better.
    fn vary<'t>(
        &mut self,
        from: &Unfolded<'t>,
        inputs: Vec<Value>,
        is_better: impl Fn(&Unfolded<'t>) -> bool,
    ) -> Option<Unfolded<'t>> {
        let (trial, leaves) = (from.trial, self.leaves(from, inputs));
        self.tried.insert(choices(&trial));
        // The last leaves a ragged tile.
        let numbers = |named: Option<u64>| [named.unwrap_or(0), 1, 0, 4 * trial.size, trial.size + 1];
        for (leaf, number) in
            (0..5).flat_map(|at| leaves.iter().map(move |&(leaf, named)| (leaf, numbers(named)[at])))
        {
            let other = match self.function[leaf].op {
                Op::Builtin(Builtin::BlockIdx(axis)) => in_block(trial, usize::from(axis).min(2), number),
                // A pointer can only be made null.
                _ if self.function[leaf].ty == ir::Scalar::Ptr && number != 0 => None,
                _ => trial.pins.with(from.remarks.sources[&leaf], number).map(|pins| Trial { pins, ..trial }),
            };
            if let Some(unfolded) = other.and_then(|other| self.attempt(other)).filter(&is_better) {
                return Some(unfolded);
            }
        }
        None
    }
}

/// The same trial in the cluster of a block with this index, if the grid may have one.
fn in_block(mut trial: Trial, axis: usize, index: u64) -> Option<Trial> {
    let index = u32::from(u16::try_from(index).ok()?).next_multiple_of(trial.cluster[axis]);
    trial.first_block[axis] = index;
    trial.launch.and_then(|launch| launch.grid[axis]).is_none_or(|size| index < size).then_some(trial)
}

/// The same trial in a small block, if the number of its threads is a guess.
fn in_small_block(mut trial: Trial) -> Option<Trial> {
    let is_guess = trial.shape.is_assumed() && trial.launch.is_none_or(|launch| launch.block[0].is_none());
    let is_larger = matches!(trial.shape.block, [threads, 1, 1] if threads > SMALL_BLOCK);
    (trial.shape.block[0], trial.size) = (SMALL_BLOCK, SMALL_BLOCK_SIZE);
    (is_guess && is_larger).then_some(trial)
}
