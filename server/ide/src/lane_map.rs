//! Which bank each lane of a warp meets.

use analysis::access::{Access, Operation};
use gpu::Arch;
use gpu::banks::Kind;
use ir::Space;

/// The worst request of an access to shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaneMap {
    /// For each active lane, its bank; for a wide access, the first of its banks.
    pub banks: [Option<u32>; 32],
    /// The mask of the lanes that meet in the busiest bank; 0 if there is no conflict.
    pub colliding: u32,
    /// How many consecutive lanes are served together. Only they can conflict with each other.
    pub group: u32,
}

impl LaneMap {
    /// None outside shared memory, and where the cost is not known.
    pub fn of(arch: &Arch, access: &Access) -> Option<LaneMap> {
        let worst = &access.cost().filter(|_| access.space == Space::Shared)?.worst;
        let addresses = worst.addresses();
        let mask = (0..).zip(&addresses).map(|(lane, address)| u32::from(address.is_some()) << lane).sum();
        let request =
            gpu::Request { width: access.width, addresses: &addresses.map(Option::unwrap_or_default), mask };
        let kind = match access.operation {
            Operation::Load => Kind::Load,
            // Atomics on one word wait for each other under any layout, so only different words count.
            Operation::Store | Operation::Atomic => Kind::Store,
            Operation::LoadMatrix | Operation::StoreMatrix => Kind::Matrix,
        };
        let collision = arch.banks.collision(kind, request).filter(|_| worst.ways > 1);
        Some(LaneMap {
            banks: addresses.map(|address| address.map(|address| arch.banks.bank_of(address))),
            colliding: collision.map_or(0, |collision| collision.lanes),
            group: arch.banks.group_size(kind, request),
        })
    }
}
