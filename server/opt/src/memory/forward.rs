//! Removes each load whose value is at hand, from an earlier load or store.

use ir::{Block, Function, Op, Scalar, Space, Value};
use rustc_hash::FxHashMap;

use super::address::Sum;
use super::edit::{self, make};
use super::effects::{Effect, Memory, Plain, Touch, effects, effects_within};

/// How many writes a value is followed past.
const MOST_WRITES: usize = 64;

#[derive(Clone, Copy)]
struct Known {
    value: Value,
    /// The instruction after which it is known.
    after: Value,
    /// The length of the log of writes at the time of the access.
    since: usize,
}

struct Forwarder<'a, 'p> {
    memory: &'a mut Memory<'p>,
    known: FxHashMap<Sum, Known>,
    /// How to restore `known` at the end of each open block.
    undo: Vec<(Sum, Option<Known>)>,
    /// Every write that may have run so far, those in closed blocks and later in open loops too.
    writes: Vec<(Value, Effect)>,
    /// For each wide load, the length of the log when it ran.
    wide_loads: FxHashMap<Value, usize>,
    replaced: FxHashMap<Value, Value>,
    /// Instructions that have gained a `Set` after them.
    extended: FxHashMap<Value, Block>,
}

/// Whether it removed any.
pub fn run(memory: &mut Memory, function: &mut Function) -> bool {
    let mut forwarder = Forwarder {
        memory,
        known: FxHashMap::default(),
        undo: Vec::new(),
        writes: Vec::new(),
        wide_loads: FxHashMap::default(),
        replaced: FxHashMap::default(),
        extended: FxHashMap::default(),
    };
    forwarder.block(function, &function.body.clone());
    let Forwarder { replaced, extended, .. } = forwarder;
    let changed = !replaced.is_empty() || !extended.is_empty();
    // A `Set` may have been made for a store that was visited only later.
    for &set in extended.values().flatten() {
        function[set].op.map_operands(|operand| replaced.get(&operand).copied().unwrap_or(operand));
    }
    edit::substitute(function, extended);
    changed
}

impl Forwarder<'_, '_> {
    fn block(&mut self, function: &mut Function, block: &[Value]) {
        let mark = self.undo.len();
        for &value in block {
            if !self.replaced.is_empty() {
                function[value]
                    .op
                    .map_operands(|operand| self.replaced.get(&operand).copied().unwrap_or(operand));
            }
            self.instruction(function, value);
        }
        for (place, before) in self.undo.drain(mark..).rev() {
            match before {
                Some(known) => self.known.insert(place, known),
                None => self.known.remove(&place),
            };
        }
    }

    fn instruction(&mut self, function: &mut Function, value: Value) {
        let is_write = |effect: &Effect| !matches!(effect, Effect::Reads(_));
        match function[value].op {
            Op::Loop { ref body, .. } => {
                self.writes.extend(
                    effects_within(function, body).into_iter().filter(|(_, effect)| is_write(effect)),
                );
            }
            Op::Part(whole, n) => {
                if let Some((load, &since)) = Plain::of(function, whole).zip(self.wide_loads.get(&whole)) {
                    self.load(function, load, n, value, since);
                }
            }
            ref op if op.is_pure() => return,
            _ => self
                .writes
                .extend(effects(function, value).into_iter().filter(is_write).map(|effect| (value, effect))),
        }
        for inner in function[value].op.blocks().cloned().collect::<Vec<_>>() {
            self.block(function, &inner);
        }
        let is_written = |space| matches!(space, Some(Space::Local | Space::Shared | Space::Global));
        match Plain::of(function, value).filter(|access| is_written(self.memory.space(access.address))) {
            Some(store) if store.is_store => self.store(function, store),
            Some(load) if load.count > 1 => drop(self.wide_loads.insert(value, self.writes.len())),
            Some(load) => self.load(function, load, 0, value, self.writes.len()),
            None => {}
        }
    }

    fn place(&mut self, function: &Function, access: Plain, part: u32) -> Sum {
        let sum = self.memory.sum(function, access.address);
        Sum { offset: sum.offset.wrapping_add((part * access.ty.size()).into()), ..sum }
    }

    fn learn(&mut self, place: Sum, known: Known) {
        self.undo.push((place, self.known.insert(place, known)));
    }

    fn store(&mut self, function: &Function, store: Plain) {
        let Op::Store { values, .. } = &function[store.value].op else { return };
        for (part, &value) in (0..).zip(values) {
            let place = self.place(function, store, part);
            self.learn(place, Known { value, after: store.value, since: self.writes.len() });
        }
    }

    /// `result` is one scalar of a load that ran when the log had `now` entries.
    fn load(&mut self, function: &mut Function, load: Plain, part: u32, result: Value, now: usize) {
        let place = self.place(function, load, part);
        let found =
            self.known.get(&place).copied().filter(|known| function[known.value].ty == function[result].ty);
        match found.and_then(|known| Some((known, self.overwrites(function, load, known.since, now)?))) {
            Some((known, stores)) if stores.is_empty() => {
                self.replaced.insert(result, known.value);
                return;
            }
            Some((known, stores)) => self.shadow(function, result, known, &stores),
            None => {}
        }
        self.learn(place, Known { value: result, after: result, since: now });
    }

    /// The stores in a stretch of the log that write exactly what a scalar load reads. None if
    /// anything else there may write it.
    fn overwrites(&mut self, function: &Function, load: Plain, from: usize, to: usize) -> Option<Vec<Value>> {
        let touch: Touch = load.touch();
        let mut stores = Vec::new();
        for &(write, effect) in self.writes.get(from..to).filter(|writes| writes.len() <= MOST_WRITES)? {
            if self.memory.may_write(function, effect, touch) {
                let store = Plain::of(function, write).filter(|_| load.count == 1)?;
                stores.push(self.memory.is_same(function, store, load).then_some(write)?);
            }
        }
        Some(stores)
    }

    /// Keeps a copy of the place in a register, where it was stored to on some paths only.
    fn shadow(&mut self, function: &mut Function, load: Value, known: Known, stores: &[Value]) {
        let register = function.registers.alloc(function[load].ty);
        let stored = stores.iter().filter_map(|&store| match &function[store].op {
            Op::Store { values, .. } => Some((store, *values.first()?)),
            _ => None,
        });
        for (after, value) in stored.chain([(known.after, known.value)]).collect::<Vec<_>>() {
            let set = make(function, Op::Set(register, value), Scalar::Void, function[after].span);
            self.extended.entry(after).or_insert_with(|| vec![after]).push(set);
        }
        function[load].op = Op::Get(register);
    }
}
