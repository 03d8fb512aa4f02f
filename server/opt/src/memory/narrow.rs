//! Splits each wide load of which half or less is used into loads of the used parts.

use ir::{Access, Block, Function, Op, Value};
use rustc_hash::FxHashMap;

use super::edit::{self, append};
use super::effects::{Memory, Plain};

pub fn run(memory: &mut Memory, function: &mut Function) {
    let mut replacements = FxHashMap::default();
    for (whole, parts) in parts_of_loads(function) {
        let Some(load) = Plain::of(function, whole).filter(|load| memory.is_counted(load.address)) else {
            continue;
        };
        let mut used: Vec<u32> = parts.iter().map(|&(_, n)| n).collect();
        used.sort_unstable();
        used.dedup();
        // A register holds 4 bytes, so narrower parts are used a word at a time.
        let mut words: Vec<u32> = used.iter().map(|n| n * load.ty.size() / 4.max(load.ty.size())).collect();
        words.dedup();
        if 2 * words.len() as u32 * 4.max(load.ty.size()) > load.bytes() {
            continue;
        }
        let (span, mut block) = (function[whole].span, Block::new());
        for n in used {
            let bytes = n * load.ty.size();
            let address = edit::offset(function, &mut block, load.address, bytes.into(), span);
            let access = Access::aligned(1 << (load.align | bytes).trailing_zeros().min(4));
            let scalar = append(function, &mut block, Op::Load { address, count: 1, access }, load.ty, span);
            parts
                .iter()
                .filter(|(_, other)| *other == n)
                .for_each(|&(part, _)| function[part].op = Op::Bitcast(scalar));
        }
        replacements.insert(whole, block);
    }
    if !replacements.is_empty() {
        edit::substitute(function, replacements);
        *memory = Memory::new(memory.program, function);
    }
}

/// For each wide load, the `Part`s that take its scalars, with their numbers.
pub fn parts_of_loads(function: &Function) -> FxHashMap<Value, Vec<(Value, u32)>> {
    let mut parts: FxHashMap<Value, Vec<_>> = FxHashMap::default();
    function.walk(&function.body, &mut |value, inst| {
        if let Op::Part(whole, n) = inst.op
            && matches!(function[whole].op, Op::Load { .. })
        {
            parts.entry(whole).or_default().push((value, n));
        }
    });
    parts
}
