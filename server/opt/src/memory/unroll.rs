//! nvcc unrolls a counted loop four times, and leaves the last trips to a remainder loop. That
//! matters here only where it brings neighbours in shared memory together, to be merged.

use ir::{Binary, Block, Compare, Function, Op, Register, Scalar, Space, Unroll, Value};
use rustc_hash::FxHashMap;

use super::edit::{append, duplicate, each_block, make};
use super::effects::{Memory, Plain};
use super::loops::Anatomy;

const TIMES: i64 = 4;

/// The instructions of the largest body that is unrolled.
const LARGEST_BODY: usize = 150;

/// A register that rises by `step` from `start`, while it is below a bound.
struct Counter {
    register: Register,
    get: Value,
    start: Value,
    step: i64,
}

/// Gives the counters of the loops that it adds.
pub fn run(memory: &mut Memory, function: &mut Function) -> Vec<Register> {
    let mut counters = Vec::new();
    each_block(function, &mut |function, block| {
        for value in std::mem::take(block) {
            if matches!(function[value].op, Op::Loop { unroll, .. } if !matches!(unroll, Unroll::By(0..4)))
                && let Some(anatomy) =
                    Anatomy::of(function, value).filter(|anatomy| is_simple(function, anatomy))
                && let Some(counter) = counter(memory, function, &anatomy, block)
                && walks_shared_memory(memory, function, &anatomy, &counter)
            {
                counters.push(add_unrolled(function, &anatomy, &counter, block));
            }
            block.push(value);
        }
    });
    counters
}

fn is_simple(function: &Function, anatomy: &Anatomy) -> bool {
    let is_innermost = anatomy.inside.iter().all(|&value| !matches!(function[value].op, Op::Loop { .. }));
    anatomy.has_one_exit && anatomy.inside.len() <= LARGEST_BODY && is_innermost
}

fn counter(memory: &mut Memory, function: &Function, anatomy: &Anatomy, before: &[Value]) -> Option<Counter> {
    use Compare::*;
    let Op::Compare(compare, a, b) = function[anatomy.condition].op else { return None };
    let (rising, bound) = match (compare, anatomy.goes_on) {
        (Less | LessOrEqual, true) | (Greater | GreaterOrEqual, false) => (a, b),
        (Greater | GreaterOrEqual, true) | (Less | LessOrEqual, false) => (b, a),
        _ => return None,
    };
    let rising = memory.sum(function, rising);
    let [(get, 1)] = memory.sums.terms(rising)[..] else { return None };
    let Op::Get(register) = function[get].op else { return None };
    let set_to = |value: &Value| match function[*value].op {
        Op::Set(other, to) if other == register => Some(to),
        _ => None,
    };
    let next = memory.sum(function, anatomy.rest.iter().find_map(set_to)?);
    let is_straight = |value: &&Value| function[**value].op.blocks().next().is_none();
    let start = before.iter().rev().take_while(is_straight).find_map(set_to)?;
    let is_counter = function[get].ty.is_integer()
        && anatomy.head.contains(&get)
        && anatomy.inside.iter().filter_map(set_to).count() == 1
        && next.base == rising.base
        && (1..=1024).contains(&next.offset)
        && anatomy.is_invariant(function, bound, &mut 64);
    is_counter.then_some(Counter { register, get, start, step: next.offset })
}

fn walks_shared_memory(
    memory: &mut Memory,
    function: &Function,
    anatomy: &Anatomy,
    counter: &Counter,
) -> bool {
    anatomy.rest.iter().filter_map(|&value| Plain::of(function, value)).any(|access| {
        let sum = memory.sum(function, access.address);
        let advance = memory.sums.terms(sum).iter().find(|(term, _)| *term == counter.get);
        memory.space(access.address) == Some(Space::Shared)
            && advance
                .is_some_and(|(_, factor)| factor.wrapping_mul(counter.step) == i64::from(access.bytes()))
    })
}

/// Adds a loop that makes `TIMES` trips at once while that many are left. It counts in a register of
/// its own, which keeps the alignment of `start`.
fn add_unrolled(
    function: &mut Function,
    anatomy: &Anatomy,
    counter: &Counter,
    block: &mut Block,
) -> Register {
    let (ty, span) = (function[counter.get].ty, function[anatomy.label].span);
    let own = function.registers.alloc(ty);
    let label = make(function, Op::Undefined, Scalar::Void, span);
    let mut body = Block::new();
    let first = append(function, &mut body, Op::Get(own), ty, span);
    let counts: Vec<Value> = (0..=TIMES)
        .map(|trips| {
            let distance = append(function, &mut body, Op::Const((trips * counter.step) as u64), ty, span);
            append(function, &mut body, Op::Binary(Binary::Add, first, distance), ty, span)
        })
        .collect();

    let mut copies = FxHashMap::from_iter([(counter.get, counts[TIMES as usize - 1])]);
    let has_enough = anatomy.recompute(function, anatomy.condition, &mut body, &mut copies);
    let leave = make(function, Op::Break(label), Scalar::Void, span);
    anatomy.branch(function, &mut body, has_enough, Block::new(), vec![leave]);

    let trip: Block = [&anatomy.head[..], &anatomy.rest].concat();
    let mut invariants = FxHashMap::default();
    for &count in &counts[..TIMES as usize] {
        let mut copies = invariants.clone();
        copies.insert(counter.get, count);
        for &value in &trip {
            if !copies.contains_key(&value)
                && !matches!(function[value].op, Op::Set(register, _) if register == counter.register)
            {
                let copy = duplicate(function, value, &mut copies);
                body.push(copy);
                // One copy serves all trips, so that their addresses share their terms.
                invariants.extend(anatomy.is_invariant(function, value, &mut 64).then_some((value, copy)));
            }
        }
    }
    append(function, &mut body, Op::Set(own, counts[TIMES as usize]), Scalar::Void, span);
    function[label].op = Op::Loop { body, unroll: Unroll::By(1) };

    append(function, block, Op::Set(own, counter.start), Scalar::Void, span);
    block.push(label);
    let reached = append(function, block, Op::Get(own), ty, span);
    append(function, block, Op::Set(counter.register, reached), Scalar::Void, span);
    own
}
