use analysis::access::Outcome;

use crate::rule::rule;
use crate::{Check, Context, Diagnostic, accesses};

rule! {
    /// An access whose cost can't be worked out from the source.
    ///
    /// ## Why
    /// The other rules are silent on an address that depends on data, or on code that is not
    /// understood. Turn this one on to see where silence does not mean "cheap". `cudalint sim` counts
    /// such accesses on data that you give it.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void gather(const int *order, const float *in, float *out) {
    ///     out[threadIdx.x] = in[order[threadIdx.x]];
    /// }
    /// ```
    ///
    /// ## Instead
    /// Where the order follows a rule, compute it.
    /// ```cuda
    /// __global__ void gather(const float *in, float *out) {
    ///     out[threadIdx.x] = in[threadIdx.x ^ 1];
    /// }
    /// ```
    "unknown-cost", Off, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    accesses::one_for_each_span(cx.facts.accesses.accesses.iter().filter_map(|access| {
        let Outcome::Unknown(unknown) = &access.outcome else { return None };
        let action = accesses::action_on(cx, access.operation, access.object, access.span);
        let message =
            format!("the cost of this {action} is unknown, because {}", accesses::why_unknown(cx, unknown));
        let finding =
            Diagnostic::new(&RULE, access.span, message).help("`cudalint sim` counts it on real data");
        Some(if unknown.cause == access.span {
            finding
        } else {
            finding.related(unknown.cause, "the address depends on this")
        })
    }))
}
