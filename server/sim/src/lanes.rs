//! Working on all 32 lanes at once.

use ir::{Scalar, eval};

/// One value for each lane of a warp, in the form that [`ir::eval`] describes.
pub type Lanes = [u64; 32];

#[inline(always)]
pub fn each(value: impl Fn(usize) -> u64) -> Lanes {
    let mut lanes = [0; 32];
    fill(&mut lanes, value);
    lanes
}

#[inline(always)]
pub fn fill(lanes: &mut Lanes, value: impl Fn(usize) -> u64) {
    for (lane, bits) in lanes.iter_mut().enumerate() {
        *bits = value(lane);
    }
}

/// Sets the lanes of `mask`. A whole warp gets a loop with no tests, which becomes vector code.
#[inline(always)]
pub fn fill_where(lanes: &mut Lanes, mask: u32, value: impl Fn(usize) -> u64) {
    if mask == u32::MAX {
        fill(lanes, value);
    } else {
        gpu::lanes(mask).for_each(|lane| lanes[lane % 32] = value(lane % 32));
    }
}

#[inline(always)]
pub fn assign(to: &mut Lanes, from: &Lanes, mask: u32) {
    fill_where(to, mask, |lane| from[lane]);
}

/// Sets the lanes of `mask` to `bits`, cut down to a type. The common types get loops of their own.
#[inline(always)]
pub fn normalize(to: &mut Lanes, mask: u32, ty: Scalar, bits: impl Fn(usize) -> u64) {
    match ty {
        Scalar::U32 | Scalar::F32 => fill_where(to, mask, |lane| eval::normalize(Scalar::U32, bits(lane))),
        Scalar::I32 => fill_where(to, mask, |lane| eval::normalize(Scalar::I32, bits(lane))),
        _ => fill_where(to, mask, |lane| eval::normalize(ty, bits(lane))),
    }
}

#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(test(lane)) << lane)
}

pub fn true_lanes(values: &Lanes) -> u32 {
    match values.iter().fold((0, u64::MAX), |(any, all), bits| (any | bits, all & bits)) {
        (0, _) => 0,
        (_, 0) => lanes_where(|lane| values[lane] != 0),
        _ => u32::MAX,
    }
}

/// The lanes whose value is below `first`, or more than `room` above it. All are if that is negative.
#[inline(always)]
pub fn outside(values: &Lanes, first: u64, room: u64) -> u32 {
    // The bits in which the lanes differ bound them all, and that mostly settles it.
    let differing = differing_bits(values);
    let [least, most] = [values[0] & !differing, values[0] | differing];
    if least >= first && most - first <= room && room.cast_signed() >= 0 {
        0
    } else {
        each_outside(values, first, room)
    }
}

#[inline(never)]
fn differing_bits(values: &Lanes) -> u64 {
    values.iter().fold(0, |all, value| all | (value ^ values[0]))
}

#[inline(never)]
fn each_outside(values: &Lanes, first: u64, room: u64) -> u32 {
    lanes_where(|lane| values[lane].wrapping_sub(first) > room || room.cast_signed() < 0)
}

/// Each value that `key` has in the lanes of `mask`, with the lanes that have it.
pub fn partition<K: PartialEq>(mut mask: u32, key: impl Fn(usize) -> K) -> impl Iterator<Item = (K, u32)> {
    std::iter::from_fn(move || {
        let first = key(gpu::lanes(mask).next()?);
        let same = mask & lanes_where(|lane| key(lane) == first);
        mask &= !same;
        Some((first, same))
    })
}
