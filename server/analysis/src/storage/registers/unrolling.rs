//! How many trips of a rolled loop the compiler puts side by side. Their loads are in flight together.
//!
//! NVVM unrolls a small inner loop whose trips it can count. ptxas then unrolls what NVVM hands it, by rules of its own.

use ir::{Binary, Compare, Op, Unroll, Value};
use opt::Rolled;
use opt::thresholds::{LARGEST_RUN_TIME_BODY, RUN_TIME_UNROLL};

use super::model::{
    COPIES_BY_PTXAS, LARGEST_COPIED_TRIP, LARGEST_TWICE_UNROLLED, MOST_COPIES, PARTLY_UNROLLED,
};
use super::trip::{Counter, Trip, unconverted};
use crate::storage::survey::Survey;

pub fn copies(survey: &Survey, head: Value) -> u32 {
    let Op::Loop { ref body, unroll } = survey.function[head].op else { return 1 };
    // A loop that the notes lack is one that `opt` has already unrolled.
    let Some(&rolled) = survey.subject.compiled.notes.loops.get(&head) else { return 1 };
    let Some(trip) = Trip::of_innermost(survey, body) else { return 1 };
    let has_one_exit = survey.exits.get(&head).is_some_and(|exits| exits.len() == 1);
    match (unroll, rolled) {
        _ if survey.subject.target.debug => 1,
        (Unroll::By(factor), _) => factor.clamp(1, MOST_COPIES),
        (_, Rolled::TooLarge { trips, .. }) if has_one_exit => trip.copies_among(trips),
        _ => tests(survey, head).map_or(1, |tests| {
            let by_nvvm = if trip.is_counted(&tests) { trip.copies_by_nvvm() } else { 1 };
            by_nvvm * trip.copies_by_ptxas(&tests, by_nvvm)
        }),
    }
}

/// The branches that leave a loop, if every trip meets them all.
pub fn tests(survey: &Survey, head: Value) -> Option<Vec<Value>> {
    let parent = |value: Value| survey.parents[opt::index(value)];
    let test = |&exit: &Value| parent(exit).filter(|&branch| parent(branch) == Some(head));
    survey.exits.get(&head)?.iter().map(test).collect()
}

impl Trip<'_> {
    fn copies_by_nvvm(&self) -> u32 {
        match self.size {
            ..=LARGEST_RUN_TIME_BODY => RUN_TIME_UNROLL,
            size if size <= LARGEST_COPIED_TRIP => 2,
            _ => 1,
        }
    }

    /// Of a constant number of trips, NVVM takes the largest power of two that divides it and fits.
    fn copies_among(&self, trips: u64) -> u32 {
        let fitting = (PARTLY_UNROLLED / self.size.max(1)).clamp(1, MOST_COPIES.into());
        match 1 << fitting.ilog2().min(trips.trailing_zeros()) {
            1 => self.copies_by_nvvm(),
            copies => copies,
        }
    }

    /// ptxas asks only for a constant step, even one that could wrap. It unrolls where loads gain by it.
    fn copies_by_ptxas(&self, tests: &[Value], by_nvvm: u32) -> u32 {
        let Some(counter) = self.only_counter(tests) else { return 1 };
        let gains = match by_nvvm {
            _ if self.has_slow_path || self.function.constant(counter.step).is_none() => false,
            1 => self.size <= LARGEST_COPIED_TRIP && !self.has_store && !self.has_barrier,
            _ => {
                let is_straight = self.branches == tests.len() && !self.has_fetch;
                self.size <= LARGEST_TWICE_UNROLLED && is_straight && counter.ty.size() == 4
            }
        };
        if gains { COPIES_BY_PTXAS } else { 1 }
    }

    /// The counter of a loop with one test, if that compares it with something fixed.
    fn only_counter(&self, tests: &[Value]) -> Option<Counter> {
        let (function, &[test]) = (self.function, tests) else { return None };
        let Op::If { condition, .. } = function[test].op else { return None };
        let Op::Compare(_, a, b) = function[condition].op else { return None };
        let (compared, _) = [(a, b), (b, a)].into_iter().find(|&(_, bound)| !self.varies(bound))?;
        let compared = match function[compared].op {
            Op::Binary(Binary::Add, a, b) => {
                if self.varies(a) {
                    a
                } else {
                    b
                }
            }
            _ => compared,
        };
        let counter = self.counter(unconverted(function, compared))?;
        (counter.ty.size() == function[compared].ty.size()).then_some(counter)
    }

    /// Whether NVVM works out the trips before the loop starts. It makes one bound of several tests if
    /// they are neighbours, and if each is of a counter that moves by 1.
    fn is_counted(&self, tests: &[Value]) -> bool {
        let mut conditions = Vec::new();
        for &test in tests {
            let Op::If { condition, ref then, .. } = self.function[test].op else { return false };
            let is_jump = |&last: &Value| matches!(self.function[last].op, Op::Break(_) | Op::Return(_));
            conditions.push((condition, then.last().is_some_and(is_jump)));
        }
        let mut is_alone = tests.len() == 1;
        while let Some((condition, leaves)) = conditions.pop() {
            match (&self.function[condition].op, leaves) {
                (&Op::Binary(Binary::And, a, b), false) | (&Op::Binary(Binary::Or, a, b), true) => {
                    conditions.extend([(a, leaves), (b, leaves)]);
                    is_alone = false;
                }
                (&Op::Compare(compare, a, b), _) => {
                    let counts =
                        |(counter, bound)| !self.varies(bound) && self.counts(compare, counter, is_alone);
                    if ![(a, b), (b, a)].into_iter().any(counts) {
                        return false;
                    }
                }
                _ => return false,
            }
        }
        self.are_neighbours(tests)
    }

    /// Whether no work lies between the tests. The end of one trip is next to the start of another.
    fn are_neighbours(&self, tests: &[Value]) -> bool {
        let is_idle = |op: &Op| op.is_pure() || matches!(op, Op::Get(_) | Op::Set(..));
        let stretches = self.body.split(|value| tests.contains(value));
        let mut works: Vec<bool> = stretches
            .map(|stretch| stretch.iter().any(|&value| !is_idle(&self.function[value].op)))
            .collect();
        let last = works.pop().unwrap_or_default();
        works.iter().enumerate().filter(|&(at, &works)| works || at == 0 && last).count() <= 1
    }

    /// A step of 1 always does. With any other, a counter could jump over its bound and wrap, unless it is
    /// signed, is compared as it is, and ends the loop alone; with 32 bits, the test must also be strict. A step
    /// that is no constant takes a division, which NVVM spends only on plain arithmetic.
    fn counts(&self, compare: Compare, compared: Value, is_alone: bool) -> bool {
        let function = self.function;
        let (term, offset) = match function[compared].op {
            Op::Binary(Binary::Add, term, offset) => (term, Some(offset)),
            _ => (compared, None),
        };
        let read = unconverted(function, term);
        let Some(Counter { ty, step, is_converted: false }) = self.counter(read) else { return false };
        // A loop that tests at its end compares the next count.
        let is_bare = read == term && offset.is_none_or(|offset| offset == step);
        let cannot_wrap = is_alone && is_bare && ty.is_signed();
        let is_strict = !matches!(compare, Compare::LessOrEqual | Compare::GreaterOrEqual);
        match function.constant(step) {
            Some(step) => matches!(step as i32, 1 | -1) || cannot_wrap && (is_strict || ty.size() == 8),
            None => cannot_wrap && (compare == Compare::Less || ty.size() == 8) && !self.has_call,
        }
    }
}
