//! Partial unrolling: of loops with `#pragma unroll N`, and of small inner loops.

use std::ops::Index;

use ir::{Function, Inst, Op, Unroll, Value};

use crate::thresholds::{self, LARGEST_RUN_TIME_BODY, RUN_TIME_UNROLL};

/// How many copies of its body NVVM makes of a loop that it does not unroll fully.
pub fn partial_factor(function: &Function, head: Value) -> u32 {
    let Op::Loop { body, unroll } = &function[head].op else { return 1 };
    if !is_counted(function, body) {
        return 1;
    }
    if let Unroll::By(factor) = *unroll {
        return factor.max(1);
    }
    let mut size = 0;
    function.walk(body, &mut |_, inst| size += thresholds::cost(inst, |value| &function[value], false));
    if size <= LARGEST_RUN_TIME_BODY && has_one_way_out(function, head) { RUN_TIME_UNROLL } else { 1 }
}

/// Whether NVVM can work out a loop's trips before it starts, which unrolling it in part takes.
pub(crate) fn is_countable(code: &impl Index<Value, Output = Inst>, head: Value) -> bool {
    code[head].op.blocks().all(|body| is_counted(code, body)) && has_one_way_out(code, head)
}

/// And no loop inside.
fn has_one_way_out(code: &impl Index<Value, Output = Inst>, head: Value) -> bool {
    let mut blocks: Vec<_> = code[head].op.blocks().collect();
    let mut exits = 0;
    while let Some(block) = blocks.pop() {
        for &value in block {
            match &code[value].op {
                Op::Loop { .. } => return false,
                Op::Return(_) => exits += 1,
                Op::Break(target) => exits += u32::from(*target == head),
                op => blocks.extend(op.blocks()),
            }
        }
    }
    exits == 1
}

/// Whether the loop's first test is of a counter that moves by a constant.
fn is_counted(function: &impl Index<Value, Output = Inst>, body: &[Value]) -> bool {
    let is_counter = |value: Value| {
        let value = if let Op::Convert(inner) = function[value].op { inner } else { value };
        let Op::Get(register) = function[value].op else { return false };
        body.iter().rev().any(|&set| match function[set].op {
            Op::Set(other, next) if other == register => match function[next].op {
                Op::Binary(ir::Binary::Add, from, step) | Op::Element { base: from, index: step, .. } => {
                    from == value && matches!(function[step].op, Op::Const(_))
                }
                _ => false,
            },
            _ => false,
        })
    };
    let test = body.iter().find_map(|&value| match function[value].op {
        Op::If { condition, .. } => Some(&function[condition].op),
        _ => None,
    });
    matches!(test, Some(&Op::Compare(_, a, b)) if is_counter(a) || is_counter(b))
}
