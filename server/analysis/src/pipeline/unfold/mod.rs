//! Unfolds a kernel into the list of its events, for all the threads of one block at once.
//!
//! Nothing waits here and no data moves: each wait is taken to end, and each role runs to its end
//! before the next starts. Sizes that no launch gives get one chosen number, so all roles agree on how
//! often they go round. Where a branch depends on data, threads take both ways and are *unsure* until
//! the ways join. An unsure thread that comes to a barrier stops. That is a gap, unless `ways` closes it.

mod compute;
mod copies;
mod memory;
mod operations;
mod products;
mod questions;
mod remarks;
mod settled;
mod watch;

use std::collections::BTreeMap;

use ir::{Function, Intrinsic, Op, Register, Sync, Value};
use opt::index;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use source::Unfollowed;

pub use self::remarks::{Flaw, Remarks};
pub use self::watch::Watch;
use super::events::{Event, Kind, Trace};
use super::plan::is_operation;
use super::trial::{Kernel, Trial};
use super::values::{Cell, Held, Values};
use crate::lanes::Threads;

/// The work after which the threads in one outermost loop stop. A block gets three times as much.
const LOOP_WORK: u64 = 500_000;
/// A loop after which nothing happens stops sooner, once it has gone round this often.
const LAST_LOOP_WORK: u64 = 40_000;
const ENOUGH_ROUNDS: u32 = 4;
/// How often a loop goes round after its threads may all have left it.
const UNSURE_ROUNDS: u32 = 2;

/// The trap that all who enter a block come to.
fn trap_in(function: &Function, block: &[Value]) -> Option<Value> {
    let last = *block.last()?;
    match &function[last].op {
        Op::Scope(inner) => trap_in(function, inner),
        op => matches!(op, Op::Intrinsic(Intrinsic::Trap, _)).then_some(last),
    }
}

/// A scope or a loop that is running.
struct Frame {
    label: Value,
    /// The threads that have left it on some path.
    left: Threads,
    /// Those that have come to its end on two.
    twice: Threads,
    first_write: usize,
}

/// A register, or a scalar in local memory.
#[derive(Clone, Copy)]
enum Target {
    Register(Register),
    Local(u64),
}

pub struct Unfolder<'a> {
    kernel: &'a Kernel<'a>,
    function: &'a Function,
    trial: &'a Trial<'a>,
    rank: usize,
    values: &'a mut Values,
    remarks: &'a mut Remarks,
    trace: Trace,
    watch: Option<&'a mut Watch>,

    held: Vec<Held>,
    parts: FxHashMap<Value, SmallVec<[Held; 4]>>,
    registers: Vec<Cell>,
    /// By address, each with its size.
    locals: BTreeMap<u64, (u32, Cell)>,
    settled: settled::Settled,
    /// The `Product` events whose accumulators have been used.
    used_products: FxHashSet<u32>,
    /// How often each branch has been given an answer.
    asked: FxHashMap<Value, u32>,

    frames: Vec<Frame>,
    /// The threads that have left an open frame. One that is running too is unsure.
    left: Threads,
    /// How many branches around this point have a condition that is not known.
    doubts: u32,
    /// What unsure threads have written, which is unknown once their paths join.
    unsure_writes: Vec<(Target, Threads)>,
    /// Counts the writes that changed something.
    changes: u64,
    stopped: Threads,
    returned: Threads,
    /// The work at which the outermost loop that is running must stop, and the whole block.
    loop_limit: Option<u64>,
    block_limit: u64,
}

pub fn unfold<'a>(
    kernel: &'a Kernel<'a>,
    trial: &'a Trial<'a>,
    rank: usize,
    values: &'a mut Values,
    remarks: &'a mut Remarks,
    watch: Option<&'a mut Watch>,
) -> Trace {
    let function = &kernel.subject.compiled.expanded;
    let everyone = Threads::first(values.threads);
    let mut unfolder = Unfolder {
        kernel,
        function,
        trial,
        rank,
        block_limit: values.work + 3 * LOOP_WORK,
        values,
        remarks,
        trace: Trace { index: trial.block_index(rank), ..Trace::default() },
        watch,
        held: vec![Held::Unknown; function.insts.len()],
        parts: FxHashMap::default(),
        registers: vec![Cell::default(); function.registers.len()],
        locals: BTreeMap::new(),
        settled: Default::default(),
        used_products: FxHashSet::default(),
        asked: FxHashMap::default(),
        frames: Vec::new(),
        left: Threads::default(),
        doubts: 0,
        unsure_writes: Vec::new(),
        changes: 0,
        stopped: Threads::default(),
        returned: Threads::default(),
        loop_limit: None,
    };
    unfolder.block(&function.body, everyone);
    unfolder.trace
}

