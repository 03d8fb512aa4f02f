//! Whether a fix pays: the memory work that it saves, against the instructions and the occupancy that it takes.
//!
//! The figures here were fitted to kernels that were timed before and after, as docs/fixes.md tells.

use analysis::access::Work;
use analysis::budget::Budget;

use super::{Method, Move};
use crate::{Context, Diagnostic, Impact};

/// The memory work that takes as long as one more instruction.
const WORK_PER_INSTRUCTION: f64 = 0.5;
/// The work that a fix has to save for each instruction of its kernel, if it adds instructions or registers.
const PAYS: f64 = 0.1;
/// The same with the trips that are least in its favour, and for a fix that only changes constants.
const PAYS_AT_LEAST: f64 = 0.03;
/// The part of its kernel's memory work that a fix has to save, if it has the compiler lay the kernel out anew.
const LEAST_SHARE: f64 = 0.1;
/// Another instance may lose this little.
const HARMLESS: f64 = -0.01;
/// With this many warps on a multiprocessor, more hide little more latency.
const ENOUGH_WARPS: u32 = 24;
/// The same where they evict each other's local memory from the cache.
const FEWEST_WARPS: u32 = 16;

/// What an edit does to one instance.
#[derive(Clone, Copy, Debug)]
pub struct Gain {
    /// In the launch where it is most. None if the kernel's work is not known.
    pub saving: Option<Impact>,
    /// The resident warps before and after.
    warps: Option<[u32; 2]>,
}

impl Gain {
    pub fn of(old: &Context, new: &Context) -> Gain {
        let saving = |(before, after): (&Work, &Work)| {
            let added = after.instructions.zip(before.instructions, |is, was| (is - was).max(0.0));
            let cost = after.memory + added.times(WORK_PER_INSTRUCTION);
            Impact::of_saving(before, before.memory.zip(cost, |was, is| was - is))
        };
        let pairs = old.facts.work(&old.subject).iter().zip(new.facts.work(&new.subject));
        let alike = pairs.filter(|(before, after)| before.shape.block == after.shape.block);
        let warps = |budget: &Option<Budget>| {
            let budget = budget.as_ref()?;
            Some(budget.occupancy?.blocks * budget.shape?.threads().div_ceil(32))
        };
        Gain {
            saving: alike.map(saving).max_by(|a, b| a.score().total_cmp(&b.score())),
            warps: warps(&old.facts.budget).zip(warps(&new.facts.budget)).map(<[u32; 2]>::from),
        }
    }

    /// Whether a finding wastes enough that this method could pay. It needs no trial.
    pub fn is_possible(found: &Diagnostic, method: &Method) -> bool {
        found.whole_impact().is_none_or(|waste| match method {
            Method::Pad { .. } | Method::MakeStatic(_) | Method::GridConstant(_) => true,
            // What such an edit seems to save in other accesses, such as a warp's reads of one address, is no gain.
            Method::Align { .. } | Method::SwapAxes { .. } | Method::ReorderDigits { .. } => {
                waste.per_instruction.least() >= PAYS_AT_LEAST
            }
            _ => waste.per_instruction.most() >= PAYS_AT_LEAST,
        })
    }

    pub fn costs_a_block(&self) -> bool {
        self.warps.is_some_and(|[was, is]| is < was)
    }

    fn starves(&self) -> bool {
        self.warps.is_some_and(|[was, is]| is < was.min(ENOUGH_WARPS))
    }

    fn saves(&self, least: f64) -> bool {
        self.saving.is_some_and(|saving| saving.score() >= least)
    }

    /// However many trips its loops make. Work outside a loop counts for nothing once that is long.
    fn saves_in_any_loop(&self) -> bool {
        let is_sure = |it: Impact| it.per_instruction.least() * it.headroom >= PAYS_AT_LEAST;
        self.saving.is_some_and(|it| is_sure(it) && it.share.likely() >= LEAST_SHARE)
    }

    fn surely_saves(&self) -> bool {
        self.saves(PAYS) && self.saves_in_any_loop()
    }

    /// Enough to be worth an edit that leaves its finding, at a lesser cost.
    pub fn is_large(&self) -> bool {
        self.saves(PAYS)
    }

    /// For the instance that has the finding worst.
    pub fn pays(&self, method: &Method) -> bool {
        let is_free = || self.is_harmless() && !self.starves() || self.saves(PAYS);
        match method {
            Method::Pad { .. } => is_free(),
            Method::Pitch(repitch) if repitch.divided.is_empty() => is_free() && self.saves(PAYS_AT_LEAST),
            Method::Pitch(_) | Method::Swizzle { .. } => self.saves(PAYS) && !self.starves(),
            Method::Unroll => self.saves(PAYS),
            Method::MoveToShared(Move { gap: None, .. }) => self.surely_saves() && !self.costs_a_block(),
            // Rows are for a kernel that overflows the cache, where each access costs more and warps crowd each other.
            Method::MoveToShared(_) => {
                self.saves_in_any_loop() && self.warps.is_some_and(|[was, is]| is >= was.min(FEWEST_WARPS))
            }
            Method::Align { .. } | Method::SwapAxes { .. } | Method::ReorderDigits { .. } => {
                self.surely_saves()
            }
            Method::MakeStatic(_) | Method::GridConstant(_) | Method::Barrier | Method::Widen { .. } => true,
        }
    }

    /// For any other.
    pub fn is_harmless(&self) -> bool {
        self.saving.is_none() || self.saves(HARMLESS)
    }
}
