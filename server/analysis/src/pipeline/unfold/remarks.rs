//! What a trial shows besides its events: what it reached, what it chose, and where it had to give up.

use ir::Value;
use ir::fault::Operand;
use rustc_hash::{FxHashMap, FxHashSet};
use source::{Span, Unfollowed};

use crate::pipeline::events::Event;
use crate::pipeline::facts::Chosen;
use crate::pipeline::modes::Source;

/// What unfolding learnt besides the events, over all the blocks of a trial.
#[derive(Default)]
pub struct Remarks {
    pub reached: FxHashSet<Value>,
    pub chosen: Vec<Chosen>,
    pub gaps: Vec<(Span, Unfollowed)>,
    pub flaws: Vec<Flaw>,
    /// The first bulk copy that leaves its variable.
    pub overrun: Option<Event>,
    /// The first tensor copy whose map is not known.
    pub unknown_map: Option<Value>,
    /// The most rounds that a loop with a pipeline's operation made, if there is one.
    pub rounds: Option<u32>,
    /// The first assertion that fails, or access that leaves its variable: the numbers do not fit this kernel.
    pub misfit: Option<Value>,
    /// Whether an assertion says that the data is never as the trial's answers have it.
    pub is_ruled_out: bool,
    /// Where each instruction that gives an unknown has it from.
    pub sources: FxHashMap<Value, Source>,
    /// Whether some thread took the first way of each branch that ran, and the second.
    pub ways: FxHashMap<Value, [bool; 2]>,
    /// Whether data decides at some branch if threads synchronise.
    pub has_questions: bool,
    /// For each such question that was answered, how many answers there are.
    pub choices: Vec<u8>,
    /// The highest rank of a block that an address names.
    pub last_rank: usize,
    pub is_over_budget: bool,
    /// A loop was left for that reason, though something that matters comes after it.
    pub is_cut_short: bool,
    pub has_unseen_code: bool,
    /// Some write to shared memory is not among the events, or not with its whole extent.
    pub has_unknown_write: bool,
    /// A `__syncwarp` may wait for lanes that are on another path.
    pub has_split_warp_sync: bool,
    /// Threads wait for each other through flags in shared memory.
    pub has_flags: bool,
    /// A word of shared memory that was taken to be written only once is written again.
    pub has_messages: bool,
}

impl Remarks {
    pub fn is_implausible(&self) -> bool {
        self.misfit.is_some()
    }
}

/// An operand that is wrong by itself.
#[derive(Clone, Copy)]
pub struct Flaw {
    pub inst: Value,
    pub thread: usize,
    pub operand: Operand,
    pub value: u64,
    pub is_shared: bool,
    pub align: u32,
}
