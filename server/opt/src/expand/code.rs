//! The function being written: its instructions, which of them can be reused, and how to take some
//! back.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use ir::{Arena, Block, Function, Idx, Inst, Op, RawIdx, Register, Scalar, Value, eval};
use rustc_hash::{FxBuildHasher, FxHashMap};
use source::Span;

use super::range::Range;
use crate::index;

const RECENT_CONSTANTS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    /// A constant or the like, which goes to the top of the function.
    Floating,
    /// It has surely run on the way to the current place.
    Available,
    Passed,
    /// It is inside a finished loop, so only a register can bring its value out.
    Looped,
}

#[derive(Default)]
pub(super) struct Code {
    /// Given to each new instruction.
    pub span: Span,
    pub current: Block,
    /// The number of blocks around `current`.
    pub depth: u32,
    insts: Vec<Inst>,
    status: Vec<Status>,
    /// The `Available` instructions, in order.
    available: Vec<Value>,
    /// Pure instructions by their hash. An entry may be stale, so each hit is checked.
    table: FxHashMap<u64, Value>,
    /// Recent constants, which are asked for far more often than anything else.
    recent: Vec<Value>,
    /// Each with its bounds, if it is a loop's counter and they are known.
    registers: Vec<(Scalar, Option<Range>)>,
}

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub insts: usize,
    block: usize,
    registers: usize,
}

pub(super) fn id<T>(index: usize) -> Idx<T> {
    Idx::from_raw(RawIdx::from_u32(index as u32))
}

impl Code {
    /// With room for about as many instructions as `raw` has.
    pub fn new(raw: &Function) -> Code {
        Code {
            span: raw.span,
            insts: Vec::with_capacity(raw.insts.len()),
            table: FxHashMap::with_capacity_and_hasher(raw.insts.len(), FxBuildHasher),
            recent: vec![id(0); RECENT_CONSTANTS],
            ..Code::default()
        }
    }

    pub fn count(&self) -> usize {
        self.insts.len()
    }

    pub fn push(&mut self, op: Op, ty: Scalar) -> Value {
        let value = self.allocate(op, ty, Status::Available);
        self.current.push(value);
        self.available.push(value);
        value
    }

    pub fn effect(&mut self, op: Op) -> Value {
        let value = self.allocate(op, Scalar::Void, Status::Passed);
        self.current.push(value);
        value
    }

    fn allocate(&mut self, op: Op, ty: Scalar, status: Status) -> Value {
        self.insts.push(Inst { op, ty, span: self.span });
        self.status.push(status);
        id(self.insts.len() - 1)
    }

    /// A pure instruction, or an equal one that has already run.
    pub fn intern(&mut self, op: Op, ty: Scalar) -> Value {
        let hash = FxBuildHasher.hash_one((&op, ty));
        let entry = self.table.entry(hash).or_insert(id(self.insts.len()));
        let old = index(*entry);
        if matches!(self.status.get(old), Some(Status::Floating | Status::Available))
            && (&self.insts[old].op, self.insts[old].ty) == (&op, ty)
        {
            return *entry;
        }
        *entry = id(self.insts.len());
        if self.floats(&op) { self.allocate(op, ty, Status::Floating) } else { self.push(op, ty) }
    }

