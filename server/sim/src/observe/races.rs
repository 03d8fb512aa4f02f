//! Finds accesses to one byte that nothing orders, among the blocks that run together.

use ir::{Manner, Queue, Space};
use rustc_hash::FxHashMap;

use super::order::{Actor, Order, Part};
use super::shadow::{Conflict, Judge, MOST_PAGES, PAGE_WORDS, Stamp, Strength, Word};
use super::{Agent, Operation, Reach, Request};
use crate::lanes::partition;
use crate::{Lanes, memory};

const MOST_DEFERRED: usize = 4096;

pub type Page = [Word; PAGE_WORDS];

/// The lanes of a request that have the same stamp, but for their lane and their bytes.
#[derive(Clone, Copy)]
struct Visit {
    stamp: Stamp,
    width: u32,
    /// The lanes of the request, which for bulk work are its pieces.
    pieces: u32,
    is_bulk: bool,
}

#[derive(Default)]
pub struct Races {
    /// For each block.
    shared: Vec<Vec<Word>>,
    /// Each with the pointer to its first byte.
    pub pages: Vec<(u64, Box<Page>)>,
    page_numbers: FxHashMap<u64, usize>,
    last_page: usize,
    /// The sets of flags that stamps name, less the empty one.
    pub flag_sets: Vec<Vec<u32>>,
    flag_set_numbers: FxHashMap<Vec<u32>, u16>,
    /// Whether some global memory was not watched.
    pub is_full: bool,
    /// Whether only the threads of one block use shared memory, so that a barrier ends all access to it.
    is_simple: bool,
    /// Since the last barrier.
    is_shared_written: bool,
    /// Reads of shared memory matter only if a write follows before the next barrier, so they wait here.
    deferred: Vec<(Visit, Reach)>,
    deferred_pointers: Vec<Lanes>,
    /// Whether some were passed over since the last barrier, on trust that no write follows.
    has_passed_over: bool,
    /// Whether a write has followed such reads, deferred or passed over.
    pub has_needed_reads: bool,
}

/// Judges for the lanes of one [`Part`].
struct Checker<'a, F> {
    order: &'a Order,
    part: &'a Part,
    word: u64,
    is_changed: bool,
    needs_proxy_fence: bool,
    found: F,
}

impl<F: FnMut(Conflict)> Judge for Checker<'_, F> {
    #[inline]
    fn quickly_in_doubt(&self, earlier: &Stamp, later: &Stamp) -> u32 {
        if earlier.agent.is_thread()
            && earlier.time < self.order.floor(later.warp.into(), earlier.warp.into())
        {
            0
        } else if later.follows(earlier) {
            earlier.lanes & !later.lanes
        } else {
            earlier.lanes
        }
    }

    #[inline]
    fn check(&mut self, earlier: &Stamp, later: &Stamp) -> u32 {
        let (order, view) = (self.order, &self.part.view);
        let mut lanes = earlier.lanes;
        if earlier.agent.is_thread() {
            lanes &= !if earlier.warp == later.warp { later.lanes } else { 0 };
            lanes =
                if earlier.time < order.floor(later.warp.into(), earlier.warp.into()) { 0 } else { lanes };
        }
        if lanes != 0 {
            lanes &= view.seen.lanes_in_doubt(earlier, order.warps_per_block);
        }
        let conflict = |lanes| Conflict::new(self.word, *later, Stamp { lanes, ..*earlier }, self.is_changed);
        if lanes != 0 {
            (self.found)(conflict(lanes));
        } else if self.needs_proxy_fence
            && !earlier.agent.uses_async_proxy()
            && let unfenced @ 1.. = view.proxied.lanes_in_doubt(earlier, order.warps_per_block)
        {
            (self.found)(Conflict { lacks_proxy_fence: true, is_benign: false, ..conflict(unfenced) });
        }
        lanes
    }
}

impl Races {
    pub fn new(blocks: usize) -> Races {
        Races { shared: vec![Vec::new(); blocks], is_simple: blocks == 1, ..Races::default() }
    }

    pub fn barrier(&mut self) {
        (self.is_shared_written, self.has_passed_over) = (false, false);
        self.deferred.clear();
        self.deferred_pointers.clear();
    }

