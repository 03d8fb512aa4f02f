//! Finds races in global memory between blocks that do not run together.
//!
//! Each batch of blocks is judged when it has ended, against all the earlier ones. Only a flag can order
//! two batches. A batch that writes a flag leaves a [`Release`], which names the releases that it had
//! read in turn. An earlier access is over if a release that the later one had read, however
//! indirectly, says so.

use std::collections::BinaryHeap;

use ir::Space;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::order::{Clock, Flags};
use super::races::Races;
use super::shadow::{Conflict, MOST_PAGES, PAGE_WORDS, Stamp};
use crate::memory;

/// With fences, one block's read may be over while another's is not, so this many are kept.
const MOST_STAMPS: usize = 8;
/// How many releases the searches of a whole run may visit.
const MOST_VISITS: u64 = 50_000_000;
const MOST_RELEASES: usize = 1 << 21;

#[derive(Default)]
struct Word {
    /// Each with its batch.
    stamps: SmallVec<[(Stamp, u32); 1]>,
    is_flag: bool,
    hides_load: bool,
}

struct Release {
    batch: u32,
    clock: Clock,
    /// Earlier releases, by their numbers.
    parents: Vec<u32>,
}

/// A walk back through the releases that one set of flags leads to, newest first, as far as is needed.
#[derive(Default)]
struct Search {
    next: BinaryHeap<u32>,
    met: FxHashSet<u32>,
    by_batch: FxHashMap<u32, SmallVec<[u32; 2]>>,
}

#[derive(Default)]
pub struct Between {
    has_fences: bool,
    warps_per_block: u32,
    pages: FxHashMap<u64, Box<[Word; PAGE_WORDS]>>,
    releases: Vec<Release>,
    /// The last release of each flag.
    latest: FxHashMap<u64, u32>,
    visits: u64,
    /// Whether some global memory was not watched.
    pub is_full: bool,
}

impl Between {
    pub fn new(has_fences: bool, warps_per_block: u32) -> Between {
        Between { has_fences, warps_per_block, ..Between::default() }
    }

    pub fn is_exhausted(&self) -> bool {
        self.visits > MOST_VISITS || self.releases.len() > MOST_RELEASES
    }

    /// `found` is also given the batch of the earlier access.
    pub fn absorb(&mut self, batch: u32, races: Races, flags: &Flags, mut found: impl FnMut(Conflict, u32)) {
        let release_of = |flag: u32| self.latest.get(&flags.read[flag as usize].0).copied();
        let start = |set: &Vec<u32>| {
            let met = FxHashSet::from_iter(set.iter().copied().filter_map(release_of));
            Search { next: met.iter().copied().collect(), met, ..Search::default() }
        };
        let mut searches = Vec::from_iter(races.flag_sets.iter().map(start));
        let mut pages = races.pages;
        pages.sort_unstable_by_key(|&(first, _)| first);
        for (first, words) in pages {
            if self.pages.len() >= MOST_PAGES && !self.pages.contains_key(&first) {
                self.is_full = true;
                continue;
            }
            let page = self.pages.entry(first).or_default();
            for ((word, known), pointer) in words.iter().zip(page.iter_mut()).zip((first..).step_by(4)) {
                known.is_flag |= word.is_flag;
                known.hides_load |= word.hides_load;
                for later in &word.stamps {
                    for &(mut earlier, other) in &known.stamps {
                        if !earlier.collides_with(later, known.is_flag) {
                            continue;
                        }
                        if let Some(search) = searches.get_mut(usize::from(later.flags).wrapping_sub(1)) {
                            for clock in search.clocks(other, &self.releases, &mut self.visits) {
                                earlier.lanes = clock.lanes_in_doubt(&earlier, self.warps_per_block);
                            }
                        }
                        if earlier.lanes != 0 && self.visits <= MOST_VISITS {
                            found(
                                Conflict::new(pointer, *later, earlier, word.has_changed || known.hides_load),
                                other,
                            );
                        }
                    }
                }
                word.stamps.iter().for_each(|stamp| known.keep(stamp, batch, self.has_fences));
            }
        }
        self.release(batch, flags);
    }

    fn release(&mut self, batch: u32, flags: &Flags) {
        let is_global = |pointer| memory::space_of(pointer) == Some(Space::Global);
        let mut written = Vec::from_iter(flags.far.iter().filter(|((pointer, _), _)| is_global(*pointer)));
        written.sort_unstable_by_key(|&(&place, _)| place);
        let first = self.releases.len() as u32;
        for &(&(pointer, _), clock) in &written {
            let read = clock.flags().map(|flag| flags.read[flag as usize].0).chain([pointer]);
            let parents = read.filter_map(|flag| self.latest.get(&flag).copied()).collect();
            self.releases.push(Release { batch, clock: clock.clone(), parents });
        }
        self.latest.extend(written.iter().map(|&(&(pointer, _), _)| pointer).zip(first..));
    }
}

impl Word {
    #[inline]
    fn keep(&mut self, stamp: &Stamp, batch: u32, has_fences: bool) {
        let is_replaced = |(earlier, other): &(Stamp, u32)| {
            earlier.bytes & !stamp.bytes == 0
                && (stamp.is_plain_store() && *other != batch || !has_fences && stamp.is_like(earlier))
        };
        match &mut self.stamps[..] {
            [only] if is_replaced(only) => *only = (*stamp, batch),
            _ => {
                self.stamps.retain(|earlier| !is_replaced(earlier));
                self.stamps.truncate(MOST_STAMPS - 1);
                self.stamps.push((*stamp, batch));
            }
        }
    }
}

impl Search {
    /// What the releases of a batch that it leads to say.
    fn clocks<'a>(
        &'a mut self,
        batch: u32,
        releases: &'a [Release],
        visits: &mut u64,
    ) -> impl Iterator<Item = &'a Clock> {
        while let Some(&number) = self.next.peek()
            && let release = &releases[number as usize]
            && release.batch >= batch
            && *visits <= MOST_VISITS
        {
            self.next.pop();
            *visits += 1;
            self.by_batch.entry(release.batch).or_default().push(number);
            self.next.extend(release.parents.iter().filter(|&&parent| self.met.insert(parent)));
        }
        self.by_batch.get(&batch).into_iter().flatten().map(|&number| &releases[number as usize].clock)
    }
}