    fn floats(&self, op: &Op) -> bool {
        match *op {
            Op::Const(_) | Op::Undefined | Op::Argument(_) | Op::Builtin(_) => true,
            Op::Address(_) | Op::FunctionAddress(_) => true,
            Op::Element { base, index, .. } => self.is_floating(base) && self.known(index).is_some(),
            _ => false,
        }
    }

    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        self.bits(ty, eval::normalize(ty, bits))
    }

    /// A constant whose bits are in normal form.
    pub fn bits(&mut self, ty: Scalar, bits: u64) -> Value {
        let at = FxBuildHasher.hash_one((bits, ty as u8)) as usize % RECENT_CONSTANTS;
        let is_it = |inst: &Inst| inst.ty == ty && matches!(inst.op, Op::Const(held) if held == bits);
        if !self.insts.get(index(self.recent[at])).is_some_and(is_it) {
            self.recent[at] = self.intern(Op::Const(bits), ty);
        }
        self.recent[at]
    }

    pub fn undefined(&mut self, ty: Scalar) -> Value {
        self.intern(Op::Undefined, ty)
    }

    pub fn known(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    pub fn bounds(&self, register: Register) -> Option<Range> {
        self.registers[index(register)].1
    }

    pub fn register(&mut self, ty: Scalar, bounds: Option<Range>) -> Register {
        self.registers.push((ty, bounds));
        id(self.registers.len() - 1)
    }

    pub fn is_floating(&self, value: Value) -> bool {
        self.status[index(value)] == Status::Floating
    }

    pub fn is_available(&self, value: Value) -> bool {
        matches!(self.status[index(value)], Status::Floating | Status::Available)
    }

    pub fn is_looped(&self, value: Value) -> bool {
        self.status[index(value)] == Status::Looped
    }

    /// Sends new instructions to a fresh block. `close` takes back what this gives.
    pub fn open(&mut self) -> (Block, usize) {
        self.depth += 1;
        (std::mem::take(&mut self.current), self.count())
    }

    pub fn close(&mut self, (outer, start): (Block, usize)) -> Block {
        self.depth -= 1;
        self.pass(start);
        std::mem::replace(&mut self.current, outer)
    }

    /// The instructions from `start` on may have been skipped on the way here.
    pub fn pass(&mut self, start: usize) {
        while let Some(value) = self.available.pop_if(|value| index(*value) >= start) {
            self.status[index(value)] = Status::Passed;
        }
    }

    /// The instructions from `start` on are the body of a finished loop.
    pub fn seal_loop(&mut self, start: usize) {
        for status in self.status[start..].iter_mut().filter(|status| **status != Status::Floating) {
            *status = Status::Looped;
        }
    }

    /// Whether a block is a few cheap instructions that are harmless to run on every path.
    pub fn can_speculate(&self, block: &[Value]) -> bool {
        use ir::Binary::{Divide, Remainder};
        let is_cheap =
            |op: &Op| op.is_pure() && !matches!(op, Op::Binary(Divide | Remainder, ..) | Op::Math(..));
        block.len() <= 8 && block.iter().all(|&value| is_cheap(&self[value].op))
    }

    /// Appends a closed block for which `can_speculate` holds.
    pub fn speculate(&mut self, block: Block) {
        for value in block {
            self.status[index(value)] = Status::Available;
            self.available.push(value);
            self.current.push(value);
        }
    }

    pub fn mark(&self) -> Mark {
        Mark { insts: self.count(), block: self.current.len(), registers: self.registers.len() }
    }

    /// Takes back all since a mark that was made in the current block.
    pub fn rewind(&mut self, mark: Mark) {
        self.pass(mark.insts);
        self.insts.truncate(mark.insts);
        self.status.truncate(mark.insts);
        self.current.truncate(mark.block);
        self.registers.truncate(mark.registers);
    }

    pub fn finish(self, head: Function) -> Function {
        let floating = (0..self.count()).map(id).filter(|&value| self.is_floating(value));
        let body = floating.chain(self.current.iter().copied()).collect();
        Function {
            body,
            insts: Arena::from_iter(self.insts),
            registers: self.registers.into_iter().map(|(ty, _)| ty).collect(),
            ..head
        }
    }
}

impl Index<Value> for Code {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.insts[index(value)]
    }
}

impl IndexMut<Value> for Code {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.insts[index(value)]
    }
}

/// Drops the instructions and registers that stand in no block, and numbers the rest in order.
/// Gives the new name of each old instruction.
pub(super) fn compact(function: &mut Function) -> Vec<Option<Value>> {
    let mut order = Vec::new();
    function.walk(&function.body, &mut |value, _| order.push(value));
    let mut names = vec![None; function.insts.len()];
    for (at, &old) in order.iter().enumerate() {
        names[index(old)] = Some(id(at));
    }
    let rename = |old: Value| names[index(old)].unwrap_or(id(0));
    let mut registers = Arena::new();
    let mut register_names = vec![None; function.registers.len()];
    let mut insts = Arena::with_capacity(order.len());
    for old in order {
        let mut op = std::mem::replace(&mut function[old].op, Op::Undefined);
        op.map_operands(rename);
        op.blocks_mut().flatten().for_each(|inner| *inner = rename(*inner));
        match &mut op {
            Op::Break(target) => *target = rename(*target),
            Op::Get(register) | Op::Set(register, _) => {
                let ty = function.registers[*register];
                *register = *register_names[index(*register)].get_or_insert_with(|| registers.alloc(ty));
            }
            _ => {}
        }
        insts.alloc(Inst { op, ..function[old] });
    }
    function.body.iter_mut().for_each(|value| *value = rename(*value));
    (function.insts, function.registers) = (insts, registers);
    names
}
