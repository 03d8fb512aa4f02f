use analysis::access::Object;
use ir::{Function, Op, Space, Value};
use source::Span;

use crate::accesses::{self, Place};
use crate::rule::rule;
use crate::{Check, Context, Degree, Diagnostic, impact, strides};

rule! {
    /// A read of `__constant__` memory whose address differs from lane to lane.
    ///
    /// ## Why
    /// The constant cache serves one address at a time. It is as fast as a register when a whole
    /// warp reads one element, and takes a turn for each different one. A read is reported from 4 addresses
    /// on, unless it copies the table to shared memory.
    ///
    /// ## Example
    /// ```cuda
    /// __constant__ float weights[32];
    ///
    /// __global__ void weigh(float *data) {
    ///     data[threadIdx.x] *= weights[threadIdx.x % 32];
    /// }
    /// ```
    ///
    /// ## Instead
    /// Keep such a table in global memory, where neighbouring lanes are served together.
    /// ```cuda
    /// __device__ float weights[32];
    ///
    /// __global__ void weigh(float *data) {
    ///     data[threadIdx.x] *= weights[threadIdx.x % 32];
    /// }
    /// ```
    "constant-divergence", Warning, Check::Function(check)
}

const USUAL_ADDRESSES: u32 = 4;
/// Operations between a read and its store that still make a copy, as those of a rotation do.
const STAGING_DEPTH: u32 = 4;

fn check(cx: &Context) -> Vec<Diagnostic> {
    let threshold = cx.thresholds.constant_divergence;
    let least = f64::from(threshold.unwrap_or(USUAL_ADDRESSES).max(2));
    let costly = accesses::places(cx, Space::Constant)
        .filter(|place| place.ratio >= least && !place.access.operation.writes());
    let found = costly.filter(|place| !is_staged(cx, place.access.span)).map(|place| report(cx, &place));
    impact::settle(found.collect(), threshold.is_some())
}

/// Whether a read only fills a table in shared memory, which is the cure for the others.
fn is_staged(cx: &Context, read: Span) -> bool {
    let (program, function) = (cx.program(), &cx.subject.compiled.expanded);
    let origins = &cx.subject.compiled.expanded_origins;
    let mut is_so = false;
    function.walk(&function.body, &mut |_, inst| {
        if let Op::Store { address, ref values, .. } = inst.op
            && origins.space(program, address) == Some(Space::Shared)
        {
            is_so |= values.iter().any(|&value| is_made_of(function, value, read, STAGING_DEPTH));
        }
    });
    is_so
}

/// Whether a value is what was read there, changed by nothing but constants.
fn is_made_of(function: &Function, value: Value, read: Span, depth: u32) -> bool {
    let inst = &function[value];
    match inst.op {
        Op::Load { .. } => inst.span == read,
        ref op if op.is_pure() && depth > 0 => {
            let mut operands = Vec::new();
            op.for_each_operand(|operand| operands.push(operand));
            operands.retain(|&operand| function.constant(operand).is_none());
            !operands.is_empty()
                && operands.iter().all(|&operand| is_made_of(function, operand, read, depth - 1))
        }
        _ => false,
    }
}

fn report(cx: &Context, place: &Place) -> Diagnostic {
    let &Place { access, cost, .. } = place;
    let table = strides::buffer_name(cx, access);
    let (action, addresses) =
        (accesses::action_on(cx, access.operation, access.object, access.span), cost.worst.ways);
    let message = format!(
        "a warp asks constant memory for {addresses} addresses in this {action}, and gets them one at a time"
    );
    let finding = Diagnostic::new(&RULE, access.span, message)
        .label(format!("takes {addresses} turns"))
        .degree(Degree::times(addresses.into()))
        .help(format!("declare {table} `__device__ const`, or copy it to shared memory first"));
    let declared = match access.object {
        Object::Variable(id) => cx.program().variables[id].span,
        _ => cx.function().span,
    };
    let cause = Some(cx.cause_at(declared, format!("keeping {table} in constant memory")));
    accesses::with_setting(cx, Diagnostic { cause, ..finding }, place)
}
