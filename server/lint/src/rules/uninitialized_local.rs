use crate::Check;
use crate::rule::rule;

rule! {
    /// A thread uses one of its own variables before it has written it.
    ///
    /// ## Why
    /// The variable holds whatever was in the register or the frame, which changes with the compiler and
    /// its flags. Only `cudalint sim` reports this.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void columnSums(const float *in, float *out) {
    ///     float sum;
    ///     for (int row = 0; row < 8; ++row) sum += in[row * 32 + threadIdx.x];
    ///     out[threadIdx.x] = sum;
    /// }
    /// void launch(const float *in, float *out) { columnSums<<<1, 32>>>(in, out); }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __global__ void columnSums(const float *in, float *out) {
    ///     float sum = 0.0f;
    ///     for (int row = 0; row < 8; ++row) sum += in[row * 32 + threadIdx.x];
    ///     out[threadIdx.x] = sum;
    /// }
    /// void launch(const float *in, float *out) { columnSums<<<1, 32>>>(in, out); }
    /// ```
    "uninitialized-local", Error, Check::Elsewhere
}
