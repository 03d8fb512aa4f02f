//! Working on all 32 lanes at once.

/// One value for each lane of a warp, in the form that [`ir::eval`] describes.
pub type Lanes = [u64; 32];

#[inline(always)]
pub fn each(value: impl Fn(usize) -> u64) -> Lanes {
    let mut lanes = [0; 32];
    for (lane, bits) in lanes.iter_mut().enumerate() {
        *bits = value(lane);
    }
    lanes
}

pub fn assign(to: &mut Lanes, from: &Lanes, mask: u32) {
    if mask == u32::MAX {
        *to = *from;
    } else {
        gpu::lanes(mask).for_each(|lane| to[lane] = from[lane]);
    }
}

#[inline(always)]
pub fn lanes_where(test: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(test(lane)) << lane)
}

pub fn true_lanes(values: &Lanes) -> u32 {
    lanes_where(|lane| values[lane] != 0)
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
