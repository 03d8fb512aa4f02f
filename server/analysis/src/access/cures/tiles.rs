//! Which part of a shared variable an access belongs to. One struct or pool often holds several tiles.
//!
//! Several tensors may lie in the same bytes. One that is only read or only written is another view of the
//! same data, and has to move with it. One that is both uses the memory again for other data, as an epilogue
//! does with the tiles of the main loop, and so is a tile of its own.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use ir::{Layout, Modes, Space, Swizzle, TypeKind, VariableId};

use super::Tile;
use super::requests::{Requests, Source};
use crate::Subject;
use crate::access::lineage::Lineage;
use crate::access::{Access, Request};

/// A larger element is a struct of tiles, in which only bytes can be counted.
const WIDEST_ELEMENT: u64 = 16;

pub(super) struct Tiles<'a> {
    subject: &'a Subject<'a>,
    requests: &'a Requests,
    /// One for each tensor that starts at a fixed place: named ones first, the largest of them first.
    views: Vec<Tile>,
    /// One for each tensor whose start is only known at run time, at the lowest place where it was seen.
    moving: Vec<Tile>,
    /// The tensors that each source leads back to, in the order of the sources.
    roots: Vec<Vec<VariableId>>,
    /// Those that are both written and read, through themselves or through a twin.
    separate: Vec<Tile>,
    lineage: Lineage<'a>,
}

impl Tile {
    pub(super) fn holds(&self, offset: i64) -> bool {
        (self.start..self.start + self.bytes).contains(&offset)
    }

    fn meets(&self, other: &Range<i64>) -> bool {
        self.start < other.end && other.start < self.start + self.bytes
    }

    /// Whether both have the same bytes and the same swizzle.
    fn is_twin_of(&self, other: &Tile) -> bool {
        let key = |tile: &Tile| (tile.array, tile.start, tile.bytes, tile.swizzle_of_bytes());
        key(self) == key(other)
    }

    /// What tells two views' swizzles apart, whatever their elements.
    fn swizzle_of_bytes(&self) -> Option<Swizzle> {
        self.swizzle.map(|it| Swizzle { base: it.base + self.element_bytes.trailing_zeros(), ..it })
    }
}

impl<'a> Tiles<'a> {
    pub fn new(subject: &'a Subject<'a>, requests: &'a Requests) -> Tiles<'a> {
        let (program, starts) = (subject.program, &subject.compiled.notes.tensors.starts);
        let view = |(&tensor, &(array, start))| of_tensor(subject, tensor, array, start);
        let mut views: Vec<Tile> = starts.iter().filter_map(view).collect();
        views.sort_by_key(|view| {
            let variable = view.described_by.map(|id| &program.variables[id]);
            (variable.map(|it| it.name.is_empty()), Reverse(view.bytes), view.described_by)
        });
        let lineage = Lineage::new(subject);
        let roots = |source: &Source| lineage.roots(source.site.span, &source.calls, Space::Shared);
        let roots: Vec<_> = requests.sources.iter().map(roots).collect();
        let unplaced =
            BTreeSet::from_iter(roots.iter().flatten().copied().filter(|id| !starts.contains_key(id)));
        let mut tiles =
            Tiles { subject, requests, views, moving: Vec::new(), roots, separate: Vec::new(), lineage };
        tiles.moving = unplaced.into_iter().filter_map(|tensor| tiles.placed(tensor)).collect();
        tiles.separate = tiles.written_and_read();
        tiles
    }

    /// Puts a tensor where its accesses start. None unless they cover it, and keep each warp within it.
    fn placed(&self, tensor: VariableId) -> Option<Tile> {
        let own = self.requests.sources.iter().filter(|source| self.roots[source.id] == [tensor]);
        let reaches = own.clone().flat_map(|source| &source.reach);
        let (start, end) = (reaches.clone().map(|it| it.start).min()?, reaches.map(|it| it.end).max()?);
        let tile = of_tensor(self.subject, tensor, own.clone().next()?.array, start)?;
        let fits = |source: &Source| {
            source.array == tile.array
                && source.requests.iter().any(|it| it.active().all(|at| tile.holds(at)))
        };
        (end - start >= tile.bytes && own.clone().all(fits)).then_some(tile)
    }

    fn written_and_read(&self) -> Vec<Tile> {
        let [mut read, mut written] = [Vec::new(), Vec::new()];
        for source in &self.requests.sources {
            let tiles: &mut Vec<&Tile> =
                if source.site.operation.writes() { &mut written } else { &mut read };
            for tile in source.requests.iter().filter_map(|lanes| self.root_at(source, lanes.first())) {
                tiles.extend((!tiles.contains(&tile)).then_some(tile));
            }
        }
        written.into_iter().filter(|tile| read.iter().any(|other| other.is_twin_of(tile))).cloned().collect()
    }

    fn is_separate(&self, tile: &Tile) -> bool {
        self.separate.iter().any(|other| other.is_twin_of(tile))
    }

    fn all(&self) -> impl Iterator<Item = &Tile> {
        self.views.iter().chain(&self.moving)
    }

    /// The tensor that the code makes an access from.
    fn root_at(&self, source: &Source, offset: i64) -> Option<&Tile> {
        let roots = &self.roots[source.id];
        let is_of = |tile: &Tile, id| tile.described_by == Some(id) && tile.array == source.array;
        let here = roots.iter().find_map(|&id| self.all().find(|tile| is_of(tile, id) && tile.holds(offset)));
        here.or_else(|| self.moving.iter().find(|tile| matches!(roots[..], [id] if is_of(tile, id))))
    }

    pub fn layout_of(&self, tile: &Tile) -> Option<&'a Layout> {
        self.subject.program.type_of(tile.described_by?).layout.as_deref()
    }

