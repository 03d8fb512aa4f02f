//! Which local variables a pointer that is not a constant may reach, so that a write through it
//! spoils the knowledge of those alone.

use ir::{Intrinsic, Op, Scalar, Value, VariableId};
use rustc_hash::FxHashMap;

use super::state::{Rest, Slot};
use super::{Expander, Mode};

/// One bit for each variable whose address has gone somewhere. The last bit stands for all the rest.
pub(super) type Reach = u64;

#[derive(Default)]
pub(super) struct Aliases {
    bits: FxHashMap<VariableId, Reach>,
    /// The keys of `bits`, in order.
    owners: Vec<VariableId>,
    /// For the pointers that are neither addresses nor offsets. An entry is overwritten whenever a
    /// pointer is made under its name.
    pub pointers: FxHashMap<Value, Reach>,
    pub leaks: Leaks,
    /// How often each kind of leak has been relied on to be complete.
    reliances: [u64; 2],
}

/// The leaks at the head of a loop.
#[derive(Clone, Copy)]
pub(super) struct Assumed(Leaks, [u64; 2]);

impl Aliases {
    pub fn assumed(&self) -> Assumed {
        Assumed(self.leaks, self.reliances)
    }

    pub fn stored(&mut self) -> Reach {
        self.reliances[0] += 1;
        self.leaks.stored
    }

    fn escaped(&mut self) -> Reach {
        self.reliances[1] += 1;
        self.leaks.escaped
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Leaks {
    /// Stored in a local variable.
    pub stored: Reach,
    /// Stored elsewhere, cast to an integer, or handed to a call.
    pub escaped: Reach,
}

impl Expander<'_> {
    pub fn reach(&mut self, pointer: Value) -> Reach {
        if self.code[pointer].ty != Scalar::Ptr {
            return 0;
        }
        let root = self.code.root(pointer);
        match self.code[root].op {
            Op::Address(variable) if self.slot_of.contains_key(&variable) => {
                let Aliases { bits, owners, .. } = &mut self.aliases;
                *bits.entry(variable).or_insert_with(|| {
                    owners.push(variable);
                    1 << (owners.len() - 1).min(63)
                })
            }
            _ if self.code.is_floating(root) => 0,
            _ => self.aliases.pointers.get(&root).copied().unwrap_or(0),
        }
    }

    /// Works out the reach of an instruction that was just made, and what it lets escape.
    pub fn trace(&mut self, value: Value) {
        let inst = &self.code[value];
        if let Op::Convert(pointer) | Op::Bitcast(pointer) = inst.op
            && inst.ty != Scalar::Bool
            && self.code[pointer].ty == Scalar::Ptr
        {
            return self.escape(pointer);
        }
        let source = if let Op::Part(whole, _) = inst.op { whole } else { value };
        let reach = match self.code[source].op {
            _ if inst.ty != Scalar::Ptr || self.code.is_floating(value) => return,
            Op::Element { .. } | Op::Get(_) => return,
            Op::Select { then, otherwise, .. } => self.reach(then) | self.reach(otherwise),
            Op::Intrinsic(Intrinsic::FromShared | Intrinsic::Allocate | Intrinsic::Alloca, _) => 0,
            Op::Intrinsic(Intrinsic::Hide | Intrinsic::Aligned, ref operands) if !operands.is_empty() => {
                self.reach(operands[0])
            }
            // Inline PTX takes a pointer as a number.
            Op::Convert(number) => match self.code[number].op {
                Op::Convert(pointer) if self.code[pointer].ty == Scalar::Ptr => self.reach(pointer),
                _ => self.aliases.stored() | self.aliases.escaped(),
            },
            Op::Load { address, .. } => match (self.aliases.escaped(), self.reach(address)) {
                (0, 0) => 0,
                (escaped, _) => self.aliases.stored() | escaped,
            },
            _ => self.aliases.stored() | self.aliases.escaped(),
        };
        self.aliases.pointers.insert(value, reach);
    }

    /// Whether a trip has leaked something that would matter to the next. The variables of the
    /// calls that it made have ended.
    pub fn has_outgrown(&self, Assumed(before, reliances): Assumed) -> bool {
        let now = self.aliases.leaks;
        let fresh = [now.stored & !before.stored, now.escaped & !before.escaped];
        (0..2).any(|kind| {
            self.aliases.reliances[kind] != reliances[kind] && !self.reached(fresh[kind]).is_empty()
        })
    }

    pub fn escape(&mut self, pointer: Value) {
        self.aliases.leaks.escaped |= self.reach(pointer);
    }

    /// Notes that a value is stored at an address.
    pub fn leak(&mut self, value: Value, address: Value) {
        match self.reach(value) {
            0 => {}
            reach if self.object_at(address).is_some() => self.aliases.leaks.stored |= reach,
            reach => self.aliases.leaks.escaped |= reach,
        }
    }

    /// Something is written somewhere in what a pointer reaches.
    pub fn spoil(&mut self, pointer: Value) {
        self.slots_behind(pointer).into_iter().for_each(|slot| self.spoil_slot(slot));
    }

    pub fn slots_behind(&mut self, pointer: Value) -> Vec<usize> {
        match self.object_at(pointer) {
            Some(slot) => vec![slot],
            None => {
                let reach = self.reach(pointer);
                self.reached(reach)
            }
        }
    }

    fn spoil_slot(&mut self, slot: usize) {
        self.touch(slot, None);
        let known = &self.state.slots[slot];
        if known.rest() != Rest::Unknown || !known.cells().is_empty() {
            self.state.slots[slot] = Slot::of(Rest::Unknown);
        }
    }

    /// Code that we cannot see gets these values, and may follow every pointer that it finds.
    pub fn hand_over(&mut self, operands: &[Value]) {
        let mut reach = if self.mode == Mode::Host { 0 } else { self.aliases.escaped() };
        operands.iter().for_each(|&operand| reach |= self.reach(operand));
        let mut done = 0;
        while reach != done {
            let fresh = reach & !done;
            done = reach;
            for slot in self.reached(fresh) {
                self.steps += u64::from(self.mode == Mode::Host);
                let known = self.state.slots[slot].clone();
                known.cells().iter().for_each(|cell| reach |= self.reach(cell.value));
                if known.rest() == Rest::Unknown && self.mode != Mode::Host {
                    reach |= self.aliases.stored();
                }
                self.read.extend(self.objects[slot]);
                self.spoil_slot(slot);
            }
        }
        self.aliases.leaks.escaped |= reach;
    }

    fn reached(&self, reach: Reach) -> Vec<usize> {
        if reach == 0 {
            return Vec::new();
        }
        let owners = &self.aliases.owners;
        let own = owners.iter().take(63).enumerate().filter(|(bit, _)| reach >> bit & 1 == 1);
        let rest = owners.get(63..).filter(|_| reach >> 63 == 1).unwrap_or_default();
        let variables = own.map(|(_, variable)| variable).chain(rest);
        variables.filter_map(|variable| self.slot_of.get(variable).copied()).collect()
    }
}
