//! Turns the optimised IR into a [`Machine`].
//!
//! Many values take no register of their own. Constants and arguments are operands in the constant bank,
//! `p + 4` is `p` with an offset in the instruction, and a product is fused into the sum that uses it.
//! What does not change in a loop is computed before it, and small loops are written out several times.

mod cells;
mod loops;
mod steps;

use ir::{Binary, Function, Intrinsic, Op, Register, Space, Value, VariableId};
use opt::{Sums, index};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::late;
use super::machine::{Cell, Cells, Class, Content, Machine, Node, add_branch, add_step, halves};
use crate::storage::survey::Survey;
use loops::OpenLoop;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Source,
    /// Each instruction as late as it can be, and in the loop that the source has it in.
    Late,
}

/// A size, and the terms of a sum without its constant. A term with no cell stands for itself.
type Neighbourhood = (u32, SmallVec<[(Result<Cell, Value>, i64); 3]>);

struct Lowering<'s, 'a> {
    survey: &'s Survey<'a>,
    function: &'a Function,
    order: Order,
    /// The first are those of the function's `Register`s.
    cells: Vec<Content>,
    /// The cell that each value is read from, if it takes one.
    homes: Vec<Option<Cell>>,
    parts: FxHashMap<Value, SmallVec<[Value; 4]>>,
    /// The products that only one sum uses.
    can_fuse: Vec<bool>,
    /// The factors behind the cell of each fused product.
    factors: FxHashMap<Cell, Cells>,
    sums: Sums,
    /// The first of each group of values that are a constant apart, among those that surely ran before here.
    neighbours: FxHashMap<Neighbourhood, Cell>,
    /// Its keys, oldest first.
    neighbourhoods: Vec<Neighbourhood>,
    /// The cell that each move so far has set.
    assigned: Vec<Cell>,
    /// For each `Register`, whether its last move was of a uniform integer.
    was_set_uniform: Vec<bool>,
    loops: Vec<OpenLoop>,
    /// In a later copy of a loop's body, what the copy before left in each register.
    carried: FxHashMap<Register, Option<Cell>>,
    is_later_copy: bool,
    is_hoisted: Vec<bool>,
    /// The loaded values that have been copied into the frame. A later copy reads them from there.
    is_in_frame: Vec<bool>,
    /// The arrays that are promoted to registers, each with whether it has been written.
    arrays: FxHashMap<VariableId, (Cell, bool)>,
}

/// `promoted` are variables of the frame that are to count as registers, each with its words.
pub fn lower(survey: &Survey, order: Order, promoted: &[(VariableId, u64)]) -> Machine {
    let function = survey.function;
    let of_size = |halves| Content { halves, ..Content::default() };
    let mut cells: Vec<_> = function.registers.values().map(|&ty| of_size(halves(ty))).collect();
    let mut arrays = FxHashMap::default();
    for &(id, words) in promoted {
        arrays.insert(id, (cells.len() as Cell, false));
        cells.push(of_size(2 * words.min(1 << 16) as u32));
    }
    let (parts, can_fuse) = parts_and_products(function);
    let mut lowering = Lowering {
        survey,
        function,
        order,
        cells,
        homes: vec![None; function.insts.len()],
        parts,
        can_fuse,
        factors: FxHashMap::default(),
        sums: Sums::default(),
        neighbours: FxHashMap::default(),
        neighbourhoods: Vec::new(),
        assigned: Vec::new(),
        was_set_uniform: vec![false; function.registers.len()],
        loops: Vec::new(),
        carried: FxHashMap::default(),
        is_later_copy: false,
        is_hoisted: vec![false; function.insts.len()],
        is_in_frame: vec![false; function.insts.len()],
        arrays,
    };
    let body = lowering.block(&function.body);
    Machine { body, cells: lowering.cells, has_loop: !survey.subject.compiled.notes.loops.is_empty() }
}

