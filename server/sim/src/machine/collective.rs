//! Shuffles, votes and `__syncwarp`, whose lanes may come from different branches.

use std::array::from_fn;

use ir::{Intrinsic, Scalar, Shuffle, Vote, eval};

use super::Machine;
use super::warp::{State, Warp};
use crate::Lanes;
use crate::code::Action;
use crate::lanes::{assign, lanes_where, partition, true_lanes};

impl Machine<'_> {
    /// Lets go the groups whose partners have all arrived or ended, or if `is_forced` every group.
    /// Tells whether there was one.
    pub(super) fn exchange(&mut self, warp: &mut Warp, is_forced: bool) -> bool {
        let alive = warp.alive();
        let mut present = alive;
        // A group that still waits keeps its own partners waiting.
        loop {
            let can_go = |state| matches!(state, State::AtCollective(named) if is_forced || named & alive & !present == 0);
            let going = warp
                .groups
                .iter()
                .filter(|group| can_go(group.state))
                .fold(0, |mask, group| mask | group.mask);
            if std::mem::replace(&mut present, going) == going {
                break;
            }
        }
        if present == 0 {
            return false;
        }

        let mut operands = [[0; 32]; 4];
        for group in warp.groups.iter().filter(|group| group.mask & present != 0) {
            for (at, gathered) in operands.iter_mut().enumerate() {
                assign(gathered, warp.operand(self.image, group, at).unwrap_or(&[0; 32]), group.mask);
            }
        }
        for (_, members) in partition(present, |lane| operands[0][lane] as u32) {
            self.events.warp_barrier(warp.number, members);
        }
        for at in 0..warp.groups.len() {
            let step = warp.step(self.image, &warp.groups[at]);
            if let (Action::Intrinsic(intrinsic), 1..) = (&step.action, warp.groups[at].mask & present) {
                warp.resume(self.image, at, &results(*intrinsic, step.ty, present, &operands));
            }
        }
        true
    }
}

fn results(
    intrinsic: Intrinsic,
    ty: Scalar,
    present: u32,
    [masks, values, distances, widths]: &[Lanes; 4],
) -> Lanes {
    let ayes = true_lanes(values);
    from_fn(|lane| {
        let members = masks[lane] as u32 & present;
        let bits = match intrinsic {
            // What a lane that takes no part gives is undefined. Programs discard it, so it is no stop.
            Intrinsic::Shuffle(mode) => {
                values[source(mode, lane, distances[lane] as usize, widths[lane] as usize)]
            }
            Intrinsic::WarpVote(Vote::All) => (ayes & members == members).into(),
            Intrinsic::WarpVote(Vote::Any) => (ayes & members != 0).into(),
            Intrinsic::WarpVote(Vote::Count) => (ayes & members).count_ones().into(),
            Intrinsic::WarpVote(Vote::Ballot) => (ayes & members).into(),
            Intrinsic::MatchAny => (members & lanes_where(|other| values[other] == values[lane])).into(),
            Intrinsic::WarpReduce(op) => {
                let all = gpu::lanes(members).map(|other| values[other]);
                all.reduce(|a, b| eval::binary(op, ty, a, b).unwrap_or(a)).unwrap_or_default()
            }
            _ => 0,
        };
        eval::normalize(ty, bits)
    })
}

/// A lane whose source is outside its part of the warp reads itself.
fn source(mode: Shuffle, lane: usize, distance: usize, width: usize) -> usize {
    let (distance, within) = (distance % 32, width.wrapping_sub(1) % 32);
    let (first, last) = (lane & !within, lane | within);
    let source = match mode {
        Shuffle::Index => Some(first | distance & within),
        Shuffle::Up => lane.checked_sub(distance).filter(|&source| source >= first),
        Shuffle::Down => Some(lane + distance),
        Shuffle::Xor => Some(lane ^ distance),
    };
    source.filter(|&source| source <= last).unwrap_or(lane)
}
