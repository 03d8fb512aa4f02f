use crate::rule::rule;
use crate::{Check, Context, Diagnostic};

rule! {
    /// Rows reached through a table of pointers, as in `T **rows`.
    ///
    /// ## Why
    /// Each access waits for two trips to global memory, one after the other: first for the row's
    /// pointer, then for the element. Rows that were allocated apart also keep lanes in different rows
    /// from sharing sectors.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void scale(float **rows, float gain) {
    ///     rows[blockIdx.x][threadIdx.x] *= gain;
    /// }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __global__ void scale(float *rows, int pitch, float gain) {
    ///     rows[blockIdx.x * pitch + threadIdx.x] *= gain;
    /// }
    /// ```
    "pointer-chasing", Info, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    let findings = cx.facts.spaces.chases.iter().map(|chase| {
        let table = &cx.program().variables[chase.table];
        let message = format!("{} takes two dependent trips to global memory", cx.quote(chase.access));
        Diagnostic::new(&RULE, chase.access, message)
            .label("this waits for the row's pointer")
            .related(table.span, format!("`{}` is a table of pointers", table.name))
            .related(chase.row, "the row's pointer is loaded here")
            .help(format!(
                "keep the rows in one flat array, and index it as `{}[row * pitch + column]`",
                table.name
            ))
    });
    findings.collect()
}