fn parts_and_products(function: &Function) -> (FxHashMap<Value, SmallVec<[Value; 4]>>, Vec<bool>) {
    let mut parts: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
    let (mut can_fuse, mut is_used) = (vec![false; function.insts.len()], vec![false; function.insts.len()]);
    function.walk(&function.body, &mut |value, inst| {
        if let Op::Part(whole, _) = inst.op {
            parts.entry(whole).or_default().push(value);
        }
        can_fuse[index(value)] = matches!(inst.op, Op::Binary(Binary::Multiply, ..));
        let mut has_room = matches!(inst.op, Op::Binary(Binary::Add | Binary::Subtract, ..));
        inst.op.for_each_operand(|operand| {
            let is_first_use = !std::mem::replace(&mut is_used[index(operand)], true);
            can_fuse[index(operand)] &= has_room && is_first_use;
            has_room &= !can_fuse[index(operand)];
        });
    });
    (parts, can_fuse)
}

impl Lowering<'_, '_> {
    fn block(&mut self, block: &[Value]) -> Vec<Node> {
        let (mut nodes, known) = (Vec::new(), self.neighbourhoods.len());
        let moved = match self.order {
            Order::Late => Some(late::latest(self.function, block)),
            Order::Source => late::streamed(self.function, block, |to| self.space(to) == Some(Space::Local)),
        };
        moved.as_deref().unwrap_or(block).iter().for_each(|&value| self.statement(value, &mut nodes));
        self.forget_neighbours_from(known);
        nodes
    }

    fn forget_neighbours_from(&mut self, known: usize) {
        self.neighbourhoods.drain(known..).for_each(|key| _ = self.neighbours.remove(&key));
    }

    fn statement(&mut self, value: Value, nodes: &mut Vec<Node>) {
        match &self.function[value].op {
            Op::If { then, otherwise, .. } => {
                let test = self.step(value);
                let (then, otherwise) = (self.block(then), self.block(otherwise));
                add_branch(nodes, test, then, otherwise);
            }
            Op::Scope(body) => nodes.push(Node::Scope { label: value, body: self.block(body) }),
            Op::Loop { body, .. } => self.repeat(value, body, nodes),
            Op::Break(target) => nodes.push(Node::Break(*target)),
            Op::Return(_) | Op::Intrinsic(Intrinsic::Exit, _) => {
                add_step(nodes, self.step(value));
                nodes.push(Node::Return);
            }
            // A part gets its cell with the whole.
            Op::Part(..) | Op::Subscript { .. } => {}
            _ if self.is_later_copy && self.is_hoisted[index(value)] => {}
            _ => match self.borrowed_home(value) {
                Some(home) => self.homes[index(value)] = home,
                None => self.instruction(value, nodes),
            },
        }
    }

    fn instruction(&mut self, value: Value, nodes: &mut Vec<Node>) {
        let mut step = self.step(value);
        let content = self.content(&step);
        if self.can_fuse[index(value)] && !content.is_hoisted && !content.class.is_uniform() {
            let cell = self.new_cell(value, content);
            self.factors.insert(cell, step.operands);
            return;
        }
        let neighbourhood = self.neighbourhood(value);
        if let Some(&neighbour) = neighbourhood.as_ref().and_then(|key| self.neighbours.get(key)) {
            self.homes[index(value)] = Some(neighbour);
            return;
        }
        step.results = self.results(value, content);
        if let (Some(key), &[cell]) = (neighbourhood, &step.results[..]) {
            self.neighbours.insert(key.clone(), cell);
            self.neighbourhoods.push(key);
        }
        self.note_access(&mut step);
        self.note_copy(value);
        if !self.loops.is_empty() && !content.is_hoisted {
            self.note_in_loop(value);
        }
        self.is_hoisted[index(value)] = content.is_hoisted;
        match self.loops.get_mut(content.depth) {
            Some(outermost_left) => outermost_left.hoisted.push(step),
            None => add_step(nodes, step),
        }
    }

    fn home(&self, value: Value) -> Option<Cell> {
        self.homes[index(value)]
    }

    fn class(&self, cell: Cell) -> Class {
        self.cells[cell as usize].class
    }

    fn space(&self, pointer: Value) -> Option<Space> {
        self.survey.origins.space(self.survey.program(), pointer)
    }
}
