//! Merges what is known where paths meet.

use std::rc::Rc;

use ir::{Block, Op, Scalar, Value, VariableId};
use smallvec::SmallVec;

use super::Expander;
use super::state::{Cell, Fact, Object, Rest, Slot, State, pieces};

type Values = SmallVec<[Value; 4]>;

struct Junction {
    /// What each path must do last: set the registers that are read after the junction.
    endings: Vec<Block>,
    /// A fact of the first of two paths, whose opposite holds on the second.
    fork: Option<Fact>,
}

impl Expander<'_> {
    /// Makes the current state one that holds after any of `states`, of which there is at least
    /// one. Gives, for each, instructions that must run at the end of its path. Only a path that has
    /// just left a loop can hold values that were made in it.
    pub fn join(&mut self, mut states: Vec<State>, follows_loop: bool) -> Vec<Block> {
        let mut junction = Junction { endings: vec![Block::new(); states.len()], fork: None };
        let mut path = states[0].path;
        // Neighbours part late, however long their paths are.
        for pair in states.windows(2) {
            let (common, fork) = self.paths.fork(pair[0].path, pair[1].path);
            (path, junction.fork) = (path.min(common), fork);
        }
        junction.fork.take_if(|fact| states.len() != 2 || !self.code.is_available(fact.condition));

        let first = &states[0].slots;
        let mut unsettled = first.differences(states[1..].iter().map(|state| &state.slots));
        if follows_loop {
            unsettled.extend((0..first.len()).filter(|&at| self.holds_looped(&first[at])));
            unsettled.sort_unstable();
            unsettled.dedup();
        }
        for at in unsettled {
            let slots: SmallVec<[&Slot; 4]> = states.iter().map(|state| &state.slots[at]).collect();
            let merged = match self.objects[at] {
                Some(variable) => self.merge_objects(&slots, variable, &mut junction),
                None => self.merge_plain(&slots, &mut junction),
            };
            drop(slots);
            states[0].slots[at] = merged;
        }
        self.state = State { slots: states.swap_remove(0).slots, path };
        junction.endings
    }

    fn holds_looped(&self, slot: &Slot) -> bool {
        match slot {
            Slot::Plain(value) => self.code.is_looped(*value),
            _ => slot.cells().iter().any(|cell| self.code.is_looped(cell.value)),
        }
    }

    fn merge_plain(&mut self, slots: &[&Slot], junction: &mut Junction) -> Slot {
        let held = |slot: &&Slot| if let Slot::Plain(value) = slot { Some(*value) } else { None };
        let Some(ty) = slots.iter().find_map(held).map(|value| self.code[value].ty) else {
            return Slot::Empty;
        };
        let values: Values =
            slots.iter().map(|slot| held(slot).unwrap_or_else(|| self.code.undefined(ty))).collect();
        Slot::Plain(self.merge_values(&values, junction))
    }

    fn merge_objects(&mut self, slots: &[&Slot], variable: VariableId, junction: &mut Junction) -> Slot {
        let rest = slots.iter().map(|slot| slot.rest()).fold(Rest::Undefined, |a, b| match (a, b) {
            (Rest::Undefined, other) | (other, Rest::Undefined) => other,
            _ if a == b => a,
            _ => Rest::Unknown,
        });
        let mut cells = SmallVec::new();
        for (offset, ty) in common_shapes(slots) {
            let is_lost =
                |slot: &&Slot| slot.rest() == Rest::Unknown && slot.cells_in(offset, ty.size()).is_empty();
            if slots.iter().any(is_lost) {
                continue;
            }
            let values: Values = (slots.iter().zip(&mut junction.endings))
                .map(|(slot, ending)| {
                    self.within(ending, |expander| expander.read(slot, variable, offset, ty))
                })
                .collect();
            cells.push(Cell { offset, ty, value: self.merge_values(&values, junction) });
        }
        Slot::Object(Rc::new(Object { cells, rest }))
    }

    /// Appends what `write` emits to a block that was closed earlier.
    fn within(&mut self, block: &mut Block, write: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = self.code.open();
        let value = write(self);
        block.extend(self.code.close(outer));
        value
    }

    fn merge_values(&mut self, values: &[Value], junction: &mut Junction) -> Value {
        let mut defined = values.iter().copied().filter(|&value| self.code[value].op != Op::Undefined);
        let Some(first) = defined.next() else { return values[0] };
        if defined.all(|value| value == first) {
            let is_everywhere = values.iter().all(|&value| value == first) && !self.code.is_looped(first);
            if is_everywhere || self.code.is_available(first) {
                return first;
            }
        }
        let ty = self.code[first].ty;
        let (Some(fork), &[a, b]) = (junction.fork, values) else {
            return self.through_register(values, &mut junction.endings);
        };
        let condition = fork.condition;
        let (then, otherwise) = if fork.holds { (a, b) } else { (b, a) };
        if self.code.is_available(a) && self.code.is_available(b) {
            return self.pure(Op::Select { condition, then, otherwise }, ty);
        }
        let merged = self.through_register(values, &mut junction.endings);
        // Spelling out `i < 8 && p[i]` lets a loop's constant bound be seen.
        match (self.code.known(then), self.code.known(otherwise)) {
            _ if ty != Scalar::Bool || self.code[condition].ty != ty => merged,
            (Some(bits), _) => self.code.unless(condition, true, bits, merged),
            (_, Some(bits)) => self.code.unless(condition, false, bits, merged),
            _ => merged,
        }
    }

    /// Sets a new register to one of `values` at the end of each block, and reads it here.
    pub fn through_register<'b>(
        &mut self,
        values: &[Value],
        blocks: impl IntoIterator<Item = &'b mut Block>,
    ) -> Value {
        let ty = self.code[values[0]].ty;
        let register = self.code.register(ty, None);
        let mut reach = 0;
        for (&value, block) in values.iter().zip(blocks) {
            reach |= self.reach(value);
            self.code.effect(Op::Set(register, value));
            block.extend(self.code.current.pop());
        }
        let merged = self.code.push(Op::Get(register), ty);
        if ty == Scalar::Ptr {
            self.aliases.pointers.insert(merged, reach);
        }
        merged
    }
}

