use ir::Space;

use crate::accesses::{self, Place};
use crate::rule::rule;
use crate::{Check, Context, Diagnostic};

rule! {
    /// A read of `__constant__` memory whose address differs from lane to lane.
    ///
    /// ## Why
    /// The constant cache serves one address at a time. It is as fast as a register when a whole warp
    /// reads one element, and takes a turn for each different one. The rule speaks from 4 addresses.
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

fn check(cx: &Context) -> Vec<Diagnostic> {
    let least = f64::from(cx.thresholds.constant_divergence.max(2));
    let costly = accesses::places(cx, Space::Constant)
        .filter(|place| place.ratio >= least && !place.access.operation.writes());
    costly.map(|place| report(cx, &place)).collect()
}

fn report(cx: &Context, &Place { access, cost, .. }: &Place) -> Diagnostic {
    let (action, addresses) =
        (accesses::action_on(cx, access.operation, access.object, access.span), cost.worst.ways);
    let message = format!(
        "a warp asks constant memory for {addresses} addresses in this {action}, and gets them one at a time"
    );
    let finding = Diagnostic::new(&RULE, access.span, message)
        .label(format!("takes {addresses} turns"))
        .weight(addresses.into())
        .help("declare the table `__device__ const`, or copy it to shared memory first");
    accesses::with_shape(cx, finding, &cost.shape)
}
