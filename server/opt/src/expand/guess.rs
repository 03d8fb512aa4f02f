//! A round of a loop with loops in it is dear. The floats that it mentions and that are still
//! constants are mostly sums about to grow, so carrying them from the start saves one.

use ir::{Block, Op, Scalar, Value};
use rustc_hash::FxHashSet;

use super::code::id;
use super::rolled::{Plan, Round};
use super::state::{Rest, Slot};
use super::{Expander, Frame};

/// A function with more instructions than this is likely to hold loops.
const DEAR_CALL: usize = 200;
/// No thread has registers for more halves.
const MOST_SCALARS: usize = 512;

impl Expander<'_> {
    pub fn guess_sums(&self, frame: &Frame, body: &Block, plan: &mut Plan) {
        let (mut mentioned, mut is_dear) = (Vec::new(), false);
        frame.function.walk(body, &mut |raw, inst| match inst.op {
            Op::Loop { .. } => is_dear = true,
            Op::Call { callee, .. } => is_dear |= self.program.functions[callee].insts.len() > DEAR_CALL,
            Op::Address(variable) => mentioned.extend(match frame.plain(raw) {
                None => self.slot_of.get(&variable).copied(),
                Some(slot) => match self.state.slots[frame.base + slot] {
                    Slot::Plain(pointer) => self.object_at(pointer),
                    _ => None,
                },
            }),
            _ => {}
        });
        mentioned.sort_unstable();
        mentioned.dedup();
        for slot in mentioned.into_iter().filter(|_| is_dear) {
            let Some(floats) = self.constant_floats(slot) else { continue };
            plan.carried.extend(floats.into_iter().map(|(offset, ty)| ((slot, offset as u32), (ty, 0))));
            plan.guessed.push(slot);
        }
    }

    /// The registers of a variable that is not `const`, if it holds only floats, and constant ones.
    fn constant_floats(&self, slot: usize) -> Option<Vec<(u64, Scalar)>> {
        let (known, variable) = (&self.state.slots[slot], self.variable(self.objects[slot]?));
        let is_constant = known.cells().iter().all(|cell| self.code.known(cell.value).is_some());
        let written: u64 = known.cells().iter().map(|cell| u64::from(cell.ty.size())).sum();
        let is_whole = known.rest() == Rest::Zero || self.program.types[variable.ty].size == Some(written);
        if variable.is_const || !is_constant || !is_whole {
            return None;
        }
        let mut leaves = self.program.leaves(variable.ty, MOST_SCALARS)?;
        if leaves.iter().any(|(_, ty)| !ty.is_float()) {
            return None;
        }
        // Two halves share a register.
        leaves.dedup_by(|(second, ty), (first, kept)| {
            let is_pair = ty.size() == 2 && kept == ty && *first % 4 == 0 && *second == *first + 2;
            *kept = if is_pair { Scalar::U32 } else { *kept };
            is_pair
        });
        Some(leaves)
    }

    /// The wrong guesses that did no harm, as the loop neither changes nor reads them.
    pub fn idle_guesses(&self, plan: &Plan, round: &Round) -> FxHashSet<Value> {
        let wrong = round.carried.iter().filter(|one| one.next == one.current);
        let mut idle: FxHashSet<_> =
            wrong.filter(|one| plan.guessed.contains(&one.key.0)).map(|one| one.current).collect();
        let end = if idle.is_empty() { 0 } else { self.code.count() };
        for value in (round.start..end).map(id) {
            match &self.code[value].op {
                Op::Set(register, kept) if self.code[*kept].op == Op::Get(*register) => {}
                op => op.for_each_operand(|operand| _ = idle.remove(&operand)),
            }
        }
        idle
    }
}
