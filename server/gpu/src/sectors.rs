//! What one warp's request to global or constant memory costs.

use crate::{Arch, Request, distinct, groups, lanes};

pub const SECTOR_BYTES: u32 = 32;

/// How the lanes' addresses are gathered into transactions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coalescing {
    /// For each half-warp, and only where lane k takes word k of an aligned segment.
    InOrder,
    /// For each half-warp, by the segments that it touches.
    Segments,
    /// For the whole warp, by the sectors that it touches.
    Sectors,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The 32-byte sectors that move.
    pub sectors: u32,
    /// Those that the same bytes would fill side by side, and never more than `sectors`.
    pub ideal: u32,
}

pub fn cost(arch: &Arch, request: Request) -> Cost {
    let by_half_warp = |rule: fn(Request) -> u32| {
        groups(request.mask, 16).map(|mask| rule(Request { mask, ..request })).sum()
    };
    let sectors = match arch.coalescing {
        Coalescing::InOrder => by_half_warp(in_order_or_one_each),
        Coalescing::Segments => by_half_warp(by_segment),
        Coalescing::Sectors => {
            distinct(lanes(request.mask).map(|lane| request.addresses[lane] / u64::from(SECTOR_BYTES)))
        }
    };
    Cost { sectors, ideal: sectors.min(request.bytes().div_ceil(SECTOR_BYTES)) }
}

/// Constant memory serves one address at a time.
pub fn constant_passes(request: Request) -> u32 {
    distinct(lanes(request.mask).map(|lane| request.addresses[lane]))
}

/// 1.0 and 1.1 coalesce only where lane k takes word k of an aligned segment, in words of 4 bytes
/// or more. Otherwise each lane is a transaction.
fn in_order_or_one_each(half: Request) -> u32 {
    let width = u64::from(half.width);
    let starts = lanes(half.mask).map(|lane| half.addresses[lane].wrapping_sub(lane as u64 % 16 * width));
    let coalesces =
        width >= 4 && distinct(starts.clone()) == 1 && starts.take(1).all(|start| start % (16 * width) == 0);
    if coalesces { 16 * half.width / SECTOR_BYTES } else { half.mask.count_ones() }
}

/// 1.2 and 1.3 fetch each segment that is touched, halving it while only one half is used.
fn by_segment(half: Request) -> u32 {
    let segment = u64::from(SECTOR_BYTES * half.width.clamp(1, 4));
    let (mut pending, mut sectors) = (half.mask, 0);
    while let Some(first) = lanes(pending).next() {
        let mut spread = 0;
        for lane in
            lanes(pending).filter(|&lane| half.addresses[lane] / segment == half.addresses[first] / segment)
        {
            spread |= (half.addresses[lane] ^ half.addresses[first]) / u64::from(SECTOR_BYTES);
            pending &= !(1 << lane);
        }
        sectors += (spread as u32 + 1).next_power_of_two();
    }
    sectors
}
