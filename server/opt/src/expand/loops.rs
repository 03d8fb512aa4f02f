//! Decides whether a loop unrolls, and unrolls it.

use ir::{Block, Op, Unroll, Value};

use super::control::clear_scoped;
use super::rolled::{Plan, Round};
use super::size::Size;
use super::trips::Trips;
use super::{Expander, Flow, Frame, Mode};
use crate::Rolled;
use crate::thresholds::is_near;

/// A host loop is unrolled only to compute something small, such as the next power of two.
const HOST_LIMIT: u64 = 200;
/// Or to tell the blocks that it launches, if it ends within this many trips.
const LAUNCH_TRIPS: u64 = 64;
/// A loop of at most this many trips is written out even if a run-time count may end it sooner.
const FEW_TRIPS: u64 = 8;

impl Expander<'_> {
    pub fn repeat(&mut self, frame: &mut Frame, raw: Value, body: &Block, unroll: Unroll) -> Flow {
        self.end_lives(frame, raw);
        let span = self.code.span;
        // A loop is met again in each copy of what holds it, and mostly goes the same way.
        let remembered = self.unrolled.remove(&(frame.id, raw));
        if let Some(count) = remembered.or((self.mode == Mode::Constant).then_some(u64::MAX))
            && let Some(flow) = self.unroll(frame, raw, body, count)
        {
            return flow;
        }
        let entry = self.state.clone();
        let (start, leaks_before) = (self.checkpoint(), self.aliases.leaks);
        let mut plan = Plan::new(frame, raw);
        if unroll == Unroll::Auto && self.mode == Mode::Device {
            self.guess_sums(frame, body, &mut plan);
        }
        let mut may_unroll = true;
        loop {
            self.code.span = span;
            let (steps, assumed) = (self.steps, self.aliases.assumed());
            let round = self.round(frame, raw, body, &mut plan);
            let is_unsound = self.revise(&mut plan, &round) || self.has_outgrown(assumed);
            let verdict = self.decide(&round, unroll, self.steps - steps);
            let wants_unrolling = may_unroll && verdict.is_ok();
            if !is_unsound && !wants_unrolling && !self.sharpen(&mut plan, &round, verdict.as_ref().err()) {
                let (label, flow) = self.keep(frame, raw, round, unroll);
                self.log.loops.push((label, verdict.err().unwrap_or(Rolled::RunTimeBound)));
                return flow;
            }
            self.rewind(&start);
            self.state = entry.clone();
            if let Some((count, close_calls)) = verdict.ok().filter(|_| may_unroll) {
                let leaks = std::mem::replace(&mut self.aliases.leaks, leaks_before);
                if let Some(flow) = self.unroll(frame, raw, body, count) {
                    self.log.barely_unrolled.extend(close_calls);
                    return flow;
                }
                (self.aliases.leaks, may_unroll) = (leaks, false);
            }
        }
    }

    /// The constant trips of a loop that stays rolled may give a triangular loop inside it a constant
    /// maximum. Gives whether another round is worth it.
    fn sharpen(&self, plan: &mut Plan, round: &Round, why: Option<&Rolled>) -> bool {
        let Some(&(Rolled::TooLarge { trips, .. } | Rolled::Pragma { trips })) = why else { return false };
        let mut inner =
            self.log.loops.iter().rev().take_while(|(label, _)| crate::index(*label) >= round.start);
        inner.any(|(_, why)| *why == Rolled::RunTimeBound)
            && !self.is_spent()
            && !self.size(round).indexed.is_empty()
            && self.bound_counters(plan, round, trips)
    }

    /// Gives the most trips, and the variables for which it is a close call.
    fn decide(
        &mut self,
        round: &Round,
        unroll: Unroll,
        steps: u64,
    ) -> Result<(u64, Vec<ir::VariableId>), Rolled> {
        let mark = self.code.mark();
        let trips = self.trips(round);
        self.code.rewind(mark);
        if self.mode == Mode::Host && self.size(round).varies_launch {
            let count = trips.map_or(LAUNCH_TRIPS, |trips| trips.count);
            // Half of the budget is left for the launches after the loop.
            if count <= LAUNCH_TRIPS && self.steps + steps * count < self.budget / 2 {
                return Ok((count, Vec::new()));
            }
        }
        let trips = trips.ok_or(Rolled::RunTimeBound)?;
        if trips.count == 0 {
            return Ok((0, Vec::new()));
        }
        let size = self.size(round);
        let is_plain = self.mode == Mode::Device && unroll == Unroll::Auto && size.indexed.is_empty();
        if is_plain && trips.count > FEW_TRIPS && self.has_run_time_count(round) {
            return Err(Rolled::RunTimeBound);
        }
        let (total, limit) = (size.cost.saturating_mul(trips.count), self.limit(unroll, trips, &size)?);
        if total > limit {
            return Err(if trips.is_exact {
                Rolled::TooLarge { trips: trips.count, size: total, limit }
            } else {
                Rolled::RunTimeBound
            });
        }
        let is_argument = |key: Value| matches!(self.code[key].op, Op::Argument(_));
        if size.key.is_some_and(|key| unroll == Unroll::Auto || is_argument(key) || size.computes_key) {
            return Err(Rolled::Equality);
        }
        if self.steps.saturating_add((steps / 2).saturating_mul(trips.count)) > self.budget {
            self.is_over_budget = true;
            return Err(Rolled::OverBudget);
        }
        Ok((trips.count, if is_near(total, limit) { size.indexed } else { Vec::new() }))
    }

    fn limit(&self, unroll: Unroll, trips: Trips, size: &Size) -> Result<u64, Rolled> {
        let limits = self.limits;
        match unroll {
            _ if self.mode == Mode::Host => Ok(if trips.is_exact { HOST_LIMIT } else { 0 }),
            // Copies that each keep their test gain nothing unless they free an array.
            _ if !trips.is_exact && size.indexed.is_empty() => Err(Rolled::RunTimeBound),
            // Where only the most trips are known, the last test counts as one.
            Unroll::By(factor)
                if u64::from(factor) < trips.count + u64::from(!trips.is_exact || trips.is_merged) =>
            {
                Err(if trips.is_exact { Rolled::Pragma { trips: trips.count } } else { Rolled::RunTimeBound })
            }
            Unroll::By(_) | Unroll::Full => Ok(limits.with_pragma),
            Unroll::Auto if trips.is_maximum() && trips.count > limits.inexact_trips => {
                Err(Rolled::RunTimeBound)
            }
            Unroll::Auto => Ok(limits.for_array(size.elements)),
        }
    }

    /// Writes the body out until no path reaches its end. Gives None, having written nothing, if
    /// that takes more than `count` trips.
    fn unroll(&mut self, frame: &mut Frame, raw: Value, body: &Block, count: u64) -> Option<Flow> {
        let (start, entry, leaks, span) =
            (self.checkpoint(), self.state.clone(), self.aliases.leaks, self.code.span);
        self.enter(Some(raw));
        for _ in 0..=count {
            if self.block(frame, body) == Flow::Ends {
                self.unrolled.insert((frame.id, raw), count);
                self.code.span = span;
                return Some(self.leave(Flow::Ends, |state| clear_scoped(state, frame, raw)));
            }
            self.end_lives(frame, raw);
            self.steps += 1;
            let is_in_vain = match self.mode {
                Mode::Device => false,
                // What a loop leaves is no constant if run-time values decide when it ends.
                Mode::Host => self.targets.last().is_some_and(|own| !own.exits.is_empty()),
                Mode::Constant => self.state.path != entry.path,
            };
            if self.is_spent() || is_in_vain {
                self.is_over_budget |= self.is_spent();
                break;
            }
        }
        self.targets.pop();
        self.rewind(&start);
        (self.state, self.aliases.leaks) = (entry, leaks);
        None
    }
}
