//! What the expander saw that its output no longer shows.

use ir::{FunctionId, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use source::Span;

use crate::Origin;

#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// For each `Loop` that is left, why.
    pub loops: FxHashMap<Value, Rolled>,
    pub out_of_line: Vec<OutOfLine>,
    /// For each operation of a pipeline that was inlined, the calls that led to it, innermost first.
    pub calls: FxHashMap<Value, Vec<Span>>,
    /// What each pointer variable may point into.
    pub pointees: FxHashMap<VariableId, Vec<Origin>>,
    /// The function itself, and then each that was inlined.
    pub inlined: Vec<FunctionId>,
    /// The local variables that are used other than by name: through a pointer, a subscript or a field.
    pub addressed: FxHashSet<VariableId>,
    /// The local variables that are read somewhere.
    pub read: FxHashSet<VariableId>,
    /// The variables that a loop indexes which only just unrolled.
    pub barely_unrolled: FxHashSet<VariableId>,
    /// Whether loops stayed rolled, or calls stayed calls, for lack of budget.
    pub is_over_budget: bool,
}

/// Why a loop is not fully unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rolled {
    RunTimeBound,
    /// `size` is that of the unrolled loop, in the units of `limit`.
    TooLarge {
        trips: u64,
        size: u64,
        limit: u64,
    },
    /// `#pragma unroll N`, with N below the number of trips.
    Pragma {
        trips: u64,
    },
    /// nvcc rewrites `if (i == key) use(a[i])` to `use(a[key])` before it unrolls.
    Equality,
    OverBudget,
}

/// A local variable that a `__noinline__` callee needs the address of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfLine {
    pub variable: VariableId,
    pub callee: FunctionId,
    pub call: Span,
}
