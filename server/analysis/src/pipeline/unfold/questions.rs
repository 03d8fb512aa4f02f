//! The answers that one trial of `ways` gives, where data decides whether threads synchronise.

use ir::Value;
use opt::index;

use super::Unfolder;
use super::operations::WARP;
use crate::lanes::Threads;
use crate::pipeline::plan::Question;
use crate::pipeline::values::Held;
use crate::pipeline::ways::MOST_ANSWERS;

/// How often data keeps threads in a loop that waits for something.
const WAITING_ROUNDS: u32 = 2;

/// Who is told yes: all, none, every other lane, every other warp.
const ANSWERS: [fn(usize) -> bool; 4] =
    [|_| true, |_| false, |thread| thread.is_multiple_of(2), |thread| (thread / WARP).is_multiple_of(2)];

impl Unfolder<'_> {
    /// The threads that take the first way of a branch whose condition is not known, if the trial says.
    pub(super) fn answer(&mut self, branch: Value, condition: Value, active: Threads) -> Option<Threads> {
        let question = self.kernel.plan.need(branch).question.filter(|_| self.unsure(active).is_empty())?;
        self.remarks.has_questions = true;
        let answers = self.trial.answers?;
        let asked = self.asked.entry(branch).or_default();
        *asked += 1;
        let answer = match question {
            Question::EndsWait { if_true } if *asked > WAITING_ROUNDS => usize::from(!if_true),
            _ if self.remarks.choices.len() == MOST_ANSWERS => return None,
            _ => {
                let is_alike = matches!(self.held(condition), Held::Alike(_));
                self.remarks.choices.push(if is_alike { 2 } else { ANSWERS.len() as u8 });
                answers.0[self.remarks.choices.len() - 1].into()
            }
        };
        // A later branch on the same value goes the same way.
        let among =
            if let Held::Among(set) = self.held(condition) { Some(*self.values.set(set)) } else { None };
        let is_yes = |thread| ANSWERS[answer](thread) && among.is_none_or(|among| among.contains(thread));
        self.held[index(condition)] = self.values.tabulate(|_, thread| is_yes(thread).into());
        self.values.truth(self.held(condition), active)
    }
}
