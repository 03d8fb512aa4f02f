//! Finds the accesses of a block that may move together.

use ir::{Binary, Function, Math, Op, Space, Value};

use super::Stage;
use crate::memory::address::Sum;
use crate::memory::effects::{Effect, Memory, Plain, Touch, effects, effects_within};
use crate::memory::loops::may_jump;

/// How many runs are open at once.
const MOST_RUNS: usize = 24;

/// Each access is held against every store of a run. A multiple of the widest group, so that none is cut.
const MOST_STORES: usize = 256;

/// The instructions of the largest branch that ptxas turns into predicates.
const LARGEST_PREDICATED: usize = 12;

/// Loads, or stores, off one base, in their order. A load may move up to any earlier one of its
/// run, and a store down to any later one.
pub type Run = Vec<(Plain, Sum)>;

struct Open {
    run: Run,
    /// The writes off the same base since its first access. Only loads of their bytes are held back.
    written: Vec<Effect>,
}

pub fn find(memory: &mut Memory, function: &Function, block: &[Value], stage: &Stage) -> Vec<Run> {
    let (mut open, mut closed) = (Vec::<Open>::new(), Vec::new());
    for &value in block {
        let op = &function[value].op;
        if ends_stretch(function, value, stage) {
            closed.append(&mut open);
            continue;
        }
        if op.is_pure() {
            continue;
        }
        let access = Plain::of(function, value).filter(|&access| stage.takes(memory, access));
        let member = access.map(|access| (access, memory.sum(function, access.address)));
        let is_home = |open: &Open| {
            member.is_some_and(|(access, sum)| kind(access, sum) == kind(open.run[0].0, open.run[0].1))
        };

        let inner = op.blocks().flat_map(|inner| effects_within(function, inner)).map(|(_, effect)| effect);
        for effect in effects(function, value).into_iter().chain(inner) {
            closed.extend(
                open.extract_if(.., |open| !survives(memory, function, open, effect, is_home(open), stage)),
            );
        }
        let Some((access, sum)) = member else { continue };
        let mut is_stale =
            |open: &Open| open.written.iter().any(|&write| memory.may_write(function, write, access.touch()));
        let is_full = |open: &Open| access.is_store && open.run.len() >= MOST_STORES;
        closed.extend(open.extract_if(.., |open| is_home(open) && (is_full(open) || is_stale(open))));
        match open.iter_mut().find(|open| is_home(open)) {
            Some(home) => home.run.push((access, sum)),
            None => open.push(Open { run: vec![(access, sum)], written: Vec::new() }),
        }
        if open.len() > MOST_RUNS {
            closed.push(open.remove(0));
        }
    }
    closed.into_iter().chain(open).map(|open| open.run).filter(|run| run.len() > 1).collect()
}

fn kind(access: Plain, sum: Sum) -> (bool, u32, bool, u32) {
    (access.is_store, access.ty.size(), access.ty == ir::Scalar::Ptr, sum.base)
}

/// Whether a run can go on past an effect. `is_member` says that the effect is of its next access.
fn survives(
    memory: &mut Memory,
    function: &Function,
    open: &mut Open,
    effect: Effect,
    is_member: bool,
    stage: &Stage,
) -> bool {
    let (first, base) = (open.run[0].0, open.run[0].1.base);
    let other = match effect {
        Effect::Reads(_) if !first.is_store => return true,
        Effect::Reads(other) | Effect::Writes(other) => other,
        Effect::Orders | Effect::Anything => return false,
    };
    if stage.is_ptxas() && !is_member {
        // ptxas does not tell one shared address from another.
        return memory.space(other.address).is_some_and(|space| space != Space::Shared);
    }
    if !memory.may_touch(function, effect, Touch { address: first.address, bytes: None }) {
        return true;
    }
    if first.is_store {
        return !open.run.iter().any(|(store, _)| memory.may_touch(function, effect, store.touch()));
    }
    open.written.push(effect);
    memory.sum(function, other.address).base == base && open.written.len() <= MOST_RUNS
}

/// Whether the machine code has a branch here, which no access is moved across.
fn ends_stretch(function: &Function, value: Value, stage: &Stage) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Loop { .. } => true,
        Op::If { .. } | Op::Scope(_) => {
            let (mut size, mut loops) = (0, false);
            function.walk(&[value], &mut |_, inst| {
                size += 1;
                loops |= matches!(inst.op, Op::Loop { .. });
            });
            loops || size > LARGEST_PREDICATED || may_jump(function, value)
        }
        // ptxas gives these a slow path.
        Op::Binary(Binary::Divide, _, by) => {
            stage.has_slow_paths() && inst.ty.is_float() && !is_power_of_two(function, by)
        }
        Op::Math(Math::Sqrt | Math::Sin | Math::Cos | Math::Tan, _) => stage.has_slow_paths(),
        _ => false,
    }
}

fn is_power_of_two(function: &Function, value: Value) -> bool {
    let number = function.constant(value).map(|bits| ir::eval::to_f64(function[value].ty, bits));
    number.is_some_and(|number| number.abs().log2().fract() == 0.0)
}
