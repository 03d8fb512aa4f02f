//! Whether threads index a tensor copy's tile in the way that its map lays it out.
//!
//! Code that treats all rows alike takes the same columns from each. So the addresses of one place in
//! the source are unswizzled in each possible way. If they come out alike under another swizzle than
//! the map's, and not under the map's own, the code was written for that other one. Anything irregular,
//! such as a diagonal, fits none and is left alone.

use std::collections::BTreeMap;

use gpu::tensor_map::{Swizzle, Tile};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use super::events::Extent;
use super::facts::{Mismatch, TileUse};
use super::layout;
use super::scene::{At, Scene};

const SWIZZLES: [Swizzle; 4] = [Swizzle::None, Swizzle::Span32, Swizzle::Span64, Swizzle::Span128];

/// Takes each copy with an access to its tile, and gives one result for each place.
pub fn find(scene: &Scene, pairs: &[[At; 2]]) -> Vec<TileUse> {
    let function = &scene.kernel.subject.compiled.expanded;
    let mut places: Vec<(At, Vec<At>)> = Vec::new();
    let mut numbers: FxHashMap<(Span, bool), usize> = FxHashMap::default();
    for &[copy, access] in pairs {
        let event = scene.event(access);
        let place = (function[event.inst].span, event.access().is_some_and(|own| own.action.writes()));
        let number = *numbers.entry(place).or_insert_with(|| {
            places.push((copy, Vec::new()));
            places.len() - 1
        });
        let (own, accesses) = &mut places[number];
        accesses.extend((*own == copy).then_some(access));
    }
    let mut uses: Vec<TileUse> =
        places.into_iter().filter_map(|(copy, accesses)| judge(scene, copy, accesses)).collect();
    // Data that is read, changed and stored in the same places stays right under any index.
    let wrong = |writes: bool| {
        let alike = uses.iter().filter(|own| own.access.action.writes() == writes);
        alike.filter_map(|own| Some((own.swizzle, own.mismatch?))).collect::<Vec<_>>()
    };
    let (read, written) = (wrong(false), wrong(true));
    for own in &mut uses {
        own.is_undone =
            own.mismatch.is_some_and(|m| [&read, &written].iter().all(|all| all.contains(&(own.swizzle, m))));
    }
    uses
}

fn judge(scene: &Scene, copy: At, mut accesses: Vec<At>) -> Option<TileUse> {
    let moved = scene.event(copy).access()?;
    let Extent::Tile(tile) = moved.extent else { return None };
    let tile = scene.trace(copy.actor).tiles[tile as usize];
    let threads = |at: At| {
        let lanes = scene.lanes(at.actor, scene.event(at).threads);
        gpu::lanes(lanes).map(move |lane| scene.actors[at.actor].warp * 32 + lane)
    };
    let start = layout::offset(scene.values.of(moved.address, threads(copy).next()?));
    let mut touches = Vec::new();
    accesses.sort_by_key(|at| (at.event, at.actor));
    for &at in &accesses {
        let address = scene.event(at).access()?.address;
        touches.extend(
            threads(at).map(|thread| (at.event, thread, layout::offset(scene.values.of(address, thread)))),
        );
    }
    touches.sort_unstable();
    let mut seen = FxHashSet::default();
    let is_inside = |address: &u64| (start..start + tile.rows() * tile.pitch()).contains(address);
    let addresses: Vec<u64> =
        touches.iter().map(|touch| touch.2).filter(|at| is_inside(at) && seen.insert(*at)).collect();

    let fits = |undo: &dyn Fn(u64) -> u64| {
        is_regular(&tile, addresses.iter().map(|&at| undo(at).wrapping_sub(start)))
    };
    let mismatch = if fits(&|at| tile.swizzle.apply(at)) {
        None
    } else if fits(&|at| start + tile.swizzle.apply(at - start)) {
        Some(Mismatch::Unaligned)
    } else {
        SWIZZLES
            .into_iter()
            .find(|other| fits(&|at| start + other.apply(at - start)))
            .map(Mismatch::WrittenFor)
    };
    let first = *accesses.first()?;
    Some(TileUse {
        access: ir::fault::Use { step: scene.step(first), action: scene.event(first).access()?.action },
        copy: scene.step(copy),
        tile: scene.kernel.layout.place(start),
        swizzle: tile.swizzle,
        row_bytes: tile.pitch(),
        mismatch,
        is_undone: false,
    })
}

/// Whether the same columns are taken from each row, in the same order.
fn is_regular(tile: &Tile, offsets: impl Iterator<Item = u64>) -> bool {
    let mut rows: BTreeMap<u64, Vec<u64>> = BTreeMap::new();
    offsets.for_each(|offset| rows.entry(offset / tile.pitch()).or_default().push(offset % tile.pitch()));
    rows.values().zip(rows.values().skip(1)).all(|(row, next)| row.iter().zip(next).all(|(a, b)| a == b))
}
