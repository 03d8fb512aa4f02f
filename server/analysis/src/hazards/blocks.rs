//! Which blocks of a grid to judge.
//!
//! Most kernels do the same in every block, so the first and the last stand for all. But a branch such
//! as `if (blockIdx.x == 3)` gives one block code of its own. So the branches that `blockIdx` decides
//! are worked out for many indexes, and a block is added whenever it takes one of them a new way.

use ir::{Argument, Binary, Builtin, Function, Op, Scalar, Value, eval};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use crate::access::shapes::Scenario;
use crate::lanes::Slice;

pub const FIRST: [u32; 3] = [0; 3];
/// How many blocks are judged beside those that were given.
const MOST_BLOCKS: usize = 12;
/// How many of the lowest indexes are tried along each axis, by the number of axes that matter.
const LOWEST: [u32; 4] = [1, 128, 12, 6];
const MOST_CANDIDATES: usize = 1024;

pub fn last(scenario: Scenario) -> [u32; 3] {
    scenario.launch.map_or(FIRST, |launch| launch.grid.map(|size| size.unwrap_or(1).saturating_sub(1)))
}

/// Whether the launch says that there is such a block.
pub fn is_launched(scenario: Scenario, block: [u32; 3]) -> bool {
    block.iter().zip(last(scenario)).all(|(&index, last)| index <= last)
}

/// The blocks that go a way which none of `judged` goes. If they are too many, also a branch that
/// one of those left out decides.
pub fn singled_out(
    function: &Function,
    slice: &Slice,
    scenario: Scenario,
    judged: &[[u32; 3]],
) -> (Vec<[u32; 3]>, Option<Span>) {
    let mut blocks = Vec::new();
    if !slice.reads_block_index {
        return (blocks, None);
    }
    let mut grid = Grid { function, slice, scenario, tests: Vec::new(), inputs: Vec::new() };
    grid.find_tests();
    let (mut answers, mut ways) = (FxHashSet::default(), FxHashSet::default());
    for block in judged.iter().copied().chain(grid.candidates()) {
        let known = grid.evaluate(block);
        if !answers.insert(grid.tests.iter().map(|test| known.get(test).copied()).collect::<Vec<_>>()) {
            continue;
        }
        let mut new = None;
        grid.follow(&function.body, &known, &mut |span, way| {
            new = new.or(ways.insert((span, way)).then_some(span));
        });
        match new.filter(|_| !judged.contains(&block)) {
            Some(branch) if blocks.len() == MOST_BLOCKS => return (blocks, Some(branch)),
            Some(_) => blocks.push(block),
            None => {}
        }
    }
    (blocks, None)
}

type Known = FxHashMap<Value, u64>;

struct Grid<'a> {
    function: &'a Function,
    slice: &'a Slice,
    scenario: Scenario<'a>,
    /// The truth values that `blockIdx` decides, as the block's first thread has them.
    tests: Vec<Value>,
    /// Those, and all that they are made from, in order.
    inputs: Vec<Value>,
}

