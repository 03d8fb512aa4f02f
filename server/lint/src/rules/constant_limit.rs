use gpu::CONSTANT_BYTES;

use crate::rule::rule;
use crate::words::{bytes, number};
use crate::{Check, Diagnostic, FileContext};

rule! {
    /// More `__constant__` data in one file than fits.
    ///
    /// ## Why
    /// All the `__constant__` variables of a file share 64 KiB, used or not, and ptxas refuses more.
    ///
    /// ## Example
    /// ```cuda
    /// __constant__ float table[20000];
    ///
    /// __global__ void apply(float *data) { data[threadIdx.x] *= table[blockIdx.x]; }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __device__ float table[20000];
    ///
    /// __global__ void apply(float *data) { data[threadIdx.x] *= table[blockIdx.x]; }
    /// ```
    "constant-limit", Error, Check::File(|cx| Vec::from_iter(check(cx)))
}

fn check(cx: &FileContext) -> Option<Diagnostic> {
    let (variables, used) = analysis::budget::constants_of_file(cx.program);
    let size = |id| cx.program.type_of(id).size.unwrap_or(0);
    let largest = variables.iter().copied().max_by_key(|&id| size(id)).filter(|_| used > CONSTANT_BYTES)?;
    let message = format!(
        "this file declares {} of constant memory, and the limit is {}",
        bytes(used),
        number(CONSTANT_BYTES)
    );
    let found = Diagnostic::new(&RULE, cx.program.variables[largest].span, message)
        .label(format!("this takes {}", bytes(size(largest))))
        .help("declare the large tables `__device__`: global memory is cached too");
    let others = variables.into_iter().filter(|&id| id != largest && size(id) >= used / 20);
    Some(others.fold(found, |found, id| {
        found.related(cx.program.variables[id].span, format!("this takes {}", bytes(size(id))))
    }))
}
