//! What bounds the work, and tells a result that was cut short from one that will always hold.

use source::Span;
use syntax::{Problem, ProblemKind};

use crate::context::{ReasonId, Sema};
use crate::limits;
use crate::unknown::Known;

#[derive(Default)]
pub struct Budget {
    /// Of the kernel, or the host function, that is being lowered.
    pub steps: usize,
    /// How many of those have used all their steps.
    runaways: usize,
    depth: usize,
    cuts: Cuts,
    last_limit: Option<ReasonId>,
}

/// How often work has been cut short so far. A failure may be kept for later only if this was the same
/// before and after it: asked again at another time, the question may well have an answer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Cuts {
    /// Something was needed while it was being worked out.
    cycles: u32,
    limits: u32,
}

impl Budget {
    fn most_steps(&self) -> usize {
        if self.runaways < limits::RUNAWAYS { limits::STEPS } else { limits::STEPS_AFTER_RUNAWAYS }
    }
}

impl Sema<'_> {
    /// Gives the next kernel or host function steps of its own, so that a heavy one starves no other.
    pub fn renew_budget(&mut self) {
        self.budget.runaways += usize::from(self.budget.steps > self.budget.most_steps());
        self.budget.steps = 0;
    }

    pub fn cuts(&self) -> Cuts {
        self.budget.cuts
    }

    pub fn note_cycle(&mut self) {
        self.budget.cuts.cycles = self.budget.cuts.cycles.wrapping_add(1);
    }

    pub fn limit_since(&self, before: Cuts) -> Option<ReasonId> {
        self.budget.last_limit.filter(|_| self.budget.cuts.limits != before.limits)
    }

    /// Guards work that may come back to itself without end.
    pub fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> T) -> Known<T> {
        self.spend_step(span)?;
        if self.budget.depth >= limits::DEPTH {
            // A recursion that branches would come here again and again.
            self.budget.steps += limits::STEPS / 64;
            return Err(self.limit(span, "instantiation depth", limits::DEPTH));
        }
        self.budget.depth += 1;
        let result = work(self);
        self.budget.depth -= 1;
        Ok(result)
    }

    pub fn spend_step(&mut self, span: Span) -> Known<()> {
        self.budget.steps += 1;
        let most = self.budget.most_steps();
        if self.budget.steps > most { Err(self.limit(span, "lowering", most)) } else { Ok(()) }
    }

    /// Reports, once, that a limit was reached.
    pub fn limit(&mut self, span: Span, name: &str, limit: usize) -> ReasonId {
        let message = format!("the {name} limit of {limit} was reached");
        if self.problems.iter().all(|problem| problem.message != message) {
            let span = span.or(self.body.builder.span).or(Span::new(self.unit.files[0], 0, 0));
            self.problems.push(Problem { span, message: message.clone(), kind: ProblemKind::Limit });
        }
        let why = self.unsupported("limit", span, message);
        self.budget.cuts.limits = self.budget.cuts.limits.wrapping_add(1);
        self.budget.last_limit = Some(why);
        why
    }
}
