use analysis::hazards::{Hazard, HazardKind};

use crate::rule::rule;
use crate::{Check, Context, Diagnostic, witnesses};

rule! {
    /// A read of shared memory that no thread has written.
    ///
    /// ## Why
    /// Shared memory starts with whatever an earlier block left there. That is often zero in a small
    /// test, and something else in production. A read is reported only if the value goes on to decide a
    /// branch or to reach global memory.
    ///
    /// ## Example
    /// ```cuda
    /// // cudalint: block(128)
    /// __global__ void fold(const int *in, int *out) {
    ///     __shared__ int part[128];
    ///     if (threadIdx.x < 100) part[threadIdx.x] = in[threadIdx.x];
    ///     __syncthreads();
    ///     if (threadIdx.x < 64) out[threadIdx.x] = part[threadIdx.x] + part[threadIdx.x + 64];
    /// }
    /// ```
    ///
    /// ## Instead
    /// Fill the rest with a neutral value.
    /// ```cuda
    /// // cudalint: block(128)
    /// __global__ void fold(const int *in, int *out) {
    ///     __shared__ int part[128];
    ///     part[threadIdx.x] = threadIdx.x < 100 ? in[threadIdx.x] : 0;
    ///     __syncthreads();
    ///     if (threadIdx.x < 64) out[threadIdx.x] = part[threadIdx.x] + part[threadIdx.x + 64];
    /// }
    /// ```
    "uninitialized-shared", Error, Check::Function(check)
}

const WRITES_SHOWN: usize = 3;

fn check(cx: &Context) -> Vec<Diagnostic> {
    let report = |hazard: &Hazard| {
        let HazardKind::Uninitialized { touch, writes } = &hazard.kind else { return None };
        let message = format!("{}, which no thread has written", witnesses::action(cx, hazard, touch));
        let finding = Diagnostic::new(&RULE, hazard.span, message)
            .label("holds what an earlier block left there")
            .help("write a neutral value such as 0 first, and then call `__syncthreads()`");
        let writes = writes.iter().filter(|&&write| write != hazard.span).take(WRITES_SHOWN);
        let finding =
            writes.fold(finding, |finding, &write| finding.related(write, "this writes only other elements"));
        Some(witnesses::with_shape(cx, finding, hazard))
    };
    cx.facts.hazards.iter().filter_map(report).collect()
}
