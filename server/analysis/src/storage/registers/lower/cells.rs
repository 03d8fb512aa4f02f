//! Which values take a cell of their own, and what each cell holds.

use ir::{Binary, Builtin, Math, Op, Results, Scalar, Space, Unary, Value};
use opt::index;

use super::{Lowering, Neighbourhood, Order};
use crate::storage::registers::machine::{Cell, Cells, Class, Content, Kind, Step, halves};
use crate::storage::registers::model::Expansion;

impl Lowering<'_, '_> {
    /// For a value that takes no register of its own, the cell that it is read from, if any.
    pub(super) fn borrowed_home(&mut self, value: Value) -> Option<Option<Cell>> {
        let (function, ty) = (self.function, self.function[value].ty);
        let is_number_of_bits = |ty: Scalar| !ty.is_float() && ty != Scalar::Bool;
        let from = match function[value].op {
            Op::Const(_) | Op::Undefined | Op::Address(_) | Op::FunctionAddress(_) => return Some(None),
            Op::Argument(_) if !self.survey.is_called => return Some(None),
            Op::Builtin(
                Builtin::BlockDim(_) | Builtin::GridDim(_) | Builtin::ClusterDim(_) | Builtin::WarpSize,
            ) => {
                return Some(None);
            }
            Op::Load { address, .. }
                if self.home(address).is_none()
                    && matches!(self.space(address), Some(Space::Param | Space::Constant)) =>
            {
                return Some(None);
            }
            Op::Get(register) => {
                self.cells[index(register)].depth = self.loops.len();
                return Some(self.carried.get(&register).copied().unwrap_or(Some(index(register) as Cell)));
            }
            Op::Bitcast(from) => from,
            Op::Unary(Unary::Negate, from) if ty.is_float() => from,
            Op::Math(Math::Abs, ref operands) if ty.is_float() => *operands.first()?,
            // The instruction that uses an index can widen it.
            Op::Convert(from)
                if is_number_of_bits(ty)
                    && is_number_of_bits(function[from].ty)
                    && (self.halves(value) >= self.halves(from) || self.home(from).is_none()) =>
            {
                from
            }
            Op::Intrinsic(intrinsic, ref operands) if intrinsic.results() == Results::Same => {
                *operands.first()?
            }
            Op::Element { base: from, index: offset, .. }
            | Op::Binary(Binary::Add | Binary::Subtract, from, offset)
                if !ty.is_float() && function.constant(offset).is_some() =>
            {
                from
            }
            _ => return None,
        };
        Some(self.home(from))
    }

    pub(super) fn content(&self, step: &Step) -> Content {
        let (inst, halves) = (&self.function[step.value], self.halves(step.value));
        let is_global_address = inst.ty == Scalar::Ptr && halves == 4;
        let content = Content { halves, is_global_address, depth: self.loops.len(), ..Content::default() };
        if step.kind != Kind::Computes {
            return content;
        }
        let operands = || step.operands.iter().map(|&cell| self.cells[cell as usize]);
        let depth = match self.order {
            Order::Source => operands().map(|operand| operand.depth).max().unwrap_or(0),
            Order::Late => content.depth,
        };
        let is_hoisted = depth < content.depth;
        let is_integer = !inst.ty.is_float() && step.expansion == Expansion::Simple;
        let class = match inst.op {
            Op::Builtin(Builtin::ThreadIdx(_) | Builtin::LaneId) | Op::Argument(_) => Class::Plain,
            _ if is_integer && operands().all(|it| it.class == Class::UniformInteger) => {
                Class::UniformInteger
            }
            _ if operands().all(|it| it.class.is_uniform()) => Class::Uniform,
            _ if is_integer && is_hoisted => Class::HoistedInteger,
            _ if is_integer && !is_global_address => Class::Integer,
            _ => Class::Plain,
        };
        Content { class, is_hoisted, depth, ..content }
    }

    pub(super) fn results(&mut self, value: Value, content: Content) -> Cells {
        let function = self.function;
        if let Some(parts) = self.parts.get(&value).cloned() {
            // Narrow parts stay packed as they were loaded.
            let of_part = |part: Value| Content { halves: function[part].ty.size().div_ceil(2), ..content };
            return parts.into_iter().map(|part| self.new_cell(part, of_part(part))).collect();
        }
        let cell = match function[value].op {
            Op::Set(register, from) => {
                if function[from].ty == Scalar::Ptr && self.halves(from) == 2 {
                    self.cells[index(register)].halves = 2;
                }
                self.was_set_uniform[index(register)] =
                    self.home(from).is_none_or(|cell| self.class(cell) == Class::UniformInteger);
                self.assigned.push(index(register) as Cell);
                Some(index(register) as Cell)
            }
            _ => (function[value].ty != Scalar::Void).then(|| self.new_cell(value, content)),
        };
        cell.into_iter().collect()
    }

    pub(super) fn new_cell(&mut self, value: Value, content: Content) -> Cell {
        let cell = self.cells.len() as Cell;
        self.cells.push(content);
        self.homes[index(value)] = Some(cell);
        cell
    }

    pub(super) fn neighbourhood(&mut self, value: Value) -> Option<Neighbourhood> {
        let inst = &self.function[value];
        let may_be_sum = match inst.op {
            Op::Binary(op, ..) => matches!(
                op,
                Binary::Add | Binary::Subtract | Binary::Multiply | Binary::ShiftLeft | Binary::Or
            ),
            ref op => matches!(op, Op::Element { .. } | Op::Convert(_)),
        };
        if inst.ty.is_float() || !may_be_sum {
            return None;
        }
        let sum = self.sums.of(self.function, value);
        let terms = self.sums.terms(sum);
        let placed = terms.iter().map(|&(term, factor)| (self.home(term).ok_or(term), factor));
        terms.iter().all(|&(term, _)| term != value).then(|| (self.halves(value), placed.collect()))
    }

    /// Only a global or a generic address has 64 bits.
    fn halves(&self, value: Value) -> u32 {
        match self.function[value].ty {
            Scalar::Ptr if self.space(value).is_some_and(|space| space != Space::Global) => 2,
            ty => halves(ty),
        }
    }
}
