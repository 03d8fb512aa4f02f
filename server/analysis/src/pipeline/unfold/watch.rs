//! Whether anything comes of what one thread reads at one event.
//!
//! A pipeline often fetches one stage too many into registers, and never uses it. Such a read may race
//! with anything. To tell, the kernel is unfolded again, and the value is followed along that thread's
//! path until it leaves the registers or decides a branch.

use ir::{Function, Intrinsic, Op, Register, Results, UnknownKind, Value};
use rustc_hash::FxHashSet;

use crate::lanes::Threads;

pub struct Watch {
    read: Value,
    /// The event's place in its trace. The read starts no later than there.
    event: usize,
    thread: usize,
    has_started: bool,
    values: FxHashSet<Value>,
    registers: FxHashSet<Register>,
    pub is_used: bool,
}

impl Watch {
    pub fn new(read: Value, event: usize, thread: usize) -> Watch {
        let (values, registers) = Default::default();
        Watch { read, event, thread, has_started: false, values, registers, is_used: false }
    }

    /// Follows one instruction, before it runs. One that does not run is followed with all that it holds.
    pub fn step(&mut self, function: &Function, value: Value, runs: bool, active: &Threads, events: usize) {
        if self.is_used || !active.contains(self.thread) {
            return;
        }
        if !self.has_started {
            // An `ldmatrix` may first add the meeting of its lanes.
            self.has_started = value == self.read && events + 1 >= self.event;
            if self.has_started {
                self.values.insert(value);
                self.is_used = matches!(function[value].op, Op::Copy { .. });
            }
        } else if runs || function[value].op.blocks().next().is_none() {
            self.follow(function, value, true);
        } else {
            // Twice, for what a loop carries round.
            for _ in 0..2 {
                function.walk(&[value], &mut |inner, _| self.follow(function, inner, false));
            }
        }
    }

    fn follow(&mut self, function: &Function, value: Value, surely_runs: bool) {
        let op = &function[value].op;
        let mut depends = matches!(op, Op::Get(register) if self.registers.contains(register));
        op.for_each_operand(|operand| depends |= self.values.contains(&operand));
        let only_computes = match op {
            Op::Intrinsic(Intrinsic::Shuffle(_) | Intrinsic::Mma(_), _) | Op::Get(_) | Op::Set(..) => true,
            Op::Intrinsic(intrinsic, _) => intrinsic.results() == Results::Same,
            Op::Unknown(unknown, _) => unknown.kind != UnknownKind::Opaque,
            op => op.is_pure(),
        };
        self.is_used |= depends && !only_computes;
        match *op {
            Op::Set(register, _) if depends => _ = self.registers.insert(register),
            Op::Set(register, _) if surely_runs => _ = self.registers.remove(&register),
            _ if depends => _ = self.values.insert(value),
            _ => _ = self.values.remove(&value),
        }
    }
}
