//! Partial unrolling: of loops with `#pragma unroll N`, and of small inner loops.

use ir::{Function, Op, Unroll, Value};

use crate::thresholds::{self, LARGEST_RUN_TIME_BODY, RUN_TIME_UNROLL};

/// How many copies of its body NVVM makes of a loop that it does not unroll fully.
pub fn partial_factor(function: &Function, head: Value) -> u32 {
    let Op::Loop { body, unroll } = &function[head].op else { return 1 };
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
