//! Tries each way that data may take a kernel, where there are few.
//!
//! A barrier under a condition from data stops a trial. But many kernels ask such a question only once or
//! twice: is this the last block, is this token padding, is the lock free. Then each answer gets a trial of
//! its own. Some of them may never happen, so what such a trial shows is never a finding: either all are
//! clean, or the gap stays.

use ir::fault::Fault;
use source::Unfollowed;

use super::trial::{Kernel, Trial, Unfolded, Verdict};

pub const MOST_ANSWERS: usize = 8;
const MOST_WAYS: usize = 128;
const MOST_WORK: u64 = 3_000_000;

/// For each question in the order in which they come, which of its answers is given.
#[derive(Clone, Copy, Debug, Default)]
pub struct Answers(pub [u8; MOST_ANSWERS]);

/// The verdict on a trial, without the gaps that trying each way closes. `known` faults are no news.
pub fn judge(kernel: &Kernel, unfolded: &mut Unfolded, known: &[Fault]) -> Verdict {
    let mut verdict = unfolded.judge(kernel);
    let is_stopped = verdict.gaps.iter().any(|&(_, why)| why == Unfollowed::Condition);
    if is_stopped && unfolded.remarks.has_questions {
        let known = [known, &verdict.faults].concat();
        if are_all_clean(kernel, unfolded, &known) {
            verdict.gaps.clear();
        }
    }
    verdict
}

/// If so, what they reach counts as reached by `unfolded`.
fn are_all_clean(kernel: &Kernel, unfolded: &mut Unfolded, known: &[Fault]) -> bool {
    let limit = kernel.work.get() + MOST_WORK;
    let (mut answers, mut reached) = (Answers::default(), Vec::new());
    for _ in 0..MOST_WAYS {
        let way = Trial { answers: Some(answers), ..unfolded.trial }.unfold(kernel);
        if !way.remarks.is_ruled_out {
            if way.remarks.is_implausible() || !way.remarks.gaps.is_empty() {
                return false;
            }
            if !way.judge(kernel).doubts(known).is_empty() {
                return false;
            }
            reached.extend(way.remarks.reached);
        }
        let choices = &way.remarks.choices;
        let Some(last) = (0..choices.len()).rfind(|&at| answers.0[at] + 1 < choices[at]) else {
            let has_way = !reached.is_empty();
            unfolded.remarks.reached.extend(reached);
            return has_way;
        };
        answers.0[last] += 1;
        answers.0[last + 1..].fill(0);
        if kernel.work.get() > limit {
            break;
        }
    }
    false
}