    /// Takes note of a thread's read of shared memory without remembering it, if it would only be deferred.
    pub fn passes_over(&mut self) -> bool {
        let is_early = self.is_simple && !self.is_shared_written;
        self.has_passed_over |= is_early;
        is_early
    }

    /// `stamp` is that of all the lanes, as far as they agree.
    pub fn access(
        &mut self,
        order: &Order,
        stamp: Stamp,
        request: &Request,
        reach: &Reach,
        mut found: impl FnMut(Conflict),
    ) {
        let is_bulk = request.starter.is_some();
        let whole = Visit { stamp, width: request.width, pieces: reach.inside, is_bulk };
        if reach.region.space == Space::Shared {
            let words = &mut self.shared[reach.block as usize];
            let length = (reach.region.start + reach.region.size).div_ceil(4) as usize;
            words.resize(words.len().max(length), Word::default());
            self.is_simple &= request.agent.is_thread();
            self.is_shared_written |= request.operation != Operation::Load;
            if self.is_simple && !self.is_shared_written && self.deferred.len() < MOST_DEFERRED {
                self.deferred_pointers.extend_from_slice(std::slice::from_ref(request.pointers));
                return self.deferred.push((whole, *reach));
            }
            self.has_needed_reads |= self.has_passed_over || !self.deferred.is_empty();
            // They are only remembered: no write came before them.
            if !self.deferred.is_empty() {
                let pointers = std::mem::take(&mut self.deferred_pointers);
                for ((visit, reach), pointers) in std::mem::take(&mut self.deferred).iter().zip(&pointers) {
                    self.stamp(order, &Part::default(), visit, reach, pointers, &mut |_| {});
                }
            }
        }
        let threads = if is_bulk { stamp.lanes } else { reach.inside };
        for part in order.parts(request.warp, threads) {
            let mut visit = Visit { pieces: reach.inside & if is_bulk { !0 } else { part.lanes }, ..whole };
            if reach.region.space == Space::Global && !order.flags.read.is_empty() {
                visit.stamp.flags = self.flag_set(part);
            }
            if stamp.strength == Strength::Volatile
                && stamp.operation == Operation::Store
                && !part.view.near.is_empty()
            {
                visit.stamp.strength = Strength::Fenced;
            }
            if request.agent != Agent::Queued(Queue::Copies) {
                self.stamp(order, part, &visit, reach, request.pointers, &mut found);
                continue;
            }
            let groups = order.groups(Queue::Copies, request.warp);
            for (time, pieces) in partition(visit.pieces, |lane| groups.map_or(0, |it| it.committed[lane])) {
                let visit = Visit { stamp: Stamp { time, ..visit.stamp }, pieces, ..visit };
                self.stamp(order, part, &visit, reach, request.pointers, &mut found);
            }
        }
    }

    fn flag_set(&mut self, part: &Part) -> u16 {
        let set = Vec::from_iter(part.view.seen.flags());
        if set.is_empty() {
            return 0;
        }
        let next = u16::try_from(self.flag_sets.len() + 1).unwrap_or(u16::MAX);
        *self.flag_set_numbers.entry(set).or_insert_with_key(|set| {
            // Past the last number, sets are merged into one, which can only hide a race.
            match self.flag_sets.get_mut(usize::from(next) - 1) {
                Some(merged) => merged.extend(set),
                None => self.flag_sets.push(set.clone()),
            }
            next
        })
    }

