//! What the threads of a block hold, as far as a pipeline's addresses and conditions need it.
//!
//! Equal tables are stored once, and each operation on them is remembered. A ring buffer comes back
//! to the same addresses, so its later rounds cost a look-up for each instruction.

use std::rc::Rc;

use ir::Value;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::lanes::Threads;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Held {
    /// Nothing has been written yet.
    Undefined,
    Unknown,
    /// Not known, but the same in all threads. The number tells it from other such values.
    Alike(u32),
    /// Not known in these threads, and zero in the others, as `t < 4 && wanted[t]` is.
    Among(SetId),
    Same(u64),
    /// One number for each thread. Those of threads that did not compute it mean nothing.
    Each(TableId),
    /// What an arrival at an mbarrier gives: the phase that the thread arrived in.
    Token,
    /// A result of the `wgmma` that is this event.
    Accumulator(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SetId(u32);

impl SetId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Held {
    pub fn is_known(self) -> bool {
        matches!(self, Held::Same(_) | Held::Each(_))
    }
}

/// Threads that agree on some operands, and the numbers that they agree on.
pub type Group = (SetId, [u64; 3]);

#[derive(Default)]
pub struct Values {
    pub threads: usize,
    /// About one unit for each instruction, or for an operation on a few threads.
    pub work: u64,
    alike: u32,
    tables: Vec<Rc<[u64]>>,
    table_ids: FxHashMap<Rc<[u64]>, TableId>,
    sets: Vec<Threads>,
    set_ids: FxHashMap<Threads, SetId>,
    results: FxHashMap<(Value, [Held; 3]), Held>,
    truths: FxHashMap<TableId, Threads>,
    blends: FxHashMap<(SetId, Held, Held), Held>,
    groups: FxHashMap<(SetId, [Held; 3]), SmallVec<[Group; 2]>>,
    bounds: FxHashMap<(SetId, TableId), (u64, u64)>,
}

impl Values {
    pub fn new(threads: usize) -> Values {
        Values { threads, ..Values::default() }
    }

    pub fn set_id(&mut self, threads: Threads) -> SetId {
        *self.set_ids.entry(threads).or_insert_with(|| {
            self.sets.push(threads);
            SetId(self.sets.len() as u32 - 1)
        })
    }

    pub fn set(&self, id: SetId) -> &Threads {
        &self.sets[id.index()]
    }

    pub fn set_count(&self) -> usize {
        self.sets.len()
    }

    /// One thread's number, or 0 if it is not known.
    pub fn of(&self, held: Held, thread: usize) -> u64 {
        match held {
            Held::Same(bits) => bits,
            Held::Each(table) => self.tables[table.0 as usize][thread],
            _ => 0,
        }
    }

    pub fn tabulate(&mut self, number: impl Fn(&Values, usize) -> u64) -> Held {
        self.spend_on_threads();
        let table: Rc<[u64]> = (0..self.threads).map(|thread| number(self, thread)).collect();
        if table.iter().all(|&bits| bits == table[0]) {
            return Held::Same(table[0]);
        }
        Held::Each(*self.table_ids.entry(table).or_insert_with_key(|table| {
            self.tables.push(Rc::clone(table));
            TableId(self.tables.len() as u32 - 1)
        }))
    }

    /// A result that is not known, of operands that alone decide it.
    pub fn unknown_from(&mut self, operands: &[Held]) -> Held {
        self.alike += 1;
        let are_alike = operands.iter().all(|operand| matches!(operand, Held::Same(_) | Held::Alike(_)));
        if are_alike { Held::Alike(self.alike) } else { Held::Unknown }
    }

    fn spend_on_threads(&mut self) {
        self.work += self.threads as u64 / 16;
    }

    /// Applies an instruction's operation for each thread. It gives None where it is undefined.
    pub fn apply(&mut self, inst: Value, operands: [Held; 3], op: impl Fn([u64; 3]) -> Option<u64>) -> Held {
        if let [Held::Same(a), Held::Same(b), Held::Same(c)] = operands {
            return op([a, b, c]).map_or(Held::Unknown, Held::Same);
        }
        if !operands.iter().all(|operand| operand.is_known()) {
            return self.unknown_from(&operands);
        }
        if let Some(&result) = self.results.get(&(inst, operands)) {
            return result;
        }
        let result =
            self.tabulate(|values, thread| op(operands.map(|held| values.of(held, thread))).unwrap_or(0));
        self.results.insert((inst, operands), result);
        result
    }

    /// Those of some threads for which a value is not zero, or None if it is not known.
    pub fn truth(&mut self, held: Held, among: Threads) -> Option<Threads> {
        match held {
            Held::Same(0) => Some(Threads::default()),
            Held::Same(_) => Some(among),
            Held::Each(id) => {
                let table = &self.tables[id.0 as usize];
                let passing = || (0..table.len()).filter(|&thread| table[thread] != 0).collect();
                Some(*self.truths.entry(id).or_insert_with(passing) & among)
            }
            _ => None,
        }
    }

    /// `inside` for some threads, and `outside` for the others.
    pub fn blend(&mut self, threads: Threads, inside: Held, outside: Held) -> Held {
        match (inside, outside) {
            (held, Held::Undefined) | (Held::Undefined, held) => return held,
            _ if inside == outside => return inside,
            (Held::Unknown, Held::Same(0)) => return Held::Among(self.set_id(threads)),
            (Held::Same(0), Held::Unknown) => {
                return Held::Among(self.set_id(Threads::first(self.threads) - threads));
            }
            _ if !inside.is_known() || !outside.is_known() => return Held::Unknown,
            _ => {}
        }
        let key = (self.set_id(threads), inside, outside);
        if let Some(&blended) = self.blends.get(&key) {
            return blended;
        }
        let choice = |thread| if threads.contains(thread) { inside } else { outside };
        let blended = self.tabulate(|values, thread| values.of(choice(thread), thread));
        self.blends.insert(key, blended);
        blended
    }

    /// Parts some threads by their operands. None if one is not known.
    pub fn group(&mut self, threads: SetId, operands: [Held; 3]) -> Option<SmallVec<[Group; 2]>> {
        if let [Held::Same(a), Held::Same(b), Held::Same(c)] = operands {
            return Some(smallvec![(threads, [a, b, c])]);
        }
        if !operands.iter().all(|operand| operand.is_known()) {
            return None;
        }
        if let Some(groups) = self.groups.get(&(threads, operands)) {
            return Some(groups.clone());
        }
        self.spend_on_threads();
        let mut found: Vec<(Threads, [u64; 3])> = Vec::new();
        let mut places = FxHashMap::default();
        for thread in self.set(threads).iter() {
            let numbers = operands.map(|held| self.of(held, thread));
            let place = *places.entry(numbers).or_insert_with(|| {
                found.push((Threads::default(), numbers));
                found.len() - 1
            });
            found[place].0.insert(thread);
        }
        let groups: SmallVec<_> =
            found.into_iter().map(|(set, numbers)| (self.set_id(set), numbers)).collect();
        self.groups.insert((threads, operands), groups.clone());
        Some(groups)
    }

    /// The least and the greatest number that some threads hold.
    pub fn bounds(&mut self, held: Held, threads: SetId) -> Option<(u64, u64)> {
        match held {
            Held::Same(bits) => Some((bits, bits)),
            Held::Each(id) => {
                let (table, set) = (&self.tables[id.0 as usize], self.sets[threads.index()]);
                let widen =
                    |(least, most): (u64, u64), thread| (least.min(table[thread]), most.max(table[thread]));
                Some(
                    *self
                        .bounds
                        .entry((threads, id))
                        .or_insert_with(|| set.iter().fold((u64::MAX, 0), widen)),
                )
            }
            _ => None,
        }
    }

    /// The one number that some threads all hold.
    pub fn common(&mut self, held: Held, threads: SetId) -> Option<u64> {
        self.bounds(held, threads).filter(|(least, most)| least == most).map(|(least, _)| least)
    }
}

/// A register or a scalar in local memory. Each role that has set it keeps its own value, so that a
/// loop's counter stays one number while other warps are elsewhere.
#[derive(Clone, Default)]
pub struct Cell(SmallVec<[(Threads, Held); 1]>);

impl Cell {
    pub fn holds(&self, threads: Threads, held: Held) -> bool {
        self.0.iter().any(|&(own, old)| old == held && (threads - own).is_empty())
    }

    pub fn set(&mut self, threads: Threads, held: Held) {
        if let Some(piece) = self.0.iter_mut().find(|(own, _)| *own == threads) {
            piece.1 = held;
            return;
        }
        self.0.retain(|(own, _)| {
            *own = *own - threads;
            !own.is_empty()
        });
        match self.0.iter_mut().find(|(_, own)| *own == held) {
            Some((own, _)) => *own = *own | threads,
            None => self.0.push((threads, held)),
        }
    }

    pub fn get(&self, threads: Threads, values: &mut Values) -> Held {
        let pieces = self.0.iter().filter(|&&(own, _)| !(own & threads).is_empty());
        pieces.fold(Held::Undefined, |rest, &(own, held)| values.blend(own, held, rest))
    }
}