    /// The tile in which an access has its `worst` request.
    pub fn around(&self, array: VariableId, access: &Access, worst: &Request) -> Option<Tile> {
        let offset = worst.offsets.iter().flatten().copied().next()?;
        let mut sources = self.requests.sources.iter().filter(|it| {
            (it.site.span, it.site.operation, it.array) == (access.span, access.operation, array)
        });
        let calls = &access.cost()?.calls;
        let source = sources.clone().find(|it| it.calls == *calls).or_else(|| sources.next())?;
        let Some(view) = self.view_at(source, offset) else {
            return self.indexed_by_layout(source).or_else(|| self.indexed_by_hand(source, worst));
        };
        let is_named = |tile: &Tile| {
            tile.described_by.is_some_and(|id| !self.subject.program.variables[id].name.is_empty())
        };
        let alike = self.all().filter(|other| other.is_twin_of(view) && is_named(other));
        Some(Tile { has_other_views: alike.count() > 1, ..view.clone() })
    }

    /// Those that reach into a tile, less those that use its memory for another tile.
    pub fn sources_in(&self, tile: &Tile) -> Vec<&'a Source> {
        let is_inside = |source: &&Source| {
            let offset = source.requests.iter().map(|lanes| lanes.first()).find(|&offset| tile.holds(offset));
            offset.is_some_and(|offset| {
                self.view_at(source, offset).is_none_or(|view| {
                    let is_apart = self.is_separate(view) || self.is_separate(tile);
                    view.is_twin_of(tile) || !is_apart && view.swizzle_of_bytes() == tile.swizzle_of_bytes()
                })
            })
        };
        self.requests.sources.iter().filter(|source| source.array == tile.array).filter(is_inside).collect()
    }

    /// The tensor that an access means by this byte, if it has a name.
    pub fn tensor_at(&self, source: &Source, offset: i64) -> Option<VariableId> {
        let tensor = self.root_at(source, offset).or_else(|| self.view_at(source, offset))?.described_by;
        tensor.filter(|&id| !self.subject.program.variables[id].name.is_empty())
    }

    /// The tile that an access means by this byte. Of several views of the same data, the first stands for all.
    fn view_at(&self, source: &Source, offset: i64) -> Option<&Tile> {
        let views = || self.views.iter().filter(|view| view.array == source.array && view.holds(offset));
        let first = views().next();
        let is_apart = |root: &&Tile| {
            self.is_separate(root) || first.is_some_and(|it| it.swizzle_of_bytes() != root.swizzle_of_bytes())
        };
        if let Some(root) = self.root_at(source, offset).filter(is_apart) {
            let stands_for = |view: &&Tile| view.is_twin_of(root);
            let around = views().find(|view| view.swizzle_of_bytes() == root.swizzle_of_bytes());
            return around.filter(|_| !self.is_separate(root)).or_else(|| self.all().find(stands_for));
        }
        let first = first?;
        if views().all(|view| view.swizzle_of_bytes() == first.swizzle_of_bytes()) {
            return Some(first);
        }
        let mut ancestors = self.ancestors(source).into_iter();
        let meant =
            ancestors.find_map(|id| views().find(|view| view.described_by == Some(id))).unwrap_or(first);
        views().find(|view| view.swizzle_of_bytes() == meant.swizzle_of_bytes())
    }

    fn ancestors(&self, source: &Source) -> Vec<VariableId> {
        self.lineage.ancestors(source.site.span, &source.calls, |_| true)
    }

    /// An array that is subscripted as `rows[layout(i, j)]`.
    fn indexed_by_layout(&self, source: &Source) -> Option<Tile> {
        let program = self.subject.program;
        let TypeKind::Array { element, .. } = program.type_of(source.array).kind else { return None };
        let (bytes, element_bytes) = (program.type_of(source.array).size?, program.types[element].size?);
        let tile = |id| {
            let layout = program.type_of(id).layout.as_deref().filter(|layout| layout.tensor.is_none())?;
            described(id, layout, source.array, 0, element_bytes).filter(|tile| tile.bytes as u64 == bytes)
        };
        let has_layouts = self.subject.compiled.expanded.variables.iter().any(|&id| tile(id).is_some());
        has_layouts.then(|| self.ancestors(source))?.into_iter().find_map(tile)
    }

    /// The bytes that an access touches, with those of all accesses that overlap them.
    fn indexed_by_hand(&self, source: &Source, worst: &Request) -> Option<Tile> {
        let (types, array) = (&self.subject.program.types, source.array);
        let (mut element, mut row) = (self.subject.program.type_of(array), None);
        let mut depth = 0;
        while let TypeKind::Array { element: inner, length } = element.kind {
            (element, row, depth) = (&types[inner], length, depth + 1);
        }
        let element_bytes =
            element.size.filter(|size| (1..=WIDEST_ELEMENT).contains(size)).unwrap_or(1) as i64;
        let row =
            row.filter(|_| depth > 1 && element.size == Some(element_bytes as u64)).map(|row| row as i64);
        let pitch =
            row.or_else(|| Some(step_of(worst).filter(|step| step % element_bytes == 0)? / element_bytes));

        let reach = source.reach.clone()?;
        let mut tile = Tile {
            array,
            start: reach.start,
            bytes: reach.end - reach.start,
            element_bytes,
            described_by: None,
            has_other_views: false,
            swizzle: None,
            pitches: Vec::from_iter(pitch.filter(|&pitch| (1..1 << 20).contains(&pitch))),
        };
        let reaches = || self.requests.sources.iter().filter(|it| it.array == array).flat_map(|it| &it.reach);
        let sticks_out = |tile: &Tile, it: &Range<i64>| !tile.holds(it.start) || !tile.holds(it.end - 1);
        while let Some(other) = reaches().find(|it| tile.meets(it) && sticks_out(&tile, it)) {
            let (start, end) = (tile.start.min(other.start), (tile.start + tile.bytes).max(other.end));
            (tile.start, tile.bytes) = (start, end - start);
        }
        let whole = self.subject.program.type_of(array).size.and_then(|size| i32::try_from(size).ok());
        if let Some(bytes) = whole.filter(|_| row.is_some() || reaches().all(|it| tile.meets(it))) {
            (tile.start, tile.bytes) = (0, bytes.into());
        } else if let Some(row_bytes) = tile.pitches.first().map(|pitch| pitch * element_bytes) {
            tile.bytes = (tile.bytes + row_bytes - 1) / row_bytes * row_bytes;
        }
        Some(tile)
    }
}

