//! What one warp's request to shared memory costs. `Banks::Modern` was measured on compute
//! capability 9.0; the others restate NVIDIA's documentation.

use std::cmp::Reverse;

use crate::{Request, distinct, groups, lanes};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Banks {
    /// 1.x: 16 banks, half-warps, and one broadcast word a step.
    Tesla,
    /// 2.x
    Fermi,
    /// 3.x in its default 4-byte mode.
    Kepler4,
    /// 3.x after `cudaDeviceSetSharedMemConfig(cudaSharedMemBankSizeEightByte)`.
    Kepler8,
    /// 5.x and later.
    Modern,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Load,
    Store,
    /// Lanes on one word take turns too.
    Atomic,
    /// `ldmatrix` or `stmatrix`, with 8 active lanes for each matrix.
    Matrix,
}

impl Kind {
    /// That of `atomicAdd(p, 1)` with its result unused.
    pub fn of_count(arch: &crate::Arch) -> Kind {
        if arch.counts_increments { Kind::Store } else { Kind::Atomic }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Passes through the banks. On 1.x, where the hardware has a choice, the fewest.
    pub wavefronts: u32,
    /// The passes that conflicts add; the rest is the conflict-free cost.
    pub conflicts: u32,
    /// The passes of the worst group of lanes: the N of "N-way".
    pub degree: u32,
    /// Nsight Compute's "ideal", which only counts bytes.
    pub ideal: u32,
}

/// The lanes that meet in the busiest bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collision {
    /// For a wide access, the first of its banks.
    pub bank: u32,
    pub lanes: u32,
}

impl Banks {
    pub fn count(self) -> u32 {
        if self == Banks::Tesla { 16 } else { 32 }
    }

    pub fn bank_bytes(self) -> u32 {
        if self == Banks::Kepler8 { 8 } else { 4 }
    }

    pub fn bank_of(self, address: u64) -> u32 {
        (address >> self.bank_bytes().ilog2()) as u32 & (self.count() - 1)
    }

    /// Moving all addresses by a multiple of this changes no cost.
    pub fn period(self) -> u32 {
        match self {
            Banks::Tesla => 64,
            Banks::Fermi | Banks::Modern => 128,
            Banks::Kepler4 | Banks::Kepler8 => 256,
        }
    }

    /// How many consecutive lanes are served together. Only they can conflict with each other.
    pub fn group_size(self, kind: Kind, request: Request) -> u32 {
        let size = (self.period() / request.width.clamp(4, 16)).min(32);
        match self {
            Banks::Tesla => 16,
            Banks::Modern
                if kind == Kind::Load && size < 32 && (is_paired(request, 1) || is_paired(request, 2)) =>
            {
                size * 2
            }
            _ => size,
        }
    }

    pub fn cost(self, kind: Kind, request: Request) -> Cost {
        // 1.x cuts a wide access into 4-byte requests, which all conflict alike.
        let repeats = if self == Banks::Tesla { request.width.div_ceil(4) } else { 1 };
        let mut cost = Cost::default();
        for mask in groups(request.mask, self.group_size(kind, request)) {
            let degree = self.degree(kind, Request { mask, ..request });
            cost.wavefronts += degree * repeats;
            cost.conflicts += (degree - 1) * repeats;
            cost.degree = cost.degree.max(degree);
        }
        if self == Banks::Fermi && request.width == 16 && cost.degree > 0 {
            // Documented as one more than the worst quarter-warp; no layout avoids that pass.
            cost.degree += 1;
            cost.wavefronts += 1;
        }
        cost.ideal = cost.wavefronts.min(request.bytes().div_ceil(self.count() * self.bank_bytes()));
        cost
    }

