use analysis::access::Object;
use analysis::hazards::{Hazard, HazardKind};

use crate::rule::rule;
use crate::{Check, Context, Diagnostic, accesses, witnesses, words};

rule! {
    /// An access at an address that is not a multiple of its width.
    ///
    /// ## Why
    /// The GPU ends the kernel with "misaligned address". It usually comes from a cast to a vector type
    /// after padding a row by one element, or from carving a wide type out of dynamic shared memory
    /// after a narrow one. A buffer that a launch passes is taken to start where `cudaMalloc` put it.
    ///
    /// ## Example
    /// ```cuda
    /// // cudalint: block(8)
    /// __global__ void first_column(const float4 *in, float *out) {
    ///     __shared__ __align__(16) float rows[8][5];
    ///     *reinterpret_cast<float4 *>(rows[threadIdx.x]) = in[threadIdx.x];
    ///     __syncthreads();
    ///     out[threadIdx.x] = rows[7 - threadIdx.x][0];
    /// }
    /// ```
    ///
    /// ## Instead
    /// Keep each row a whole number of vectors long.
    /// ```cuda
    /// // cudalint: block(8)
    /// __global__ void first_column(const float4 *in, float *out) {
    ///     __shared__ __align__(16) float rows[8][4];
    ///     *reinterpret_cast<float4 *>(rows[threadIdx.x]) = in[threadIdx.x];
    ///     __syncthreads();
    ///     out[threadIdx.x] = rows[7 - threadIdx.x][0];
    /// }
    /// ```
    "misaligned-access", Error, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    let report = |hazard: &Hazard| {
        let HazardKind::Misaligned { object, offset, operation, width, align, remainder } = hazard.kind
        else {
            return None;
        };
        let (action, thread) =
            (accesses::action_on(cx, operation, object, hazard.span), witnesses::thread(hazard));
        let place = match offset {
            Some(offset) => format!("at byte {offset}, which is not a multiple of {align}"),
            None => format!("{} past a multiple of {align}", words::bytes(remainder.into())),
        };
        let message = format!(
            "misaligned {action}: {thread} {} {} {place}",
            accesses::verb(operation),
            words::bytes(width.into())
        );
        let mut finding = Diagnostic::new(&RULE, hazard.span, message)
            .label(format!("needs an address that is a multiple of {align}"))
            .note("the kernel ends with the error \"misaligned address\"")
            .help(format!(
                "make every offset and row length a multiple of {align} bytes, or use narrower accesses"
            ));
        if let Object::Variable(variable) = object {
            finding = finding.related(
                cx.program().variables[variable].span,
                format!("declared as `{}`", cx.program().type_of(variable).name),
            );
        }
        Some(witnesses::with_shape(cx, finding, hazard))
    };
    cx.facts.hazards.iter().filter_map(report).collect()
}