fn of_tensor(subject: &Subject, tensor: VariableId, array: VariableId, start: i64) -> Option<Tile> {
    let layout = subject.program.type_of(tensor).layout.as_deref()?;
    described(tensor, layout, array, start, layout.tensor.as_ref()?.element_bytes?)
}

/// None unless the layout is static, and starts at the start of its swizzle's pattern.
fn described(
    by: VariableId,
    layout: &Layout,
    array: VariableId,
    start: i64,
    element_bytes: u64,
) -> Option<Tile> {
    let element_bytes = i64::try_from(element_bytes).ok().filter(|&bytes| bytes > 0)?;
    let bytes = i32::try_from(layout.cosize()?.checked_mul(element_bytes)?).ok()?.into();
    let start = u32::try_from(start).ok()?.into();
    let swizzle = match layout.swizzle.filter(|swizzle| swizzle.bits > 0) {
        Some(it) if layout.swizzles_bytes => {
            Some(Swizzle { base: it.base.checked_sub(element_bytes.trailing_zeros())?, ..it })
        }
        other => other,
    };
    let steps = layout.steps()?;
    // A row can be made longer if all smaller steps stay within it, and all others are whole rows.
    let is_pitch = |&pitch: &i64| {
        let within = steps.iter().filter(|step| step.1 < pitch).map(|(extent, stride)| (extent - 1) * stride);
        pitch > 1
            && within.sum::<i64>() < pitch
            && steps.iter().all(|step| step.1 < pitch || step.1 % pitch == 0)
    };
    let mut pitches: Vec<i64> = steps.iter().map(|step| step.1).filter(is_pitch).collect();
    pitches.sort_unstable();
    pitches.dedup();
    let is_whole = layout.offset == Modes::Static(0) || layout.swizzles_bytes;
    let described_by = Some(by);
    is_whole.then_some(Tile {
        array,
        start,
        bytes,
        element_bytes,
        described_by,
        has_other_views: false,
        swizzle,
        pitches,
    })
}

/// The bytes from one row of a matrix to the next, if its eight rows are evenly spaced.
fn step_of(request: &Request) -> Option<i64> {
    let rows: Vec<i64> = request.offsets[..8].iter().copied().collect::<Option<_>>()?;
    let step = rows[1].checked_sub(rows[0])?;
    rows.windows(2).all(|pair| pair[1].checked_sub(pair[0]) == Some(step)).then_some(step)
}
