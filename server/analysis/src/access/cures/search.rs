//! Moves a tile's requests by each candidate layout, and keeps the one that leaves the fewest conflicts.

use gpu::banks::{Banks, Cost};
use ir::Swizzle;

use super::requests::{Lanes, Source};
use super::{Padding, Tile, Tried};

/// The requests of each source by which candidates are ranked, where none cures all.
const SAMPLED: usize = 3;
/// How many of the best of those are then tried on every request.
const FINALISTS: usize = 3;
/// The hardware exchanges chunks of 16 bytes, by the bits that count 128 bytes.
const CHUNK_BYTES: i64 = 16;
const HARDWARE_SHIFT: u32 = 3;

pub(super) struct Search<'a> {
    banks: Banks,
    tile: &'a Tile,
    groups: Vec<Group<'a>>,
    /// The elements that the widest access takes at once.
    vector: i64,
    /// The same before the compiler merges any.
    written_vector: i64,
}

/// The requests of one source within the tile.
struct Group<'a> {
    source: &'a Source,
    /// Each with the passes that conflicts add to it today; the most first.
    requests: Vec<(&'a Lanes, u32)>,
}

trait Change: Copy {
    /// Where the element with this index goes.
    fn moves(self, index: i64) -> i64;

    /// Whether the compiler may no longer see that neighbouring elements stay neighbours.
    fn may_stop_merging(self) -> bool;
}

impl Change for Swizzle {
    fn moves(self, index: i64) -> i64 {
        self.apply(index)
    }

    fn may_stop_merging(self) -> bool {
        self.bits > 0
    }
}

impl Change for Padding {
    fn moves(self, index: i64) -> i64 {
        index + index / self.pitch * self.extra
    }

    fn may_stop_merging(self) -> bool {
        false
    }
}

