//! Keeps a place that a loop always touches in a register: loaded once before, stored once after.

use ir::{Block, Function, Op, Scalar, Value};
use rustc_hash::FxHashMap;

use super::edit::{append, each_block};
use super::effects::{Effect, Memory, Plain, effects_within};
use super::loops::Anatomy;

/// How many places one loop keeps in registers.
const MOST_PLACES: usize = 16;

/// Whether it moved any access.
pub fn run(memory: &mut Memory, function: &mut Function) -> bool {
    let mut changed = false;
    each_block(function, &mut |function, block| {
        for value in std::mem::take(block) {
            let mut after = Block::new();
            if let Some(anatomy) = Anatomy::of(function, value) {
                changed |= hoist(memory, function, &anatomy, block, &mut after);
            }
            block.push(value);
            block.extend(after);
        }
    });
    changed
}

fn hoist(
    memory: &mut Memory,
    function: &mut Function,
    anatomy: &Anatomy,
    before: &mut Block,
    after: &mut Block,
) -> bool {
    let always = anatomy.unconditional(function);
    let candidates: Vec<Plain> = (always.iter().filter_map(|&value| Plain::of(function, value)))
        .filter(|access| access.count == 1 && memory.is_counted(access.address))
        .filter(|access| anatomy.is_invariant(function, access.address, &mut 64))
        .take(MOST_PLACES)
        .collect();
    if candidates.is_empty() {
        return false;
    }
    let effects = effects_within(function, &[anatomy.label]);
    let (mut loads, mut stores, mut copies) = (Block::new(), Block::new(), FxHashMap::default());
    let mut changed = false;
    for candidate in candidates {
        let Some(accesses) = promotable(memory, function, candidate, &effects) else { continue };
        let store = accesses.iter().find(|access| access.is_store && always.contains(&access.value));
        if accesses.iter().any(|access| access.is_store) && (store.is_none() || !anatomy.has_one_exit) {
            continue;
        }
        let address = anatomy.recompute(function, candidate.address, before, &mut copies);
        let register = function.registers.alloc(candidate.ty);
        let access = ir::Access::aligned(candidate.align);
        if let Some(load) = accesses.iter().find(|access| !access.is_store) {
            let span = function[load.value].span;
            let value = append(function, &mut loads, Op::Load { address, count: 1, access }, load.ty, span);
            append(function, &mut loads, Op::Set(register, value), Scalar::Void, span);
        }
        if let Some(store) = store {
            let span = function[store.value].span;
            let values =
                [append(function, &mut stores, Op::Get(register), store.ty, span)].into_iter().collect();
            append(function, &mut stores, Op::Store { address, values, access }, Scalar::Void, span);
        }
        for access in accesses {
            function[access.value].op = match &function[access.value].op {
                Op::Store { values, .. } => Op::Set(register, values[0]),
                _ => Op::Get(register),
            };
        }
        changed = true;
    }
    if changed {
        // A loop that does not run touches nothing.
        let runs = anatomy.recompute(function, anatomy.condition, before, &mut copies);
        anatomy.branch(function, before, runs, loads, Block::new());
        anatomy.branch(function, after, runs, stores, Block::new());
    }
    changed
}

/// The loop's accesses to a candidate's place, if nothing else in it stands in the way.
fn promotable(
    memory: &mut Memory,
    function: &Function,
    candidate: Plain,
    effects: &[(Value, Effect)],
) -> Option<Vec<Plain>> {
    // It may have gone with an earlier candidate.
    Plain::of(function, candidate.value)?;
    let (mut accesses, mut may_be_read) = (Vec::new(), false);
    for &(value, effect) in effects {
        if !memory.may_touch(function, effect, candidate.touch()) {
            continue;
        }
        match Plain::of(function, value).filter(|&access| memory.is_same(function, access, candidate)) {
            Some(access) => accesses.push(access),
            None if matches!(effect, Effect::Reads(_)) => may_be_read = true,
            None => return None,
        }
    }
    (!may_be_read || accesses.iter().all(|access| !access.is_store)).then_some(accesses)
}