/// Places that do not overlap and that cover every cell. Where cells disagree, they are cut at
/// every border.
fn common_shapes(slots: &[&Slot]) -> Vec<(u32, Scalar)> {
    let mut shapes: Vec<_> =
        slots.iter().flat_map(|slot| slot.cells()).map(|cell| (cell.offset, cell.ty)).collect();
    shapes.sort_by_key(|&(offset, ty)| (offset, ty.size(), ty != Scalar::Ptr, ty == Scalar::Bool));
    shapes.dedup_by_key(|&mut (offset, ty)| (offset, ty.size()));
    let end = |&(offset, ty): &(u32, Scalar)| offset + ty.size();
    if shapes.windows(2).all(|pair| end(&pair[0]) <= pair[1].0) {
        return shapes;
    }
    let mut apart = Vec::new();
    let mut left = &shapes[..];
    while let Some(first) = left.first() {
        let mut reached = end(first);
        let overlapping = left.iter().take_while(|shape| {
            let overlaps = shape.0 < reached;
            reached = if overlaps { reached.max(end(shape)) } else { reached };
            overlaps
        });
        let (group, after) = left.split_at(overlapping.count());
        left = after;
        if let [alone] = group {
            apart.push(*alone);
            continue;
        }
        let mut borders: Vec<u32> = group.iter().flat_map(|shape| [shape.0, end(shape)]).collect();
        borders.sort_unstable();
        apart.extend(borders.windows(2).flat_map(|pair| pieces(pair[0], pair[1])));
    }
    apart
}
