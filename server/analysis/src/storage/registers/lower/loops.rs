//! Writes out a loop as often as the compiler does, and finds what it takes beside its values.

use ir::{Binary, Builtin, Op, Value};
use opt::index;

use super::{Lowering, Order};
use crate::storage::registers::machine::{Cell, Class, Loop, Node, Step, add_step};
use crate::storage::registers::trip::unconverted;
use crate::storage::registers::unrolling;

/// What is gathered of a loop while its body is lowered.
#[derive(Default)]
pub(super) struct OpenLoop {
    pub hoisted: Vec<Step>,
    moving_addresses: Vec<Cell>,
    subscripted_arguments: Vec<Value>,
    holds_unrolled: bool,
}

fn distinct<T: Ord>(mut all: Vec<T>) -> u32 {
    all.sort_unstable();
    all.dedup();
    all.len() as u32
}

impl Lowering<'_, '_> {
    pub(super) fn repeat(&mut self, label: Value, trip: &[Value], nodes: &mut Vec<Node>) {
        let copies = if self.order == Order::Source { unrolling::copies(self.survey, label) } else { 1 };
        let first = self.assigned.len();
        self.mark_uniform_counters(trip);
        self.loops.push(OpenLoop::default());
        let body = if copies > 1 { self.unrolled(label, trip, copies) } else { self.block(trip) };
        let open = self.loops.pop().unwrap_or_default();
        if let Some(outer) = self.loops.last_mut() {
            outer.holds_unrolled |= copies > 1;
        }
        open.hoisted.into_iter().for_each(|step| add_step(nodes, step));
        nodes.push(Node::Loop(Loop {
            label,
            body,
            is_unrolled: copies > 1,
            moving_addresses: if copies > 1 || self.has_signed_counter(trip) {
                distinct(open.moving_addresses)
            } else {
                0
            },
            subscripted_arguments: distinct(open.subscripted_arguments),
            holds_unrolled: open.holds_unrolled,
            assigned: self.assigned[first..].to_vec(),
        }));
    }

    /// An address can move with a counter only if that cannot wrap.
    fn has_signed_counter(&self, trip: &[Value]) -> bool {
        let function = self.function;
        trip.iter().any(|&set| {
            let Op::Set(register, next) = function[set].op else { return false };
            let Op::Binary(Binary::Add | Binary::Subtract, from, _) = function[next].op else { return false };
            function[from].op == Op::Get(register) && function[from].ty.is_signed()
        })
    }

    /// A counter that starts and moves alike in every thread can live in a uniform register.
    fn mark_uniform_counters(&mut self, trip: &[Value]) {
        let function = self.function;
        for &set in trip {
            let Op::Set(register, next) = function[set].op else { continue };
            let (Op::Binary(_, from, step) | Op::Element { base: from, index: step, .. }) = function[next].op
            else {
                continue;
            };
            let is_step_uniform = match function[step].op {
                Op::Const(_) | Op::Argument(_) | Op::Builtin(Builtin::GridDim(_) | Builtin::BlockDim(_)) => {
                    true
                }
                _ => self.home(step).is_some_and(|cell| self.class(cell) == Class::UniformInteger),
            };
            let is_counter = function[from].op == Op::Get(register) && !function[next].ty.is_float();
            if is_counter && is_step_uniform && self.was_set_uniform[index(register)] {
                self.cells[index(register)].class = Class::UniformInteger;
            }
        }
    }

    /// Only the first copy tests whether to go on, and only the last sets what the loop carries.
    fn unrolled(&mut self, label: Value, trip: &[Value], copies: u32) -> Vec<Node> {
        let (function, known, mut body) = (self.function, self.neighbourhoods.len(), Vec::new());
        let tests = unrolling::tests(self.survey, label).unwrap_or_default();
        for copy in 1..=copies {
            self.is_later_copy = copy > 1;
            for &value in trip {
                match function[value].op {
                    Op::If { .. } if copy > 1 && tests.contains(&value) => {}
                    Op::Set(register, next) if copy < copies => {
                        _ = self.carried.insert(register, self.home(next))
                    }
                    _ => self.statement(value, &mut body),
                }
            }
        }
        self.is_later_copy = false;
        self.carried.clear();
        self.forget_neighbours_from(known);
        body
    }

    /// For an instruction that stays in the innermost loop.
    pub(super) fn note_in_loop(&mut self, value: Value) {
        let function = self.function;
        let (moving, argument) = match function[value].op {
            Op::Load { address, .. }
            | Op::Store { address, .. }
            | Op::Fill { to: address, .. }
            | Op::Copy { to: address, .. } => (self.moving_address(address), None),
            Op::Element { base, index, stride: 2.. }
                if self.home(base).is_none() && function[unconverted(function, index)].ty.size() <= 4 =>
            {
                (None, self.argument_behind(base))
            }
            _ => return,
        };
        if let Some(open) = self.loops.last_mut() {
            open.moving_addresses.extend(moving);
            open.subscripted_arguments.extend(argument);
        }
    }

    /// The argument, or the field of one, that a pointer with no cell is read from.
    fn argument_behind(&self, mut pointer: Value) -> Option<Value> {
        while let Op::Convert(from) | Op::Bitcast(from) | Op::Element { base: from, .. } =
            self.function[pointer].op
        {
            pointer = from;
        }
        matches!(self.function[pointer].op, Op::Argument(_) | Op::Load { .. } | Op::Part(..))
            .then_some(pointer)
    }

    /// The cell of a global address that the loop computes from its counters and what it does not change.
    fn moving_address(&mut self, address: Value) -> Option<Cell> {
        let is_inside = |this: &Self, cell: Cell| {
            cell as usize >= this.function.registers.len()
                && this.cells[cell as usize].depth == this.loops.len()
        };
        let cell = self
            .home(address)
            .filter(|&cell| self.cells[cell as usize].is_global_address && is_inside(self, cell))?;
        let sum = self.sums.of(self.function, address);
        let is_regular = |&(term, _): &(Value, i64)| {
            matches!(self.function[term].op, Op::Binary(Binary::Multiply, ..))
                || self.home(term).is_none_or(|cell| !is_inside(self, cell))
        };
        self.sums.terms(sum).iter().all(is_regular).then_some(cell)
    }
}
