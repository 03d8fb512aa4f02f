//! The operations that ptxas writes as a fast path and a call: divisions, square roots and what is built on them.
//!
//! Nothing is moved across such a call, and ptxas cannot follow an offset that comes out of one.

use ir::float::Arithmetic;
use ir::float::Operation::Rounded;
use ir::{Binary, FunctionId, Inst, Math, Op, Scalar, Value};
use rustc_hash::FxHashSet;
use source::Span;

use super::survey::Survey;
use crate::Subject;

/// The calls of `__fdividef`, which the IR has as plain divisions.
pub(super) fn fast_divisions(subject: &Subject) -> FxHashSet<Span> {
    let (functions, inlined) = (&subject.program.functions, &subject.compiled.notes.inlined);
    let is_fast = |id: FunctionId| functions[id].name == "__fdividef";
    if !inlined.iter().copied().any(is_fast) {
        return FxHashSet::default();
    }
    let insts = inlined.iter().flat_map(|&id| functions[id].insts.values());
    insts.filter(|it| matches!(it.op, Op::Call { callee, .. } if is_fast(callee))).map(|it| it.span).collect()
}

impl Survey<'_> {
    /// Whether the hardware's approximation stands in for a `float` routine.
    pub fn is_approximate(&self, inst: &Inst) -> bool {
        inst.ty == Scalar::F32 && (self.subject.target.fast_math || self.fast_divisions.contains(&inst.span))
    }

    pub fn has_slow_path(&self, inst: &Inst) -> bool {
        let has_one = match inst.op {
            _ if inst.ty.size() < 4 => false,
            Op::Math(Math::Float(Rounded(Arithmetic::Divide | Arithmetic::Sqrt, _)), _) => return true,
            Op::Math(Math::Sqrt | Math::Atan2, _) => true,
            Op::Math(Math::Hypot, _) => inst.ty == Scalar::F32,
            Op::Math(Math::Pow | Math::Rsqrt, _) => inst.ty == Scalar::F64,
            Op::Binary(Binary::Divide | Binary::Remainder, _, by) => {
                opt::thresholds::has_slow_path(inst.ty, self.function.constant(by))
            }
            _ => false,
        };
        has_one && !self.is_approximate(inst)
    }

    /// Whether one of the values is computed from the result of a slow path. A comparison cuts the chain.
    pub fn depends_on_slow_path(&self, values: impl IntoIterator<Item = Value>) -> bool {
        let (mut open, mut seen) = (Vec::from_iter(values), FxHashSet::default());
        while let Some(value) = open.pop() {
            let inst = &self.function[value];
            match inst.op {
                _ if inst.ty == Scalar::Bool || !seen.insert(value) => {}
                _ if self.has_slow_path(inst) => return true,
                Op::Get(register) => open.extend(&self.sets[opt::index(register)]),
                ref op => op.for_each_operand(|operand| open.push(operand)),
            }
        }
        false
    }
}
