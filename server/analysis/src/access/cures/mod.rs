//! Which swizzle or padding would rid a shared tile of its bank conflicts.
//!
//! A new layout moves every element of a tile, so it cannot be judged by the access that conflicts alone.
//! `requests` lists the addresses of every warp's every access, `tiles` finds those that belong to one tile,
//! and `search` moves them by each candidate and prices them again. A cure makes no access worse, and
//! keeps each vector and each row of an `ldmatrix` in one piece. Accesses that only the compiler made a
//! vector of may come apart under a swizzle, so they are priced both ways.
//!
//! Only tiles of CuTe's and tiles of `ldmatrix` are searched. Other arrays get edits, from `lint::fixes`.

mod requests;
mod search;
mod tiles;

use ir::{Op, Space, Swizzle, VariableId};
use source::Span;

use self::requests::{Requests, Source};
use self::tiles::Tiles;
use super::{Access, Accesses, Object, Operation, Request};
use crate::Subject;
use crate::storage::Storage;

/// A part of a shared variable that has one layout.
#[derive(Clone, Debug, PartialEq)]
pub struct Tile {
    pub array: VariableId,
    /// In bytes, from the start of the array.
    pub start: i64,
    pub bytes: i64,
    pub element_bytes: i64,
    /// The tensor or the layout of CuTe's that describes it.
    pub described_by: Option<VariableId>,
    /// Whether other tensors start where that one does.
    pub has_other_views: bool,
    /// The swizzle that it is known to have already, on offsets in elements.
    pub swizzle: Option<Swizzle>,
    /// The elements from one row to the next, rising. A layout may have several kinds of row.
    pub pitches: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cure {
    pub tile: Tile,
    /// The conflicting accesses that it is for.
    pub places: Vec<Span>,
    /// All the accesses that it was tried on.
    pub tried_on: Vec<Span>,
    /// In place of the tile's own. One of no bits means that the tile is best without any.
    pub swizzle: Option<Tried<Swizzle>>,
    /// Of the tile without its swizzle.
    pub padding: Option<Tried<Padding>>,
    /// A tensor copy or `wgmma` reads or writes the tile, so only the swizzles of the hardware were tried.
    pub is_for_hardware: bool,
    /// An access to the array whose addresses are not known.
    pub untried: Option<Span>,
    /// Only some of the iterations were tried.
    pub is_sampled: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tried<T> {
    pub change: T,
    /// The places that still conflict, each with its degree.
    pub left: Vec<(Span, u32)>,
}

/// After every `pitch` elements, `extra` that are not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    pub pitch: i64,
    pub extra: i64,
}

/// `fixed` are the variables in which a tensor map or a `wgmma` descriptor fixes a layout.
pub(crate) fn find(
    subject: &Subject,
    storage: &Storage,
    accesses: &Accesses,
    fixed: &[VariableId],
) -> Vec<Cure> {
    let is_matrix = |access: &Access| access.operation >= Operation::LoadMatrix;
    let mut conflicts = accesses.accesses.iter().filter_map(conflict).peekable();
    let has_layout = |&id: &VariableId| subject.program.type_of(id).layout.is_some();
    if conflicts.peek().is_none()
        || !accesses.accesses.iter().any(is_matrix)
            && !subject.compiled.expanded.variables.iter().any(has_layout)
    {
        return Vec::new();
    }
    let requests = Requests::of(subject, storage, accesses);
    let tiles = Tiles::new(subject, &requests);
    let mut cures: Vec<Cure> = Vec::new();
    for (access, array, worst) in conflicts {
        let Some(tile) = tiles.around(array, access, worst) else { continue };
        if let Some(known) = cures.iter_mut().find(|cure| cure.tile == tile) {
            known.places.push(access.span);
            continue;
        }
        let sources = tiles.sources_in(&tile);
        if tile.described_by.is_none() && !has_matrix_addresses_by_hand(subject, &sources) {
            continue;
        }
        let untried = requests.untried.iter().filter(|it| it.may_touch(&tile));
        let is_for_hardware = fixed.contains(&array)
            || untried.clone().any(|it| it.is_bulk)
            || tiles.layout_of(&tile).is_some_and(|layout| layout.swizzles_bytes);
        let search = search::Search::new(subject.target.arch.banks, &tile, &sources);
        if search.conflicts() == 0 {
            continue;
        }
        cures.push(Cure {
            places: vec![access.span],
            tried_on: sources.iter().map(|it| it.site.span).collect(),
            swizzle: if is_for_hardware { search.hardware_swizzle() } else { search.swizzle() },
            padding: if is_for_hardware { None } else { search.padding() },
            is_for_hardware,
            is_sampled: requests.is_cut_short || sources.iter().any(|it| it.is_sampled),
            untried: untried.filter(|it| !it.is_bulk).map(|it| it.span).next(),
            tile,
        });
    }
    cures
}

/// Whether `ldmatrix` or `stmatrix` is among the sources, and the user wrote each of those out. Where a
/// library such as `wmma` or ThunderKittens makes the addresses, its user has no index to change.
fn has_matrix_addresses_by_hand(subject: &Subject, sources: &[&Source]) -> bool {
    let is_written_out = |span| subject.written_at(span).any(|op| matches!(op, Op::Intrinsic(..)));
    let mut matrices = sources.iter().filter(|it| it.site.operation >= Operation::LoadMatrix).peekable();
    matrices.peek().is_some() && matrices.all(|it| is_written_out(it.site.span))
}

fn conflict(access: &Access) -> Option<(&Access, VariableId, &Request)> {
    let cost = access.cost().filter(|cost| access.space == Space::Shared && cost.actual.min > cost.ideal)?;
    let Object::Variable(array) = access.object else { return None };
    Some((access, array, &cost.worst))
}

/// One place's accesses to one tile. A call such as `gemm(a, b, c)` makes several, which one [`Access`] sums up.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The tensor, or else the array.
    pub name: VariableId,
    pub operation: Operation,
    pub width: u32,
    pub worst: Request,
}

/// The parts of the accesses to shared memory at `span`, as far as their addresses are known.
pub fn parts(subject: &Subject, storage: &Storage, accesses: &Accesses, span: Span) -> Vec<Part> {
    let requests = Requests::of(subject, storage, accesses);
    let (tiles, banks) = (Tiles::new(subject, &requests), subject.target.arch.banks);
    let mut parts: Vec<Part> = Vec::new();
    for source in requests.sources.iter().filter(|source| source.site.span == span) {
        for lanes in &source.requests {
            let name = tiles.tensor_at(source, lanes.first()).unwrap_or(source.array);
            let (operation, width, worst) =
                (source.site.operation, source.site.width, source.priced(banks, lanes));
            match parts.iter_mut().find(|it| (it.name, it.operation, it.width) == (name, operation, width)) {
                Some(part) if worst.ways > part.worst.ways => part.worst = worst,
                Some(_) => {}
                None => parts.push(Part { name, operation, width, worst }),
            }
        }
    }
    parts
}