    fn stamp(
        &mut self,
        order: &Order,
        part: &Part,
        visit: &Visit,
        reach: &Reach,
        pointers: &Lanes,
        found: &mut impl FnMut(Conflict),
    ) {
        let (is_shared, mut stamp) = (reach.region.space == Space::Shared, visit.stamp);
        let pieces = match is_shared && visit.width == 4 && stamp.is_plain_store() && !visit.is_bulk {
            true => self.overwrite(order, visit, reach, pointers),
            false => visit.pieces,
        };
        let needs_proxy_fence =
            is_shared && stamp.agent.uses_async_proxy() && stamp.operation == Operation::Load;
        let mut checker = Checker { order, part, word: 0, is_changed: false, needs_proxy_fence, found };
        let may_be_informed =
            stamp.strength == Strength::Plain && stamp.agent == Agent::Thread && !order.flags.read.is_empty();
        for lane in gpu::lanes(pieces) {
            let pointer = pointers[lane];
            stamp.lanes = if visit.is_bulk { stamp.lanes } else { 1 << lane };
            if may_be_informed {
                let flag = order.flags.number(reach.place(pointer)).map(Actor::Flag);
                let has_read =
                    flag.is_some_and(|it| part.view.seen.is_past(it, 0) || part.pending.seen.is_past(it, 0));
                stamp.strength = if has_read { Strength::Informed } else { Strength::Plain };
            }
            (checker.word, checker.is_changed) = (pointer & !3, reach.changed >> lane & 1 != 0);
            let mut bytes = ((1u64 << visit.width) - 1) << (pointer % 4);
            while bytes != 0 {
                let word = match is_shared {
                    true => self.shared[reach.block as usize]
                        .get_mut(memory::address_of(checker.word) as usize / 4),
                    false => self.global_word(checker.word),
                };
                if let Some(word) = word {
                    stamp.bytes = bytes as u8 & 15;
                    word.has_changed |= checker.is_changed;
                    word.access(&stamp, &mut checker);
                }
                (checker.word, bytes) = (checker.word + 4, bytes >> 4);
            }
        }
    }

    /// The usual store to shared memory: of a whole word, whose only stamp is a store that a barrier has ended.
    /// Does the lanes up to the first that needs more thought, and gives the rest.
    fn overwrite(&mut self, order: &Order, visit: &Visit, reach: &Reach, pointers: &Lanes) -> u32 {
        let (words, stamp, mut rest) =
            (&mut self.shared[reach.block as usize][..], visit.stamp, visit.pieces);
        let floor = if self.is_simple && order.flags.read.is_empty() { order.floor(0, 0) } else { 0 };
        for lane in gpu::lanes(visit.pieces) {
            let address = memory::address_of(pointers[lane]) as usize;
            let Some(word) = words.get_mut(address / 4).filter(|_| address.is_multiple_of(4)) else { break };
            match &mut word.stamps[..] {
                [only] if only.time < floor && only.operation == Operation::Store => {
                    *only = Stamp { lanes: 1 << lane, ..stamp }
                }
                _ => break,
            }
            word.has_changed |= reach.changed >> lane & 1 != 0;
            rest &= rest - 1;
        }
        rest
    }

    #[inline]
    fn global_word(&mut self, pointer: u64) -> Option<&mut Word> {
        let at = pointer as usize / 4 % PAGE_WORDS;
        let first = pointer - 4 * at as u64;
        if self.pages.get(self.last_page).is_none_or(|(last, _)| *last != first) {
            self.last_page = match self.page_numbers.get(&first) {
                Some(&number) => number,
                None if self.pages.len() == MOST_PAGES => {
                    self.is_full = true;
                    return None;
                }
                None => {
                    self.page_numbers.insert(first, self.pages.len());
                    self.pages.push((first, Box::default()));
                    self.pages.len() - 1
                }
            };
        }
        Some(&mut self.pages[self.last_page].1[at])
    }
}

/// What a request leaves in each word, but for the lane and the bytes.
pub fn stamp_of(order: &mut Order, request: &Request, is_poll: bool) -> Stamp {
    let lanes = request.starter.map_or(request.mask, |lane| 1 << lane);
    let (time, tag) = match (request.agent, request.gate) {
        (Agent::Queued(queue), _) => {
            let lane = lanes.trailing_zeros() as usize % 32;
            let group = order.groups(queue, request.warp).map_or(0, |groups| groups.committed[lane]);
            (group, order.now)
        }
        (Agent::Signalled, Some(gate)) => {
            let number = order.gate_number(gate);
            (order.gates[number as usize].phase, number)
        }
        _ => (order.now, 0),
    };
    let strength = match request.manner {
        Manner::Plain | Manner::Verbatim => Strength::Plain,
        Manner::Volatile if !is_poll => Strength::Volatile,
        Manner::Volatile | Manner::Atomic(_) => Strength::Atomic,
    };
    let &Request { span, trail, operation, agent, .. } = request;
    Stamp {
        span,
        trail,
        time,
        tag,
        lanes,
        warp: request.warp as u16,
        flags: 0,
        bytes: 15,
        operation,
        strength,
        agent,
    }
}
