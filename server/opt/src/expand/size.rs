//! Measures one round of a loop as NVVM's unroller does.

use ir::{Compare, Op, Unroll, Value, VariableId};

use super::Expander;
use super::rolled::Round;
use crate::index;
use crate::partial::is_countable;
use crate::thresholds;

#[derive(Default)]
pub(super) struct Size {
    /// What one more copy of the body costs.
    pub cost: u64,
    /// The local variables that are indexed by something that changes in the loop.
    pub indexed: Vec<VariableId>,
    /// The most elements that one of them has.
    pub elements: u64,
    /// The `k` of an `if (i == k)` that is around every such access.
    pub key: Option<Value>,
    /// Whether the loop itself computes the key, as in `if (i == k / 32)`.
    pub computes_key: bool,
    /// Whether it holds a launch whose block or shared size changes in the loop.
    pub varies_launch: bool,
    is_unguarded: bool,
}

/// For each instruction from `start` on.
struct Marks {
    start: usize,
    varies: Vec<bool>,
    is_used: Vec<bool>,
}

impl Marks {
    fn varies(&self, value: Value) -> bool {
        index(value).checked_sub(self.start).is_some_and(|at| self.varies[at])
    }
}

impl Expander<'_> {
    pub fn size(&self, round: &Round) -> Size {
        let count = self.code.count() - round.start;
        let mut marks = Marks { start: round.start, varies: vec![false; count], is_used: vec![false; count] };
        let mut size = Size::default();
        self.survey(round, &round.body, None, &mut marks, &mut size);
        size.key.take_if(|_| size.is_unguarded);
        size.computes_key = size.key.is_some_and(|key| {
            let key = if let Op::Convert(inner) = self.code[key].op { inner } else { key };
            matches!(self.code[key].op, Op::Binary(..)) && index(key) >= round.start
        });
        // The test and the jump that close the loop are not copied.
        size.cost = self.cost(&round.body, &mut marks).saturating_sub(2).max(1);
        size
    }

    fn survey(&self, round: &Round, block: &[Value], key: Option<Value>, marks: &mut Marks, size: &mut Size) {
        for &value in block {
            let inst = &self.code[value];
            let mut varies = !inst.op.is_pure();
            inst.op.for_each_operand(|operand| varies |= marks.varies(operand));
            marks.varies[index(value) - marks.start] = varies;
            match inst.op {
                Op::Load { address, .. } => self.note_index(address, inst.ty.size(), key, marks, size),
                Op::Store { address, ref values, .. } => {
                    let bytes = values.first().map_or(1, |&first| self.code[first].ty.size());
                    self.note_index(address, bytes, key, marks, size);
                }
                Op::Launch { ref operands, .. } => {
                    size.varies_launch |= operands.iter().take(7).skip(3).any(|&figure| marks.varies(figure));
                }
                Op::If { condition, ref then, ref otherwise } => {
                    self.survey(round, then, self.key(round, condition, marks).or(key), marks, size);
                    self.survey(round, otherwise, key, marks, size);
                }
                ref op => op.blocks().for_each(|inner| self.survey(round, inner, key, marks, size)),
            }
        }
    }

    fn key(&self, round: &Round, condition: Value, marks: &Marks) -> Option<Value> {
        let Op::Compare(Compare::Equal, a, b) = self.code[condition].op else { return None };
        let is_counter = |value: Value| {
            let value = if let Op::Convert(inner) = self.code[value].op { inner } else { value };
            round.carried.iter().any(|one| one.current == value)
        };
        let is_key = |value| !marks.varies(value) && self.code.known(value).is_none();
        [(a, b), (b, a)]
            .into_iter()
            .find(|&(counter, key)| is_counter(counter) && is_key(key))
            .map(|pair| pair.1)
    }

    fn note_index(&self, address: Value, bytes: u32, key: Option<Value>, marks: &Marks, size: &mut Size) {
        if !marks.varies(address) {
            return;
        }
        let Op::Address(variable) = self.code[self.code.root(address)].op else { return };
        if self.variable(variable).space != ir::Space::Local {
            return;
        }
        let elements = self.size_of(variable).unwrap_or(u64::MAX) / u64::from(bytes.max(1));
        size.elements = size.elements.max(elements);
        if !size.indexed.contains(&variable) {
            size.indexed.push(variable);
        }
        size.key = key;
        size.is_unguarded |= key.is_none();
    }

    /// Goes backwards, so that what nothing uses, and what is hoisted, costs nothing.
    fn cost(&self, block: &[Value], marks: &mut Marks) -> u64 {
        let mut total = 0;
        for &value in block.iter().rev() {
            let (inst, at) = (&self.code[value], index(value) - marks.start);
            if (inst.op.is_pure() || matches!(inst.op, Op::Load { .. })) && !marks.is_used[at] {
                continue;
            }
            if matches!(inst.op, Op::Subscript { .. }) || !marks.varies[at] {
                continue;
            }
            let inner: u64 = inst.op.blocks().map(|inner| self.cost(inner, marks)).sum();
            total += match inst.op {
                Op::Loop { unroll: Unroll::By(1), .. } => thresholds::inner_loop_cost(inner, false),
                Op::Loop { .. } => thresholds::inner_loop_cost(inner, is_countable(&self.code, value)),
                Op::Store { address, .. } | Op::Fill { to: address, .. } | Op::Copy { to: address, .. }
                    if self.is_split_away(address) =>
                {
                    0
                }
                _ => inner + thresholds::cost(inst, |value| &self.code[value], self.fast_math),
            };
            inst.op.for_each_operand(|operand| {
                if let Some(at) = index(operand).checked_sub(marks.start) {
                    marks.is_used[at] = true;
                }
            });
        }
        total
    }

    fn is_split_away(&self, address: Value) -> bool {
        matches!(self.code[self.code.peel(address).0].op, Op::Address(id) if self.variable(id).space == ir::Space::Local)
    }
}
