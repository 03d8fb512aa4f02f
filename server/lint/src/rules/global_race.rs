use crate::Check;
use crate::rule::rule;

rule! {
    /// Two threads reach one byte of global memory, at least one writes it, and nothing orders them.
    ///
    /// ## Why
    /// The result depends on which thread comes first. `__syncthreads` orders the threads of one block
    /// only; different blocks need atomics, or separate launches. Only `cudalint sim` reports this.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void total(const int *values, int *sum) {
    ///     *sum += values[blockIdx.x * blockDim.x + threadIdx.x];
    /// }
    /// void launch(const int *values, int *sum) { total<<<2, 64>>>(values, sum); }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __global__ void total(const int *values, int *sum) {
    ///     atomicAdd(sum, values[blockIdx.x * blockDim.x + threadIdx.x]);
    /// }
    /// void launch(const int *values, int *sum) { total<<<2, 64>>>(values, sum); }
    /// ```
    "global-race", Error, Check::Elsewhere
}
