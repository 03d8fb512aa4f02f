use analysis::storage::{CauseKind, Certainty, Cure, Place, Placement, Reason};
use ir::TypeKind;
use source::Span;

use crate::describe_storage::{label, refusal};
use crate::rule::rule;
use crate::{Cause, Check, Context, Degree, Diagnostic, Impact, impact, words};

rule! {
    /// A variable that nvcc puts in local memory instead of registers.
    ///
    /// ## Why
    /// Local memory is private to a thread, but it is off-chip device memory behind the caches, so
    /// each access is a load or a store. Registers have no addresses and cannot be indexed, so a
    /// variable goes there when a subscript is not a constant after inlining and unrolling, or when
    /// its address escapes. A run-time subscript is not always enough: ptxas keeps a small array of
    /// 32-bit elements in registers if that is cheap, and such an array is not reported. Nor is a
    /// frame that only `printf`, a math function, cuRAND or `-G` needs.
    ///
    /// All the variables that one call, loop or argument keeps in memory make one finding, which is only
    /// info if they add little to the kernel's memory work.
    ///
    /// ## Example
    /// ```cuda
    /// __global__ void reverse(const double *in, double *out, int n) {
    ///     double row[8];
    ///     for (int i = 0; i < n; ++i) row[i] = in[i * 32 + threadIdx.x];
    ///     for (int i = 0; i < n; ++i) out[(n - 1 - i) * 32 + threadIdx.x] = row[i];
    /// }
    /// ```
    ///
    /// ## Instead
    /// ```cuda
    /// __global__ void reverse(const double *in, double *out, int n) {
    ///     double row[8];
    /// #pragma unroll
    ///     for (int i = 0; i < 8; ++i)
    ///         if (i < n) row[i] = in[i * 32 + threadIdx.x];
    /// #pragma unroll
    ///     for (int i = 0; i < 8; ++i)
    ///         if (i < n) out[(n - 1 - i) * 32 + threadIdx.x] = row[i];
    /// }
    /// ```
    "local-memory", Warning, Check::Function(check)
}

fn check(cx: &Context) -> Vec<Diagnostic> {
    let is_reported = |placement: &&Placement| {
        placement.place == Place::Local
            && placement.reason != Reason::DebugBuild
            && !placement.causes.iter().any(|cause| matches!(cause.kind, CauseKind::Library(_)))
            && placement.bytes >= cx.thresholds.local_memory.or(Some(1))
            // What holds for a function on its own may not hold once it is inlined.
            && (cx.subject.kernel.is_some() || placement.certainty == Certainty::Certain)
    };
    let found = cx.facts.storage.variables.iter().filter(is_reported).map(|placement| report(cx, placement));
    impact::settle(found.collect(), cx.thresholds.local_memory.is_some())
}

/// The end of the chain of causes, which several variables may share.
fn root_cause(cx: &Context, placement: &Placement) -> Cause {
    let declared = cx.program().variables[placement.variable].span;
    let own = || cx.cause_at(declared, format!("keeping {} in local memory", cx.name(placement.variable)));
    let at = |span: Span, title: String| if span.is_builtin() { own() } else { cx.cause_at(span, title) };
    let Some(root) = placement.causes.last() else { return own() };
    match (&placement.cure, &root.kind) {
        (Some(Cure::MakeStatic | Cure::GridConstant), _) => own(),
        (Some(Cure::Unroll(_)), _) => at(root.span, format!("the rolled loop {}", cx.quote(root.span))),
        (_, &CauseKind::Argument(argument)) => {
            let (ty, name) = (cx.program().type_of(argument), cx.name(argument));
            let is_bound = placement.causes.iter().any(|cause| cause.kind == CauseKind::RunTimeLoop);
            let what = if is_bound { "taking loop bounds" } else { "taking subscripts" };
            match ty.kind {
                // Many kernels take one struct of settings.
                TypeKind::Record { .. } => {
                    cx.cause_in_folder(format!("{what} from {}", words::code(&ty.name)))
                }
                _ => at(cx.program().variables[argument].span, format!("{what} from {name}")),
            }
        }
        (Some(Cure::ConstantBound(_)), CauseKind::Loaded(_) | CauseKind::Computed) => {
            at(root.span, format!("taking loop bounds from {}", cx.quote(root.span)))
        }
        (Some(Cure::ConstantBound(head)), _) => at(*head, format!("the bound of {}", cx.quote(*head))),
        (_, CauseKind::PassedOutOfLine { .. }) => at(root.span, format!("the call {}", cx.quote(root.span))),
        (_, CauseKind::Loaded(_) | CauseKind::Computed) => {
            at(root.span, format!("taking subscripts from {}", cx.quote(root.span)))
        }
        _ => own(),
    }
}

