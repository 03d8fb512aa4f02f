//! A block's shared memory is there only while the block runs. So what its peers and the copy engine do
//! to that memory must be known to be over when its last thread ends.

use std::collections::BTreeMap;

use ir::fault::Place;
use smallvec::SmallVec;
use source::Span;

use super::order::Order;
use super::shadow::Stamp;

type Accesses = SmallVec<[(Stamp, Place); 1]>;

/// The latest such accesses, by the block that owns the memory, then by warp and place.
#[derive(Default)]
pub struct Tenants(BTreeMap<(u32, u16, Span), Accesses>);

impl Tenants {
    pub fn add(&mut self, owner: u32, stamp: Stamp, place: Place) {
        let accesses = self.0.entry((owner, stamp.warp, stamp.span)).or_default();
        accesses.retain(|(earlier, _)| {
            earlier.lanes &= !if stamp.follows(earlier) { stamp.lanes } else { 0 };
            earlier.lanes != 0
        });
        accesses.push((stamp, place));
    }

    /// Those that may outlast their memory, each with its owner.
    pub fn outlasting(&self, order: &Order) -> Vec<(u32, Stamp, Place)> {
        let (mut found, mut last) = (Vec::new(), None);
        for (&(owner, ..), accesses) in &self.0 {
            let (first_warp, warps) = (owner * order.warps_per_block, order.warps_per_block);
            last.take_if(|(block, _)| *block != owner);
            let (_, known) = last.get_or_insert_with(|| {
                (owner, order.joined(first_warp as usize..(first_warp + warps) as usize).seen)
            });
            for &(stamp, place) in accesses {
                let is_below_floor =
                    stamp.agent.is_thread() && stamp.time < order.floor(first_warp, stamp.warp.into());
                if !is_below_floor && let lanes @ 1.. = known.lanes_in_doubt(&stamp, warps) {
                    found.push((owner, Stamp { lanes, ..stamp }, place));
                }
            }
        }
        found
    }
}
