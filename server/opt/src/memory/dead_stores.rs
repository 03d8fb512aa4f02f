//! Removes each store that is overwritten before anything can read it.

use ir::{Block, Function, Op};

use super::edit::each_block;
use super::effects::{Effect, Memory, Plain, effects};

/// How many later stores an earlier one is held against.
const MOST_STORES: usize = 32;

/// Whether it removed any.
pub fn run(memory: &mut Memory, function: &mut Function) -> bool {
    let mut changed = false;
    each_block(function, &mut |function, block| changed |= sweep(memory, function, block));
    changed
}

fn sweep(memory: &mut Memory, function: &Function, block: &mut Block) -> bool {
    let length = block.len();
    let mut later: Vec<Plain> = Vec::new();
    block.reverse();
    block.retain(|&value| {
        if let Some(store) =
            Plain::of(function, value).filter(|access| access.is_store && memory.is_counted(access.address))
        {
            if later.iter().any(|&other| memory.is_same(function, other, store)) {
                return false;
            }
            later.truncate(MOST_STORES);
            later.insert(0, store);
        }
        if matches!(function[value].op, Op::If { .. } | Op::Scope(_) | Op::Loop { .. }) {
            later.clear();
        }
        for effect in
            effects(function, value).into_iter().filter(|effect| !matches!(effect, Effect::Writes(_)))
        {
            later.retain(|store| !memory.may_touch(function, effect, store.touch()));
        }
        true
    });
    block.reverse();
    block.len() < length
}