impl Grid<'_> {
    fn find_tests(&mut self) {
        // For each value that can be worked out, whether it depends on the block.
        let mut workable: FxHashMap<Value, bool> = FxHashMap::default();
        let mut order = Vec::new();
        self.function.walk(&self.function.body, &mut |value, inst| {
            if !self.slice.runs(value) || !inst.op.is_pure() {
                return;
            }
            let (mut operands, mut is_workable, mut is_by_block) = (0, true, false);
            inst.op.for_each_operand(|operand| {
                operands += 1;
                is_workable &= workable.contains_key(&operand);
                is_by_block |= workable.get(&operand) == Some(&true);
            });
            // A test of the thread alone goes both ways in every block.
            if is_workable
                && (is_by_block || inst.ty != Scalar::Bool)
                && (operands > 0 || self.leaf(value, FIRST).is_some())
            {
                workable.insert(value, is_by_block || matches!(inst.op, Op::Builtin(Builtin::BlockIdx(_))));
                order.push(value);
                self.tests.extend((is_by_block && inst.ty == Scalar::Bool).then_some(value));
            }
        });
        let mut needed = FxHashSet::from_iter(self.tests.iter().copied());
        for value in order.iter().rev() {
            if needed.contains(value) {
                self.function[*value].op.for_each_operand(|operand| _ = needed.insert(operand));
            }
        }
        order.retain(|value| needed.contains(value));
        self.inputs = order;
    }

    fn leaf(&self, value: Value, block: [u32; 3]) -> Option<u64> {
        let (inst, Scenario { shape, launch }) = (&self.function[value], self.scenario);
        let axis = |axis: u8| usize::from(axis).min(2);
        match inst.op {
            Op::Const(bits) => Some(bits),
            Op::Builtin(Builtin::BlockIdx(at)) => Some(block[axis(at)].into()),
            Op::Builtin(Builtin::ThreadIdx(_)) => Some(0),
            Op::Builtin(Builtin::BlockDim(at)) => Some(shape.block[axis(at)].into()),
            Op::Builtin(Builtin::GridDim(at)) => launch?.grid[axis(at)].map(u64::from),
            Op::Argument(n) => match launch?.arguments.get(n as usize)? {
                &Argument::Bits(bits) => Some(eval::normalize(inst.ty, bits)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Along each axis that a test reads: the lowest indexes, and those beside a number that one names.
    fn candidates(&self) -> Vec<[u32; 3]> {
        let reads = |axis: u8| {
            self.inputs.iter().any(|&value| self.function[value].op == Op::Builtin(Builtin::BlockIdx(axis)))
        };
        let axes = [0, 1, 2].map(reads);
        let lowest = LOWEST[axes.iter().filter(|&&is_read| is_read).count()];
        let numbers = self.inputs.iter().filter_map(|&value| u16::try_from(self.leaf(value, FIRST)?).ok());
        let named = numbers.flat_map(|n| u32::from(n.saturating_sub(1))..=u32::from(n) + 1);
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let size = self.scenario.launch.and_then(|launch| launch.grid[axis]).unwrap_or(u32::MAX);
            let mut indexes: Vec<u32> = (0..lowest).chain(named.clone()).collect();
            indexes.retain(|&index| index == 0 || (axes[axis] && index < size));
            indexes.sort_unstable();
            indexes.dedup();
            indexes
        });
        let rows = z.iter().flat_map(|&k| y.iter().map(move |&j| (j, k)));
        rows.flat_map(|(j, k)| x.iter().map(move |&i| [i, j, k])).take(MOST_CANDIDATES).collect()
    }

    fn evaluate(&self, block: [u32; 3]) -> Known {
        let mut known = Known::default();
        for &value in &self.inputs {
            let inst = &self.function[value];
            let bits = self.leaf(value, block).or_else(|| {
                eval::fold_with(self.function, &inst.op, inst.ty, |operand| known.get(&operand).copied())
            });
            known.extend(bits.map(|bits| (value, bits)));
        }
        known
    }

    /// Reports the way that a block takes at each branch that it may come to; None is either way.
    /// Returns whether it may get to the end.
    fn follow(&self, code: &[Value], known: &Known, report: &mut impl FnMut(Span, Option<bool>)) -> bool {
        code.iter().filter(|&&value| self.slice.runs(value)).all(|&value| match &self.function[value].op {
            Op::If { condition, then, otherwise } => {
                let way = self.truth(*condition, known, 8);
                report(self.function[value].span, way);
                let first = way != Some(false) && self.follow(then, known, report);
                (way != Some(true) && self.follow(otherwise, known, report)) || first
            }
            Op::Scope(body) | Op::Loop { body, .. } => {
                self.follow(body, known, report);
                true
            }
            Op::Break(_) | Op::Return(_) => false,
            _ => true,
        })
    }

    /// A test of the block may settle a condition of which it is only a part.
    fn truth(&self, condition: Value, known: &Known, depth: u32) -> Option<bool> {
        if let Some(bits) = known.get(&condition).copied().or(self.function.constant(condition)) {
            return Some(bits != 0);
        }
        let truth = |operand| self.truth(operand, known, depth.checked_sub(1)?);
        match self.function[condition].op {
            Op::Unary(ir::Unary::Not, a) => truth(a).map(|holds| !holds),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) => {
                let (deciding, a, b) = (Some(op == Binary::Or), truth(a), truth(b));
                if a == deciding || b == deciding { deciding } else { a.and(b) }
            }
            Op::Select { condition, then, otherwise } => match truth(condition) {
                Some(holds) => truth(if holds { then } else { otherwise }),
                None => truth(then).filter(|&holds| truth(otherwise) == Some(holds)),
            },
            _ => None,
        }
    }
}
