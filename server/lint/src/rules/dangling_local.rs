use analysis::spaces::dangling::{self, Dangling, Way};

use crate::rule::rule;
use crate::{Check, Diagnostic, FileContext};

rule! {
    /// A pointer that outlives the local variable that it points to.
    ///
    /// ## Why
    /// A local variable ends with its block, and its place goes to others. A pointer to it that is
    /// returned, left in the caller's or in global memory, or used after the block, reads whatever is
    /// there then. In any other thread it never meant this variable at all.
    ///
    /// An address that is stored as an integer is only a number, and is not reported.
    ///
    /// ## Example
    /// ```cuda
    /// __device__ float *weights(float x) {
    ///     float pair[2] = {1.0f - x, x};
    ///     return pair;
    /// }
    ///
    /// __global__ void blend(float *data) { data[threadIdx.x] = weights(data[threadIdx.x])[0]; }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __device__ float2 weights(float x) { return make_float2(1.0f - x, x); }
    ///
    /// __global__ void blend(float *data) { data[threadIdx.x] = weights(data[threadIdx.x]).x; }
    /// ```
    "dangling-local", Error, Check::File(check)
}

fn check(cx: &FileContext) -> Vec<Diagnostic> {
    dangling::find(cx.program).iter().map(|dangling| finding(cx, dangling)).collect()
}

fn finding(cx: &FileContext, dangling: &Dangling) -> Diagnostic {
    let variable = &cx.program.variables[dangling.variable];
    let name =
        if variable.name.is_empty() { "a temporary".to_owned() } else { format!("`{}`", variable.name) };
    let owner = variable.owner.map_or("", |owner| &cx.program.functions[owner].name);
    let (message, label, help) = match dangling.way {
        Way::Returned => (
            format!("`{owner}` returns the address of {name}, which ends when it returns"),
            "returned here",
            "return the value itself, in a struct if it is an array, or let the caller provide the storage",
        ),
        Way::Stored => (
            format!("the address of {name} is stored in memory that outlives `{owner}`"),
            "stored here",
            "copy the value instead, or keep it in shared or global memory",
        ),
        Way::Used => (
            format!("{name} is used through a pointer after its block has ended"),
            "used here",
            "declare it in the outer block",
        ),
    };
    Diagnostic::new(&RULE, dangling.span, message)
        .label(label)
        .related(variable.span, "declared here")
        .help(help)
}