impl Unfolder<'_> {
    fn held(&self, value: Value) -> Held {
        self.held[index(value)]
    }

    fn unsure(&self, active: Threads) -> Threads {
        if self.doubts > 0 { active } else { active & self.left }
    }

    fn emit(&mut self, inst: Value, threads: Threads, kind: Kind) {
        if !threads.is_empty() {
            let threads = self.values.set_id(threads);
            self.trace.events.push(Event { inst, threads, kind });
        }
    }

    fn note_gap(&mut self, inst: Value, why: Unfollowed) {
        if self.remarks.gaps.iter().all(|&(_, other)| other != why) {
            self.remarks.gaps.push((self.kernel.site(inst), why));
        }
    }

    fn stop(&mut self, inst: Value, threads: Threads) {
        self.emit(inst, threads - self.stopped, Kind::Stop);
        self.stopped = self.stopped | threads;
    }

    /// Gives the threads that get to its end.
    fn block(&mut self, block: &[Value], mut active: Threads) -> Threads {
        let function = self.function;
        for &value in block {
            let runs = self.kernel.plan.need(value).runs;
            if let Some(watch) = &mut self.watch {
                watch.step(function, value, runs, &active, self.trace.events.len());
            }
            if !runs {
                continue;
            }
            self.values.work += 1;
            active = match function[value].op {
                Op::If { condition, ref then, ref otherwise } => {
                    self.branch(value, condition, [then, otherwise], active)
                }
                Op::Scope(ref body) => {
                    self.enter(value);
                    let active = self.block(body, active);
                    self.leave(active)
                }
                Op::Loop { ref body, .. } => self.repeat(value, body, active),
                Op::Break(label) => return self.jump(label, active),
                Op::Return(_) | Op::Intrinsic(Intrinsic::Trap | Intrinsic::Exit, _) => {
                    return self.end(value, active);
                }
                Op::Subscript { index, length, .. } => {
                    self.check_subscript(value, index, length, active);
                    continue;
                }
                // Code that is not seen is a gap already.
                ref op if op.sync() == Sync::Unknown && !self.kernel.quiet_calls.contains(&value) => {
                    self.remarks.has_unseen_code = true;
                    self.stop(value, active);
                    active
                }
                ref op if op.is_pure() || matches!(op, Op::Get(_) | Op::Set(..)) => {
                    self.held[index(value)] = self.compute(value, active);
                    continue;
                }
                _ => {
                    self.held[index(value)] = self.perform(value, active);
                    active
                }
            } - self.stopped;
            if active.is_empty() {
                break;
            }
        }
        active
    }

    /// A thread that may or may not return is taken not to.
    fn end(&mut self, value: Value, active: Threads) -> Threads {
        let sure = active - self.unsure(active);
        self.returned = self.returned | sure;
        if !sure.is_empty() && matches!(self.function[value].op, Op::Intrinsic(Intrinsic::Trap, _)) {
            self.remarks.misfit.get_or_insert(value);
            self.stop(value, sure);
        }
        Threads::default()
    }

    fn branch(&mut self, inst: Value, condition: Value, ways: [&[Value]; 2], active: Threads) -> Threads {
        let (mut after, taken) = (Threads::default(), self.values.truth(self.held(condition), active));
        let (is_known, is_for_all) = (taken.is_some(), matches!(self.held(condition), Held::Same(_)));
        let taken = taken.or_else(|| self.answer(inst, condition, active));
        let [first, second] = self.remarks.ways.entry(inst).or_default();
        *first |= taken.is_none_or(|taken| !taken.is_empty());
        *second |= taken != Some(active);
        if let Some(taken) = taken {
            for (way, threads) in ways.into_iter().zip([taken, active - taken]) {
                if threads.is_empty() {
                    continue;
                }
                if let Some(trap) = trap_in(self.function, way) {
                    self.remarks.is_ruled_out |= !is_known;
                    // A size that fails an assertion does not fit, even where data decides whether that runs.
                    self.remarks.misfit = self.remarks.misfit.or(is_for_all.then_some(trap));
                }
                after = after | self.block(way, threads);
            }
            return after;
        }
        self.doubts += 1;
        let mut starts = [0; 2];
        for (way, start) in ways.into_iter().zip(&mut starts) {
            *start = self.trace.events.len() as u32;
            let (first_write, threads) = (self.unsure_writes.len(), active - self.stopped);
            if !threads.is_empty() {
                after = after | self.block(way, threads);
            }
            self.forget(first_write, active);
            self.unsure_writes.truncate(first_write);
        }
        self.doubts -= 1;
        let ([start, middle], end) = (starts, self.trace.events.len() as u32);
        self.trace.alternatives.extend((start < middle && middle < end).then_some([start, middle, end]));
        after
    }

    fn repeat(&mut self, label: Value, body: &[Value], mut active: Threads) -> Threads {
        let outer_limit = self.loop_limit;
        let limit = *self.loop_limit.get_or_insert(self.block_limit.min(self.values.work + LOOP_WORK));
        let (left_before, start) = (self.left, self.values.work);
        let is_over_tiles = self.kernel.plan.need(label).is_over_tiles;
        self.enter(label);
        let (mut rounds, mut unsure_rounds) = (0, 0);
        while !active.is_empty() && unsure_rounds < UNSURE_ROUNDS {
            let is_enough = rounds >= ENOUGH_ROUNDS
                && rounds.is_power_of_two()
                && self.values.work > start + LAST_LOOP_WORK
                && is_over_tiles;
            let is_done = self.watch.as_ref().is_some_and(|watch| watch.is_used);
            if self.values.work > limit || is_done || is_enough && self.has_reached_all_in(label) {
                self.remarks.is_over_budget = true;
                if !self.frames.iter().any(|frame| self.kernel.plan.need(frame.label).is_last) {
                    self.remarks.is_cut_short = true;
                    self.note_gap(label, Unfollowed::Budget);
                }
                self.stop(label, active);
                break;
            }
            self.values.work += 1;
            let before = (active, self.changes);
            active = self.block(body, active);
            rounds += 1;
            // A round that changes nothing will be followed by the same one for ever.
            if rounds > UNSURE_ROUNDS && before == (active, self.changes) {
                self.note_gap(label, Unfollowed::Endless);
                self.stop(label, active);
                break;
            }
            let own = self.frames.last().map(|frame| frame.left).unwrap_or_default();
            unsure_rounds += u32::from((active - own - (self.left - left_before)).is_empty());
        }
        if self.kernel.plan.need(label).is_ring {
            self.remarks.rounds = self.remarks.rounds.max(Some(rounds));
        }
        if !(active - self.stopped).is_empty() {
            self.note_unknown_rounds(label);
        }
        self.loop_limit = outer_limit;
        self.leave(active)
    }

    fn has_reached_all_in(&mut self, label: Value) -> bool {
        let mut has_all = true;
        self.function.walk(&[label], &mut |value, inst| {
            has_all &= !is_operation(&inst.op)
                || !self.kernel.plan.need(value).runs
                || self.remarks.reached.contains(&value);
        });
        has_all
    }

    /// A loop's later rounds are left out, as its end is not known.
    fn note_unknown_rounds(&mut self, label: Value) {
        let (function, kernel) = (self.function, self.kernel);
        let (mut writes, mut watches) = (false, false);
        function.walk(&[label], &mut |value, inst| {
            for operand in crate::lanes::memory_operands(function, value) {
                let is_shared = kernel.may_be_shared(operand.address);
                writes |= is_shared && operand.operation.writes();
                watches |= is_shared && memory::is_signal(&inst.op) && kernel.plan.need(value).is_read;
            }
        });
        self.remarks.has_unknown_write |= writes;
        if watches {
            self.remarks.has_flags = true;
            self.note_gap(label, Unfollowed::Flags);
        }
    }

    fn enter(&mut self, label: Value) {
        let (left, twice) = Default::default();
        self.frames.push(Frame { label, left, twice, first_write: self.unsure_writes.len() });
    }

    fn jump(&mut self, label: Value, active: Threads) -> Threads {
        if let Some(frame) = self.frames.iter_mut().rfind(|frame| frame.label == label) {
            frame.twice = frame.twice | (frame.left & active);
            frame.left = frame.left | active;
            self.left = self.left | active;
        }
        Threads::default()
    }

    fn leave(&mut self, active: Threads) -> Threads {
        let Some(frame) = self.frames.pop() else { return active };
        self.forget(frame.first_write, frame.twice | (frame.left & active));
        self.left = self.frames.iter().fold(Threads::default(), |all, outer| all | outer.left);
        if self.doubts == 0 && self.left.is_empty() {
            self.unsure_writes.truncate(frame.first_write);
        }
        active | frame.left
    }

    fn write(&mut self, target: Target, active: Threads, held: Held) {
        let unsure = self.unsure(active);
        if !unsure.is_empty() {
            self.unsure_writes.push((target, unsure));
        }
        if let Some(cell) = self.cell(target).filter(|cell| !cell.holds(active, held)) {
            cell.set(active, held);
            self.changes += 1;
        }
    }

    fn cell(&mut self, target: Target) -> Option<&mut Cell> {
        match target {
            Target::Register(register) => Some(&mut self.registers[index(register)]),
            Target::Local(address) => self.locals.get_mut(&address).map(|(_, cell)| cell),
        }
    }

    /// Makes unknown what some threads have written since a point, while they were unsure.
    fn forget(&mut self, first_write: usize, among: Threads) {
        if among.is_empty() {
            return;
        }
        for at in first_write..self.unsure_writes.len() {
            let (target, threads) = self.unsure_writes[at];
            self.values.work += 1;
            if !(threads & among).is_empty()
                && let Some(cell) = self.cell(target)
            {
                cell.set(threads & among, Held::Unknown);
            }
        }
    }
}
