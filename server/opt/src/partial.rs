//! Partial unrolling: of loops with `#pragma unroll N`, and of small inner loops.

use ir::{Function, Op, Unroll, Value};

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
    let (mut size, mut exits, mut has_loop) = (0, 0, false);
    function.walk(body, &mut |_, inst| {
        size += thresholds::cost(inst, |value| &function[value], false);
        exits += u32::from(matches!(inst.op, Op::Return(_)) || inst.op == Op::Break(head));
        has_loop |= matches!(inst.op, Op::Loop { .. });
    });
    if size <= LARGEST_RUN_TIME_BODY && exits == 1 && !has_loop { RUN_TIME_UNROLL } else { 1 }
}

/// Whether the loop's first test is of a counter that moves by a constant.
fn is_counted(function: &Function, body: &[Value]) -> bool {
    let is_counter = |value: Value| {
        let value = if let Op::Convert(inner) = function[value].op { inner } else { value };
        let Op::Get(register) = function[value].op else { return false };
        body.iter().rev().any(|&set| match function[set].op {
            Op::Set(other, next) if other == register => match function[next].op {
                Op::Binary(ir::Binary::Add, from, step) | Op::Element { base: from, index: step, .. } => {
                    from == value && function.constant(step).is_some()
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
