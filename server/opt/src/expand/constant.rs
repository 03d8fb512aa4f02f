//! Runs `constexpr` calls.

use ir::{Constant, Datum, FunctionId, Op, Operands, Program, Scalar, Space, TypeKind, Value, Variable};
use smallvec::smallvec;

use super::code::id;
use super::state::{Rest, Slot};
use super::{Expander, Memo, Mode};

const MAX_SCALARS: usize = 1 << 16;

/// Runs a call on scalar arguments. None if the result is not a constant.
pub fn evaluate(program: &Program, memo: &mut Memo, function: FunctionId, arguments: &[u64]) -> Option<u64> {
    let mut expander = Expander::new(program, memo, function, Mode::Constant);
    let root = expander.root;
    let typed = root.parameters.iter().zip(arguments);
    let arguments = typed.map(|(p, &bits)| Some(expander.code.constant(program.types[p.ty].scalar()?, bits)));
    let arguments = arguments.collect::<Option<_>>()?;
    let result = expander.run(function, arguments, root.result?)?;
    expander.code.known(result)
}

/// Runs a function whose one parameter points to its aggregate result, which starts as zeros. Gives
/// the scalars of the result by rising offset, if all are constants.
pub fn evaluate_object(program: &Program, memo: &mut Memo, function: FunctionId) -> Option<Vec<Datum>> {
    let mut expander = Expander::new(program, memo, function, Mode::Constant);
    let TypeKind::Pointer(Some(ty)) = program.types[expander.root.parameters.first()?.ty].kind else {
        return None;
    };
    let leaves = program.leaves(ty, MAX_SCALARS)?;
    let span = expander.root.span;
    expander.result = Some(Variable {
        name: String::new(),
        span,
        declaration: span,
        scope: span,
        ty,
        align: 1,
        space: Space::Local,
        owner: None,
        is_const: false,
        is_dynamic: false,
        is_managed: false,
        initial: None,
    });
    let result = id(program.variables.len());
    expander.objects.push(Some(result));
    expander.slot_of.insert(result, 0);
    expander.state.slots.resize(1);
    expander.state.slots[0] = Slot::of(Rest::Zero);
    let address = expander.code.intern(Op::Address(result), Scalar::Ptr);
    expander.run(function, smallvec![address], Scalar::Void)?;

    let known = expander.state.slots[0].clone();
    let datum = |(offset, ty)| {
        let value = expander.read(&known, result, u32::try_from(offset).ok()?, ty);
        Some(Datum { offset, value: expander.as_constant(value)? })
    };
    leaves.into_iter().map(datum).collect()
}

impl Expander<'_> {
    fn run(&mut self, function: FunctionId, arguments: Operands, ty: Scalar) -> Option<Value> {
        let result = self.inline(function, Some(arguments), ty);
        self.memo.runaways += u32::from(self.is_spent());
        result
    }

    fn as_constant(&self, value: Value) -> Option<Constant> {
        let (base, offset) = self.code.peel(value);
        match self.code[base].op {
            Op::Const(bits) => Some(Constant::Bits(self.code[value].ty, bits.wrapping_add(offset as u64))),
            Op::Undefined => Some(Constant::Bits(self.code[value].ty, 0)),
            Op::Address(id) if self.variable(id).space != Space::Local => Some(Constant::Address(id, offset)),
            Op::FunctionAddress(function) => Some(Constant::Function(function)),
            _ => None,
        }
    }
}
