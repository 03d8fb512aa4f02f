//! Runs a loop's first iterations one by one, and the rest as a single summary.

use ir::{Binary, Builtin, Function, Op, Register, Value};

use super::machine::{Flow, Machine};
use super::{Form, Purpose, Threads};

/// Iterations of a loop whose end is not known. Three show a race between double buffers.
const GUESSED_ITERATIONS: u32 = 3;
/// A loop that shows nothing new for this many iterations is repeating itself.
const IDLE_ITERATIONS: u32 = 2;
/// How many operations may lie between `gridDim` and the counter that it moves.
const STRIDE_DEPTH: u32 = 6;

impl Machine<'_> {
    /// No thread gets to the end of a loop but through a `Break`.
    pub fn repeat(&mut self, body: &[Value], flow: &mut Flow) -> bool {
        let (start, depth, around) = (self.trace.algebra.work, self.frames.len(), self.guessed_loops);
        let (budget, span) = (self.setup.budget, self.trace.algebra.span);
        // A thread may well make one trip over the grid, so a cost must not rest on the second.
        let is_once = self.setup.purpose == Purpose::Costs && strides_over_grid(self.setup.function, body);
        let most_guesses = if is_once { 1 } else { GUESSED_ITERATIONS.saturating_sub(around).max(1) };
        let (mut iterations, mut guesses, mut idle) = (0, 0, 0);
        let mut history = [Vec::new(), Vec::new()];
        let goes_on = loop {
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
            idle = if self.seen.len() == seen && self.trace.events.len() > events { idle + 1 } else { 0 };
            let spent = self.trace.algebra.work - start;
            let is_enough = guesses >= most_guesses
                || (idle >= IDLE_ITERATIONS && spent > budget.repeating_loop)
                || (spent > budget.one_loop && iterations > 1)
                || self.trace.algebra.work > budget.run;
            if !goes_on || is_enough {
                break goes_on;
            }
        };
        if goes_on {
            self.algebra().span = span;
            self.summarise(body, flow, &history);
        }
        self.guessed_loops = around;
        false
    }

    /// Runs the body once more, with each register that it changes standing for all later values.
    /// That finds all that may still happen, and nothing that surely does.
    fn summarise(&mut self, body: &[Value], flow: &mut Flow, history: &[Vec<(Register, Form)>; 2]) {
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