fn report(cx: &Context, placement: &Placement) -> Diagnostic {
    let variable = &cx.program().variables[placement.variable];
    let (name, bytes) = (cx.name(placement.variable), placement.bytes.unwrap_or(0));
    let hedge = if placement.certainty == Certainty::Likely { "probably " } else { "" };
    let verb = if is_kernel_parameter(cx, placement) { "gets copied to" } else { "lives in" };
    let message = format!("{name} {hedge}{verb} local memory ({} a thread)", words::bytes(bytes));
    let mut diagnostic = Diagnostic::new(&RULE, variable.span, message).degree(Degree::Bytes(bytes));
    diagnostic.impact = Impact::of_variable(cx, placement.variable);
    diagnostic.cause = Some(root_cause(cx, placement));
    for (at, cause) in placement.causes.iter().enumerate() {
        diagnostic = diagnostic.related(cause.span, label(cx, cause, placement.causes.get(at + 1)));
    }
    let lack = match placement.causes.first().map(|cause| &cause.kind) {
        Some(CauseKind::Subscript | CauseKind::RunTimeLength) => "registers cannot be indexed at run time",
        _ => "a register has no address",
    };
    diagnostic = diagnostic.note(format!(
        "{lack}, so each access becomes a load or a store in device memory, behind the caches"
    ));
    diagnostic.notes.extend(refusal(cx, placement));
    diagnostic.help.extend(placement.cure.as_ref().map(|cure| advice(cx, placement, cure)));
    diagnostic
}

fn is_kernel_parameter(cx: &Context, placement: &Placement) -> bool {
    let mut parameters = cx.function().parameters.iter();
    cx.subject.kernel.is_some() && parameters.any(|parameter| parameter.variable == Some(placement.variable))
}

fn advice(cx: &Context, placement: &Placement, cure: &Cure) -> String {
    let name = cx.name(placement.variable);
    let has = |kind: &CauseKind| placement.causes.iter().any(|cause| cause.kind == *kind);
    match cure {
        Cure::Unroll(heads) => {
            let lines: Vec<_> = heads.iter().map(|&head| cx.line(head).to_string()).collect();
            let loops = if lines.len() == 1 { "loop on line" } else { "loops on lines" };
            format!("put a plain `#pragma unroll` above the {loops} {}", words::list(&lines, "and"))
        }
        Cure::ConstantBound(_) if has(&CauseKind::Builtin(ir::Builtin::WarpSize)) => {
            "write 32, or a `constexpr` of your own, in place of `warpSize`".to_owned()
        }
        Cure::ConstantBound(head) => constant_bound(cx, placement, *head),
        Cure::MakeStatic => {
            format!("declare {name} `static`, so that all threads read one copy and none builds its own")
        }
        Cure::GridConstant => {
            format!("declare {name} `const __grid_constant__`, so that it is read in place")
        }
        Cure::Inline(callee) => format!(
            "remove `__noinline__` from `{}`, or pass and return values instead of an address",
            cx.program().functions[*callee].name
        ),
        Cure::SelectValues => "choose between values, not addresses: `c ? a[3] : a[1]`, or an `if` with an \
                               assignment in each branch"
            .to_owned(),
        Cure::Restructure => restructure(placement, &name),
    }
}

fn constant_bound(cx: &Context, placement: &Placement, head: Span) -> String {
    let name = cx.name(placement.variable);
    let length = match cx.program().type_of(placement.variable).kind {
        TypeKind::Array { length: Some(length), .. } => format!("{length}, the length of {name},"),
        _ => format!("the length of {name}"),
    };
    let template = match placement.causes.last().map(|root| &root.kind) {
        Some(&CauseKind::Argument(argument)) => {
            let is_struct = matches!(cx.program().type_of(argument).kind, TypeKind::Record { .. });
            let part = if is_struct { "that field of " } else { "" };
            format!("make {part}{} a template parameter, or ", cx.name(argument))
        }
        _ => String::new(),
    };
    format!(
        "give {} and each other loop over {name} a constant bound: {template}loop to {length} and put the \
         run-time test inside",
        cx.quote(head)
    )
}

fn restructure(placement: &Placement, name: &str) -> String {
    let is_large = placement.bytes > Some(opt::thresholds::LARGEST_IN_REGISTERS);
    match placement.causes.first().map(|cause| &cause.kind) {
        Some(CauseKind::Subscript) if is_large => format!(
            "{name} is too large for registers: read the data where it already is, or keep one copy a block in \
             `__shared__` memory"
        ),
        Some(CauseKind::Subscript) => format!(
            "visit every element in an unrolled loop and select (`a[i] = i == k ? x : a[i]`), or move {name} to \
             `__shared__` memory; if it has to be indexed, keep it with `// cudalint: allow(local-memory)`"
        ),
        Some(CauseKind::RunTimeLength) => {
            "copy a constant number of bytes, or copy in an unrolled loop".to_owned()
        }
        Some(CauseKind::AddressInAsm) => {
            "give the `asm` the values as operands, not their address".to_owned()
        }
        Some(CauseKind::PassedOutOfLine { .. }) => "pass and return values instead of an address".to_owned(),
        _ => format!("do without the address of {name}: it means nothing outside this thread"),
    }
}