impl<'a> Search<'a> {
    pub fn new(banks: Banks, tile: &'a Tile, sources: &[&'a Source]) -> Search<'a> {
        let group = |&source: &&'a Source| {
            let inside =
                source.requests.iter().filter(|lanes| lanes.active().all(|offset| tile.holds(offset)));
            let mut requests: Vec<_> = inside
                .map(|lanes| {
                    (lanes, source.cost(banks, source.site.width, &lanes.offsets, lanes.mask).conflicts)
                })
                .collect();
            requests.sort_by_key(|request| std::cmp::Reverse(request.1));
            Group { source, requests }
        };
        let mut groups: Vec<Group> = sources.iter().map(group).collect();
        // Most candidates then fail on the very first request.
        groups.sort_by_key(|group| std::cmp::Reverse(group.requests.first().map(|request| request.1)));
        let elements = |width: fn(&Source) -> u32| {
            let widest = sources.iter().map(|source| width(source)).fold(banks.bank_bytes(), u32::max);
            (i64::from(widest) / tile.element_bytes).max(1)
        };
        let (vector, written_vector) = (elements(|it| it.site.width), elements(|it| it.written_width));
        Search { banks, tile, groups, vector, written_vector }
    }

    /// The passes that conflicts add today.
    pub fn conflicts(&self) -> u32 {
        self.requests(usize::MAX).map(|(_, _, conflicts)| conflicts).sum()
    }

    /// Those that flip the fewest bits come first.
    pub fn swizzle(&self) -> Option<Tried<Swizzle>> {
        let elements = self.tile.bytes / self.tile.element_bytes;
        let (lowest, highest) =
            (i64::from(self.written_vector.ilog2()), i64::from(elements.max(2).ilog2()) + 1);
        let within_banks = i64::from(self.period().ilog2());
        let mut candidates = Vec::from_iter(self.tile.swizzle.map(|_| Swizzle::default()));
        for bits in 1..=within_banks - lowest {
            for base in lowest..=within_banks - bits {
                candidates.extend(
                    (bits..=highest - bits - base).filter_map(|shift| Swizzle::new(bits, base, shift)),
                );
            }
        }
        // No element may be moved past the end.
        candidates.retain(|it| elements % (1 << (it.base + it.bits)) == 0);
        self.best(&candidates)
    }

    /// A swizzle of the hardware's is as wide as a row, so a tile has one at most.
    pub fn hardware_swizzle(&self) -> Option<Tried<Swizzle>> {
        let Tile { element_bytes, described_by: Some(_), ref pitches, .. } = *self.tile else { return None };
        let chunks = [2_i64, 4, 8]
            .into_iter()
            .find(|n| pitches.first().map(|it| it * element_bytes) == Some(n * CHUNK_BYTES))?;
        let base = (CHUNK_BYTES / element_bytes).checked_ilog2()?;
        self.best(&[Swizzle { bits: chunks.ilog2(), base, shift: HARDWARE_SHIFT }])
    }

    /// Those that take the least memory come first.
    pub fn padding(&self) -> Option<Tried<Padding>> {
        let extras = (self.vector..self.period()).step_by(self.vector as usize);
        let mut candidates: Vec<Padding> = (self.tile.pitches.iter())
            .flat_map(|&pitch| extras.clone().map(move |extra| Padding { pitch, extra }))
            .collect();
        candidates.sort_by(|a, b| (a.extra * b.pitch).cmp(&(b.extra * a.pitch)));
        self.best(&candidates)
    }

    /// The elements that span all the banks.
    fn period(&self) -> i64 {
        (i64::from(self.banks.period()) / self.tile.element_bytes).max(1)
    }

    /// The first that cures all. Else the best of those that take away half of the conflicts or more.
    fn best<C: Change>(&self, candidates: &[C]) -> Option<Tried<C>> {
        let cures_all = |&change: &C| {
            let mut costs =
                self.requests(usize::MAX).map(|(source, lanes, _)| self.cost(change, source, lanes));
            costs.all(|cost| cost.is_some_and(|cost| cost.conflicts == 0))
        };
        if let Some(change) = candidates.iter().copied().find(cures_all) {
            return Some(Tried { change, left: Vec::new() });
        }
        let mut ranked: Vec<(u32, C)> =
            candidates.iter().filter_map(|&change| Some((self.trial(change, SAMPLED)?.0, change))).collect();
        ranked.sort_by_key(|candidate| candidate.0);
        let finalists =
            ranked.iter().take(FINALISTS).filter_map(|&(_, change)| self.trial(change, usize::MAX));
        finalists
            .filter(|(left, _)| 2 * left <= self.conflicts())
            .min_by_key(|trial| trial.0)
            .map(|trial| trial.1)
    }

    fn requests(&self, most: usize) -> impl Iterator<Item = (&Source, &Lanes, u32)> {
        self.groups.iter().flat_map(move |group| {
            group.requests.iter().take(most).map(|&(lanes, conflicts)| (group.source, lanes, conflicts))
        })
    }

    /// The conflicts that are left in the first `most` requests of each source. None if a request gets worse.
    fn trial<C: Change>(&self, change: C, most: usize) -> Option<(u32, Tried<C>)> {
        let (mut total, mut tried) = (0, Tried { change, left: Vec::new() });
        for (source, lanes, before) in self.requests(most) {
            let cost = self.cost(change, source, lanes).filter(|cost| cost.conflicts <= before)?;
            total += cost.conflicts;
            match tried.left.iter_mut().find(|place| place.0 == source.site.span) {
                Some((_, ways)) => *ways = cost.degree.max(*ways),
                None => tried.left.extend((cost.conflicts > 0).then_some((source.site.span, cost.degree))),
            }
        }
        Some((total, tried))
    }

    /// Where the compiler may or may not go on merging the source's accesses, the worse of the two.
    fn cost(&self, change: impl Change, source: &Source, lanes: &Lanes) -> Option<Cost> {
        let (wide, narrow) = (source.site.width, source.written_width);
        let merged = self.cost_of_part(change, source, lanes, 0, wide);
        if narrow == wide || !change.may_stop_merging() {
            return merged;
        }
        let mut apart = self.cost_of_part(change, source, lanes, 0, narrow)?;
        for first in (narrow..wide).step_by(narrow as usize) {
            let part = self.cost_of_part(change, source, lanes, first, narrow)?;
            apart.wavefronts += part.wavefronts;
            apart.conflicts += part.conflicts;
            apart.degree = apart.degree.max(part.degree);
        }
        Some(merged.filter(|merged| merged.conflicts > apart.conflicts).unwrap_or(apart))
    }

    /// Of so many of each lane's `bytes`, from its `first` on. None if the change would part them, or spoil
    /// their alignment.
    fn cost_of_part(
        &self,
        change: impl Change,
        source: &Source,
        lanes: &Lanes,
        first: u32,
        bytes: u32,
    ) -> Option<Cost> {
        let Tile { start, element_bytes, swizzle, .. } = *self.tile;
        let moved = |offset: i64| {
            let (index, byte) = ((offset - start) / element_bytes, (offset - start) % element_bytes);
            start + change.moves(swizzle.unwrap_or_default().apply(index)) * element_bytes + byte
        };
        let (mut offsets, width) = (lanes.offsets, i64::from(bytes));
        for lane in gpu::lanes(lanes.mask) {
            let old = offsets[lane] + i64::from(first);
            let new = moved(old);
            if (new - old) % width != 0 || moved(old + width - 1) != new + width - 1 {
                return None;
            }
            offsets[lane] = new;
        }
        Some(source.cost(self.banks, bytes, &offsets, lanes.mask))
    }
}
