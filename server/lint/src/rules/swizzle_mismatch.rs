use crate::describe_pipeline::{describe_mismatch, tile_help};
use crate::rule::rule;
use crate::witnesses::steps;
use crate::{Check, Context, Diagnostic};

rule! {
    /// Threads index a tensor copy's tile for another swizzle than its tensor map has.
    ///
    /// ## Why
    /// A swizzled map exchanges the 16-byte chunks of each row, so an index with no XOR, or with that
    /// of another mode, gets other columns than it names. The XOR follows the shared address, so it is
    /// also wrong in a tile that does not start where the pattern does: at a multiple of 1,024 bytes for
    /// the 128-byte mode.
    ///
    /// The rule needs a launch that gives the map. An index is reported if it would take the same columns
    /// from each row under another swizzle. A tile that is changed in place and stored again is left alone.
    /// If the access has a bank conflict too, `bank-conflict` says this in its place.
    ///
    /// ## Example
    /// ```cuda
    /// #include <cuda.h>
    /// __global__ void number(const __grid_constant__ CUtensorMap map) {
    ///     __shared__ alignas(1024) int tile[8][32];
    ///     int row = threadIdx.x / 32, column = threadIdx.x % 32;
    ///     tile[row][column] = column;
    ///     asm volatile("fence.proxy.async;");
    ///     __syncthreads();
    ///     if (threadIdx.x == 0) {
    ///         asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
    ///                      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
    ///                      :: "l"(&map), "r"(unsigned(__cvta_generic_to_shared(tile))));
    ///     }
    /// }
    /// void launch(int *out) {
    ///     cuuint64_t sizes[] = {32, 8}, strides[] = {128};
    ///     cuuint32_t box[] = {32, 8}, steps[] = {1, 1};
    ///     CUtensorMap map;
    ///     cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, out, sizes, strides, box, steps,
    ///                            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
    ///                            CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    ///     number<<<1, 256>>>(map);
    /// }
    /// ```
    ///
    /// ## Instead
    /// XOR the number of the chunk with that of the row.
    /// ```cuda
    /// #include <cuda.h>
    /// __global__ void number(const __grid_constant__ CUtensorMap map) {
    ///     __shared__ alignas(1024) int tile[8][32];
    ///     int row = threadIdx.x / 32, column = threadIdx.x % 32;
    ///     tile[row][(column / 4 ^ row) * 4 + column % 4] = column;
    ///     asm volatile("fence.proxy.async;");
    ///     __syncthreads();
    ///     if (threadIdx.x == 0) {
    ///         asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
    ///                      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
    ///                      :: "l"(&map), "r"(unsigned(__cvta_generic_to_shared(tile))));
    ///     }
    /// }
    /// void launch(int *out) {
    ///     cuuint64_t sizes[] = {32, 8}, strides[] = {128};
    ///     cuuint32_t box[] = {32, 8}, steps[] = {1, 1};
    ///     CUtensorMap map;
    ///     cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, out, sizes, strides, box, steps,
    ///                            CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
    ///                            CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    ///     number<<<1, 256>>>(map);
    /// }
    /// ```
    "swizzle-mismatch", Warning, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    let wrong = cx.facts.pipeline.tile_uses.iter().filter(|tile| !tile.is_undone);
    let report = |tile: &analysis::pipeline::TileUse| {
        let (message, span) = (describe_mismatch(cx, tile)?, tile.access.step.span);
        if super::bank_conflict::is_reported(cx, span) {
            return None;
        }
        let finding = Diagnostic::new(&RULE, steps::site(cx, &tile.access.step), message)
            .label("reaches other columns than it names")
            .help(tile_help(tile));
        Some(steps::related(cx, finding, &tile.copy, "the tensor copy"))
    };
    wrong.filter_map(report).collect()
}
