//! What a kernel's loops and branches mean for its pipeline.

use ir::{Intrinsic, Mbarrier, Op, Sync, Value};
use opt::index;
use rustc_hash::FxHashSet;

use super::{Planner, Question, is_operation, may_be_shared};
use crate::lanes::{Operand, memory_operands};

impl Planner<'_> {
    /// Takes a block after which nothing happens.
    pub(super) fn mark_last_loops(&mut self, block: &[Value]) {
        let Planner { program, function, origins, .. } = *self;
        let matters = |&outer: &Value| {
            let mut found = false;
            function.walk(&[outer], &mut |value, inst| {
                let is_shared = |operand: &Operand| may_be_shared(program, origins, operand.address);
                found = found
                    || inst.op.sync().orders_memory()
                    || memory_operands(function, value).iter().any(is_shared);
            });
            found
        };
        let Some(last) = block.iter().copied().rfind(matters) else { return };
        match function[last].op {
            Op::Loop { ref body, .. } => {
                let mut has_ring = false;
                function.walk(body, &mut |inner, _| has_ring |= self.needs[index(inner)].is_ring);
                let need = &mut self.needs[index(last)];
                (need.is_last, need.is_over_tiles) = (true, has_ring);
            }
            ref op => op.blocks().for_each(|inner| self.mark_last_loops(inner)),
        }
    }

    /// The branches, scopes and loops around an instruction, innermost first.
    pub(super) fn around(&self, value: Value) -> impl Iterator<Item = Value> + '_ {
        std::iter::successors(self.parents[index(value)], |&inner| self.parents[index(inner)])
    }

    pub(super) fn mark_questions(&mut self) {
        let (function, mut holders) = (self.function, FxHashSet::default());
        for (value, inst) in function.insts.iter() {
            if matches!(inst.op.sync(), Sync::Pipeline | Sync::Block)
                || matches!(inst.op, Op::Intrinsic(Intrinsic::Commit(_), _))
            {
                self.around(value).take_while(|&outer| holders.insert(outer)).count();
            }
        }
        // Where a branch is several of these, the last counts.
        let mut questions = Vec::from_iter(holders.iter().map(|&outer| (0, outer, Some(Question::Plain))));
        for (&label, jumps) in self.breaks.iter().filter(|(label, _)| holders.contains(label)) {
            for &jump in jumps {
                let mut inner = jump;
                for outer in self.around(jump).take_while(|&outer| outer != label) {
                    questions.push(match (&function[label].op, &function[outer].op) {
                        _ if self.needs[index(label)].is_ring => (3, outer, None),
                        (Op::Loop { body, .. }, Op::If { then, .. }) if self.repeats_itself(body) => {
                            let if_true = then.contains(&inner);
                            (1 + u8::from(if_true), outer, Some(Question::EndsWait { if_true }))
                        }
                        _ => (0, outer, Some(Question::Plain)),
                    });
                    inner = outer;
                }
            }
        }
        questions.sort_by_key(|&(rank, ..)| rank);
        questions.into_iter().for_each(|(_, branch, question)| self.needs[index(branch)].question = question);
    }

    /// Whether no round of a loop hands the next a value that matters here, so that two stand for all.
    fn repeats_itself(&self, body: &[Value]) -> bool {
        let function = self.function;
        let (mut changed, mut carried, mut repeats) = (FxHashSet::default(), FxHashSet::default(), true);
        function.walk(body, &mut |_, inst| {
            if let Op::Set(register, _) = inst.op {
                changed.insert(register);
            }
        });
        function.walk(body, &mut |value, inst| {
            let mut is_carried = matches!(inst.op, Op::Get(register) if changed.contains(&register));
            inst.op.for_each_operand(|operand| is_carried |= carried.contains(&operand));
            carried.extend(is_carried.then_some(value));
            let is_handed_on = match inst.op {
                Op::Set(_, stored) => is_carried && !matches!(function[stored].op, Op::Get(_)),
                Op::Store { .. } | Op::Atomic { .. } => true,
                _ => false,
            };
            repeats &= !(is_handed_on && self.needs[index(value)].runs);
        });
        repeats
    }

    pub(super) fn mark_loops(&mut self, operations: &[Value]) {
        let function = self.function;
        for &operation in operations {
            let around =
                self.around(operation).filter(|&outer| matches!(function[outer].op, Op::Loop { .. }));
            let mut loops = Vec::from_iter(around).into_iter().peekable();
            if let Op::Intrinsic(Intrinsic::Mbarrier(Mbarrier::Test), _) = function[operation].op
                && let Some(&innermost) = loops.peek()
            {
                let mut count = 0;
                function.walk(&[innermost], &mut |_, inst| count += u32::from(is_operation(&inst.op)));
                self.needs[index(operation)].spins = count == 1;
                loops.next_if(|_| count == 1);
            }
            loops.for_each(|outer| self.needs[index(outer)].is_ring = true);
        }
    }
}
