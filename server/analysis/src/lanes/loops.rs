//! Runs a loop's first iterations one by one, and the rest as a single summary. In the search for
//! hazards, the last iterations of a loop whose end is known are run one by one too.

use ir::{Binary, Builtin, Function, Op, Register, Value};
use source::{Gap, Skipped};

use super::machine::{Flow, Machine};
use super::{Form, Purpose, Threads};

/// Iterations of a loop whose end is not known. Three show a race between double buffers.
const GUESSED_ITERATIONS: u32 = 3;
/// A loop that shows nothing new for this many iterations is repeating itself.
const IDLE_ITERATIONS: u32 = 2;
/// How many operations may lie between `gridDim` and the counter that it moves.
const STRIDE_DEPTH: u32 = 6;
/// How often one loop may jump ahead, and how many iterations before and after its aim are run.
const MOST_JUMPS: u32 = 4;
const AROUND_AIM: u32 = 2;

/// What the registers held before each of the last two iterations.
pub(super) type History = [Vec<(Register, Form)>; 2];

impl Machine<'_> {
    /// No thread gets to the end of a loop but through a `Break`.
    pub fn repeat(&mut self, body: &[Value], flow: &mut Flow) -> bool {
        let (start, depth, around) = (self.trace.algebra.work, self.frames.len(), self.guessed_loops);
        let (budget, span) = (self.setup.budget, self.trace.algebra.span);
        // A thread may well make one trip over the grid, so a cost must not rest on the second.
        let is_once = self.setup.purpose == Purpose::Costs && strides_over_grid(self.setup.function, body);
        let most_guesses = if is_once { 1 } else { GUESSED_ITERATIONS.saturating_sub(around).max(1) };
        let (mut iterations, mut guesses, mut idle) = (0, 0, 0);
        let (mut jumps, mut least_iterations) = (0, 0);
        let mut history = History::default();
        loop {
            history.swap(0, 1);
            history[1].clone_from(&flow.registers);
            let (seen, events) = (self.seen.len(), self.trace.events.len());
            let earlier = std::mem::replace(&mut self.escapes.by_guess, usize::MAX);
            self.algebra().work += 1;
            iterations += 1;
            let goes_on = self.block(body, flow);
            if self.escapes.by_guess <= depth {
                guesses += 1;
                self.guessed_loops = around + 1;
            }
            self.escapes.by_guess = self.escapes.by_guess.min(earlier);
            if !goes_on {
                break;
            }
            let is_new = self.seen.len() > seen;
            idle = if !is_new && self.trace.events.len() > events { idle + 1 } else { 0 };
            let (work, spent) = (self.trace.algebra.work, self.trace.algebra.work - start);
            let is_spent = (idle >= IDLE_ITERATIONS && spent > budget.repeating_loop)
                || (spent > budget.one_loop && iterations > 1)
                || work > budget.run;
            // It takes a second iteration to show a race from one into the next.
            let owes_second = self.setup.purpose == Purpose::Hazards
                && (iterations, guesses) == (1, 1)
                && work < 2 * budget.run;
            if guesses < most_guesses && (!is_spent || owes_second || iterations < least_iterations) {
                continue;
            }
            self.algebra().span = span;
            let seeks_witness = self.setup.purpose == Purpose::Hazards && !flow.reach.sure.is_empty();
            if seeks_witness && guesses == 0 && jumps < MOST_JUMPS && work < 2 * budget.run {
                jumps += 1;
                if self.jump(body, flow, &history, jumps == MOST_JUMPS) {
                    least_iterations = iterations + 2 * AROUND_AIM + 1;
                    continue;
                }
            }
            if seeks_witness && is_new && (guesses == 0 || (iterations == 1 && guesses < most_guesses)) {
                self.trace.gaps.push(Gap::in_code(span, Skipped::Iterations));
            }
            self.widen(body, flow, &history);
            self.summarise(body, flow);
            break;
        }
        self.guessed_loops = around;
        false
    }

    /// Goes to just before the next iteration in which something changes, or with `to_end` the last.
    /// A summary stands for the iterations between. Returns false if the loop is not a counted one.
    fn jump(&mut self, body: &[Value], flow: &mut Flow, history: &History, to_end: bool) -> bool {
        let Some(forecast) = self.forecast(body, flow) else { return false };
        let branch = forecast.before_branch.filter(|_| !to_end);
        let count = branch.unwrap_or(i64::MAX).min(forecast.before_exit) - i64::from(AROUND_AIM);
        if count <= 0 {
            return true;
        }
        let before = flow.clone();
        self.widen(body, flow, history);
        // No thread leaves in those iterations, though the summary cannot tell.
        let exits: Vec<_> = self.frames.iter().map(|frame| frame.exit.clone()).collect();
        let escapes = self.escapes;
        // Nor does any take the other side of a guard that holds throughout, such as `tile * 16 + x < n`.
        let steady = forecast.steady.iter().filter(|&&(_, iterations)| iterations >= count);
        let steady = steady.map(|&(condition, _)| (condition, self.value(condition))).collect();
        let outer = std::mem::replace(&mut self.steady, steady);
        self.summarise(body, &mut flow.clone());
        self.steady = outer;
        self.frames.iter_mut().zip(exits).for_each(|(frame, exit)| frame.exit = exit);
        (self.escapes, flow.epoch) = (escapes, self.epoch);
        for (register, step) in forecast.steps {
            let Some(form) = before.get(register) else { continue };
            flow.set(register, self.algebra().add_scaled(form, step, count));
        }
        true
    }

    /// Makes each register that the body changes stand for all its later values.
    pub fn widen(&mut self, body: &[Value], flow: &mut Flow, history: &History) {
        let function = self.setup.function;
        let mut changed = Vec::new();
        function.walk(body, &mut |_, inst| {
            if let Op::Set(register, _) = inst.op {
                changed.push(register);
            }
        });
        changed.sort_unstable();
        for (register, form) in
            flow.registers.iter_mut().filter(|(register, _)| changed.binary_search(register).is_ok())
        {
            let [oldest, older] = history
                .each_ref()
                .map(|then| then.iter().find(|(other, _)| other == register).map_or(*form, |r| r.1));
            *form = self.trace.algebra.widen(function.registers[*register], [oldest, older, *form]);
        }
    }

    /// Runs the body once with widened registers. That finds all that may still happen, and nothing
    /// that surely does.
    pub fn summarise(&mut self, body: &[Value], flow: &mut Flow) {
        if self.setup.purpose == Purpose::Hazards {
            flow.reach.sure = Threads::default();
        }
        let was_summarising = std::mem::replace(&mut self.is_summarising, true);
        self.block(body, flow);
        self.is_summarising = was_summarising;
    }
}

/// Whether a loop ends by adding a multiple of `gridDim` to a counter.
fn strides_over_grid(function: &Function, body: &[Value]) -> bool {
    let stored = |&inst: &Value| if let Op::Set(_, value) = function[inst].op { Some(value) } else { None };
    body.iter().rev().map_while(stored).any(|value| has_grid_size(function, value, STRIDE_DEPTH))
}

fn has_grid_size(function: &Function, value: Value, depth: u32) -> bool {
    let has = |operand| depth > 0 && has_grid_size(function, operand, depth - 1);
    match function[value].op {
        Op::Builtin(Builtin::GridDim(_)) => true,
        Op::Convert(a) => has(a),
        Op::Binary(Binary::Add | Binary::Multiply, a, b) => has(a) || has(b),
        _ => false,
    }
}
