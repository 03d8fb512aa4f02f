//! What one expansion leaves for the next of the same program.

use std::rc::Rc;

use ir::{FunctionId, FunctionKind, Program};
use rustc_hash::FxHashMap;

use super::STEPS;
use super::outline::Outline;

/// After this many constant expressions have spent their whole budget, the others get a small one.
const MOST_RUNAWAYS: u32 = 2;
const SMALL_BUDGET: u64 = 10_000;

#[derive(Default)]
pub struct Memo {
    /// A host function may be lowered once more as device code, so the kind is part of the key.
    outlines: FxHashMap<(FunctionId, FunctionKind), Rc<Outline>>,
    /// Whether each host function leads to a launch.
    pub(super) launchers: FxHashMap<FunctionId, bool>,
    pub(super) runaways: u32,
}

impl Memo {
    pub(super) fn outline(&mut self, program: &Program, id: FunctionId) -> Rc<Outline> {
        let entry = self.outlines.entry((id, program.functions[id].kind));
        entry.or_insert_with(|| Rc::new(Outline::new(program, id))).clone()
    }

    pub(super) fn constant_budget(&self) -> u64 {
        if self.runaways < MOST_RUNAWAYS { STEPS } else { SMALL_BUDGET }
    }
}
