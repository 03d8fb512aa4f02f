use analysis::spaces::Pointer;

use crate::describe_address::{declared, origins};
use crate::rule::rule;
use crate::{Check, Context, Diagnostic, Level};

rule! {
    /// A pointer that may point into more than one address space.
    ///
    /// ## Why
    /// The compiler has to use generic loads and stores, which find the space at run time, and a
    /// private variable behind such a pointer cannot stay in a register. That is correct, only slower.
    ///
    /// Compute capability 1.x has no generic addresses. There a pointer that cannot be traced is
    /// assumed to be global, which is wrong if it is not, so this is a warning.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void pick(const float *in, float *out, bool staged) {
    ///     __shared__ float tile[256];
    ///     tile[threadIdx.x] = in[threadIdx.x];
    ///     __syncthreads();
    ///     const float *from = staged ? tile : in;
    ///     out[threadIdx.x] = from[255 - threadIdx.x];
    /// }
    /// ```
    ///
    /// ## Instead
    /// Decide at compile time, or choose between the values:
    /// ```cuda
    /// __global__ void pick(const float *in, float *out, bool staged) {
    ///     __shared__ float tile[256];
    ///     tile[threadIdx.x] = in[threadIdx.x];
    ///     __syncthreads();
    ///     out[threadIdx.x] = staged ? tile[255 - threadIdx.x] : in[255 - threadIdx.x];
    /// }
    /// ```
    "generic-pointer", Info, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    cx.facts.spaces.generic.iter().map(|pointer| finding(cx, pointer)).collect()
}

fn finding(cx: &Context, pointer: &Pointer) -> Diagnostic {
    let message = format!("{} may be in {}", cx.quote(pointer.span), origins(cx, &pointer.origins));
    let mut found = Diagnostic::new(&RULE, pointer.span, message).label("its space is found at run time");
    for &origin in &pointer.origins {
        if let Some(((variable, span), space)) = declared(cx, origin).zip(origin.space(cx.program())) {
            found = found.related(span, format!("{}: {} memory", cx.name(variable), space.name()));
        }
    }
    let arch = cx.subject.target.arch;
    if arch.is_first_generation() {
        found.level = Level::Warning;
        found = found.label("assumed to be global").note(format!(
            "{arch} has no generic addresses: the result is wrong unless it is in global memory"
        ));
    } else {
        found = found.note("a generic access is a little slower, and is never merged with its neighbours");
    }
    found.help("use one pointer for each space, and branch around the accesses or make the choice a template parameter")
}