    /// None if there is no conflict.
    pub fn collision(self, kind: Kind, request: Request) -> Option<Collision> {
        let degree = |mask: u32| self.degree(kind, Request { mask, ..request });
        let group =
            groups(request.mask, self.group_size(kind, request)).min_by_key(|&mask| Reverse(degree(mask)))?;
        // On 1.x, banks whose lanes each share one word still conflict: a step broadcasts only one.
        let by_bank = (0..).zip(self.lanes_by_bank(Request { mask: group, ..request }));
        let (bank, lanes) = by_bank
            .filter(|(_, mask)| mask.count_ones() > 1)
            .min_by_key(|&(_, mask)| Reverse(degree(mask)))?;
        (degree(group) > 1).then_some(Collision { bank, lanes })
    }

    fn lanes_by_bank(self, request: Request) -> [u32; 32] {
        let mut banks = [0; 32];
        for lane in lanes(request.mask) {
            banks[self.bank_of(request.addresses[lane]) as usize] |= 1 << lane;
        }
        banks
    }

    /// Whether all the addresses, also of idle lanes, are too near the first to meet in a bank. That is so for
    /// neighbouring words and for a broadcast, and takes vector code no time to tell.
    fn is_narrow(self, request: Request) -> bool {
        let first = request.addresses[0] & !u64::from(self.bank_bytes() - 1);
        let spread = request.addresses.iter().fold(0, |all, address| all | address.wrapping_sub(first));
        spread < u64::from(self.count() * self.bank_bytes())
    }

    /// Most requests have no conflict, and this tells so without counting.
    fn has_one_row_in_each_bank(self, group: Request) -> bool {
        let (mut rows, mut used, row_bits) = ([0; 32], 0u32, self.period().ilog2());
        lanes(group.mask).all(|lane| {
            let address = group.addresses[lane % 32];
            let (bank, row) = (self.bank_of(address) as usize % 32, address >> row_bits);
            let is_alone = used >> bank & 1 == 0 || rows[bank] == row;
            (rows[bank], used) = (row, used | 1 << bank);
            is_alone
        })
    }

    /// Aligned wide accesses that share their first bank share all, so the first one decides.
    fn degree(self, kind: Kind, group: Request) -> u32 {
        if self == Banks::Tesla && kind == Kind::Load {
            return broadcast_steps(group, self.lanes_by_bank(group));
        } else if kind != Kind::Atomic && (self.is_narrow(group) || self.has_one_row_in_each_bank(group)) {
            return 1;
        }
        let banks = self.lanes_by_bank(group);
        let row_bits = self.period().ilog2();
        let passes = |mask: u32| match kind {
            Kind::Atomic => mask.count_ones(),
            _ => distinct(lanes(mask).map(|lane| group.addresses[lane] >> row_bits)),
        };
        banks.into_iter().filter(|&mask| mask & mask.wrapping_sub(1) != 0).map(passes).max().unwrap_or(1)
    }
}

fn is_paired(request: Request, distance: usize) -> bool {
    let is_idle = |lane: usize| request.mask >> lane & 1 == 0;
    lanes(request.mask)
        .all(|lane| is_idle(lane ^ distance) || request.addresses[lane] == request.addresses[lane ^ distance])
}

/// Each step of a 1.x read serves all readers of one word, and one lane in each other bank.
fn broadcast_steps(group: Request, mut pending: [u32; 32]) -> u32 {
    let word = |lane: usize| group.addresses[lane] / 4;
    let mut steps = 0;
    while pending.iter().any(|&mask| mask != 0) {
        let readers =
            |mask: u32, lane| lanes(mask).filter(|&l| word(l) == word(lane)).map(|l| 1 << l).sum::<u32>();
        let words = pending.iter().flat_map(|&mask| lanes(mask).map(move |lane| (mask, readers(mask, lane))));
        let best = words.max_by_key(|(bank, readers)| {
            (readers.count_ones() > 1, bank.count_ones(), readers.count_ones())
        });
        let broadcast = best.map_or(0, |(_, readers)| readers);
        for mask in &mut pending {
            *mask &= if *mask & broadcast != 0 { !broadcast } else { mask.wrapping_sub(1) };
        }
        steps += 1;
    }
    steps
}
