//! Barriers that only a part of the block reaches.

use ir::{Function, Intrinsic, Op, Value};
use rustc_hash::FxHashMap;

use super::scene::Scene;
use super::{Hazard, HazardKind, Split};
use crate::lanes::{Divergence, Event};

pub fn find(scene: &Scene) -> Vec<Hazard> {
    // How often each thread arrives at a split barrier of each number.
    let mut arrivals: FxHashMap<(Option<u64>, usize), u32> = FxHashMap::default();
    for event in scene.events {
        if let Event::SplitBarrier { inst, reach, .. } = *event {
            let id = number(scene.function, inst);
            scene.reach(reach).may.iter().for_each(|thread| *arrivals.entry((id, thread)).or_default() += 1);
        }
    }
    let meets_elsewhere = |inst: Value, (present, divergence): (usize, Divergence)| {
        let id = number(scene.function, inst);
        match divergence.split {
            Split::Certain => arrivals.get(&(id, present)) == arrivals.get(&(id, divergence.absent)),
            Split::Bound | Split::Data => is_balanced(scene.function, divergence.branch, id),
        }
    };
    let hazards = scene.events.iter().filter_map(|event| {
        let (inst, (present, Divergence { absent, branch, split })) = match *event {
            Event::Barrier { inst, divergence, .. } => (inst, divergence?),
            Event::SplitBarrier { inst, divergence, .. } if !meets_elsewhere(inst, divergence) => {
                (inst, divergence)
            }
            _ => return None,
        };
        let (absent, condition) = (scene.shape.thread(absent as u32), scene.span(branch));
        Some(scene.hazard(HazardKind::DivergentBarrier { absent, condition, split }, inst, present))
    });
    hazards.collect()
}

/// Which of the block's barriers an instruction waits at, if that is a constant. None for
/// `__syncthreads`, which threads cannot join at another instruction.
fn number(function: &Function, inst: Value) -> Option<u64> {
    let Op::Intrinsic(Intrinsic::Barrier { is_aligned }, operands) = &function[inst].op else {
        return None;
    };
    operands.first().map_or(Some(0), |&id| function.constant(id)).filter(|&id| id != 0 || !is_aligned)
}

/// Whether both sides of a branch wait at a barrier, and equally often.
fn is_balanced(function: &Function, branch: Value, id: Option<u64>) -> bool {
    let mut counts = function[branch].op.blocks().map(|side| {
        let mut count = 0;
        function.walk(side, &mut |inst, _| count += u32::from(id.is_some() && number(function, inst) == id));
        count
    });
    counts.next().is_some_and(|first| first > 0 && counts.next() == Some(first))
}
