//! The answers that one trial of `ways` gives, where data decides whether threads synchronise.

use ir::Value;
use opt::index;

use super::Unfolder;
use crate::lanes::Threads;
use crate::pipeline::plan::Question;
use crate::pipeline::values::Held;
use crate::pipeline::ways::MOST_ANSWERS;

/// How often data keeps threads in a loop that waits for something.
const WAITING_ROUNDS: u32 = 2;

/// Each set of the threads that have data of their own is tried, so there must be few.
const MOST_ASKING: u32 = 4;

impl Unfolder<'_> {
    /// The threads that take the first way of a branch whose condition is not known, if the trial says.
    pub(super) fn answer(&mut self, branch: Value, condition: Value, active: Threads) -> Option<Threads> {
        let question = self.kernel.plan.need(branch).question.filter(|_| self.unsure(active).is_empty())?;
        self.remarks.has_questions = true;
        let answers = self.trial.answers?;
        let held = self.held(condition);
        let asking = if let Held::Among(set) = held { *self.values.set(set) & active } else { active };
        let is_alike = matches!(held, Held::Alike(_));
        let asked = self.asked.entry(branch).or_default();
        *asked += 1;
        // A bit for each thread that asks, or one for all.
        let answer = match question {
            _ if !is_alike && asking.count() > MOST_ASKING => return None,
            Question::EndsWait { if_true } if *asked > WAITING_ROUNDS => u8::MAX * u8::from(if_true),
            _ if self.remarks.choices.len() == MOST_ANSWERS => return None,
            _ => {
                self.remarks.choices.push(if is_alike { 2 } else { 1 << asking.count() });
                answers.0[self.remarks.choices.len() - 1]
            }
        };
        let is_yes = |thread: usize| match is_alike {
            true => answer & 1 != 0,
            false => asking.iter().position(|it| it == thread).is_some_and(|at| answer >> at & 1 != 0),
        };
        // A later branch on the same value goes the same way.
        self.held[index(condition)] = self.values.tabulate(|_, thread| is_yes(thread).into());
        self.values.truth(self.held(condition), active)
    }
}
